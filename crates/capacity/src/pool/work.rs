//! What a search may spend, and how it reports its progress.

use super::log::PoolLog;
use scopestats_compute::backend::Backend;
use scopestats_compute::{Watcher, cores};

/// A call to a heap costs about this many of the ring steps that a question's effort counts, for each
/// doubling of the blocks that are held.
const CALL_COST: u64 = 24;
/// What a replay costs before its first call, in calls.
const START_COST: u64 = 256;

pub struct Work<'a> {
    pub backend: &'a mut Backend,
    pub threads: usize,
    pub watcher: &'a mut dyn Watcher,
    pub is_cancelled: bool,
}

impl<'a> Work<'a> {
    pub fn new(backend: &'a mut Backend, threads: usize, watcher: &'a mut dyn Watcher) -> Self {
        Self {
            backend,
            threads,
            watcher,
            is_cancelled: false,
        }
    }

    pub fn should_go_on(&mut self, done: f64) -> bool {
        self.is_cancelled |= !self.watcher.should_go_on(done.clamp(0.0, 1.0));
        !self.is_cancelled
    }

    /// What `replay` makes of each item, in order.
    pub fn map<I: Sync, T: Send>(&self, items: &[I], replay: impl Fn(&I) -> T + Sync) -> Vec<T> {
        cores::map_on(self.threads, items, replay)
    }
}

/// How many replays of the log `effort` pays for.
pub fn replays_for(effort: u64, log: &PoolLog) -> usize {
    let cost = CALL_COST * u64::from((log.slots + 16).ilog2());
    (effort / cost / (log.len() as u64 + START_COST)).max(1) as usize
}

/// How many replays to make between two chances to cancel. It depends on no machine, so that neither
/// does the result of a search that is cut short.
pub fn batch_for(calls: usize) -> usize {
    ((1 << 20) / (calls + START_COST as usize)).clamp(8, 64)
}
