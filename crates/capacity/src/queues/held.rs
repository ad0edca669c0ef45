//! One queue at one size, and what it loses.

use std::collections::VecDeque;

use scopestats_allocators::{AnyArena, Arena, Block, Shape};
use scopestats_model::{AllocatorKind, Rules, WhenFull};

/// What a queue went through in one play.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub lost: u64,
    pub waits: u64,
    pub waited_ns: u64,
    /// The most units that it held.
    pub peak: u64,
}

pub struct Held {
    arena: AnyArena,
    /// Oldest first. A message that went out of turn leaves `None` until it is the oldest.
    blocks: VecDeque<(u32, Option<Block>)>,
    units: u64,
    /// How many messages it has admitted.
    admitted: u32,
    pub tally: Tally,
}

impl Held {
    /// Without a size, it is never full.
    pub fn new(rules: &Rules, size: Option<u64>) -> Self {
        let kind = (rules.allocator.filter(|_| size.is_some())).unwrap_or(AllocatorKind::Slots);
        let room = (size.unwrap_or(u64::MAX)).saturating_sub(rules.reserved.unwrap_or(0).into());
        Self {
            arena: AnyArena::new(kind, Shape::of(rules), room),
            blocks: VecDeque::new(),
            units: 0,
            admitted: 0,
            tally: Tally::default(),
        }
    }

    /// Returns the message's ticket if there was room.
    #[inline]
    pub fn admit(&mut self, message: usize, size: u64) -> Option<u32> {
        let block = self.arena.allocate(size)?;
        self.blocks.push_back((message as u32, Some(block)));
        self.units += block.units;
        self.tally.peak = self.tally.peak.max(self.units);
        self.admitted += 1;
        Some(self.admitted - 1)
    }

    /// Admits the message, unless `full` says to lose it. `lose` hears of each message that is lost.
    #[inline]
    pub fn offer(
        &mut self,
        message: usize,
        size: u64,
        full: WhenFull,
        mut lose: impl FnMut(usize),
    ) -> Option<u32> {
        loop {
            if let Some(ticket) = self.admit(message, size) {
                return Some(ticket);
            }
            self.tally.lost += 1;
            let oldest = (full == WhenFull::DropOld).then(|| self.take_oldest());
            lose(oldest.flatten().unwrap_or(message));
            oldest??;
        }
    }

    #[inline]
    pub fn oldest(&self) -> Option<usize> {
        Some(self.blocks.front()?.0 as usize)
    }

    #[inline]
    pub fn take_oldest(&mut self) -> Option<usize> {
        let oldest = self.oldest()?;
        self.take_at(0);
        Some(oldest)
    }

    /// Does nothing if that message has gone.
    pub fn take(&mut self, ticket: u32) {
        let first = self.admitted - self.blocks.len() as u32;
        if let Some(index) = ticket.checked_sub(first) {
            self.take_at(index as usize);
        }
    }

    #[inline]
    fn take_at(&mut self, index: usize) {
        if let Some(block) = self.blocks[index].1.take() {
            self.arena.free(block);
            self.units -= block.units;
        }
        while self.blocks.front().is_some_and(|it| it.1.is_none()) {
            self.blocks.pop_front();
        }
    }
}
