// Whether each run went well, and if not, where it stopped and what was in use.

import { element } from "#common/dom.js";
import { amount } from "#common/format.js";
import { table } from "#common/table.js";
import { shareWithMeter, siteColumns } from "#report/cells.js";
import { addPanel, section } from "#report/drawer.js";
import { goToOpenScope } from "#report/navigate.js";
import { gaugeName, groups, moment, report, threadOf, timeOpen } from "#report/report.js";

/** @import { Column } from "#common/table.js" */
/** @import { OpenScope, RunStatus } from "#report/types.js" */

const { status, peaks } = report.summary;

/** @type {Column<OpenScope>[]} */
const openColumns = [
  { title: "thread", value: (scope) => threadOf(scope) || null },
  ...siteColumns("still open"),
  { title: "depth", value: (scope) => scope.depth, show: (it) => String(it) },
  { title: "ring", value: (scope) => scope.ring, show: (it) => String(it) },
  { title: "began at", value: (scope) => scope.ts, show: (ts) => moment(ts) },
  { title: "open for", value: (scope) => scope.openNs, show: (_, scope) => timeOpen(scope) },
];

/** @param {number} value @param {{resource: string}} row */
const inUnit = (value, { resource }) =>
  amount(value, peaks.find((it) => it.resource === resource)?.unit);
/** @type {Column<RunStatus["last_levels"][0]>[]} */
const levelColumns = [
  { title: "last level of", value: gaugeName },
  { title: "in use", value: (row) => row.level, show: inUnit },
  { title: "capacity", value: (row) => row.capacity, show: inUnit },
  {
    title: "share",
    value: (row) => (row.capacity ? row.level / row.capacity : null),
    show: (part) => shareWithMeter(part),
  },
];

/** @param {RunStatus} run @param {number} index */
function describeRun(run, index) {
  const open = status.open_scopes.filter((scope) => (scope.run ?? 0) === index);
  return section(
    groups[index].title,
    element("p", "faint", `${run.source}: ${run.state.replace("_", " ")}`),
    ...report.health.notes[index].map(([tone, text]) => element("p", tone, text)),
    open.length > 0 && table(open, openColumns, { pick: goToOpenScope }),
    !run.healthy && run.last_levels.length > 0 && table(run.last_levels, levelColumns),
  );
}

addPanel({
  name: "Health",
  order: 6,
  render: () => [
    ...report.unread.map((reason) => element("p", "bad", `Left out: ${reason}`)),
    ...status.runs.map(describeRun),
  ],
});
