//! The free blocks of a heap, by address, in a B-tree that knows the largest below each node.

use crate::Block;

/// A node with more entries is split. Nodes are never merged, only removed once they are empty.
const MOST_ENTRIES: usize = 32;

#[derive(Clone, Default)]
pub struct Holes {
    /// A leaf's holes. Elsewhere, for each child, its first place and the units of its largest hole.
    entries: Vec<Block>,
    children: Vec<Holes>,
}

impl Holes {
    pub fn largest(&self) -> u64 {
        self.entries.iter().map(|it| it.units).max().unwrap_or(0)
    }

    /// The lowest hole that has at least so many units.
    pub fn first_with(&self, units: u64) -> Option<Block> {
        self.find(|entries| entries.iter().position(|it| it.units >= units))
    }

    /// The last hole that starts at `place` or before it.
    pub fn last_up_to(&self, place: u64) -> Option<Block> {
        self.find(|entries| count_up_to(entries, place).checked_sub(1))
    }

    fn find(&self, choose: impl Fn(&[Block]) -> Option<usize>) -> Option<Block> {
        let mut node = self;
        loop {
            let index = choose(&node.entries)?;
            match node.children.get(index) {
                Some(child) => node = child,
                None => return Some(node.entries[index]),
            }
        }
    }

    /// Takes `old` out and puts `new` in. If there are both, no other hole lies between them.
    pub fn replace(&mut self, old: Option<Block>, new: Option<Block>) {
        let Some(Block { place, .. }) = old.or(new) else {
            return;
        };
        self.edit(place, old.is_some(), new);
        if self.entries.len() > MOST_ENTRIES {
            let upper = self.split();
            self.children = vec![std::mem::take(self), upper];
            self.entries = self.children.iter().map(Self::summary).collect();
        } else if self.children.len() == 1 {
            *self = self.children.remove(0);
        }
    }

    fn edit(&mut self, place: u64, removes: bool, new: Option<Block>) {
        let count = count_up_to(&self.entries, place);
        let index = count.saturating_sub(1);
        let Some(child) = self.children.get_mut(index) else {
            return match (removes, new) {
                (true, Some(new)) => self.entries[index] = new,
                (false, Some(new)) => self.entries.insert(count, new),
                (_, None) => _ = self.entries.remove(index),
            };
        };
        child.edit(place, removes, new);
        if child.entries.is_empty() {
            self.entries.remove(index);
            self.children.remove(index);
            return;
        }
        let upper = (child.entries.len() > MOST_ENTRIES).then(|| child.split());
        self.entries[index] = child.summary();
        if let Some(upper) = upper {
            self.entries.insert(index + 1, upper.summary());
            self.children.insert(index + 1, upper);
        }
    }

    fn split(&mut self) -> Self {
        let half = self.entries.len() / 2;
        let upper = Self {
            entries: self.entries.split_off(half),
            children: self.children.split_off(half.min(self.children.len())),
        };
        self.entries.shrink_to_fit();
        upper
    }

    fn summary(&self) -> Block {
        Block {
            place: self.entries[0].place,
            units: self.largest(),
        }
    }
}

fn count_up_to(entries: &[Block], place: u64) -> usize {
    entries.partition_point(|it| it.place <= place)
}
