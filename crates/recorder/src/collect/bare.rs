//! Bare records: the begins and ends of scopes, with a time and no values.
//!
//! Most programs record little else. So the reader decodes a few hundred into [`Step`]s, and the
//! tally and the sink each take those in a loop that is small enough for the registers.

use super::clock::RunClock;
use super::decode::{Decoder, Phase, Record};
use crate::abi::SCOPESTATS_ABSENT;
use crate::ring::{Entries, Entry, EntryKind, Head};

/// So many fit in the first-level cache beside their entries and the start of their text.
pub const MOST_STEPS: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Begin,
    End,
    /// Both records of a scope that has nothing inside it.
    Leaf,
}

#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub part: Part,
    /// The site, the ring and the depth, and nothing else.
    pub head: Head,
    /// Of the step's first record.
    pub ts: u64,
    /// 0 for a begin.
    pub dur: u64,
}

impl Step {
    pub const BLANK: Self = Self {
        part: Part::Begin,
        head: Head::ROOT,
        ts: 0,
        dur: 0,
    };

    #[inline(always)]
    pub fn last_ts(&self) -> u64 {
        match self.part {
            Part::Leaf => self.ts + self.dur,
            _ => self.ts,
        }
    }

    /// Whether both are leaves that differ in their times alone.
    #[inline(always)]
    pub fn is_leaf_like(&self, other: &Self) -> bool {
        self.part == Part::Leaf && other.part == Part::Leaf && self.head == other.head
    }

    /// The begin of a leaf, and else the step's one record.
    #[inline(always)]
    pub fn first_record(&self, tid: u64) -> Record {
        let (dur, unwound) = (Some(self.dur), false);
        Record {
            phase: match self.part {
                Part::End => Phase::End { dur, unwound },
                _ => Phase::Begin,
            },
            head: self.head,
            tid,
            ts: Some(self.ts),
            thread_name: None,
        }
    }
}

/// Whether `entry` is worth a call of [`decode`]. `width` is that of its group.
#[inline(always)]
pub fn is_bare(entry: &Entry, width: usize) -> bool {
    // A sampler that has nothing to say on this thread leaves its values absent.
    let values = entry.values();
    matches!(entry.kind, EntryKind::Begin | EntryKind::End)
        && values.len() <= width
        && values.iter().all(|&value| value == SCOPESTATS_ABSENT)
}

/// Takes the bare records at the start of `entries`. Returns how many steps and records they are.
/// The clock must have times, and the decoder must hold no name.
#[inline(never)]
pub fn decode(
    entries: &mut Entries,
    decoder: &mut Decoder,
    clock: &mut RunClock,
    widths: &[usize],
    steps: &mut [Step],
) -> (usize, u64) {
    let (mut len, mut records) = (0, 0);
    while len < steps.len()
        && let Some(entry) = entries.peek()
        && is_bare(&entry, widths[entry.head.group()])
    {
        entries.skip(entry.word_count());
        let Some(record) = decoder.decode(&entry, clock) else {
            continue;
        };
        records += 1;
        let (head, ts) = (record.head, record.ts.unwrap_or(0));
        let head = Head::new(head.site(), 0).placed(head.ring(), head.depth());
        let (part, dur) = match record.phase {
            Phase::End { dur, .. } => (Part::End, dur.unwrap_or(0)),
            _ => (Part::Begin, 0),
        };
        if part == Part::End
            && let Some(last) = steps[..len].last_mut()
            && last.part == Part::Begin
            && last.head == head
            && ts.checked_sub(dur) == Some(last.ts)
        {
            (last.part, last.dur) = (Part::Leaf, dur);
        } else {
            steps[len] = Step {
                part,
                head,
                ts,
                dur,
            };
            len += 1;
        }
    }
    (len, records)
}
