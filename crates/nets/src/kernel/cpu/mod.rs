//! A program on the processor. Each instruction is one short loop over a block of runs, so the
//! compiler vectorises it, and the cost of interpreting is shared by hundreds of runs.

mod machine;
mod probe;
mod tally;

use std::ops::Range;

use machine::{Column, LANES, Machine};
pub use probe::Probe;

use super::{Appetite, Chunk, Plan, Tile};
use scopestats_compute::backend::Fault;
use scopestats_compute::outcome::Series;
use scopestats_compute::{Histogram, cores};
use scopestats_model::error::Result;

/// Less work than this is done before another thread could start.
const WORK_FOR_A_THREAD: u64 = 1 << 21;
/// Bounds the state of a huge model on many threads.
const TILE_WORDS: usize = 1 << 27;

pub fn appetite(plan: &Plan, threads: usize) -> Appetite {
    let runs_per_thread = ((1 << 20) / plan.program.words()).clamp(LANES, 1 << 16);
    let fitting = (TILE_WORDS / plan.program.words()).max(LANES);
    Appetite {
        runs: (runs_per_thread * threads).min(fitting) as u64,
        work: (threads as u64) << 29,
        // They then stay in the second-level cache.
        cells: 128,
        frames: u64::MAX,
    }
}

struct Block {
    first_run: u64,
    lanes: usize,
    state: Vec<Column>,
}

pub struct Runs<'a> {
    plan: &'a Plan<'a>,
    threads: usize,
    blocks: Vec<Block>,
}

impl<'a> Runs<'a> {
    pub fn start(plan: &'a Plan<'a>, threads: usize, runs: Range<u64>) -> Result<Self> {
        let block = |first_run: u64| Block {
            first_run,
            lanes: LANES.min((runs.end - first_run) as usize),
            state: vec![Column::ZERO; plan.program.words()],
        };
        let mut blocks: Vec<_> = runs.clone().step_by(LANES).map(block).collect();
        let start = |block: &mut Block| {
            let runs = block.first_run..block.first_run + block.lanes as u64;
            plan.start(runs, bytemuck::cast_slice_mut(&mut block.state), LANES)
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

impl Tile for Runs<'_> {
    fn advance(&mut self, frames: Range<u32>, _: &[Series]) -> std::result::Result<Chunk, Fault> {
        let plan = self.plan;
        let work = (self.blocks.len() * LANES * frames.len()) as u64 * plan.program.cost();
        let threads = self.threads.min(work.div_ceil(WORK_FOR_A_THREAD) as usize);
        let mut parts = cores::share(threads, self.blocks.iter_mut(), |blocks| -> Result<Chunk> {
            let mut machine = Machine::new(plan);
            let mut chunk = Chunk {
                histograms: vec![Histogram::default(); frames.len() * plan.program.metrics.len()],
                deadlocked: 0,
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
