//! A trace whose files stay within a size, because its oldest records go.
//!
//! No file can portably lose its start. So while the run is on, the trace has only its line 1, and
//! records go to `parts` beside it, of which the oldest is removed to make room. The stop, or
//! recovery, joins what is left to the trace. Without a cap, all goes straight to the trace.

mod recovery;
mod rotation;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::parts::Parts;
use super::threads::Threads;
use super::{State, TraceSink};
use crate::collect::bare::{self, Step};
use crate::collect::decode::Record;
use crate::collect::journal::{Batch, Journal};
use crate::collect::sink::forward::forward;
use crate::collect::sink::text::LONGEST_FILL;
use crate::collect::sink::{CounterValue, Reach, RecordSink, SavedCounts, Sink};
use crate::collect::tally::Tally;
use crate::config::{Declarations, Mode};
use scopestats_model::Site;
use scopestats_model::error::{Error, Result};
use scopestats_os::file::HeldFile;

/// One batch and a growth of the totals remove no more than this many parts.
const MOST_REMOVED: usize = 3;

/// The cap's share of the checkpoint. Its `file_len` is that of the file that is being written.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct CapProgress {
    /// The number of the part that is being written.
    last: u64,
    /// Once the joining has begun, the number of the next part to join, and the last one's length.
    joining: Option<(u64, u64)>,
    /// The bytes of the run's other files of records.
    pub other_bytes: u64,
    /// Just past the latest time of any record, and of any that has gone.
    until_ns: Option<u64>,
    pub kept_from_ns: Option<u64>,
    /// From this [position](crate::collect::checkpoint::Checkpoint::position) on, the records that saved totals lack can be
    /// added to them. That is not so for those that another selection has passed on.
    pub addable_from: Option<u64>,
}

#[cfg(test)]
impl CapProgress {
    pub const LONGEST: Self = Self {
        last: u64::MAX,
        joining: Some((u64::MAX, u64::MAX)),
        other_bytes: u64::MAX,
        until_ns: Some(u64::MAX),
        kept_from_ns: Some(u64::MAX),
        addable_from: Some(u64::MAX),
    };
}

pub struct Capped {
    trace: TraceSink,
    cap: Option<Cap>,
}

struct Cap {
    file: Arc<HeldFile>,
    parts: Parts,
    threads: Threads,
    batch_bytes: usize,
    until_ns: Option<u64>,
}

impl Sink for Capped {
    type Resumed = Self;

    forward!(trace: thread_count, add_site, declare, append_counter, append_loss, flush, close);

    fn create(file: Arc<HeldFile>, journal: &mut Journal) -> Result<Self> {
        let Some(max_size) = journal.info.settings.max_size else {
            let trace = TraceSink::create(file, journal)?;
            return Ok(Self { trace, cap: None });
        };
        let settings = &journal.settings;
        let is_alone = settings.mode == Mode::Trace && settings.min_duration == 0;
        journal.checkpoint.cap = Some(CapProgress {
            addable_from: is_alone.then_some(0),
            ..CapProgress::default()
        });
        let parts = Parts::create(file.path(), max_size);
        let parts = parts.map_err(Error::file("create the parts of", file.path()))?;
        let (mut trace, mut cap) = (
            TraceSink::new(file.clone(), State::Live),
            Cap::new(file, parts),
        );
        cap.start_part(&mut trace, journal)?;
        trace.write_metadata(journal)?;
        let cap = Some(cap);
        Ok(Self { trace, cap })
    }

    fn resume(
        file: Arc<HeldFile>,
        journal: &mut Journal,
        saved: SavedCounts,
        damage: &mut Vec<String>,
    ) -> Result<Self> {
        let max_size = journal.info.settings.max_size.unwrap_or(u64::MAX);
        let mut cap = Cap::new(file.clone(), Parts::find(file.path(), max_size));
        let mut trace = TraceSink::new(file.clone(), State::Resumed);
        (cap.rewind(&mut trace, journal, saved, damage))
            .map_err(Error::file("repair", file.path()))?;
        if progress(journal).joining.is_some() || cap.parts.list.is_empty() {
            cap.join(&mut trace, journal)?;
        }
        let cap = Some(cap);
        Ok(Self { trace, cap })
    }

