// Statistics for the selected range.

import { element } from "#common/dom.js";
import { count, counted, quantity } from "#common/format.js";
import { table } from "#common/table.js";
import { COUNT, linkedToLanes, shareWithMeter, siteColumns } from "#report/cells.js";
import { addPanel, section } from "#report/drawer.js";
import { lengthOf, moment } from "#report/report.js";
import { requestAverages } from "#report/requests/averages.js";
import { state } from "#report/state.js";
import { curveStatistics, sliceStatistics } from "#report/statistics.js";

/** @import { Column } from "#common/table.js" */

/** @type {Column<ReturnType<typeof curveStatistics>[0]>[]} */
const curveColumns = [
  { title: "curve", value: (row) => row.name },
  { title: "min", value: (row) => row.low, show: (it, row) => quantity(it, row.unit) },
  { title: "mean", value: (row) => row.mean, show: (it, row) => quantity(it, row.unit) },
  { title: "max", value: (row) => row.high, show: (it, row) => quantity(it, row.unit) },
];
const [sliceOptions, curveOptions] = [linkedToLanes(), { keep: {} }];

addPanel({
  name: "Range",
  order: 9,
  follows: ["range", "query", "perScope"],
  isEmpty: () => !state.range,
  render() {
    if (!state.range) return [];
    const { from, to } = state.range;
    const [{ rows, tasks }, curves] = [sliceStatistics(state.range), curveStatistics(state.range)];
    /** @type {Column<typeof rows[0]>[]} */
    const columns = [
      ...siteColumns("name"),
      COUNT,
      { title: "total", value: (row) => row.total, show: (it) => lengthOf(it) },
      {
        title: "of range",
        value: (row) => row.total / (to - from),
        show: (it) => (it > 1 ? `${count(it)}×` : shareWithMeter(it, "")),
      },
      { title: "longest", value: (row) => row.longest, show: (it) => lengthOf(it) },
    ];
    const ends = [from, to].map((time) => moment(Math.max(0, time), undefined, (to - from) / 100));
    const facts = [
      `${ends.join(" to ")}: ${lengthOf(to - from)}`,
      tasks > 0 && counted(tasks, "task"),
    ];
    return [
      element(
        "p",
        {},
        facts.filter(Boolean).join(", "),
        element("span", "faint", ". Times are clipped to it."),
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
