//! What a ring's size costs in time.

use serde::Serialize;

use crate::workload::{Scratch, Workload};
use scopestats_compute::cores;

#[derive(Serialize)]
pub struct Slowdown {
    pub size: u64,
    /// The run's time at this size, over its recorded time.
    pub slowdown: f64,
    pub stalls: u64,
    pub stalled_ns: u64,
}

/// The slowdown at each of `sizes`, in rising order. Sizes that deadlock are left out.
pub fn curve(
    workload: &Workload,
    sizes: &[u64],
    recorded_ns: u64,
    threads: usize,
) -> Vec<Slowdown> {
    let unbounded = workload
        .play(u64::MAX, &mut Scratch::default())
        .unwrap_or_default();
    let shares = cores::share(threads, sizes.iter(), |sizes| {
        let mut scratch = Scratch::default();
        let point = |&size: &u64| {
            let timing = workload.play(size, &mut scratch)?;
            let added = timing.duration_ns.saturating_sub(unbounded.duration_ns);
            Some(Slowdown {
                size,
                slowdown: 1.0 + added as f64 / recorded_ns.max(1) as f64,
                stalls: timing.stalls,
                stalled_ns: timing.stalled_ns,
            })
        };
        sizes.filter_map(point).collect::<Vec<_>>()
    });
    let mut points: Vec<_> = shares.into_iter().flatten().collect();
    points.sort_by_key(|point| point.size);
    points
}
