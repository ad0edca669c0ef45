//! How full a pipeline's queues get in trials that are like the recorded run.

use std::collections::BTreeMap;

use super::plan::{Plan, Variation};
use super::replay::QueueReplay;
use super::timed::Pipeline;
use crate::pace::Estimate;
use scopestats_compute::{Options, Watcher, cores};

/// About the messages that a thread plays between two chances to cancel.
const BATCH: usize = 1 << 21;

/// For each peak, the number of trials that had it.
#[derive(Clone, Default)]
pub struct Peaks(BTreeMap<u64, u64>);

impl Peaks {
    pub fn trials(&self) -> u64 {
        self.0.values().sum()
    }

    pub fn share_above(&self, level: f64) -> f64 {
        let above = self.0.iter().filter(|it| *it.0 as f64 > level);
        above.map(|it| it.1).sum::<u64>() as f64 / self.trials() as f64
    }

    /// The peak that 99% of the trials stay within.
    pub fn p99(&self) -> Option<u64> {
        let (spared, mut above) = (self.trials() / 100, 0);
        self.0.iter().rev().find_map(|(&peak, count)| {
            above += count;
            (above > spared).then_some(peak)
        })
    }
}

/// The peaks of each of the pipeline's queues, none of which is limited. A cancel keeps the finished
/// trials. `plan` leaves the consumers' stalls with their messages, so that they move about too.
pub fn run(
    queue: &QueueReplay,
    plan: &Plan,
    trials: u32,
    options: &Options,
    watcher: &mut dyn Watcher,
) -> Vec<Peaks> {
    let sizes = vec![None; queue.pipeline.len()];
    let trial = |number: u32| {
        let pipeline = Pipeline {
            plan,
            survey: &queue.run.survey,
            queues: &queue.pipeline,
            estimate: Estimate::Likely,
            variation: &Variation::random(plan, options.seed, number.into()),
        };
        pipeline.play(&sizes).tallies
    };
    let batch = (BATCH / plan.log.messages.len().max(1)).clamp(1, 1 << 12) * options.threads;
    let mut peaks = vec![Peaks::default(); sizes.len()];
    for first in (0..trials).step_by(batch) {
        if !watcher.should_go_on(f64::from(first) / f64::from(trials)) {
            break;
        }
        let numbers = first..trials.min(first.saturating_add(batch as u32));
        let play = |numbers: &mut dyn Iterator<Item = u32>| Vec::from_iter(numbers.map(trial));
        for tallies in cores::share(options.threads, numbers, play)
            .iter()
            .flatten()
        {
            for (peaks, tally) in peaks.iter_mut().zip(tallies) {
                *peaks.0.entry(tally.peak).or_default() += 1;
            }
        }
    }
    peaks
}
