//! The sink of trace mode, which writes every record, in either encoding.

pub mod capped;
mod parts;
mod threads;

use std::fs::File;
use std::io;
use std::sync::Arc;

use super::encoding::{BATCH_BYTES, Encoding};
use super::lines::Lines;
use super::output::{Appended, Output};
use super::whole::Whole;
use super::writer_thread::{Formatted, WriterThread};
use super::{CounterValue, Reach, RecordSink, SavedCounts, Sink};
use crate::collect::bare::Step;
use crate::collect::checkpoint::Checkpoint;
use crate::collect::decode::{Leaf, Record};
use crate::collect::folder::paths::format_of;
use crate::collect::journal::{Backlog, Batch, Journal};
use crate::collect::metadata::LINE_BYTES;
use crate::config::Declarations;
use scopestats_model::Site;
use scopestats_model::error::{Error, Result};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

/// So many batches may wait for the writer thread, which then seldom has to be woken.
const MOST_AHEAD: usize = 4;

#[derive(PartialEq)]
enum State {
    Live,
    /// A live run has met an error. Writing again after a hole would leave scopes unpaired, so its
    /// records are counted as dropped.
    Failed,
    /// In recovery an error must leave the buffers as they are.
    Resumed,
}

pub struct TraceSink {
    state: State,
    /// Where line 1 is, and where records go. Only a cap on the size sets the two apart.
    trace: Arc<Output>,
    output: Arc<Output>,
    /// Without one, the sink writes for itself.
    thread: Option<WriterThread>,
    encoding: Encoding,
    lines: Lines,
    spare_lines: Vec<Lines>,
    written_metadata: Vec<u8>,
}

impl Sink for TraceSink {
    type Resumed = Self;

    const TAKES_SERIES: bool = true;

    fn create(trace: Arc<HeldFile>, journal: &mut Journal) -> Result<Self> {
        let mut sink = Self::new(trace, State::Live);
        sink.write_metadata(journal)?;
        if sink.encoding.is_bulky() {
            sink.thread = WriterThread::spawn(sink.output.clone());
        }
        Ok(sink)
    }

    fn resume(
        trace: Arc<HeldFile>,
        journal: &mut Journal,
        saved: SavedCounts,
        damage: &mut Vec<String>,
    ) -> Result<Self> {
        let rewind = |file: &File| {
            journal.checkpoint = checkpoint_within(file, journal, saved, damage)?;
            journal.write_checkpoint();
            file.set_len(journal.checkpoint.file_len)
        };
        (trace.with(rewind)).map_err(Error::file("repair", trace.path()))?;
        Ok(Self::new(trace, State::Resumed))
    }

    fn thread_count(&self) -> u64 {
        self.thread.is_some().into()
    }

    fn add_site(&mut self, id: u32, site: &Site) {
        self.encoding.add_site(id, site);
    }

    fn declare(&mut self, declarations: &Declarations) {
        self.encoding.declare(declarations);
    }

    #[inline(always)]
    fn append(&mut self, record: &Record, values: &[u64]) {
        self.encoding.append(&mut self.lines, record, values);
    }

    #[inline(never)]
    fn append_leaves(&mut self, leaves: &[Leaf]) {
        self.encoding.append_leaves(&mut self.lines, leaves);
    }

    fn append_bare(&mut self, tid: u64, steps: &[Step]) {
        self.encoding.append_bare(&mut self.lines, tid, steps);
    }

    fn most_steps(&self) -> usize {
        self.encoding.most_steps()
    }

    fn append_counter(&mut self, counter: CounterValue) {
        self.encoding.append_counter(&mut self.lines, &counter);
    }

    fn append_loss(&mut self, reason: &'static str, count: u64) {
        self.encoding.append_loss(&mut self.lines, reason, count);
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.encoding.is_full(&self.lines)
    }

    fn commit(&mut self, batch: Batch, journal: &mut Journal) -> Result<()> {
        self.encoding.flush(&mut self.lines);
        if let Some(thread) = &mut self.thread
            && self.state == State::Live
            && (batch.backlog == Backlog::Large || batch.end.is_some() && thread.is_busy())
            && let Some(spare) = self.spare_lines.pop().or_else(allocate_lines)
        {
            let lines = std::mem::replace(&mut self.lines, spare);
            thread.submit(Formatted { batch, lines }, journal.checkpoint.file_len);
            return self.complete_writes(MOST_AHEAD, journal);
        }
        self.flush(journal)?;
        let (lines, len) = (std::mem::take(&mut self.lines), journal.checkpoint.file_len);
        let appended = (self.state != State::Failed).then(|| self.output.append(&lines.text, len));
        self.lines = self.complete(Formatted { batch, lines }, appended, journal)?;
        Ok(())
    }

