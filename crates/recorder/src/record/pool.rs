//! Hands out buffers within the run's budget, and takes back those of threads that have ended.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::config::Settings;
use crate::ring::{MAX_BUFFERS, Producer, RingFile};
use scopestats_os::{self as os, slot::InLibrary};

/// Once half the budget is spent new buffers are this small, so that many more threads get one.
const LATE_BUFFER_BYTES: u64 = 256 << 10;
/// How many owners are asked whether they still live, before a new buffer is made.
const PROBES: usize = 4;

pub struct Pool {
    buffers: Mutex<Buffers>,
    free_count: AtomicUsize,
    spent: AtomicU64,
}

/// Neither list outgrows its first allocation.
struct Buffers {
    owners: Vec<Option<OwnerThread>>,
    free: Vec<usize>,
    last_probed: usize,
}

/// The thread that has a buffer, as other threads know it.
pub struct OwnerThread {
    id: libc::pid_t,
    state: *mut (),
    free: unsafe fn(*mut ()),
}

// SAFETY: another thread touches the state only once its own has ended.
unsafe impl Send for OwnerThread {}

impl OwnerThread {
    /// # Safety
    /// If this thread ends without giving its buffer back, another may call `free` with `state`.
    pub unsafe fn this_thread(state: *mut (), free: unsafe fn(*mut ())) -> Self {
        let id = os::thread::kernel_id();
        Self { id, state, free }
    }
}

impl Pool {
    pub fn new() -> Self {
        let (owners, free) = (
            Vec::with_capacity(MAX_BUFFERS),
            Vec::with_capacity(MAX_BUFFERS),
        );
        Self {
            buffers: Mutex::new(Buffers {
                owners,
                free,
                last_probed: 0,
            }),
            free_count: AtomicUsize::new(0),
            spent: AtomicU64::new(0),
        }
    }

    /// A used buffer need not be emptied first: the new owner writes on behind the old one.
    pub fn take(
        &self,
        file: &Arc<RingFile>,
        settings: &Settings,
        owner: OwnerThread,
        inside: &InLibrary,
    ) -> Option<Producer> {
        let mut buffers = self.lock(inside);
        let used = buffers
            .take_roomiest(file)
            .or_else(|| buffers.take_abandoned());
        let index = used.or_else(|| {
            self.add(file, settings)
                .inspect(|_| buffers.owners.push(None))
        })?;
        self.free_count.store(buffers.free.len(), Relaxed);
        Producer::take(file, index).inspect(|_| buffers.owners[index] = Some(owner))
    }

    fn add(&self, file: &RingFile, settings: &Settings) -> Option<usize> {
        let (spent, budget) = (self.spent(), settings.ring_budget());
        // The first buffer is whole whatever the budget.
        let bytes = match spent == 0 || spent + settings.ring_size <= budget / 2 {
            true => settings.ring_size,
            false => Some(settings.ring_size.min(LATE_BUFFER_BYTES))
                .filter(|bytes| spent + bytes <= budget)?,
        };
        file.add_buffer(bytes)
            .inspect(|_| self.spent.store(spent + bytes, Relaxed))
    }

    pub fn give_back(&self, producer: Producer, inside: &InLibrary) {
        let index = producer.index();
        drop(producer);
        let mut buffers = self.lock(inside);
        buffers.owners[index] = None;
        buffers.free.push(index);
        self.free_count.store(buffers.free.len(), Relaxed);
    }

    fn lock(&self, _: &InLibrary) -> MutexGuard<'_, Buffers> {
        self.buffers.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_free(&self) -> bool {
        self.free_count.load(Relaxed) != 0
    }

    /// Bytes of the budget.
    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }
}

impl Buffers {
    fn take_roomiest(&mut self, file: &Arc<RingFile>) -> Option<usize> {
        let room_of = |&place: &usize| Producer::take(file, self.free[place]).map(|it| it.room());
        let roomiest = (0..self.free.len()).max_by_key(room_of)?;
        Some(self.free.swap_remove(roomiest))
    }

    /// libc calls `free` after a thread's destructors. A thread whose first hook is there has no
    /// later chance to give its buffer back.
    fn take_abandoned(&mut self) -> Option<usize> {
        (0..PROBES.min(self.owners.len())).find_map(|_| {
            self.last_probed = (self.last_probed + 1) % self.owners.len();
            let owner = self.owners[self.last_probed].take_if(|it| os::thread::has_ended(it.id))?;
            // SAFETY: the thread is gone, and had it freed its state it would own no buffer.
            unsafe { (owner.free)(owner.state) };
            Some(self.last_probed)
        })
    }
}