    #[inline(always)]
    fn append(&mut self, record: &Record, values: &[u64]) {
        if let Some(cap) = &mut self.cap {
            if record.thread_name.is_some() || !cap.threads.is_current(record.tid) {
                return cap.append_first(&mut self.trace, record, values);
            }
            cap.note(record, values);
        }
        self.trace.append(record, values);
    }

    fn append_bare(&mut self, tid: u64, mut steps: &[Step]) {
        if let Some(cap) = &mut self.cap {
            if !cap.threads.is_current(tid)
                && let Some(step) = steps.split_off_first()
            {
                (step.records(tid)).for_each(|it| cap.append_first(&mut self.trace, &it, &[]));
            }
            for step in steps.iter().filter(|it| it.part != bare::Part::Leaf) {
                cap.threads.add(&step.first_record(tid), &[]);
            }
            cap.note_time(steps.last().map(Step::last_ts));
        }
        self.trace.append_bare(tid, steps);
    }

    fn most_steps(&self) -> usize {
        let most = self.trace.most_steps();
        let room = self
            .cap
            .as_ref()
            .map_or(LONGEST_FILL, |cap| cap.batch_bytes);
        (most * room.min(LONGEST_FILL) / LONGEST_FILL).max(1)
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        let is_long = |cap: &Cap| self.trace.encoding.len(&self.trace.lines) >= cap.batch_bytes;
        self.trace.is_full() || self.cap.as_ref().is_some_and(is_long)
    }

    fn commit(&mut self, batch: Batch, journal: &mut Journal) -> Result<()> {
        match &mut self.cap {
            Some(cap) if self.trace.state != State::Failed => {
                cap.commit(&mut self.trace, batch, journal)
            }
            _ => self.trace.commit(batch, journal),
        }
    }

    fn save(&mut self, after: Reach, journal: &mut Journal) -> Result<()> {
        self.trace.save(after, journal)
    }
}

impl RecordSink for Capped {
    forward!(trace: append_lines);

    fn end_records(&mut self, journal: &mut Journal) -> Result<()> {
        self.trace.end_records(journal)?;
        (self.cap.as_mut()).map_or(Ok(()), |cap| cap.join(&mut self.trace, journal))
    }

    fn capped(&mut self) -> Option<&mut Self> {
        Some(self).filter(|it| it.cap.is_some())
    }
}

impl Capped {
    /// Makes room for totals of this size, and if it can for a second copy. Returns whether it could.
    pub fn make_room_for_totals(&mut self, bytes: u64, journal: &mut Journal) -> Result<bool> {
        let Some(cap) = &mut self.cap else {
            return Ok(true);
        };
        // Once they have outgrown the room, their file is gone for good.
        for copies in (0..=cap.parts.totals.1).rev() {
            cap.parts.totals = (bytes, copies);
            let held = match progress(journal).joining {
                Some(_) => journal.checkpoint.file_len + bytes * copies <= cap.parts.max_size(),
                None => cap.parts.fit([cap.batch_bytes as u64].into_iter()),
            };
            if held {
                break;
            }
        }
        if progress(journal).joining.is_none() && !cap.make_room(0, &mut self.trace, journal)? {
            cap.start_afresh(&mut self.trace, journal)?;
        }
        Ok(cap.parts.totals.1 == 2)
    }

    /// Tells of the size of the totals that a dead run has left.
    pub fn note_totals(&mut self, bytes: u64) {
        if let Some(cap) = &mut self.cap {
            cap.parts.totals.0 = cap.parts.totals.0.max(bytes);
        }
    }

    /// Whether records from this position on may soon go.
    pub fn is_near_removal(&self, position: u64) -> bool {
        let parts = self.cap.iter().flat_map(|cap| &cap.parts.list);
        (parts.take(MOST_REMOVED + 1)).any(|part| position < part.header.records_before)
    }

    /// Takes what a dead run's threads are called, and which scopes they have open, from its totals.
    pub fn recall(&mut self, tally: &Tally) {
        let Some(Cap { threads, .. }) = &mut self.cap else {
            return;
        };
        let totals = tally.totals();
        for (tid, thread) in (0..).zip(&totals.threads) {
            threads.enter(tid, thread.name.as_deref().map(str::as_bytes));
        }
        for begin in tally.begins_of(&totals.open) {
            threads.enter(begin.tid, None);
            threads.add(&begin, &[]);
        }
    }
}

fn progress(journal: &mut Journal) -> &mut CapProgress {
    journal.checkpoint.cap.get_or_insert_default()
}
