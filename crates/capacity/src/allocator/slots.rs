//! Slots: any free units will do, so only the amount that is held matters.

use super::interface::{Allocation, Allocator, Arena, Bounds, Description, Usage};
use crate::demand::Demand;

pub struct Slots;

impl Allocator for Slots {
    fn describe(&self) -> Description {
        Description {
            name: "slots",
            summary: "slots",
            condition: "any free units will do",
        }
    }

    fn start(&self, room: u64) -> Box<dyn Arena> {
        Box::new(FreeUnits(room))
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

struct FreeUnits(u64);

impl Arena for FreeUnits {
    #[inline]
    fn allocate(&mut self, allocation: Allocation) -> bool {
        let left = self.0.checked_sub(allocation.size);
        self.0 = left.unwrap_or(self.0);
        left.is_some()
    }

    #[inline]
    fn free(&mut self, allocation: Allocation) {
        self.0 += allocation.size;
    }
}
