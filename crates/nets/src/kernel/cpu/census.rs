//! Tallies the metrics that depend on one place, by following the changes in its count.
//!
//! In a short frame few trials fire, so only a few samples move from one bin to another. And such a
//! metric is worked out once for each count, not once for each trial.

use super::block::{Column, LANES};
use scopestats_compute::Histogram;

/// The slots in a frame's row, one for each count. It is no power of two, so that rows do not share
/// the cache's sets.
pub const SLOTS: usize = 1008;
/// The slot of a trial that is not sampled, or not through the census.
const ABSENT: u32 = SLOTS as u32 - 1;
/// With more changes than this in a frame, counting a block afresh is quicker.
const MOST_CHANGES: u32 = LANES as u32 / 3;
/// Changes are gathered as this many masks, so that a vector fills them all at once.
const MASKS: usize = LANES / u32::BITS as usize;

pub struct Census {
    pub place: usize,
    /// Each metric's index, and its units by count. They end at the first count where it is invalid.
    metrics: Vec<(usize, Vec<i128>)>,
    /// The counts below this are followed.
    limit: u32,
    /// The highest count so far.
    highest: u32,
    /// By frame, then by slot: the trials that came, less those that left.
    changes: Vec<[i32; SLOTS]>,
    /// The slots of the block at hand, in the last frame and the one before it, in either order.
    slots: Box<[Column; 2]>,
    latest: usize,
    state: Block,
}

#[derive(Clone, Copy, PartialEq)]
enum Block {
    New,
    Followed,
    /// It is left to the caller for the rest of the frames.
    Dropped,
}

impl Census {
    pub fn new(place: usize, metrics: Vec<(usize, Vec<i128>)>, frames: usize) -> Self {
        let valid = metrics.iter().map(|(_, units)| units.len() as u32);
        Self {
            place,
            limit: valid.fold(ABSENT, u32::min),
            metrics,
            highest: 0,
            changes: bytemuck::cast_vec(vec![0i32; frames * SLOTS]),
            slots: Box::new([Column::ZERO; 2]),
            latest: 0,
            state: Block::New,
        }
    }

    pub fn begin_block(&mut self) {
        self.slots[self.latest].0.fill(ABSENT);
        self.state = Block::New;
    }

    /// Whether it has tallied the block's last frame.
    pub fn has_block(&self) -> bool {
        self.state == Block::Followed
    }

    /// Takes a block's next frame, which is number `row` of the chunk. `sampled` is a mask.
    #[inline(always)]
    pub fn follow(&mut self, row: usize, counts: &Column, sampled: &Column) {
        if self.state == Block::Dropped {
            return;
        }
        let [first, second] = &mut *self.slots;
        let (old, new) = match self.latest {
            0 => (first, second),
            _ => (second, first),
        };
        self.latest ^= 1;
        let mut highest = 0;
        for lane in 0..LANES {
            let count = counts.0[lane] & sampled.0[lane];
            highest = highest.max(count);
            new.0[lane] = count | (ABSENT & !sampled.0[lane]);
        }
        let mut changed = differences(old, new);
        let changes: u32 = changed.iter().map(|it| it.count_ones()).sum();
        if highest >= self.limit || (changes > MOST_CHANGES && self.state == Block::Followed) {
            new.0.fill(ABSENT);
            changed = differences(old, new);
            self.state = Block::Dropped;
        } else {
            self.highest = self.highest.max(highest);
            self.state = Block::Followed;
        }
        let row = &mut self.changes[row];
        for (pair, &[low, high]) in changed.as_chunks().0.iter().enumerate() {
            let mut bits = u64::from(high) << 32 | u64::from(low);
            while bits != 0 {
                let bit = bits.trailing_zeros() as usize;
                let lane = (bit % 32 * MASKS + 2 * pair + bit / 32) % LANES;
                row[old.0[lane] as usize] -= 1;
                row[new.0[lane] as usize] += 1;
                bits &= bits - 1;
            }
        }
    }

    /// Adds all that it has followed to `histograms`, which are by frame and then by metric.
    pub fn finish(&self, histograms: &mut [Histogram]) {
        let mut trials = vec![0; self.highest as usize + 1];
        let frames = histograms.chunks_mut(histograms.len() / self.changes.len());
        for (changes, histograms) in self.changes.iter().zip(frames) {
            (trials.iter_mut().zip(changes)).for_each(|(trials, change)| *trials += change);
            for (metric, units) in &self.metrics {
                let samples = units.iter().zip(&trials).filter(|(_, trials)| **trials > 0);
                histograms[*metric].add_all(samples.map(|(&units, &it)| (units, it as u64)));
            }
        }
    }
}

/// Bit `b` of mask `m` is set if the columns differ in lane `b * MASKS + m`.
#[inline(always)]
fn differences(old: &Column, new: &Column) -> [u32; MASKS] {
    let mut masks = [0; MASKS];
    for (index, mask) in masks.iter_mut().enumerate() {
        for bit in 0..u32::BITS as usize {
            let lane = bit * MASKS + index;
            *mask |= u32::from(old.0[lane] != new.0[lane]) << bit;
        }
    }
    masks
}
