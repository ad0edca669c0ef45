// One histogram as bars: the final one, or that of a frame which was picked.

import { element } from "#common/dom.js";
import { counted, share } from "#common/format.js";
import { cssColour } from "#common/theme.js";
import { swatch } from "#sweep/panel.js";
import { margin, PlotArea } from "#sweep/plot.js";

/** @import { BinnedSamples, Distribution, Figure, ListedFrame, MetricHeatmap } from "#sweep/figure.js" */

/** @type {import("#sweep/plot.js").Pen} */
export const MEDIAN = { colour: "series-1", width: 2 };

/** @param {Figure} figure @param {BinnedSamples} binned @returns {[name: string, value: string][]} */
function figuresOf({ figure_names: names }, { figures }) {
  return names.map((name, index) => [name, figures[index]]);
}

/**
 * A row's samples, then the figures of all.
 * @param {Figure} figure @param {BinnedSamples} binned @param {string[]} labels @param {number} row
 * @returns {import("#common/dom.js").Fields}
 */
export function describe(figure, binned, labels, row) {
  const samples = binned.bins[row - binned.first_row] ?? 0;
  return [
    [`value ${labels[row]}`, `${counted(samples, figure.noun)} (${share(samples / binned.count)})`],
    ["of", binned.size],
    ...figuresOf(figure, binned),
  ];
}

/** @param {MetricHeatmap} heatmap @param {ListedFrame} frame @returns {Distribution} */
export function distributionIn({ y: x, row_labels }, frame) {
  return { ...frame, title: frame.label, x, row_labels };
}

/**
 * @param {Figure} figure @param {Distribution} distribution @param {number} height
 * @returns {import("#sweep/panel.js").Content}
 */
export function barsOf(figure, distribution, height) {
  const { title, x, bins, first_row: first, quantiles } = distribution;
  const y = figure.percent_axes[distribution.percent_axis];
  const figures = figuresOf(figure, distribution).map(([name, value]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, value)),
  );
  return {
    kind: "distribution",
    title,
    legend: [swatch("median", "median")],
    height,
    foot: [distribution.size, element("dl", "figures", ...figures)],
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
      plot.labelX();
      return plot;
    },
    spot([across]) {
      const row = Math.floor(across);
      return {
        title,
        fields: describe(figure, distribution, distribution.row_labels, row),
        corners: [
          [row, y.from],
          [row + 1, y.to],
        ],
      };
    },
  };
}
