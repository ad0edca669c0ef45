//! The replay on the processor: a vector lane for each size.

use std::ops::Add;

use super::wraps::{Block, Cursor};
use scopestats_compute::cores;

/// Enough independent lanes to hide a step's latency, and few enough to stay in registers.
const WIDTH: usize = 32;
/// The vector loop says only that a lane met a fatal wrap within this many blocks.
const STRETCH: usize = 512;

/// No room and no block reaches `largest`, so no head passes twice that.
pub fn advance(blocks: &[Block], cursors: &mut [Cursor], largest: u64, threads: usize) {
    cores::share(threads, cursors.chunks_mut(WIDTH), |groups| {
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
fn advance_group<T>(blocks: &[Block], cursors: &mut [Cursor], narrow: impl Fn(u64) -> T)
where
    T: Copy + Ord + Add<Output = T> + Into<i64>,
{
    let (no, yes) = (narrow(0), narrow(1));
    let (mut rooms, mut heads) = ([no; WIDTH], [no; WIDTH]);
    for (index, cursor) in cursors.iter().enumerate() {
        (rooms[index], heads[index]) = (narrow(cursor.room), narrow(cursor.head));
    }
    for (number, stretch) in blocks.chunks(STRETCH).enumerate() {
        let mut has_failed = [no; WIDTH];
        for block in stretch {
            let size = narrow(block.size);
            let (safe, fatal) = (narrow(block.safe_up_to), narrow(block.fatal_up_to));
            for index in 0..WIDTH {
                let (head, end) = (heads[index], heads[index] + size);
                let wraps = end > rooms[index];
                let is_fatal = wraps & (head > safe) & (head <= fatal);
                has_failed[index] = if is_fatal { yes } else { has_failed[index] };
                heads[index] = if wraps { size } else { end };
            }
        }
        for (index, cursor) in cursors.iter_mut().enumerate() {
            match cursor.fatal_at {
                None if has_failed[index] == no => cursor.head = heads[index].into() as u64,
                None => {
                    cursor.fatal_at =
                        find_fatal_wrap(stretch, cursor).map(|at| (number * STRETCH + at) as u32)
                }
                Some(_) => {}
            }
        }
        if cursors.iter().all(|cursor| cursor.fatal_at.is_some()) {
            return;
        }
    }
}

/// Moves the head up to the fatal wrap.
fn find_fatal_wrap(blocks: &[Block], cursor: &mut Cursor) -> Option<usize> {
    blocks.iter().position(|block| {
        let wraps = cursor.head + block.size > cursor.room;
        if wraps && cursor.head > block.safe_up_to && cursor.head <= block.fatal_up_to {
            return true;
        }
        cursor.head = block.size + if wraps { 0 } else { cursor.head };
        false
    })
}
