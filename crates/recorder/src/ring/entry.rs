//! What a ring buffer holds: entries of a head word, fixed fields, then values.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::queue::{Queue, SLACK_WORDS};
use crate::config::{MAX_GROUPS, MAX_RESOURCE_RINGS, MAX_RESOURCES, MAX_VALUES};

pub const MAX_SITES: u32 = 1 << 20;
pub const MAX_DEPTH: usize = 1 << 12;
/// One more than a group can have, so that the collector still sees an excess.
pub const MAX_ENTRY_VALUES: usize = MAX_VALUES + 1;
pub const MAX_THREAD_NAME: usize = 64;
/// A longer tag is cut.
pub const MAX_TAG: usize = 128;

const _: () = assert!(EntryKind::LONGEST.fixed_words() + MAX_ENTRY_VALUES <= SLACK_WORDS);
const _: () = assert!(MAX_TAG / 8 <= MAX_ENTRY_VALUES);
const _: () =
    assert!(MAX_GROUPS == 1 << 5 && MAX_RESOURCE_RINGS == 1 << 8 && MAX_RESOURCES <= MAX_GROUPS);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryKind {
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
    /// Thread id; the values are its name. Buffers change hands, so the owner is part of the stream.
    Thread,
    /// The time and the thread id of the first lost record, then the buffer's losses in all.
    Gap,
    /// Time, number in the order, block, size. This and the rest have a resource in place of a group.
    Alloc,
    /// Time, number in the order, block.
    Free,
    /// Time, number in the order, block, size, new block.
    Resize,
    /// Time, number in the order, size.
    Failed,
    /// Time, number in the order, size, nanoseconds.
    Waited,
    /// The text's length, or more if it was cut; the values are the text. It has its scope's head, and no time.
    Tag,
}

impl EntryKind {
    pub const LONGEST: Self = Self::Resize;

    /// The head and the fields.
    #[inline(always)]
    pub const fn fixed_words(self) -> usize {
        match self {
            Self::Begin | Self::Thread | Self::Tag => 2,
            Self::End | Self::Unwound | Self::Task | Self::SpanEnd => 3,
            Self::SpanBegin | Self::Gap | Self::Free | Self::Failed => 4,
            Self::Alloc | Self::Waited => 5,
            Self::Resize => 6,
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
    /// Tells a head from other words when a damaged buffer is searched.
    pub const MARK: u64 = 0xA;
    pub const MARK_SHIFT: u32 = 60;
    const KIND: u64 = 0xF << 28;
    const GROUP: u64 = 0x1F << 20;
    const OWN_TIME: u64 = 1 << 25;
    /// The site and the group.
    pub const ORIGIN_BITS: u64 = (1 << 25) - 1;
    /// Site 0 stands for no source location.
    pub const ROOT: Self = Self(0);

    #[inline]
    pub const fn new(site: u32, group: usize) -> Self {
        Self(site as u64 | (group as u64) << 20)
    }

    #[inline(always)]
    pub const fn placed(self, ring: u8, depth: usize) -> Self {
        Self(self.0 | (ring as u64) << 40 | (depth as u64) << 48)
    }

    #[inline(always)]
    pub fn in_group_of(self, other: Self) -> Self {
        Self(self.0 & !Self::GROUP | other.0 & Self::GROUP)
    }

    /// Marks the time as the caller's, in nanoseconds of the monotonic clock.
    pub fn with_own_time(self) -> Self {
        Self(self.0 | Self::OWN_TIME)
    }

    /// The word as it goes into the buffer.
    #[inline(always)]
    pub const fn sealed(self, kind: EntryKind, value_count: usize) -> u64 {
        self.0 | (Self::MARK << Self::MARK_SHIFT | (kind as u64) << 28) | (value_count as u64) << 32
    }

    /// [`Self::sealed`] for a head that may have been sealed before.
    #[inline(always)]
    pub fn resealed(self, kind: EntryKind, value_count: usize) -> u64 {
        Self(self.unsealed().0 & !(0xFF << 32)).sealed(kind, value_count)
    }

    #[inline]
    fn value_count(self) -> usize {
        (self.0 >> 32) as u8 as usize
    }

    /// Without a mark and a kind.
    #[inline(always)]
    pub fn unsealed(self) -> Self {
        Self(self.0 & !(u64::MAX << Self::MARK_SHIFT | Self::KIND))
    }

    #[inline]
    pub fn site(self) -> u32 {
        self.0 as u32 % MAX_SITES
    }

    #[inline]
    pub fn group(self) -> usize {
        ((self.0 & Self::GROUP) >> 20) as usize
    }

    /// The site, group, ring and depth alone.
    #[inline]
    pub fn of_scope(self) -> Self {
        Self::new(self.site(), self.group()).placed(self.ring(), self.depth())
    }

    #[inline]
    pub fn has_own_time(self) -> bool {
        self.0 & Self::OWN_TIME != 0
    }

    #[inline]
    pub fn ring(self) -> u8 {
        (self.0 >> 40) as u8
    }

    #[inline]
    pub fn depth(self) -> usize {
        (self.0 >> 48) as usize % MAX_DEPTH
    }

    #[inline]
    fn kind(self) -> Option<EntryKind> {
        use EntryKind::*;
        const KINDS: [EntryKind; 14] = [
            Begin, End, Unwound, Task, SpanBegin, SpanEnd, Thread, Gap, Alloc, Free, Resize,
            Failed, Waited, Tag,
        ];
        let number = (self.0 >> 28 & 0xF).wrapping_sub(1);
        let kind = KINDS.get(number as usize).copied();
        kind.filter(|_| self.0 >> Self::MARK_SHIFT == Self::MARK)
    }
}

/// An entry as it lies in its buffer.
#[derive(Clone, Copy)]
pub struct Entry<'a> {
    pub kind: EntryKind,
    pub head: Head,
    words: &'a [AtomicU64],
}

impl<'a> Entry<'a> {
    #[inline]
    pub(crate) fn read(words: &'a [AtomicU64]) -> Option<Self> {
        let head = Head(words.first()?.load(Relaxed));
        let kind = head.kind()?;
        let value_count = Some(head.value_count()).filter(|&n| n <= MAX_ENTRY_VALUES)?;
        let words = words.get(..kind.fixed_words() + value_count)?;
        Some(Self { kind, head, words })
    }

