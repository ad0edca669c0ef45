//! The sink of summary mode, which saves the run's totals from time to time.
//!
//! Each version of the trace is written beside it and then renamed over it, so a reader, or a kill,
//! always finds a whole one. A record that has left its buffer is in memory alone until the next
//! save. So a buffer is left as it is while it has room, and recovery counts what was taken and not
//! saved as dropped.
//!
//! Saves have a thread of their own, so that a slow disk holds up neither the hooks nor a host that
//! asks for its summary.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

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
use crate::ring::{Loss, RingFile};
use scopestats_analysis::{Totals, write_aggregates};
use scopestats_model::error::{Error, Result};
use scopestats_model::{Catalog, Site};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

/// A young run is saved after each quarter of its age, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// With very many sites the pause grows, so that saving takes at most this part of the time.
const PAUSE_PER_SAVE: u32 = 20;
/// A buffer is read once this part of it is used, which is before its thread wakes the collector.
const IDLE_PART: u64 = 8;

pub(super) const NO_ROOM: &str =
    "the totals have grown, and --scope-stats-max-size has no room for them";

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
            match (self.version(journal), &mut self.saver) {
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
        let mut file = SummaryFile::new(&first)?;
        file._current = Some(first);
        Ok(Self::new(file))
    }

    /// Whether the last save has all that a new one would.
    pub(super) fn is_current(&self, journal: &Journal) -> bool {
        lock(&self.file).saved == (journal.metadata(), self.plain_lines(&journal.checkpoint))
    }

    /// For a save that is not even tried.
    pub(super) fn skip_save(&mut self) {
        self.due = Instant::now() + LONGEST_PAUSE;
    }

    /// Saves on this thread.
    pub(super) fn write(&mut self, journal: &Journal) -> Result<()> {
        let outcome = self.save_here(self.version(journal), journal);
        self.schedule(outcome)
    }

    /// `None` if the file has it already.
    fn version(&self, journal: &Journal) -> Option<Version> {
        let (lines, began) = (
            (journal.metadata(), self.plain_lines(&journal.checkpoint)),
            Instant::now(),
        );
        let (file, max_size) = (lock(&self.file), journal.info.settings.max_size);
        (lines != file.saved || file.find().is_none()).then(|| {
            let (totals, catalog) = journal.tally.lock().copy();
            Version {
                lines,
                totals,
                catalog,
                began,
                room: max_size.map_or(u64::MAX, |it| it.saturating_sub(file.len)),
            }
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

    /// What a save would write after line 1.
    pub(super) fn lines(&self, journal: &Journal) -> Vec<u8> {
        let (mut lines, (totals, catalog)) = (
            self.plain_lines(&journal.checkpoint),
            journal.tally.lock().copy(),
        );
        write_aggregates(&mut lines, &totals, &catalog).expect("memory takes all");
        lines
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

pub(super) fn draft_beside(trace: &Path) -> PathBuf {
    trace.with_extension("draft")
}

fn lock(file: &Mutex<SummaryFile>) -> MutexGuard<'_, SummaryFile> {
    file.lock().unwrap_or_else(PoisonError::into_inner)
}

/// All that one save writes.
struct Version {
    /// Line 1, and the plain lines.
    lines: (Vec<u8>, Vec<u8>),
    totals: Totals,
    catalog: Arc<Catalog>,
    began: Instant,
    /// What a cap on the size leaves beside the current version.
    room: u64,
}

/// With how long the save took.
type Outcome = (Result<()>, Duration);

struct SummaryFile {
    path: PathBuf,
    /// The device and inode of the current version.
    identity: (u64, u64),
    /// Keeps that inode from passing to another file.
    _current: Option<HeldFile>,
    len: u64,
    /// Line 1 and the plain lines of the current version. The aggregates change only with them.
    saved: (Vec<u8>, Vec<u8>),
}

impl SummaryFile {
    fn new(first: &HeldFile) -> io::Result<Self> {
        Ok(Self {
            path: first.path().into(),
            identity: identity(&first.with(fs::File::metadata)?),
            _current: None,
            len: LINE_BYTES as u64,
            saved: Default::default(),
        })
    }

    /// The current version, unless its name has passed to another run.
    fn find(&self) -> Option<fs::Metadata> {
        let found = fs::symlink_metadata(&self.path).ok();
        found.filter(|it| identity(it) == self.identity)
    }

    fn save(&mut self, version: Version, rings: &RingFile) -> Outcome {
        let began = version.began;
        let replaced = self.replace(version, rings);
        (
            replaced.map_err(Error::file("write", &self.path)),
            began.elapsed(),
        )
    }

    fn replace(&mut self, version: Version, rings: &RingFile) -> io::Result<()> {
        let Version {
            lines,
            totals,
            catalog,
            room,
            ..
        } = version;
        let current = self
            .find()
            .ok_or_else(|| io::Error::other("it has been removed"))?;
        let path = draft_beside(&self.path);
        let _ = fs::remove_file(&path);
        let draft = HeldFile::create(&path, current.mode() & 0o777)?;
        let finish = || {
            let mut out = BufWriter::with_capacity(
                64 << 10,
                Draft {
                    file: &draft,
                    rings,
                    len: 0,
                    room,
                },
            );
            let mut first = lines.0.clone();
            first.resize(LINE_BYTES - 1, b' ');
            out.write_all(&[&first[..], b"\n", &lines.1].concat())?;
            write_aggregates(&mut out, &totals, &catalog)?;
            out.flush()?;
            let written = draft.with(fs::File::metadata)?;
            fs::rename(&path, &self.path).map(|()| written)
        };
        let written = finish().inspect_err(|_| _ = draft.remove())?;
        (self.identity, self.len) = (identity(&written), written.len());
        (self._current, self.saved) = (Some(draft), lines);
        Ok(())
    }
}

fn identity(file: &fs::Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Tells waiting threads that the collector is at work, however long a save takes.
struct Draft<'a> {
    file: &'a HeldFile,
    rings: &'a RingFile,
    len: u64,
    room: u64,
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.len + bytes.len() as u64 > self.room {
            return Err(io::Error::other(NO_ROOM));
        }
        self.rings.wakeups.note_progress();
        let written = self.file.with(|file| file.write_at(bytes, self.len))?;
        self.len += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
