//! Counters take no room in a ring: each thread keeps a cell, and the collector adds them up.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::ring::RingFile;
use crate::ring::catalog::{Item, Role};

pub struct Counter {
    pub item: Item,
    /// The value in the file.
    pub reported: Option<u64>,
    /// The value in the process's own summary.
    pub since_reset: u64,
    at_reset: u64,
}

impl Counter {
    pub fn new(item: Item) -> Self {
        Self {
            item,
            reported: None,
            since_reset: 0,
            at_reset: 0,
        }
    }

    /// The threads' cells, and the cell of the hooks that have no ring.
    fn cells<'a>(
        &self,
        file: &'a RingFile,
    ) -> (impl Iterator<Item = &'a AtomicU64> + use<'a>, &'a AtomicU64) {
        let id = self.item.id as usize;
        (
            file.rings().map(move |(_, ring)| &ring.counters()[id]),
            &file.header().counters[id],
        )
    }

    fn read(&mut self, file: &RingFile) -> u64 {
        let (threads, shared) = self.cells(file);
        let (threads, shared) = (threads.map(|cell| cell.load(Relaxed)), shared.load(Relaxed));
        if self.item.role == Role::Max {
            self.since_reset =
                threads.fold(if shared > self.at_reset { shared } else { 0 }, u64::max);
            return self.since_reset.max(shared);
        }
        let sum = threads.fold(shared, u64::wrapping_add);
        self.since_reset = sum.wrapping_sub(self.at_reset);
        sum
    }

    /// The result over all threads, if it has changed since the last call.
    pub fn news(&mut self, file: &RingFile) -> Option<u64> {
        let value = self.read(file);
        (self.reported.replace(value) != Some(value)).then_some(value)
    }

    /// A largest value can't be subtracted later, so the threads' move to the shared cell.
    pub fn reset(&mut self, file: &RingFile) {
        if self.item.role == Role::Max {
            let (threads, shared) = self.cells(file);
            threads.for_each(|cell| _ = shared.fetch_max(cell.swap(0, Relaxed), Relaxed));
        }
        (self.at_reset, self.since_reset) = (self.read(file), 0);
    }
}
