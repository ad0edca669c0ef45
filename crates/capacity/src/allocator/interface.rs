//! What the search knows of a ring's allocator: its arena, and its bounds.
//!
//! A method with a body is a shortcut or a refinement, which an allocator may override. Amounts here
//! are room, which is a size less the units that are reserved.

use std::ops::Range;

use crate::allocations::RingLog;
use crate::demand::Demand;
use scopestats_allocators::{Arena, Block};
use scopestats_compute::backend::Backend;
use scopestats_compute::{Watcher, cores};
use scopestats_model::error::Result;

/// From `enough` up, every room holds the demand. `enough_in_any_order` allows for shuffled scopes.
pub struct Bounds {
    pub enough: u64,
    pub enough_in_any_order: u64,
}

/// The state of a recorded ring after one step.
pub struct Usage {
    pub room: u64,
    pub used: u64,
    /// The running total of all allocations.
    pub head: u64,
}

pub trait Allocator: Sync {
    fn start(&self, room: u64) -> Box<dyn InOrder>;

    fn bounds(&self, demand: &Demand) -> Bounds;

    /// Whether a block's units must lie side by side. If not, a request fails only when too much is
    /// held, so single blocks don't matter and no size needs a replay.
    fn places_blocks(&self) -> bool {
        true
    }

    /// Rising rooms from the start of `rooms`, each of which behaves like all up to the next.
    /// `None` if it would take more than about `most`.
    fn distinct_rooms(&self, _demand: &Demand, rooms: Range<u64>, most: u64) -> Option<Vec<u64>> {
        (rooms.end - rooms.start <= most).then(|| rooms.collect())
    }

    /// For each room, the first step that fails. It need not find a step that holds more than the
    /// room, since the search does. `None` on a cancel.
    fn replay(
        &self,
        demand: &Demand,
        rooms: &[u64],
        _backend: &mut Backend,
        threads: usize,
        watcher: &mut dyn Watcher,
    ) -> Result<Option<Vec<Option<usize>>>> {
        let mut failures = Vec::new();
        for batch in rooms.chunks(threads) {
            if !watcher.should_go_on(failures.len() as f64 / rooms.len() as f64) {
                return Ok(None);
            }
            failures.extend(cores::map(batch, |&it| {
                self.start(it).first_failure(demand)
            }));
        }
        Ok(Some(failures))
    }

    /// The least and the most that each step asked for, if `log` was recorded with this allocator.
    /// Unless `is_declared`, that is only assumed.
    fn recorded_sizes(
        &self,
        log: &RingLog,
        _room: Option<u64>,
        _is_declared: bool,
    ) -> Vec<(u64, u64)> {
        log.advances().map(|(_, size)| (size, size)).collect()
    }

    /// Whether a request of `size` might have been refused in this state.
    fn may_refuse(&self, _usage: Usage, _size: u64) -> bool {
        true
    }
}

#[derive(Clone, Copy)]
pub struct Request {
    pub size: u64,
    /// How many of the latest allocations can't be freed to make room for it.
    pub pinned: u32,
}

/// An arena that can free a block given only its number and size, so that a ring keeps no table of
/// blocks. The loops over it are methods so that they are compiled for each one.
pub trait InOrder: Arena {
    /// Allocates, if it can. A ring's sizes need no rounding.
    fn admits(&mut self, size: u64) -> bool;

    #[inline]
    fn release(&mut self, number: usize, units: u64) {
        let place = number as u64;
        self.free(Block { place, units });
    }

    /// Plays a host that frees each allocation as soon as it may, and gives the step that fails.
    fn first_failure(&mut self, demand: &Demand) -> Option<usize> {
        let mut oldest = 0;
        (0..demand.steps()).find(|&step| {
            while oldest < demand.pinned[step] as usize {
                self.release(oldest, demand.size(oldest));
                oldest += 1;
            }
            !self.admits(demand.size(step))
        })
    }

    /// Plays a host that waits for its oldest allocations whenever a request does not fit. For each
    /// request, `awaited` gets how many must have been freed in all. Returns false for a deadlock.
    fn serve(&mut self, requests: &[Request], awaited: &mut [usize]) -> bool {
        let mut oldest = 0;
        for (number, (&Request { size, pinned }, awaited)) in
            requests.iter().zip(awaited).enumerate()
        {
            while !self.admits(size) {
                if oldest + pinned as usize >= number {
                    return false;
                }
                self.release(oldest, requests[oldest].size);
                oldest += 1;
            }
            *awaited = oldest;
        }
        true
    }
}
