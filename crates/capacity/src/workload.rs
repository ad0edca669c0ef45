//! A ring's allocations played in time: one thread allocates, and waits while the ring is full.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::allocations::Lifetimes;
use crate::allocator::Request;
use crate::demand::Demand;
use crate::pace::after_gap;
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

impl Timing {
    /// Holds up a thread that is at `now` until `room`, and gives its new time.
    #[inline]
    pub fn stall(&mut self, now: u64, room: u64) -> u64 {
        if room > now {
            self.stalls += 1;
            self.stalled_ns = self.stalled_ns.saturating_add(room - now);
        }
        now.max(room)
    }
}

/// Workers that take tasks in the order in which they come.
#[derive(Default)]
pub struct Workers {
    /// The worker that has been idle longest stays outside the heap, so a lone one needs none.
    idle_since: u64,
    others_idle_since: BinaryHeap<Reverse<u64>>,
}

impl Workers {
    pub fn new(count: usize) -> Self {
        Self {
            idle_since: 0,
            others_idle_since: (1..count).map(|_| Reverse(0)).collect(),
        }
    }

    /// When a task that comes at `now` is done.
    #[inline]
    pub fn run(&mut self, now: u64, work: u64) -> u64 {
        let finish = self.idle_since.max(now).saturating_add(work);
        self.idle_since = finish;
        if let Some(mut other) = self.others_idle_since.peek_mut()
            && other.0 < finish
        {
            std::mem::swap(&mut other.0, &mut self.idle_since);
        }
        finish
    }
}

/// Working memory that is kept between plays, to save allocating it.
#[derive(Default)]
pub struct Scratch {
    /// For each allocation, how many must be freed before it fits.
    pub awaited: Vec<usize>,
    /// For each count, when that many of the oldest allocations are done.
    pub done: Vec<u64>,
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

    /// Fills in what each allocation waits for, which timing never changes. False for a deadlock.
    pub fn place(&self, size: u64, scratch: &mut Scratch) -> bool {
        scratch.awaited.resize(self.requests.len(), 0);
        scratch.done.resize(self.requests.len() + 1, 0);
        let mut arena = self.rules.allocator().start(self.rules.room_in(size));
        arena.serve(&self.requests, &mut scratch.awaited)
    }

    /// `None` for a deadlock.
    pub fn play(&self, size: u64, scratch: &mut Scratch) -> Option<Timing> {
        self.place(size, scratch)
            .then(|| (self.lifetimes.as_ref()).map_or(Timing::default(), |it| time(it, scratch)))
    }
}

/// Plays allocations that have been placed.
pub fn time(lifetimes: &Lifetimes, scratch: &mut Scratch) -> Timing {
    let (mut timing, mut workers) = (Timing::default(), Workers::new(lifetimes.workers.len()));
    let (mut now, mut due, done) = (0u64, 0u64, &mut scratch.done[..]);
    let steps = (scratch.awaited.iter()).zip(lifetimes.gaps.iter().zip(&lifetimes.work));
    for (index, (&awaited, (&gap, &work))) in steps.enumerate() {
        due = due.saturating_add(gap);
        now = after_gap(now, gap, due, lifetimes.idle_from);
        now = timing.stall(now, done[awaited]);
        let finish = (workers.run(now, work)).max(now.saturating_add(lifetimes.latency));
        timing.duration_ns = timing.duration_ns.max(finish);
        done[index + 1] = timing.duration_ns;
    }
    timing
}
