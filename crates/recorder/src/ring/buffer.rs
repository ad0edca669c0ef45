//! One thread's ring buffer, and what any thread may do with it.

use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use super::entry::Head;
use super::layout::{BufferControl, Gap, MAX_COUNTERS};
use super::queue::Queue;
use scopestats_os::memory::Mapping;

/// A buffer that has been written this far is worth taking its page faults for.
const PREFAULT_AFTER_WORDS: u64 = 8 << 10;
const PREFAULT_STEP: u64 = 256 << 10;

/// A mapped part of the ring file, with what this process knows of it.
pub struct Segment {
    pub mapping: Mapping,
    /// The size of the payload.
    pub words: u32,
    /// By [`Side`], whether a buffer has that user.
    pub is_taken: [AtomicBool; 2],
    prefaulted_bytes: AtomicU64,
    /// The producer's position when the collector last looked.
    seen_position: AtomicU64,
}

impl Segment {
    pub fn new(mapping: Mapping, words: usize) -> Self {
        Self {
            mapping,
            words: words as u32,
            is_taken: Default::default(),
            prefaulted_bytes: AtomicU64::new(0),
            seen_position: AtomicU64::new(0),
        }
    }
}

#[derive(Clone, Copy)]
pub enum Side {
    Producer,
    Consumer,
}

/// It gives no way to write or free entries: that takes the buffer's one `Producer` or `Consumer`.
#[derive(Clone, Copy)]
pub struct RingBuffer<'a> {
    pub(super) segment: &'a Segment,
    pub(super) control: &'a BufferControl,
}

impl<'a> RingBuffer<'a> {
    pub(super) fn new(segment: &'a Segment) -> Self {
        let (control, _) = segment.mapping.split();
        Self { segment, control }
    }

    pub(super) fn queue(self) -> Queue<'a> {
        let (control, words) = self.segment.mapping.split::<BufferControl>();
        let (head, tail) = (&control.produced.head, &control.consumed.tail);
        Queue::new(words, self.segment.words as usize, head, tail)
    }

    /// Takes the buffer's page faults now, so that its hooks don't.
    pub fn prefault(self) {
        self.prefault_to(u64::MAX);
    }

    /// Stays ahead of the producer by three times what it has written since the last call. A whole
    /// buffer's pages take milliseconds to get and to give back, which a short run would feel.
    pub fn prefault_if_busy(self) {
        let position = self.control.produced.head.load(Relaxed);
        // Once it has wrapped, the producer has been on every page.
        if (PREFAULT_AFTER_WORDS..self.segment.words.into()).contains(&position) {
            let written =
                position.saturating_sub(self.segment.seen_position.swap(position, Relaxed));
            let words = position + 3 * written + PREFAULT_AFTER_WORDS;
            self.prefault_to(
                (size_of::<BufferControl>() as u64 + 8 * words).next_multiple_of(PREFAULT_STEP),
            );
        }
    }

    fn prefault_to(self, bytes: u64) {
        let done = self.segment.prefaulted_bytes.fetch_max(bytes, Relaxed);
        self.segment.mapping.prefault(done..bytes);
    }

    /// Gives back the pages of the entries. The positions stay, since a late producer reads them.
    pub(super) fn evict(self) {
        self.segment.mapping.evict_from(size_of::<BufferControl>());
    }

    /// The producer's share of each counter. They pass from thread to thread and are never reset.
    #[inline(always)]
    pub fn counters(self) -> &'a [AtomicU64; MAX_COUNTERS] {
        &self.control.counters
    }

    pub(super) fn latest_gap(self) -> Gap {
        let produced = &self.control.produced;
        Gap {
            lost: produced.lost.load(Acquire),
            first: Head(produced.gap_head.load(Acquire)),
            time: produced.gap_time.load(Acquire),
            tid: produced.gap_tid.load(Acquire),
        }
    }
}
