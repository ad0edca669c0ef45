//! A run that has exact totals for all of its records, and keeps only a selection of them.
//!
//! While the run is on, its totals are saved beside the trace, as summary mode would save them. The
//! stop, or recovery, appends them to the trace and removes that file. The totals count all records
//! that come before them in the trace, and none that come after.
//!
//! A selection is a [`RecordSink`] around another, as in `WithTotals<Flight<TraceSink>>`. It passes
//! on the records that it keeps, now or later, and accounts for the others with
//! [`Batch::leave_out`] and [`Batch::take_back`] before it passes the batch on. That is all: line 1,
//! the commands and recovery are the same for every selection.

pub mod resumed;

use std::collections::BTreeMap;
use std::fs;
use std::io::Cursor;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;

use super::flight::recovery as history;
use super::forward::forward;
use super::summary::{Aggregates, NO_ROOM, SummarySink, draft_beside};
use super::{CounterValue, Reach, RecordSink, SavedCounts, Sink};
use crate::collect::bare::Step;
use crate::collect::checkpoint::{Omission, TotalsPlace};
use crate::collect::decode::{Leaf, Record};
use crate::collect::journal::{Batch, Journal};
use crate::collect::metadata::{self, LINE_BYTES};
use crate::collect::tagged::Tagged;
use crate::config::Declarations;
use scopestats_analysis::{Totals, write_aggregates};
use scopestats_model::error::{Error, Result};
use scopestats_model::{Catalog, Site, UNSAVED, totals_beside};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

pub struct WithTotals<S> {
    records: S,
    /// It is given no records, so it has no lines for gaps: those are among the records.
    totals: SummarySink,
    has_warned: bool,
    /// The [position](crate::collect::checkpoint::Checkpoint::position) of the last save.
    saved_at: u64,
}

impl<S: RecordSink> Sink for WithTotals<S> {
    type Resumed = S::Resumed;

    forward!(records: thread_count, add_site, declare, start_batch, most_steps, flush);

    fn create(trace: Arc<HeldFile>, journal: &mut Journal) -> Result<Self> {
        journal.checkpoint.totals = TotalsPlace::Beside;
        journal.write_checkpoint();
        let path = totals_beside(trace.path());
        let records = S::create(trace, journal)?;
        let _ = fs::remove_file(&path);
        let totals = HeldFile::create(&path, 0o666).and_then(SummarySink::saving_to);
        Ok(Self {
            totals: totals.map_err(Error::file("create", &path))?,
            records,
            has_warned: false,
            saved_at: 0,
        })
    }

    /// [`recover`] does the rest.
    fn resume(
        trace: Arc<HeldFile>,
        journal: &mut Journal,
        saved: SavedCounts,
        damage: &mut Vec<String>,
    ) -> Result<S::Resumed> {
        S::resume(trace, journal, saved, damage)
    }

    #[inline(always)]
    fn append(&mut self, record: &Record, values: &[u64]) {
        self.records.append(record, values);
    }

    #[inline(always)]
    fn append_leaves(&mut self, leaves: &[Leaf]) {
        self.records.append_leaves(leaves);
    }

    #[inline(always)]
    fn append_bare(&mut self, tid: u64, steps: &[Step]) {
        self.records.append_bare(tid, steps);
    }

    fn append_tagged(&mut self, tid: u64, leaves: &[Tagged]) {
        self.records.append_tagged(tid, leaves);
    }

    fn append_counter(&mut self, counter: CounterValue) {
        self.totals.append_counter(counter.clone());
        self.records.append_counter(counter);
    }

    /// The totals take the sums from the checkpoint.
    fn append_loss(&mut self, _: &'static str, _: u64) {}

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.records.is_full()
    }

    fn commit(&mut self, batch: Batch, journal: &mut Journal) -> Result<()> {
        self.records.commit(batch, journal)?;
        // Recovery adds the records since the last save to the totals, so those must not go.
        let is_addable = (journal.checkpoint.cap).is_some_and(|it| it.addable_from.is_some());
        if is_addable && (self.records.capped()).is_some_and(|it| it.is_near_removal(self.saved_at))
        {
            self.save_totals(journal)?;
        }
        Ok(())
    }

    fn wants_everything(&self) -> bool {
        self.totals.wants_everything() || self.records.wants_everything()
    }

    /// The totals come first, so that they count whatever the selection then writes.
    fn save(&mut self, after: Reach, journal: &mut Journal) -> Result<()> {
        if after == Reach::Everything {
            self.save_totals(journal)?;
        }
        self.records.save(after, journal)?;
        if journal.checkpoint.totals == TotalsPlace::InTrace {
            self.totals.remove_file();
        }
        Ok(())
    }

    fn close(&mut self, journal: &mut Journal) -> Result<()> {
        let mut taken = None;
        self.make_room(&mut taken, journal)?;
        self.records.end_records(journal)?;
        let lines = self.totals.lines(&mut taken, journal);
        append_totals(&mut self.records, &lines, Batch::default(), journal)?;
        self.records.close(journal)
    }
}

