//! A trial's random draws, and the points that spread trials over a range. `shaders/net.wgsl` repeats the
//! draw and [`threshold`].

use std::f32::consts::{LN_2, LOG2_E};

use scopestats_compute::random::scramble;

/// Draws lie below this.
pub const DRAWS: f32 = (1u32 << 31) as f32;

/// The ends of Chris Wellons's `lowbias32`. It undoes itself.
#[inline(always)]
fn fold(bits: u32) -> u32 {
    bits ^ (bits >> 16)
}

/// The middle of `lowbias32`. A draw is two rounds of that, and the folds between them cancel.
#[inline(always)]
fn stir(mut bits: u32) -> u32 {
    bits = bits.wrapping_mul(0x7feb_352d);
    (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b)
}

/// The first half of draw number `counter` of a stream. A vector loop over each half is faster than
/// one that waits out the whole chain.
#[inline(always)]
pub fn begin_draw(low_key: u32, counter: u32) -> u32 {
    stir(fold(
        low_key.wrapping_add(counter.wrapping_mul(0x9e37_79b9)),
    ))
}

/// A float keeps all 31 bits of a small draw, so rare events keep their probability.
#[inline(always)]
pub fn finish_draw(begun: u32, high_key: u32) -> f32 {
    let bits = fold(stir(begun ^ fold(high_key)));
    // The bound keeps rounding from reaching `DRAWS`.
    (bits >> 1).min(0x7fff_ff80) as i32 as f32
}

/// A draw as a number strictly between 0 and 1.
#[inline(always)]
pub fn uniform(draw: f32) -> f32 {
    (draw + 0.5) / DRAWS
}

/// `(1 - exp(-hazard)) * DRAWS`, for a hazard of 0 or more, in a form that vectorises.
#[inline(always)]
pub fn threshold(hazard: f32) -> f32 {
    /// Adding this rounds to a whole number, and leaves that in the low bits.
    const ROUNDER: f32 = 12_582_912.0;
    let hazard = if hazard < 20.0 { hazard } else { 20.0 };
    let halvings = hazard * LOG2_E + ROUNDER;
    let scale = f32::from_bits(127u32.wrapping_sub(halvings.to_bits()) << 23);
    ((1.0 - scale) - scale * exp_minus_1((halvings - ROUNDER) * LN_2 - hazard)) * DRAWS
}

/// Below this a hazard needs no halving. A frame that is short enough for its model keeps it so.
pub const SMALL_HAZARD: f32 = 0.34;

/// [`threshold`] of a hazard below [`SMALL_HAZARD`], in half the time.
#[inline(always)]
pub fn small_threshold(hazard: f32) -> f32 {
    exp_minus_1(-hazard) * -DRAWS
}

/// `exp(x) - 1`, for `x` within half of ln 2 from 0.
#[inline(always)]
fn exp_minus_1(x: f32) -> f32 {
    let tail = 1.0 / 24.0 + x * (1.0 / 120.0 + x * (1.0 / 720.0));
    x + x * x * (0.5 + x * (1.0 / 6.0 + x * tail))
}

/// One axis of Roberts's R-sequence, whose every stretch fills a cube evenly.
#[derive(Clone, Copy)]
pub struct SequenceAxis {
    start: u64,
    step: u64,
}

impl SequenceAxis {
    pub fn all(seed: u64, dimensions: usize) -> impl Iterator<Item = Self> {
        // The root of x^(d+1) = x + 1. Bisection needs no libm, so all machines agree on it.
        let (mut low, mut high) = (1.0f64, 2.0);
        for _ in 0..f64::MANTISSA_DIGITS {
            let x = low.midpoint(high);
            let is_above = (0..dimensions).fold(x, |power, _| power * x) > x + 1.0;
            (low, high) = if is_above { (low, x) } else { (x, high) };
        }
        let mut step = u64::MAX as f64;
        (1..=dimensions as u64).map(move |axis| {
            step /= low;
            Self {
                start: scramble(scramble(!seed) ^ axis),
                step: step as u64,
            }
        })
    }

    /// From 0 up to 1.
    pub fn at(self, trial: u64) -> f64 {
        (self.start.wrapping_add(self.step.wrapping_mul(trial)) >> 11) as f64 / (1u64 << 53) as f64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_is_right_from_rare_to_certain() {
        for step in -3000..300 {
            let hazard = 1.01f32.powi(step);
            let exact = -(-f64::from(hazard)).exp_m1();
            let error = f64::from(threshold(hazard) / DRAWS) / exact - 1.0;
            assert!(error.abs() < 1e-6, "{hazard}: {error}");
            let small = hazard.min(SMALL_HAZARD);
            assert_eq!(small_threshold(small), threshold(small));
        }
        assert_eq!([0.0, f32::INFINITY].map(threshold), [0.0, DRAWS]);
    }
}
