//! Functions in forms that vectorise, as those of the C library do not. They work in double precision,
//! so a result is the nearest float, or in rare cases its neighbour.

use std::f64::consts::{FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, LN_2, LOG2_E, PI};

/// Adding this rounds to a whole number, and leaves that in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;
const FRACTION: u32 = f64::MANTISSA_DIGITS - 1;

#[inline(always)]
fn pick<T>(is_first: bool, first: T, second: T) -> T {
    if is_first { first } else { second }
}

/// The coefficients start with the highest power's.
#[inline(always)]
fn polynomial<const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let mut sum = coefficients[0];
    for coefficient in &coefficients[1..] {
        sum = sum * x + coefficient;
    }
    sum
}

#[inline(always)]
fn wide_exp(x: f64) -> f64 {
    const SERIES: [f64; 9] = [
        1. / 40320.,
        1. / 5040.,
        1. / 720.,
        1. / 120.,
        1. / 24.,
        1. / 6.,
        0.5,
        1.,
        1.,
    ];
    let x = x.clamp(-120.0, 120.0);
    let doublings = x * LOG2_E + ROUNDER;
    let scale = f64::from_bits(doublings.to_bits().wrapping_add(1023) << FRACTION);
    scale * polynomial(x - (doublings - ROUNDER) * LN_2, SERIES)
}

#[inline(always)]
fn wide_log(x: f32) -> f64 {
    const SERIES: [f64; 6] = [2. / 11., 2. / 9., 2. / 7., 2. / 5., 2. / 3., 2.];
    let bits = f64::from(x).to_bits();
    // Leaves a factor that lies within the square root of 2 from 1.
    let exponent = bits.wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> FRACTION;
    let factor = f64::from_bits(bits.wrapping_sub(exponent.wrapping_sub(1023) << FRACTION));
    let doublings = f64::from_bits(ROUNDER.to_bits() + exponent) - (ROUNDER + 1023.0);
    let ratio = (factor - 1.0) / (factor + 1.0);
    let log = doublings * LN_2 + ratio * polynomial(ratio * ratio, SERIES);
    let log = pick(x < f32::INFINITY, log, x.into());
    pick(x == 0.0, f64::NEG_INFINITY, pick(x < 0.0, f64::NAN, log))
}

#[inline(always)]
fn wide_sin(x: f64) -> f32 {
    const SERIES: [f64; 7] = [
        1. / 6227020800.,
        -1. / 39916800.,
        1. / 362880.,
        -1. / 5040.,
        1. / 120.,
        -1. / 6.,
        1.,
    ];
    let halves = x * FRAC_1_PI + ROUNDER;
    let rest = x - (halves - ROUNDER) * PI;
    let sine = rest * polynomial(rest * rest, SERIES);
    (f64::from_bits(sine.to_bits() ^ halves.to_bits() << 63) as f32).clamp(-1.0, 1.0)
}

#[inline(always)]
pub fn exp(x: f32) -> f32 {
    wide_exp(x.into()) as f32
}

#[inline(always)]
pub fn log(x: f32) -> f32 {
    wide_log(x) as f32
}

#[inline(always)]
pub fn pow(x: f32, y: f32) -> f32 {
    let size = wide_exp(f64::from(y) * wide_log(x.abs())) as f32;
    let is_even = (y * 0.5).floor() == y * 0.5;
    let of_negative = pick(y.floor() == y, pick(is_even, size, -size), f32::NAN);
    pick(
        (y == 0.0) | (x == 1.0),
        1.0,
        pick(x < 0.0, of_negative, size),
    )
}

#[inline(always)]
pub fn sin(x: f32) -> f32 {
    wide_sin(x.into())
}

#[inline(always)]
pub fn cos(x: f32) -> f32 {
    wide_sin(f64::from(x) + FRAC_PI_2)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_close(name: &str, arguments: &[f32], ours: f32, theirs: f32) {
        let is_close = (theirs.next_down()..=theirs.next_up()).contains(&ours);
        let are_both_nan = ours.is_nan() && theirs.is_nan();
        assert!(
            is_close || are_both_nan,
            "{name}{arguments:?}: {ours} for {theirs}"
        );
    }

    #[test]
    fn each_is_within_one_float_of_the_library() {
        let sizes = (-700..700).map(|step| 1.16f64.powi(step) as f32);
        let numbers = sizes
            .chain([2.0, 3.0, 0.5, f32::NAN])
            .flat_map(|it| [it, -it]);
        for x in numbers {
            assert_close("exp", &[x], exp(x), x.exp());
            assert_close("log", &[x], log(x), x.ln());
            if x.abs() < 1e6 || !x.is_finite() {
                assert_close("sin", &[x], sin(x), x.sin());
                assert_close("cos", &[x], cos(x), x.cos());
            }
            for y in [0.0, 0.5, -1.5, 2.0, 5.0, -3.0, 40.0, f32::NAN] {
                if x.is_finite() && x != 0.0 || x.is_sign_positive() {
                    assert_close("pow", &[x, y], pow(x, y), x.powf(y));
                }
            }
        }
        assert_eq!(
            [pow(2.0, 10.0), pow(-3.0, 5.0), exp(0.0), log(1.0), cos(0.0)],
            [1024.0, -243.0, 1.0, 0.0, 1.0]
        );
    }
}
