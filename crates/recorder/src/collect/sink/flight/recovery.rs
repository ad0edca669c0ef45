//! Writes the history that a dead run has left, exactly once.
//!
//! What the saved totals count goes before them in the trace, and the rest after them, where readers
//! add it to them. So a kill costs the totals nothing, if the history reaches back to the last save.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::history::Block;
use super::replay::{Place, Replay, counted};
use crate::collect::checkpoint::Omission;
use crate::collect::decode::Record;
use crate::collect::journal::{Batch, Journal};
use crate::collect::sink::Sink;
use crate::ring::RingFile;
use scopestats_model::error::Result;

/// The history's part of the checkpoint.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct HistoryProgress {
    /// The latest write, whose blocks may not have been freed.
    written: Option<Written>,
    recovery: Option<Recovery>,
}

impl HistoryProgress {
    pub fn is_empty(&self) -> bool {
        self.written.is_none() && self.recovery.is_none()
    }
}

/// A chain is in the trace up to this block.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Written {
    pub buffer: usize,
    pub ordinal: u64,
    /// Otherwise the next block follows on, and its context is in the trace too.
    pub is_whole: bool,
}

impl Written {
    /// `sink` has been given so many records of the history since its last commit.
    pub fn commit(self, records: u64, sink: &mut impl Sink, journal: &mut Journal) -> Result<()> {
        journal.checkpoint.history.written = Some(self);
        commit(records, sink, journal)
    }
}

fn commit(records: u64, sink: &mut impl Sink, journal: &mut Journal) -> Result<()> {
    let mut batch = Batch::default();
    batch.take_back(Omission::Flight, records);
    sink.commit(batch, journal)
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Recovery {
    /// The run's total at the last save.
    saved: u64,
    /// How many lines of the saved and of the unsaved part are in the trace.
    done: [u64; 2],
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Saved,
    Unsaved,
}

/// Writes what the totals count, which were saved at the total `saved`. Returns how many records
/// are left for [`write_unsaved`].
pub fn write_saved(saved: u64, sink: &mut impl Sink, journal: &mut Journal) -> Result<u64> {
    let done = [0; 2];
    (journal.checkpoint.history.recovery).get_or_insert(Recovery { saved, done });
    write(Part::Saved, sink, journal)?;
    let mut unsaved = 0;
    visit(Part::Unsaved, journal, &mut |record, _, _| {
        unsaved += counted(record);
        Ok(())
    })?;
    Ok(unsaved)
}

pub fn write_unsaved(sink: &mut impl Sink, journal: &mut Journal) -> Result<()> {
    write(Part::Unsaved, sink, journal)?;
    // The total rises from here on, and would make an uncommitted batch look committed.
    journal.checkpoint.history.recovery = None;
    journal.write_checkpoint();
    Ok(())
}

fn write(part: Part, sink: &mut impl Sink, journal: &mut Journal) -> Result<()> {
    let (mut lines, mut records) = (0, 0);
    visit(part, journal, &mut |record, values, journal| {
        lines += 1;
        let recovery = journal.checkpoint.history.recovery.as_mut();
        let Some(done) = recovery
            .map(|it| &mut it.done[part as usize])
            .filter(|it| **it < lines)
        else {
            return Ok(());
        };
        *done = lines;
        // A capped run's totals must count these, since they may have to go.
        if part == Part::Unsaved {
            journal.tally.lock().add(record, values);
        }
        sink.append(record, values);
        records += counted(record);
        match sink.is_full() {
            true => commit(std::mem::take(&mut records), sink, journal),
            false => Ok(()),
        }
    })?;
    match lines {
        0 => Ok(()),
        _ => commit(records, sink, journal),
    }
}

type Visit<'a> = &'a mut dyn FnMut(&Record, &[u64], &mut Journal) -> Result<()>;

/// Goes through a part's records, in the same order each time.
fn visit(part: Part, journal: &mut Journal, take: Visit) -> Result<()> {
    let file: Arc<RingFile> = journal.file.clone();
    let HistoryProgress { written, recovery } = journal.checkpoint.history.clone();
    let Some((history, Recovery { saved, .. })) = file.history().zip(recovery) else {
        return Ok(());
    };
    let written_of = |block: &Block| written.filter(|it| it.buffer == block.buffer);
    let is_unwritten =
        |block: &Block| written_of(block).is_none_or(|it| block.ordinal > it.ordinal);
    let mut blocks = Vec::from_iter(Block::all(history).filter(is_unwritten));
    blocks.sort_by_key(|it| (it.buffer, it.ordinal));
    for chain in blocks.chunk_by(|one, next| one.buffer == next.buffer) {
        let follows_on = written_of(&chain[0]).is_some_and(|it| !it.is_whole);
        let part_of = |place| match place {
            Place::Batch(total) if total >= saved => Some(Part::Unsaved),
            Place::FirstContext if follows_on => None,
            _ => Some(Part::Saved),
        };
        let (mut replay, mut outcome) = (Replay::new(journal), Ok(()));
        for block in chain.iter().skip_while(|it| !it.has_context()) {
            let is_whole = replay.read(block.words, |record, values, place| {
                if outcome.is_ok() && part_of(place) == Some(part) {
                    outcome = take(record, values, journal);
                }
            });
            if !is_whole {
                (journal.checkpoint).fail_for_damage("some of its history is unreadable");
                break;
            }
        }
        outcome?;
    }
    Ok(())
}
