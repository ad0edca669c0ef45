//! Slots: any free units will do, so only the amount that is held matters.

use super::interface::{Allocator, Bounds, InOrder, Usage};
use crate::demand::Demand;
use scopestats_allocators::{self as allocators, Arena, Shape};

pub struct Slots;

impl Allocator for Slots {
    fn start(&self, room: u64) -> Box<dyn InOrder> {
        Box::new(allocators::Slots::new(Shape::PLAIN, room))
    }

    fn bounds(&self, demand: &Demand) -> Bounds {
        let most_held = demand.held.iter().copied().max().unwrap_or(0);
        Bounds {
            enough: most_held,
            enough_in_any_order: most_held,
        }
    }

    fn places_blocks(&self) -> bool {
        false
    }

    fn may_refuse(&self, usage: Usage, size: u64) -> bool {
        usage.used.saturating_add(size) > usage.room
    }
}

impl InOrder for allocators::Slots {
    #[inline]
    fn admits(&mut self, size: u64) -> bool {
        self.allocate(size).is_some()
    }
}
