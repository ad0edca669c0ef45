//! A buddy heap. Each block is a power of two and lies at a multiple of its size. A request halves
//! the smallest free block that is large enough, and a free merges a block with its other half.

use std::collections::BTreeSet;

use crate::{Arena, Block, MOST_ROOM, Shape};

#[derive(Clone)]
pub struct Buddy {
    shape: Shape,
    /// Each free block's units and place.
    free: BTreeSet<(u64, u64)>,
}

impl Buddy {
    /// Room that is no power of two starts as one block for each of its bits, the largest first.
    pub fn new(shape: Shape, room: u64) -> Self {
        let room = room.min(MOST_ROOM);
        let bits = (0..63).map(|bit| 1 << bit).filter(|it| room & it != 0);
        Self {
            shape: shape.in_powers_of_two(),
            free: BTreeSet::from_iter(bits.map(|units| (units, room & !(2 * units - 1)))),
        }
    }

    /// Frees all of the block but its first `units`.
    fn trim(&mut self, block: Block, units: u64) -> Block {
        self.free
            .extend(upper_halves(block.place, units, block.units));
        Block { units, ..block }
    }
}

/// The blocks by which one at `place` that has `to` units exceeds one that has `from`.
fn upper_halves(place: u64, from: u64, to: u64) -> impl Iterator<Item = (u64, u64)> {
    (from.ilog2()..to.ilog2()).map(move |bit| (1 << bit, place + (1 << bit)))
}

impl Arena for Buddy {
    fn allocate(&mut self, size: u64) -> Option<Block> {
        let wanted = self.shape.units(size);
        let &(units, place) = self.free.range((wanted, 0)..).next()?;
        self.free.remove(&(units, place));
        Some(self.trim(Block { place, units }, wanted))
    }

    fn free(&mut self, block: Block) {
        let (mut units, mut place) = (block.units, block.place);
        while self.free.remove(&(units, place ^ units)) {
            (units, place) = (2 * units, place & !units);
        }
        self.free.insert((units, place));
    }

    fn resize_in_place(&mut self, block: Block, size: u64) -> Option<Block> {
        let units = self.shape.units(size);
        if units <= block.units {
            return Some(self.trim(block, units));
        }
        let halves = || upper_halves(block.place, block.units, units);
        if !block.place.is_multiple_of(units) || !halves().all(|it| self.free.contains(&it)) {
            return None;
        }
        halves().for_each(|it| _ = self.free.remove(&it));
        Some(Block { units, ..block })
    }

    fn free_units(&self) -> u64 {
        self.free.iter().map(|it| it.0).sum()
    }

    fn largest_free(&self) -> u64 {
        (self.shape).largest_in(self.free.last().map_or(0, |it| it.0))
    }
}
