//! The rules that a pool is sized under.

use serde::Serialize;

use crate::rules::ResolvedRules;
use scopestats_allocators::Shape;
use scopestats_model::{AllocatorKind, Release, Rules, WhenFull};

/// [`Rules`], with none left open that says which sizes fit.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct PoolRules {
    /// `None` for the user's own, which `--replay` names.
    pub allocator: Option<AllocatorKind>,
    pub header: u32,
    pub align: u32,
    pub min_block: u32,
    pub reserved: u64,
    pub power_of_two: bool,
    pub smallest: u64,
    pub full: Option<WhenFull>,
    /// Neither the host nor the user gave the allocator.
    pub assumed: bool,
}

impl PoolRules {
    pub fn of(given: Rules, allocator: Option<AllocatorKind>) -> Self {
        // The user's allocator adds what it adds.
        let built_in = |rule: Option<u32>| allocator.and(rule).unwrap_or(0);
        let is_buddy = allocator == Some(AllocatorKind::Buddy);
        Self {
            allocator,
            header: built_in(given.header),
            align: given.align.unwrap_or(1).max(1),
            min_block: built_in(given.min_block),
            reserved: built_in(given.reserved).into(),
            power_of_two: given.power_of_two.unwrap_or(is_buddy),
            smallest: given.smallest.unwrap_or(0).into(),
            full: given.full,
            assumed: allocator.is_some() && given.allocator.is_none(),
        }
    }

    pub fn shape(&self) -> Shape {
        let shape = Shape::of(&Rules {
            header: Some(self.header),
            align: Some(self.align),
            min_block: Some(self.min_block),
            ..Rules::default()
        });
        match self.allocator {
            None => Shape::PLAIN,
            Some(AllocatorKind::Slots) => shape,
            Some(AllocatorKind::Buddy) => shape.in_powers_of_two(),
            Some(_) => shape.placed(),
        }
    }

    /// The rules of a contiguous ring that accepts the same sizes.
    pub fn of_ring(&self) -> ResolvedRules {
        ResolvedRules {
            allocator: AllocatorKind::Contiguous,
            release: Release::Tail,
            reserved: self.reserved,
            align: 1,
            power_of_two: self.power_of_two,
            smallest: self.smallest,
            assumed: self.assumed,
        }
    }

    /// The search tries multiples of this.
    pub fn stride(&self) -> u64 {
        self.allocator.map_or(self.align.into(), |_| 1)
    }

    /// The first size from `size` up that the search tries.
    pub fn round_up(&self, size: u64) -> u64 {
        let size = self.of_ring().allowed_from(size);
        match self.power_of_two {
            true => size,
            false => (size.checked_next_multiple_of(self.stride())).unwrap_or(u64::MAX),
        }
    }

    /// The last size up to `size` that the search tries.
    pub fn round_down(&self, size: u64) -> Option<u64> {
        let size = match self.power_of_two {
            true => 1 << size.checked_ilog2()?,
            false => size - size % self.stride(),
        };
        Some(size).filter(|&it| it > 0 && self.of_ring().accepts(it))
    }
}
