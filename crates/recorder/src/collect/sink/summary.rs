//! The sink of summary mode, which saves the run's totals from time to time.
//!
//! A record that has left its buffer is in memory alone until the next save. So a buffer is left as
//! it is while it has room, and recovery counts what was taken and not saved as dropped.
//!
//! Saves have a thread of their own, so that a slow disk holds up neither the hooks nor a host that
//! asks for its summary.

mod file;

use std::collections::BTreeMap;
use std::fs;
use std::io;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub(super) use self::file::{Aggregates, NO_ROOM, draft_beside};
use self::file::{Outcome, SummaryFile, Version};
use super::lines::{Encoder, Lines};
use super::output::Output;
use super::trace::TraceSink;
use super::worker::Worker;
use super::{CounterValue, Reach, SavedCounts, Sink};
use crate::collect::bare::Step;
use crate::collect::checkpoint::Checkpoint;
use crate::collect::decode::{Phase, Record};
use crate::collect::journal::{Batch, Journal};
use crate::collect::metadata::LINE_BYTES;
use crate::ring::Loss;
use scopestats_model::Site;
use scopestats_model::error::{Error, Result};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

/// A young run is saved after each quarter of its age, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// With very many sites the pause grows, so that saving takes at most this part of the time.
const PAUSE_PER_SAVE: u32 = 20;
/// A buffer is read once this part of it is used, which is before its thread wakes the collector.
const IDLE_PART: u64 = 8;

pub struct SummarySink {
    /// The saver holds the lock while it is busy.
    file: Arc<Mutex<SummaryFile>>,
    /// Without one, the sink saves for itself.
    saver: Option<Worker<Version, Outcome>>,
    encoder: Encoder,
    /// By number, the latest value.
    counters: BTreeMap<u32, CounterValue>,
    /// By site, the first gap, with the count of all.
    gaps: BTreeMap<u32, Record>,
    started: Instant,
    due: Instant,
    /// Whether a save was asked for during the last one.
    is_put_off: bool,
    /// Whether the checkpoint's error is that of the last save.
    has_failed: bool,
    has_warned: bool,
}

impl Sink for SummarySink {
    type Resumed = TraceSink;

    fn create(trace: Arc<HeldFile>, journal: &mut Journal) -> Result<Self> {
        let file = SummaryFile::new(&trace).map_err(Error::file("open", trace.path()))?;
        journal.checkpoint.is_ahead_of_file = true;
        journal.write_checkpoint();
        Output::new(trace).write_metadata(journal.share_metadata(), &mut Vec::new())?;
        let mut sink = Self::new(file);
        let (file, rings, same_rings) = (
            sink.file.clone(),
            journal.file.clone(),
            journal.file.clone(),
        );
        let save = move |version| lock(&file).save(version, &rings);
        sink.saver = Worker::spawn(save, move || same_rings.wakeups.wake_collector());
        Ok(sink)
    }

    /// Turns the checkpoint into one of the file as it was last saved. From there on that is a
    /// trace like any other, and takes the buffers' records as plain lines.
    fn resume(
        trace: Arc<HeldFile>,
        journal: &mut Journal,
        saved: SavedCounts,
        damage: &mut Vec<String>,
    ) -> Result<TraceSink> {
        let _ = fs::remove_file(draft_beside(trace.path()));
        if let Some(taken) = journal.read_checkpoint().filter(|it| it.is_ahead_of_file) {
            let file = trace.with(fs::File::metadata);
            let len = file.map_err(Error::file("repair", trace.path()))?.len();
            let unsaved = taken.total().saturating_sub(saved.total);
            journal.checkpoint = Checkpoint {
                file_len: len.max(LINE_BYTES as u64),
                written: saved.total.saturating_sub(saved.dropped),
                dropped: saved.dropped,
                is_ahead_of_file: false,
                unsaved,
                complete: taken.complete && unsaved == 0,
                ..taken
            };
            journal.write_checkpoint();
        }
        TraceSink::resume(trace, journal, saved, damage)
    }

    fn thread_count(&self) -> u64 {
        self.saver.is_some().into()
    }

    fn add_site(&mut self, id: u32, site: &Site) {
        self.encoder.add_site(id, site);
    }

    fn tolerated_backlog(&self, capacity: u64) -> u64 {
        capacity / IDLE_PART
    }

    /// The journal's tally has all else that a save needs of a record.
    #[inline(always)]
    fn append(&mut self, record: &Record, _: &[u64]) {
        if let Phase::Dropped { count } = record.phase {
            self.note_gap(record, count);
        }
    }

    fn append_bare(&mut self, _: u64, _: &[Step]) {}

    fn append_counter(&mut self, mut counter: CounterValue) {
        counter.ts = None;
        self.counters.insert(counter.id, counter);
    }

    /// A save takes the sums from the checkpoint.
    fn append_loss(&mut self, _: &'static str, _: u64) {}

    fn commit(&mut self, batch: Batch, journal: &mut Journal) -> Result<()> {
        journal.commit(&batch, batch.records, 0);
        Ok(())
    }

    fn wants_everything(&self) -> bool {
        Instant::now() >= self.due && !self.saver.as_ref().is_some_and(Worker::is_busy)
    }

    fn save(&mut self, after: Reach, journal: &mut Journal) -> Result<()> {
        if after != Reach::Everything {
            return Ok(());
        }
        if self.is_saving(journal) {
            self.is_put_off = true;
        } else {
            self.forget_failed_save(journal);
            match (self.version(None, journal), &mut self.saver) {
                (Some(version), Some(saver)) => saver.submit(version),
                (version, _) => {
                    let outcome = self.save_here(version, journal);
                    self.conclude(outcome, journal);
                }
            }
        }
        journal.share_metadata();
        Ok(())
    }

    fn is_saving(&mut self, journal: &mut Journal) -> bool {
        self.complete_save(1, journal);
        self.saver.as_ref().is_some_and(Worker::is_busy)
    }

    fn close(&mut self, journal: &mut Journal) -> Result<()> {
        self.complete_save(0, journal);
        self.saver = None;
        self.forget_failed_save(journal);
        Ok(())
    }
}

impl SummarySink {
    fn new(file: SummaryFile) -> Self {
        let started = Instant::now();
        Self {
            file: Arc::new(Mutex::new(file)),
            saver: None,
            is_put_off: false,
            encoder: Encoder::new(),
            counters: BTreeMap::new(),
            gaps: BTreeMap::new(),
            started,
            due: started + SHORTEST_PAUSE,
            has_failed: false,
            has_warned: false,
        }
    }

