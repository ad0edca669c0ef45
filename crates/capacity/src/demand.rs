//! What a run asked of a ring: each allocation's size, and what had to stay while it was made.
//!
//! Where the trace is ambiguous, both extremes are kept. The higher one decides what is enough, and
//! the lower one what is too little.

use std::ops::Range;
use std::sync::Arc;

use crate::allocations::Caveat;

/// Each list has an entry for each step of the log, and all but `surely_held` take the higher extreme.
#[derive(PartialEq)]
pub struct Demand {
    /// The sum of the sizes before each step, and last the sum of all.
    pub starts: Vec<u64>,
    /// The oldest step that can't be released while this one is made.
    pub pinned: Vec<u32>,
    /// The sum of the sizes from that step through this one.
    pub held: Arc<Vec<u64>>,
    /// The least that `held` can have been.
    pub surely_held: PeakIndex,
    /// Whether the ring was unused before the first step.
    pub starts_at_zero: bool,
    /// Why the extremes differ, or blocks are unknown.
    pub caveats: Vec<Caveat>,
}

impl Demand {
    #[inline]
    pub fn steps(&self) -> usize {
        self.held.len()
    }

    #[inline]
    pub fn size(&self, step: usize) -> u64 {
        self.starts[step + 1] - self.starts[step]
    }

    pub fn total(&self) -> u64 {
        self.starts[self.steps()]
    }

    /// Whether the higher extreme is just what happened, so that it can be replayed.
    pub fn is_known(&self) -> bool {
        self.caveats.iter().all(|it| *it == Caveat::LateRelease)
    }
}

/// A list in which the first value above a level is found without reading all the others.
#[derive(PartialEq)]
pub struct PeakIndex {
    values: Arc<Vec<u64>>,
    /// The highest of each `SPAN` values.
    highest: Vec<u64>,
}

impl PeakIndex {
    const SPAN: usize = 1024;

    pub fn new(values: Arc<Vec<u64>>) -> Self {
        let highest = (values.chunks(Self::SPAN)).filter_map(|span| span.iter().copied().max());
        Self {
            highest: highest.collect(),
            values,
        }
    }

    pub fn most(&self) -> u64 {
        self.highest.iter().copied().max().unwrap_or(0)
    }

    pub fn first_above(&self, level: u64, from: usize) -> Option<usize> {
        let mut spans =
            (from / Self::SPAN..self.highest.len()).filter(|&it| self.highest[it] > level);
        spans.find_map(|span| {
            let start = from.max(span * Self::SPAN);
            let values = &self.values[start..self.values.len().min((span + 1) * Self::SPAN)];
            Some(start + values.iter().position(|&it| it > level)?)
        })
    }
}

/// The start of `rooms`, and then each multiple of `step` in it.
pub fn multiples(rooms: Range<u64>, step: u64) -> Vec<u64> {
    let later = (rooms.start + 1).next_multiple_of(step)..rooms.end;
    (std::iter::once(rooms.start).chain(later.step_by(step as usize))).collect()
}
