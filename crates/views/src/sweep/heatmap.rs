//! A metric over its frames.

use serde::Serialize;

use super::distribution::BinnedSamples;
use super::rows::RowBins;
use super::statistics::{Measured, Statistics, time_of};
use super::tables;
use crate::picture::{Axis, Quantity};
use scopestats_compute::{Frame, Outcome};
use scopestats_model::units::count;

const MAX_COLUMNS: usize = 400;
const MAX_ROWS: usize = 128;
/// Of more frames than this, evenly spaced ones are listed, and those of the table.
const MAX_LISTED: usize = 10_000;
/// The same for a draft.
const MAX_LISTED_IN_DRAFT: usize = 200;
/// Each band's name, and the places of its bounds among the quantiles. The inner one is first.
const BANDS: [(&str, [usize; 2]); 2] = [("p25 to p75", [1, 3]), ("p5 to p95", [0, 4])];
/// The shades run from a share of `10^-DECADES` to all of a column's samples.
const DECADES: f64 = 3.0;

#[derive(Serialize)]
pub struct MetricHeatmap {
    pub x: Axis,
    pub x_title: &'static str,
    pub y: Axis,
    /// What the shades mean.
    pub key: &'static str,
    row_labels: Vec<String>,
    pub columns: Vec<HeatmapColumn>,
    pub bands: [(&'static str, [usize; 2]); 2],
    /// How much of `x` a frame takes.
    frame_length: f64,
    pub frames: Vec<ListedFrame>,
    pub stretches: Vec<Stretch>,
}

/// The shades of one frame, or of neighbours that are too narrow to tell apart.
#[derive(Serialize)]
pub struct HeatmapColumn {
    pub from: f64,
    pub to: f64,
    pub first_row: usize,
    /// By row, from 0 to 100, where there are samples.
    pub shades: Vec<Option<u8>>,
}

/// One frame's own samples and figures.
#[derive(Serialize)]
pub struct ListedFrame {
    index: usize,
    /// Its middle.
    pub at: f64,
    label: String,
    #[serde(flatten)]
    pub binned: BinnedSamples,
}

/// Columns without a gap. A quantile's curve runs through their frames, and out to the two ends.
#[derive(Serialize)]
pub struct Stretch {
    pub from: f64,
    pub to: f64,
    /// Places among the listed frames. There is at least one.
    pub frames: std::ops::Range<usize>,
}

impl MetricHeatmap {
    pub fn new(
        frames: &[Frame],
        outcome: &Outcome,
        measured: Option<Measured>,
        quantity: Quantity,
        is_draft: bool,
    ) -> Self {
        // A model's frame is a moment, and a trace's is the time that follows one.
        let (x_title, time, dt, lead) = match measured.map(|it| it.is_timed) {
            None => ("time", Quantity::Real, outcome.dt, 0.5),
            Some(true) => ("time", Quantity::Nanoseconds, outcome.dt * 1e9, 0.0),
            Some(false) => (
                "frame, in the order of the records",
                Quantity::Whole,
                1.0,
                0.5,
            ),
        };
        let end = match is_draft && !outcome.complete {
            // The axis has room for the frames that are still to come.
            true => outcome.series[frames[0].metric].frames.len(),
            false => frames[frames.len() - 1].index + 1,
        };
        let start_of = |frame: usize| (frame.min(end) as f64 - lead) * dt;
        let merged = end.div_ceil(MAX_COLUMNS);
        let rows = RowBins::fitting(frames, MAX_ROWS, quantity);
        let column = |frames: &[Frame]| {
            let first = frames[0].index / merged * merged;
            let (first_row, bins) = rows.counts(frames);
            let total = bins.iter().sum::<u64>() as f64;
            let shade = |bin: u64| 100.0 * (1.0 + (bin as f64 / total).log10() / DECADES);
            let shades = (bins.into_iter()).map(|bin| (bin > 0).then(|| shade(bin).round() as u8));
            HeatmapColumn {
                from: start_of(first),
                to: start_of(first + merged),
                first_row,
                shades: shades.collect(),
            }
        };
        let groups = frames.chunk_by(|a, b| a.index / merged == b.index / merged);
        let columns: Vec<_> = groups.map(column).collect();

        let runs = measured.is_none().then_some(outcome.trials);
        let list = |frame: &Frame| {
            let time = time_of(frame, measured).map_or(String::new(), |it| format!(", time {it}"));
            let statistics = Statistics::of(frame, measured);
            ListedFrame {
                index: frame.index,
                at: start_of(frame.index) + dt / 2.0,
                label: format!("Frame {}{time}", count(frame.index as u64)),
                binned: BinnedSamples::new(std::slice::from_ref(frame), &rows, statistics, runs),
            }
        };
        let most = if is_draft {
            MAX_LISTED_IN_DRAFT
        } else {
            MAX_LISTED
        };
        let frames: Vec<_> = listed(frames.len(), most)
            .map(|it| list(&frames[it]))
            .collect();
        Self {
            x: Axis::new(start_of(0), start_of(end), time, 10),
            x_title,
            y: rows.axis(6),
            key: "0.1% to 100% of a frame",
            row_labels: rows.labels(),
            bands: BANDS,
            frame_length: dt,
            stretches: stretches(&columns, &frames),
            columns,
            frames,
        }
    }
}

/// Which of so many frames are listed.
fn listed(frames: usize, most: usize) -> impl Iterator<Item = usize> {
    let (step, in_table) = (frames.div_ceil(most), tables::shown_frames(frames));
    (0..frames).filter(move |it| it % step == 0 || in_table.contains(it))
}

fn stretches(columns: &[HeatmapColumn], frames: &[ListedFrame]) -> Vec<Stretch> {
    let stretch = |columns: &[HeatmapColumn]| {
        let (from, to) = (columns[0].from, columns[columns.len() - 1].to);
        let [start, end] = [from, to].map(|x| frames.partition_point(|it| it.at < x));
        let frames = start..end;
        (start < end).then_some(Stretch { from, to, frames })
    };
    let unbroken = columns.chunk_by(|a, b| a.to == b.from);
    unbroken.filter_map(stretch).collect()
}
