//! A program on the processor. Each instruction is one short loop over a block of trials, so the
//! compiler vectorises it, and the cost of interpreting is shared by hundreds of trials.

mod block;
mod machine;
mod probe;
mod tally;

use std::ops::Range;

use block::{Column, LANES, TrialBlock};
use machine::Machine;
pub use probe::{PROBED, Probe};

use super::plan::Plan;
use super::tile::{Chunk, Tile, TileLimits};
use scopestats_compute::Fault;
use scopestats_compute::outcome::Series;
use scopestats_compute::{Histogram, cores};
use scopestats_model::error::Result;

/// Less work than this is done before another thread could start.
const WORK_FOR_A_THREAD: u64 = 1 << 21;
/// Bounds the state of a huge model on many threads.
const TILE_WORDS: usize = 1 << 27;

pub fn limits(plan: &Plan, threads: usize) -> TileLimits {
    let trials_per_thread = ((1 << 20) / plan.program.words()).clamp(LANES, 1 << 16);
    let fitting = (TILE_WORDS / plan.program.words()).max(LANES);
    TileLimits {
        trials: (trials_per_thread * threads).min(fitting) as u64,
        work: (threads as u64) << 29,
        // They then stay in the second-level cache.
        cells: 128,
        frames: u64::MAX,
    }
}

pub struct Trials<'a> {
    plan: &'a Plan<'a>,
    threads: usize,
    blocks: Vec<TrialBlock>,
}

impl<'a> Trials<'a> {
    pub fn start(plan: &'a Plan<'a>, threads: usize, trials: Range<u64>) -> Result<Self> {
        let block = |first_trial: u64| TrialBlock {
            first_trial,
            lanes: LANES.min((trials.end - first_trial) as usize),
            state: vec![Column::ZERO; plan.program.words()],
        };
        let mut blocks: Vec<_> = trials.clone().step_by(LANES).map(block).collect();
        let start = |block: &mut TrialBlock| {
            let trials = block.first_trial..block.first_trial + block.lanes as u64;
            plan.start(trials, bytemuck::cast_slice_mut(&mut block.state), LANES)
        };
        let helpful = threads.min(blocks.len().div_ceil(16));
        let started = cores::share(helpful, blocks.iter_mut(), |mut blocks| {
            (&mut blocks).try_for_each(start)
        });
        started.into_iter().collect::<Result<()>>()?;
        Ok(Self {
            plan,
            threads,
            blocks,
        })
    }
}

impl Tile for Trials<'_> {
    fn advance(&mut self, frames: Range<u32>, _: &[Series]) -> std::result::Result<Chunk, Fault> {
        let plan = self.plan;
        let work = (self.blocks.len() * LANES * frames.len()) as u64 * plan.program.cost();
        let threads = self.threads.min(work.div_ceil(WORK_FOR_A_THREAD) as usize);
        let mut parts = cores::share(threads, self.blocks.iter_mut(), |blocks| -> Result<Chunk> {
            let mut machine = Machine::new(plan);
            let mut chunk = Chunk {
                histograms: vec![Histogram::default(); frames.len() * plan.program.metrics.len()],
                ..Chunk::default()
            };
            for block in blocks {
                cores::vectorised(
                    #[inline(always)]
                    || machine.advance(block, frames.clone(), &mut chunk),
                )?;
            }
            Ok(chunk)
        });
        let mut whole = parts.swap_remove(0)?;
        for part in parts {
            let part = part?;
            whole.deadlocked += part.deadlocked;
            for (whole, part) in whole.histograms.iter_mut().zip(&part.histograms) {
                whole.merge(part);
            }
        }
        Ok(whole)
    }
}
