//! What the rest of the crate knows of an allocator: it starts at a size, allocates and frees.
//!
//! A method with a body is a shortcut or a refinement, which an allocator may override. Amounts here
//! are room, which is a size less the units that are reserved.

use std::ops::Range;

use crate::allocations::RingLog;
use crate::demand::Demand;
use scopestats_compute::backend::Backend;
use scopestats_compute::{Watcher, cores};
use scopestats_model::error::Result;

/// How the tables and the page speak of an allocator.
pub struct Description {
    /// Its value of `--allocator`.
    pub name: &'static str,
    pub summary: &'static str,
    /// What must be true of the host, in words that can follow "only if".
    pub condition: &'static str,
}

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
    fn describe(&self) -> Description;

    fn start(&self, room: u64) -> Box<dyn Arena>;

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
pub struct Allocation {
    /// An arena's allocations are numbered from 0, in the order in which they succeed.
    pub number: usize,
    pub size: u64,
}

#[derive(Clone, Copy)]
pub struct Request {
    pub size: u64,
    /// How many of the latest allocations can't be freed to make room for it.
    pub pinned: u32,
}

/// An allocator at one size. The loops over it are methods so that they are compiled for each one.
pub trait Arena {
    /// Returns whether it fits. If not, nothing changes.
    fn allocate(&mut self, allocation: Allocation) -> bool;

    /// Live allocations may be freed in any order.
    fn free(&mut self, allocation: Allocation);

    /// Plays a host that frees each allocation as soon as it may, and gives the step that fails.
    fn first_failure(&mut self, demand: &Demand) -> Option<usize> {
        let allocation = |number| Allocation {
            number,
            size: demand.size(number),
        };
        let mut oldest = 0;
        (0..demand.steps()).find(|&step| {
            while oldest < demand.pinned[step] as usize {
                self.free(allocation(oldest));
                oldest += 1;
            }
            !self.allocate(allocation(step))
        })
    }

    /// Plays a host that waits for its oldest allocations whenever a request does not fit. For each
    /// request, `awaited` gets how many must have been freed in all. Returns false for a deadlock.
    fn serve(&mut self, requests: &[Request], awaited: &mut [usize]) -> bool {
        let mut oldest = 0;
        for (number, (&Request { size, pinned }, awaited)) in
            requests.iter().zip(awaited).enumerate()
        {
            while !self.allocate(Allocation { number, size }) {
                if oldest + pinned as usize >= number {
                    return false;
                }
                let size = requests[oldest].size;
                self.free(Allocation {
                    number: oldest,
                    size,
                });
                oldest += 1;
            }
            *awaited = oldest;
        }
        true
    }
}
