//! A thread that writes batches while the collector formats the next ones. The kernel takes about as
//! long to copy a line as the collector does to make it.
//!
//! It sleeps unless there is a large backlog, since handing text to another core costs more in all.

use std::sync::Arc;

use super::lines::Lines;
use super::output::{Appended, Output};
use super::worker::Worker;
use crate::collect::journal::Batch;

/// A batch with its text.
pub struct Formatted {
    pub batch: Batch,
    pub lines: Lines,
}

/// `None` for a write that was not tried, because an earlier one failed.
type Written = (Formatted, Option<Appended>);

pub struct WriterThread {
    /// Each job has its place in the file.
    worker: Worker<(Formatted, u64), Written>,
    /// Of the writes that were submitted and not completed.
    bytes: u64,
}

impl WriterThread {
    pub fn spawn(output: Arc<Output>) -> Option<Self> {
        let mut has_failed = false;
        let write = move |(write, place): (Formatted, u64)| {
            let appended = (!has_failed).then(|| output.append(&write.lines.text, place));
            has_failed = !matches!(appended, Some(Ok(())));
            (write, appended)
        };
        let worker = Worker::spawn(write, || ())?;
        Some(Self { worker, bytes: 0 })
    }

    pub fn is_busy(&self) -> bool {
        self.worker.is_busy()
    }

    /// `file_len` counts the writes that were completed, and no others.
    pub fn submit(&mut self, write: Formatted, file_len: u64) {
        let place = file_len + self.bytes;
        self.bytes += write.lines.text.len() as u64;
        self.worker.submit((write, place));
    }

    /// The oldest write, if it is done. Waits for that while more than `most_pending` are pending.
    pub fn complete(&mut self, most_pending: usize) -> Option<Written> {
        let (write, appended) = self.worker.complete(most_pending)?;
        self.bytes -= write.lines.text.len() as u64;
        Some((write, appended))
    }
}
