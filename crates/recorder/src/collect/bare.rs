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

/// Whether `entry` is the begin or the end of a scope, and all its values are absent. A sampler
/// leaves them so on a thread that it does not serve.
#[inline(always)]
pub fn is_bare(entry: &Entry) -> bool {
    matches!(entry.kind, EntryKind::Begin | EntryKind::End) && are_absent(entry.values())
}

#[inline(always)]
fn are_absent(values: &[u64]) -> bool {
    values.iter().all(|&value| value == SCOPESTATS_ABSENT)
}

/// What [`decode`] has taken.
#[derive(Default)]
pub struct Taken {
    pub steps: usize,
    pub records: u64,
    pub words: u64,
}

/// Takes bare records from the start of `entries`, while they have the group and the number of
/// values of the `first`. It may stop sooner, or take none. The decoder must hold no name.
#[inline(never)]
pub fn decode(
    first: &Entry,
    entries: Entries,
    decoder: &mut Decoder,
    clock: &mut RunClock,
    steps: &mut [Step],
) -> Taken {
    let (words, group) = (entries.unbroken_words(), Head::new(0, first.head.group()));
    match first.values().len() {
        0 => decode_words(words, group, 0, decoder, clock, steps),
        width => decode_words(words, group, width, decoder, clock, steps),
    }
    .unwrap_or_default()
}

#[inline(always)]
fn decode_words(
    words: &[u64],
    group: Head,
    width: usize,
    decoder: &mut Decoder,
    clock: &mut RunClock,
    steps: &mut [Step],
) -> Option<Taken> {
    let stretch = clock.stretch_around(*words.get(1)?)?;
    let [begin, end] = [EntryKind::Begin, EntryKind::End].map(|kind| group.sealed(kind, width));
    let (mut left, mut last_ns, mut len) = (words, decoder.cursor.last_ns, 0);
    // Each takes its entry only if that is whole, bare, and within the stretch.
    let take_begin = |left: &mut &[u64]| {
        let (&[_, time], values) = left.get(..2 + width)?.split_first_chunk()?;
        let ns = stretch.ns_at(time).filter(|_| are_absent(values))?;
        *left = &left[2 + width..];
        Some((time, ns))
    };
    let take_end = |left: &mut &[u64], word| {
        let (&[found, time, began], values) = left.get(..3 + width)?.split_first_chunk()?;
        let ns = (stretch.ns_at(time)).filter(|_| found == word && are_absent(values))?;
        *left = &left[3 + width..];
        Some((began, ns))
    };
    let mut leaves = 0;
    while let (Some(step), Some(&word)) = (steps.get_mut(len), left.first()) {
        let (head, mut rest) = (Head(word).site_and_place(), left);
        let (part, ts, dur);
        if word ^ head.0 == begin
            && let Some((time, ns)) = take_begin(&mut rest)
        {
            (left, ts) = (rest, ns.max(last_ns));
            if let Some((began, ns)) = take_end(&mut rest, head.0 | end)
                && began == time
            {
                (left, last_ns, leaves) = (rest, ns.max(ts), leaves + 1);
                (part, dur) = (Part::Leaf, last_ns - ts);
            } else {
                decoder.note_begin(head.depth(), time, ts);
                (part, dur, last_ns) = (Part::Begin, 0, ts);
            }
        } else if let Some((began, ns)) = take_end(&mut rest, head.0 | end)
            && let Some(began) = decoder.noted_begin(head.depth(), began)
        {
            (left, last_ns) = (rest, ns.max(last_ns));
            (part, ts, dur) = (Part::End, last_ns, last_ns.saturating_sub(began));
        } else {
            break;
        }
        *step = Step {
            part,
            head,
            ts,
            dur,
        };
        len += 1;
    }
    decoder.cursor.last_ns = last_ns;
    Some(Taken {
        steps: len,
        records: len as u64 + leaves,
        words: (words.len() - left.len()) as u64,
    })
}