    fn flush(&mut self, journal: &mut Journal) -> Result<()> {
        self.complete_writes(0, journal)
    }

    fn save(&mut self, _: Reach, journal: &mut Journal) -> Result<()> {
        (self.write_metadata(journal)).or_else(|error| self.fail(error, journal))
    }

    fn close(&mut self, journal: &mut Journal) -> Result<()> {
        self.output.trim(journal.checkpoint.file_len);
        (self.output.send()).or_else(|error| self.fail(error, journal))
    }
}

impl RecordSink for TraceSink {
    fn append_lines(&mut self, lines: &[u8]) {
        self.encoding.flush(&mut self.lines);
        self.lines.text.extend(lines);
    }
}

impl TraceSink {
    fn new(trace: Arc<HeldFile>, state: State) -> Self {
        let encoding = Encoding::new(format_of(trace.path()));
        let trace = Arc::new(Output::new(trace));
        Self {
            state,
            encoding,
            output: trace.clone(),
            trace,
            thread: None,
            lines: Lines::default(),
            spare_lines: Vec::new(),
            written_metadata: Vec::new(),
        }
    }

    fn write_metadata(&mut self, journal: &Journal) -> Result<()> {
        (self.trace).write_metadata(journal.share_metadata(), &mut self.written_metadata)
    }

    /// Commits the writer thread's finished batches, and waits until at most so many are left.
    fn complete_writes(&mut self, most_pending: usize, journal: &mut Journal) -> Result<()> {
        while let Some((write, appended)) =
            (self.thread.as_mut()).and_then(|thread| thread.complete(most_pending))
        {
            let emptied = self.complete(write, appended, journal)?;
            self.spare_lines.push(emptied);
        }
        Ok(())
    }

    /// Commits as much of a batch as reached the file. Returns its lines, emptied.
    fn complete(
        &mut self,
        Formatted { batch, mut lines }: Formatted,
        appended: Option<Appended>,
        journal: &mut Journal,
    ) -> Result<Lines> {
        let (records, bytes) = match appended {
            None => (0, 0),
            Some(Ok(())) => (batch.records, lines.text.len()),
            Some(Err((error, kept))) => {
                self.fail(error, journal)?;
                (kept.records, kept.len as usize)
            }
        };
        journal.commit(&batch, records, bytes);
        lines.clear();
        Ok(lines)
    }

    fn fail(&mut self, error: Error, journal: &mut Journal) -> Result<()> {
        match self.state {
            State::Resumed => return Err(error),
            State::Failed => return Ok(()),
            State::Live => self.state = State::Failed,
        }
        os::stderr::warn(format_args!(
            "{error}; later records are counted as dropped"
        ));
        journal.checkpoint.fail(&error.to_string());
        journal.checkpoint.complete = false;
        journal.share_metadata();
        journal.write_checkpoint();
        Ok(())
    }
}

fn allocate_lines() -> Option<Lines> {
    let mut lines = Lines::default();
    lines.text.try_reserve(BATCH_BYTES).then_some(lines)
}

/// The last checkpoint if the trace reaches it, and else one for the whole lines that it has.
fn checkpoint_within(
    trace: &File,
    journal: &Journal,
    counts: SavedCounts,
    damage: &mut Vec<String>,
) -> io::Result<Checkpoint> {
    let len = trace.metadata()?.len().max(LINE_BYTES as u64);
    let saved = journal.read_checkpoint();
    if let Some(saved) = saved.as_ref().filter(|it| it.file_len <= len) {
        return Ok(saved.clone());
    }
    let whole = Whole::of_trace(trace)?;
    let mut checkpoint = match saved {
        Some(mut saved) => {
            saved.go_back_to(whole.records);
            saved
        }
        None => Checkpoint::in_place_of_damaged(journal, counts, damage),
    };
    (checkpoint.file_len, checkpoint.written) = (whole.len, whole.records);
    Ok(checkpoint)
}
