//! The latest records of each ring buffer, in a fixed number of blocks.
//!
//! A chain that needs a block takes the oldest one of the longest chain. So a quiet thread keeps its
//! records beside a busy one, and threads that come and go share their buffers' chains.
//!
//! ```text
//! block:  buffer + 1 | ordinal | words used | [CONTEXT, entries] | RECORDS, entries | RECORDS, …
//! ```
//!
//! Reading can start at any block that starts with a copy of its chain's [`Context`]. A mark carries
//! the run's `total` before its batch, from which recovery tells whether the batch was committed,
//! and whether the saved totals count it.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

use super::context::Context;
use super::encode::{self, Fixed};
use crate::collect::bare::{LEAF_WORDS, Part, Step};
use crate::collect::decode::Record;
use crate::collect::tagged::Tagged;
use crate::ring::{Entry, EntryKind, Head, HistoryWords};
use scopestats_analysis::grown;

const BLOCK_WORDS: usize = 512;
const HEADER_WORDS: usize = 3;
/// A batch ends at this part of the history, so that it can't push out a trigger that is in it.
const BATCH_PART: usize = 8;

/// These differ from any entry's head in their top bits.
#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Context = Head::MARK as isize + 1,
    Records,
}

impl Mark {
    fn word(self, total: u64) -> u64 {
        (self as u64) << Head::MARK_SHIFT | total
    }

    pub fn read(word: u64) -> Option<(Self, u64)> {
        let is_it = |mark: &Self| word >> Head::MARK_SHIFT == *mark as u64;
        let mark = [Self::Context, Self::Records].into_iter().find(is_it)?;
        Some((mark, word ^ mark.word(0)))
    }
}

pub struct Block<'a> {
    pub buffer: usize,
    /// Rises from 1 with each block that any chain takes.
    pub ordinal: u64,
    pub words: &'a [AtomicU64],
}

impl<'a> Block<'a> {
    /// `None` if it is free, or damaged.
    fn read(block: &'a [AtomicU64]) -> Option<Self> {
        let (header, words) = block.split_first_chunk::<HEADER_WORDS>()?;
        let [owner, ordinal, used] = header.each_ref().map(|word| word.load(Relaxed));
        Some(Self {
            buffer: owner.checked_sub(1)? as usize,
            ordinal,
            words: words.get(..used as usize)?,
        })
    }

    /// Those in use, in no order.
    pub fn all(history: &'a [AtomicU64]) -> impl Iterator<Item = Self> {
        history.chunks_exact(BLOCK_WORDS).filter_map(Self::read)
    }

    pub fn has_context(&self) -> bool {
        let mark = self
            .words
            .first()
            .and_then(|it| Mark::read(it.load(Relaxed)));
        matches!(mark, Some((Mark::Context, _)))
    }
}

#[derive(Default)]
struct Chain {
    /// Where each starts, oldest first.
    blocks: VecDeque<usize>,
    /// So many of the latest may hold a trigger or what follows it, and go only if no other can.
    held: usize,
    /// A long context is copied less often, so that it takes about half of the chain at most.
    blocks_until_context: usize,
    context: Context,
}

pub struct History {
    words: HistoryWords,
    free: Vec<usize>,
    /// By buffer.
    chains: Vec<Chain>,
    last_ordinal: u64,
    /// The batch's buffer, and the run's total before it.
    buffer: usize,
    total: u64,
    /// The free words of the block that the batch is writing. Both are 0 until it has written any.
    next: usize,
    end: usize,
    blocks_left_in_batch: usize,
    /// Kept so that a new block allocates nothing.
    context_words: Vec<u64>,
}

impl History {
    pub fn new(words: HistoryWords) -> Self {
        let starts = (0..words.len() / BLOCK_WORDS).map(|it| it * BLOCK_WORDS);
        Self {
            free: starts.rev().collect(),
            words,
            chains: Vec::new(),
            last_ordinal: 0,
            buffer: 0,
            total: 0,
            next: 0,
            end: 0,
            blocks_left_in_batch: 0,
            context_words: Vec::new(),
        }
    }

