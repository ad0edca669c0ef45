// Timings by site and by call path, and counters.

import { element } from "#common/dom.js";
import { count, counted } from "#common/format.js";
import { table } from "#common/table.js";
import { COUNT, linkedToLanes, siteColumns, timeColumn } from "#report/cells.js";
import { addPanel, section } from "#report/drawer.js";
import { OF_PART, report } from "#report/report.js";
import { RUN } from "#report/requests/columns.js";
import { spanRows } from "#report/requests/timings.js";

/** @import { Column } from "#common/table.js" */
/** @import { Time, Timing } from "#report/types.js" */

/** @type {Time[]} */
const TIMES = ["total_ns", "self_ns", "mean_ns", "min_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns"];

/** @type {Column<Timing>} */
const TAG = { title: "tag of max", value: (row) => row.slowest?.[0].tag };

/** @param {string} title @param {() => Timing[]} rows @param {string} heading */
function timings(title, rows, heading) {
  const options = linkedToLanes();
  /** @type {Column<Timing>[]} */
  const columns = [...siteColumns(title), RUN, COUNT, ...TIMES.map(timeColumn), TAG];
  return () => rows().length > 0 && section(heading, table(rows(), columns, options));
}

const { part } = report;
const tables = [
  timings("scope", () => report.summary.scopes, part ? `Scopes that ended${OF_PART}` : ""),
  timings("span", spanRows, part ? `Spans that ended${OF_PART}` : ""),
];
// They are drawn, and may be far longer than any that is counted.
if (part) tables.unshift(timings("scope or span", () => part.outlasting, part.outlastingTitle));

/** @returns {{name: string, value: number | null, run?: number}[]} */
function counterRows() {
  const byExport = new Map(Object.entries(report.summary.counter_exports ?? {}));
  return Object.entries(report.summary.counters).flatMap(([name, whole]) => {
    /** @type {ReturnType<typeof counterRows> | undefined} */
    const own = byExport.get(name)?.map((value, run) => ({ name, value, run }));
    return own?.filter((row) => row.value !== null) ?? [{ name, value: whole }];
  });
}

/** @type {Column<ReturnType<typeof counterRows>[0]>[]} */
const counterColumns = [
  { title: "counter", value: (row) => row.name },
  RUN,
  { title: "value", value: (row) => row.value, show: count },
];
const counterOptions = { keep: {} };

function remarks() {
  const { scopes, spans, views } = report.summary;
  return [
    scopes.length + spans.length === 0 && `No scope or span ends${OF_PART || " in this trace"}.`,
    scopes.length > 0 && views.timing.reason && `Times are unavailable: ${views.timing.reason}.`,
    report.rowsCut > 0 && `Left out: the ${counted(report.rowsCut, "site")} with the least time.`,
  ];
}

addPanel({
  name: "Summary",
  order: 1,
  follows: ["query"],
  render: () => [
    element("div", part ? "side-by-side" : "", ...tables.map((make) => make())),
    counterRows().length > 0 && section("", table(counterRows(), counterColumns, counterOptions)),
    ...remarks().map((text) => text && element("p", "faint", text)),
  ],
});

const DEEPEST_INDENT = 30;
const paths = () => report.summary.views.tree.rows ?? [];
const [name, site] = siteColumns("path");
/** @param {Timing & {depth: number}} row */
const indented = (row) =>
  element("span", {}, "    ".repeat(Math.min(row.depth, DEEPEST_INDENT)), name.icon?.(row));
/** @type {Column<Timing & {depth: number}>[]} */
const pathColumns = [
  { ...name, icon: indented },
  site,
  COUNT,
  ...TIMES.slice(0, 2).map(timeColumn),
];
const pathOptions = { ...linkedToLanes(), isFixed: true };

addPanel({
  name: "Call tree",
  order: 2,
  follows: ["query"],
  isEmpty: () => paths().every((path) => path.depth === 0),
  render: () => [
    section("", table(paths(), pathColumns, pathOptions)),
    report.summary.views.tree.note && element("p", "faint", report.summary.views.tree.note),
  ],
});
