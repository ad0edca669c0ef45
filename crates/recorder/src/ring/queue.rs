//! A single-producer, single-consumer queue of variable-length runs of words.
//!
//! Positions count words and never wrap. A run that would cross the end of the buffer goes on into
//! a slack area behind it, so every run is contiguous and neither side has a wrap to handle. The
//! words that it skips at the start of the buffer count as its own, so the slack has one user at
//! a time.

use std::sync::atomic::{AtomicU64, Ordering};

/// The longest run, and so the size of the slack.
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

pub struct Queue<'a, W = AtomicU64> {
    words: &'a [W],
    mask: u64,
    head: &'a W,
    tail: &'a W,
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

    /// There may be one at a time, and a change of hands must be synchronised.
    pub fn producer(self) -> Producer<'a, W> {
        let position = self.head.load(Ordering::Relaxed);
        Producer {
            queue: self,
            position,
        }
    }

    pub fn consumer(self) -> Consumer<'a, W> {
        Consumer(self)
    }
}

pub struct Producer<'a, W = AtomicU64> {
    queue: Queue<'a, W>,
    position: u64,
}

impl<'a, W: Word> Producer<'a, W> {
    pub fn capacity(&self) -> u64 {
        self.queue.mask + 1
    }

    #[inline(always)]
    pub fn position(&self) -> u64 {
        self.position
    }

    /// How many words may be claimed. This reads the consumer's cache line, so ask seldom.
    pub fn room(&self) -> u64 {
        let used = self.position - self.queue.tail.load(Ordering::Acquire);
        // Only in a forked child, whose ring is blank, can it seem overfull.
        self.capacity().checked_sub(used).unwrap_or(self.capacity())
    }

    /// The next `len` words to fill, which must be within an earlier [`Self::room`].
    #[inline(always)]
    pub fn claim(&mut self, len: usize) -> &'a [W] {
        let start = (self.position & self.queue.mask) as usize;
        self.position += len as u64;
        assert!(len <= SLACK_WORDS);
        // SAFETY: `start` is below the capacity, and `Queue::new` saw the slack behind that.
        unsafe { self.queue.words.get_unchecked(start..start + len) }
    }

    /// Hands over all that was claimed.
    #[inline(always)]
    pub fn publish(&self) {
        self.queue.head.store(self.position, Ordering::Release);
    }
}

pub struct Consumer<'a, W = AtomicU64>(Queue<'a, W>);

impl<'a, W: Word> Consumer<'a, W> {
    pub fn capacity(&self) -> u64 {
        self.0.mask + 1
    }

    /// The position up to which runs are whole.
    pub fn published(&self) -> u64 {
        self.0.head.load(Ordering::Acquire)
    }

    pub fn released(&self) -> u64 {
        self.0.tail.load(Ordering::Relaxed)
    }

    /// The run at `position`, and whatever lies behind it.
    #[inline]
    pub fn words_at(&self, position: u64) -> &'a [W] {
        &self.0.words[(position & self.0.mask) as usize..]
    }

    /// Lets the producer reuse all before `position`, which is the end of a run.
    pub fn release(&self, position: u64) {
        self.0.tail.store(position, Ordering::Release);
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

    fn push<W: Word>(producer: &mut Producer<W>, run: &[u64]) -> bool {
        let fits = producer.room() >= run.len() as u64;
        if fits {
            for (word, &value) in producer.claim(run.len()).iter().zip(run) {
                word.store(value, Relaxed);
            }
            producer.publish();
        }
        fits
    }

    /// A run's first word is its length.
    fn pop<W: Word>(consumer: &Consumer<W>) -> Option<Vec<u64>> {
        let position = Some(consumer.released()).filter(|&at| at < consumer.published())?;
        let words = consumer.words_at(position);
        let len = words[0].load(Relaxed);
        let run = words[..len as usize]
            .iter()
            .map(|word| word.load(Relaxed))
            .collect();
        consumer.release(position + len);
        Some(run)
    }

    #[test]
    fn every_interleaving_delivers_each_run_whole_and_in_order() {
        // The second run spills into the slack, and the third reuses words of the first.
        const RUNS: [&[u64]; 3] = [&[3, 11, 12], &[2, 21], &[2, 31]];
        loom::model(|| {
            let words = (0..2 + 4 + SLACK_WORDS).map(|_| loom::sync::atomic::AtomicU64::new(0));
            let memory = loom::sync::Arc::new(words.collect::<Vec<_>>());
            let shared = memory.clone();
            let writer = loom::thread::spawn(move || {
                let mut producer = queue(&shared, 4).producer();
                for run in RUNS {
                    while !push(&mut producer, run) {
                        loom::thread::yield_now();
                    }
                }
            });
            let consumer = queue(&memory, 4).consumer();
            for expected in RUNS {
                let attempts = std::iter::repeat_with(|| pop(&consumer));
                let mut runs = attempts.filter_map(|run| {
                    run.or_else(|| {
                        loom::thread::yield_now();
                        None
                    })
                });
                assert_eq!(runs.next().unwrap(), expected);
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

        /// A step of length 0 pops; any other pushes a run of that length.
        #[test]
        fn it_behaves_as_a_bounded_queue(
            steps in prop::collection::vec(prop_oneof![Just(0), 1..=SLACK_WORDS as u64], 0..300),
        ) {
            const CAPACITY: usize = 256;
            let memory: Vec<_> = (0..2 + CAPACITY + SLACK_WORDS).map(|_| AtomicU64::new(0)).collect();
            let mut producer = queue(&memory, CAPACITY).producer();
            let consumer = queue(&memory, CAPACITY).consumer();
            let mut model = VecDeque::<Vec<u64>>::new();
            for (step, len) in (1..).zip(steps) {
                if len == 0 {
                    prop_assert_eq!(pop(&consumer), model.pop_front());
                    continue;
                }
                let run: Vec<_> = [len].into_iter().chain((1..len).map(|n| step << 32 | n)).collect();
                let fits = model.iter().map(Vec::len).sum::<usize>() + run.len() <= CAPACITY;
                prop_assert_eq!(push(&mut producer, &run), fits);
                model.extend(fits.then_some(run));
            }
        }
    }
}
