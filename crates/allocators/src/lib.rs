//! Models of allocators. Each is an [`Arena`], which says where blocks go and holds no memory.
//!
//! An arena's *room* is the size of the resource less the units that are reserved.

mod arena;
mod buddy;
mod contiguous;
mod fit;
mod holes;
mod slots;

pub use arena::{Arena, Block, MOST_ROOM, Measured, Needs, Shape};
pub use buddy::Buddy;
pub use contiguous::Contiguous;
pub use fit::Fit;
pub use slots::Slots;

use scopestats_model::{AllocatorKind, Rules};

/// An empty resource of `size` units. `None` if the rules name no allocator.
pub fn start(rules: &Rules, size: u64) -> Option<AnyArena> {
    let room = size.saturating_sub(rules.reserved.unwrap_or(0).into());
    Some(AnyArena::new(rules.allocator?, Shape::of(rules), room))
}

/// Whichever arena the rules name. Unlike a boxed one, it can be cloned.
#[derive(Clone)]
pub enum AnyArena {
    Slots(Slots),
    Contiguous(Contiguous),
    Fit(Fit),
    Buddy(Buddy),
}

impl AnyArena {
    pub fn new(kind: AllocatorKind, shape: Shape, room: u64) -> Self {
        match kind {
            AllocatorKind::Slots => Self::Slots(Slots::new(shape, room)),
            AllocatorKind::Contiguous => Self::Contiguous(Contiguous::new(shape, room)),
            AllocatorKind::FirstFit => Self::Fit(Fit::first(shape, room)),
            AllocatorKind::BestFit => Self::Fit(Fit::best(shape, room)),
            AllocatorKind::Buddy => Self::Buddy(Buddy::new(shape, room)),
        }
    }
}

macro_rules! forward {
    ($any:expr, $arena:ident => $call:expr) => {
        match $any {
            AnyArena::Slots($arena) => $call,
            AnyArena::Contiguous($arena) => $call,
            AnyArena::Fit($arena) => $call,
            AnyArena::Buddy($arena) => $call,
        }
    };
}

impl Arena for AnyArena {
    #[inline]
    fn allocate(&mut self, size: u64) -> Option<Block> {
        forward!(self, it => it.allocate(size))
    }

    #[inline]
    fn free(&mut self, block: Block) {
        forward!(self, it => it.free(block))
    }

    #[inline]
    fn resize_in_place(&mut self, block: Block, size: u64) -> Option<Block> {
        forward!(self, it => it.resize_in_place(block, size))
    }

    fn free_units(&self) -> u64 {
        forward!(self, it => it.free_units())
    }

    fn largest_free(&self) -> u64 {
        forward!(self, it => it.largest_free())
    }
}
