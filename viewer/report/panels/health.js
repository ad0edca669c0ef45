// Whether each run went well, and if not, where it stopped and what was in use.

import { element } from "#common/dom.js";
import { amount } from "#common/format.js";
import { table } from "#common/table.js";
import { siteColumns, usageColumn } from "#report/cells.js";
import { addPanel, section } from "#report/drawer.js";
import { goToLastSample, goToOpenScope } from "#report/navigate.js";
import { gaugeName, groups, moment, report, threadOf, timeOpen } from "#report/report.js";

/** @import { Column } from "#common/table.js" */
/** @import { LastLevel, OpenScope } from "#report/types.js" */

/** @type {Column<OpenScope & {evidence: string | null}>[]} */
const openColumns = [
  { title: "thread", value: (scope) => threadOf(scope) || null },
  ...siteColumns("still open"),
  { title: "depth", value: (scope) => scope.depth, show: (it) => String(it) },
  { title: "ring", value: (scope) => scope.ring, show: (it) => String(it) },
  { title: "began at", value: (scope) => scope.ts, show: (ts) => moment(ts) },
  { title: "open for", value: (scope) => scope.openNs, show: (_, scope) => timeOpen(scope) },
  { title: "why it matters", value: (scope) => scope.evidence },
];

/** @param {number} value @param {LastLevel} row */
const inUnit = (value, row) => amount(value, row.unit);
/** @type {Column<LastLevel>[]} */
const levelColumns = [
  { title: "last level of", value: gaugeName },
  { title: "in use", value: (row) => row.level, show: inUnit },
  { title: "capacity", value: (row) => row.capacity, show: inUnit },
  { title: "reserved", value: (row) => row.reserved, show: inUnit },
  usageColumn((row) => row.level),
  { title: "sampled", value: (row) => (row.isAsAtBegin ? "as when the scope began" : null) },
];

/** @param {number} run */
function describeRun(run) {
  const { notes, stops } = report.health;
  const [{ source, healthy }, { ending, threads, levels }] = [
    report.summary.status.runs[run],
    stops[run],
  ];
  const open = threads.flatMap(({ scopes, evidence }) =>
    scopes.map((scope, index) => ({ ...scope, evidence: index === 0 ? evidence : null })),
  );
  const pick = (/** @type {LastLevel} */ level) => goToLastSample(run, level);
  return section(
    groups[run].title,
    element("p", "faint", `${source} ${ending}.`),
    ...notes[run].map(([tone, text]) => element("p", tone, text)),
    open.length > 0 && table(open, openColumns, { pick: goToOpenScope }),
    !healthy && levels.length > 0 && table(levels, levelColumns, { pick }),
  );
}

addPanel({
  name: "Health",
  order: 6,
  render: () => [
    ...report.unread.map((reason) => element("p", "bad", `Left out: ${reason}`)),
    ...report.health.worstFirst.map(describeRun),
  ],
});
