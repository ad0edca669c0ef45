//! The side of a ring buffer that writes entries.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::fence;
use std::time::Duration;

use super::appender::Appender;
use super::buffer::{RingBuffer, Side};
use super::entry::{EntryKind, Head};
use super::file::{Lease, RingFile};
use super::layout::Gap;
use super::queue::Queue;
use scopestats_os::futex;

/// A buffer has one at most. Dropping it lets another thread go on behind what it has published.
pub struct Producer {
    queue: Queue<'static>,
    lease: Lease,
    index: usize,
}

impl Producer {
    /// `None` if there is no such buffer, or it has a producer.
    pub fn take(file: &Arc<RingFile>, index: usize) -> Option<Self> {
        let lease = Lease::take(file, index, Side::Producer)?;
        let queue = lease.buffer.queue();
        Some(Self {
            queue,
            lease,
            index,
        })
    }

    #[inline(always)]
    pub fn buffer(&self) -> RingBuffer<'_> {
        self.lease.buffer
    }

    pub fn index(&self) -> usize {
        self.index
    }

    pub fn capacity(&self) -> u64 {
        self.queue.capacity()
    }

    /// How many words may be written. This reads the consumer's cache line, so ask seldom.
    pub fn room(&self) -> u64 {
        self.queue.room_at(self.queue.published())
    }

    /// The place that is so many words behind what is published, and how many words lie between it
    /// and the buffer's end.
    pub fn appender(&self, unpublished: u64) -> (Appender, u64) {
        let position = self.queue.published().wrapping_add(unpublished);
        let appender = Appender {
            next: self.queue.words_at(position).as_ptr(),
            published: &self.buffer().control.produced.head,
        };
        (appender, self.capacity() - position % self.capacity())
    }

    /// Counts a record that did not fit. The count is in the file, so that it is reported even if
    /// the thread never records again.
    pub fn lose(&mut self, record: Head, now: impl FnOnce() -> u64, tid: u64) {
        let produced = &self.buffer().control.produced;
        if self.unwritten_gap().is_none() {
            produced.gap_head.store(record.0, Release);
            produced.gap_time.store(now(), Release);
            produced.gap_tid.store(tid, Release);
        }
        (produced.lost).store(produced.lost.load(Relaxed) + 1, Release);
    }

    /// The gap that has no entry yet.
    pub fn unwritten_gap(&self) -> Option<Gap> {
        let (gap, produced) = (self.buffer().latest_gap(), &self.buffer().control.produced);
        (gap.lost != produced.lost_written.load(Relaxed)).then_some(gap)
    }

    /// Writes and publishes the entry for a gap.
    ///
    /// # Safety
    /// [`Self::room`] has room for it, and nothing is unpublished.
    pub unsafe fn write_gap(&mut self, gap: Gap) {
        let (mut appender, fields) = (self.appender(0).0, [gap.time, gap.tid, gap.lost]);
        // SAFETY: the appender is fresh, and the caller has found the room.
        unsafe {
            let words = appender.write(EntryKind::Gap, gap.first, fields, &[]);
            appender.publish(words);
        }
        let produced = &self.buffer().control.produced;
        produced.lost_written.store(gap.lost, Relaxed);
    }

    /// Sleeps unless `has_room` by now.
    pub fn sleep_for_room(&self, has_room: impl Fn() -> bool, timeout: Duration) {
        let sleeps = &self.buffer().control.consumed.producer_sleeps;
        sleeps.store(1, Relaxed);
        // With the consumer's fence: either this side sees the room or that side the flag.
        fence(SeqCst);
        if !has_room() {
            futex::wait(sleeps, 1, timeout);
        }
    }
}

impl Drop for Producer {
    fn drop(&mut self) {
        self.buffer().segment.is_taken[Side::Producer as usize].store(false, Release);
    }
}
