// What `crates/views/src/sweep/figure.rs` writes. All of it is in the units of its axes.

import { data } from "#common/data.js";

/** @typedef {[x: number, y: number]} Point */
/** @typedef {{from: number, to: number, ticks: {at: number, label: string}[]}} Axis */

/**
 * @typedef {object} BinnedSamples
 * @property {number} first_row
 * @property {number[]} bins
 * @property {number} count
 * @property {Axis} percent_axis The upright axis, when the bins are drawn as bars.
 * @property {number[]} quantiles p5, p25, median, p75 and p95.
 * @property {[name: string, value: string][]} figures
 * @property {string} caption
 */

/** @typedef {BinnedSamples & {from: number, to: number, label: string, shades: number[]}} HeatmapColumn */

/**
 * @typedef {object} MetricHeatmap
 * @property {Axis} x
 * @property {string} x_title
 * @property {Axis} y
 * @property {string} key What the shades mean.
 * @property {string[]} row_labels
 * @property {HeatmapColumn[]} columns
 * @property {[name: string, bounds: number[]][]} bands The inner one, then the outer.
 * @property {Point[][][]} curves By stretch of columns, then by quantile.
 */

/** @typedef {BinnedSamples & {title: string, x: Axis, row_labels: string[]}} Distribution */
/** @typedef {{name: string, heatmap: MetricHeatmap, distribution: Distribution}} MetricChart */

/** @typedef {{name: string, axis: Axis, values: number[], labels: string[]}} SurfaceAxis */
/** @typedef {{from: number, to: number, shade: number, polygons: Point[][], edges: Point[][]}} ContourBand */
/** @typedef {{title: string, x: SurfaceAxis, y: SurfaceAxis, key: Axis, bands: ContourBand[], means: string[][]}} Contours */

/** @type {{title: string, notes: string[], charts: MetricChart[], surface: Contours | null}} */
export const figure = data;
