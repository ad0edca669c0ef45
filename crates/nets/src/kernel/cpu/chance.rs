//! Turns a block's hazards into the thresholds for its draws.

use super::block::{Column, find, mask};
use crate::kernel::draws;
use crate::model::MAX_COUNT;

#[inline(always)]
pub fn are_small(hazards: &Column, lanes: usize) -> bool {
    // As bits, a hazard that is negative or NaN is larger than any other.
    hazards.largest(lanes) < draws::SMALL_HAZARD.to_bits()
}

/// An error is a lane whose hazard is negative or NaN, although it lacks the sign bit in `absent`.
#[inline(always)]
pub fn thresholds(
    hazards: &Column,
    absent: &Column,
    lanes: usize,
    thresholds: &mut Column,
) -> Result<(), usize> {
    if are_small(hazards, lanes) {
        thresholds.update(
            lanes,
            #[inline(always)]
            |lane, _| draws::small_threshold(hazards.float(lane)).to_bits(),
        );
        return Ok(());
    }
    let is_invalid = |lane| !(absent.0[lane] | mask(hazards.float(lane) >= 0.0) | MAX_COUNT);
    if let Some(lane) = find(lanes, is_invalid) {
        return Err(lane);
    }
    thresholds.update(
        lanes,
        #[inline(always)]
        |lane, _| draws::threshold(hazards.float(lane)).to_bits(),
    );
    Ok(())
}
