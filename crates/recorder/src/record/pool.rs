//! Hands out rings within the run's budget, and takes back those of threads that have ended.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Mutex, MutexGuard, PoisonError};

use super::Muted;
use super::thread::Owner;
use crate::config::Settings;
use crate::ring::{MAX_RINGS, RingFile};

/// Once half the budget is spent new rings are this small, so that many more threads get one.
const LATE_RING_BYTES: u64 = 256 << 10;
/// How many owners are asked whether they still live, before a new ring is made.
const PROBES: usize = 4;

pub struct Pool {
    rings: Mutex<Rings>,
    free_count: AtomicUsize,
    spent: AtomicU64,
}

/// Neither list outgrows its first allocation.
struct Rings {
    owners: Vec<Option<Owner>>,
    free: Vec<usize>,
    last_probed: usize,
}

impl Pool {
    pub fn new() -> Self {
        let (owners, free) = (Vec::with_capacity(MAX_RINGS), Vec::with_capacity(MAX_RINGS));
        Self {
            rings: Mutex::new(Rings {
                owners,
                free,
                last_probed: 0,
            }),
            free_count: AtomicUsize::new(0),
            spent: AtomicU64::new(0),
        }
    }

    /// A used ring need not be drained first: the new owner writes on behind the old one.
    pub fn take(&self, file: &RingFile, settings: &Settings, muted: &Muted) -> Option<usize> {
        let mut rings = self.lock(muted);
        let used = rings.take_roomiest(file).or_else(|| rings.take_abandoned());
        let index = used.or_else(|| {
            self.add(file, settings)
                .inspect(|_| rings.owners.push(None))
        })?;
        rings.owners[index] = Some(Owner::this_thread(muted));
        self.free_count.store(rings.free.len(), Relaxed);
        Some(index)
    }

    fn add(&self, file: &RingFile, settings: &Settings) -> Option<usize> {
        let (spent, budget) = (self.spent(), settings.ring_budget());
        // The first ring is whole whatever the budget.
        let bytes = match spent == 0 || spent + settings.ring_size <= budget / 2 {
            true => settings.ring_size,
            false => Some(settings.ring_size.min(LATE_RING_BYTES))
                .filter(|bytes| spent + bytes <= budget)?,
        };
        file.add_ring(bytes)
            .inspect(|_| self.spent.store(spent + bytes, Relaxed))
    }

    pub fn give_back(&self, index: usize, muted: &Muted) {
        let mut rings = self.lock(muted);
        rings.owners[index] = None;
        rings.free.push(index);
        self.free_count.store(rings.free.len(), Relaxed);
    }

    fn lock(&self, _: &Muted) -> MutexGuard<'_, Rings> {
        self.rings.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_free(&self) -> bool {
        self.free_count.load(Relaxed) != 0
    }

    /// Bytes of the budget.
    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }
}

impl Rings {
    fn take_roomiest(&mut self, file: &RingFile) -> Option<usize> {
        let room_of = |&place: &usize| {
            file.ring(self.free[place])
                .map(|ring| ring.producer().room())
        };
        let roomiest = (0..self.free.len()).max_by_key(room_of)?;
        Some(self.free.swap_remove(roomiest))
    }

    /// libc calls `free` after a thread's destructors. A thread whose first hook is there has no
    /// later chance to give its ring back.
    fn take_abandoned(&mut self) -> Option<usize> {
        (0..PROBES.min(self.owners.len())).find_map(|_| {
            self.last_probed = (self.last_probed + 1) % self.owners.len();
            Owner::bury_if_ended(&mut self.owners[self.last_probed]).then_some(self.last_probed)
        })
    }
}