    pub fn block_count(&self) -> usize {
        self.words.len() / BLOCK_WORDS
    }

    pub fn chain_count(&self) -> usize {
        self.chains.len()
    }

    pub fn start_batch(&mut self, buffer: usize, total: u64) {
        grown(&mut self.chains, buffer);
        (self.buffer, self.total) = (buffer, total);
        self.blocks_left_in_batch = self.block_count() / BATCH_PART;
    }

    #[inline(always)]
    pub fn is_batch_long(&self) -> bool {
        self.blocks_left_in_batch == 0
    }

    /// Comes before the batch's commit. Its blocks are held until [`Self::release`].
    pub fn end_batch(&mut self) {
        if let Some(start) = self.end.checked_sub(BLOCK_WORDS) {
            self.words[start + 2].store((self.next - start - HEADER_WORDS) as u64, Release);
        }
        (self.next, self.end) = (0, 0);
    }

    pub fn held_blocks(&self, buffer: usize) -> usize {
        self.chains[buffer].held
    }

    pub fn release(&mut self, buffer: usize) {
        self.chains[buffer].held = 0;
    }

    #[inline(always)]
    pub fn add(&mut self, record: &Record, values: &[u64]) {
        let entry = Fixed::of(record, values.len());
        let is_new = record.tid != self.context(self.buffer).tid || record.thread_name.is_some();
        // A gap names its thread itself.
        if is_new && entry.kind != EntryKind::Gap {
            self.set_thread(record.tid, record.thread_name.as_deref());
        }
        self.add_entry(record.head, &entry, values);
    }

    #[inline(always)]
    fn add_entry(&mut self, head: Head, entry: &Fixed, values: &[u64]) {
        self.make_room(entry.words().len() + values.len());
        self.push(entry.words());
        self.push(values);
        (self.chains[self.buffer].context).add(head, entry, values);
    }

    pub fn add_steps(&mut self, tid: u64, mut steps: &[Step]) {
        if tid != self.context(self.buffer).tid && !steps.is_empty() {
            self.set_thread(tid, None);
        }
        while let Some(first) = steps.first() {
            // An arm for each, so that the length of its entry is a constant.
            let taken = match first.part {
                Part::Leaf => {
                    self.make_room(LEAF_WORDS);
                    self.add_leaves(steps)
                }
                Part::Begin => self.add_step(tid, Part::Begin, first),
                Part::End => self.add_step(tid, Part::End, first),
            };
            steps = &steps[taken..];
        }
    }

    #[inline(always)]
    pub fn add_tagged(&mut self, tid: u64, &Tagged { leaf, length, text }: &Tagged) {
        if tid != self.context(self.buffer).tid {
            self.set_thread(tid, None);
        }
        let [begin, began, end @ ..] = encode::leaf(&leaf);
        self.make_room(LEAF_WORDS + EntryKind::Tag.fixed_words() + text.len());
        self.push(&[
            begin,
            began,
            leaf.head.sealed(EntryKind::Tag, text.len()),
            length,
        ]);
        self.push(text);
        self.push(&end);
    }

    #[inline(always)]
    fn add_step(&mut self, tid: u64, part: Part, step: &Step) -> usize {
        let record = Step { part, ..*step }.first_record(tid);
        self.add_entry(record.head, &Fixed::of(&record, 0), &[]);
        1
    }

    /// Takes the first steps, while they are leaves and the block has room. Returns how many.
    #[inline(never)]
    fn add_leaves(&mut self, steps: &[Step]) -> usize {
        let (places, _) = self.words[self.next..self.end].as_chunks::<LEAF_WORDS>();
        let mut taken = 0;
        for (place, step) in places.iter().zip(steps) {
            if step.part != Part::Leaf {
                break;
            }
            (place.iter().zip(encode::leaf(step))).for_each(|(word, it)| word.store(it, Relaxed));
            taken += 1;
        }
        self.next += taken * LEAF_WORDS;
        taken
    }

