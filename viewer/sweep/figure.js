// What `crates/views/src/sweep/figure.rs` writes. All of it is in the units of its axes.

import { data } from "../common/data.js";

/** @typedef {[x: number, y: number]} Point */
/** @typedef {{from: number, to: number, ticks: {at: number, label: string}[]}} Axis */

/**
 * @typedef {object} Tally
 * @property {number} first_row
 * @property {number[]} bins
 * @property {number} count
 * @property {number[]} quantiles p5, p25, median, p75 and p95.
 * @property {[name: string, value: string][]} figures
 * @property {string} caption
 */

/** @typedef {Tally & {from: number, to: number, label: string, shades: number[]}} Column */

/**
 * @typedef {object} Heatmap
 * @property {Axis} x
 * @property {string} x_title
 * @property {Axis} y
 * @property {string} key What the shades mean.
 * @property {string[]} row_labels
 * @property {Column[]} columns
 * @property {Point[][][]} curves By stretch of columns, then by quantile.
 */

/** @typedef {Tally & {title: string, x: Axis, y: Axis, row_labels: string[]}} Distribution */
/** @typedef {{name: string, heatmap: Heatmap, distribution: Distribution}} Chart */

/** @typedef {{name: string, axis: Axis, values: number[], labels: string[]}} Parameter */
/** @typedef {{from: number, to: number, shade: number, polygons: Point[][], edges: Point[][]}} Band */
/** @typedef {{title: string, x: Parameter, y: Parameter, key: Axis, bands: Band[], means: string[][]}} Contours */

/** @type {{title: string, notes: string[], charts: Chart[], surface: Contours | null}} */
export const figure = data;
