//! Reads the records of one chain of the history.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::history::Mark;
use crate::collect::clock::RunClock;
use crate::collect::decode::{Decoder, Phase, Record};
use crate::collect::journal::Journal;
use crate::collect::sink::Sink;
use crate::ring::{Cursor, Entry};

/// Where a record is in its chain.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// It stands in for all that came before.
    FirstContext,
    /// It repeats what has been read.
    LaterContext,
    /// The run had this total before the batch.
    Batch(u64),
}

pub struct Replay {
    decoder: Decoder,
    clock: RunClock,
    place: Place,
    /// Batches from this total on were never committed.
    total: u64,
}

impl Replay {
    pub fn new(journal: &Journal) -> Self {
        Self {
            decoder: Decoder::new(Cursor::default()),
            clock: RunClock::of_converted_times(&journal.info.clock),
            place: Place::FirstContext,
            total: journal.checkpoint.total(),
        }
    }

    /// Takes the chain's next block, from one that has a context on. False if it is damaged.
    #[inline(always)]
    pub fn read(
        &mut self,
        mut words: &[AtomicU64],
        mut take: impl FnMut(&Record, &[u64], Place),
    ) -> bool {
        while let Some(first) = words.first() {
            let Some(entry) = Entry::read(words) else {
                self.place = match Mark::read(first.load(Relaxed)) {
                    None => return false,
                    Some((_, total)) if total >= self.total => Place::LaterContext,
                    Some((Mark::Records, total)) => Place::Batch(total),
                    Some((Mark::Context, _)) if self.place == Place::FirstContext => self.place,
                    Some((Mark::Context, _)) => Place::LaterContext,
                };
                words = &words[1..];
                continue;
            };
            words = &words[entry.word_count() as usize..];
            self.decoder.cursor.lost_reported = 0;
            if self.place != Place::LaterContext
                && let Some(record) = self.decoder.decode(&entry, &mut self.clock)
            {
                take(&record, entry.values(), self.place);
            }
        }
        true
    }

    /// Returns how many of the records count in `total`.
    pub fn append(&mut self, words: &[AtomicU64], sink: &mut impl Sink) -> u64 {
        let mut records = 0;
        self.read(words, |record, values, _| {
            sink.append(record, values);
            records += counted(record);
        });
        records
    }

    /// The same for a context that is in no block.
    pub fn append_context(
        &mut self,
        words: impl Iterator<Item = u64>,
        sink: &mut impl Sink,
    ) -> u64 {
        self.append(&Vec::from_iter(words.map(AtomicU64::new)), sink)
    }
}

/// 1 for a record that counts in `total`.
pub fn counted(record: &Record) -> u64 {
    (!matches!(record.phase, Phase::Dropped { .. })).into()
}
