//! The allocators that a ring can have, with the shortcuts that its order of frees allows.

mod contiguous;
mod interface;
mod slots;

pub use interface::{Allocator, Bounds, InOrder, Request, Usage};

use scopestats_model::AllocatorKind;

pub fn of(kind: AllocatorKind) -> &'static dyn Allocator {
    match kind {
        AllocatorKind::Slots => &slots::Slots,
        AllocatorKind::Contiguous => &contiguous::Contiguous,
        _ => unreachable!("`Rules::for_rings` leaves no other"),
    }
}
