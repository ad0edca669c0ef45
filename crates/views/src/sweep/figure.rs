//! All that is drawn of a sweep, in the units of its axes. The picture and the page only place it.

use std::io;

use serde::Serialize;

use super::contours::Contours;
use super::distribution::{Distribution, FIGURE_NAMES, percent_axes};
use super::heatmap::MetricHeatmap;
use super::notes::preamble;
use super::statistics::{Measured, Statistics, name_of};
use crate::page::PageData;
use crate::picture::{Axis, Quantity};
use scopestats_compute::{Frame, Outcome};
use scopestats_model::units::number;

/// More would make a picture too tall for most viewers.
const MAX_CHARTS: usize = 32;

#[derive(Serialize)]
pub struct Figure {
    pub(super) title: String,
    pub(super) notes: Vec<String>,
    pub(super) charts: Vec<MetricChart>,
    pub(super) surface: Option<Contours>,
    /// What a bin counts.
    noun: &'static str,
    pub(super) figure_names: [&'static str; 6],
    pub(super) percent_axes: Vec<Axis>,
    is_draft: bool,
}

/// One metric.
#[derive(Serialize)]
pub struct MetricChart {
    pub name: String,
    pub heatmap: MetricHeatmap,
    pub distribution: Distribution,
}

impl Figure {
    pub fn new(title: &str, outcome: &Outcome, measured: Option<Measured>) -> Self {
        Self::with(title, outcome, measured, false)
    }

    /// For a model's sweep that is under way. It lists fewer frames, and so is quick to make and read.
    pub fn draft(title: &str, outcome: &Outcome) -> Self {
        Self::with(title, outcome, None, true)
    }

    fn with(title: &str, outcome: &Outcome, measured: Option<Measured>, is_draft: bool) -> Self {
        let lines = preamble(outcome, measured).into_iter();
        let mut notes: Vec<_> = lines.map(|(_, line)| line).collect();
        if !outcome.complete && !is_draft {
            notes.push("It was interrupted, and this is what had finished.".to_owned());
        }
        let metrics = outcome.series.len();
        if metrics > MAX_CHARTS {
            notes.push(format!(
                "These are the first {MAX_CHARTS} of {metrics} metrics; --json has all."
            ));
        }
        let charts = (0..metrics.min(MAX_CHARTS))
            .filter_map(|it| MetricChart::new(outcome, it, measured, is_draft));
        Self {
            title: title.to_owned(),
            notes,
            charts: charts.collect(),
            surface: outcome.surface.as_ref().and_then(Contours::new),
            noun: measured.map_or("run", |_| "sample"),
            figure_names: FIGURE_NAMES,
            percent_axes: percent_axes(),
            is_draft,
        }
    }

    /// Puts another sweep's surface below the charts.
    pub fn add_surface(&mut self, outcome: &Outcome) {
        self.surface = outcome.surface.as_ref().and_then(Contours::new);
        if self.surface.is_some() {
            let lines = preamble(outcome, None).into_iter();
            (self.notes).extend(lines.map(|(_, line)| format!("The surface: {line}")));
        }
    }

    /// The page whose sources are in `viewer/sweep/`.
    pub fn html(&self) -> io::Result<Vec<u8>> {
        let data = serde_json::to_value(self)?;
        PageData::new(|_| data)?.html("sweep")
    }
}

impl MetricChart {
    /// `None` without samples.
    fn new(
        outcome: &Outcome,
        metric: usize,
        measured: Option<Measured>,
        is_draft: bool,
    ) -> Option<Self> {
        let series = &outcome.series[metric];
        let frames: Vec<_> = outcome.frames(metric).collect();
        frames.first()?;
        let quantity = match measured {
            Some(measured) => measured.quantity(),
            None if series.fraction_bits == 0 => Quantity::Whole,
            None => Quantity::Real,
        };
        let distribution = match measured {
            // A trace's last frame is an arbitrary sliver of it.
            Some(measured) => {
                let (title, all) = ("Over the whole run", Statistics::of_all(&frames, measured));
                Distribution::new(title.to_owned(), &frames, quantity, all, None)
            }
            None => ending(
                &frames,
                outcome.trials,
                quantity,
                is_draft && !outcome.complete,
            ),
        };
        Some(Self {
            name: name_of(series, measured).to_owned(),
            heatmap: MetricHeatmap::new(&frames, outcome, measured, quantity, is_draft),
            distribution,
        })
    }
}

/// A run that deadlocks has no later samples, so the last frames may show only a few odd ones.
fn ending(frames: &[Frame], runs: u64, quantity: Quantity, is_partial: bool) -> Distribution {
    let has_most = |frame: &Frame| 2 * frame.histogram.count() >= runs;
    let last = frames.len() - 1;
    let index = frames.iter().rposition(has_most).unwrap_or(last);
    let time = number(frames[index].time);
    let title = match index == last {
        true if is_partial => format!("So far, time {time}"),
        true => format!("At the end, time {time}"),
        false => format!("At time {time}, the last with half of the runs"),
    };
    let statistics = Statistics::of(&frames[index], None);
    Distribution::new(
        title,
        &frames[index..=index],
        quantity,
        statistics,
        Some(runs),
    )
}
