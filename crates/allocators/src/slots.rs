//! Slots: any free units will do, so only the amount that is held matters.

use crate::{Arena, Block, MOST_ROOM, Measured, Needs, Shape};

#[derive(Clone)]
pub struct Slots {
    shape: Shape,
    room: u64,
    held: u64,
    most_held: u64,
}

impl Slots {
    pub fn new(shape: Shape, room: u64) -> Self {
        Self {
            shape,
            room: room.min(MOST_ROOM),
            held: 0,
            most_held: 0,
        }
    }
}

impl Arena for Slots {
    #[inline]
    fn allocate(&mut self, size: u64) -> Option<Block> {
        self.resize_in_place(Block::default(), size)
    }

    #[inline]
    fn free(&mut self, block: Block) {
        self.held -= block.units;
    }

    #[inline]
    fn resize_in_place(&mut self, block: Block, size: u64) -> Option<Block> {
        let units = self.shape.units(size);
        self.held = Some(self.held - block.units + units).filter(|&it| it <= self.room)?;
        self.most_held = self.most_held.max(self.held);
        Some(Block { place: 0, units })
    }

    fn free_units(&self) -> u64 {
        self.room - self.held
    }

    fn largest_free(&self) -> u64 {
        self.shape.largest_in(self.free_units())
    }
}

impl Measured for Slots {
    #[inline]
    fn needs(&self) -> Needs {
        Needs {
            alike: self.most_held,
            fits: self.most_held,
        }
    }
}
