//! Allocators written straight from the manual, as lists that are searched from end to end.

use scopestats_model::{AllocatorKind, Rules};

#[derive(Clone, Copy)]
struct Piece {
    start: u64,
    units: u64,
    owner: Option<usize>,
}

pub struct Naive {
    kind: AllocatorKind,
    rules: Rules,
    room: u64,
    /// By address. A ring and slots have only the blocks that take room, oldest first.
    pieces: Vec<Piece>,
    head: u64,
    /// The end of the last block that the ring took back.
    tail: u64,
}

impl Naive {
    pub fn new(rules: Rules, size: u64) -> Self {
        use AllocatorKind::{BestFit, Buddy, FirstFit};
        let (kind, mut pieces) = (rules.allocator.unwrap(), Vec::new());
        let room = size.saturating_sub(rules.reserved.unwrap_or(0).into());
        let mut start = 0;
        while start < room && matches!(kind, FirstFit | BestFit | Buddy) {
            let units = match kind {
                Buddy => 1 << (room - start).ilog2(),
                _ => room,
            };
            pieces.push(free(start, units));
            start += units;
        }
        Self {
            kind,
            rules,
            room,
            pieces,
            head: 0,
            tail: 0,
        }
    }

    fn units(&self, size: u64) -> u64 {
        let rule = |it: Option<u32>| u64::from(it.unwrap_or(0));
        let least = rule(self.rules.min_block).max((self.kind != AllocatorKind::Slots).into());
        let rounded = size
            .max(least)
            .next_multiple_of(rule(self.rules.align).max(1));
        match self.kind {
            AllocatorKind::Buddy => (rule(self.rules.header) + rounded).next_power_of_two(),
            _ => rule(self.rules.header) + rounded,
        }
    }

    fn held(&self) -> u64 {
        self.pieces.iter().map(|it| it.units).sum()
    }

    pub fn allocate(&mut self, owner: usize, size: u64) -> bool {
        let (units, owner) = (self.units(size), Some(owner));
        let mut large = (0..self.pieces.len())
            .filter(|&it| self.pieces[it].owner.is_none() && self.pieces[it].units >= units);
        let chosen = match self.kind {
            AllocatorKind::FirstFit => large.next(),
            AllocatorKind::BestFit | AllocatorKind::Buddy => {
                large.min_by_key(|&it| self.pieces[it].units)
            }
            AllocatorKind::Slots | AllocatorKind::Contiguous => {
                let Some(start) = self.place(units) else {
                    return false;
                };
                self.head = start + units;
                self.pieces.push(Piece {
                    start,
                    units,
                    owner,
                });
                return true;
            }
        };
        chosen.is_some_and(|index| {
            self.pieces[index].owner = owner;
            self.split(index, units);
            true
        })
    }

    fn place(&mut self, units: u64) -> Option<u64> {
        if self.kind == AllocatorKind::Slots {
            (self.held() + units <= self.room).then_some(0)
        } else if self.head < self.tail {
            (self.head + units < self.tail).then_some(self.head)
        } else if self.head + units <= self.room {
            Some(self.head)
        } else if self.pieces.is_empty() && (self.tail..=self.room).contains(&units) {
            self.tail = 0;
            Some(0)
        } else {
            (units < self.tail).then_some(0)
        }
    }

    /// Frees what the block has beyond `units`, if the rules allow it.
    fn split(&mut self, index: usize, units: u64) {
        loop {
            let piece = self.pieces[index];
            let is_next_free = (self.pieces.get(index + 1)).is_some_and(|it| it.owner.is_none());
            let rest = match piece.units - units {
                0 => return,
                _ if self.kind == AllocatorKind::Buddy => piece.units / 2,
                rest if rest >= self.units(1) || is_next_free => rest,
                _ => return,
            };
            self.pieces[index].units -= rest;
            (self.pieces).insert(index + 1, free(piece.start + piece.units - rest, rest));
            self.merge();
        }
    }

    fn can_join(&self, index: usize) -> bool {
        let (Some(one), Some(next)) = (self.pieces.get(index), self.pieces.get(index + 1)) else {
            return false;
        };
        let are_buddies = one.units == next.units && one.start.is_multiple_of(2 * one.units);
        next.owner.is_none() && (self.kind != AllocatorKind::Buddy || are_buddies)
    }

    fn join(&mut self, index: usize) {
        self.pieces[index].units += self.pieces.remove(index + 1).units;
    }

    fn merge(&mut self) {
        while let Some(index) =
            (0..self.pieces.len()).find(|&it| self.pieces[it].owner.is_none() && self.can_join(it))
        {
            self.join(index);
        }
    }

    fn index(&self, owner: usize) -> usize {
        (self.pieces.iter().position(|it| it.owner == Some(owner))).unwrap()
    }

    pub fn free(&mut self, owner: usize) {
        let index = self.index(owner);
        self.pieces[index].owner = None;
        match self.kind {
            AllocatorKind::Slots => _ = self.pieces.remove(index),
            AllocatorKind::Contiguous => {
                let passed = self
                    .pieces
                    .iter()
                    .take_while(|it| it.owner.is_none())
                    .count();
                let last = self.pieces.drain(..passed).next_back();
                self.tail = last.map_or(self.tail, |it| it.start + it.units);
            }
            _ => self.merge(),
        }
    }

    pub fn resize(&mut self, owner: usize, size: u64, moves: bool) -> bool {
        if !moves && self.resize_in_place(self.index(owner), self.units(size)) {
            return true;
        }
        self.allocate(usize::MAX, size) && {
            self.free(owner);
            let index = self.index(usize::MAX);
            self.pieces[index].owner = Some(owner);
            true
        }
    }

    fn resize_in_place(&mut self, index: usize, units: u64) -> bool {
        let (before, old) = (self.pieces.clone(), self.pieces[index].units);
        match self.kind {
            AllocatorKind::Contiguous => return units <= old,
            AllocatorKind::Slots => self.pieces[index].units = units,
            _ => {
                while self.pieces[index].units < units && self.can_join(index) {
                    self.join(index);
                }
            }
        }
        let fits = self.pieces[index].units >= units && self.held() <= self.room;
        match fits {
            true => self.split(index, units),
            false => self.pieces = before,
        }
        fits
    }
}

fn free(start: u64, units: u64) -> Piece {
    let owner = None;
    Piece {
        start,
        units,
        owner,
    }
}
