// One histogram as bars: the final one, or that of a column which was picked.

import { count, counted, share } from "#common/format.js";
import { cssColour } from "#common/theme.js";
import { swatch } from "#sweep/panel.js";
import { margin, PlotArea } from "#sweep/plot.js";

/** @import { HeatmapColumn, Distribution, MetricHeatmap, BinnedSamples } from "#sweep/figure.js" */

/** @type {import("#sweep/plot.js").Pen} */
export const MEDIAN = { colour: "series-1", width: 2 };

/**
 * A row's samples, then the figures of all.
 * @param {BinnedSamples} binned @param {string[]} labels @param {number} row
 * @returns {import("#common/dom.js").Fields}
 */
export function describe(binned, labels, row) {
  const samples = binned.bins[row - binned.first_row] ?? 0;
  const part = `${count(samples)} of ${counted(binned.count, "sample")} (${share(samples / binned.count)})`;
  return [[`value ${labels[row]}`, part], ...binned.figures];
}

/** @param {MetricHeatmap} heatmap @param {HeatmapColumn} column @returns {Distribution} */
export function distributionIn({ y: x, row_labels }, column) {
  return { ...column, title: column.label, x, row_labels };
}

/** @param {Distribution} distribution @param {number} height @returns {import("#sweep/panel.js").Content} */
export function barsOf(distribution, height) {
  const { title, x, percent_axis: y, bins, first_row: first, quantiles } = distribution;
  return {
    kind: "distribution",
    title,
    legend: [swatch("median", "median")],
    height,
    draw(context, area) {
      const plot = new PlotArea(context, { ...area, left: Math.max(40, margin(context, y)) }, x, y);
      plot.grid();
      const gap = (plot.area.right - plot.area.left) / x.to > 8 ? 0.08 : 0;
      for (const [bin, samples] of bins.entries()) {
        const [row, percent] = [first + bin, (100 * samples) / distribution.count];
        if (samples > 0) plot.fill([row + gap, 0], [row + 1 - gap, percent], cssColour("series-0"));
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
