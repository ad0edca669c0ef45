//! What a ring's size costs in time.

use serde::Serialize;

use crate::script::{Script, Stage};
use scopestats_compute::cores;

#[derive(Serialize)]
pub struct Point {
    pub size: u64,
    /// The run's time at this size, over its recorded time.
    pub slowdown: f64,
    pub stalls: u64,
    pub stalled_ns: u64,
}

/// `sizes` rise. Those that deadlock are left out.
pub fn curve(script: &Script, sizes: &[u64], recorded_ns: u64, threads: usize) -> Vec<Point> {
    let unbounded = script
        .play(u64::MAX, &mut Stage::default())
        .unwrap_or_default();
    let shares = cores::share(threads, sizes.iter(), |sizes| {
        let mut stage = Stage::default();
        let point = |&size: &u64| {
            let played = script.play(size, &mut stage)?;
            let added = played.duration_ns.saturating_sub(unbounded.duration_ns);
            Some(Point {
                size,
                slowdown: 1.0 + added as f64 / recorded_ns.max(1) as f64,
                stalls: played.stalls,
                stalled_ns: played.stalled_ns,
            })
        };
        sizes.filter_map(point).collect::<Vec<_>>()
    });
    let mut points: Vec<_> = shares.into_iter().flatten().collect();
    points.sort_by_key(|point| point.size);
    points
}
