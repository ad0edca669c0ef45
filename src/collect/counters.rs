//! Counters take no room in a ring: each thread keeps a cell, and the collector adds them up.

use std::sync::atomic::Ordering::Relaxed;

use crate::ring::RingFile;
use crate::ring::catalog::{Item, Role};

pub struct Counter {
    pub item: Item,
    /// The value in the file.
    reported: Option<u64>,
}

impl Counter {
    pub fn new(item: Item) -> Self {
        Self {
            item,
            reported: None,
        }
    }

    /// The result over all threads, if it has changed since the last call.
    pub fn news(&mut self, file: &RingFile) -> Option<u64> {
        let rings = file.rings().map(|(_, ring)| ring.counters());
        let cells = rings.chain([&file.header().counters]);
        let shares = cells.map(|cells| cells[self.item.id as usize].load(Relaxed));
        let value = match self.item.role {
            Role::Max => shares.fold(0, u64::max),
            _ => shares.fold(0, u64::wrapping_add),
        };
        (self.reported.replace(value) != Some(value)).then_some(value)
    }
}
