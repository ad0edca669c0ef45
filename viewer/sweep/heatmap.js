// A metric over its frames: a shade for each bin, under the curves of its quantiles.

import { colour, css, cssColour, heat, mix } from "#common/theme.js";
import { describe, MEDIAN } from "#sweep/distribution.js";
import { figure } from "#sweep/figure.js";
import { swatch } from "#sweep/panel.js";
import { margin, PlotArea } from "#sweep/plot.js";

/** @import { MetricChart, MetricHeatmap } from "#sweep/figure.js" */

/**
 * @typedef {object} View
 * @property {boolean} isShaded Otherwise the bands are filled, which would falsify the shades.
 * @property {number} picked A column, or -1.
 */

const BAND_STYLES = [
  { kind: "inner", tint: 0.35, dash: [] },
  { kind: "outer", tint: 0.15, dash: [4, 3] },
];

/** @param {PlotArea} plot @param {MetricHeatmap} heatmap */
function drawShades(plot, { columns }) {
  const styles = Array.from({ length: 101 }, (_, shade) => css(heat(shade / 100)));
  for (const { from, to, first_row: first, bins, shades } of columns) {
    for (const [bin, count] of bins.entries()) {
      if (count > 0) plot.fill([from, first + bin], [to, first + bin + 1], styles[shades[bin]]);
    }
  }
}

/** @param {PlotArea} plot @param {MetricHeatmap} heatmap @param {boolean} isFilled */
function drawBands(plot, { curves, bands }, isFilled) {
  for (const [index, [, [low, high]]] of [...bands.entries()].reverse()) {
    const { tint, dash } = BAND_STYLES[index];
    if (isFilled) {
      const outlines = curves.map((it) => [...it[low], ...it[high].toReversed()]);
      plot.polygons(outlines, css(mix(colour("background"), colour(MEDIAN.colour), tint)));
    }
    const bounds = curves.flatMap((it) => [it[low], it[high]]);
    if (!isFilled) plot.lines(bounds, { colour: "background", width: 2, dash });
    plot.lines(bounds, { ...MEDIAN, width: 1, dash });
  }
  const medians = curves.map((it) => it[2]);
  plot.lines(medians, { colour: "background", width: 3.5 });
  plot.lines(medians, MEDIAN);
}

/**
 * @param {MetricChart} chart @param {View} view @param {(column: number) => void} pick
 * @returns {import("#sweep/panel.js").Content}
 */
export function heatmapOf({ name, heatmap }, { isShaded, picked }, pick) {
  const { x, y, columns } = heatmap;
  return {
    kind: "heatmap",
    title: name,
    legend: [
      swatch("median", "median"),
      ...heatmap.bands.map(([name], index) => swatch(BAND_STYLES[index].kind, name)),
      isShaded && swatch("shades", heatmap.key),
    ],
    height: figure.charts.length > 1 ? 240 : 380,
    draw(context, area) {
      // One margin for all, so that a frame lies straight below itself.
      const left = Math.max(...figure.charts.map((chart) => margin(context, chart.heatmap.y)));
      const plot = new PlotArea(context, { ...area, left }, x, y);
      plot.grid();
      if (isShaded) drawShades(plot, heatmap);
      drawBands(plot, heatmap, !isShaded);
      if (columns[picked]) {
        const middle = (columns[picked].from + columns[picked].to) / 2;
        plot.fill([middle, y.from], [middle, y.to], cssColour("text"));
      }
      plot.frame();
      plot.labelX(heatmap.x_title);
      return plot;
    },
    spot([time, height]) {
      const index = columns.findIndex(({ from, to }) => from <= time && time < to);
      if (index < 0) return undefined;
      const column = columns[index];
      return {
        title: column.label,
        fields: describe(column, heatmap.row_labels, Math.floor(height)),
        corners: [
          [column.from, y.from],
          [column.to, y.to],
        ],
        pick: () => pick(index === picked ? -1 : index),
      };
    },
  };
}
