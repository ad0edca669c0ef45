//! Bare records: the begins and ends of scopes, with a time and no values.
//!
//! Most programs record little else. So the reader decodes a few hundred into [`Step`]s, and the
//! tally and the sink each take those in a loop that is small enough for the registers.

use super::clock::RunClock;
use super::decode::{Decoder, Phase, Record};
use super::tagged::Tagged;
use super::ticks::Stretch;
use crate::ring::{Entry, EntryKind, Head};

/// So many fit in the first-level cache beside their entries and the start of their text.
pub const MOST_STEPS: usize = 256;
pub const LEAF_WORDS: usize = EntryKind::Begin.fixed_words() + EntryKind::End.fixed_words();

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
    /// The site, group, ring and depth, and nothing else.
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

    #[inline(always)]
    pub fn is_leaf(&self) -> bool {
        self.part == Part::Leaf
    }

    /// Both records of a leaf, and else the step's one.
    #[inline(always)]
    pub fn records(&self, tid: u64) -> impl Iterator<Item = Record> + use<> {
        let end = (self.part == Part::Leaf).then(|| self.last_record(tid));
        std::iter::once(self.first_record(tid)).chain(end)
    }

    /// The end of a leaf.
    #[inline(always)]
    pub fn last_record(&self, tid: u64) -> Record {
        let (part, ts) = (Part::End, self.last_ts());
        Self { part, ts, ..*self }.first_record(tid)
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

#[inline(always)]
pub fn is_bare(entry: &Entry) -> bool {
    matches!(entry.kind, EntryKind::Begin | EntryKind::End) && entry.values().is_empty()
}

/// What [`decode`] has taken.
#[derive(Default)]
pub struct Taken {
    pub steps: usize,
    pub records: u64,
    pub words: u64,
}

/// Takes bare records from the start of `words`, as [`Decoder::decode`] would. It leaves to that
/// whatever is unusual, and so may take none. The decoder must hold no name.
#[inline(never)]
pub fn decode(
    words: &[u64],
    decoder: &mut Decoder,
    clock: &mut RunClock,
    steps: &mut [Step],
) -> Taken {
    let Some(stretch) = words.get(1).and_then(|&time| clock.stretch_around(time)) else {
        return Taken::default();
    };
    let (mut left, mut last_ns) = (words, decoder.cursor.last_ns);
    let (mut len, mut leaves) = (0, 0);
    while let (Some(step), &[word, time, ref rest @ ..]) = (steps.get_mut(len), left)
        && let Some(ns) = stretch.ns_at(time)
    {
        let (head, ts) = (Head(word).of_scope(), ns.max(last_ns));
        let [begin, end] = [EntryKind::Begin, EntryKind::End].map(|kind| head.sealed(kind, 0));
        let (part, dur);
        if word == begin {
            if let &[next, end_time, began, ref rest @ ..] = rest
                && (next, began) == (end, time)
                && let Some(ns) = stretch.ns_at(end_time)
            {
                (left, last_ns, leaves) = (rest, ns.max(ts), leaves + 1);
                (part, dur) = (Part::Leaf, last_ns - ts);
            } else if len > 0 && Tagged::at(left).is_some() {
                break;
            } else {
                decoder.note_begin(head.depth(), time, ts);
                (left, last_ns, part, dur) = (rest, ts, Part::Begin, 0);
            }
        } else if word == end
            && let &[began, ref rest @ ..] = rest
            && let Some(began) = decoder.noted_begin(head.depth(), began)
        {
            (left, last_ns, part, dur) = (rest, ts, Part::End, ts.saturating_sub(began));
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
        if part == Part::Leaf && left.first() == Some(&begin) {
            let count;
            (count, last_ns) = decode_series(left, head, stretch, last_ns, &mut steps[len..]);
            (left, len, leaves) = (&left[count * LEAF_WORDS..], len + count, leaves + count);
        }
    }
    decoder.cursor.last_ns = last_ns;
    Taken {
        steps: len,
        records: (len + leaves) as u64,
        words: (words.len() - left.len()) as u64,
    }
}

/// The same for leaves that have one head, as a server's requests do, in fewer instructions.
/// Returns how many it took, and the latest time.
#[inline(never)]
fn decode_series(
    words: &[u64],
    head: Head,
    stretch: Stretch,
    mut last_ns: u64,
    steps: &mut [Step],
) -> (usize, u64) {
    let [begin, end] = [EntryKind::Begin, EntryKind::End].map(|kind| head.sealed(kind, 0));
    let leaves = words.as_chunks::<LEAF_WORDS>().0;
    let most = leaves.len().min(steps.len());
    let mut leaves = steps.iter_mut().zip(leaves);
    let other = leaves.position(|(step, &[word, time, next, end_time, began])| {
        if (word, next, began) == (begin, end, time)
            && let Some(ts) = stretch.ns_at(time)
            && let Some(ended) = stretch.ns_at(end_time)
        {
            let (part, ts) = (Part::Leaf, ts.max(last_ns));
            last_ns = ended.max(ts);
            let dur = last_ns - ts;
            *step = Step {
                part,
                head,
                ts,
                dur,
            };
            return false;
        }
        true
    });
    (other.unwrap_or(most), last_ns)
}

/// Splits `steps` into series of leaves that are like their first, and single other steps.
#[inline(always)]
pub fn series<Key: PartialEq>(
    mut steps: &[Step],
    key: impl Fn(Head) -> Key,
) -> impl Iterator<Item = &[Step]> {
    std::iter::from_fn(move || {
        let (first, rest) = steps.split_first()?;
        let (is_leaf, wanted) = (first.is_leaf(), key(first.head));
        let other =
            (rest.iter()).position(|it| !(is_leaf && it.is_leaf() && key(it.head) == wanted));
        steps.split_off(..other.map_or(steps.len(), |at| at + 1))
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
    fn records(words: &[u64], is_fast: bool) -> Vec<(bool, Head, u64, u64)> {
        let mut clock = RunClock::start("monotonic", Anchor { ticks: 0, ns: 100 });
        let (mut decoder, mut steps) = (Decoder::new(Cursor::default()), [Step::BLANK; 5]);
        let words = Vec::from_iter(words.iter().copied().map(AtomicU64::new));
        let (mut left, mut found) = (&words[..], Vec::new());
        while let Some(entry) = Entry::read(left) {
            let plain = Vec::from_iter(left.iter().map(|it| it.load(Relaxed)));
            let room = &mut steps[..if is_fast { 5 } else { 0 }];
            let taken = decode(&plain, &mut decoder, &mut clock, room);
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
            found.push((is_end, record.head.of_scope(), record.ts.unwrap(), dur));
            left = &left[entry.word_count() as usize..];
        }
        found
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn steps_hold_the_same_records_as_the_decoder_gives(
            entries in prop::collection::vec(any_entry(), 1..60),
        ) {
            let (mut words, mut time, mut began) = (Vec::new(), 90u64, [7, 8]);
            for (is_end, depth, gap, has_value) in entries {
                time = time.saturating_add_signed(gap);
                let kind = if is_end { EntryKind::End } else { EntryKind::Begin };
                words.extend([Head::new(3, 2).placed(1, depth).sealed(kind, has_value.into()), time]);
                match is_end {
                    true => words.push(std::mem::replace(&mut began[depth], time / 2)),
                    false => began[depth] = time,
                }
                words.extend(has_value.then_some(5));
            }
            prop_assert_eq!(records(&words, true), records(&words, false));
        }
    }
}
