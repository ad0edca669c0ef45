//! How a batch reaches the trace exactly once, wherever the process is killed.
//!
//! 1. Its lines are written at the trace's end.
//! 2. One store makes a new checkpoint current: the trace's length and the ring's cursor.
//! 3. The ring's own cursor follows, which frees the entries.
//!
//! The scribe may do step 1 for a few batches ahead; the others keep their order. Recovery cuts the
//! trace back to the checkpoint, repeats step 3, and drains on.

use super::{BATCH_BYTES, Drain};
use crate::collect::lines::{Batch, count_records};
use crate::collect::output::Appended;
use crate::collect::scribe::{Job, Scribe};
use crate::ring::Cursor;
use scopestats_model::error::{Error, Result};
use scopestats_os as os;

/// Enough that the scribe seldom has to be woken.
const MOST_AHEAD: usize = 4;

impl Drain {
    /// Without a scribe, the drain writes for itself. Returns whether it has one.
    pub fn hire_scribe(&mut self) -> bool {
        if self.summary.is_none() {
            self.scribe = Scribe::spawn(self.output.clone());
        }
        self.scribe.is_some()
    }

    /// `ring` is where the batch came from, and that ring's cursor after it.
    pub(super) fn commit(&mut self, ring: Option<(usize, Cursor)>) -> Result<()> {
        self.catch_up(0)?;
        let batch = std::mem::take(&mut self.batch);
        let writes = self.summary.is_none() && !self.has_failed;
        let appended = writes.then(|| self.output.append(&batch.text, self.checkpoint.file_len));
        self.batch = self.conclude(batch, appended, ring)?;
        Ok(())
    }

    /// The same, but it may return before the batch is written. [`Self::catch_up`] must follow.
    pub(super) fn commit_soon(&mut self, ring: (usize, Cursor), has_backlog: bool) -> Result<()> {
        let pays = |scribe: &&mut Scribe| !self.has_failed && (has_backlog || scribe.is_busy());
        let spare = |scribe| Some((scribe, self.spare_batches.pop().or_else(another_batch)?));
        let Some((scribe, spare)) = self.scribe.as_mut().filter(pays).and_then(spare) else {
            return self.commit(Some(ring));
        };
        let batch = std::mem::replace(&mut self.batch, spare);
        scribe.give(Job { batch, ring }, self.checkpoint.file_len);
        self.catch_up(MOST_AHEAD)
    }

    /// Concludes the scribe's finished batches, and waits until at most `most_ahead` others are left.
    pub(super) fn catch_up(&mut self, most_ahead: usize) -> Result<()> {
        while let Some((job, appended)) =
            self.scribe.as_mut().and_then(|it| it.take_back(most_ahead))
        {
            let emptied = self.conclude(job.batch, appended, Some(job.ring))?;
            self.spare_batches.push(emptied);
        }
        Ok(())
    }

    /// Steps 2 and 3. Returns the batch, emptied.
    fn conclude(
        &mut self,
        mut batch: Batch,
        appended: Option<Appended>,
        ring: Option<(usize, Cursor)>,
    ) -> Result<Batch> {
        let (bytes, records) = match appended {
            None if self.summary.is_some() => (0, batch.records),
            None => (0, 0),
            Some(Ok(())) => (batch.text.len(), batch.records),
            Some(Err((error, kept))) => {
                self.fail(error)?;
                (kept, count_records(&batch.text[..kept]))
            }
        };
        let checkpoint = &mut self.checkpoint;
        checkpoint.file_len += bytes as u64;
        checkpoint.written += records;
        checkpoint.dropped =
            (checkpoint.dropped.saturating_add(batch.lost)).saturating_add(batch.records - records);
        checkpoint.excess_values += batch.excess_values;
        checkpoint.ring = ring;
        self.file.header().checkpoint.write(checkpoint);
        self.file.signals.note_progress();
        if let Some((ring, cursor)) =
            ring.and_then(|(index, it)| Some((self.file.ring(index)?, it)))
        {
            ring.advance(cursor);
        }
        batch.clear();
        Ok(batch)
    }

    /// A live run goes on without the file. Writing again after a hole would leave scopes unpaired.
    pub(super) fn fail(&mut self, error: Error) -> Result<()> {
        if !self.is_live {
            return Err(error);
        }
        if !std::mem::replace(&mut self.has_failed, true) {
            os::stderr::warn(format_args!(
                "{error}; later records are counted as dropped"
            ));
            self.checkpoint.fail(&error.to_string());
            self.checkpoint.complete = false;
            self.tally.lock().metadata = self.render_metadata();
            self.file.header().checkpoint.write(&self.checkpoint);
        }
        Ok(())
    }
}

/// Speed is not worth the memory that stopping will need.
fn another_batch() -> Option<Batch> {
    let mut batch = Batch::default();
    (batch.text.try_reserve(BATCH_BYTES) && os::heap::has_room()).then_some(batch)
}
