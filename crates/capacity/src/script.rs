//! A ring's allocations played in time: one thread allocates, and waits while the ring is full.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::allocations::{Behaviour, Demand, Lifetimes};
use scopestats_model::Release;

/// One allocation. Times are nanoseconds.
#[derive(Clone, Copy)]
pub struct Cue {
    pub size: u64,
    /// How many of the allocations before it can't be released while it is made.
    pub pinned: u32,
    pub gap: u64,
    pub work: u64,
}

#[derive(Clone)]
pub struct Script {
    pub cues: Vec<Cue>,
    rules: Behaviour,
    workers: usize,
    latency: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Played {
    pub stalls: u64,
    pub stalled_ns: u64,
    /// From the first allocation until the last one's work is done.
    pub duration_ns: u64,
}

/// Kept between plays, to save allocating it.
#[derive(Default)]
pub struct Stage {
    /// For each allocation so far, when it and all older ones are done.
    done: Vec<u64>,
    idle_since: BinaryHeap<Reverse<u64>>,
}

impl Script {
    /// Without `lifetimes` nothing takes time, so only deadlocks show.
    pub fn new(demand: &Demand, rules: Behaviour, lifetimes: Option<&Lifetimes>) -> Self {
        let cues = demand.pinned.iter().enumerate().map(|(step, oldest)| Cue {
            size: demand.size(step),
            // The tail says when a release came, and not that waiting could not have brought it.
            pinned: if rules.release == Release::Tail {
                0
            } else {
                step as u32 - oldest
            },
            gap: lifetimes.map_or(0, |it| it.gaps[step]),
            work: lifetimes.map_or(0, |it| it.work[step]),
        });
        Self {
            cues: cues.collect(),
            rules,
            workers: lifetimes.map_or(1, |it| it.workers),
            latency: lifetimes.map_or(0, |it| it.latency),
        }
    }

    /// `None` for a deadlock.
    pub fn play(&self, size: u64, stage: &mut Stage) -> Option<Played> {
        let (room, is_contiguous) = (self.rules.room_in(size), self.rules.is_contiguous());
        stage.done.clear();
        stage.idle_since.clear();
        stage
            .idle_since
            .extend((0..self.workers).map(|_| Reverse(0)));
        let mut played = Played::default();
        let (mut now, mut held, mut oldest) = (0u64, 0, 0);
        let (mut head, mut lap_start, mut old_lap) = (0, 0, u64::MAX);
        for (index, cue) in self.cues.iter().enumerate() {
            let wraps = is_contiguous && head + cue.size > room;
            if wraps {
                (old_lap, lap_start, head) = (head, index, 0);
            }
            (head, held) = (head + cue.size, held + cue.size);
            // Until the tail has wrapped too, the new lap must stay short of it.
            while held > room || (held >= old_lap && oldest <= lap_start) {
                if wraps && oldest == index && held <= room {
                    // The ring is empty, and restarts.
                    old_lap = u64::MAX;
                } else if oldest < index - cue.pinned as usize {
                    held -= self.cues[oldest].size;
                    oldest += 1;
                } else {
                    return None;
                }
            }

            now = now.saturating_add(cue.gap);
            let has_room_at = oldest.checked_sub(1).map_or(0, |last| stage.done[last]);
            if has_room_at > now {
                played.stalls += 1;
                played.stalled_ns += has_room_at - now;
                now = has_room_at;
            }
            let mut worker = stage.idle_since.peek_mut()?;
            worker.0 = worker.0.max(now).saturating_add(cue.work);
            played.duration_ns =
                (played.duration_ns.max(worker.0)).max(now.saturating_add(self.latency));
            stage.done.push(played.duration_ns);
        }
        Some(played)
    }
}
