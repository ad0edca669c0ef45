//! A frame's figures in words. Tables, pages and pictures all take them from here, and so agree.

use crate::picture::Quantity;
use scopestats_compute::Frame;
use scopestats_compute::outcome::Series;
use scopestats_model::Resource;
use scopestats_model::units::{amount, duration, number};
use scopestats_samples::{QUANTILES, Quantiles};

/// What is known of the samples of a trace, beyond their bins. A model has none of it.
#[derive(Clone, Copy)]
pub struct Measured<'a> {
    pub is_timed: bool,
    /// `None` for durations.
    pub resource: Option<&'a Resource>,
    pub quantiles: &'a Quantiles,
}

impl Measured<'_> {
    pub(super) fn quantity(self) -> Quantity {
        (self.resource).map_or(Quantity::Nanoseconds, |it| Quantity::of(it.unit.as_deref()))
    }

    fn text(self, value: u64) -> String {
        match self.resource {
            None => duration(value),
            Some(resource) => amount(value, resource.unit.as_deref()),
        }
    }
}

/// What a metric's table or plot is called.
pub fn name_of<'a>(series: &'a Series, measured: Option<Measured>) -> &'a str {
    match measured {
        Some(Measured { resource: None, .. }) => "duration",
        _ => &series.name,
    }
}

/// `None` for a trace without timestamps.
pub fn time_of(frame: &Frame, measured: Option<Measured>) -> Option<String> {
    match measured {
        None => Some(number(frame.time)),
        Some(measured) => (measured.is_timed).then(|| duration((frame.time * 1e9).round() as u64)),
    }
}

pub struct Statistics {
    pub count: u64,
    pub mean: String,
    /// For each of [`QUANTILES`], its value in the units of the histogram, and in words.
    pub quantiles: [(i128, String); QUANTILES.len()],
}

impl Statistics {
    /// A trace's quantiles are exact, and a model's are the lower edges of their bins.
    pub fn of(frame: &Frame, measured: Option<Measured>) -> Self {
        let histogram = &frame.histogram;
        let exact = measured.and_then(|it| Some((it, it.quantiles.frame(frame.index)?)));
        if let Some((measured, values)) = exact {
            return Self::exact(measured, histogram.count(), frame.mean(), values.0);
        }
        let edges = QUANTILES.map(|(_, share)| histogram.edge(histogram.quantile_bin(share)));
        Self {
            count: histogram.count(),
            mean: number(frame.mean()),
            quantiles: edges.map(|edge| (edge, number(frame.value(edge)))),
        }
    }

    /// `frames` are all those of a trace.
    pub fn of_all(frames: &[Frame], measured: Measured) -> Self {
        let count = frames.iter().map(|it| it.histogram.count()).sum();
        let sum: f64 = frames.iter().map(|it| it.histogram.sum as f64).sum();
        Self::exact(
            measured,
            count,
            sum / count as f64,
            measured.quantiles.all.0,
        )
    }

    fn exact(measured: Measured, count: u64, mean: f64, values: [u64; QUANTILES.len()]) -> Self {
        Self {
            count,
            mean: measured.text(mean.round() as u64),
            quantiles: values.map(|value| (value.into(), measured.text(value))),
        }
    }
}
