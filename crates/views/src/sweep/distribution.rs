//! The samples of one frame, or of a whole trace, as bars with their figures.

use serde::Serialize;

use super::rows::RowBins;
use super::statistics::Statistics;
use crate::picture::{Axis, Quantity};
use scopestats_compute::Frame;
use scopestats_model::units::{count, counted};

const MAX_BARS: usize = 64;
/// The figures that are drawn: the mean, and then five quantiles.
pub const FIGURE_NAMES: [&str; 6] = ["mean", "p5", "p25", "median", "p75", "p95"];
/// Where the upright axis of bars can end. Frames share these few, so a page need not hold one for each.
const PERCENT_TOPS: [f64; 13] = [
    1.0, 2.0, 3.0, 5.0, 8.0, 12.0, 16.0, 20.0, 30.0, 40.0, 60.0, 80.0, 105.0,
];

pub fn percent_axes() -> Vec<Axis> {
    let axis = |top| {
        let mut axis = Axis::new(0.0, top, Quantity::Real, 6);
        axis.ticks.iter_mut().for_each(|tick| tick.label += "%");
        axis
    };
    PERCENT_TOPS.map(axis).into()
}

#[derive(Serialize)]
pub struct BinnedSamples {
    pub first_row: usize,
    pub bins: Vec<u64>,
    pub count: u64,
    /// The count in words, such as "9,200 of 10,000 runs".
    pub size: String,
    /// Which of [`percent_axes`] suits the bars.
    pub percent_axis: usize,
    /// Each drawn quantile's place on the axis.
    pub quantiles: [f64; 5],
    /// The values of [`FIGURE_NAMES`].
    pub figures: [String; 6],
}

impl BinnedSamples {
    /// `runs` is how many a model began with.
    pub fn new(frames: &[Frame], rows: &RowBins, all: Statistics, runs: Option<u64>) -> Self {
        let (first_row, bins) = rows.counts(frames);
        let tallest = 100.0 * bins.iter().copied().max().unwrap_or(0) as f64 / all.count as f64;
        let [_, p5, p25, median, p75, p95, ..] = all.quantiles;
        let place = |value| (100.0 * rows.position(value)).round() / 100.0;
        Self {
            first_row,
            bins,
            count: all.count,
            size: match runs {
                None => counted(all.count, "sample"),
                Some(runs) if runs <= all.count => counted(all.count, "run"),
                Some(runs) => format!("{} of {}", count(all.count), counted(runs, "run")),
            },
            percent_axis: PERCENT_TOPS.partition_point(|&top| top < 1.03 * tallest),
            quantiles: [p5.0, p25.0, median.0, p75.0, p95.0].map(place),
            figures: [all.mean, p5.1, p25.1, median.1, p75.1, p95.1],
        }
    }
}

#[derive(Serialize)]
pub struct Distribution {
    pub title: String,
    pub x: Axis,
    row_labels: Vec<String>,
    #[serde(flatten)]
    pub binned: BinnedSamples,
}

impl Distribution {
    pub fn new(
        title: String,
        frames: &[Frame],
        quantity: Quantity,
        statistics: Statistics,
        runs: Option<u64>,
    ) -> Self {
        let rows = RowBins::fitting(frames, MAX_BARS, quantity);
        Self {
            title,
            x: rows.axis(5),
            row_labels: rows.labels(),
            binned: BinnedSamples::new(frames, &rows, statistics, runs),
        }
    }
}
