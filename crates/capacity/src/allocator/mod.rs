//! The allocators that can be sized. A new one implements [`Allocator`] and gets a line in [`of`].

mod contiguous;
mod interface;
mod slots;

pub use interface::{Allocation, Allocator, Arena, Bounds, Description, Request, Usage};

use scopestats_model::AllocatorKind;

pub fn of(kind: AllocatorKind) -> &'static dyn Allocator {
    match kind {
        AllocatorKind::Slots => &slots::Slots,
        AllocatorKind::Contiguous => &contiguous::Contiguous,
        _ => unreachable!("the sizer refuses a ring with another allocator"),
    }
}
