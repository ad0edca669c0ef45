//! How threads and the collector wake and wait for each other. All of it is async-signal-safe.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};
use std::time::{Duration, Instant};

use crossbeam::utils::CachePadded;

use scopestats_os::futex;

#[derive(Default)]
pub struct Wakeups {
    /// 1 if anyone has asked for the collector since it last slept.
    is_awaited: CachePadded<AtomicU32>,
    progress: CachePadded<AtomicU64>,
    /// One more than the progress at which a waiter last gave up.
    given_up_at: AtomicU64,
    /// For all that was published before the call to be in the file.
    pub flushes: Tickets,
    /// For it to be in the totals, which takes no save.
    pub updates: Tickets,
    closing: AtomicBool,
    finished: AtomicBool,
}

impl Wakeups {
    pub fn wake_collector(&self) {
        if self.is_awaited.swap(1, SeqCst) == 0 {
            futex::wake_all(&self.is_awaited);
        }
    }

    /// Returns at once if anyone has asked for the collector since it last slept.
    pub fn collector_sleep(&self, timeout: Duration) {
        futex::wait(&self.is_awaited, 0, timeout);
        self.is_awaited.swap(0, SeqCst);
    }

    pub fn note_progress(&self) {
        self.progress.fetch_add(1, Relaxed);
    }

    /// Waits until all that was published before the call is in the file. False on giving up.
    pub fn flush(&self, timeout: StallTimeout) -> bool {
        self.ask(&self.flushes, timeout)
    }

    /// Waits until it is in the totals. False on giving up.
    pub fn update(&self, timeout: StallTimeout) -> bool {
        self.ask(&self.updates, timeout)
    }

    fn ask(&self, tickets: &Tickets, timeout: StallTimeout) -> bool {
        let ticket = tickets.asked.fetch_add(1, SeqCst).wrapping_add(1);
        self.wait_until(tickets, timeout, |done| {
            done.wrapping_sub(ticket).cast_signed() >= 0
        })
    }

    /// Has the collector finish, and waits for that.
    pub fn close(&self, timeout: StallTimeout) -> bool {
        self.closing.store(true, SeqCst);
        self.wait_until(&self.flushes, timeout, |_| false)
    }

    /// A collector that has finished has done all it will, so that ends any wait.
    fn wait_until(
        &self,
        tickets: &Tickets,
        mut timeout: StallTimeout,
        is_served: impl Fn(u32) -> bool,
    ) -> bool {
        self.wake_collector();
        loop {
            let done = tickets.done.load(Acquire);
            if is_served(done) || self.has_finished() {
                return true;
            }
            if !timeout.wait(self, |longest| futex::wait(&tickets.done, done, longest)) {
                return false;
            }
        }
    }

    pub fn is_closing(&self) -> bool {
        self.closing.load(SeqCst)
    }

    pub fn has_finished(&self) -> bool {
        self.finished.load(Acquire)
    }

    /// Tells all waiters that the collector has ended.
    pub fn finish(&self) {
        self.finished.store(true, Release);
        for tickets in [&self.flushes, &self.updates] {
            tickets.serve(tickets.done.load(Relaxed).wrapping_add(1));
        }
    }
}

/// Numbers the calls that wait for one kind of work.
#[derive(Default)]
pub struct Tickets {
    asked: AtomicU32,
    done: AtomicU32,
}

impl Tickets {
    /// The ticket that the collector's next whole pass would serve, if one is waiting.
    pub fn pending(&self) -> Option<u32> {
        let asked = self.asked.load(SeqCst);
        (asked != self.done.load(Relaxed)).then_some(asked)
    }

    pub fn serve(&self, ticket: u32) {
        self.done.store(ticket, Release);
        futex::wake_all(&self.done);
    }
}

/// Bounds a wait by the time since the collector's last progress. No sleep counts for more than it
/// was meant to take, so a pause in a debugger does not use the time up.
pub struct StallTimeout {
    limit: Duration,
    idle: Duration,
    progress: u64,
    /// Whether one waiter that gives up makes all others give up too.
    is_shared: bool,
}

impl StallTimeout {
    const LONGEST_SLEEP: Duration = Duration::from_millis(100);

    /// For a full ring. Once one thread has given up, so do all, until there is progress.
    pub const OF_HOOK: Self = Self::new(Duration::from_secs(3), true);
    /// For flush and stop.
    pub const OF_CALL: Self = Self::new(Duration::from_secs(10), false);
    /// For a host that is about to die, and whose fault may be what holds the collector.
    pub const OF_FATAL: Self = Self::new(Duration::from_millis(500), false);

    const fn new(limit: Duration, is_shared: bool) -> Self {
        Self {
            limit,
            idle: Duration::ZERO,
            progress: 0,
            is_shared,
        }
    }

    /// Calls `sleep` with the longest it may take, or returns false for giving up.
    pub fn wait(&mut self, wakeups: &Wakeups, sleep: impl FnOnce(Duration)) -> bool {
        let progress = wakeups.progress.load(Relaxed);
        if progress != self.progress {
            (self.progress, self.idle) = (progress, Duration::ZERO);
        }
        if self.is_shared && wakeups.given_up_at.load(Relaxed) == progress + 1 {
            return false;
        }
        if self.idle >= self.limit {
            if self.is_shared {
                wakeups.given_up_at.store(progress + 1, Relaxed);
            }
            return false;
        }
        let began = Instant::now();
        sleep(Self::LONGEST_SLEEP);
        self.idle += began.elapsed().min(Self::LONGEST_SLEEP);
        true
    }
}
