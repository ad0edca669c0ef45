//! Finds what a dead run's parts hold.

use std::io;

use super::{Cap, CapProgress, progress};
use crate::collect::checkpoint::{Checkpoint, TotalsPlace};
use crate::collect::journal::Journal;
use crate::collect::sink::trace::TraceSink;
use crate::collect::sink::{SavedCounts, Sink};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

impl Cap {
    /// Brings a dead run's files and the journal's checkpoint into agreement.
    pub(super) fn rewind(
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
