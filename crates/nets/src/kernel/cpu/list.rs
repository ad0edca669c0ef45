//! The tokens of one typed place, for a block of trials.

use super::block::{Column, LANES, mask};

/// A lane's own count says how many of the positions hold a token. The others hold stale numbers.
pub struct List {
    attributes: usize,
    /// By position, then by attribute.
    pub columns: Vec<Column>,
}

/// One token for each of some lanes: its position, and the length of that lane's list.
pub struct Removals<'a> {
    pub lanes: &'a [usize],
    pub positions: &'a [u32],
    pub lengths: &'a [u32],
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

    /// Reads an attribute of one token in each of `lanes`.
    #[inline(always)]
    pub fn gather(&self, attribute: usize, lanes: &[usize], positions: &[u32], values: &mut [u32]) {
        let (columns, stride) = (&self.columns[attribute..], self.attributes);
        for ((&lane, &position), value) in lanes.iter().zip(positions).zip(values) {
            *value = columns[position as usize * stride].0[lane % LANES];
        }
    }

    /// Writes an attribute of one token in each of `lanes`.
    #[inline(always)]
    pub fn scatter(
        &mut self,
        attribute: usize,
        lanes: &[usize],
        positions: &[u32],
        values: &[u32],
    ) {
        let (columns, stride) = (&mut self.columns[attribute..], self.attributes);
        for ((&lane, &position), &value) in lanes.iter().zip(positions).zip(values) {
            columns[position as usize * stride].0[lane % LANES] = value;
        }
    }

    /// Moves the later tokens up. No lane is named twice. `gaps` is scratch space.
    #[inline(always)]
    pub fn remove(&mut self, removals: &Removals, lanes: usize, gaps: &mut Column) {
        /// Moving one word takes about as long as moving this many lanes of a column.
        const LANES_FOR_A_WORD: usize = 48;
        let (mut first, mut longest, mut moves) = (u32::MAX, 0, 0);
        let spans = removals.positions.iter().zip(removals.lengths);
        for (&position, &length) in spans.clone() {
            (first, longest) = (first.min(position), longest.max(length));
            moves += length - position - 1;
        }
        let stride = self.attributes;
        if moves as usize * LANES_FOR_A_WORD <= (longest - first - 1) as usize * lanes {
            for (&lane, (&position, &length)) in removals.lanes.iter().zip(spans) {
                let columns =
                    &mut self.columns[position as usize * stride..length as usize * stride];
                for column in stride..columns.len() {
                    columns[column - stride].0[lane % LANES] = columns[column].0[lane % LANES];
                }
            }
            return;
        }
        gaps.fill(lanes, longest);
        (removals.lanes.iter().zip(removals.positions)).for_each(|(&lane, &it)| gaps.0[lane] = it);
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
