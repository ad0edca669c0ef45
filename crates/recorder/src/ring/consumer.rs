//! The side of a ring buffer that reads entries and frees them.

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

use super::buffer::Side;
use super::entry::Entries;
use super::file::{Lease, RingFile};
use super::layout::{Cursor, Gap};
use super::queue::Queue;
use scopestats_os::futex;

const MOST_WORDS_PER_WAKE: u64 = 128 << 10;

/// A buffer has only one, ever. Entries borrow from it, so none is freed while it is being read.
pub struct Consumer {
    queue: Queue<'static>,
    lease: Lease,
    /// What the producer had done by the last [`Self::poll`].
    gap: Gap,
    published: u64,
    /// The furthest that it has freed. The producer may be writing anywhere before that.
    freed: u64,
}

impl Consumer {
    /// `None` if there is no such buffer, or it has had a consumer.
    pub fn take(file: &Arc<RingFile>, index: usize) -> Option<Self> {
        let lease = Lease::take(file, index, Side::Consumer)?;
        let queue = lease.buffer.queue();
        Some(Self {
            gap: lease.buffer.latest_gap(),
            published: queue.published(),
            freed: 0,
            queue,
            lease,
        })
    }

    /// Looks at what the producer has done. Reading stops there until the next call.
    pub fn poll(&mut self) {
        // In this order, since a gap is reported only after the entries that came before it.
        self.gap = self.lease.buffer.latest_gap();
        self.published = self.queue.published();
    }

    pub fn gap(&self) -> Gap {
        self.gap
    }

    pub fn published(&self) -> u64 {
        self.published
    }

    pub fn capacity(&self) -> u64 {
        self.queue.capacity()
    }

    /// The published entries from `position` on. `None` if the buffer's positions make no sense,
    /// since there is then no telling new entries from those that were read before.
    pub fn entries(&self, position: u64) -> Option<Entries<'_>> {
        let unread = self.published.checked_sub(position)?;
        let is_held =
            position >= self.freed.max(self.queue.released()) && unread <= self.capacity();
        // SAFETY: the words are published and not yet freed, and freeing them needs `&mut self`.
        is_held.then(|| unsafe { Entries::new(self.queue, position, self.published) })
    }

    /// Up to where the entries have been freed.
    pub fn cursor(&self) -> Cursor {
        let consumed = &self.lease.buffer.control.consumed;
        Cursor {
            position: self.queue.released(),
            tid: consumed.tid.load(Relaxed),
            lost_reported: consumed.lost_reported.load(Relaxed),
            last_ns: consumed.last_ns.load(Relaxed),
        }
    }

    /// Frees the entries before `cursor`.
    pub fn advance(&mut self, cursor: Cursor) {
        let consumed = &self.lease.buffer.control.consumed;
        consumed.tid.store(cursor.tid, Relaxed);
        consumed.lost_reported.store(cursor.lost_reported, Relaxed);
        consumed.last_ns.store(cursor.last_ns, Relaxed);
        // A wake costs as much as a hundred records, so it waits until there is plenty of room.
        let stride = (self.capacity() / 4).min(MOST_WORDS_PER_WAKE);
        let has_crossed = self.queue.released() / stride != cursor.position / stride;
        self.freed = self.freed.max(cursor.position);
        self.queue.release(cursor.position);
        if has_crossed || cursor.position == self.queue.published() {
            // With the producer's fence: either that side sees the room or this side the flag.
            fence(SeqCst);
            if consumed.producer_sleeps.swap(0, Relaxed) != 0 {
                futex::wake_all(&consumed.producer_sleeps);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ring::{EntryKind, Head, Producer};

    #[test]
    fn each_side_of_a_buffer_has_one_user_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let file = Arc::new(RingFile::create(&folder.path().join("rings")).unwrap());
        let index = file.add_buffer(4096).unwrap();
        let mut consumer = Consumer::take(&file, index).unwrap();
        for time in [7, 8] {
            let producer = Producer::take(&file, index).unwrap();
            let (mut appender, _) = producer.appender(0);
            assert!(Producer::take(&file, index).is_none());
            assert!(Consumer::take(&file, index).is_none());
            // SAFETY: the buffer is nearly empty.
            unsafe {
                let words = appender.write(EntryKind::Begin, Head::ROOT, [time], &[]);
                appender.publish(words);
            }
        }
        consumer.poll();
        let time_at = |position| Some(consumer.entries(position)?.peek()?.field(0));
        assert_eq!([0, 2, 4].map(time_at), [Some(7), Some(8), None]);
        consumer.advance(Cursor {
            position: 2,
            ..Cursor::default()
        });
        assert!(consumer.entries(0).is_none());
    }
}
