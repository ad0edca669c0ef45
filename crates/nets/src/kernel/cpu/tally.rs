//! Adds a block's values to a histogram. `sampled` is a mask that holds in at least one lane.

use super::block::LANES;
use scopestats_compute::Histogram;

type Words = [u32; LANES];

const SIGN: u32 = 1 << 31;
const MAX_INTEGER: f32 = (1u64 << 51) as f32;

#[inline(always)]
pub fn counts(histogram: &mut Histogram, counts: &Words, sampled: &Words, lanes: usize) {
    let (least, most, low_sum) = bounds(lanes, sampled, |lane| counts[lane]);
    histogram.cover(least.into(), most.into());
    let mut sum = u64::from(low_sum);
    if most > u32::MAX / LANES as u32 {
        sum = 0;
        for lane in 0..lanes.min(LANES) {
            sum += u64::from(counts[lane] & sampled[lane]);
        }
    }
    histogram.sum += i128::from(sum);
    let shift = histogram.shift();
    count(histogram, lanes, sampled, |lane| counts[lane] >> shift);
}

/// `values` has the bits of floats.
#[inline(always)]
pub fn floats(
    histogram: &mut Histogram,
    values: &Words,
    sampled: &Words,
    lanes: usize,
    fraction_bits: u32,
) {
    let scale = (1u64 << fraction_bits) as f32;
    let units = |bits: u32| (f32::from_bits(bits) * scale).trunc();
    // A rank sorts as its float does.
    let rank = |bits: u32| bits ^ ((bits as i32 >> 31) as u32 | SIGN);
    let unrank = |rank: u32| rank ^ ((!rank as i32 >> 31) as u32 | SIGN);
    let (least, most, _) = bounds(lanes, sampled, |lane| rank(values[lane]));
    let (least, most) = (units(unrank(least)), units(unrank(most)));
    histogram.cover(least as i128, most as i128);

    let (mut wholes, mut parts) = (0, 0);
    let values_sampled = (0..lanes.min(LANES)).map(|lane| values[lane] & sampled[lane]);
    if most.max(-least) < MAX_INTEGER {
        for bits in values_sampled {
            parts += integer(units(bits));
        }
    } else {
        for value in values_sampled.map(f32::from_bits) {
            wholes += integer(value.trunc());
            parts += integer((value.fract() * scale).trunc());
        }
    }
    histogram.sum += (i128::from(wholes) << fraction_bits) + i128::from(parts);
    let per_stride = f32::from_bits((127 - histogram.shift()) << 23);
    count(
        histogram,
        lanes,
        sampled,
        #[inline(always)]
        |lane| integer((units(values[lane]) * per_stride).floor()) as u32,
    );
}

/// `whole as i64` for a whole number below [`MAX_INTEGER`]. Unlike `as`, it vectorises.
#[inline(always)]
fn integer(whole: f32) -> i64 {
    const ROUNDER: f64 = (3u64 << 51) as f64;
    ((f64::from(whole) + ROUNDER).to_bits()).wrapping_sub(ROUNDER.to_bits()) as i64
}

/// The least, the most, and the low 32 bits of the sum.
#[inline(always)]
fn bounds(lanes: usize, sampled: &Words, value: impl Fn(usize) -> u32) -> (u32, u32, u32) {
    let (mut least, mut most, mut sum) = (u32::MAX, 0, 0u32);
    for (lane, is) in sampled[..lanes.min(LANES)].iter().enumerate() {
        least = least.min(value(lane) | !is);
        most = most.max(value(lane) & is);
        sum = sum.wrapping_add(value(lane) & is);
    }
    (least, most, sum)
}

/// `key` gives the low bits of keys that the histogram covers.
#[inline(always)]
fn count(histogram: &mut Histogram, lanes: usize, sampled: &Words, key: impl Fn(usize) -> u32) {
    /// Up to this many bins, a vector pass for each beats increments that wait for one another.
    const FEW: usize = 24;
    let (first, bins) = (histogram.first as u32, histogram.bins.array_mut());
    // To spare the loops a branch, lanes without a sample go to bin 0 and are then taken out.
    let (mut indices, mut unsampled) = ([0; LANES], 0);
    for lane in 0..lanes.min(LANES) {
        indices[lane] = (key(lane).wrapping_sub(first) & sampled[lane]) as u16;
        unsampled += !sampled[lane] & 1;
    }
    let indices = &indices[..lanes];
    if bins.len() <= FEW {
        for (bin, count) in bins.iter_mut().enumerate() {
            let mut found = 0;
            for &index in indices {
                found += u16::from(index == bin as u16);
            }
            *count += u64::from(found);
        }
    } else {
        let (eights, rest) = indices.as_chunks::<8>();
        for eight in eights {
            for &index in eight {
                bins[usize::from(index)] += 1;
            }
        }
        for &index in rest {
            bins[usize::from(index)] += 1;
        }
    }
    bins[0] -= u64::from(unsampled);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kernel::program::FRACTION_BITS;

    #[test]
    fn sums_are_exact_on_both_sides_of_the_largest_integer() {
        let scale = (1u64 << FRACTION_BITS) as f32;
        let edge = MAX_INTEGER / scale;
        for extreme in [0.3, edge.next_down(), edge, edge * 2.0, 1e14] {
            for extreme in [extreme, -extreme] {
                let mut values = [extreme.to_bits(); LANES];
                let mut sampled = [u32::MAX; LANES];
                (values[0], values[1], sampled[1]) = (0.1f32.to_bits(), f32::NAN.to_bits(), 0);
                let mut histogram = Histogram::default();
                floats(&mut histogram, &values, &sampled, LANES, FRACTION_BITS);
                let sum = (0.1 * scale) as i128 + (extreme * scale) as i128 * (LANES as i128 - 2);
                assert_eq!(histogram.sum, sum, "{extreme}");
            }
        }
    }
}
