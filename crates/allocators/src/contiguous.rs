//! A ring of contiguous blocks. A block goes at the head, or at the start if it would pass the end,
//! and room comes back only at the tail.

use std::collections::BTreeMap;

use crate::{Arena, Block, MOST_ROOM, Shape};

/// Blocks are numbered from 0. A lap is the blocks between two wraps.
#[derive(Clone)]
pub struct Contiguous {
    shape: Shape,
    room: u64,
    head: u64,
    held: u64,
    /// The block at the tail, and the one to come.
    oldest: u64,
    next: u64,
    /// The first block of this lap, and the length of the lap before.
    lap_start: u64,
    old_lap: u64,
    /// By number, the units of the freed blocks that the tail has yet to reach.
    freed_early: BTreeMap<u64, u64>,
}

impl Contiguous {
    pub fn new(shape: Shape, room: u64) -> Self {
        Self {
            shape,
            room: room.min(MOST_ROOM),
            head: 0,
            held: 0,
            oldest: 0,
            next: 0,
            lap_start: 0,
            old_lap: u64::MAX,
            freed_early: BTreeMap::new(),
        }
    }

    /// As [`Arena::allocate`], for a block whose header and rounding are already counted.
    #[inline]
    pub fn take(&mut self, units: u64) -> Option<Block> {
        let (place, held) = (self.next, self.held + units);
        if held > self.room {
            return None;
        }
        if self.head + units <= self.room {
            // Until the tail has wrapped too, the new lap must stay short of it.
            if held >= self.old_lap && self.oldest <= self.lap_start {
                return None;
            }
        } else if held < self.head {
            (self.old_lap, self.lap_start, self.head) = (self.head, place, 0);
        } else if self.oldest == place {
            // The ring is empty, and restarts.
            (self.old_lap, self.head) = (u64::MAX, 0);
        } else {
            return None;
        }
        (self.head, self.held, self.next) = (self.head + units, held, place + 1);
        Some(Block { place, units })
    }

    /// How many freed blocks it remembers, since the tail has yet to reach them.
    pub fn freed_early(&self) -> usize {
        self.freed_early.len()
    }

    #[cold]
    fn free_out_of_order(&mut self, block: Block) {
        self.freed_early.insert(block.place, block.units);
        while let Some(units) = self.freed_early.remove(&self.oldest) {
            (self.oldest, self.held) = (self.oldest + 1, self.held - units);
        }
    }
}

impl Arena for Contiguous {
    #[inline]
    fn allocate(&mut self, size: u64) -> Option<Block> {
        self.take(self.shape.placed().units(size))
    }

    #[inline]
    fn free(&mut self, block: Block) {
        if block.place == self.oldest && self.freed_early.is_empty() {
            (self.oldest, self.held) = (self.oldest + 1, self.held - block.units);
        } else {
            self.free_out_of_order(block);
        }
    }

    /// A block keeps all its units until the tail has passed it.
    fn resize_in_place(&mut self, block: Block, size: u64) -> Option<Block> {
        (self.shape.placed().units(size) <= block.units).then_some(block)
    }

    fn free_units(&self) -> u64 {
        self.room - self.held + self.freed_early.values().sum::<u64>()
    }

    fn largest_free(&self) -> u64 {
        let short_of = |end: u64| end.saturating_sub(self.held + 1);
        let to_end = self.room - self.head;
        self.shape.largest_in(if self.oldest == self.next {
            self.room
        } else if self.oldest <= self.lap_start {
            to_end.min(short_of(self.old_lap))
        } else {
            to_end.max(short_of(self.head))
        })
    }
}
