//! The faster way for a series of scopes with nothing inside them, which is what a flood consists of.

use super::{BATCH_BYTES, BATCH_RECORDS, Drain};
use crate::collect::decode::{Decoder, Phase, Record};
use crate::collect::tally::Tally;
use crate::ring::{Consumer, Entry, Kind};

impl Drain {
    /// Returns whether `entry` starts such a series, and some of it was taken.
    #[inline(always)]
    pub(super) fn take_leaves(
        &mut self,
        tally: &mut Tally,
        entry: Entry,
        ring: &Consumer,
        published: u64,
        decoder: &mut Decoder,
    ) -> bool {
        let position = decoder.cursor.position;
        let after = |position| Some(entry.leaf_like(ring, position, published)?.1);
        // One alone is not worth the preparation.
        let is_series = entry.kind == Kind::Begin && after(position).and_then(after).is_some();
        if !is_series
            || decoder.holds_name()
            || self.encoder.is_excess(entry.head, entry.values().len())
        {
            return false;
        }
        let end = published.min(position + BATCH_RECORDS * entry.word_count());
        let (batch, encoder, times) = (&mut self.batch, &self.encoder, &mut self.times);
        let tid = decoder.cursor.tid;
        let records = match self.summary {
            Some(_) => tally.add_leaves(entry, ring, end, decoder, times, |_, _| true),
            None => tally.add_leaves(
                entry,
                ring,
                end,
                decoder,
                times,
                #[inline(always)]
                |[first, last], [began, ended]| {
                    let record = |phase, ts| Record {
                        phase,
                        head: first.head,
                        tid,
                        ts,
                        thread_name: None,
                    };
                    let dur = ended.zip(began).map(|(ended, began)| ended - began);
                    let unwound = false;
                    encoder.line(batch, &record(Phase::Begin, began), first.values());
                    encoder.line(
                        batch,
                        &record(Phase::End { dur, unwound }, ended),
                        last.values(),
                    );
                    batch.text.len() < BATCH_BYTES
                },
            ),
        };
        batch.records += records;
        records > 0
    }
}
