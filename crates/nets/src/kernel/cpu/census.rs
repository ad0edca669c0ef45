//! Tallies the metrics that depend on one place, by following the changes in its count.
//!
//! In a short frame few trials fire, so only a few samples move from one bin to another. And such a
//! metric is worked out once for each count, not once for each trial.

use super::block::{Column, LANES};
use super::lanes::Lanes;
use scopestats_compute::Histogram;

/// Higher counts are not followed.
pub const COUNTS: usize = 2 * LANES;
/// With more changes than this in a frame, counting a block afresh is quicker.
const MOST_CHANGES: usize = LANES / 3;

pub struct Census {
    pub place: usize,
    /// Each metric's index, and its units by count. They end at the first count where it is invalid.
    metrics: Vec<(usize, Vec<i128>)>,
    /// The counts below this are followed.
    limit: i32,
    /// The highest count so far, or -1.
    highest: i32,
    /// By frame, then by slot: the trials that came, less those that left.
    changes: Vec<i32>,
    /// There is one for each count that is followed. The last takes all other trials, and is not read.
    slots: usize,
    changed: Lanes,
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
    /// It leaves room for counts well above `typical`.
    pub fn new(
        place: usize,
        metrics: Vec<(usize, Vec<i128>)>,
        frames: usize,
        typical: u32,
    ) -> Self {
        let valid = metrics.iter().map(|(_, units)| units.len());
        let limit = valid.fold(2 * typical as usize + frames, usize::min);
        Self {
            place,
            limit: limit as i32,
            metrics,
            highest: -1,
            changes: vec![0; frames * (limit + 1)],
            slots: limit + 1,
            changed: Lanes::new(),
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
        let (seen, row) = (
            &mut self.seen.0,
            &mut self.changes[row * self.slots..][..self.slots],
        );
        let last = row.len() - 1;
        let now = |lane: usize| counts.0[lane] | !sampled.0[lane];
        let slot = |count: u32| last.min(count as usize);
        let changed = self.changed.find(|lane| now(lane) != seen[lane]);
        let mut highest = self.highest;
        for &lane in changed {
            let lane = usize::from(lane) % LANES;
            let (old, new) = (seen[lane], now(lane));
            seen[lane] = new;
            row[slot(old)] -= 1;
            row[slot(new)] += 1;
            highest = highest.max(new as i32);
        }
        if highest >= self.limit || (changed.len() > MOST_CHANGES && self.state == Block::Followed)
        {
            seen.iter().for_each(|&count| row[slot(count)] -= 1);
            self.state = Block::Dropped;
        } else {
            (self.highest, self.state) = (highest, Block::Followed);
        }
    }

    /// Adds all that it has followed to `histograms`, which are by frame and then by metric.
    pub fn finish(&self, histograms: &mut [Histogram]) {
        let mut trials = vec![0; (self.highest + 1) as usize];
        let rows = self.changes.chunks(self.slots);
        let frames = histograms.chunks_mut(histograms.len() / rows.len());
        for (changes, histograms) in rows.zip(frames) {
            (trials.iter_mut().zip(changes)).for_each(|(trials, change)| *trials += change);
            for (metric, units) in &self.metrics {
                let samples = units.iter().zip(&trials).filter(|(_, trials)| **trials > 0);
                histograms[*metric].add_all(samples.map(|(&units, &it)| (units, it as u64)));
            }
        }
    }
}
