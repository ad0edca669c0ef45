//! What all allocators have in common.

use scopestats_model::Rules;

/// No arena has more room, so that no sum of a place and a size overflows.
pub const MOST_ROOM: u64 = 1 << 62;

/// What an arena granted. The caller keeps it, and gives it back once.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Block {
    /// Its offset, or in a ring its number. Slots have no places.
    pub place: u64,
    /// With the header and the rounding.
    pub units: u64,
}

impl Block {
    #[inline]
    pub(crate) fn end(self) -> u64 {
        self.place + self.units
    }
}

/// An allocator at one size. Sizes are those asked for. A request that is refused changes nothing.
pub trait Arena {
    fn allocate(&mut self, size: u64) -> Option<Block>;

    /// Blocks may be freed in any order.
    fn free(&mut self, block: Block);

    /// A block can always shrink.
    fn resize_in_place(&mut self, block: Block, size: u64) -> Option<Block>;

    /// The units that no block has.
    fn free_units(&self) -> u64;

    /// The largest request that would be granted now, or 0.
    fn largest_free(&self) -> u64;

    /// As `realloc`. A block that `moves`, or can't grow where it is, is held until the new one is.
    #[inline]
    fn resize(&mut self, block: Block, size: u64, moves: bool) -> Option<Block> {
        if !moves && let Some(resized) = self.resize_in_place(block, size) {
            return Some(resized);
        }
        let moved = self.allocate(size)?;
        self.free(block);
        Some(moved)
    }
}

/// An arena that can say what its calls so far would have done in less room.
pub trait Measured: Arena {
    fn needs(&self) -> Needs;
}

#[derive(Clone, Copy, Default)]
pub struct Needs {
    /// From this room up to the arena's own, each call would have had the same result.
    pub alike: u64,
    /// Where the latest call was the first to differ, it would have failed in less room than this.
    pub fits: u64,
}

impl Needs {
    #[inline]
    pub(crate) fn note(&mut self, room: u64, has_other_way: bool) {
        self.alike = self.alike.max(room);
        if !has_other_way {
            self.fits = self.fits.max(room);
        }
    }
}

/// How a request becomes a block.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    header: u64,
    align: u64,
    min_block: u64,
    is_power_of_two: bool,
}

impl Shape {
    /// A block is just what was asked for.
    pub const PLAIN: Self = Self {
        header: 0,
        align: 1,
        min_block: 0,
        is_power_of_two: false,
    };

    pub fn of(rules: &Rules) -> Self {
        Self {
            header: rules.header.unwrap_or(0).into(),
            align: rules.align.unwrap_or(1).max(1).into(),
            min_block: rules.min_block.unwrap_or(0).into(),
            is_power_of_two: false,
        }
    }

    /// A block that has a place of its own takes at least one unit.
    pub fn placed(self) -> Self {
        Self {
            min_block: self.min_block.max(1),
            ..self
        }
    }

    /// Each block, with its header, is rounded up to a power of two.
    pub fn in_powers_of_two(self) -> Self {
        Self {
            is_power_of_two: true,
            ..self.placed()
        }
    }

    /// What a request takes. It is at most twice [`MOST_ROOM`].
    #[inline]
    pub fn units(&self, size: u64) -> u64 {
        let size = size.max(self.min_block).min(MOST_ROOM + 1);
        // A division would be most of the cost of a slot.
        let rounded = match self.align & (self.align - 1) {
            0 => (size + self.align - 1) & !(self.align - 1),
            _ => size.next_multiple_of(self.align),
        };
        match self.is_power_of_two {
            true => (self.header + rounded).next_power_of_two(),
            false => self.header + rounded,
        }
    }

    /// The largest request that takes at most `units`, or 0.
    pub(crate) fn largest_in(&self, units: u64) -> u64 {
        let size = units.saturating_sub(self.header) / self.align * self.align;
        if size >= self.min_block { size } else { 0 }
    }
}
