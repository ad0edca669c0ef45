//! What a ring holds: entries of a head word, fixed fields, then values.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::queue::{Consumer, SLACK_WORDS};
use crate::config::{MAX_GROUPS, MAX_RESOURCE_RINGS, MAX_VALUES};

pub const MAX_SITES: u32 = 1 << 20;
pub const MAX_DEPTH: usize = 1 << 12;
/// One more than a group can have, so that the collector still sees an excess.
pub const MAX_ENTRY_VALUES: usize = MAX_VALUES + 1;
pub const MAX_THREAD_NAME: usize = 64;

const _: () = assert!(Kind::SpanBegin.fixed_words() + MAX_ENTRY_VALUES <= SLACK_WORDS);
const _: () = assert!(MAX_GROUPS == 1 << 5 && MAX_RESOURCE_RINGS == 1 << 8);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// Time.
    Begin = 1,
    /// Time, the begin's time.
    End,
    /// As `End`, for a scope that was skipped.
    Unwound,
    /// Time, task id.
    Task,
    /// Time, span id, parent id.
    SpanBegin,
    /// Time, span id.
    SpanEnd,
    /// Thread id; the values are its name. Rings change hands, so the owner is part of the stream.
    Thread,
    /// The time and the thread id of the first lost record, then the ring's losses in all.
    Gap,
}

impl Kind {
    /// The head and the fields.
    pub const fn fixed_words(self) -> usize {
        match self {
            Self::Begin | Self::Thread => 2,
            Self::End | Self::Unwound | Self::Task | Self::SpanEnd => 3,
            Self::SpanBegin | Self::Gap => 4,
        }
    }
}

/// An entry's first word.
///
/// ```text
/// bits  0-19  20-24  25        28-31  32-39        40-47  48-59  60-63
///       site  group  own time  kind   value count  ring   depth  mark
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Head(pub u64);

impl Head {
    /// Tells a head from other words when a damaged ring is searched.
    const MARK: u64 = 0xA << 60;
    const GROUP: u64 = 0x1F << 20;
    const OWN_TIME: u64 = 1 << 25;
    /// The site and the group.
    pub const ORIGIN_BITS: u64 = (1 << 25) - 1;
    /// Site 0 stands for no source location.
    pub const ROOT: Self = Self(0);

    pub fn new(site: u32, group: usize) -> Self {
        Self(u64::from(site) | (group as u64) << 20)
    }

    #[inline(always)]
    pub fn placed(self, ring: u8, depth: usize) -> Self {
        Self(self.0 | u64::from(ring) << 40 | (depth as u64) << 48)
    }

    #[inline(always)]
    pub fn in_group_of(self, other: Self) -> Self {
        Self(self.0 & !Self::GROUP | other.0 & Self::GROUP)
    }

    /// Marks the time as the caller's, in nanoseconds of the monotonic clock.
    pub fn with_own_time(self) -> Self {
        Self(self.0 | Self::OWN_TIME)
    }

    /// The word as it goes into the ring.
    #[inline(always)]
    pub fn sealed(self, kind: Kind, value_count: usize) -> u64 {
        self.0 | (Self::MARK | (kind as u64) << 28) | (value_count as u64) << 32
    }

    pub fn site(self) -> u32 {
        self.0 as u32 % MAX_SITES
    }

    pub fn group(self) -> usize {
        ((self.0 & Self::GROUP) >> 20) as usize
    }

    pub fn has_own_time(self) -> bool {
        self.0 & Self::OWN_TIME != 0
    }

    pub fn ring(self) -> u8 {
        (self.0 >> 40) as u8
    }

    pub fn depth(self) -> usize {
        (self.0 >> 48) as usize % MAX_DEPTH
    }

    #[inline]
    fn kind(self) -> Option<Kind> {
        use Kind::*;
        const KINDS: [Kind; 8] = [Begin, End, Unwound, Task, SpanBegin, SpanEnd, Thread, Gap];
        let number = (self.0 >> 28 & 0xF).wrapping_sub(1);
        let kind = KINDS.get(number as usize).copied();
        kind.filter(|_| self.0 >> 60 == Self::MARK >> 60)
    }
}

/// An entry as it lies in the ring.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub kind: Kind,
    pub head: Head,
    words: &'a [AtomicU64],
}

