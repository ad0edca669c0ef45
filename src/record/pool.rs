//! Hands out rings within the run's budget, and takes back those of threads that have ended.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, PoisonError};

use super::Muted;
use crate::config::Settings;
use crate::ring::{MAX_RINGS, RingFile};

/// Once half the budget is spent new rings are this small, so that many more threads get one.
const LATE_RING_BYTES: u64 = 256 << 10;

pub struct Pool {
    free: Mutex<Vec<usize>>,
    free_count: AtomicUsize,
    spent: AtomicU64,
}

impl Pool {
    pub fn new() -> Self {
        Self {
            free: Mutex::new(Vec::with_capacity(MAX_RINGS)),
            free_count: AtomicUsize::new(0),
            spent: AtomicU64::new(0),
        }
    }

    /// A used ring need not be drained first: the new owner writes on behind the old one.
    pub fn take(&self, file: &RingFile, settings: &Settings, _: &Muted) -> Option<usize> {
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        let room_of = |&place: &usize| file.ring(free[place]).map(|ring| ring.producer().room());
        if let Some(roomiest) = (0..free.len()).max_by_key(room_of) {
            self.free_count.store(free.len() - 1, Relaxed);
            return Some(free.swap_remove(roomiest));
        }
        let spent = self.spent();
        let bytes = match spent == 0 || spent + settings.ring_size <= settings.ring_budget / 2 {
            true => settings.ring_size,
            false => settings.ring_size.min(LATE_RING_BYTES),
        };
        // The first ring is whole whatever the budget, so that a large ring size needs no second flag.
        if spent != 0 && spent + bytes > settings.ring_budget {
            return None;
        }
        let index = file.add_ring(bytes)?;
        self.spent.store(spent + bytes, Relaxed);
        Some(index)
    }

    pub fn give_back(&self, index: usize, _: &Muted) {
        let mut free = self.free.lock().unwrap_or_else(PoisonError::into_inner);
        free.push(index);
        self.free_count.store(free.len(), Relaxed);
    }

    pub fn has_free(&self) -> bool {
        self.free_count.load(Relaxed) != 0
    }

    /// Bytes of the budget.
    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }
}
