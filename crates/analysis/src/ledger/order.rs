//! Puts one instance's records back into the order of their calls.
//!
//! Threads' records reach a file in batches, but each call took the instance's next number.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use super::{Call, Turn};
use scopestats_model::ABSENT;

#[derive(Clone)]
pub struct Order<H> {
    /// The number of the call whose turn it is.
    pub next: u64,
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
    /// The call's turn, unless it must wait for earlier ones.
    #[inline]
    pub fn admit(&mut self, seq: u64) -> Option<Turn> {
        match seq {
            ABSENT => Some(Turn::Due),
            _ if seq == self.next => {
                self.next += 1;
                Some(Turn::Due)
            }
            _ => (seq < self.next).then_some(Turn::Late),
        }
    }

    pub fn hold(&mut self, call: Call<H>) {
        self.waiting.push(Waiting(call));
    }

    pub fn len(&self) -> usize {
        self.waiting.len()
    }

    pub fn shrink(&mut self) {
        self.waiting.shrink_to_fit();
    }

    /// In no order.
    pub fn waiting(&self) -> impl Iterator<Item = &Call<H>> {
        self.waiting.iter().map(|it| &it.0)
    }

    /// A held call whose turn has come.
    #[inline]
    pub fn pop(&mut self) -> Option<(Call<H>, Turn)> {
        let turn = self.admit(self.waiting.peek()?.0.seq)?;
        Some((self.waiting.pop()?.0, turn))
    }

    /// Stops waiting for the calls before the first that is held, and returns that one.
    pub fn skip(&mut self) -> Option<(Call<H>, Turn)> {
        let first = self.waiting.pop()?.0;
        let lost = first.seq - std::mem::replace(&mut self.next, first.seq + 1);
        Some((first, Turn::AfterLoss(lost)))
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
