//! Sorts any number of pairs in bounded memory, by way of a temporary file.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;

pub type Pair = (u64, u64);

const PAIR_BYTES: usize = size_of::<u128>();
/// How many are sorted in memory, and how many of each such chunk are read back at a time.
const CHUNK: usize = if cfg!(test) { 40 } else { 1 << 19 };
const REFILL: usize = if cfg!(test) { 7 } else { 1 << 12 };

#[derive(Default)]
pub struct Sorter {
    pending: Vec<u128>,
    /// Sorted chunks, one after another.
    file: Option<File>,
    chunks: usize,
}

pub fn in_temporary_file(error: io::Error) -> io::Error {
    let folder = std::env::temp_dir();
    io::Error::other(format!("a temporary file in {}: {error}", folder.display()))
}

impl Sorter {
    pub fn len(&self) -> usize {
        self.chunks * CHUNK + self.pending.len()
    }

    #[inline]
    pub fn push(&mut self, (key, value): Pair) -> io::Result<()> {
        if self.pending.len() == CHUNK {
            self.spill().map_err(in_temporary_file)?;
        }
        self.pending.push(u128::from(key) << 64 | u128::from(value));
        Ok(())
    }

    #[cold]
    fn spill(&mut self) -> io::Result<()> {
        let file = self.file.take().map_or_else(tempfile::tempfile, Ok)?;
        let mut out = BufWriter::with_capacity(REFILL * PAIR_BYTES, self.file.insert(file));
        self.pending.sort();
        for pair in self.pending.drain(..) {
            out.write_all(&pair.to_ne_bytes())?;
        }
        self.chunks += 1;
        out.flush()
    }

    /// Hands `take` all the pairs, in order.
    pub fn sorted<T>(
        mut self,
        take: impl FnOnce(&mut dyn Iterator<Item = Pair>) -> T,
    ) -> io::Result<T> {
        self.pending.sort();
        let spilled = (0..self.chunks).map(|it| Chunk {
            at_hand: Vec::new().into_iter(),
            in_file: it * CHUNK..(it + 1) * CHUNK,
        });
        let last = Chunk {
            at_hand: self.pending.into_iter(),
            in_file: 0..0,
        };
        let mut chunks: Vec<_> = spilled.chain([last]).collect();
        let mut failure = None;
        let mut next_of = |index: usize| {
            let next = chunks[index].next(self.file.as_ref());
            let pair = next.map_err(|error| failure = Some(error)).ok()??;
            Some(Reverse((pair, index)))
        };
        let mut heads: BinaryHeap<_> = (0..=self.chunks).filter_map(&mut next_of).collect();
        let taken = take(&mut std::iter::from_fn(|| {
            let mut head = heads.peek_mut()?;
            let Reverse((pair, index)) = *head;
            match next_of(index) {
                Some(next) => *head = next,
                None => _ = PeekMut::pop(head),
            }
            Some(((pair >> 64) as u64, pair as u64))
        }));
        failure.map_or(Ok(taken), |error| Err(in_temporary_file(error)))
    }
}

struct Chunk {
    at_hand: std::vec::IntoIter<u128>,
    /// The pairs that are yet to be read.
    in_file: Range<usize>,
}

impl Chunk {
    fn next(&mut self, file: Option<&File>) -> io::Result<Option<u128>> {
        if let Some(file) = file.filter(|_| self.at_hand.len() == 0) {
            let count = self.in_file.len().min(REFILL);
            let mut bytes = vec![0; count * PAIR_BYTES];
            file.read_exact_at(&mut bytes, (self.in_file.start * PAIR_BYTES) as u64)?;
            self.in_file.start += count;
            let pairs = bytes.as_chunks().0.iter().copied().map(u128::from_ne_bytes);
            self.at_hand = pairs.collect::<Vec<_>>().into_iter();
        }
        Ok(self.at_hand.next())
    }
}
