//! The shortcuts for a ring of contiguous blocks.

mod cpu;
mod gpu;
mod padding;
mod replay;
mod wraps;

use std::ops::Range;

use super::interface::{Allocator, Bounds, InOrder, Usage};
use crate::allocations::RingLog;
use crate::demand::Demand;
use scopestats_allocators::{self as allocators, Shape};
use scopestats_compute::Watcher;
use scopestats_compute::backend::Backend;
use scopestats_model::error::Result;

pub struct Contiguous;

impl Allocator for Contiguous {
    fn start(&self, room: u64) -> Box<dyn InOrder> {
        Box::new(allocators::Contiguous::new(Shape::PLAIN, room))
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

impl InOrder for allocators::Contiguous {
    #[inline]
    fn admits(&mut self, size: u64) -> bool {
        self.take(size).is_some()
    }
}
