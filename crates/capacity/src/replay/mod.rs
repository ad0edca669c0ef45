//! The kernel that replays a contiguous ring's allocations at many sizes.
//!
//! Timing never changes where a block goes: at the head, or at the start if it would pass the end.
//! So a replay needs no tail, only the head. A ring can block only after a wrap, when the new lap
//! meets what must stay of the old one. That happens just if the old lap, whose length is the head at
//! the wrap, is no longer than the most that is held until the tail may follow the head around. This
//! is the same at every size, so each block carries the range of heads at which its wrap is fatal.

mod cpu;
mod gpu;

use std::collections::VecDeque;

use crate::allocations::Demand;
use scopestats_compute::Watcher;
use scopestats_compute::backend::Backend;
use scopestats_model::error::Result;

/// The blocks between two chances to cancel. It is far below any driver's cap on iterations.
const ROUND: usize = 16 << 10;

#[derive(Clone, Copy)]
struct Block {
    size: u64,
    /// An empty ring restarts if the block is at least as large as the old lap.
    spared_up_to: u64,
    doomed_up_to: u64,
}

impl Block {
    /// A ring with this much room can wrap at this block.
    fn harmless_from(&self) -> u64 {
        self.size + self.doomed_up_to
    }
}

/// One size, on its way through the blocks. A doomed one keeps the head that it had at the wrap.
#[derive(Clone, Copy)]
struct Lane {
    room: u64,
    head: u64,
    doomed_at: Option<u32>,
}

/// A wrap that leads to a deadlock.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Doom {
    pub step: usize,
    /// The first step from there on that holds this much is the one that blocks.
    pub lap: u64,
}

pub struct Replay {
    /// In multiples of `unit`.
    blocks: Vec<Block>,
    /// Divides every size. So between two of its multiples, all rings behave alike.
    pub unit: u64,
}

impl Replay {
    pub fn of(demand: &Demand) -> Self {
        let steps = 0..demand.held.len();
        let unit = (steps.clone().map(|step| demand.size(step)))
            .chain(demand.held.iter().copied())
            .fold(0, greatest_common_divisor)
            .max(1);
        // The steps from this one on that keep it, or an older one, pinned; with falling `held`.
        let (mut peaks, mut next) = (VecDeque::<usize>::new(), 0);
        let blocks = steps.map(|step| {
            while (demand.pinned.get(next)).is_some_and(|&pinned| pinned as usize <= step) {
                while (peaks.back()).is_some_and(|&last| demand.held[last] <= demand.held[next]) {
                    peaks.pop_back();
                }
                peaks.push_back(next);
                next += 1;
            }
            let (size, most) = (demand.size(step) / unit, demand.held[peaks[0]] / unit);
            if peaks[0] == step {
                peaks.pop_front();
            }
            let is_empty = demand.pinned[step] as usize == step;
            Block {
                size,
                spared_up_to: if is_empty { size } else { 0 },
                doomed_up_to: most,
            }
        });
        Self {
            blocks: blocks.collect(),
            unit,
        }
    }

    /// No wrap is fatal from this room up. That holds too where a step is a sum of unknown blocks.
    pub fn harmless_from(&self) -> u64 {
        (self.blocks.iter().map(Block::harmless_from).max()).unwrap_or(0) * self.unit
    }

    /// The first fatal wrap in each of `rooms`. `None` on a cancel.
    pub fn run(
        &self,
        rooms: &[u64],
        backend: &mut Backend,
        threads: usize,
        watcher: &mut dyn Watcher,
    ) -> Result<Option<Vec<Option<Doom>>>> {
        let rounds = || self.blocks.chunks(ROUND);
        let worst = |round: &[Block]| round.iter().map(Block::harmless_from).max().unwrap_or(0);
        let mut harmless: Vec<_> = rounds().map(worst).collect();
        for round in (1..harmless.len()).rev() {
            harmless[round - 1] = harmless[round - 1].max(harmless[round]);
        }
        let largest = harmless.first().copied().unwrap_or(0);

        let start = |room: &u64| Lane {
            room: room / self.unit,
            head: 0,
            doomed_at: None,
        };
        let mut live: Vec<_> = rooms.iter().map(start).enumerate().collect();
        let mut dooms = vec![None; rooms.len()];
        for (round, blocks) in rounds().enumerate() {
            live.retain(|(_, lane)| lane.doomed_at.is_none() && lane.room < harmless[round]);
            if live.is_empty() {
                break;
            }
            if !watcher.should_go_on(round as f64 / harmless.len() as f64) {
                return Ok(None);
            }
            let advanced = backend.attempt(|device| {
                let mut lanes: Vec<_> = live.iter().map(|(_, lane)| *lane).collect();
                match device {
                    Some(device) => gpu::advance(device, blocks, &mut lanes)?,
                    None => cpu::advance(blocks, &mut lanes, largest, threads),
                }
                Ok(lanes)
            })?;
            for ((index, lane), after) in live.iter_mut().zip(advanced) {
                *lane = after;
                dooms[*index] = after.doomed_at.map(|at| Doom {
                    step: round * ROUND + at as usize,
                    lap: after.head * self.unit,
                });
            }
        }
        Ok(Some(dooms))
    }
}

fn greatest_common_divisor(mut known: u64, mut next: u64) -> u64 {
    while known != 0 {
        (known, next) = (next % known, known);
    }
    next
}
