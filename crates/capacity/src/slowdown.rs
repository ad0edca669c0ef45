//! What a size costs in time.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::allocations::Lifetimes;
use crate::pace::Estimate;
use crate::workload::{self, Scratch, Timing, Workload};
use scopestats_compute::cores;

/// A range is given if its upper end is at least this many times its lower one.
const NOTICEABLE_RANGE: f64 = 1.05;

#[derive(Clone, Copy, Serialize)]
pub struct Cost {
    /// The run's time, over its recorded time.
    pub slowdown: f64,
    /// The least and the most that it may be, if the trace can't tell idle time from work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    pub stalls: u64,
    pub stalled_ns: u64,
}

#[derive(Serialize)]
pub struct Slowdown {
    pub size: u64,
    #[serde(flatten)]
    pub cost: Cost,
}

impl Cost {
    /// `before` is the play that stands for the recording, which took `recorded_ns`.
    pub fn of(timing: Timing, before: Timing, recorded_ns: u64) -> Self {
        // Only a recording that waited can be bettered.
        let saved = (before.duration_ns.saturating_sub(timing.duration_ns)).min(before.stalled_ns);
        let added = timing.duration_ns.saturating_sub(before.duration_ns);
        Self {
            slowdown: (1.0 + (added as f64 - saved as f64) / recorded_ns.max(1) as f64).max(0.0),
            range: None,
            stalls: timing.stalls,
            stalled_ns: timing.stalled_ns,
        }
    }

    /// Adds the range that the slowdowns under the other estimates span.
    pub fn spanning(self, others: [f64; 2]) -> Self {
        let end = |pick: fn(f64, f64) -> f64| others.into_iter().fold(self.slowdown, pick);
        let (least, most) = (end(f64::min), end(f64::max));
        Self {
            range: (most >= least * NOTICEABLE_RANGE).then_some([least, most]),
            ..self
        }
    }
}

/// The slowdown at each of `sizes`, in rising order. Sizes that deadlock are left out.
///
/// `waited_at` is the size of a recording that had to wait.
pub fn curve(
    workload: &Workload,
    lifetimes: impl Fn(Estimate) -> Option<Lifetimes>,
    sizes: &[u64],
    (recorded_ns, waited_at): (u64, Option<u64>),
    threads: usize,
) -> Vec<Slowdown> {
    let costs = |lifetimes: Option<&Lifetimes>| {
        let play = |size, scratch: &mut Scratch| {
            (workload.place(size, scratch)).then_some(())?;
            Some(workload::time(lifetimes?, scratch))
        };
        let before = (waited_at.into_iter().chain([u64::MAX]))
            .find_map(|size| play(size, &mut Scratch::default()));
        let shares = cores::share(threads, sizes.iter(), |sizes| {
            let mut scratch = Scratch::default();
            let cost = |&size: &u64| {
                let timing = play(size, &mut scratch)?;
                Some((size, Cost::of(timing, before?, recorded_ns)))
            };
            sizes.filter_map(cost).collect::<Vec<_>>()
        });
        shares.into_iter().flatten().collect::<BTreeMap<_, _>>()
    };
    // One estimate at a time, since each takes memory for every step.
    let others = [Estimate::Least, Estimate::Most].map(|estimate| {
        let other = lifetimes(estimate).filter(|it| Some(it) != workload.lifetimes.as_ref());
        other.map_or(BTreeMap::new(), |it| costs(Some(&it)))
    });
    let point = |(size, cost): (u64, Cost)| {
        let other = |costs: &BTreeMap<_, Cost>| costs.get(&size).unwrap_or(&cost).slowdown;
        let cost = cost.spanning(others.each_ref().map(other));
        Slowdown { size, cost }
    };
    Vec::from_iter(costs(workload.lifetimes.as_ref()).into_iter().map(point))
}
