//! Puts one instance's records back into the order of their calls.
//!
//! Threads' records reach a file in batches, but each call took the instance's next number. A batch
//! is in order already, so the waiting calls form a few rising chains, and only those are sorted.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;

use super::{Call, Turn};
use scopestats_model::ABSENT;

/// Room for so many calls is kept from one wait to the next, shared evenly by all instances.
const KEPT_LINKS: usize = 1 << 17;

#[derive(Clone)]
struct Link<H> {
    call: Call<H>,
    /// The place of the next in its chain, or of the next that is vacant.
    next: Option<u32>,
}

#[derive(Clone)]
pub struct Order<H> {
    /// The number of the call whose turn it is.
    pub next: u64,
    /// The calls before this number have had their last chance to come.
    overdue: u64,
    links: Vec<Link<H>>,
    /// The number and the place of each chain's first call.
    chains: BinaryHeap<Reverse<(u64, u32)>>,
    /// The call that was held last, while it waits.
    latest: Option<u32>,
    vacant: Option<u32>,
    len: usize,
}

impl<H> Default for Order<H> {
    fn default() -> Self {
        Self {
            next: 0,
            overdue: 0,
            links: Vec::new(),
            chains: BinaryHeap::new(),
            latest: None,
            vacant: None,
            len: 0,
        }
    }
}

impl<H: Copy> Order<H> {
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

    #[inline]
    pub fn hold(&mut self, call: Call<H>) {
        let link = Link { call, next: None };
        let place = self.vacant.unwrap_or(self.links.len() as u32);
        match self.links.get_mut(place as usize) {
            Some(vacant) => self.vacant = std::mem::replace(vacant, link).next,
            None => self.links.push(link),
        }
        match self
            .latest
            .replace(place)
            .map(|it| &mut self.links[it as usize])
        {
            Some(latest) if latest.call.seq <= call.seq => latest.next = Some(place),
            _ => self.chains.push(Reverse((call.seq, place))),
        }
        self.len += 1;
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// Gives back the room of a long wait that is over, or each instance would keep its longest.
    #[inline]
    pub fn shrink(&mut self, instances: usize) {
        if self.len == 0 && self.links.len() * instances > KEPT_LINKS {
            *self = Self {
                next: self.next,
                ..Self::default()
            };
        }
    }

    /// In no order.
    pub fn waiting(&self) -> impl Iterator<Item = &Call<H>> {
        let link = |place: u32| &self.links[place as usize];
        let chain =
            move |first| std::iter::successors(Some(link(first)), move |it| it.next.map(link));
        (self.chains.iter().flat_map(move |it| chain(it.0.1))).map(|it| &it.call)
    }

    /// A held call whose turn has come.
    #[inline]
    pub fn pop(&mut self) -> Option<(Call<H>, Turn)> {
        let turn = self.admit(self.chains.peek()?.0.0)?;
        Some((self.take_first()?, turn))
    }

    /// Stops waiting for the calls before the first that is held, and returns that one.
    pub fn skip(&mut self) -> Option<(Call<H>, Turn)> {
        let first = self.take_first()?;
        let lost = first.seq - std::mem::replace(&mut self.next, first.seq + 1);
        Some((first, Turn::AfterLoss(lost)))
    }

    /// Marks the calls that are missing now, for [`Self::skip_overdue`].
    pub fn mark_overdue(&mut self) {
        self.overdue = self.waiting().map(|it| it.seq).max().unwrap_or(0);
    }

    pub fn skip_overdue(&mut self) -> Option<(Call<H>, Turn)> {
        (self.chains.peek()?.0.0 <= self.overdue).then(|| self.skip())?
    }

    #[inline]
    fn take_first(&mut self) -> Option<Call<H>> {
        let mut chain = self.chains.peek_mut()?;
        let place = chain.0.1;
        let link = &mut self.links[place as usize];
        let call = link.call;
        match std::mem::replace(&mut link.next, self.vacant.replace(place)) {
            Some(next) => *chain = Reverse((self.links[next as usize].call.seq, next)),
            None => _ = PeekMut::pop(chain),
        }
        self.latest.take_if(|it| *it == place);
        self.len -= 1;
        Some(call)
    }
}