    #[cold]
    fn set_thread(&mut self, tid: u64, name: Option<&[u8]>) {
        // First, since a new block needs the context as it was.
        self.make_room(encode::thread(tid, name.unwrap_or_default()).count());
        let entry = self.chains[self.buffer].context.set_thread(tid, name);
        self.push(&entry);
    }

    #[inline(always)]
    fn push(&mut self, words: &[u64]) {
        let places = &self.words[self.next..][..words.len()];
        (places.iter().zip(words)).for_each(|(place, &word)| place.store(word, Relaxed));
        self.next += words.len();
    }

    #[inline(always)]
    fn make_room(&mut self, words: usize) {
        if self.end - self.next < words {
            self.find_room(words);
        }
    }

    #[inline(never)]
    fn find_room(&mut self, words: usize) {
        let chain = &mut self.chains[self.buffer];
        if let Some(&start) = chain.blocks.back().filter(|_| self.end == 0) {
            let used = self.words[start + 2].load(Relaxed) as usize;
            (self.next, self.end) = (start + HEADER_WORDS + used, start + BLOCK_WORDS);
            chain.held = chain.held.max(1);
        }
        while self.end - self.next <= words {
            self.add_block();
            let chain = &mut self.chains[self.buffer];
            match chain.blocks_until_context.checked_sub(1) {
                Some(left) => chain.blocks_until_context = left,
                None => self.add_context(),
            }
        }
        self.push(&[Mark::Records.word(self.total)]);
    }

    fn add_context(&mut self) {
        let chain = &mut self.chains[self.buffer];
        chain.blocks_until_context = 2 * chain.context.word_count() / BLOCK_WORDS;
        let mut words = std::mem::take(&mut self.context_words);
        words.clear();
        words.extend(chain.context.words());
        self.push(&[Mark::Context.word(self.total)]);
        let mut rest = &words[..];
        while let Some(entry) = (rest.first()).and_then(|&head| Entry::length_from(Head(head))) {
            if self.end - self.next < entry {
                self.add_block();
            }
            self.push(&rest[..entry]);
            rest = &rest[entry..];
        }
        self.context_words = words;
    }

    fn add_block(&mut self) {
        self.end_batch();
        let start = self.free.pop().unwrap_or_else(|| self.evict());
        self.last_ordinal += 1;
        // In this order, so that a kill leaves it whole or free.
        let owner = self.buffer as u64 + 1;
        for (index, word) in [(0, 0), (1, self.last_ordinal), (2, 0), (0, owner)] {
            self.words[start + index].store(word, Release);
        }
        let chain = &mut self.chains[self.buffer];
        chain.blocks.push_back(start);
        chain.held += 1;
        (self.next, self.end) = (start + HEADER_WORDS, start + BLOCK_WORDS);
        self.blocks_left_in_batch = self.blocks_left_in_batch.saturating_sub(1);
    }

    fn evict(&mut self) -> usize {
        let spare = |it: &Chain| (it.blocks.len().saturating_sub(it.held), it.blocks.len());
        let longest = match 2 * spare(&self.chains[self.buffer]).0 > self.block_count() {
            true => self.chains.get_mut(self.buffer),
            false => self.chains.iter_mut().max_by_key(|it| spare(it)),
        };
        (longest.and_then(|it| it.blocks.pop_front()))
            .expect("a block that is not free is in a chain")
    }

    /// Oldest first.
    pub fn blocks(&self, buffer: usize) -> impl Iterator<Item = Block<'_>> {
        let starts = self.chains[buffer].blocks.iter();
        starts.filter_map(|&start| Block::read(&self.words[start..][..BLOCK_WORDS]))
    }

    #[inline(always)]
    pub fn context(&self, buffer: usize) -> &Context {
        &self.chains[buffer].context
    }

    /// For a chain that has been written.
    pub fn clear(&mut self, buffer: usize) {
        let chain = &mut self.chains[buffer];
        for start in chain.blocks.drain(..) {
            self.words[start].store(0, Release);
            self.free.push(start);
        }
        (chain.held, chain.blocks_until_context) = (0, 0);
        chain.context.mark_written();
    }
}
