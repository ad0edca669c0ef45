//! The tokens of one typed place, for a block of trials.

use super::block::{Column, mask};

/// A lane's own count says how many of the positions hold a token. The others hold stale numbers.
pub struct List {
    attributes: usize,
    /// By position, then by attribute.
    pub columns: Vec<Column>,
}

/// A token that leaves a lane's list, which has `length` tokens.
#[derive(Clone, Copy)]
pub struct Removal {
    pub lane: usize,
    pub position: u32,
    pub length: u32,
}

impl List {
    pub fn new(attributes: usize) -> Self {
        Self {
            attributes,
            columns: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn index(&self, position: u32, attribute: usize) -> usize {
        position as usize * self.attributes + attribute
    }

    #[inline(always)]
    pub fn holds(&self, tokens: u32) -> bool {
        self.index(tokens, 0) <= self.columns.len()
    }

    pub fn make_room(&mut self, tokens: u32) {
        if !self.holds(tokens) {
            self.columns.resize(self.index(tokens, 0), Column::ZERO);
        }
    }

    /// Moves the later tokens up. No lane is named twice. `gaps` is scratch space.
    #[inline(always)]
    pub fn remove(&mut self, removals: &[Removal], lanes: usize, gaps: &mut Column) {
        /// Moving one word takes about as long as moving this many lanes of a column.
        const LANES_FOR_A_WORD: usize = 24;
        let (mut first, mut longest, mut moves) = (u32::MAX, 0, 0);
        for it in removals {
            (first, longest) = (first.min(it.position), longest.max(it.length));
            moves += (it.length - it.position - 1) as usize;
        }
        let stride = self.attributes;
        if moves * LANES_FOR_A_WORD <= (longest - first) as usize * lanes {
            for it in removals {
                for column in self.index(it.position + 1, 0)..self.index(it.length, 0) {
                    self.columns[column - stride].0[it.lane] = self.columns[column].0[it.lane];
                }
            }
            return;
        }
        gaps.fill(lanes, longest);
        removals.iter().for_each(|it| gaps.0[it.lane] = it.position);
        for position in first..longest - 1 {
            let start = self.index(position, 0);
            let (token, next) = self.columns[start..].split_at_mut(stride);
            for (column, next) in token.iter_mut().zip(next) {
                column.blend(lanes, next, |lane| {
                    mask(gaps.0[lane] as i32 <= position as i32)
                });
            }
        }
    }
}
