//! A single-producer, single-consumer queue of items that are any number of words long.
//!
//! Positions count words and never wrap. An item that would cross the end of the buffer goes on into
//! a slack area behind it, so every item is contiguous and neither side has a wrap to handle. The
//! words that it skips at the start of the buffer count as its own, so the slack has one user at
//! a time.

use std::sync::atomic::{AtomicU64, Ordering};

/// The longest item, and so the size of the slack.
pub const SLACK_WORDS: usize = 128;

/// An atomic word: the standard library's, or loom's in the model.
pub trait Word {
    fn load(&self, order: Ordering) -> u64;
    fn store(&self, value: u64, order: Ordering);
}

impl Word for AtomicU64 {
    #[inline(always)]
    fn load(&self, order: Ordering) -> u64 {
        self.load(order)
    }

    #[inline(always)]
    fn store(&self, value: u64, order: Ordering) {
        self.store(value, order);
    }
}

/// The operations of both sides. `Producer` and `Consumer` see to it that each has one user.
pub struct Queue<'a, W = AtomicU64> {
    words: &'a [W],
    mask: u64,
    head: &'a W,
    tail: &'a W,
}

impl<W> Copy for Queue<'_, W> {}

impl<W> Clone for Queue<'_, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<'a, W: Word> Queue<'a, W> {
    /// `words` is `capacity` words, a power of two, and then the slack.
    pub fn new(words: &'a [W], capacity: usize, head: &'a W, tail: &'a W) -> Self {
        assert!(capacity.is_power_of_two() && capacity + SLACK_WORDS <= words.len());
        let mask = capacity as u64 - 1;
        Self {
            words,
            mask,
            head,
            tail,
        }
    }

    pub fn capacity(&self) -> u64 {
        self.mask + 1
    }

    /// How many words are free from `position` on. It reads the consumer's cache line, so ask seldom.
    pub fn room_at(&self, position: u64) -> u64 {
        let used = position.wrapping_sub(self.tail.load(Ordering::Acquire));
        // Only in a forked child, whose buffer is blank, can it seem overfull.
        self.capacity().checked_sub(used).unwrap_or(self.capacity())
    }

    /// The `len` words of an item at `position`.
    #[inline(always)]
    pub fn item_at(&self, position: u64, len: usize) -> &'a [W] {
        let start = (position & self.mask) as usize;
        assert!(len <= SLACK_WORDS);
        // SAFETY: `start` is below the capacity, and `new` saw the slack behind that.
        unsafe { self.words.get_unchecked(start..start + len) }
    }

    /// The position up to which items are whole. The producer raises it with a releasing store.
    pub fn published(&self) -> u64 {
        self.head.load(Ordering::Acquire)
    }

    /// The item at `position`, and whatever lies behind it.
    #[inline]
    pub fn words_at(&self, position: u64) -> &'a [W] {
        &self.words[(position & self.mask) as usize..]
    }

    /// Lets the producer reuse all before `position`, which is the end of an item.
    pub fn release(&self, position: u64) {
        self.tail.store(position, Ordering::Release);
    }

    pub fn released(&self) -> u64 {
        self.tail.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::VecDeque;
    use std::sync::atomic::Ordering::Relaxed;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    impl Word for loom::sync::atomic::AtomicU64 {
        fn load(&self, order: Ordering) -> u64 {
            self.load(order)
        }

        fn store(&self, value: u64, order: Ordering) {
            self.store(value, order);
        }
    }

    /// The head, the tail, then the buffer.
    fn queue<W: Word>(memory: &[W], capacity: usize) -> Queue<'_, W> {
        Queue::new(&memory[2..], capacity, &memory[0], &memory[1])
    }

    fn push<W: Word>(queue: &Queue<W>, item: &[u64]) -> bool {
        let position = queue.published();
        let fits = queue.room_at(position) >= item.len() as u64;
        if fits {
            for (word, &value) in queue.item_at(position, item.len()).iter().zip(item) {
                word.store(value, Relaxed);
            }
            (queue.head).store(position + item.len() as u64, Ordering::Release);
        }
        fits
    }

    /// An item's first word is its length.
    fn pop<W: Word>(consumer: &Queue<W>) -> Option<Vec<u64>> {
        let position = Some(consumer.released()).filter(|&at| at < consumer.published())?;
        let words = consumer.words_at(position);
        let len = words[0].load(Relaxed);
        let item = words[..len as usize]
            .iter()
            .map(|word| word.load(Relaxed))
            .collect();
        consumer.release(position + len);
        Some(item)
    }

    #[test]
    fn every_interleaving_delivers_each_item_whole_and_in_order() {
        // The second item spills into the slack, and the third reuses words of the first.
        const ITEMS: [&[u64]; 3] = [&[3, 11, 12], &[2, 21], &[2, 31]];
        loom::model(|| {
            let words = (0..2 + 4 + SLACK_WORDS).map(|_| loom::sync::atomic::AtomicU64::new(0));
            let memory = loom::sync::Arc::new(words.collect::<Vec<_>>());
            let shared = memory.clone();
            let writer = loom::thread::spawn(move || {
                let producer = queue(&shared, 4);
                for item in ITEMS {
                    while !push(&producer, item) {
                        loom::thread::yield_now();
                    }
                }
            });
            let consumer = queue(&memory, 4);
            for expected in ITEMS {
                let attempts = std::iter::repeat_with(|| pop(&consumer));
                let mut items = attempts.filter_map(|item| {
                    item.or_else(|| {
                        loom::thread::yield_now();
                        None
                    })
                });
                assert_eq!(items.next().unwrap(), expected);
            }
            writer.join().unwrap();
        });
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        /// A step of length 0 pops; any other pushes an item of that length.
        #[test]
        fn it_behaves_as_a_bounded_queue(
            steps in prop::collection::vec(prop_oneof![Just(0), 1..=SLACK_WORDS as u64], 0..300),
        ) {
            const CAPACITY: usize = 256;
            let memory: Vec<_> = (0..2 + CAPACITY + SLACK_WORDS).map(|_| AtomicU64::new(0)).collect();
            let producer = queue(&memory, CAPACITY);
            let consumer = queue(&memory, CAPACITY);
            let mut model = VecDeque::<Vec<u64>>::new();
            for (step, len) in (1..).zip(steps) {
                if len == 0 {
                    prop_assert_eq!(pop(&consumer), model.pop_front());
                    continue;
                }
                let item: Vec<_> = [len].into_iter().chain((1..len).map(|n| step << 32 | n)).collect();
                let fits = model.iter().map(Vec::len).sum::<usize>() + item.len() <= CAPACITY;
                prop_assert_eq!(push(&producer, &item), fits);
                model.extend(fits.then_some(item));
            }
        }
    }
}
