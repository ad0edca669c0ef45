//! Tagged leaves: timed scopes that have no values, and nothing inside them but one tag.
//!
//! A service that tags each request records little else. So these come in a series, as [`super::bare`]
//! records do, and the totals read a tag's text only if its scope is among the slowest.

use super::bare::{Part, Step};
use super::clock::RunClock;
use super::decode::{Decoder, Phase, Record};
use crate::ring::{EntryKind, Head, MAX_TAG};

/// Few enough for their longest lines to fit past the end of a batch.
pub const MOST_TAGGED: usize = 32;

#[derive(Clone, Copy)]
pub struct Tagged<'a> {
    pub leaf: Step,
    /// As in [`Phase::Tag`].
    pub length: u64,
    pub text: &'a [u64],
}

impl<'a> Tagged<'a> {
    pub const BLANK: Self = Self {
        leaf: Step::BLANK,
        length: 0,
        text: &[],
    };

    /// The one that `words` start with, and the words after it. Its `ts` and `dur` are left as the
    /// ticks of its begin and its end.
    #[inline(always)]
    pub fn at(words: &'a [u64]) -> Option<(Self, &'a [u64])> {
        let (&[begin, began, tag, length], rest) = words.split_first_chunk()?;
        let (head, count) = (
            Head(begin).of_scope(),
            length.min(MAX_TAG as u64).div_ceil(8) as usize,
        );
        if tag != head.sealed(EntryKind::Tag, count) || begin != head.sealed(EntryKind::Begin, 0) {
            return None;
        }
        let (text, rest) = rest.split_at_checked(count)?;
        let (&[end, ended, same], rest) = rest.split_first_chunk()?;
        let leaf = Step {
            part: Part::Leaf,
            head,
            ts: began,
            dur: ended,
        };
        ((end, same) == (head.sealed(EntryKind::End, 0), began))
            .then_some((Self { leaf, length, text }, rest))
    }

    /// Gives `take` its three records, each with its values.
    #[inline(always)]
    pub fn as_records(&self, tid: u64, mut take: impl FnMut(&Record, &[u64])) {
        let (begin, length) = (self.leaf.first_record(tid), self.length);
        take(&begin, &[]);
        take(
            &Record {
                phase: Phase::Tag { length },
                ..begin
            },
            self.text,
        );
        take(&self.leaf.last_record(tid), &[]);
    }
}

/// Takes tagged leaves of one depth from the start of `words`, as [`Decoder::decode`] would. Returns
/// how many, and how many words those were.
#[inline(never)]
pub fn decode<'a>(
    words: &'a [u64],
    decoder: &mut Decoder,
    clock: &mut RunClock,
    leaves: &mut [Tagged<'a>],
) -> (usize, u64) {
    let Some(stretch) = words.get(1).and_then(|&time| clock.stretch_around(time)) else {
        return (0, 0);
    };
    let (mut left, mut last_ns, mut len) = (words, decoder.cursor.last_ns, 0);
    while let Some(place) = leaves.get_mut(len)
        && let Some((mut tagged, rest)) = Tagged::at(left)
        && tagged.leaf.head.depth() == Head(words[0]).depth()
        && let (Some(began), Some(ended)) = (
            stretch.ns_at(tagged.leaf.ts),
            stretch.ns_at(tagged.leaf.dur),
        )
    {
        tagged.leaf.ts = began.max(last_ns);
        last_ns = ended.max(tagged.leaf.ts);
        tagged.leaf.dur = last_ns - tagged.leaf.ts;
        (*place, left, len) = (tagged, rest, len + 1);
    }
    decoder.cursor.last_ns = last_ns;
    (len, (words.len() - left.len()) as u64)
}
