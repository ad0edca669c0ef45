// A metric over its frames: a shade for each bin, under the curves of its quantiles.

import { colour, css, cssColour, heat, mix } from "#common/theme.js";
import { describe, MEDIAN } from "#sweep/distribution.js";
import { swatch } from "#sweep/panel.js";
import { margin, PlotArea } from "#sweep/plot.js";

/** @import { Figure, MetricChart, MetricHeatmap, Point, Stretch } from "#sweep/figure.js" */

/**
 * @typedef {object} View
 * @property {boolean} isShaded Otherwise the bands are filled, which would falsify the shades.
 * @property {number} picked A frame's index, or -1.
 */

const BAND_STYLES = [
  { kind: "inner", tint: 0.35, dash: [] },
  { kind: "outer", tint: 0.15, dash: [4, 3] },
];

/** It is used again. @type {ImageData | undefined} */
let image;

/** As one image of the whole canvas, since a call for each bin is slow. @param {PlotArea} plot @param {MetricHeatmap} heatmap */
function drawShades(plot, { x, y, columns }) {
  const { width, height } = plot.context.canvas;
  if (image?.width !== width || image.height !== height) image = new ImageData(width, height);
  const pixels = new Uint32Array(image.data.buffer).fill(0);
  const colours = Array.from({ length: 101 }, (_, shade) => heat(shade / 100));
  /** @param {number[]} places */
  const inPixels = (...places) => places.map((it) => Math.round(it * devicePixelRatio));
  const rows = Array.from({ length: y.to }, (_, row) => {
    const { top, bottom } = plot.box([x.from, row], [x.to, row + 1]);
    return inPixels(top, bottom);
  });
  for (const { from, to, first_row: first, shades } of columns) {
    const box = plot.box([from, y.from], [to, y.to]);
    const [left, right] = inPixels(box.left, box.right);
    for (let bin = 0; bin < shades.length; bin++) {
      const [shade, row] = [shades[bin], rows[first + bin]];
      if (shade === null) continue;
      for (let line = row[0] * width; line < row[1] * width; line += width) {
        for (let at = line + left; at < line + right; at++) pixels[at] = colours[shade];
      }
    }
  }
  plot.context.putImageData(image, 0, 0);
}

/** One for each quantile. @param {MetricHeatmap} heatmap @param {Stretch} stretch @returns {Point[][]} */
function curvesOver(heatmap, { from, to, frames: { start, end } }) {
  const frames = heatmap.frames.slice(start, end);
  const places = [{ ...frames[0], at: from }, ...frames, { ...frames[frames.length - 1], at: to }];
  return frames[0].quantiles.map((_, index) => places.map((it) => [it.at, it.quantiles[index]]));
}

/** @param {PlotArea} plot @param {MetricHeatmap} heatmap @param {boolean} isFilled */
function drawBands(plot, heatmap, isFilled) {
  const curves = heatmap.stretches.map((it) => curvesOver(heatmap, it));
  for (const [index, [, [low, high]]] of [...heatmap.bands.entries()].reverse()) {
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

/** None in a gap. @param {MetricHeatmap} heatmap @param {number} time */
function frameNearest({ stretches, frames }, time) {
  const own = stretches.find(({ from, to }) => from <= time && time < to)?.frames;
  if (!own) return undefined;
  return frames
    .slice(own.start, own.end)
    .reduce((best, it) => (Math.abs(it.at - time) < Math.abs(best.at - time) ? it : best));
}

/** @param {MetricHeatmap} heatmap @param {number} index */
export function frameNumbered({ frames }, index) {
  return frames.find((it) => it.index === index);
}

/**
 * @param {Figure} figure @param {MetricChart} chart @param {View} view @param {(frame: number) => void} pick
 * @returns {import("#sweep/panel.js").Content}
 */
export function heatmapOf(figure, { name, heatmap }, { isShaded, picked }, pick) {
  const { x, y, frame_length: length } = heatmap;
  return {
    kind: "heatmap",
    title: name,
    legend: [
      swatch("median", "median"),
      ...heatmap.bands.map(([name], index) => swatch(BAND_STYLES[index].kind, name)),
      isShaded && swatch("shades", heatmap.key),
    ],
    height: figure.charts.length > 1 ? 240 : 380,
    foot: [heatmap.x_title],
    draw(context, area) {
      // One margin for all, so that a frame lies straight below itself.
      const left = Math.max(...figure.charts.map((chart) => margin(context, chart.heatmap.y)));
      const plot = new PlotArea(context, { ...area, left }, x, y);
      if (isShaded) drawShades(plot, heatmap);
      context.globalCompositeOperation = "destination-over";
      plot.grid();
      context.globalCompositeOperation = "source-over";
      drawBands(plot, heatmap, !isShaded);
      const middle = frameNumbered(heatmap, picked)?.at;
      if (middle !== undefined) plot.fill([middle, y.from], [middle, y.to], cssColour("text"));
      plot.frame();
      plot.labelX();
      return plot;
    },
    spot([time, height]) {
      const frame = frameNearest(heatmap, time);
      if (!frame) return undefined;
      return {
        title: frame.label,
        fields: describe(figure, frame, heatmap.row_labels, Math.floor(height)),
        corners: [
          [frame.at - length / 2, y.from],
          [frame.at + length / 2, y.to],
        ],
        pick: () => pick(frame.index === picked ? -1 : frame.index),
      };
    },
  };
}
