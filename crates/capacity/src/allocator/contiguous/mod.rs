//! A ring of contiguous blocks. A block goes at the head, or at the start if it would pass the end,
//! and room comes back only at the tail.

mod cpu;
mod gpu;
mod padding;
mod replay;
mod wraps;

use std::collections::BTreeMap;
use std::ops::Range;

use super::interface::{Allocation, Allocator, Arena, Bounds, Description, Usage};
use crate::allocations::RingLog;
use crate::demand::Demand;
use scopestats_compute::Watcher;
use scopestats_compute::backend::Backend;
use scopestats_model::error::Result;

pub struct Contiguous;

impl Allocator for Contiguous {
    fn describe(&self) -> Description {
        Description {
            name: "contiguous",
            summary: "contiguous blocks",
            condition: "a block may not straddle the end of the ring",
        }
    }

    fn start(&self, room: u64) -> Box<dyn Arena> {
        Box::new(RingArena {
            room,
            old_lap: u64::MAX,
            ..RingArena::default()
        })
    }

    fn bounds(&self, demand: &Demand) -> Bounds {
        let harmless = wraps::blocks(demand).map(|it| it.harmless_from()).max();
        let harmless = harmless.unwrap_or(0);
        Bounds {
            // A ring that starts at 0 and holds everything never wraps.
            enough: match demand.starts_at_zero {
                true => harmless.min(demand.total()),
                false => harmless,
            },
            enough_in_any_order: harmless,
        }
    }

    fn distinct_rooms(&self, demand: &Demand, rooms: Range<u64>, most: u64) -> Option<Vec<u64>> {
        wraps::distinct_rooms(demand, rooms, most)
    }

    fn replay(
        &self,
        demand: &Demand,
        rooms: &[u64],
        backend: &mut Backend,
        threads: usize,
        watcher: &mut dyn Watcher,
    ) -> Result<Option<Vec<Option<usize>>>> {
        replay::run(demand, rooms, backend, threads, watcher)
    }

    fn recorded_sizes(
        &self,
        log: &RingLog,
        room: Option<u64>,
        is_declared: bool,
    ) -> Vec<(u64, u64)> {
        match room {
            Some(room) => padding::without_padding(log, room, is_declared),
            None => padding::with_unknown_padding(log),
        }
    }

    fn may_refuse(&self, usage: Usage, size: u64) -> bool {
        // Once a block can wrap, the free room may be in two parts that are both too small.
        usage.head.saturating_add(size) > usage.room
            && usage.used.saturating_add(2 * size) > usage.room
    }
}

/// A lap is the blocks between two wraps.
#[derive(Default)]
struct RingArena {
    room: u64,
    head: u64,
    held: u64,
    /// The allocation at the tail.
    oldest: usize,
    /// The first allocation of this lap, and the length of the lap before.
    lap_start: usize,
    old_lap: u64,
    /// By number, the sizes of the freed allocations that the tail has yet to reach.
    freed_early: BTreeMap<usize, u64>,
}

impl Arena for RingArena {
    #[inline]
    fn allocate(&mut self, Allocation { number, size }: Allocation) -> bool {
        let held = self.held + size;
        if held > self.room {
            return false;
        }
        if self.head + size <= self.room {
            // Until the tail has wrapped too, the new lap must stay short of it.
            if held >= self.old_lap && self.oldest <= self.lap_start {
                return false;
            }
        } else if held < self.head {
            (self.old_lap, self.lap_start, self.head) = (self.head, number, 0);
        } else if self.oldest == number {
            // The ring is empty, and restarts.
            (self.old_lap, self.head) = (u64::MAX, 0);
        } else {
            return false;
        }
        (self.head, self.held) = (self.head + size, held);
        true
    }

    #[inline]
    fn free(&mut self, Allocation { number, size }: Allocation) {
        if number == self.oldest && self.freed_early.is_empty() {
            (self.oldest, self.held) = (number + 1, self.held - size);
        } else {
            self.free_out_of_order(number, size);
        }
    }
}

impl RingArena {
    #[cold]
    fn free_out_of_order(&mut self, number: usize, size: u64) {
        self.freed_early.insert(number, size);
        while let Some(size) = self.freed_early.remove(&self.oldest) {
            (self.oldest, self.held) = (self.oldest + 1, self.held - size);
        }
    }
}
