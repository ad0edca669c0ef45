//! A thread that writes batches while the collector formats the next ones. The kernel takes about as
//! long to copy a line as the collector does to make it.
//!
//! It sleeps unless there is a large backlog, since handing text to another core costs more in all.
//! It is started with the run all the same, since starting a thread calls the host's `malloc`, whose
//! lock a waiting hook may hold.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::lines::Lines;
use super::output::{Appended, Output};
use crate::collect::journal::Batch;
use scopestats_os as os;

/// A batch with its text.
pub struct Formatted {
    pub batch: Batch,
    pub lines: Lines,
}

#[derive(Default)]
struct Queues {
    /// With the place in the file of each.
    waiting: VecDeque<(Formatted, u64)>,
    /// `None` for a write that was not tried, because an earlier one failed.
    done: VecDeque<(Formatted, Option<Appended>)>,
    is_closing: bool,
}

/// The standard library's lock, which allocates nothing. The two threads never wait at once.
#[derive(Default)]
struct Channel {
    queues: Mutex<Queues>,
    changed: Condvar,
}

impl Channel {
    fn lock_when(&self, is_ready: impl Fn(&Queues) -> bool) -> MutexGuard<'_, Queues> {
        let queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        (self.changed.wait_while(queues, |it| !is_ready(it)))
            .unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Queues)) {
        change(&mut self.lock_when(|_| true));
        self.changed.notify_one();
    }

    fn work(&self, output: &Output) {
        let mut has_failed = false;
        let has_news = |queues: &Queues| queues.is_closing || !queues.waiting.is_empty();
        loop {
            let Some((write, place)) = self.lock_when(has_news).waiting.pop_front() else {
                return;
            };
            let appended = (!has_failed).then(|| output.append(&write.lines.text, place));
            has_failed = !matches!(appended, Some(Ok(())));
            self.change(|queues| queues.done.push_back((write, appended)));
        }
    }
}

pub struct WriterThread {
    channel: Arc<Channel>,
    thread: Option<os::thread::Handle>,
    /// The writes that were submitted and not completed, and their bytes.
    writes: usize,
    bytes: u64,
}

impl WriterThread {
    /// The caller has signals blocked, and the thread inherits that.
    pub fn spawn(output: Arc<Output>) -> Option<Self> {
        let channel = Arc::<Channel>::default();
        let own = channel.clone();
        let thread = os::thread::spawn(move || {
            os::heap::wait_when_exhausted();
            let _signals = os::signals::SignalGuard::block();
            own.work(&output);
            // Still under the signal guard.
            drop((own, output));
        });
        Some(Self {
            channel,
            thread: Some(thread.ok()?),
            writes: 0,
            bytes: 0,
        })
    }

    pub fn is_busy(&self) -> bool {
        self.writes > 0
    }

    /// `file_len` counts the writes that were completed, and no others.
    pub fn submit(&mut self, write: Formatted, file_len: u64) {
        let place = file_len + self.bytes;
        self.writes += 1;
        self.bytes += write.lines.text.len() as u64;
        (self.channel).change(|queues| queues.waiting.push_back((write, place)));
    }

    /// The oldest write, if it is done. Waits for that while more than `most_pending` are pending.
    pub fn complete(&mut self, most_pending: usize) -> Option<(Formatted, Option<Appended>)> {
        let is_ready = |queues: &Queues| self.writes <= most_pending || !queues.done.is_empty();
        let (write, appended) = self.channel.lock_when(is_ready).done.pop_front()?;
        self.writes -= 1;
        self.bytes -= write.lines.text.len() as u64;
        Some((write, appended))
    }
}

impl Drop for WriterThread {
    fn drop(&mut self) {
        self.channel.change(|queues| queues.is_closing = true);
        if let Some(thread) = self.thread.take() {
            thread.join();
        }
    }
}
