//! Flight mode: a selection that keeps the latest records in a history, and writes it at a trigger.
//!
//! The `history` lies in the ring file, with a chain of blocks for each ring buffer. A trigger makes
//! every chain due. One that has gone far enough past the trigger is written at once, and the others
//! at the next save and again when [`FOLLOW`] has passed. Writing a chain empties it, so no record is
//! written twice.

mod context;
mod encode;
mod history;
pub mod recovery;
mod replay;
mod triggers;

use std::sync::Arc;
use std::time::{Duration, Instant};

use self::history::History;
use self::recovery::Written;
use self::triggers::Watcher;
pub(super) use self::{context::Context, encode::Fixed, replay::Replay};
use super::forward::forward;
use super::trace::capped::Capped;
use super::{CounterValue, Reach, RecordSink, SavedCounts, Sink};
use crate::collect::bare::Step;
use crate::collect::checkpoint::Omission;
use crate::collect::decode::Record;
use crate::collect::journal::{Batch, Journal};
use crate::collect::tagged::Tagged;
use crate::config::Declarations;
use crate::ring::HistoryWords;
use scopestats_analysis::grown;
use scopestats_model::Site;
use scopestats_model::error::{Error, Result};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

/// What follows a trigger is kept for this long, or until it takes this part of the history.
const FOLLOW: Duration = Duration::from_millis(100);
const FOLLOW_PART: usize = 4;

pub struct Flight<R> {
    records: R,
    history: History,
    watcher: Watcher,
    following: Option<Following>,
    /// Of the latest record in this batch.
    last_ts: Option<u64>,
    /// Whether the trace's line 1 should not wait for the next save of the totals.
    is_line_stale: bool,
}

/// The time after a trigger.
struct Following {
    ts: Option<u64>,
    until: Instant,
    has_saved: bool,
    /// By buffer, whether its chain has been written with all that may follow.
    is_done: Vec<bool>,
}

impl<R: RecordSink> Sink for Flight<R> {
    type Resumed = R::Resumed;

    forward!(records: thread_count, append_loss);

    fn create(trace: Arc<HeldFile>, journal: &mut Journal) -> Result<Self> {
        let records = R::create(trace, journal)?;
        let words = HistoryWords::add(&journal.file, journal.settings.keep()).ok_or_else(|| {
            Error::system("out of memory for the history; see --scope-stats-keep")
        })?;
        Ok(Self {
            records,
            history: History::new(words),
            watcher: Watcher::new(journal),
            following: None,
            last_ts: None,
            is_line_stale: false,
        })
    }

    /// [`recovery`] does the rest.
    fn resume(
        trace: Arc<HeldFile>,
        journal: &mut Journal,
        saved: SavedCounts,
        damage: &mut Vec<String>,
    ) -> Result<R::Resumed> {
        R::resume(trace, journal, saved, damage)
    }

    fn add_site(&mut self, id: u32, site: &Site) {
        self.watcher.add_site(id, site);
        self.records.add_site(id, site);
    }

    fn declare(&mut self, declarations: &Declarations) {
        self.watcher.declare(declarations);
        self.records.declare(declarations);
        self.is_line_stale = true;
    }

    fn start_batch(&mut self, buffer: usize, journal: &Journal) {
        self.history.start_batch(buffer, journal.checkpoint.total());
    }

    #[inline(always)]
    fn append(&mut self, record: &Record, values: &[u64]) {
        self.history.add(record, values);
        self.watcher.check(record, values);
        self.last_ts = record.ts;
    }

    fn append_bare(&mut self, tid: u64, steps: &[Step]) {
        self.history.add_steps(tid, steps);
        self.watcher.check_steps(steps);
        self.last_ts = steps.last().map(Step::last_ts).or(self.last_ts);
    }

    fn append_tagged(&mut self, tid: u64, leaves: &[Tagged]) {
        for tagged in leaves {
            self.history.add_tagged(tid, tagged);
            self.watcher.check_steps(&[tagged.leaf]);
            self.last_ts = Some(tagged.leaf.last_ts());
        }
    }

