//! Replays a contiguous ring at many sizes at once, on the processor's vectors or on the GPU.

use super::wraps::{self, Block, Cursor};
use super::{cpu, gpu};
use crate::demand::Demand;
use scopestats_compute::Watcher;
use scopestats_compute::backend::Backend;
use scopestats_model::error::Result;

/// The blocks between two chances to cancel. It is far below any driver's cap on iterations.
const ROUND: usize = 16 << 10;

/// For each room, the step that blocks after its first fatal wrap. `None` on a cancel.
pub fn run(
    demand: &Demand,
    rooms: &[u64],
    backend: &mut Backend,
    threads: usize,
    watcher: &mut dyn Watcher,
) -> Result<Option<Vec<Option<usize>>>> {
    // Counting in the largest unit lets most rings use the narrow vector lanes.
    let unit = wraps::unit(demand);
    let in_units = |it: Block| Block {
        size: it.size / unit,
        safe_up_to: it.safe_up_to / unit,
        fatal_up_to: it.fatal_up_to / unit,
    };
    // By round, the room from which no wrap in that round or a later one is fatal.
    let mut each = wraps::blocks(demand).map(|it| it.harmless_from());
    let worst = || Some(each.by_ref().take(ROUND).max()? / unit);
    let mut harmless = Vec::from_iter(std::iter::from_fn(worst));
    for round in (1..harmless.len()).rev() {
        harmless[round - 1] = harmless[round - 1].max(harmless[round]);
    }

    let start = |room: &u64| Cursor {
        room: room / unit,
        head: 0,
        fatal_at: None,
    };
    let mut live: Vec<_> = rooms.iter().map(start).enumerate().collect();
    let mut failures = vec![None; rooms.len()];
    // Keeping all blocks would take as much memory as the log.
    let mut rest = wraps::blocks(demand).map(in_units);
    for round in 0..harmless.len() {
        live.retain(|(_, it)| it.fatal_at.is_none() && it.room < harmless[round]);
        if live.is_empty() {
            break;
        }
        if !watcher.should_go_on(round as f64 / harmless.len() as f64) {
            return Ok(None);
        }
        let blocks = &Vec::from_iter(rest.by_ref().take(ROUND));
        let advanced = backend.attempt(|device| {
            let mut cursors: Vec<_> = live.iter().map(|(_, it)| *it).collect();
            match device {
                Some(device) => gpu::advance(device, blocks, &mut cursors)?,
                None => cpu::advance(blocks, &mut cursors, harmless[0], threads),
            }
            Ok(cursors)
        })?;
        for ((index, cursor), after) in live.iter_mut().zip(advanced) {
            *cursor = after;
            // From the wrap on, the first step that holds as much as the old lap is the one that blocks.
            failures[*index] = after.fatal_at.and_then(|at| {
                let wrap = round * ROUND + at as usize;
                demand.surely_held.first_above(after.head * unit - 1, wrap)
            });
        }
    }
    Ok(Some(failures))
}