    /// For totals that are not the trace. Each save replaces `first`.
    pub(super) fn saving_to(first: HeldFile) -> io::Result<Self> {
        SummaryFile::holding(first).map(Self::new)
    }

    /// Whether the last save has all that a new one would.
    pub(super) fn is_current(&self, journal: &Journal) -> bool {
        lock(&self.file).saved == (journal.metadata(), self.plain_lines(&journal.checkpoint))
    }

    /// For a save that is not even tried.
    pub(super) fn skip_save(&mut self) {
        self.due = Instant::now() + LONGEST_PAUSE;
    }

    /// Saves on this thread. `taken` is a copy of the totals, if there is one already.
    pub(super) fn write(&mut self, taken: Option<Aggregates>, journal: &Journal) -> Result<()> {
        let outcome = self.save_here(self.version(taken, journal), journal);
        self.schedule(outcome)
    }

    /// `None` if the file has it already.
    fn version(&self, taken: Option<Aggregates>, journal: &Journal) -> Option<Version> {
        let lines = (journal.metadata(), self.plain_lines(&journal.checkpoint));
        let (file, max_size) = (lock(&self.file), journal.info.settings.max_size);
        (lines != file.saved || file.find().is_none()).then(|| Version {
            lines,
            aggregates: taken.unwrap_or_else(|| Aggregates::of(journal)),
            room: max_size.map_or(u64::MAX, |it| it.saturating_sub(file.len)),
        })
    }

    fn save_here(&self, version: Option<Version>, journal: &Journal) -> Outcome {
        version.map_or((Ok(()), Duration::ZERO), |it| {
            lock(&self.file).save(it, &journal.file)
        })
    }

    fn schedule(&mut self, (result, took): Outcome) -> Result<()> {
        let pause = match std::mem::take(&mut self.is_put_off) {
            true => Duration::ZERO,
            false => (self.started.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE),
        };
        self.due = Instant::now() + pause.max(took * PAUSE_PER_SAVE);
        result
    }

    /// Waits for the saver if more than so many saves are pending.
    fn complete_save(&mut self, most_pending: usize, journal: &mut Journal) {
        if let Some(outcome) = self.saver.as_mut().and_then(|it| it.complete(most_pending)) {
            self.conclude(outcome, journal);
            journal.share_metadata();
        }
    }

    fn conclude(&mut self, outcome: Outcome, journal: &mut Journal) {
        if let Err(error) = self.schedule(outcome) {
            if !std::mem::replace(&mut self.has_warned, true) {
                os::stderr::warn(format_args!(
                    "{error}; the totals are kept, and saving will be tried again"
                ));
            }
            journal.checkpoint.fail(&error.to_string());
            (self.has_failed, journal.checkpoint.complete) = (true, false);
        }
        journal.checkpoint.file_len = lock(&self.file).len;
        journal.write_checkpoint();
    }

    /// What a save would write after line 1. It leaves its copy of the totals in `taken`.
    pub(super) fn lines(&self, taken: &mut Option<Aggregates>, journal: &Journal) -> Vec<u8> {
        let aggregates = taken.get_or_insert_with(|| Aggregates::of(journal));
        [&self.plain_lines(&journal.checkpoint), aggregates.text()].concat()
    }

    pub(super) fn remove_file(&mut self) {
        let file = lock(&self.file);
        if file.find().is_some() {
            let _ = fs::remove_file(&file.path);
        }
    }

    /// A save writes everything, so one that succeeds makes up for any that failed.
    fn forget_failed_save(&mut self, journal: &mut Journal) {
        if std::mem::take(&mut self.has_failed) {
            journal.checkpoint.error = None;
        }
    }

    #[cold]
    fn note_gap(&mut self, gap: &Record, count: u64) {
        let first = self.gaps.entry(gap.head.site()).or_insert(Record {
            phase: Phase::Dropped { count: 0 },
            thread_name: None,
            ..*gap
        });
        if let Phase::Dropped { count: sum } = &mut first.phase {
            *sum = sum.saturating_add(count);
        }
    }

    /// The counter and dropped lines, which come before the aggregates.
    fn plain_lines(&self, checkpoint: &Checkpoint) -> Vec<u8> {
        let mut lines = Lines::default();
        (self.counters.values()).for_each(|counter| lines.add_counter(counter));
        (self.gaps.values()).for_each(|gap| self.encoder.record(&mut lines, gap, &[]));
        for (why, count) in Loss::ALL.into_iter().zip(checkpoint.losses_reported) {
            if count > 0 {
                lines.add_loss(why.reason(), count);
            }
        }
        lines.text.to_vec()
    }
}

fn lock(file: &Mutex<SummaryFile>) -> MutexGuard<'_, SummaryFile> {
    file.lock().unwrap_or_else(PoisonError::into_inner)
}
