//! A trace whose files stay within a size, because its oldest records go.
//!
//! No file can portably lose its start. So while the run is on, the trace has only its line 1, and
//! records go to `parts` beside it, of which the oldest is removed to make room. The stop, or
//! recovery, joins what is left to the trace. Without a cap, all goes straight to the trace.

use std::fs;
use std::io;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::parts::{Part, Parts};
use super::threads::Threads;
use super::{State, TraceSink};
use crate::collect::bare::{self, Step};
use crate::collect::checkpoint::{Checkpoint, Omission, TotalsPlace};
use crate::collect::decode::Record;
use crate::collect::journal::{Batch, Journal};
use crate::collect::metadata::LINE_BYTES;
use crate::collect::sink::flight::Replay;
use crate::collect::sink::output::Output;
use crate::collect::sink::summary::NO_ROOM;
use crate::collect::sink::text::LONGEST_FILL;
use crate::collect::sink::{CounterValue, Reach, RecordSink, SavedCounts, Sink};
use crate::collect::tally::Tally;
use crate::config::{Declarations, Mode};
use scopestats_model::error::{Error, Result};
use scopestats_model::{PartHeader, Site};
use scopestats_os as os;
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
    /// From this [position](Checkpoint::position) on, the records that saved totals lack can be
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

    fn thread_count(&self) -> u64 {
        self.trace.thread_count()
    }

    fn add_site(&mut self, id: u32, site: &Site) {
        self.trace.add_site(id, site);
    }

    fn declare(&mut self, declarations: &Declarations) {
        self.trace.declare(declarations);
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

    fn append_counter(&mut self, counter: CounterValue) {
        self.trace.append_counter(counter);
    }

    fn append_loss(&mut self, reason: &'static str, count: u64) {
        self.trace.append_loss(reason, count);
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

    fn flush(&mut self, journal: &mut Journal) -> Result<()> {
        self.trace.flush(journal)
    }

    fn save(&mut self, after: Reach, journal: &mut Journal) -> Result<()> {
        self.trace.save(after, journal)
    }

    fn close(&mut self, journal: &mut Journal) -> Result<()> {
        self.trace.close(journal)
    }
}

impl RecordSink for Capped {
    fn end_records(&mut self, journal: &mut Journal) -> Result<()> {
        self.trace.end_records(journal)?;
        (self.cap.as_mut()).map_or(Ok(()), |cap| cap.join(&mut self.trace, journal))
    }

    fn append_lines(&mut self, lines: &[u8]) {
        self.trace.append_lines(lines);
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

impl Cap {
    fn new(file: Arc<HeldFile>, parts: Parts) -> Self {
        Self {
            file,
            batch_bytes: (parts.part_bytes() / 2).min(1 << 30) as usize,
            parts,
            threads: Threads::default(),
            until_ns: None,
        }
    }

    #[inline(always)]
    fn note(&mut self, record: &Record, values: &[u64]) {
        self.threads.add(record, values);
        // The host's own time may lie anywhere.
        self.note_time(record.ts.filter(|_| !record.head.has_own_time()));
    }

    #[inline(always)]
    fn note_time(&mut self, ts: Option<u64>) {
        self.until_ns = self.until_ns.max(ts.map(|ts| ts.saturating_add(1)));
    }

    /// For a record that may be its thread's first in this part.
    #[cold]
    fn append_first(&mut self, trace: &mut TraceSink, record: &Record, values: &[u64]) {
        let thread_name = self
            .threads
            .enter(record.tid, record.thread_name.as_deref());
        self.note(record, values);
        trace.append(
            &Record {
                thread_name,
                ..*record
            },
            values,
        );
    }

    fn commit(
        &mut self,
        trace: &mut TraceSink,
        mut batch: Batch,
        journal: &mut Journal,
    ) -> Result<()> {
        trace.encoding.flush(&mut trace.lines);
        let bytes = trace.lines.text.len() as u64;
        progress(journal).until_ns = self.until_ns;
        let is_joined = progress(journal).joining.is_some();
        let fits = match is_joined {
            // Only the totals can still come in, since nothing can make room for records.
            true => batch.records == 0 && self.fits_in_trace(bytes, journal),
            false => self.make_room(bytes, trace, journal)?,
        };
        if !fits {
            trace.lines.clear();
            batch.leave_out(Omission::MaxSize, batch.records);
        }
        trace.commit(batch, journal)?;
        self.threads.forget_ended(journal);
        let Some(last) = self.parts.list.back_mut().filter(|_| !is_joined) else {
            return Ok(());
        };
        last.len = journal.checkpoint.file_len;
        let is_whole = last.len >= self.parts.part_bytes();
        match fits {
            _ if trace.state == State::Failed => Ok(()),
            false => self.start_afresh(trace, journal),
            true if is_whole => {
                (self.start_part(trace, journal)).or_else(|it| trace.fail(it, journal))
            }
            true => Ok(()),
        }
    }

    fn fits_in_trace(&self, bytes: u64, journal: &mut Journal) -> bool {
        let (totals, copies) = self.parts.totals;
        let beside = totals * copies.saturating_sub(1);
        let fits = journal.checkpoint.file_len + bytes + beside <= self.parts.max_size();
        if !fits && journal.checkpoint.totals == TotalsPlace::InTrace {
            journal
                .checkpoint
                .fail(&format!("{NO_ROOM}: they take {bytes} bytes"));
        }
        fits
    }

    /// Removes the oldest parts until the last can grow by `bytes`. False if even that is too little.
    fn make_room(
        &mut self,
        bytes: u64,
        trace: &mut TraceSink,
        journal: &mut Journal,
    ) -> Result<bool> {
        while !self.parts.have_room_for(bytes) {
            if self.parts.list.len() <= 1 {
                return Ok(false);
            }
            self.remove_oldest(trace, journal)?;
        }
        Ok(true)
    }

    /// It writes no checkpoint, which may already describe a batch that is not stored. Recovery goes
    /// by the parts that it finds.
    fn remove_oldest(&mut self, trace: &mut TraceSink, journal: &mut Journal) -> Result<()> {
        let oldest = self.parts.list.pop_front();
        self.count_removed(journal);
        // First, so that no reader takes the rest for the whole.
        trace.save(Reach::OneBatch, journal)?;
        oldest.inspect(|part| self.parts.remove(part));
        Ok(())
    }

    /// Brings the checkpoint into line with the parts that there are.
    fn count_removed(&self, journal: &mut Journal) {
        let (list, checkpoint) = (&self.parts.list, &mut journal.checkpoint);
        let Some(Part { header, .. }) = list.front() else {
            return;
        };
        let position = checkpoint.position();
        let removed = (header.records_before.saturating_sub(header.open_records)).min(position);
        checkpoint.left_out[Omission::MaxSize as usize] = removed;
        checkpoint.written = position - removed;
        let others = list.iter().rev().skip(1).map(|part| part.len);
        progress(journal).other_bytes = LINE_BYTES as u64 + others.sum::<u64>();
        progress(journal).kept_from_ns = header.from_ns;
    }

    /// Gives up all records so far.
    fn start_afresh(&mut self, trace: &mut TraceSink, journal: &mut Journal) -> Result<()> {
        if let Err(error) = self.start_part(trace, journal) {
            return trace.fail(error, journal);
        }
        while self.parts.list.len() > 1 {
            self.remove_oldest(trace, journal)?;
        }
        Ok(())
    }

    /// Comes between two batches.
    fn start_part(&mut self, trace: &mut TraceSink, journal: &mut Journal) -> Result<()> {
        let mut open_records = 0;
        for words in self.threads.start_part() {
            if trace.encoding.len(&trace.lines) < self.batch_bytes {
                open_records += Replay::new(journal).append_context(words.into_iter(), trace);
            }
        }
        trace.encoding.flush(&mut trace.lines);
        let mut open = trace.lines.text.to_vec();
        trace.lines.clear();
        // An end can be drawn without its begin, so they go if they would crowd out the records.
        let bytes = open.len() as u64;
        if open.len() > 3 * self.batch_bytes / 2 || !self.make_room(bytes, trace, journal)? {
            (open_records, open) = (0, Vec::new());
        }
        self.make_room(open.len() as u64 + PartHeader::MOST_ON_DISK, trace, journal)?;
        let header = PartHeader {
            records_before: journal.checkpoint.position(),
            from_ns: self.until_ns,
            open_records,
            open_bytes: open.len() as u64,
        };
        let file = self.parts.add(header, &open);
        let file = file.map_err(Error::file("add a part to", self.parts.folder()))?;
        self.write_to_last(file, trace, journal);
        Ok(())
    }

    fn write_to_last(&self, file: HeldFile, trace: &mut TraceSink, journal: &mut Journal) {
        trace.output = Arc::new(Output::without_preallocation(Arc::new(file)));
        if let Some(last) = self.parts.list.back() {
            (progress(journal).last, journal.checkpoint.file_len) = (last.number, last.len);
        }
        self.count_removed(journal);
        journal.write_checkpoint();
    }

    /// Moves each part to the trace's end. It may be killed at any point and run again.
    fn join(&mut self, trace: &mut TraceSink, journal: &mut Journal) -> Result<()> {
        let before = (journal.checkpoint.file_len, *progress(journal));
        if before.1.joining.is_none() {
            let last_len = std::mem::replace(&mut journal.checkpoint.file_len, LINE_BYTES as u64);
            (progress(journal).joining, progress(journal).other_bytes) = (Some((0, last_len)), 0);
            journal.write_checkpoint();
        }
        while let Some(part) = self.parts.list.pop_front() {
            let (at, wakeups) = (journal.checkpoint.file_len, &journal.file.wakeups);
            let copy = |file: &_| self.parts.copy(&part, file, at, || wakeups.note_progress());
            match self.file.with(copy) {
                Ok(bytes) => journal.checkpoint.file_len += bytes,
                Err(cause) => {
                    let _ = self.file.with(|file| file.set_len(at));
                    trace.fail(Error::file("write", self.file.path())(cause), journal)?;
                    if at == LINE_BYTES as u64 {
                        // Readers still find all records in the parts.
                        (journal.checkpoint.file_len, *progress(journal)) = before;
                        return Ok(());
                    }
                    let checkpoint = &mut journal.checkpoint;
                    let lost = checkpoint
                        .position()
                        .saturating_sub(part.header.records_before);
                    checkpoint.written -= lost;
                    checkpoint.dropped += lost;
                    self.parts.list.clear();
                }
            }
            if let Some((next, _)) = &mut progress(journal).joining {
                *next = part.number + 1;
            }
            journal.write_checkpoint();
            self.parts.remove(&part);
        }
        let _ = fs::remove_dir_all(self.parts.folder());
        trace.output = Arc::new(Output::without_preallocation(self.file.clone()));
        Ok(())
    }

    /// Brings a dead run's files and the journal's checkpoint into agreement.
    fn rewind(
        &mut self,
        trace: &mut TraceSink,
        journal: &mut Journal,
        counts: SavedCounts,
        damage: &mut Vec<String>,
    ) -> io::Result<()> {
        let Some(saved) = journal.read_checkpoint().filter(|it| it.cap.is_some()) else {
            let Some(last) = self.parts.list.back() else {
                // They were joined, so it is a trace like any other.
                let resumed = TraceSink::resume(self.file.clone(), journal, counts, damage);
                progress(journal).joining = Some((0, 0));
                return resumed.map(drop).map_err(io::Error::other);
            };
            journal.checkpoint = Checkpoint {
                file_len: last.header_len + last.header.open_bytes,
                written: last.header.records_before,
                totals: TotalsPlace::Beside,
                ..Checkpoint::in_place_of_damaged(journal, counts, damage)
            };
            progress(journal).last = last.number;
            let whole = self.parts.whole_of(last)?;
            journal.checkpoint.file_len += whole.len;
            journal.checkpoint.written += whole.records;
            return self.reopen_last(trace, journal);
        };
        journal.checkpoint = saved;
        let CapProgress {
            last,
            joining,
            until_ns,
            ..
        } = *progress(journal);
        self.until_ns = until_ns;
        let kept = joining.map_or(0, |(next, _)| next)..=last;
        let (kept, stale) = (self.parts.list.iter()).partition(|it| kept.contains(&it.number));
        self.parts.list = kept;
        stale.iter().for_each(|part| self.parts.remove(part));
        let Some((_, last_len)) = joining else {
            return self.reopen_last(trace, journal);
        };
        if let Some(part) = self.parts.list.back_mut() {
            part.len = part.len.min(last_len);
        }
        (self.file).with(|file| file.set_len(journal.checkpoint.file_len))
    }

    fn reopen_last(&mut self, trace: &mut TraceSink, journal: &mut Journal) -> io::Result<()> {
        let Some(mut last) = self.parts.list.pop_back() else {
            let checkpoint = &mut journal.checkpoint;
            checkpoint.dropped += std::mem::take(&mut checkpoint.written);
            checkpoint.fail("the parts of the trace were missing, and are counted as dropped");
            return Ok(());
        };
        let path = self.parts.path_of(&last);
        let file = os::file::open_regular(&path, true)?;
        if last.number == progress(journal).last && last.len >= journal.checkpoint.file_len {
            last.len = journal.checkpoint.file_len;
        } else {
            let whole = self.parts.whole_of(&last)?;
            last.len = last.header_len + last.header.open_bytes + whole.len;
            (journal.checkpoint).go_back_to(last.header.records_before + whole.records);
        }
        file.set_len(last.len)?;
        self.parts.list.push_back(last);
        self.write_to_last(HeldFile::hold(file, &path)?, trace, journal);
        Ok(())
    }
}
