//! Tallies the metrics that depend on one place, by following the changes in its count.
//!
//! In a short frame few trials fire, so only a few samples move from one bin to another. And such a
//! metric is worked out once for each count, not once for each trial.

use super::block::{Column, LANES};
use super::lanes::LaneSet;
use scopestats_compute::Histogram;

/// The slots in a frame's row, one for each count. It is no power of two, so that rows do not share
/// the cache's sets.
pub const SLOTS: usize = 1008;
/// It takes the trials that are not sampled, or have too high a count, and is never read.
const LAST_SLOT: u32 = SLOTS as u32 - 1;
/// With more changes than this in a frame, counting a block afresh is quicker.
const MOST_CHANGES: u32 = LANES as u32 / 3;

pub struct Census {
    pub place: usize,
    /// Each metric's index, and its units by count. They end at the first count where it is invalid.
    metrics: Vec<(usize, Vec<i128>)>,
    /// The counts below this are followed.
    limit: i32,
    /// The highest count so far, or -1.
    highest: i32,
    /// By frame, then by slot: the trials that came, less those that left.
    changes: Vec<[i32; SLOTS]>,
    /// The counts of the block at hand in its last frame. All bits are set where it was not sampled.
    seen: Column,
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
        let valid = metrics.iter().map(|(_, units)| units.len() as i32);
        Self {
            place,
            limit: valid.fold(LAST_SLOT as i32, i32::min),
            metrics,
            highest: -1,
            changes: bytemuck::cast_vec(vec![0i32; frames * SLOTS]),
            seen: Column::ZERO,
            state: Block::New,
        }
    }

    pub fn begin_block(&mut self) {
        self.seen.0.fill(u32::MAX);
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
        let (seen, row) = (&mut self.seen.0, &mut self.changes[row]);
        let now = |lane: usize| counts.0[lane] | !sampled.0[lane];
        let slot = |count: u32| count.min(LAST_SLOT) as usize;
        let (mut changes, mut highest) = (0, self.highest);
        LaneSet::of(|lane| now(lane) != seen[lane]).for_each(|lane| {
            row[slot(seen[lane])] -= 1;
            seen[lane] = now(lane);
            row[slot(seen[lane])] += 1;
            (changes, highest) = (changes + 1, highest.max(seen[lane] as i32));
        });
        if highest >= self.limit || (changes > MOST_CHANGES && self.state == Block::Followed) {
            seen.iter().for_each(|&count| row[slot(count)] -= 1);
            self.state = Block::Dropped;
        } else {
            (self.highest, self.state) = (highest, Block::Followed);
        }
    }

    /// Adds all that it has followed to `histograms`, which are by frame and then by metric.
    pub fn finish(&self, histograms: &mut [Histogram]) {
        let mut trials = vec![0; (self.highest + 1) as usize];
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
