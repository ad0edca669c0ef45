//! How far apart two results of one sweep are: the Kolmogorov-Smirnov distance of their frames.

use crate::histogram::Histogram;
use crate::outcome::Series;

/// A distance up to this is agreement, however many samples there are.
const NEGLIGIBLE: f64 = 0.002;
/// The chance that sampling noise alone puts some frame of a metric above its limit.
const FALSE_ALARM: f64 = 1e-4;
/// Real values are compared to this many bits of the metric's largest. The bits after them differ
/// between any two ways of rounding a long sum of floats.
const TRUSTED_BITS: u32 = 16;

/// The frame in which a metric's two histograms differ most.
#[derive(Clone, Copy, Debug, Default, serde::Serialize)]
pub struct Distance {
    pub distance: f64,
    pub frame: usize,
    /// The most that sampling noise explains in that frame.
    pub limit: f64,
}

impl Distance {
    /// Each series has `trials` trials. A frame that is above its limit comes before any that is not.
    pub fn between(series: [&Series; 2], trials: u64) -> Self {
        let [ours, theirs] = series.map(|it| &it.frames);
        let sampled = ours.iter().chain(theirs).filter(|it| !it.bins.is_empty());
        let ends = sampled.flat_map(|it| [it.edge(0), it.edge(it.bins.len() - 1)]);
        let bits = ends.map(|it| i128::BITS - it.abs().leading_zeros()).max();
        let rounding =
            (series[0].fraction_bits > 0).then(|| bits.unwrap_or(0).saturating_sub(TRUSTED_BITS));
        // From the Dvoretzky-Kiefer-Wolfowitz bound, for all frames together.
        let spread = (2.0 * ours.len() as f64 / FALSE_ALARM).ln() / 2.0;

        let mut worst: Option<Self> = None;
        for (frame, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
            let mut consider = |distance, [n, m]: [f64; 2]| {
                let limit = (spread * (1.0 / n + 1.0 / m)).sqrt().clamp(NEGLIGIBLE, 1.0);
                let found = Self {
                    distance,
                    frame,
                    limit,
                };
                let rank = |it: Self| (!it.agrees(), it.distance);
                if worst.is_none_or(|worst| rank(found) > rank(worst)) {
                    worst = Some(found);
                }
            };
            let counts = [ours, theirs].map(|it| it.count() as f64);
            // Trials that end sooner on one side may leave the shape of the rest as it is.
            let trials = trials as f64;
            consider((counts[0] - counts[1]).abs() / trials, [trials; 2]);
            if !counts.contains(&0.0) {
                consider(widest_gap([ours, theirs], rounding), counts);
            }
        }
        worst.unwrap_or_default()
    }

    pub fn agrees(self) -> bool {
        self.distance <= self.limit
    }
}

/// The widest gap between the two cumulative shares, at the edges of their bins.
///
/// With `rounding`, the values are real and their last bits, that many, are not compared. A value that
/// lies on an edge may still round to either side of it, so a gap must then last to the next edge.
fn widest_gap(histograms: [&Histogram; 2], rounding: Option<u32>) -> f64 {
    let shift = (histograms.iter().map(|it| it.shift())).fold(rounding.unwrap_or(0), u32::max);
    // Each side's counts are scaled by the other's total, so that equal shares cancel exactly.
    let [n, m] = histograms.map(|it| i128::from(it.count()));
    let mut steps = Vec::new();
    for (histogram, weight) in histograms.into_iter().zip([m, -n]) {
        let step = |(bin, count)| (histogram.edge(bin) >> shift, i128::from(count) * weight);
        steps.extend(histogram.bins.used().map(step));
    }
    steps.sort_by_key(|&(key, _)| key);
    let (mut gap, mut last_key, mut widest) = (0, i128::MIN, 0);
    for together in steps.chunk_by(|a, b| a.0 == b.0) {
        let key = together[0].0;
        let next = gap + together.iter().map(|(_, step)| step).sum::<i128>();
        let lasting = match rounding {
            Some(_) if key == last_key + 1 => gap.clamp(next.min(0), next.max(0)),
            _ => gap,
        };
        (gap, last_key, widest) = (next, key, widest.max(lasting.abs()));
    }
    widest as f64 / (n * m) as f64
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of one frame, whose samples are given as values with their counts.
    fn distance(fraction_bits: u32, samples: [&[(f64, u64)]; 2]) -> Distance {
        let series = samples.map(|samples| {
            let units = |value: f64| (value * (1u64 << fraction_bits) as f64) as i128;
            let mut histogram = Histogram::default();
            histogram.add_all(samples.iter().map(|&(value, count)| (units(value), count)));
            Series {
                name: String::new(),
                fraction_bits,
                frames: vec![histogram],
            }
        });
        Distance::between(series.each_ref(), 10_000)
    }

    #[test]
    fn it_is_the_widest_gap_and_agrees_within_the_noise() {
        let even = &[(1.0, 5000), (2.0, 5000)];
        for bits in [0, 48] {
            let near = distance(bits, [even, &[(1.0, 5100), (2.0, 4900)]]);
            assert_eq!((near.distance, near.agrees()), (0.01, true));
            let far = distance(bits, [even, &[(1.0, 4500), (2.0, 5500)]]);
            assert_eq!((far.distance, far.agrees()), (0.05, false));
            assert_eq!(distance(bits, [even, &[(3.0, 10_000)]]).distance, 1.0);
        }
    }

    #[test]
    fn the_last_bits_of_a_real_do_not_count_even_on_an_edge() {
        let of = |other| distance(48, [&[(4.0, 10_000)], &[(other, 10_000)]]).distance;
        assert_eq!([3.999_999, 4.000_001, 4.001].map(of), [0.0, 0.0, 1.0]);
    }

    #[test]
    fn trials_that_end_on_one_side_count() {
        let of = |other| distance(0, [&[(1.0, 10_000)], other]).distance;
        assert_eq!([of(&[(1.0, 9000)]), of(&[])], [0.1, 1.0]);
    }
}
