//! Starts parts, removes the oldest, and joins the rest to the trace.

use std::fs;
use std::sync::Arc;

use super::{Cap, progress};
use crate::collect::checkpoint::{Omission, TotalsPlace};
use crate::collect::decode::Record;
use crate::collect::journal::{Batch, Journal};
use crate::collect::metadata::LINE_BYTES;
use crate::collect::sink::flight::Replay;
use crate::collect::sink::output::Output;
use crate::collect::sink::summary::NO_ROOM;
use crate::collect::sink::trace::parts::{Part, Parts};
use crate::collect::sink::trace::threads::Threads;
use crate::collect::sink::trace::{State, TraceSink};
use crate::collect::sink::{Reach, Sink};
use scopestats_model::PartHeader;
use scopestats_model::error::{Error, Result};
use scopestats_os::file::HeldFile;

impl Cap {
    pub(super) fn new(file: Arc<HeldFile>, parts: Parts) -> Self {
        Self {
            file,
            batch_bytes: (parts.part_bytes() / 2).min(1 << 30) as usize,
            parts,
            threads: Threads::default(),
            until_ns: None,
        }
    }

    #[inline(always)]
    pub(super) fn note(&mut self, record: &Record, values: &[u64]) {
        self.threads.add(record, values);
        // The host's own time may lie anywhere.
        self.note_time(record.ts.filter(|_| !record.head.has_own_time()));
    }

    #[inline(always)]
    pub(super) fn note_time(&mut self, ts: Option<u64>) {
        self.until_ns = self.until_ns.max(ts.map(|ts| ts.saturating_add(1)));
    }

    /// For a record that may be its thread's first in this part.
    #[cold]
    pub(super) fn append_first(&mut self, trace: &mut TraceSink, record: &Record, values: &[u64]) {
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

    pub(super) fn commit(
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
    pub(super) fn make_room(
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
    pub(super) fn start_afresh(
        &mut self,
        trace: &mut TraceSink,
        journal: &mut Journal,
    ) -> Result<()> {
        if let Err(error) = self.start_part(trace, journal) {
            return trace.fail(error, journal);
        }
        while self.parts.list.len() > 1 {
            self.remove_oldest(trace, journal)?;
        }
        Ok(())
    }

    /// Comes between two batches.
    pub(super) fn start_part(
        &mut self,
        trace: &mut TraceSink,
        journal: &mut Journal,
    ) -> Result<()> {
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

    pub(super) fn write_to_last(
        &self,
        file: HeldFile,
        trace: &mut TraceSink,
        journal: &mut Journal,
    ) {
        trace.output = Arc::new(Output::without_preallocation(Arc::new(file)));
        if let Some(last) = self.parts.list.back() {
            (progress(journal).last, journal.checkpoint.file_len) = (last.number, last.len);
        }
        self.count_removed(journal);
        journal.write_checkpoint();
    }

    /// Moves each part to the trace's end. It may be killed at any point and run again.
    pub(super) fn join(&mut self, trace: &mut TraceSink, journal: &mut Journal) -> Result<()> {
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
}
