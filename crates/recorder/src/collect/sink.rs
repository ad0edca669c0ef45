//! Where the reader's records go. Each mode of recording is one [`Sink`].

mod bare_lines;
mod compact;
mod encoding;
pub mod flight;
mod forward;
mod lines;
pub mod min_duration;
mod output;
pub mod summary;
mod text;
pub mod trace;
pub mod transcriber;
pub mod whole;
pub mod with_totals;
mod worker;
mod writer_thread;

use std::sync::Arc;

use self::trace::capped::Capped;
use super::bare::{MOST_STEPS, Step};
use super::decode::{Leaf, Record};
use super::journal::{Batch, Journal};
use super::tagged::Tagged;
use crate::config::Declarations;
use crate::ring::catalog::Role;
use scopestats_model::Site;
use scopestats_model::error::Result;
use scopestats_os::file::HeldFile;

/// A counter's result over all threads.
#[derive(Clone)]
pub struct CounterValue {
    pub id: u32,
    pub site: Site,
    pub role: Role,
    pub ts: Option<u64>,
    pub value: u64,
}

/// The counts in a dead run's line 1, or zeroes if that can't be read.
#[derive(Clone, Copy, Default)]
pub struct SavedCounts {
    pub total: u64,
    pub dropped: u64,
}

/// How far a pass goes in each buffer.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// So that one thread's backlog does not hold up the others' records.
    OneBatch,
    Everything,
}

/// A sink appends, commits and resumes. The reader is compiled for each, so no record costs a call.
///
/// An error ends the reading and leaves the buffers as they are. That suits recovery; a sink of a
/// live run notes its errors in the checkpoint and goes on, since threads are waiting for room.
pub trait Sink: Sized + Send + 'static {
    /// What takes the records that a dead run has left in its buffers.
    type Resumed: RecordSink;

    /// Whether [`Self::append_leaves`] may get several at once, and so go further past a batch's end.
    const TAKES_SERIES: bool = false;

    /// Starts an empty trace and gives it its line 1.
    fn create(trace: Arc<HeldFile>, journal: &mut Journal) -> Result<Self>;

    /// Brings a dead run's trace and the journal's checkpoint into agreement, and notes any
    /// `damage` that it finds in the ring file. It may be killed at any point and run again.
    fn resume(
        trace: Arc<HeldFile>,
        journal: &mut Journal,
        saved: SavedCounts,
        damage: &mut Vec<String>,
    ) -> Result<Self::Resumed>;

    /// How many threads it has started.
    fn thread_count(&self) -> u64 {
        0
    }

    /// Comes before the site's first record.
    fn add_site(&mut self, id: u32, site: &Site);

    /// Comes before the first value of a new resource.
    fn declare(&mut self, _: &Declarations) {}

    /// How many words a buffer of this capacity may keep until a pass of [`Reach::Everything`].
    fn tolerated_backlog(&self, _capacity: u64) -> u64 {
        0
    }

    /// Comes before each batch from a buffer. One that turns out empty has no commit.
    fn start_batch(&mut self, _buffer: usize, _: &Journal) {}

    fn append(&mut self, record: &Record, values: &[u64]);

    /// They differ in their sites, times and values at most.
    #[inline(always)]
    fn append_leaves(&mut self, leaves: &[Leaf]) {
        for leaf in leaves {
            leaf.as_records(
                #[inline(always)]
                |record, values| self.append(record, values),
            );
        }
    }

    /// Appends the records of one thread's steps, of which there are at most [`Self::most_steps`].
    fn append_bare(&mut self, tid: u64, steps: &[Step]);

    #[inline(never)]
    fn append_tagged(&mut self, tid: u64, leaves: &[Tagged]) {
        (leaves.iter())
            .for_each(|it| it.as_records(tid, |record, values| self.append(record, values)));
    }

    fn most_steps(&self) -> usize {
        MOST_STEPS
    }

    fn append_counter(&mut self, counter: CounterValue);

    /// Tells of records that were lost outside any buffer.
    fn append_loss(&mut self, reason: &'static str, count: u64);

    /// Whether the batch should end here.
    fn is_full(&self) -> bool {
        false
    }

    /// Stores what was appended, and then calls [`Journal::commit`]. For a batch from a buffer,
    /// both may wait until [`Self::flush`]; batches keep their order.
    fn commit(&mut self, batch: Batch, journal: &mut Journal) -> Result<()>;

    fn flush(&mut self, _: &mut Journal) -> Result<()> {
        Ok(())
    }

    /// Whether the next [`Self::save`] should come after a pass of [`Reach::Everything`].
    fn wants_everything(&self) -> bool {
        false
    }

    /// Brings line 1 up to date, and whatever else is not stored batch by batch.
    fn save(&mut self, after: Reach, journal: &mut Journal) -> Result<()>;

    /// Whether a save is still going on in another thread, which wakes the collector when it is over.
    /// A save that is asked for meanwhile is put off.
    fn is_saving(&mut self, _: &mut Journal) -> bool {
        false
    }

    /// Comes after the last commit and before the last save. It settles whether the run has failed.
    fn close(&mut self, journal: &mut Journal) -> Result<()>;
}

/// A sink that writes records, or a selection of them, and so can have totals after them.
pub trait RecordSink: Sink {
    /// Comes before the totals. It commits whatever it has held back and wants in the trace.
    fn end_records(&mut self, journal: &mut Journal) -> Result<()> {
        self.flush(journal)
    }

    /// Appends whole lines of JSON, none of which counts in `total`.
    fn append_lines(&mut self, lines: &[u8]);

    /// The innermost sink, if the run has a cap on its size.
    fn capped(&mut self) -> Option<&mut Capped> {
        None
    }
}
