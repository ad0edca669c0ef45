//! A metric over its frames, and in one distribution.

use serde::Serialize;

use super::notes::Units;
use super::rows::RowBins;
use crate::picture::{Axis, Quantity};
use scopestats_analysis::text::units::{count, counted};
use scopestats_compute::Frame;

const MAX_COLUMNS: usize = 400;
const MAX_ROWS: usize = 128;
const MAX_BARS: usize = 64;
const QUANTILES: [(&str, f64); 5] = [
    ("p5", 0.05),
    ("p25", 0.25),
    ("median", 0.5),
    ("p75", 0.75),
    ("p95", 0.95),
];
/// Each band's name, and the places of its bounds among [`QUANTILES`]. The inner one is first.
const BANDS: [(&str, [usize; 2]); 2] = [("p25 to p75", [1, 3]), ("p5 to p95", [0, 4])];
/// The shades run from a share of `10^-DECADES` to all of a column's samples.
const DECADES: f64 = 3.0;

#[derive(Serialize)]
pub struct MetricHeatmap {
    pub x: Axis,
    pub x_title: String,
    pub y: Axis,
    /// What the shades mean.
    pub key: &'static str,
    row_labels: Vec<String>,
    pub columns: Vec<HeatmapColumn>,
    pub bands: [(&'static str, [usize; 2]); 2],
    /// For each stretch of columns without a gap: a curve for each of [`QUANTILES`].
    pub curves: Vec<[Vec<[f64; 2]>; 5]>,
}

/// One frame, or neighbours that are too narrow to tell apart.
#[derive(Serialize)]
pub struct HeatmapColumn {
    pub from: f64,
    pub to: f64,
    label: String,
    #[serde(flatten)]
    pub binned: BinnedSamples,
    /// By bin, from 0 to 100.
    pub shades: Vec<u8>,
}

#[derive(Serialize)]
pub struct BinnedSamples {
    pub first_row: usize,
    pub bins: Vec<u64>,
    pub count: u64,
    /// The upright axis, when the bins are drawn as bars.
    pub percent_axis: Axis,
    /// Each quantile's place on the axis.
    pub quantiles: [f64; 5],
    /// Names and values, in words.
    figures: Vec<(&'static str, String)>,
    pub caption: String,
}

impl BinnedSamples {
    fn new(frames: &[Frame], rows: &RowBins) -> Self {
        let histograms = || frames.iter().map(|frame| frame.histogram);
        let mut samples = Vec::new();
        for histogram in histograms() {
            let edges = (0..).map(|bin| histogram.edge(bin));
            let bins = histogram.bins.iter().zip(edges);
            samples.extend(bins.filter(|&(count, _)| count > 0));
        }
        samples.sort_unstable_by_key(|&(_, edge)| edge);

        let first_row = rows.of(samples[0].1);
        let mut bins = vec![0; rows.of(samples[samples.len() - 1].1) - first_row + 1];
        let mut total = 0;
        for (count, edge) in &mut samples {
            bins[rows.of(*edge) - first_row] += *count;
            total += *count;
            *count = total;
        }
        let quantiles = QUANTILES.map(|(_, fraction)| {
            let rank = (total as f64 * fraction).ceil() as u64;
            samples[samples.partition_point(|&(seen, _)| seen < rank)].1
        });
        let sum: f64 = histograms().map(|histogram| histogram.sum as f64).sum();
        let mut figures = vec![("mean", rows.mean_text(sum / total as f64))];
        let named = QUANTILES.iter().zip(quantiles);
        figures.extend(named.map(|(&(name, _), value)| (name, rows.text(value))));
        let [mean, median] = [0, 3].map(|index| &figures[index].1);
        let tallest = bins.iter().copied().max().unwrap_or(0) as f64 / total as f64;
        let mut percent_axis = Axis::new(0.0, 105.0 * tallest, Quantity::Real, 6);
        (percent_axis.ticks.iter_mut()).for_each(|tick| tick.label += "%");
        Self {
            caption: format!("{}, mean {mean}, median {median}", counted(total, "sample")),
            first_row,
            bins,
            count: total,
            percent_axis,
            quantiles: quantiles.map(|value| rows.position(value)),
            figures,
        }
    }
}

impl MetricHeatmap {
    pub fn new(frames: &[Frame], dt: f64, units: Option<Units>, quantity: Quantity) -> Self {
        // A model's frame is a moment, and a trace's is the time that follows one.
        let (x_title, time, dt, lead) = match units.map(|units| units.is_timed) {
            None => ("time", Quantity::Real, dt, 0.5),
            Some(true) => ("time", Quantity::Nanoseconds, dt * 1e9, 0.0),
            Some(false) => (
                "frame, in the order of the records",
                Quantity::Whole,
                1.0,
                0.5,
            ),
        };
        let end = frames[frames.len() - 1].index + 1;
        let start_of = |frame: usize| (frame.min(end) as f64 - lead) * dt;
        let merged = end.div_ceil(MAX_COLUMNS);
        let rows = RowBins::fitting(frames, MAX_ROWS, quantity);
        let column = |frames: &[Frame]| {
            let (first, last) = (frames[0].index, frames[frames.len() - 1].index);
            let [from, to] = [first, last].map(|index| count(index as u64));
            let mut label = match last - first {
                0 => format!("Frame {from}"),
                _ => format!("Frames {from} to {to}"),
            };
            if time != Quantity::Whole {
                label += &format!(", time {}", time.text(first as f64 * dt));
            }
            let binned = BinnedSamples::new(frames, &rows);
            let shade = |&bin: &u64| 1.0 + (bin as f64 / binned.count as f64).log10() / DECADES;
            let shades = binned.bins.iter().map(shade);
            HeatmapColumn {
                from: start_of(first / merged * merged),
                to: start_of((first / merged + 1) * merged),
                label,
                shades: shades.map(|it| (it * 100.0).round() as u8).collect(),
                binned,
            }
        };
        let groups = frames.chunk_by(|a, b| a.index / merged == b.index / merged);
        let columns: Vec<_> = groups.map(column).collect();
        Self {
            x: Axis::new(start_of(0), start_of(end), time, 10),
            x_title: match merged {
                1 => x_title.to_owned(),
                _ => format!("{x_title} ({merged} frames to a column)"),
            },
            y: rows.axis(6),
            key: "0.1% to 100% of a frame",
            row_labels: rows.labels(),
            curves: columns
                .chunk_by(|a, b| a.to == b.from)
                .map(curves)
                .collect(),
            columns,
            bands: BANDS,
        }
    }
}

/// Each curve runs through the middles of the columns, and out to the two ends.
fn curves(columns: &[HeatmapColumn]) -> [Vec<[f64; 2]>; 5] {
    let (first, last) = (&columns[0], &columns[columns.len() - 1]);
    let middles = columns.iter().map(|it| (it.from.midpoint(it.to), it));
    let places = [(first.from, first)]
        .into_iter()
        .chain(middles)
        .chain([(last.to, last)]);
    std::array::from_fn(|quantile| {
        (places
            .clone()
            .map(|(x, column)| [x, column.binned.quantiles[quantile]]))
        .collect()
    })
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
    pub fn new(title: &str, frames: &[Frame], quantity: Quantity) -> Self {
        let rows = RowBins::fitting(frames, MAX_BARS, quantity);
        Self {
            title: title.to_owned(),
            x: rows.axis(5),
            row_labels: rows.labels(),
            binned: BinnedSamples::new(frames, &rows),
        }
    }
}
