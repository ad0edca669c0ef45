//! The structures of the ring file. A change here is a new [`VERSION`].

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU32, AtomicU64, fence};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::queue::{Consumer, Producer, Queue, SLACK_WORDS};
use super::{Head, pack, unpack};
use scopestats_os::futex;
use scopestats_os::memory::{Mapping, Shared};

pub const VERSION: u64 = 1;
pub const FILE_MAGIC: u64 = u64::from_le_bytes(*b"scopring");
/// Segments start at multiples of this.
pub const BLOCK: usize = 4096;
pub const HEADER_BYTES: usize = size_of::<Header>().next_multiple_of(BLOCK);
pub const MAX_COUNTERS: usize = 1024;
const FATAL_WORDS: usize = 128;
const MOST_WORDS_PER_WAKE: u64 = 128 << 10;

/// Why records were lost outside any ring.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    NoRing,
    Reentered,
    Refused,
}

impl Loss {
    pub const ALL: [Self; 3] = [Self::NoRing, Self::Reentered, Self::Refused];
}

/// A wrong call that a hook found.
#[derive(Clone, Copy)]
pub enum Misuse {
    UnmatchedEnd,
    TooDeep,
    BadArgument,
}

#[repr(C)]
pub struct Header {
    pub(super) magic: AtomicU64,
    pub(super) version: AtomicU64,
    /// Where the last whole segment ends.
    pub(super) extent: AtomicU64,
    /// How many segments the file could not take, which live in the process's memory alone.
    pub(super) unbacked: AtomicU64,
    waited_ns: AtomicU64,
    losses: [AtomicU64; 3],
    misuse: [AtomicU64; 3],
    fatal_calls: AtomicU64,
    /// One more than the reason's length, once the reason is whole.
    fatal_len: AtomicU64,
    fatal_reason: [AtomicU64; FATAL_WORDS],
    pub about: Document<512>,
    pub declarations: Document<3584>,
    pub checkpoint: Document<256>,
    pub times: Document<32>,
    /// The cells of hooks that have no ring to count in.
    pub counters: [AtomicU64; MAX_COUNTERS],
}

// SAFETY: all fields are atomic integers, or structures and arrays of them.
unsafe impl Shared for Header {}

impl Header {
    pub fn lose(&self, why: Loss) {
        self.losses[why as usize].fetch_add(1, Relaxed);
    }

    pub fn losses(&self, why: Loss) -> u64 {
        self.losses[why as usize].load(Relaxed)
    }

    pub fn note(&self, misuse: Misuse) {
        self.misuse[misuse as usize].fetch_add(1, Relaxed);
    }

    pub fn misuse(&self, misuse: Misuse) -> u64 {
        self.misuse[misuse as usize].load(Relaxed)
    }

    pub fn add_wait(&self, waited: Duration) {
        self.waited_ns.fetch_add(waited.as_nanos() as u64, Relaxed);
    }

    /// The time that threads have spent waiting for room, summed.
    pub fn waited_ns(&self) -> u64 {
        self.waited_ns.load(Relaxed)
    }

    /// The first reason stands. True for the call that set it. Async-signal-safe.
    pub fn latch_fatal(&self, reason: &[u8]) -> bool {
        let is_first = self.fatal_calls.fetch_add(1, Relaxed) == 0;
        if is_first {
            for (word, value) in self.fatal_reason.iter().zip(pack(reason)) {
                word.store(value, Relaxed);
            }
            self.fatal_len.store(reason.len() as u64 + 1, Release);
        }
        is_first
    }

    /// The reason, if the run is fatal: its first kilobyte, or nothing while it is being written.
    pub fn fatal(&self) -> Option<Vec<u8>> {
        let len = self.fatal_len.load(Acquire).saturating_sub(1) as usize;
        let words = self.fatal_reason.iter().map(|word| word.load(Relaxed));
        (self.fatal_calls.load(Relaxed) != 0).then(|| unpack(words, len))
    }
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
pub enum SegmentKind {
    Ring = u64::from_le_bytes(*b"seg:ring"),
    Catalog = u64::from_le_bytes(*b"seg:site"),
}

impl SegmentKind {
    /// A segment's size, for a payload of so many words.
    pub fn bytes(self, words: usize) -> usize {
        let bytes = match self {
            Self::Ring => size_of::<RingControl>() + (words + SLACK_WORDS) * 8,
            Self::Catalog => size_of::<ChunkControl>() + words * 8,
        };
        bytes.next_multiple_of(BLOCK)
    }
}

/// The start of every segment.
#[repr(C)]
pub struct SegmentLabel {
    /// A [`SegmentKind`], stored last.
    pub kind: AtomicU64,
    /// Its place among the segments of its kind.
    pub index: AtomicU64,
    pub words: AtomicU64,
}

// SAFETY: all fields are atomic integers.
unsafe impl Shared for SegmentLabel {}

#[repr(C)]
pub struct ChunkControl {
    label: SegmentLabel,
    pub used_words: AtomicU64,
}

// SAFETY: all fields are atomic integers, or structures of them.
unsafe impl Shared for ChunkControl {}

#[repr(C)]
struct RingControl {
    label: SegmentLabel,
    produced: Produced,
    consumed: Consumed,
    counters: [AtomicU64; MAX_COUNTERS],
}

// SAFETY: all fields are atomic integers, or structures and arrays of them.
unsafe impl Shared for RingControl {}

/// The producer's cache lines. The alignment is spelled out because it is part of the format.
#[repr(C, align(128))]
struct Produced {
    head: AtomicU64,
    /// Records lost to a full ring, and how many of them a `Gap` entry has told of.
    lost: AtomicU64,
    lost_told: AtomicU64,
    /// The first record of the latest gap.
    gap_head: AtomicU64,
    gap_time: AtomicU64,
    gap_tid: AtomicU64,
}

#[repr(C, align(128))]
struct Consumed {
    tail: AtomicU64,
    tid: AtomicU64,
    lost_reported: AtomicU64,
    last_ns: AtomicU64,
    producer_sleeps: AtomicU32,
}

/// How far a ring has been drained, and what the entries up to there said.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Cursor {
    pub position: u64,
    pub tid: u64,
    pub lost_reported: u64,
    pub last_ns: u64,
}

