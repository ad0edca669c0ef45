//! Joins the results of a sweep's shards into what one process would have given.

use std::collections::BTreeSet;

use indexmap::IndexMap;
use serde::Deserialize;

use scopestats_compute::backend::Choice;
use scopestats_compute::options::MAX_TRIALS;
use scopestats_compute::outcome::{Series, ShardLabel};
use scopestats_compute::{Bias, Histogram, Outcome, Scale, check_memory};

/// A shard's JSON.
#[derive(Deserialize)]
pub struct SavedShard {
    /// What it is of, if the command wrote it.
    pub title: Option<String>,
    backend: String,
    reason: String,
    runs: u64,
    complete: bool,
    deadlocked: u32,
    #[serde(default)]
    bias: Vec<Bias>,
    shard: ShardLabel,
    metrics: IndexMap<String, SavedMetric>,
}

#[derive(Deserialize)]
struct SavedMetric {
    frames: Vec<SavedFrame>,
}

#[derive(Deserialize)]
struct SavedFrame {
    frame: u32,
    lo: f64,
    stride: f64,
    bins: Vec<u32>,
    sum: Option<String>,
}

impl SavedFrame {
    fn histogram(&self, fraction_bits: u32) -> Option<Histogram> {
        let shift = self.stride.log2().round() + f64::from(fraction_bits);
        let first = (self.lo / self.stride).round();
        let bins: Vec<_> = self.bins.iter().map(|&count| count.into()).collect();
        let sum = self.sum.as_ref()?.parse().ok()?;
        let scale = Scale::Linear {
            shift: shift as u32,
        };
        let is_sound = (0.0..90.0).contains(&shift) && first.abs() <= 2f64.powi(31);
        is_sound.then(|| Histogram::trimmed(scale, first as i128, &bins, sum))
    }
}

#[derive(Default)]
pub struct Merger {
    /// The first shard's label, and the sum so far.
    merged: Option<(ShardLabel, Outcome)>,
    seen: BTreeSet<u64>,
}

impl Merger {
    pub fn add(&mut self, saved: SavedShard) -> Result<(), String> {
        let ShardLabel { shard, sweep } = &saved.shard;
        let damaged = || "it is damaged".to_owned();
        let are_units_sound = sweep.fraction_bits.len() == saved.metrics.len()
            && sweep.fraction_bits.iter().all(|&bits| bits < u64::BITS);
        if !are_units_sound || shard.index >= shard.of || sweep.total_runs > MAX_TRIALS {
            return Err(damaged());
        }
        let name = format!("shard {}/{}", shard.index, shard.of);
        let trials = shard.trials(sweep.total_runs);
        if !saved.complete || saved.runs != trials.end - trials.start {
            return Err(format!("{name} was cut short; run it again"));
        }
        let dt = sweep.dt.parse().map_err(|_| damaged())?;
        let (first, merged) =
            (self.merged).get_or_insert_with(|| (saved.shard.clone(), saved.empty(dt)));
        if first.sweep != *sweep || first.shard.of != shard.of {
            return Err(format!(
                "{name} is of another sweep: the model, parameters, seed, runs or shard count differ"
            ));
        }
        if !self.seen.insert(shard.index) {
            return Err(format!("{name} is given twice"));
        }

        merged.trials += saved.runs;
        merged.deadlocked = (merged.deadlocked).map(|sum| sum + u64::from(saved.deadlocked));
        // Every shard that looked for bias found the same.
        if merged.bias.is_empty() {
            merged.bias = saved.bias;
        }
        if merged.choice.backend != saved.backend {
            merged.choice.backend = "mixed".to_owned();
            merged.choice.reason = "the shards ran on both back ends".to_owned();
        }
        let metrics = merged.series.len() as u64;
        for (series, metric) in merged.series.iter_mut().zip(saved.metrics.values()) {
            for frame in &metric.frames {
                let index = frame.frame as usize;
                if index >= series.frames.len() {
                    let bytes = metrics * index as u64 * Histogram::default().bytes();
                    check_memory(bytes, "it has too many frames").map_err(|it| it.to_string())?;
                    series.frames.resize(index + 1, Histogram::default());
                }
                let total = &mut series.frames[index];
                let histogram = (frame.histogram(series.fraction_bits))
                    .filter(|it| it.sum.checked_add(total.sum).is_some());
                total.merge_and_pack(histogram.ok_or_else(damaged)?);
            }
        }
        Ok(())
    }

    pub fn shards(&self) -> usize {
        self.seen.len()
    }

    pub fn finish(self) -> Result<Outcome, String> {
        let (first, merged) = self.merged.ok_or("there is no shard to merge")?;
        let of = first.shard.of;
        match (0..of).find(|index| !self.seen.contains(index)) {
            Some(index) => Err(format!(
                "shard {index}/{of} is missing; {} of {of} were given",
                self.seen.len()
            )),
            None => Ok(merged),
        }
    }
}

impl SavedShard {
    fn empty(&self, dt: f64) -> Outcome {
        let metrics = self.metrics.keys().zip(&self.shard.sweep.fraction_bits);
        let series = metrics.map(|(name, &fraction_bits)| Series {
            name: name.clone(),
            fraction_bits,
            frames: Vec::new(),
        });
        let choice = Choice {
            backend: self.backend.clone(),
            reason: self.reason.clone(),
        };
        Outcome {
            deadlocked: Some(0),
            ..Outcome::new(choice, dt, series.collect())
        }
    }
}
