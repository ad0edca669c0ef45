//! How threads and the collector wake and wait for each other. All of it is async-signal-safe.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use crossbeam::utils::CachePadded;

use scopestats_os::futex;

#[derive(Default)]
pub struct Signals {
    bell: CachePadded<AtomicU32>,
    progress: CachePadded<AtomicU64>,
    /// One more than the progress at which a waiter last gave up.
    given_up_at: AtomicU64,
    flushes_asked: AtomicU32,
    flushes_done: AtomicU32,
    closing: AtomicBool,
    finished: AtomicBool,
}

impl Signals {
    pub fn wake_collector(&self) {
        if self.bell.swap(1, SeqCst) == 0 {
            futex::wake_all(&self.bell);
        }
    }

    /// Returns at once if anyone has asked for the collector since it last slept.
    pub fn collector_sleep(&self, timeout: Duration) {
        futex::wait(&self.bell, 0, timeout);
        self.bell.swap(0, SeqCst);
    }

    pub fn note_progress(&self) {
        self.progress.fetch_add(1, Relaxed);
    }

    /// Waits until all that was published before the call is in the file. False on giving up.
    pub fn flush(&self, patience: Patience) -> bool {
        let ticket = self.flushes_asked.fetch_add(1, SeqCst).wrapping_add(1);
        self.wait_until(patience, |done| {
            done.wrapping_sub(ticket).cast_signed() >= 0
        })
    }

    /// Has the collector finish, and waits for that.
    pub fn close(&self, patience: Patience) -> bool {
        self.closing.store(true, SeqCst);
        self.wait_until(patience, |_| false)
    }

    /// A collector that has finished has done all it will, so that ends any wait.
    fn wait_until(&self, mut patience: Patience, is_served: impl Fn(u32) -> bool) -> bool {
        self.wake_collector();
        loop {
            let done = self.flushes_done.load(Acquire);
            if is_served(done) || self.has_finished() {
                return true;
            }
            if !patience.wait(self, |nap| futex::wait(&self.flushes_done, done, nap)) {
                return false;
            }
        }
    }

    /// The flush that the collector's next whole pass would serve, if one is waiting.
    pub fn pending_flush(&self) -> Option<u32> {
        let asked = self.flushes_asked.load(SeqCst);
        (asked != self.flushes_done.load(Relaxed)).then_some(asked)
    }

    pub fn finish_flush(&self, ticket: u32) {
        self.flushes_done.store(ticket, Release);
        futex::wake_all(&self.flushes_done);
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(SeqCst)
    }

    pub fn has_finished(&self) -> bool {
        self.finished.load(Acquire)
    }

    /// The collector's last act.
    pub fn finish(&self) {
        self.finished.store(true, Release);
        self.finish_flush(self.flushes_done.load(Relaxed).wrapping_add(1));
    }
}

/// Bounds a wait by the time since the collector's last progress. No sleep counts for more than a
/// nap, so a pause in a debugger does not use it up.
pub struct Patience {
    limit: Duration,
    idle: Duration,
    progress: u64,
    shares_verdict: bool,
}

impl Patience {
    const NAP: Duration = Duration::from_millis(100);

    /// For a full ring. Once one thread has given up, so do all, until there is progress.
    pub const OF_HOOK: Self = Self::new(Duration::from_secs(3), true);
    /// For flush and stop.
    pub const OF_CALL: Self = Self::new(Duration::from_secs(10), false);
    /// For a host that is about to die, and whose fault may be what holds the collector.
    pub const OF_FATAL: Self = Self::new(Duration::from_millis(500), false);

    const fn new(limit: Duration, shares_verdict: bool) -> Self {
        Self {
            limit,
            idle: Duration::ZERO,
            progress: 0,
            shares_verdict,
        }
    }

    /// Calls `sleep` with the longest it may take, or returns false for giving up.
    pub fn wait(&mut self, signals: &Signals, sleep: impl FnOnce(Duration)) -> bool {
        let progress = signals.progress.load(Relaxed);
        if progress != self.progress {
            (self.progress, self.idle) = (progress, Duration::ZERO);
        }
        if self.shares_verdict && signals.given_up_at.load(Relaxed) == progress + 1 {
            return false;
        }
        if self.idle >= self.limit {
            if self.shares_verdict {
                signals.given_up_at.store(progress + 1, Relaxed);
            }
            return false;
        }
        let began = Instant::now();
        sleep(Self::NAP);
        self.idle += began.elapsed().min(Self::NAP);
        true
    }
}
