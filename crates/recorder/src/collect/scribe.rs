//! A thread that writes batches while the collector formats the next ones. The kernel takes about as
//! long to copy a line as the collector does to make it.
//!
//! It sleeps unless there is a backlog. It is started with the run all the same, since starting a
//! thread calls the host's `malloc`, whose lock a waiting hook may hold.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::lines::Batch;
use super::output::{Appended, Output};
use crate::ring::Cursor;
use scopestats_os as os;

pub struct Job {
    pub batch: Batch,
    /// Where the batch came from, and that ring's cursor after it.
    pub ring: (usize, Cursor),
}

#[derive(Default)]
struct Desk {
    /// With the place in the file of each.
    waiting: VecDeque<(Job, u64)>,
    /// `None` for a job that was not tried, because an earlier one failed.
    done: VecDeque<(Job, Option<Appended>)>,
    is_closing: bool,
}

/// The standard library's lock, which allocates nothing. The two threads never wait at once.
#[derive(Default)]
struct Shared {
    desk: Mutex<Desk>,
    changed: Condvar,
}

impl Shared {
    fn desk_once(&self, is_ready: impl Fn(&Desk) -> bool) -> MutexGuard<'_, Desk> {
        let desk = self.desk.lock().unwrap_or_else(PoisonError::into_inner);
        (self.changed.wait_while(desk, |it| !is_ready(it))).unwrap_or_else(PoisonError::into_inner)
    }

    fn change(&self, change: impl FnOnce(&mut Desk)) {
        change(&mut self.desk_once(|_| true));
        self.changed.notify_one();
    }

    fn work(&self, output: &Output) {
        let mut has_failed = false;
        let has_news = |desk: &Desk| desk.is_closing || !desk.waiting.is_empty();
        loop {
            let Some((job, place)) = self.desk_once(has_news).waiting.pop_front() else {
                return;
            };
            let appended = (!has_failed).then(|| output.append(&job.batch.text, place));
            has_failed = !matches!(appended, Some(Ok(())));
            self.change(|desk| desk.done.push_back((job, appended)));
        }
    }
}

pub struct Scribe {
    shared: Arc<Shared>,
    thread: Option<os::thread::Handle>,
    /// The jobs that were given and not taken back, and their bytes.
    jobs: usize,
    bytes: u64,
}

impl Scribe {
    /// The caller has signals blocked, and the thread inherits that.
    pub fn spawn(output: Arc<Output>) -> Option<Self> {
        let shared = Arc::<Shared>::default();
        let own = shared.clone();
        let thread = os::thread::spawn(move || {
            os::heap::wait_when_exhausted();
            let _shield = os::shield::Shield::raise();
            own.work(&output);
            // Still under the shield.
            drop((own, output));
        });
        Some(Self {
            shared,
            thread: Some(thread.ok()?),
            jobs: 0,
            bytes: 0,
        })
    }

    pub fn is_busy(&self) -> bool {
        self.jobs > 0
    }

    /// `file_len` counts the jobs that were taken back, and no others.
    pub fn give(&mut self, job: Job, file_len: u64) {
        let place = file_len + self.bytes;
        self.jobs += 1;
        self.bytes += job.batch.text.len() as u64;
        (self.shared).change(|desk| desk.waiting.push_back((job, place)));
    }

    /// The oldest job, if it is done. Waits for that while more than `most_out` are out.
    pub fn take_back(&mut self, most_out: usize) -> Option<(Job, Option<Appended>)> {
        let is_ready = |desk: &Desk| self.jobs <= most_out || !desk.done.is_empty();
        let (job, appended) = self.shared.desk_once(is_ready).done.pop_front()?;
        self.jobs -= 1;
        self.bytes -= job.batch.text.len() as u64;
        Some((job, appended))
    }
}

impl Drop for Scribe {
    fn drop(&mut self) {
        self.shared.change(|desk| desk.is_closing = true);
        if let Some(thread) = self.thread.take() {
            thread.join();
        }
    }
}
