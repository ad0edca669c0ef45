//! The side of a ring buffer that writes entries.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicU64, fence};
use std::time::Duration;

use super::buffer::{RingBuffer, Side};
use super::entry::{EntryKind, Head};
use super::file::{Lease, RingFile};
use super::layout::Gap;
use super::queue::Queue;
use scopestats_os::futex;

/// A buffer has one at most. Dropping it lets another thread go on behind what it has published.
pub struct Producer {
    queue: Queue<'static>,
    position: u64,
    lease: Lease,
    index: usize,
}

impl Producer {
    /// `None` if there is no such buffer, or it has a producer.
    pub fn take(file: &Arc<RingFile>, index: usize) -> Option<Self> {
        let lease = Lease::take(file, index, Side::Producer)?;
        let queue = lease.buffer.queue();
        Some(Self {
            position: queue.published(),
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

    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.position
    }

    /// How many words may be written. This reads the consumer's cache line, so ask seldom.
    pub fn room(&self) -> u64 {
        self.queue.room_at(self.position)
    }

    /// Writes an entry, and leaves it unpublished. `fields` runs once the values are stored, so
    /// that those stores finish while the clock is read.
    ///
    /// # Safety
    /// The entry lies within what an earlier [`Self::room`] gave, so the consumer is not reading there.
    #[inline(always)]
    pub unsafe fn write<const N: usize>(
        &mut self,
        kind: EntryKind,
        head: Head,
        values: &[u64],
        fields: impl FnOnce() -> [u64; N],
    ) -> [u64; N] {
        debug_assert_eq!(1 + N, kind.fixed_words());
        let (start, len) = (self.position, 1 + N + values.len());
        self.position += len as u64;
        let words = self.queue.item_at(start, len);
        // SAFETY: the words are free, and nobody else uses them until they are published.
        unsafe { store_all(&words[1 + N..], values) };
        words[0].store(head.sealed(kind, values.len()), Relaxed);
        let fields = fields();
        for (word, &field) in words[1..].iter().zip(&fields) {
            word.store(field, Relaxed);
        }
        fields
    }

    /// Hands the consumer all that was written.
    #[inline(always)]
    pub fn publish(&mut self) {
        self.queue.publish(self.position);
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
    /// As for [`Self::write`].
    pub unsafe fn write_gap(&mut self, gap: Gap) {
        // SAFETY: the contract is the same.
        unsafe {
            self.write(EntryKind::Gap, gap.first, &[], || {
                [gap.time, gap.tid, gap.lost]
            })
        };
        self.publish();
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

/// Up to eight values take no loop, since the stretches that are copied may overlap.
///
/// # Safety
/// No other thread uses `words`.
#[inline(always)]
unsafe fn store_all(words: &[AtomicU64], values: &[u64]) {
    // Closures and iterators are not always inlined here, and a call costs the hook half as much again.
    match values.len() {
        0 => {}
        len @ 1..4 => {
            words[0].store(values[0], Relaxed);
            words[len / 2].store(values[len / 2], Relaxed);
            words[len - 1].store(values[len - 1], Relaxed);
        }
        len @ 4..=8 => {
            store_two(words, values, 0);
            store_two(words, values, 2);
            store_two(words, values, len - 4);
            store_two(words, values, len - 2);
        }
        len => {
            for at in 0..len {
                words[at].store(values[at], Relaxed);
            }
        }
    }
}

#[inline(always)]
fn store_two(words: &[AtomicU64], values: &[u64], at: usize) {
    let (from, to) = (&values[at..at + 2], &words[at..at + 2]);
    // SAFETY: the layouts are the same, and nobody else uses claimed words until they are published.
    unsafe { (from.as_ptr()).copy_to_nonoverlapping(to.as_ptr().cast_mut().cast(), 2) };
}
