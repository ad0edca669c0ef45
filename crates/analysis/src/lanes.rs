//! Packs overlapping intervals into lanes.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

#[derive(Default)]
pub struct LanePacker {
    /// Each with the time at which it comes free.
    busy: BinaryHeap<Reverse<(u64, usize)>>,
    free: BinaryHeap<Reverse<usize>>,
}

impl LanePacker {
    /// The lowest lane that is free at `start`. Intervals must come in order of `start`.
    pub fn place(&mut self, start: u64, end: u64) -> usize {
        while let Some(&Reverse((until, lane))) = self.busy.peek()
            && until <= start
        {
            self.busy.pop();
            self.free.push(Reverse(lane));
        }
        let lane = self
            .free
            .pop()
            .map_or(self.busy.len(), |Reverse(lane)| lane);
        self.busy.push(Reverse((end, lane)));
        lane
    }
}
