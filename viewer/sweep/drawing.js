// A figure as elements. It keeps no state, and does not know where the figure came from.

import { element } from "#common/dom.js";
import { barsOf, distributionIn } from "#sweep/distribution.js";
import { frameNumbered, heatmapOf } from "#sweep/heatmap.js";
import { panel } from "#sweep/panel.js";
import { surfaceOf } from "#sweep/surface.js";

/** @import { Figure, MetricChart } from "#sweep/figure.js" */
/** @import { View } from "#sweep/heatmap.js" */

/** As in sweep.css. */
const PADDING = 20;
const GAP = 24;
/** In less, a distribution goes below its heatmap. */
const SIDE_BY_SIDE = 860;

/**
 * @param {Figure} figure @param {View} view @param {number} outerWidth
 * @param {(frame: number) => void} pick It gets a frame's index, or -1 for none.
 */
export function drawFigure(figure, view, outerWidth, pick) {
  const width = Math.max(280, outerWidth - 2 * PADDING);
  const side = Math.floor(Math.max(330, 0.3 * width));
  const isStacked = width < SIDE_BY_SIDE;
  const [wide, narrow] = isStacked ? [width, width] : [width - side - GAP, side];
  /** @param {MetricChart} chart */
  const row = (chart) => {
    const heatmap = heatmapOf(figure, chart, view, pick);
    const frame = frameNumbered(chart.heatmap, view.picked);
    const distribution = frame ? distributionIn(chart.heatmap, frame) : chart.distribution;
    const bars = barsOf(figure, distribution, isStacked ? heatmap.height / 2 : heatmap.height);
    const kind = isStacked ? "chart" : "chart abreast";
    return element("div", kind, panel(heatmap, wide), panel(bars, narrow));
  };
  const height = Math.max(300, Math.min(0.7 * width, innerHeight - 190));
  return element(
    "div",
    view.isShaded ? "figure" : "figure filled",
    element("div", "faint", ...figure.notes.map((note) => element("p", {}, note))),
    ...figure.charts.map(row),
    figure.surface && panel(surfaceOf(figure.surface, height), Math.min(width, 1.5 * height)),
  );
}
