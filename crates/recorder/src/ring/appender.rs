//! Stores entries one after another, with no arithmetic on positions.

use std::ptr;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::entry::{EntryKind, Head};
use super::words::pack;

/// A place in a buffer, from its [`super::Producer`]. It does not wrap at the buffer's end.
#[repr(C)]
pub struct Appender {
    /// Where the next entry starts.
    pub(crate) next: *const AtomicU64,
    /// The position up to which the consumer may read.
    pub(crate) published: *const AtomicU64,
}

// SAFETY: it leads only to atomics, and using it is unsafe.
unsafe impl Send for Appender {}

impl Appender {
    pub const NOWHERE: Self = Self {
        next: ptr::null(),
        published: ptr::null(),
    };

    /// The address at which the next entry starts.
    #[inline(always)]
    pub fn address(&self) -> usize {
        self.next.addr()
    }

    /// Writes an entry and leaves it unpublished. Returns how many words it has.
    ///
    /// # Safety
    /// The producer still lives. The entry starts before the buffer's end, and lies within what an
    /// earlier [`super::Producer::room`] gave, so the consumer is not reading there.
    #[inline(always)]
    pub unsafe fn write<const N: usize>(
        &mut self,
        kind: EntryKind,
        head: Head,
        fields: [u64; N],
        values: &[u64],
    ) -> u64 {
        debug_assert_eq!(1 + N, kind.fixed_words());
        let len = 1 + N + values.len();
        // SAFETY: the words are free, and the slack behind the buffer holds the longest entry.
        let words = unsafe { std::slice::from_raw_parts(self.next, len) };
        self.next = words.as_ptr_range().end;
        words[0].store(head.sealed(kind, values.len()), Relaxed);
        for (word, &field) in words[1..].iter().zip(&fields) {
            word.store(field, Relaxed);
        }
        // SAFETY: nobody else uses the words until they are published.
        unsafe { store_all(&words[1 + N..], values) };
        len as u64
    }

    /// [`Self::write`] for an entry that has one field, and text for its values.
    ///
    /// # Safety
    /// As for [`Self::write`].
    #[inline(always)]
    pub unsafe fn write_text(
        &mut self,
        kind: EntryKind,
        head: Head,
        field: u64,
        text: &[u8],
    ) -> u64 {
        let count = text.len().div_ceil(8);
        // SAFETY: the words are free, and the slack behind the buffer holds the longest entry.
        let words = unsafe { std::slice::from_raw_parts(self.next, 2 + count) };
        self.next = words.as_ptr_range().end;
        words[0].store(head.sealed(kind, count), Relaxed);
        words[1].store(field, Relaxed);
        for (word, value) in words[2..].iter().zip(pack(text)) {
            word.store(value, Relaxed);
        }
        words.len() as u64
    }

    /// Hands the consumer so many more words.
    ///
    /// # Safety
    /// The producer still lives, and they are whole entries that have been written.
    #[inline(always)]
    pub unsafe fn publish(&mut self, words: u64) {
        // SAFETY: the producer keeps the buffer mapped.
        let published = unsafe { &*self.published };
        // It has one writer, so no locked instruction is needed.
        published.store(published.load(Relaxed).wrapping_add(words), Release);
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