impl<'a> Entry<'a> {
    /// The entry at `position`, if there is one and it ends by `end`.
    #[inline]
    pub fn between(ring: &Consumer<'a>, position: u64, end: u64) -> Option<Self> {
        let unread = end
            .checked_sub(position)
            .filter(|&unread| unread <= ring.capacity())?;
        Self::read(ring.words_at(position)).filter(|entry| entry.word_count() <= unread)
    }

    /// In a damaged ring: the next position that starts a chain of entries too long to be chance,
    /// or else `end`. Also how many words that skips, at most a ringful.
    #[cold]
    pub fn search(ring: &Consumer<'a>, damaged: u64, end: u64) -> (u64, u64) {
        const CONVINCING: usize = 4;
        let starts_chain = |&start: &u64| {
            let next = |at: u64, _| match at == end {
                true => Some(at),
                false => Self::between(ring, at, end).map(|entry| at + entry.word_count()),
            };
            (0..CONVINCING).try_fold(start, next).is_some()
        };
        // With a position out of range there is no telling new entries from those already written.
        match end
            .checked_sub(damaged)
            .filter(|&unread| unread <= ring.capacity())
        {
            Some(_) => {
                let resume = (damaged + 1..end).find(starts_chain).unwrap_or(end);
                (resume, resume - damaged)
            }
            None => (end, ring.capacity()),
        }
    }

    #[inline]
    fn read(words: &'a [AtomicU64]) -> Option<Self> {
        let head = Head(words.first()?.load(Relaxed));
        let kind = head.kind()?;
        let value_count = Some((head.0 >> 32) as u8 as usize).filter(|&n| n <= MAX_ENTRY_VALUES)?;
        let words = words.get(..kind.fixed_words() + value_count)?;
        Some(Self { kind, head, words })
    }

    pub fn word_count(&self) -> u64 {
        self.words.len() as u64
    }

    /// For a begin: the scope at `position` and the position after it, if that scope differs from
    /// this one in its site at most, has nothing inside it, and ends by `end`.
    #[inline(always)]
    pub fn leaf_like(
        &self,
        ring: &Consumer<'a>,
        position: u64,
        end: u64,
    ) -> Option<([Self; 2], u64)> {
        let length = self.words.len();
        let (middle, next) = (position + length as u64, position + 2 * length as u64 + 1);
        if next > end {
            return None;
        }
        let words = [
            ring.words_at(position).get(..length)?,
            ring.words_at(middle).get(..length + 1)?,
        ];
        let [first, last] = [
            words[0].first()?.load(Relaxed),
            words[1].first()?.load(Relaxed),
        ];
        let is_alike = (first ^ self.head.0) < u64::from(MAX_SITES);
        let is_ended = first ^ last == (Kind::Begin as u64 ^ Kind::End as u64) << 28;
        let begin = Self {
            kind: Kind::Begin,
            head: Head(first),
            words: words[0],
        };
        let end = Self {
            kind: Kind::End,
            head: Head(last),
            words: words[1],
        };
        (is_alike && is_ended).then_some(([begin, end], next))
    }

    /// One of the fields that [`Kind`] lists.
    #[inline]
    pub fn field(&self, index: usize) -> u64 {
        self.words[1 + index].load(Relaxed)
    }

    #[inline]
    pub fn values(&self) -> &'a [u64] {
        let values = &self.words[self.kind.fixed_words()..];
        // SAFETY: the layouts are the same, and nobody writes a published entry until the collector
        // releases it, which it does once it is done with the entry.
        unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), values.len()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_a_head_holds_its_largest_value() {
        let head = Head::new(MAX_SITES - 1, MAX_GROUPS - 1).placed(u8::MAX, MAX_DEPTH - 1);
        let mut words = vec![head.sealed(Kind::Gap, MAX_ENTRY_VALUES)];
        words.extend(1..SLACK_WORDS as u64);
        let words: Vec<_> = words.into_iter().map(AtomicU64::new).collect();
        let entry = Entry::read(&words).unwrap();
        let head = entry.head;
        assert_eq!((head.site(), head.group()), (MAX_SITES - 1, MAX_GROUPS - 1));
        assert_eq!((head.ring(), head.depth()), (u8::MAX, MAX_DEPTH - 1));
        assert_eq!((entry.kind, head.has_own_time()), (Kind::Gap, false));
        assert_eq!(
            (entry.field(2), entry.values().len()),
            (3, MAX_ENTRY_VALUES)
        );
    }

    #[test]
    fn blank_words_are_no_entry() {
        for word in [0, u64::MAX] {
            assert!(Entry::read(&[word; 4].map(AtomicU64::new)).is_none());
        }
    }
}