    /// The totals have the counters.
    fn append_counter(&mut self, _: CounterValue) {}

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.history.is_batch_long()
    }

    fn commit(&mut self, mut batch: Batch, journal: &mut Journal) -> Result<()> {
        let Some((buffer, _)) = batch.end else {
            return self.records.commit(batch, journal);
        };
        self.history.end_batch();
        batch.leave_out(Omission::Flight, batch.records);
        journal.commit(&batch, 0, 0);
        self.notice_triggers(journal);

        let (last_ts, chains) = (self.last_ts, self.history.chain_count());
        let is_done = (self.following.as_mut())
            .filter(|it| last_ts >= it.ts)
            .map(|it| grown(&mut it.is_done, buffer));
        match is_done {
            None | Some(true) => self.history.release(buffer),
            Some(is_done) => {
                *is_done = self.history.held_blocks(buffer) * FOLLOW_PART * chains
                    > self.history.block_count();
                if *is_done {
                    return self.write_chain(buffer, journal);
                }
            }
        }
        Ok(())
    }

    fn flush(&mut self, journal: &mut Journal) -> Result<()> {
        self.notice_triggers(journal);
        self.records.flush(journal)
    }

    fn wants_everything(&self) -> bool {
        (self.following.as_ref()).is_some_and(|it| !it.has_saved || Instant::now() >= it.until)
    }

    fn save(&mut self, after: Reach, journal: &mut Journal) -> Result<()> {
        if after == Reach::Everything {
            if let Some(following) = self.following.take() {
                // The pass that noticed the trigger may have begun before it, however long ago.
                let is_over = following.has_saved && Instant::now() >= following.until;
                for buffer in 0..self.history.chain_count() {
                    if following.is_done.get(buffer) != Some(&true) {
                        self.write_chain(buffer, journal)?;
                    }
                }
                self.following = (!is_over).then_some(Following {
                    has_saved: true,
                    ..following
                });
            }
        } else if !self.is_line_stale {
            return Ok(());
        }
        self.is_line_stale = false;
        self.records.save(after, journal)
    }

    fn close(&mut self, journal: &mut Journal) -> Result<()> {
        self.watcher.warnings().for_each(os::stderr::warn);
        self.records.close(journal)
    }
}

impl<R: RecordSink> RecordSink for Flight<R> {
    forward!(records: append_lines, capped);

    /// Each begin in the trace gets its end, if it has had one.
    fn end_records(&mut self, journal: &mut Journal) -> Result<()> {
        self.following = None;
        for buffer in 0..self.history.chain_count() {
            let ends = self.history.context(buffer).owed_ends();
            if !ends.is_empty() {
                let records =
                    Replay::new(journal).append_context(ends.iter().copied(), &mut self.records);
                self.finish_chain(buffer, records, journal)?;
            }
        }
        self.records.end_records(journal)
    }
}

impl<R: RecordSink> Flight<R> {
    fn notice_triggers(&mut self, journal: &mut Journal) {
        if let Some(trigger) = self.watcher.poll(journal) {
            self.following = Some(Following {
                ts: trigger.ts,
                until: Instant::now() + FOLLOW,
                has_saved: false,
                is_done: Vec::new(),
            });
        }
    }

    fn write_chain(&mut self, buffer: usize, journal: &mut Journal) -> Result<()> {
        let (mut replay, sink) = (Replay::new(journal), &mut self.records);
        let (mut records, mut previous) = (0, None);
        for block in self
            .history
            .blocks(buffer)
            .skip_while(|it| !it.has_context())
        {
            if let Some(ordinal) = previous.filter(|_| sink.is_full() && block.has_context()) {
                let written = Written {
                    buffer,
                    ordinal,
                    is_whole: false,
                };
                written.commit(std::mem::take(&mut records), sink, journal)?;
            }
            records += replay.append(block.words, sink);
            previous = Some(block.ordinal);
        }
        if previous.is_none() {
            records = replay.append_context(self.history.context(buffer).words(), sink);
        }
        self.finish_chain(buffer, records, journal)
    }

    /// Commits the last of a chain's `records`, and empties it.
    fn finish_chain(&mut self, buffer: usize, records: u64, journal: &mut Journal) -> Result<()> {
        let last = self.history.blocks(buffer).last().map(|it| it.ordinal);
        if last.is_some() || records > 0 {
            let written = Written {
                buffer,
                ordinal: last.unwrap_or(0),
                is_whole: true,
            };
            written.commit(records, &mut self.records, journal)?;
            self.is_line_stale = true;
        }
        self.history.clear(buffer);
        Ok(())
    }
}
