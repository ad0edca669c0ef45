// What `crates/views/src/sweep/figure.rs` writes. All of it is in the units of its axes.

/** @typedef {[x: number, y: number]} Point */
/** @typedef {{from: number, to: number, ticks: {at: number, label: string}[]}} Axis */

/**
 * @typedef {object} BinnedSamples
 * @property {number} first_row
 * @property {number[]} bins
 * @property {number} count
 * @property {string} size The count in words.
 * @property {number} percent_axis Which of the figure's suits the bars.
 * @property {number[]} quantiles p5, p25, median, p75 and p95.
 * @property {string[]} figures The values of the figure's `figure_names`.
 */

/** @typedef {BinnedSamples & {index: number, at: number, label: string}} ListedFrame */
/** @typedef {{from: number, to: number, first_row: number, shades: (number | null)[]}} HeatmapColumn */
/** Columns without a gap. @typedef {{from: number, to: number, frames: {start: number, end: number}}} Stretch */

/**
 * @typedef {object} MetricHeatmap
 * @property {Axis} x
 * @property {string} x_title
 * @property {Axis} y
 * @property {string} key What the shades mean.
 * @property {string[]} row_labels
 * @property {HeatmapColumn[]} columns
 * @property {[name: string, bounds: number[]][]} bands The inner one, then the outer.
 * @property {number} frame_length
 * @property {ListedFrame[]} frames
 * @property {Stretch[]} stretches
 */

/** @typedef {BinnedSamples & {title: string, x: Axis, row_labels: string[]}} Distribution */
/** @typedef {{name: string, heatmap: MetricHeatmap, distribution: Distribution}} MetricChart */

/** @typedef {{name: string, axis: Axis, values: number[], labels: string[]}} SurfaceAxis */
/** @typedef {{from: number, to: number, shade: number, polygons: Point[][], edges: Point[][]}} ContourBand */
/** @typedef {{title: string, x: SurfaceAxis, y: SurfaceAxis, key: Axis, bands: ContourBand[], means: string[][]}} Contours */

/**
 * @typedef {object} Figure
 * @property {string} title
 * @property {string[]} notes
 * @property {MetricChart[]} charts
 * @property {Contours | null} surface
 * @property {string} noun What a bin counts.
 * @property {string[]} figure_names
 * @property {Axis[]} percent_axes
 * @property {boolean} is_draft It is of a sweep that is under way, and lists fewer frames.
 */

export {};
