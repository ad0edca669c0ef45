//! Where a wrap leads to a deadlock. The bounds and the fast replay both rest on this.
//!
//! Timing never changes where a block goes, so a replay needs no tail, only the head. A ring can
//! block only after a wrap, when the new lap meets what must stay of the old one. That happens just if
//! the old lap, whose length is the head at the wrap, is no longer than the most that is held until the
//! tail may follow the head around. This is the same at every size, so each block carries the range
//! of heads at which its wrap is fatal.

use std::collections::VecDeque;
use std::ops::Range;

use crate::demand::{Demand, multiples};

/// Listing more sums of blocks than this would take longer than the search should.
const MOST_LAPS: usize = 1 << 22;

/// A wrap at this block is fatal if the head is above `safe_up_to` and not above `fatal_up_to`.
#[derive(Clone, Copy)]
pub struct Block {
    pub size: u64,
    /// An empty ring restarts if the block is at least as large as the old lap.
    pub safe_up_to: u64,
    pub fatal_up_to: u64,
}

impl Block {
    /// A ring with this much room can wrap here. That holds too if it is a sum of unknown blocks.
    #[inline]
    pub fn harmless_from(&self) -> u64 {
        self.size + self.fatal_up_to
    }
}

/// One room on its way through the blocks. After a fatal wrap it keeps the head that it had there.
#[derive(Clone, Copy)]
pub struct Cursor {
    pub room: u64,
    pub head: u64,
    pub fatal_at: Option<u32>,
}

pub fn blocks(demand: &Demand) -> impl Iterator<Item = Block> {
    // The steps from this one on that keep it, or an older one, pinned; with falling `held`.
    let (mut peaks, mut next) = (VecDeque::<usize>::new(), 0);
    (0..demand.steps()).map(move |step| {
        while (demand.pinned.get(next)).is_some_and(|&pinned| pinned as usize <= step) {
            while (peaks.back()).is_some_and(|&last| demand.held[last] <= demand.held[next]) {
                peaks.pop_back();
            }
            peaks.push_back(next);
            next += 1;
        }
        let (size, fatal_up_to) = (demand.size(step), demand.held[peaks[0]]);
        if peaks[0] == step {
            peaks.pop_front();
        }
        let is_empty = demand.pinned[step] as usize == step;
        Block {
            size,
            safe_up_to: if is_empty { size } else { 0 },
            fatal_up_to,
        }
    })
}

/// The largest number that divides every amount. Between two of its multiples, all rooms behave alike.
pub fn unit(demand: &Demand) -> u64 {
    let sizes = (0..demand.steps()).map(|step| demand.size(step));
    let mut unit = 0;
    for mut amount in sizes.chain(demand.held.iter().copied()) {
        while unit != 0 {
            (unit, amount) = (amount % unit, unit);
        }
        unit = amount;
        if unit == 1 {
            break;
        }
    }
    unit.max(1)
}

pub fn distinct_rooms(demand: &Demand, rooms: Range<u64>, most: u64) -> Option<Vec<u64>> {
    let unit = unit(demand);
    if (rooms.end - rooms.start) / unit <= most {
        return Some(multiples(rooms, unit));
    }
    // A replay only compares the room with sums of successive blocks, so it can change only at those.
    let (starts, mut laps) = (&demand.starts, vec![rooms.start]);
    for start in starts {
        let first = starts.partition_point(|end| *end <= start + rooms.start);
        let lengths = starts[first..].iter().map(|end| end - start);
        laps.extend(lengths.take_while(|lap| rooms.contains(lap)));
        if laps.len() > MOST_LAPS {
            return None;
        }
    }
    laps.sort_unstable();
    laps.dedup();
    (laps.len() as u64 <= most).then_some(laps)
}
