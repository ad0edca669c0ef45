//! Puts one instance's records back into the order of their calls.
//!
//! Threads' records reach a file in batches, but each call took the instance's next number.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::Call;
use scopestats_model::ABSENT;

#[derive(Clone)]
pub struct Order<H> {
    next: u64,
    waiting: BinaryHeap<Waiting<H>>,
}

impl<H> Default for Order<H> {
    fn default() -> Self {
        Self {
            next: 0,
            waiting: BinaryHeap::new(),
        }
    }
}

impl<H> Order<H> {
    /// Whether the call can be played now. One that comes after its turn was given up can too.
    #[inline]
    pub fn admits(&mut self, call: &Call<H>) -> bool {
        let is_next = call.seq == self.next;
        self.next = self.next.saturating_add(is_next.into());
        is_next || call.seq < self.next || call.seq == ABSENT
    }

    pub fn hold(&mut self, call: Call<H>) {
        self.waiting.push(Waiting(call));
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    /// A held call whose turn has come.
    #[inline]
    pub fn pop(&mut self) -> Option<Call<H>> {
        let seq = self.waiting.peek()?.0.seq;
        (seq <= self.next).then(|| {
            self.next += u64::from(seq == self.next);
            self.waiting.pop().map(|it| it.0)
        })?
    }

    /// Stops waiting for the calls before the first that is held. Returns their count, and that one.
    pub fn skip(&mut self) -> Option<(u64, &Call<H>)> {
        let first = &self.waiting.peek()?.0;
        Some((
            first.seq - std::mem::replace(&mut self.next, first.seq),
            first,
        ))
    }
}

/// The earliest call is the greatest, so that a heap gives it first.
#[derive(Clone)]
struct Waiting<H>(Call<H>);

impl<H> Ord for Waiting<H> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.0.seq.cmp(&self.0.seq)
    }
}

impl<H> PartialOrd for Waiting<H> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<H> PartialEq for Waiting<H> {
    fn eq(&self, other: &Self) -> bool {
        self.0.seq == other.0.seq
    }
}

impl<H> Eq for Waiting<H> {}