/// The latest stretch of lost records.
#[derive(Clone, Copy)]
pub struct Gap {
    pub first: Head,
    pub time: u64,
    pub tid: u64,
    /// All that the ring has lost up to the gap's end.
    pub lost: u64,
}

/// One thread's segment.
#[derive(Clone, Copy)]
pub struct Ring<'a> {
    mapping: &'a Mapping,
    control: &'a RingControl,
    capacity: usize,
}

impl<'a> Ring<'a> {
    pub(super) fn new(mapping: &'a Mapping, capacity: usize) -> Self {
        let (control, _) = mapping.split();
        Self {
            mapping,
            control,
            capacity,
        }
    }

    fn queue(self) -> Queue<'a> {
        let (control, words) = self.mapping.split::<RingControl>();
        Queue::new(
            words,
            self.capacity,
            &control.produced.head,
            &control.consumed.tail,
        )
    }

    pub fn producer(self) -> Producer<'a> {
        self.queue().producer()
    }

    pub fn consumer(self) -> Consumer<'a> {
        self.queue().consumer()
    }

    pub fn prefault(self) {
        self.mapping.prefault();
    }

    /// Gives back the pages of the entries. The positions stay, since a late producer reads them.
    pub(super) fn evict(self) {
        self.mapping.evict_from(size_of::<RingControl>());
    }

    /// The owner's share of each counter. They pass from owner to owner and are never reset.
    #[inline(always)]
    pub fn counters(self) -> &'a [AtomicU64; MAX_COUNTERS] {
        &self.control.counters
    }

    /// Counts a record that did not fit. It is kept here and not in the producer's memory so that
    /// it is reported even if the thread never records again.
    pub fn lose(self, record: Head, now: impl FnOnce() -> u64, tid: u64) {
        let produced = &self.control.produced;
        if self.untold_gap().is_none() {
            produced.gap_head.store(record.0, Release);
            produced.gap_time.store(now(), Release);
            produced.gap_tid.store(tid, Release);
        }
        produced
            .lost
            .store(produced.lost.load(Relaxed) + 1, Release);
    }

    pub fn latest_gap(self) -> Gap {
        let produced = &self.control.produced;
        Gap {
            lost: produced.lost.load(Acquire),
            first: Head(produced.gap_head.load(Acquire)),
            time: produced.gap_time.load(Acquire),
            tid: produced.gap_tid.load(Acquire),
        }
    }

    /// The gap that the producer has yet to write an entry for.
    pub fn untold_gap(self) -> Option<Gap> {
        let gap = self.latest_gap();
        (gap.lost != self.control.produced.lost_told.load(Relaxed)).then_some(gap)
    }

    pub fn mark_told(self, gap: Gap) {
        self.control.produced.lost_told.store(gap.lost, Relaxed);
    }

    /// Sleeps unless `has_room` by now.
    pub fn sleep_for_room(self, has_room: impl Fn() -> bool, timeout: Duration) {
        let sleeps = &self.control.consumed.producer_sleeps;
        sleeps.store(1, Relaxed);
        // With the fence in `wake_producer`: either this side sees the room or that side the flag.
        fence(SeqCst);
        if !has_room() {
            futex::wait(sleeps, 1, timeout);
        }
    }

    fn wake_producer(self) {
        let sleeps = &self.control.consumed.producer_sleeps;
        fence(SeqCst);
        if sleeps.swap(0, Relaxed) != 0 {
            futex::wake_all(sleeps);
        }
    }

    pub fn cursor(self) -> Cursor {
        let consumed = &self.control.consumed;
        Cursor {
            position: self.consumer().released(),
            tid: consumed.tid.load(Relaxed),
            lost_reported: consumed.lost_reported.load(Relaxed),
            last_ns: consumed.last_ns.load(Relaxed),
        }
    }

    /// Frees the entries before `cursor`.
    pub fn advance(self, cursor: Cursor) {
        let consumed = &self.control.consumed;
        consumed.tid.store(cursor.tid, Relaxed);
        consumed.lost_reported.store(cursor.lost_reported, Relaxed);
        consumed.last_ns.store(cursor.last_ns, Relaxed);
        let consumer = self.consumer();
        // A wake costs as much as a hundred records, so it waits until there is plenty of room.
        let stride = (consumer.capacity() / 4).min(MOST_WORDS_PER_WAKE);
        let has_crossed = consumer.released() / stride != cursor.position / stride;
        consumer.release(cursor.position);
        if has_crossed || cursor.position == consumer.published() {
            self.wake_producer();
        }
    }
}
