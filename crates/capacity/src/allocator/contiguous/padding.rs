//! Tells the blocks in a recorded log from the padding that a wrap adds to the head.

use crate::allocations::{RingLog, Step};
use scopestats_model::Wrap;

/// The least and the most that each step allocated. A block that wraps is preceded by padding up to
/// the end of the ring, which is smaller than the block.
pub fn without_padding(log: &RingLog, capacity: u64, is_declared: bool) -> Vec<(u64, u64)> {
    let offset = |position: u64| log.origin.wrapping_add(position) % capacity;
    let to_the_end = |step: &Step, size: u64| capacity - offset(step.head - size);
    let is_plausible = |(step, size): (&Step, u64)| {
        let left = to_the_end(step, size);
        !step.is_one_block() || size <= left || size - left > left
    };
    // Where some allocations have no task record, a task's step may hold several blocks.
    let counts_padding = is_declared && !log.lacks_tasks && log.advances().all(is_plausible);
    let sizes = log.advances().enumerate().map(|(index, (step, size))| {
        let left = to_the_end(step, size);
        if size > left && !step.is_one_block() {
            let wraps_once = size - left <= capacity;
            let padding = if wraps_once { left } else { size };
            (size - padding.min((size - 1) / 2), size)
        } else if size > left && is_plausible((step, size)) {
            (size - left, if counts_padding { size - left } else { size })
        } else if matches!(log.wrap, Wrap::Offset(_)) && size <= left {
            // Offsets don't show an empty ring's restart with a block that ends past the old head.
            let end = capacity - left + size;
            let was_empty = step.oldest_open.is_none_or(|it| it as usize == index);
            // A tail that later stops inside the supposed block shows that there was none.
            let next_tail = log
                .releases
                .get(log.releases.partition_point(|it| it.tail <= step.tail));
            let is_refuted = next_tail.is_some_and(|it| it.tail < step.head);
            let may_restart =
                was_empty && step.head - step.tail == end && end > left && !is_refuted;
            (size, if may_restart { end } else { size })
        } else {
            (size, size)
        }
    });
    sizes.collect()
}

/// Without the capacity, up to half of any step that may have wrapped could be padding.
pub fn with_unknown_padding(log: &RingLog) -> Vec<(u64, u64)> {
    // A ring wraps only into room that was released.
    let least = |step: &Step, size: u64| match step.tail + log.origin.min(1) {
        0 => size,
        _ => size - (size - 1) / 2,
    };
    (log.advances().map(|(step, size)| (least(step, size), size))).collect()
}
