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

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::ticks::Anchor;
    use super::*;
    use crate::ring::Cursor;

    /// Whether it is an end, its depth, how far its time is from the last, and whether it has a value.
    fn any_entry() -> impl Strategy<Value = (bool, usize, i64, bool)> {
        (
            any::<bool>(),
            0..2usize,
            -20..500i64,
            prop::bool::weighted(0.05),
        )
    }

    /// Each record's kind, head, time and duration. The fast way is tried before each entry.
    fn records(words: &[u64], width: usize, is_fast: bool) -> Vec<(bool, Head, u64, u64)> {
        let mut clock = RunClock::start("monotonic", Anchor { ticks: 0, ns: 100 });
        let (mut decoder, mut steps) = (Decoder::new(Cursor::default()), [Step::BLANK; 5]);
        let words = Vec::from_iter(words.iter().copied().map(AtomicU64::new));
        let (mut left, mut found) = (&words[..], Vec::new());
        while let Some(entry) = Entry::read(left) {
            let plain = Vec::from_iter(left.iter().map(|it| it.load(Relaxed)));
            let room = &mut steps[..if is_fast { 5 } else { 0 }];
            let taken =
                decode_words(&plain, Head::ROOT, width, &mut decoder, &mut clock, room).unwrap();
            let before = found.len();
            for step in &steps[..taken.steps] {
                found.extend((step.part != Part::End).then_some((false, step.head, step.ts, 0)));
                found.extend((step.part != Part::Begin).then_some((
                    true,
                    step.head,
                    step.last_ts(),
                    step.dur,
                )));
            }
            assert_eq!(taken.records, (found.len() - before) as u64);
            if taken.words > 0 {
                left = &left[taken.words as usize..];
                continue;
            }
            let record = decoder.decode(&entry, &mut clock).unwrap();
            let (is_end, dur) = match record.phase {
                Phase::End { dur, .. } => (true, dur.unwrap()),
                _ => (false, 0),
            };
            // A record with a value must come this way.
            let dur = dur + u64::from(!is_bare(&entry)) * 1_000_000;
            found.push((
                is_end,
                record.head.site_and_place(),
                record.ts.unwrap(),
                dur,
            ));
            left = &left[entry.word_count() as usize..];
        }
        found
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn steps_hold_the_same_records_as_the_decoder_gives(
            entries in prop::collection::vec(any_entry(), 1..60),
            width in 0..3usize,
        ) {
            let (mut words, mut time, mut began) = (Vec::new(), 90u64, [7, 8]);
            for (is_end, depth, gap, has_value) in entries {
                time = time.saturating_add_signed(gap);
                let kind = if is_end { EntryKind::End } else { EntryKind::Begin };
                words.extend([Head::new(3, 0).placed(1, depth).sealed(kind, width), time]);
                match is_end {
                    true => words.push(std::mem::replace(&mut began[depth], time / 2)),
                    false => began[depth] = time,
                }
                words.extend((0..width).map(|at| if has_value && at == width - 1 { 5 } else { SCOPESTATS_ABSENT }));
            }
            prop_assert_eq!(records(&words, width, true), records(&words, width, false));
        }
    }
}
