//! The replay on the processor: a vector lane for each size.

use std::ops::Add;

use super::{Block, Lane};
use scopestats_compute::cores;

/// Enough independent lanes to hide a step's latency, and few enough to stay in registers.
const WIDTH: usize = 32;
/// The vector loop says only that a lane was doomed within this many blocks.
const STRETCH: usize = 512;

/// No room and no block reaches `largest`, so no head passes twice that.
pub fn advance(blocks: &[Block], lanes: &mut [Lane], largest: u64, threads: usize) {
    cores::share(threads, lanes.chunks_mut(WIDTH), |groups| {
        for group in groups {
            // Vector compares are signed, and twice as many narrow lanes fit a register.
            cores::vectorised(
                #[inline(always)]
                || match largest < 1 << 30 {
                    true => advance_group(blocks, group, |wide| wide as i32),
                    false => advance_group(blocks, group, |wide| wide as i64),
                },
            );
        }
    });
}

#[inline(always)]
fn advance_group<T>(blocks: &[Block], lanes: &mut [Lane], narrow: impl Fn(u64) -> T)
where
    T: Copy + Ord + Add<Output = T> + Into<i64>,
{
    let (no, yes) = (narrow(0), narrow(1));
    let (mut rooms, mut heads) = ([no; WIDTH], [no; WIDTH]);
    for (index, lane) in lanes.iter().enumerate() {
        (rooms[index], heads[index]) = (narrow(lane.room), narrow(lane.head));
    }
    for (number, stretch) in blocks.chunks(STRETCH).enumerate() {
        let mut is_doomed = [no; WIDTH];
        for block in stretch {
            let size = narrow(block.size);
            let (spared, doomed) = (narrow(block.spared_up_to), narrow(block.doomed_up_to));
            for index in 0..WIDTH {
                let (head, end) = (heads[index], heads[index] + size);
                let wraps = end > rooms[index];
                let is_fatal = wraps & (head > spared) & (head <= doomed);
                is_doomed[index] = if is_fatal { yes } else { is_doomed[index] };
                heads[index] = if wraps { size } else { end };
            }
        }
        for (index, lane) in lanes.iter_mut().enumerate() {
            match lane.doomed_at {
                None if is_doomed[index] == no => lane.head = heads[index].into() as u64,
                None => {
                    lane.doomed_at =
                        find_doom(stretch, lane).map(|at| (number * STRETCH + at) as u32)
                }
                Some(_) => {}
            }
        }
        if lanes.iter().all(|lane| lane.doomed_at.is_some()) {
            return;
        }
    }
}

/// Moves the head up to the fatal wrap.
fn find_doom(blocks: &[Block], lane: &mut Lane) -> Option<usize> {
    blocks.iter().position(|block| {
        let wraps = lane.head + block.size > lane.room;
        if wraps && lane.head > block.spared_up_to && lane.head <= block.doomed_up_to {
            return true;
        }
        lane.head = block.size + if wraps { 0 } else { lane.head };
        false
    })
}
