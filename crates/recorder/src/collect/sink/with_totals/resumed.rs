//! Recovery of a run with a cap on its size.
//!
//! What is left in its buffers may be far more than the cap, so it can't simply follow the totals.
//! The totals are read back instead, and the run then goes on as if it were alive.

use std::fs;
use std::path::Path;

use super::{Saved, WithTotals, write_saved_history};
use crate::collect::checkpoint::Omission;
use crate::collect::journal::Journal;
use crate::collect::sink::Sink;
use crate::collect::sink::flight::recovery as history;
use crate::collect::sink::summary::{SummarySink, draft_beside};
use crate::collect::sink::trace::capped::Capped;
use scopestats_analysis::Accumulator;
use scopestats_model::error::{Error, Result};
use scopestats_model::{Catalog, UNSAVED, totals_beside};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

/// Reads the totals beside a trace, and adds the trace's records but for so many at its start. The
/// command does that for the recorder, which has no reader.
pub type ReadTotals<'a> = &'a dyn Fn(&Path, u64, &mut Catalog) -> Option<Accumulator>;

impl WithTotals<Capped> {
    pub fn resumed(records: Capped, trace: &Path) -> Result<Self> {
        let path = totals_beside(trace);
        let _ = fs::remove_file(draft_beside(trace));
        let file = match os::file::open_regular(&path, true) {
            Ok(file) => HeldFile::hold(file, &path),
            Err(_) => HeldFile::create(&path, 0o666),
        };
        let totals = file.and_then(SummarySink::saving_to);
        Ok(Self {
            records,
            totals: totals.map_err(Error::file("open", &path))?,
            has_warned: false,
            saved_at: 0,
        })
    }

    /// Brings the tally up to the ring buffers. It must know the sites. This may be killed at any
    /// point and run again.
    pub fn catch_up(
        &mut self,
        trace: &Path,
        read: ReadTotals,
        journal: &mut Journal,
    ) -> Result<()> {
        let saved = Saved::beside(trace, journal);
        (self.records).note_totals(fs::metadata(totals_beside(trace)).map_or(0, |it| it.len()));
        let addable_from = match journal.checkpoint.cap.and_then(|it| it.addable_from) {
            Some(position) => position,
            None => self.settle_selection(&saved, journal)?,
        };
        self.saved_at = saved.position().max(addable_from);
        // After a hole in the records, readers say how many the totals lack.
        let removed = journal.checkpoint.left_out[Omission::MaxSize as usize];
        let counted = self.saved_at.checked_sub(removed).unwrap_or(u64::MAX);
        let mut tally = journal.tally.lock();
        (tally.take_over(&journal.declarations, |catalog| {
            read(trace, counted, catalog)
        }))
        .ok_or_else(|| Error::refused(format!("cannot read {trace:?} with its totals")))?;
        self.records.recall(&tally);
        drop(tally);
        history::write_unsaved(self, journal)
    }

    /// Counts what another selection has lost, after which every record is one that the totals lack.
    fn settle_selection(&mut self, saved: &Saved, journal: &mut Journal) -> Result<u64> {
        let batch = write_saved_history(saved, &mut self.records, journal)?;
        if batch.lost > 0 {
            self.records.append_loss(UNSAVED, batch.lost);
        }
        let position = journal.checkpoint.position();
        journal.checkpoint.cap.get_or_insert_default().addable_from = Some(position);
        self.records.commit(batch, journal).map(|()| position)
    }
}

impl Saved {
    /// What the checkpoint's position was.
    fn position(&self) -> u64 {
        let never_stored = [Omission::Flight, Omission::MinDuration].map(Omission::reason);
        let counts = never_stored
            .into_iter()
            .filter_map(|it| self.left_out.get(it));
        counts.fold(self.total.saturating_sub(self.dropped), |rest, &it| {
            rest.saturating_sub(it)
        })
    }
}
