//! A ring's allocations played in time: one thread allocates, and waits while the ring is full.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::allocations::Lifetimes;
use crate::allocator::Request;
use crate::demand::Demand;
use crate::rules::ResolvedRules;
use scopestats_model::Release;

#[derive(Clone)]
pub struct Workload {
    pub requests: Vec<Request>,
    /// Without them nothing takes time, so only deadlocks show.
    pub lifetimes: Option<Lifetimes>,
    rules: ResolvedRules,
}

#[derive(Clone, Copy, Default)]
pub struct Timing {
    pub stalls: u64,
    pub stalled_ns: u64,
    /// From the first allocation until the last one's work is done.
    pub duration_ns: u64,
}

/// Working memory that is kept between plays, to save allocating it.
#[derive(Default)]
pub struct Scratch {
    /// For each allocation, how many must be freed before it fits.
    awaited: Vec<usize>,
    /// For each count, when that many of the oldest allocations are done.
    done: Vec<u64>,
    /// For each worker but the next to take work, when it finishes its latest.
    others_idle_since: BinaryHeap<Reverse<u64>>,
}

impl Workload {
    pub fn new(demand: &Demand, rules: ResolvedRules, lifetimes: Option<Lifetimes>) -> Self {
        let request = |(step, oldest): (usize, &u32)| Request {
            size: demand.size(step),
            pinned: match rules.release {
                // The tail says when a release came, and not that waiting could not have brought it.
                Release::Tail => 0,
                _ => step as u32 - oldest,
            },
        };
        Self {
            requests: demand.pinned.iter().enumerate().map(request).collect(),
            lifetimes,
            rules,
        }
    }

    /// `None` for a deadlock.
    pub fn play(&self, size: u64, scratch: &mut Scratch) -> Option<Timing> {
        // Timing never changes which allocations must go before another fits, so that comes first.
        scratch.awaited.resize(self.requests.len(), 0);
        let mut arena = self.rules.allocator().start(self.rules.room_in(size));
        if !arena.serve(&self.requests, &mut scratch.awaited) {
            return None;
        }
        let mut timing = Timing::default();
        let Some(lifetimes) = &self.lifetimes else {
            return Some(timing);
        };
        scratch.done.resize(self.requests.len() + 1, 0);
        scratch.others_idle_since.clear();
        (scratch.others_idle_since).extend((1..lifetimes.workers).map(|_| Reverse(0)));
        // The worker that has been idle longest stays outside the heap, so a lone one needs none.
        let mut idle_since = 0u64;
        let (mut now, done) = (0u64, &mut scratch.done[..]);
        let steps = (scratch.awaited.iter()).zip(lifetimes.gaps.iter().zip(&lifetimes.work));
        for (index, (&awaited, (&gap, &work))) in steps.enumerate() {
            now = now.saturating_add(gap);
            if done[awaited] > now {
                timing.stalls += 1;
                timing.stalled_ns += done[awaited] - now;
                now = done[awaited];
            }
            idle_since = idle_since.max(now).saturating_add(work);
            let finish = idle_since.max(now.saturating_add(lifetimes.latency));
            if let Some(mut other) = scratch.others_idle_since.peek_mut()
                && other.0 < idle_since
            {
                std::mem::swap(&mut other.0, &mut idle_since);
            }
            timing.duration_ns = timing.duration_ns.max(finish);
            done[index + 1] = timing.duration_ns;
        }
        Some(timing)
    }
}
