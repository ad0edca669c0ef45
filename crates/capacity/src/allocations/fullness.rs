//! Whether a ring may have been full while it was recorded.
//!
//! A request that was refused leaves no record, and an allocation that was overwritten looks like one
//! that was released. So a ring counts as full whenever its largest block might not have fitted.

use super::{Step, Track};

/// The ring that was recorded.
pub(super) struct Recorded {
    /// Its capacity less the reserved units.
    pub room: u64,
    pub is_contiguous: bool,
    /// If not, it may be a ring that keeps one unit free to tell full from empty.
    pub is_reserve_known: bool,
}

impl Recorded {
    pub fn may_have_been_full(&self, track: &Track, largest_block: u64) -> bool {
        let lacks = |used: u64, wanted: u64| used.saturating_add(wanted) > self.room;
        let is_full_after = |step: &Step| {
            // Between two records, releases may have come after all the allocations.
            let tail = match step.is_one_block() {
                true => step.tail,
                false => step.tail_before,
            };
            let used = step.head - tail;
            if self.is_contiguous {
                // Once a block can wrap, the free room may be in two parts that are both too small.
                lacks(track.origin.saturating_add(step.head), largest_block)
                    && lacks(used, 2 * largest_block)
            } else {
                lacks(used, largest_block)
            }
        };
        let spare = u64::from(!self.is_reserve_known);
        lacks(track.observed, 1 + spare) || track.steps.iter().any(is_full_after)
    }
}
