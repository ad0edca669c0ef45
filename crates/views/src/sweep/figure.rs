//! All that is drawn of a sweep, in the units of its axes. The picture and the page only place it.

use std::io;

use serde::Serialize;

use super::contours::Contours;
use super::heatmap::{Distribution, MetricHeatmap};
use super::notes::{Units, preamble};
use crate::page::PageData;
use crate::picture::Quantity;
use scopestats_compute::Outcome;

/// More would make a picture too tall for most viewers.
const MAX_CHARTS: usize = 32;

#[derive(Serialize)]
pub struct Figure {
    pub(super) title: String,
    pub(super) notes: Vec<String>,
    pub(super) charts: Vec<MetricChart>,
    pub(super) surface: Option<Contours>,
}

/// One metric.
#[derive(Serialize)]
pub struct MetricChart {
    pub name: String,
    pub heatmap: MetricHeatmap,
    pub distribution: Distribution,
}

impl Figure {
    pub fn new(title: &str, outcome: &Outcome, units: Option<Units>) -> Self {
        let lines = preamble(outcome, units).into_iter();
        let mut notes: Vec<_> = lines.map(|(_, line)| line).collect();
        if !outcome.complete {
            notes.push("It was interrupted, and this is what had finished.".to_owned());
        }
        let metrics = outcome.series.len();
        if metrics > MAX_CHARTS {
            notes.push(format!(
                "These are the first {MAX_CHARTS} of {metrics} metrics; --json has all."
            ));
        }
        let charts =
            (0..metrics.min(MAX_CHARTS)).filter_map(|it| MetricChart::new(outcome, it, units));
        Self {
            title: title.to_owned(),
            notes,
            charts: charts.collect(),
            surface: outcome.surface.as_ref().and_then(Contours::new),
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
    fn new(outcome: &Outcome, metric: usize, units: Option<Units>) -> Option<Self> {
        let series = &outcome.series[metric];
        let frames: Vec<_> = outcome.frames(metric).collect();
        let last = frames.last()?;
        let quantity = match units.map(|units| units.resource) {
            Some(Some(resource)) => Quantity::of(resource.unit.as_deref()),
            Some(None) => Quantity::Nanoseconds,
            None if series.fraction_bits == 0 => Quantity::Whole,
            None => Quantity::Real,
        };
        let distribution = match units {
            // A trace's last frame is an arbitrary sliver of it.
            Some(_) => Distribution::new("Over the whole run", &frames, quantity),
            None => {
                let title = format!("At the end, time {}", Quantity::Real.text(last.time));
                Distribution::new(&title, &[*last], quantity)
            }
        };
        Some(Self {
            name: series.name.clone(),
            heatmap: MetricHeatmap::new(&frames, outcome.dt, units, quantity),
            distribution,
        })
    }
}
