//! How a batch reaches its sink exactly once, wherever the process is killed.
//!
//! 1. The sink stores the batch.
//! 2. One store makes a new checkpoint current: the file's length and the buffer's cursor.
//! 3. The buffer's own cursor follows, which frees the entries.
//!
//! A sink may do step 1 for a few batches ahead; the others keep their order. Recovery repeats
//! step 3, has the sink cut its file back to the checkpoint, and reads on.

use std::sync::Arc;

use super::checkpoint::{Checkpoint, Omission};
use super::metadata::{self, LINE_BYTES, RunInfo};
use super::tally::SharedTally;
use crate::config::{Declarations, Settings};
use crate::ring::{Consumer, Cursor, RingFile};

/// What the reader has given a sink since the last commit.
#[derive(Default)]
pub struct Batch {
    /// The records that count in `total`.
    pub records: u64,
    /// The records that it says were dropped.
    pub lost: u64,
    /// The records that had more values than their group.
    pub excess_values: u64,
    /// Whether any is of a kind that format 1 lacks.
    pub has_new_records: bool,
    /// The buffer that it came from, if any, and that buffer's cursor after it.
    pub end: Option<(usize, Cursor)>,
    pub backlog: Backlog,
    /// By [`Omission`], how many more records are left out after it.
    pub left_out: [i64; 3],
}

impl Batch {
    /// Says that so many of its records are not passed on, at least for now.
    pub fn leave_out(&mut self, why: Omission, records: u64) {
        self.records -= records;
        self.left_out[why as usize] += records.cast_signed();
    }

    /// Says that so many records that were left out earlier are passed on with it after all.
    pub fn take_back(&mut self, why: Omission, records: u64) {
        self.records += records;
        self.left_out[why as usize] -= records.cast_signed();
    }
}

/// What a batch has left in its buffer.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Backlog {
    #[default]
    None,
    /// No more than gathers while the collector sleeps.
    Small,
    /// The collector is falling behind.
    Large,
}

/// What the reader and its sink share: how far the run has been stored, and the makings of line 1.
pub struct Journal {
    pub file: Arc<RingFile>,
    pub checkpoint: Checkpoint,
    pub declarations: Declarations,
    pub tally: SharedTally,
    pub info: RunInfo,
    /// The defaults, in recovery.
    pub settings: Settings,
    /// The run's start on the monotonic clock. 0 in recovery.
    pub origin_ns: u64,
    pub is_resumed: bool,
    /// Whether the collector's last pass emptied every buffer.
    pub has_caught_up: bool,
    /// By buffer. A damaged file may lack some.
    consumers: Vec<Option<Consumer>>,
}

impl Journal {
    pub fn start(file: Arc<RingFile>, info: RunInfo, settings: Settings, origin_ns: u64) -> Self {
        // Twice, so that either copy can stand in for the other.
        file.header().info.write(&info);
        file.header().info.write(&info);
        let mut journal = Self {
            settings,
            origin_ns,
            ..Self::new(file, info)
        };
        journal.checkpoint.changes.offs = journal.settings.is_standby.into();
        journal.write_checkpoint();
        journal
    }

    /// Repeats step 3. The sink's `resume` then sets the checkpoint, since its file has a say.
    pub fn resume(file: Arc<RingFile>, info: RunInfo) -> Self {
        let mut journal = Self::new(file, info);
        journal.is_resumed = true;
        journal.poll();
        journal.free(journal.read_checkpoint().and_then(|it| it.last_batch));
        journal
    }

    fn new(file: Arc<RingFile>, info: RunInfo) -> Self {
        Self {
            checkpoint: Checkpoint {
                file_len: LINE_BYTES as u64,
                ..Checkpoint::default()
            },
            declarations: (file.header().declarations.read_or_earlier()).unwrap_or_default(),
            tally: SharedTally::new(),
            file,
            info,
            settings: Settings::default(),
            origin_ns: 0,
            is_resumed: false,
            has_caught_up: false,
            consumers: Vec::new(),
        }
    }

    /// Takes on new buffers, and looks at what has been published in each.
    pub fn poll(&mut self) {
        let new = self.consumers.len()..self.file.buffer_count();
        (self.consumers).extend(new.map(|index| Consumer::take(&self.file, index)));
        self.consumers.iter_mut().flatten().for_each(Consumer::poll);
    }

    pub fn consumers(&self) -> &[Option<Consumer>] {
        &self.consumers
    }

    /// Steps 2 and 3, for a batch of which `written` records were stored and the rest are lost.
    /// The file has grown by `bytes`.
    pub fn commit(&mut self, batch: &Batch, written: u64, bytes: usize) {
        let checkpoint = &mut self.checkpoint;
        checkpoint.file_len += bytes as u64;
        checkpoint.written += written;
        checkpoint.dropped =
            (checkpoint.dropped.saturating_add(batch.lost)).saturating_add(batch.records - written);
        for (count, change) in checkpoint.left_out.iter_mut().zip(batch.left_out) {
            *count = count.saturating_add_signed(change);
        }
        checkpoint.excess_values += batch.excess_values;
        checkpoint.has_new_records |= batch.has_new_records;
        checkpoint.last_batch = batch.end;
        self.write_checkpoint();
        self.file.wakeups.note_progress();
        self.free(batch.end);
    }

    fn free(&mut self, end: Option<(usize, Cursor)>) {
        if let Some((index, cursor)) = end
            && let Some(Some(consumer)) = self.consumers.get_mut(index)
        {
            consumer.advance(cursor);
        }
    }

    /// The checkpoint in the ring file, unless it is damaged.
    pub fn read_checkpoint(&self) -> Option<Checkpoint> {
        self.file.header().checkpoint.read()
    }

    pub fn write_checkpoint(&self) {
        self.file.header().checkpoint.write(&self.checkpoint);
    }

    /// Line 1 as it stands.
    pub fn metadata(&self) -> Vec<u8> {
        let header = self.file.header();
        metadata::render(&self.info, &self.declarations, &self.checkpoint, header)
    }

    /// Gives the host's own summaries line 1 as it stands, and returns it.
    pub fn share_metadata(&self) -> Vec<u8> {
        let line = self.metadata();
        self.tally.lock().metadata.clone_from(&line);
        line
    }
}