impl<S: RecordSink> WithTotals<S> {
    fn save_totals(&mut self, journal: &mut Journal) -> Result<()> {
        if journal.checkpoint.totals != TotalsPlace::Beside {
            return Ok(());
        }
        self.saved_at = journal.checkpoint.position();
        let mut taken = None;
        let saved = match self.totals.is_current(journal) || self.make_room(&mut taken, journal)? {
            true => self.totals.write(taken, journal),
            false => Err(Error::refused(format!("{NO_ROOM} twice"))),
        };
        // It does not fail the run, since the stop puts the totals into the trace.
        if let Err(error) = saved
            && !std::mem::replace(&mut self.has_warned, true)
        {
            os::stderr::warn(format_args!("{error}; a crash would lose the totals"));
        }
        Ok(())
    }

    /// False if a cap on the size leaves no room for a save. The last one is then removed.
    fn make_room(&mut self, taken: &mut Option<Aggregates>, journal: &mut Journal) -> Result<bool> {
        let Some(capped) = self.records.capped() else {
            return Ok(true);
        };
        let bytes = LINE_BYTES + self.totals.lines(taken, journal).len();
        let has_room = capped.make_room_for_totals(bytes as u64, journal)?;
        if !has_room {
            self.totals.remove_file();
            self.totals.skip_save();
        }
        Ok(has_room)
    }
}

fn append_totals(
    sink: &mut impl RecordSink,
    lines: &[u8],
    batch: Batch,
    journal: &mut Journal,
) -> Result<()> {
    sink.append_lines(lines);
    journal.checkpoint.totals = TotalsPlace::InTrace;
    sink.commit(batch, journal)?;
    if journal.checkpoint.error.is_some() && !journal.is_resumed {
        journal.checkpoint.totals = TotalsPlace::Beside;
    }
    Ok(())
}

/// A dead run's totals, as they were last saved.
#[derive(Default, Deserialize)]
struct Saved {
    pid: u32,
    start_unix_ns: u64,
    total: u64,
    dropped: u64,
    #[serde(default, rename = "_left_out")]
    left_out: BTreeMap<String, u64>,
    #[serde(skip)]
    lines: Vec<u8>,
}

impl Saved {
    /// Without a save, they count nothing. They have lines even so, since readers count only the
    /// records that come after those.
    fn beside(trace: &Path, journal: &Journal) -> Self {
        let saved = Self::read(&totals_beside(trace), journal);
        (saved.filter(|it| !it.lines.is_empty())).unwrap_or_else(|| {
            let mut empty = Self::default();
            write_aggregates(&mut empty.lines, &Totals::default(), &Catalog::default())
                .expect("memory takes all");
            empty
        })
    }

    fn read(path: &Path, journal: &Journal) -> Option<Self> {
        let text = std::io::read_to_string(os::file::open_regular(path, false).ok()?).ok()?;
        let saved: Self = metadata::read(Cursor::new(&text))?;
        let lines = text.as_bytes().get(LINE_BYTES..)?.into();
        ((saved.pid, saved.start_unix_ns) == (journal.info.pid, journal.info.start_unix_ns))
            .then_some(Self { lines, ..saved })
    }
}

/// Writes the part of a dead run's history that its totals count. Returns a batch that counts what
/// the kill has cost.
fn write_saved_history(
    saved: &Saved,
    sink: &mut impl Sink,
    journal: &mut Journal,
) -> Result<Batch> {
    let in_history = history::write_saved(saved.total, sink, journal)?;
    let (checkpoint, mut left_out) = (&journal.checkpoint, journal.checkpoint.left_out);
    let in_flight = &mut left_out[Omission::Flight as usize];
    *in_flight = in_flight.saturating_sub(in_history);
    let taken = (checkpoint.total() - checkpoint.dropped).saturating_sub(in_history);
    let mut unsaved = taken.saturating_sub(saved.total.saturating_sub(saved.dropped));
    // Those that are in neither the totals nor the trace are no longer left out, but lost.
    let mut batch = Batch::default();
    for why in [Omission::Flight, Omission::MinDuration] {
        let lost = unsaved.min(left_out[why as usize]);
        batch.left_out[why as usize] -= lost.cast_signed();
        (batch.lost, unsaved) = (batch.lost + lost, unsaved - lost);
    }
    Ok(batch)
}

/// Moves a dead run's totals into its trace, if it has any. The records that are still in its
/// buffers then follow. `sink` must know the sites. It may be killed at any point and run again.
pub fn recover(sink: &mut impl RecordSink, trace: &Path, journal: &mut Journal) -> Result<()> {
    if journal.checkpoint.totals == TotalsPlace::Beside {
        let saved = Saved::beside(trace, journal);
        let batch = write_saved_history(&saved, sink, journal)?;
        sink.append_lines(&saved.lines);
        if batch.lost > 0 {
            sink.append_loss(UNSAVED, batch.lost);
        }
        append_totals(sink, &[], batch, journal)?;
    }
    if journal.checkpoint.totals == TotalsPlace::InTrace {
        history::write_unsaved(sink, journal)?;
        let _ = fs::remove_file(draft_beside(trace));
        let _ = fs::remove_file(totals_beside(trace));
    }
    Ok(())
}
