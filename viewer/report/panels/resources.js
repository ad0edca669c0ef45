// Each resource's peaks, and what each site's scopes and tasks took of it.

import { element } from "#common/dom.js";
import { amount } from "#common/format.js";
import { table } from "#common/table.js";
import { COUNT, linkedToLanes, siteColumns, usageColumn } from "#report/cells.js";
import { addPanel, section } from "#report/drawer.js";
import { wholeTracks } from "#report/layout.js";
import { goToPeak } from "#report/navigate.js";
import { describeSite, gaugeName, OF_PART, report, runPrefix, sites } from "#report/report.js";
import { FIGURES } from "#report/tracks/samples.js";

/** @import { Column } from "#common/table.js" */
/** @import { Peak, Usage } from "#report/types.js" */

/**
 * @template {{unit?: string | null}} Row
 * @param {string} title @param {(row: Row) => number | null | undefined} value
 * @returns {Column<Row>}
 */
function amounts(title, value) {
  return { title, value, show: (number, row) => amount(number, row.unit) };
}

/** @type {Column<Peak>[]} */
const peakColumns = [
  { title: "resource", value: gaugeName },
  amounts("capacity", (it) => it.capacity),
  amounts("reserved", (it) => it.reserved),
  amounts("peak in use", (it) => it.observed.peak),
  usageColumn((it) => it.observed.peak),
  { title: "reached in", value: (it) => runPrefix(it.observed.run) + describeSite(it.observed) },
  { title: "task", value: ({ observed }) => (observed.phase === "task" ? observed.task_id : null) },
  amounts(FIGURES[0], (it) => it.scope_high_water?.peak),
  amounts(`max ${FIGURES[1]}`, (it) => it.real_occupancy?.peak),
  amounts(FIGURES[2], (it) => it.scope_alloc?.peak),
];

const perScope = () =>
  wholeTracks().entries.flatMap(({ data, run }) => {
    if (data.kind !== "gauge") return [];
    const gauge = runPrefix(run) + data.name;
    return data.bySite.map((row) => ({ ...row, ...sites[row.site], gauge, unit: data.unit }));
  });
/** @type {Column<ReturnType<typeof perScope>[0]>[]} */
const scopeColumns = [
  { title: "resource", value: (row) => row.gauge },
  ...siteColumns("scope"),
  COUNT,
  ...FIGURES.map((title, index) =>
    amounts(title, (/** @type {ReturnType<typeof perScope>[0]} */ row) => row.figures[index]),
  ),
];

function perTask() {
  const { peaks, views } = report.summary;
  return (views.task.rows ?? []).map((row) => {
    return { ...row, unit: peaks.find((it) => it.resource === row.resource)?.unit };
  });
}

/** @type {Column<Usage & {unit?: string | null}>[]} */
const taskColumns = [
  { title: "resource", value: (row) => row.resource },
  ...siteColumns("scope"),
  { ...COUNT, title: "tasks" },
  amounts("allocated", (row) => row.total),
  amounts("largest", (row) => row.largest),
  { title: "by task", value: (row) => row.task_id },
];

const options = [linkedToLanes(), linkedToLanes()];
const peakOptions = { pick: goToPeak, keep: {} };
const OFFSETS = "This trace holds offsets, which hide a second wrap: the figures are lower bounds.";

addPanel({
  name: "Resources",
  order: 3,
  follows: ["query"],
  isEmpty: () => report.summary.peaks.length === 0,
  render() {
    const [{ peaks }, scopes, tasks] = [report.summary, perScope(), perTask()];
    return [
      section(`Peaks${OF_PART}`, table(peaks, peakColumns, peakOptions)),
      peaks.some((it) => it.is_lower_bound) && element("p", "faint", OFFSETS),
      scopes.length > 0 &&
        section("The most in one scope", table(scopes, scopeColumns, options[0])),
      tasks.length > 0 && section(`Tasks${OF_PART}`, table(tasks, taskColumns, options[1])),
    ];
  },
});