    /// The words of the entry that starts with `head`, if it is one.
    pub fn length_from(head: Head) -> Option<usize> {
        Some(head.kind()?.fixed_words() + head.value_count())
    }

    #[inline]
    pub fn word_count(&self) -> u64 {
        self.words.len() as u64
    }

    /// One of the fields that [`EntryKind`] lists.
    #[inline]
    pub fn field(&self, index: usize) -> u64 {
        self.words[1 + index].load(Relaxed)
    }

    #[inline]
    pub fn values(&self) -> &'a [u64] {
        let values = &self.words[self.kind.fixed_words()..];
        // SAFETY: the layouts are the same, and an entry comes from `Entries`, whose words nobody
        // writes while they are borrowed.
        unsafe { std::slice::from_raw_parts(values.as_ptr().cast(), values.len()) }
    }
}

/// A stretch of a buffer's published entries, which is read from its start.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    queue: Queue<'a>,
    position: u64,
    end: u64,
}

impl<'a> Entries<'a> {
    /// # Safety
    /// `position` is at most `end`, and nobody writes the words between them for as long as `'a`.
    pub(super) unsafe fn new(queue: Queue<'a>, position: u64, end: u64) -> Self {
        Self {
            queue,
            position,
            end,
        }
    }

    #[inline]
    pub fn position(&self) -> u64 {
        self.position
    }

    #[inline]
    pub fn words_left(&self) -> u64 {
        self.end - self.position
    }

    #[inline]
    pub fn skip(&mut self, words: u64) {
        self.position += words.min(self.words_left());
    }

    /// Ends the stretch after so many words, if it is longer.
    #[inline]
    pub fn limit(&mut self, words: u64) {
        self.end = self.position + words.min(self.words_left());
    }

    /// Its words, as far as they go without passing the end of the buffer.
    #[inline]
    pub fn unbroken_words(&self) -> &'a [u64] {
        let to_wrap = self.queue.capacity() - (self.position & (self.queue.capacity() - 1));
        let words = &self.queue.words_at(self.position)[..self.words_left().min(to_wrap) as usize];
        // SAFETY: the layouts are the same, and nobody writes these words for as long as `'a`.
        unsafe { std::slice::from_raw_parts(words.as_ptr().cast(), words.len()) }
    }

    /// The first entry. `None` at the end, and where the buffer is damaged.
    #[inline]
    pub fn peek(&self) -> Option<Entry<'a>> {
        let entry = Entry::read(self.queue.words_at(self.position))?;
        (entry.word_count() <= self.words_left()).then_some(entry)
    }

    /// How many words come before the next chain of entries that is too long to be chance, or else
    /// before the end.
    #[cold]
    pub fn damaged_words(mut self) -> u64 {
        const CONVINCING: usize = 4;
        let starts_chain = |mut rest: Self| {
            (0..CONVINCING).all(|_| {
                rest.words_left() == 0 || rest.peek().map(|it| rest.skip(it.word_count())).is_some()
            })
        };
        let start = self.position;
        self.skip(1);
        while !starts_chain(self) {
            self.skip(1);
        }
        self.position - start
    }

    /// Takes the first two entries, if they are a scope with nothing inside it whose begin differs
    /// from `model` in its site at most.
    #[inline(always)]
    pub fn next_leaf(&mut self, model: &Entry) -> Option<[Entry<'a>; 2]> {
        let length = model.words.len();
        if self.words_left() <= 2 * length as u64 {
            return None;
        }
        let middle = self.position + length as u64;
        let entry = |kind, words: &'a [AtomicU64]| {
            let head = Head(words[0].load(Relaxed));
            Entry { kind, head, words }
        };
        let begin = entry(EntryKind::Begin, self.queue.item_at(self.position, length));
        let end = entry(EntryKind::End, self.queue.item_at(middle, length + 1));
        let is_alike = (begin.head.0 ^ model.head.0) < u64::from(MAX_SITES);
        let is_ended =
            begin.head.0 ^ end.head.0 == (EntryKind::Begin as u64 ^ EntryKind::End as u64) << 28;
        (is_alike && is_ended).then(|| {
            self.position = middle + length as u64 + 1;
            [begin, end]
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_of_a_head_holds_its_largest_value() {
        let head = Head::new(MAX_SITES - 1, MAX_GROUPS - 1).placed(u8::MAX, MAX_DEPTH - 1);
        let mut words = vec![head.sealed(EntryKind::Gap, MAX_ENTRY_VALUES)];
        words.extend(1..SLACK_WORDS as u64);
        let words: Vec<_> = words.into_iter().map(AtomicU64::new).collect();
        let entry = Entry::read(&words).unwrap();
        let head = entry.head;
        assert_eq!((head.site(), head.group()), (MAX_SITES - 1, MAX_GROUPS - 1));
        assert_eq!((head.ring(), head.depth()), (u8::MAX, MAX_DEPTH - 1));
        assert_eq!((entry.kind, head.has_own_time()), (EntryKind::Gap, false));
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
