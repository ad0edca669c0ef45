//! What a sweep gives, and its JSON.

use serde::ser::{Serialize, SerializeMap, Serializer};

use crate::backend::Choice;
use crate::histogram::{Histogram, Scale};
use crate::options::Shard;

/// One metric's histograms, indexed by frame. Their integers count units of `2^-fraction_bits`.
#[derive(Clone, Debug)]
pub struct Series {
    pub name: String,
    pub fraction_bits: u32,
    pub frames: Vec<Histogram>,
}

#[derive(Clone, Debug)]
pub struct Outcome {
    pub choice: Choice,
    /// The trials or samples that the histograms cover.
    pub trials: u64,
    /// False after a cancel.
    pub complete: bool,
    /// For a model: the trials that ended before the last frame.
    pub deadlocked: Option<u64>,
    /// For a model: the transitions that are too fast for `dt`, fastest first.
    pub bias: Vec<Bias>,
    /// The time from one frame to the next.
    pub dt: f64,
    pub series: Vec<Series>,
    pub shard: Option<ShardLabel>,
    /// If there is one, it takes the place of the series.
    pub surface: Option<Surface>,
}

/// Which part of which sweep a result is.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ShardLabel {
    #[serde(flatten)]
    pub shard: Shard,
    #[serde(flatten)]
    pub sweep: SweepIdentity,
}

/// What all shards of one sweep have in common.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct SweepIdentity {
    pub total_runs: u64,
    /// A hash of all that decides the trials.
    pub fingerprint: String,
    /// It is text so that it reads back to the last bit.
    pub dt: String,
    /// By metric.
    pub fraction_bits: Vec<u32>,
}

/// A transition whose rate is too high for the model's `dt`, so that it fires too seldom.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Bias {
    /// `None` if the model gives it no name.
    pub transition: Option<String>,
    /// The line that has its rate.
    pub line: usize,
    /// The highest rate that it had while it was enabled.
    pub rate: f64,
    /// A `dt` that suits this rate.
    pub dt: f64,
}

/// One metric's mean over a grid of two parameters.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Surface {
    pub metric: String,
    pub x: Axis,
    pub y: Axis,
    /// By `y`, then by `x`. `None` where a cancel came first.
    pub means: Vec<Vec<Option<f64>>>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct Axis {
    pub parameter: String,
    pub values: Vec<f64>,
    #[serde(skip)]
    pub index: usize,
}

impl Outcome {
    /// An outcome that covers nothing yet.
    pub fn new(choice: Choice, dt: f64, series: Vec<Series>) -> Self {
        Self {
            choice,
            trials: 0,
            complete: true,
            deadlocked: None,
            bias: Vec::new(),
            dt,
            series,
            shard: None,
            surface: None,
        }
    }

    /// About the memory that its histograms or its surface take.
    pub fn bytes(&self) -> u64 {
        let histograms = self.series.iter().flat_map(|series| &series.frames);
        let rows = self.surface.iter().flat_map(|surface| &surface.means);
        let cells = rows.map(|row| size_of_val(&row[..]) as u64);
        histograms.map(Histogram::bytes).chain(cells).sum()
    }

    /// The metric's frames that have samples.
    pub fn frames(&self, metric: usize) -> impl Iterator<Item = Frame<'_>> {
        let frames = self.series[metric].frames.iter().enumerate();
        frames.filter_map(move |(index, histogram)| self.frame(metric, index, histogram))
    }

    /// `histogram` in the place of a frame of this outcome, unless it is empty.
    pub fn frame<'a>(
        &'a self,
        metric: usize,
        index: usize,
        histogram: &'a Histogram,
    ) -> Option<Frame<'a>> {
        let series = &self.series[metric];
        (!histogram.bins.is_empty()).then(|| Frame {
            metric,
            name: &series.name,
            index,
            time: index as f64 * self.dt,
            histogram,
            fraction_bits: series.fraction_bits,
            is_shard: self.shard.is_some(),
        })
    }
}

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub metric: usize,
    pub name: &'a str,
    pub index: usize,
    pub time: f64,
    pub histogram: &'a Histogram,
    fraction_bits: u32,
    is_shard: bool,
}

impl<'a> Frame<'a> {
    /// A frame of whole numbers, in a series that is not over time.
    pub fn of_counts(metric: usize, name: &'a str, index: usize, histogram: &'a Histogram) -> Self {
        Self {
            metric,
            name,
            index,
            time: 0.0,
            histogram,
            fraction_bits: 0,
            is_shard: false,
        }
    }

    pub fn value(&self, units: i128) -> f64 {
        units as f64 / (1u64 << self.fraction_bits) as f64
    }

    pub fn mean(&self) -> f64 {
        self.value(self.histogram.sum) / self.histogram.count() as f64
    }

    /// The lower edge of the quantile's bin.
    pub fn quantile(&self, fraction: f64) -> f64 {
        self.value(self.histogram.edge(self.histogram.quantile_bin(fraction)))
    }

    fn exact(&self, units: i128) -> Exact {
        match self.fraction_bits {
            0 => Exact::Whole(units),
            _ => Exact::Real(self.value(units)),
        }
    }
}

#[derive(serde::Serialize)]
#[serde(untagged)]
enum Exact {
    Whole(i128),
    Real(f64),
}

impl Serialize for Frame<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let histogram = self.histogram;
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("frame", &self.index)?;
        map.serialize_entry("time", &self.time)?;
        map.serialize_entry("count", &histogram.count())?;
        map.serialize_entry("mean", &self.mean())?;
        if let Scale::Linear { shift } = histogram.scale {
            map.serialize_entry("lo", &self.exact(histogram.edge(0)))?;
            map.serialize_entry("stride", &self.exact(1 << shift))?;
        } else {
            let edges = (0..=histogram.bins.len()).map(|index| histogram.edge(index));
            map.serialize_entry("edges", &edges.collect::<Vec<_>>())?;
        }
        map.serialize_entry("bins", &histogram.bins)?;
        if self.is_shard {
            // As text, since it has more digits than most readers of JSON keep.
            map.serialize_entry("sum", &histogram.sum.to_string())?;
        }
        map.end()
    }
}

#[derive(serde::Serialize)]
struct Metric<'a> {
    frames: Vec<Frame<'a>>,
}

impl Serialize for Outcome {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("backend", &self.choice.backend)?;
        map.serialize_entry("reason", &self.choice.reason)?;
        map.serialize_entry("runs", &self.trials)?;
        map.serialize_entry("complete", &self.complete)?;
        if let Some(deadlocked) = self.deadlocked {
            map.serialize_entry("deadlocked", &deadlocked)?;
        }
        if !self.bias.is_empty() {
            map.serialize_entry("bias", &self.bias)?;
        }
        if let Some(shard) = &self.shard {
            map.serialize_entry("shard", shard)?;
        }
        if let Some(surface) = &self.surface {
            map.serialize_entry("surface", surface)?;
            return map.end();
        }
        let mut metrics = indexmap::IndexMap::new();
        for (metric, series) in self.series.iter().enumerate() {
            let frames = self.frames(metric).collect();
            metrics.insert(&series.name, Metric { frames });
        }
        map.serialize_entry("metrics", &metrics)?;
        map.end()
    }
}
