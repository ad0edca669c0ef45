// Statistics for the selected range.

import { element } from "#common/dom.js";
import { counted, quantity } from "#common/format.js";
import { table } from "#common/table.js";
import { COUNT, linkedToLanes, shareWithMeter, siteColumns } from "#report/cells.js";
import { addPanel, section } from "#report/drawer.js";
import { lengthOf, moment, report } from "#report/report.js";
import { requestAverages } from "#report/requests/averages.js";
import { RUN } from "#report/requests/columns.js";
import { seek } from "#report/search.js";
import { state } from "#report/state.js";
import { curveStatistics, sliceStatistics } from "#report/statistics.js";

/** @import { Column } from "#common/table.js" */
/** @import { Site } from "#report/types.js" */

/** @type {Column<ReturnType<typeof curveStatistics>[0]>[]} */
const curveColumns = [
  { title: "curve", value: (row) => row.name },
  { title: "min", value: (row) => row.low, show: (it, row) => quantity(it, row.unit) },
  { title: "mean", value: (row) => row.mean, show: (it, row) => quantity(it, row.unit) },
  { title: "max", value: (row) => row.high, show: (it, row) => quantity(it, row.unit) },
];
const pick = (/** @type {Site} */ site) => seek(site, state.range ?? undefined);
const [sliceOptions, curveOptions] = [{ ...linkedToLanes(), pick }, { keep: {} }];

addPanel({
  name: "Range",
  order: 9,
  follows: ["range", "query", "perScope", "tracks"],
  isEmpty: () => !state.range,
  render() {
    if (!state.range) return [];
    // The view has margins, in which nothing can have run.
    const { start, end } = report.timeline;
    const [from, to] = [state.range.from, state.range.to].map((it) =>
      Math.min(end, Math.max(start, it)),
    );
    const [{ rows, tasks }, curves] = [
      sliceStatistics({ from, to }),
      curveStatistics({ from, to }),
    ];
    /** @type {Column<typeof rows[0]>[]} */
    const columns = [
      ...siteColumns("name"),
      RUN,
      COUNT,
      { title: "total", value: (row) => row.total, show: (it) => lengthOf(it) },
      {
        title: "of range",
        value: (row) => row.total / (to - from || 1),
        // Several threads, or spans that overlap, can fill it more than once.
        show: (it) => (it > 1 ? `${it.toFixed(2)}×` : shareWithMeter(it, "")),
      },
      { title: "self", value: (row) => row.self, show: (it) => lengthOf(it) },
      { title: "longest", value: (row) => row.longest, show: (it) => lengthOf(it) },
    ];
    const ends = [from, to].map((time) => moment(time, undefined, (to - from) / 100));
    const facts = [
      `${ends.join(" to ")}: ${lengthOf(to - from)}`,
      tasks > 0 && counted(tasks, "task"),
    ];
    return [
      element(
        "p",
        {},
        facts.filter(Boolean).join(", "),
        element("span", "faint", ". Times are clipped to it, and a total counts a recursion once."),
      ),
      requestAverages(state.range),
      element(
        "div",
        "side-by-side",
        rows.length > 0 && section("", table(rows, columns, sliceOptions)),
        curves.length > 0 && section("", table(curves, curveColumns, curveOptions)),
      ),
    ];
  },
});
