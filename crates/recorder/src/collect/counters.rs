//! Counters take no room in a buffer: each thread keeps a cell, and the collector adds them up.

use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use crate::ring::RingFile;
use crate::ring::catalog::{Item, Role};

/// Nothing says which cells have changed, so the more there are, the longer the pause between two
/// readings. Reading a cell takes about a hundredth of this.
const PAUSE_PER_CELL: Duration = Duration::from_nanos(200);

pub struct Counter {
    pub item: Item,
    /// The value in the file.
    reported: Option<u64>,
    /// The value in the process's own summary.
    pub since_reset: u64,
    at_reset: u64,
}

/// The cells of one counter in all buffers, folded both ways.
#[derive(Clone, Copy, Default)]
struct Cells {
    sum: u64,
    max: u64,
}

impl Counter {
    /// The result over all threads, those that have no buffer included.
    fn update(&mut self, cells: &[Cells], file: &RingFile) -> u64 {
        let id = self.item.id as usize;
        let (threads, shared) = (cells[id], file.header().counters[id].load(Relaxed));
        if self.item.role == Role::Max {
            self.since_reset = (threads.max).max(if shared > self.at_reset { shared } else { 0 });
            return self.since_reset.max(shared);
        }
        let sum = threads.sum.wrapping_add(shared);
        self.since_reset = sum.wrapping_sub(self.at_reset);
        sum
    }
}

#[derive(Default)]
pub struct Counters {
    all: Vec<Counter>,
    next_reading: Option<Instant>,
}

impl Counters {
    pub fn add(&mut self, item: Item) {
        self.all.push(Counter {
            item,
            reported: None,
            since_reset: 0,
            at_reset: 0,
        });
    }

    pub fn iter(&self) -> impl Iterator<Item = &Counter> {
        self.all.iter()
    }

    /// Has the next call of [`Self::report_changes`] read the cells, however many they are.
    pub fn make_due(&mut self) {
        self.next_reading = None;
    }

    /// If a reading is due, passes on each counter whose result has changed since the last one.
    pub fn report_changes(&mut self, file: &RingFile, mut report: impl FnMut(&Item, u64)) {
        if self.next_reading.is_some_and(|due| Instant::now() < due) {
            return;
        }
        let cells = self.read(file);
        for counter in &mut self.all {
            let value = counter.update(&cells, file);
            if counter.reported.replace(value) != Some(value) {
                report(&counter.item, value);
            }
        }
        let cell_count = (cells.len() * file.buffer_count()) as u32;
        self.next_reading = Some(Instant::now() + PAUSE_PER_CELL * cell_count);
    }

    /// A largest value can't be subtracted later, so the threads' move to the shared cell.
    pub fn reset(&mut self, file: &RingFile) {
        for buffer in file.buffers() {
            for counter in self.all.iter().filter(|it| it.item.role == Role::Max) {
                let id = counter.item.id as usize;
                file.header().counters[id]
                    .fetch_max(buffer.counters()[id].swap(0, Relaxed), Relaxed);
            }
        }
        let cells = self.read(file);
        for counter in &mut self.all {
            (counter.at_reset, counter.since_reset) = (counter.update(&cells, file), 0);
        }
    }

    /// By counter number. It goes buffer by buffer, which is the order of the cells in memory.
    fn read(&self, file: &RingFile) -> Vec<Cells> {
        let ids = self.all.iter().map(|counter| counter.item.id as usize + 1);
        let mut folded = vec![Cells::default(); ids.max().unwrap_or(0)];
        for buffer in file.buffers() {
            for (cells, cell) in folded.iter_mut().zip(buffer.counters()) {
                let value = cell.load(Relaxed);
                (cells.sum, cells.max) = (cells.sum.wrapping_add(value), cells.max.max(value));
            }
        }
        folded
    }
}
