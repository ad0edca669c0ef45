//! First-fit and best-fit heaps. A block is cut from the start of a free one, unless the rest would
//! be too small for any request, and a free merges at once with free neighbours.
//!
//! The free room after the last block, the *top*, is kept apart from the holes, because it alone
//! depends on the heap's size. A real heap gives a top that is too small for any request to the last
//! block, which changes no later result.

use std::collections::BTreeSet;

use crate::holes::Holes;
use crate::{Arena, Block, MOST_ROOM, Measured, Needs, Shape};

#[derive(Clone)]
pub struct Fit {
    shape: Shape,
    /// The units of the smallest block.
    least: u64,
    room: u64,
    /// Where the top starts.
    top: u64,
    held: u64,
    holes: Holes,
    /// For best-fit, each hole's units and place.
    by_size: Option<BTreeSet<(u64, u64)>>,
    needs: Needs,
}

impl Fit {
    /// A request takes the lowest free block that is large enough.
    pub fn first(shape: Shape, room: u64) -> Self {
        Self {
            shape: shape.placed(),
            least: shape.units(1),
            room: room.min(MOST_ROOM),
            top: 0,
            held: 0,
            holes: Holes::default(),
            by_size: None,
            needs: Needs::default(),
        }
    }

    /// A request takes the smallest free block that is large enough, and the lowest of those.
    pub fn best(shape: Shape, room: u64) -> Self {
        Self {
            by_size: Some(BTreeSet::new()),
            ..Self::first(shape, room)
        }
    }

    fn hole_for(&self, units: u64) -> Option<Block> {
        let Some(by_size) = &self.by_size else {
            return self.holes.first_with(units);
        };
        let &(units, place) = by_size.range((units, 0)..).next()?;
        Some(Block { place, units })
    }

    fn hole_at(&self, place: u64) -> Option<Block> {
        self.holes.last_up_to(place).filter(|it| it.place == place)
    }

    fn replace(&mut self, old: Option<Block>, new: Option<Block>) {
        self.holes.replace(old, new);
        if let Some(by_size) = &mut self.by_size {
            if let Some(old) = old {
                by_size.remove(&(old.units, old.place));
            }
            by_size.extend(new.map(|it| (it.units, it.place)));
        }
    }

    /// Takes at least `units` from the start of the hole, and returns how many.
    fn cut(&mut self, hole: Block, units: u64) -> u64 {
        let rest = Some(hole.units - units).filter(|&it| it >= self.least);
        let taken = hole.units - rest.unwrap_or(0);
        let place = hole.place + taken;
        self.replace(Some(hole), rest.map(|units| Block { place, units }));
        self.held += taken;
        taken
    }

    fn cut_top(&mut self, units: u64, has_other_way: bool) {
        (self.top, self.held) = (self.top + units, self.held + units);
        self.needs.note(self.top, has_other_way);
    }
}

impl Arena for Fit {
    fn allocate(&mut self, size: u64) -> Option<Block> {
        let (units, place) = (self.shape.units(size), self.top);
        let (hole, top_units) = (self.hole_for(units), self.room - self.top);
        if top_units >= units {
            match hole {
                Some(_) if self.by_size.is_none() => {}
                // In less room, the top would have been the better fit.
                Some(hole) if hole.units <= top_units => self.needs.note(place + hole.units, true),
                _ => {
                    self.cut_top(units, hole.is_some());
                    return Some(Block { place, units });
                }
            }
        }
        hole.map(|hole| Block {
            place: hole.place,
            units: self.cut(hole, units),
        })
    }

    fn free(&mut self, block: Block) {
        self.held -= block.units;
        let mut nearest = self.holes.last_up_to(block.end());
        let after = nearest.filter(|it| it.place == block.end());
        if after.is_some() {
            nearest = self.holes.last_up_to(block.place);
        }
        let before = nearest.filter(|it| it.end() == block.place);
        let place = before.unwrap_or(block).place;
        if block.end() == self.top {
            self.top = place;
            return self.replace(before, None);
        }
        let units = after.unwrap_or(block).end() - place;
        self.replace(before.and(after), None);
        self.replace(before.or(after), Some(Block { place, units }));
    }

    fn resize_in_place(&mut self, block: Block, size: u64) -> Option<Block> {
        let (units, is_last) = (self.shape.units(size), block.end() == self.top);
        if let Some(rest) = block.units.checked_sub(units) {
            let can_merge = || is_last || self.hole_at(block.end()).is_some();
            if rest == 0 || rest < self.least && !can_merge() {
                return Some(block);
            }
            self.free(Block {
                place: block.place + units,
                units: rest,
            });
            return Some(Block { units, ..block });
        }
        let more = units - block.units;
        if is_last && more <= self.room - self.top {
            self.cut_top(more, self.hole_for(units).is_some());
            return Some(Block { units, ..block });
        }
        let after = self.hole_at(block.end()).filter(|it| it.units >= more)?;
        let units = block.units + self.cut(after, more);
        Some(Block { units, ..block })
    }

    fn free_units(&self) -> u64 {
        self.room - self.held
    }

    fn largest_free(&self) -> u64 {
        (self.shape).largest_in(self.holes.largest().max(self.room - self.top))
    }
}

impl Measured for Fit {
    #[inline]
    fn needs(&self) -> Needs {
        self.needs
    }
}
