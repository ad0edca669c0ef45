//! The rules that a ring is sized under: those that were given, and a guess at the others.

use serde::Serialize;

use crate::allocations::RingLog;
use crate::allocator::{self, Allocator};
use scopestats_model::{AllocatorKind, Release, Resource, Rules};

/// [`Rules`], with none left open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ResolvedRules {
    pub allocator: AllocatorKind,
    pub release: Release,
    pub reserved: u64,
    pub align: u64,
    pub power_of_two: bool,
    pub smallest: u64,
    /// Neither the host nor the user gave the allocator, or the release.
    pub assumed: bool,
}

/// What a resource's logs show of its rules. It is gathered from all rings and runs, so that the
/// same rules are assumed for each.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    has_large_blocks: bool,
    releases_early: bool,
}

impl Evidence {
    pub fn add(&mut self, log: &RingLog) {
        self.has_large_blocks |= log
            .advances()
            .any(|(it, size)| it.is_one_block() && size > 1);
        self.releases_early |= log.releases_early;
    }
}

impl ResolvedRules {
    /// Takes the likely rules for those that are not given.
    pub fn of(rules: Rules, resource: &Resource, evidence: Evidence) -> Self {
        let has_blocks = resource.looks_like_memory() || evidence.has_large_blocks;
        Self {
            allocator: rules.allocator.unwrap_or(match has_blocks {
                true => AllocatorKind::Contiguous,
                false => AllocatorKind::Slots,
            }),
            release: rules.release.unwrap_or(match evidence.releases_early {
                true => Release::Tail,
                false => Release::Scope,
            }),
            reserved: rules.reserved.unwrap_or(0).into(),
            align: rules.align.unwrap_or(1).clamp(1, 1 << 30).into(),
            power_of_two: rules.power_of_two.unwrap_or(false),
            smallest: rules.smallest.unwrap_or(0).into(),
            assumed: rules.allocator.is_none() || rules.release.is_none(),
        }
    }

    /// Takes the most demanding rules that `log` allows, for those that are not `given`.
    pub fn cautious(self, given: Rules, log: &RingLog) -> Self {
        let may_have_blocks = log.advances().any(|(_, size)| size > 1);
        Self {
            allocator: given.allocator.unwrap_or(match may_have_blocks {
                true => AllocatorKind::Contiguous,
                false => self.allocator,
            }),
            release: given.release.unwrap_or(Release::Tail),
            ..self
        }
    }

    pub fn allocator(&self) -> &'static dyn Allocator {
        allocator::of(self.allocator)
    }

    /// The first size from `size` up that the host accepts.
    pub fn allowed_from(&self, size: u64) -> u64 {
        let size = size.max(self.smallest);
        match self.power_of_two {
            true => size.checked_next_power_of_two().unwrap_or(u64::MAX),
            false => size,
        }
    }

    pub fn accepts(&self, size: u64) -> bool {
        size >= self.smallest.max(self.reserved) && (!self.power_of_two || size.is_power_of_two())
    }

    /// The smallest ring in which allocations have `room`.
    pub fn size_for(&self, room: u64) -> u64 {
        self.allowed_from(room + self.reserved)
    }

    pub fn room_in(&self, size: u64) -> u64 {
        size.saturating_sub(self.reserved)
    }
}
