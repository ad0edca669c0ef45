// One histogram as bars: the final one, or that of a column which was picked.

import { count, counted, roundStep, share } from "../common/format.js";
import { ink } from "../common/theme.js";
import { swatch } from "./panel.js";
import { margin, Plot } from "./plot.js";

/** @import { Column, Distribution, Heatmap, Tally } from "./figure.js" */

/** @type {import("./plot.js").Pen} */
export const MEDIAN = { colour: "series-1", width: 2 };

/**
 * A row's samples, then the figures of all.
 * @param {Tally} tally @param {string[]} labels @param {number} row
 * @returns {import("../common/dom.js").Fields}
 */
export function describe(tally, labels, row) {
  const samples = tally.bins[row - tally.first_row] ?? 0;
  const part = `${count(samples)} of ${counted(tally.count, "sample")} (${share(samples / tally.count)})`;
  return [[`value ${labels[row]}`, part], ...tally.figures];
}

/** @param {Heatmap} heatmap @param {Column} column @returns {Distribution} */
export function distributionIn({ y: x, row_labels }, column) {
  const to = (105 * Math.max(...column.bins)) / column.count;
  const step = roundStep(to / 6);
  const ticks = Array.from({ length: Math.floor(to / step) + 1 }, (_, index) => {
    return { at: index * step, label: `${count(index * step)}%` };
  });
  return { ...column, title: column.label, x, y: { from: 0, to, ticks }, row_labels };
}

/** @param {Distribution} distribution @param {number} height @returns {import("./panel.js").Content} */
export function barsOf(distribution, height) {
  const { title, x, y, bins, first_row: first, quantiles } = distribution;
  return {
    kind: "distribution",
    title,
    legend: [swatch("median", "median")],
    height,
    draw(context, area) {
      const plot = new Plot(context, { ...area, left: Math.max(40, margin(context, y)) }, x, y);
      plot.grid();
      const gap = (plot.area.right - plot.area.left) / x.to > 8 ? 0.08 : 0;
      for (const [bin, samples] of bins.entries()) {
        const [row, percent] = [first + bin, (100 * samples) / distribution.count];
        if (samples > 0) plot.fill([row + gap, 0], [row + 1 - gap, percent], ink("series-0"));
      }
      plot.lines([[y.from, y.to].map((end) => [quantiles[2], end])], MEDIAN);
      plot.frame();
      plot.labelX(distribution.caption);
      return plot;
    },
    spot([across]) {
      const row = Math.floor(across);
      return {
        title,
        fields: describe(distribution, distribution.row_labels, row),
        corners: [
          [row, y.from],
          [row + 1, y.to],
        ],
      };
    },
  };
}
