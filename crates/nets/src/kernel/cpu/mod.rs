//! A program on the processor. Each instruction is one short loop over a block of trials, so the
//! compiler vectorises it, and the cost of interpreting is shared by hundreds of trials.
//!
//! - `machine` steps a `block` of trials, and `interpreter` works out its codes, with
//!   `operations` and `math`.
//! - A typed place's tokens are in a `list`. `search` picks among them, and `transfer` moves them.
//! - `tally` and `census` make histograms. A `probe` steps a few trials for their own sake.

mod block;
mod census;
mod chance;
mod interpreter;
mod lanes;
mod list;
mod machine;
mod math;
mod operations;
mod probe;
mod search;
mod tally;
mod transfer;

use std::ops::Range;

use block::{LANES, TrialBlock};
use machine::Machine;
pub use probe::{PROBE_WORK, PROBED, Probe, probe_sizes};

use super::plan::Plan;
use super::tile::{Chunk, Tile, TileLimits};
use scopestats_compute::Fault;
use scopestats_compute::outcome::Series;
use scopestats_compute::{Histogram, cores};
use scopestats_model::error::Result;

/// Less work than this is done before another thread could start.
const WORK_FOR_A_THREAD: u64 = 1 << 21;
/// Fewer blocks on a thread would not repay setting one up.
const BLOCKS_FOR_A_CENSUS: usize = 4;
/// Bounds the state of a huge model on many threads.
const TILE_WORDS: usize = 1 << 27;

pub fn limits(plan: &Plan, threads: usize, is_first: bool) -> TileLimits {
    let program = &plan.program;
    let words = program.words() + program.variables.len() + plan.sizes.words(program);
    let trials_per_thread = ((1 << 21) / words).clamp(LANES, 1 << 16);
    let fitting = match is_first && !program.stores.is_empty() {
        // It shows how much room the tokens take.
        true => LANES,
        false => (TILE_WORDS / words).max(LANES),
    };
    TileLimits {
        trials: (trials_per_thread * threads).min(fitting) as u64,
        work: (threads as u64) << 29,
        // They then stay in the second-level cache.
        cells: 128,
    }
}

pub struct Trials<'a> {
    plan: &'a Plan<'a>,
    threads: usize,
    blocks: Vec<TrialBlock>,
}

impl<'a> Trials<'a> {
    pub fn start(plan: &'a Plan<'a>, threads: usize, trials: Range<u64>) -> Result<Self> {
        let block = |first: u64| {
            TrialBlock::empty(
                &plan.program,
                first,
                LANES.min((trials.end - first) as usize),
            )
        };
        let mut blocks: Vec<_> = trials.clone().step_by(LANES).map(block).collect();
        let start = |block: &mut TrialBlock| {
            let trials = block.first_trial..block.first_trial + block.lanes as u64;
            block.start(plan, trials, 0)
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
        let work = (self.blocks.len() * LANES * frames.len()) as u64 * plan.cost();
        let threads = self.threads.min(work.div_ceil(WORK_FOR_A_THREAD) as usize);
        let is_large = self.blocks.len() >= BLOCKS_FOR_A_CENSUS * threads;
        let mut parts = cores::share(threads, self.blocks.iter_mut(), |blocks| -> Result<Chunk> {
            let mut machine = Machine::new(plan);
            let mut chunk = Chunk {
                histograms: vec![Histogram::default(); frames.len() * plan.program.metrics.len()],
                ..Chunk::default()
            };
            for block in blocks {
                if is_large {
                    machine.take_censuses(block, frames.len());
                }
                cores::vectorised(
                    #[inline(always)]
                    || machine.advance(block, frames.clone(), &mut chunk),
                )?;
            }
            machine.finish(&mut chunk);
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
