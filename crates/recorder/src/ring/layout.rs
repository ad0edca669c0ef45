//! The structures of the ring file. A change here is a new [`VERSION`].

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicU64};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::document::Document;
use super::entry::Head;
use super::queue::SLACK_WORDS;
use super::words::{pack, unpack};
use scopestats_os::memory::Shared;

/// Version 2 only adds the entries of pools and tags, so a file of version 1 is read in the same way.
pub const VERSION: u64 = 2;
pub const FILE_MAGIC: u64 = u64::from_le_bytes(*b"scopring");
/// Segments start at multiples of this.
pub const BLOCK: usize = 4096;
pub const HEADER_BYTES: usize = size_of::<Header>().next_multiple_of(BLOCK);
pub const MAX_COUNTERS: usize = 1024;
/// The payload of a segment of the catalog.
pub const CHUNK_WORDS: usize = 8000;
const FATAL_WORDS: usize = 128;

/// Why records were lost outside any ring.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Loss {
    NoRing,
    Reentered,
    Refused,
}

impl Loss {
    pub const ALL: [Self; 3] = [Self::NoRing, Self::Reentered, Self::Refused];

    /// As a `dropped` line gives it.
    pub fn reason(self) -> &'static str {
        match self {
            Self::NoRing => "no_ring",
            Self::Reentered => "reentered",
            Self::Refused => "refused",
        }
    }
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
    pub magic: AtomicU64,
    pub version: AtomicU64,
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
    pub info: Document<512>,
    pub declarations: Document<3584>,
    pub checkpoint: Document<256>,
    pub times: Document<32>,
    /// The cells of hooks that have no ring to count in.
    pub counters: [AtomicU64; MAX_COUNTERS],
    /// The ticket of the request that another process is waiting for an answer to, or 0.
    pub request: AtomicU64,
    /// The thread that gave the fatal's reason, or 0. In version 1 this is padding.
    fatal_tid: AtomicU64,
}

const _: () = assert!(HEADER_BYTES == 20 * BLOCK, "as in version 1");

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
    pub fn latch_fatal(&self, reason: &[u8], tid: Option<u64>) -> bool {
        let is_first = self.fatal_calls.fetch_add(1, Relaxed) == 0;
        if is_first {
            self.fatal_tid.store(tid.unwrap_or(0), Relaxed);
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

    pub fn fatal_tid(&self) -> Option<u64> {
        Some(self.fatal_tid.load(Relaxed)).filter(|&tid| tid != 0)
    }
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u64)]
pub enum SegmentKind {
    Buffer = u64::from_le_bytes(*b"seg:ring"),
    Catalog = u64::from_le_bytes(*b"seg:site"),
    /// Flight mode's. A run has one at most.
    History = u64::from_le_bytes(*b"seg:past"),
}

impl SegmentKind {
    /// A segment's size, for a payload of so many words.
    pub fn bytes(self, words: usize) -> usize {
        let bytes = match self {
            Self::Buffer => size_of::<BufferControl>() + (words + SLACK_WORDS) * 8,
            Self::Catalog => size_of::<ChunkControl>() + words * 8,
            Self::History => size_of::<SegmentLabel>() + words * 8,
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
pub struct BufferControl {
    label: SegmentLabel,
    pub produced: Produced,
    pub consumed: Consumed,
    pub counters: [AtomicU64; MAX_COUNTERS],
}

// SAFETY: all fields are atomic integers, or structures and arrays of them.
unsafe impl Shared for BufferControl {}

/// The producer's cache lines. The alignment is spelled out because it is part of the format.
#[repr(C, align(128))]
pub struct Produced {
    pub head: AtomicU64,
    /// Records lost to a full ring, and how many of them are in `Gap` entries.
    pub lost: AtomicU64,
    pub lost_written: AtomicU64,
    /// The first record of the latest gap.
    pub gap_head: AtomicU64,
    pub gap_time: AtomicU64,
    pub gap_tid: AtomicU64,
}

#[repr(C, align(128))]
pub struct Consumed {
    pub tail: AtomicU64,
    pub tid: AtomicU64,
    pub lost_reported: AtomicU64,
    pub last_ns: AtomicU64,
    pub producer_sleeps: AtomicU32,
}

/// How far a buffer has been read, and what the entries up to there said.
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
