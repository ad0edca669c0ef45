// The means of the requests that reach into a range, for each export.

import { element } from "#common/dom.js";
import { count, duration } from "#common/format.js";
import { table } from "#common/table.js";
import { section } from "#report/drawer.js";
import { detailNamed, isInResults, RUN, requestTracks } from "#report/requests/columns.js";
import { firstReaching } from "#report/tracks/slices.js";

/** @import { Column } from "#common/table.js" */
/** @import { Stretch } from "#report/state.js" */

/** @type {[detail: string, title: string, show: (mean: number) => string][]} */
const FIGURES = [
  ["first token", "mean time to first token", duration],
  ["input", "mean input tokens", count],
  ["output", "mean output tokens", count],
];

/** @param {number} run @param {Stretch} range */
function figuresOf(run, range) {
  const sums = FIGURES.map(() => ({ total: 0, count: 0 }));
  let [measured, others, merged] = [0, 0, 0];
  for (const { track } of requestTracks().filter((it) => it.run === run)) {
    const { lanes, rows, group } = track;
    const [from, to] = [range.from - group.offset, range.to - group.offset];
    const columns = FIGURES.map(([name]) => detailNamed(lanes, name).numbers);
    for (const row of rows) {
      let index = firstReaching(lanes, row, from);
      for (; index < row.stop && lanes.start[index] < to; index++) {
        if (lanes.start[index] < from && lanes.start[index] + lanes.length[index] <= from) continue;
        if (lanes.count[index] > 1) merged += lanes.count[index];
        else if (!isInResults(lanes, index)) others++;
        else {
          measured++;
          for (const [figure, values] of columns.entries()) {
            if (Number.isNaN(values[index])) continue;
            sums[figure].total += values[index];
            sums[figure].count++;
          }
        }
      }
    }
  }
  // A block has only its longest request's figures, and the rest are no fair sample.
  const means = sums.map((sum) => (sum.count > 0 && merged === 0 ? sum.total / sum.count : null));
  return { run, measured, others, merged, means };
}

/** @type {Column<ReturnType<typeof figuresOf>>[]} */
const columns = [
  RUN,
  { title: "requests", value: (row) => row.measured, show: count },
  ...FIGURES.map(([, title, show], figure) => ({
    title,
    value: (/** @type {{means: (number | null)[]}} */ row) => row.means[figure],
    show,
  })),
  { title: "left out", value: (row) => row.others || null, show: count },
  { title: "merged", value: (row) => row.merged || null, show: count },
];
const order = {};

/** @param {Stretch} range */
export function requestAverages(range) {
  const rows = [...new Set(requestTracks().map((it) => it.run))]
    .map((run) => figuresOf(run, range))
    .filter((row) => row.measured + row.others + row.merged > 0);
  const remarks = [
    "Each request that reaches into the range counts in full.",
    rows.some((row) => row.others > 0) &&
      "Cancelled, failed, overflowed and warm-up requests are left out.",
    rows.some((row) => row.merged > 0) &&
      "Merged requests have no means. To get them, draw this part with --from and --to.",
  ];
  const remark = element("p", "faint remark", remarks.filter(Boolean).join(" "));
  return rows.length > 0 && section("", table(rows, columns, { keep: order }), remark);
}
