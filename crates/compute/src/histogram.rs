//! A histogram of integers whose window follows its samples.
//!
//! The stride is the smallest power of two at which the samples fit, and bins start at multiples of
//! it. So a finer histogram folds into a coarser one exactly, and the result depends on the samples
//! alone: not on their order, nor on how they were split among threads, tiles or processes.

use crate::bins::Bins;

/// The most bins in a window. They fit the smallest workgroup memory that wgpu allows.
pub const WINDOW_BINS: usize = 1024;

/// Numbers the bins of the whole axis. A bin's number is its key.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scale {
    /// Each bin is `2^shift` wide.
    Linear { shift: u32 },
    /// Each doubling has `2^precision` equal bins, none narrower than 1.
    Log { precision: u32 },
}

impl Default for Scale {
    fn default() -> Self {
        Self::Linear { shift: 0 }
    }
}

impl Scale {
    #[inline(always)]
    pub fn key(self, value: u64) -> u64 {
        match self {
            Self::Linear { shift } => value >> shift,
            Self::Log { precision } => {
                let dropped = (u64::BITS - value.leading_zeros()).saturating_sub(precision + 1);
                (u64::from(dropped) << precision) + (value >> dropped)
            }
        }
    }

    /// The smallest value that has `key`.
    pub fn edge(self, key: i128) -> i128 {
        match self {
            Self::Linear { shift } => key << shift,
            Self::Log { precision } => {
                let dropped = ((key >> precision) - 1).max(0);
                (key - (dropped << precision)) << dropped
            }
        }
    }
}

/// The first and the last bin are never empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Histogram {
    pub scale: Scale,
    /// The key of the first bin.
    pub first: i128,
    pub bins: Bins,
    pub sum: i128,
}

/// The least shift, from `shift` up, at which the values fit a window. Keys must fit a shader's `i32`.
pub fn fitting_shift(least: i128, most: i128, mut shift: u32) -> u32 {
    let fits = |first: i128, last: i128| {
        last - first < WINDOW_BINS as i128
            && i32::try_from(first).is_ok()
            && i32::try_from(last).is_ok()
    };
    while !fits(least >> shift, most >> shift) {
        shift += 1;
    }
    shift
}

impl Histogram {
    /// Leaves out the empty bins at both ends.
    pub fn trimmed(scale: Scale, first: i128, bins: &[u64], sum: i128) -> Self {
        let start = bins.iter().position(|&count| count > 0).unwrap_or(0);
        let end = (bins.iter().rposition(|&count| count > 0)).map_or(0, |last| last + 1);
        Self {
            scale,
            first: first + start as i128,
            bins: bins[start..end].to_vec().into(),
            sum,
        }
    }

    pub fn count(&self) -> u64 {
        self.bins.used().map(|(_, count)| count).sum()
    }

    pub fn bytes(&self) -> u64 {
        (size_of::<Self>() + self.bins.bytes()) as u64
    }

    /// Where bin `index` starts. One past the last bin is allowed.
    pub fn edge(&self, index: usize) -> i128 {
        self.scale.edge(self.first + index as i128)
    }

    /// The bin that holds the sample which has `fraction` of all at or below it.
    pub fn quantile_bin(&self, fraction: f64) -> usize {
        let rank = ((self.count() as f64 * fraction).ceil() as u64).max(1);
        let mut seen = 0;
        let is_past = |&(_, count): &(usize, u64)| {
            seen += count;
            seen >= rank
        };
        (self.bins.used().find(is_past)).map_or(self.bins.len().saturating_sub(1), |it| it.0)
    }

    pub fn shift(&self) -> u32 {
        match self.scale {
            Scale::Linear { shift } => shift,
            Scale::Log { .. } => unreachable!("log bins are laid out once, and never widened"),
        }
    }

    /// Makes room for the values from `least` to `most`, which the caller then counts.
    #[inline]
    pub fn cover(&mut self, least: i128, most: i128) {
        let shift = self.shift();
        if least >> shift < self.first || most >> shift >= self.first + self.bins.len() as i128 {
            self.widen(least, most, shift);
        }
    }

    pub fn add(&mut self, value: i128) {
        self.add_all([(value, 1)].into_iter());
    }

    /// Adds each value as many times as its count says, which is not 0.
    pub fn add_all(&mut self, samples: impl Iterator<Item = (i128, u64)> + Clone) {
        let bounds = samples.clone().map(|(value, _)| (value, value));
        let Some((least, most)) = bounds.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))) else {
            return;
        };
        self.cover(least, most);
        let (shift, bins) = (self.shift(), self.bins.array_mut());
        for (value, count) in samples {
            bins[((value >> shift) - self.first) as usize] += count;
            self.sum += value * i128::from(count);
        }
    }

    fn widen(&mut self, mut least: i128, mut most: i128, shift: u32) {
        if let Some(last) = self.bins.len().checked_sub(1) {
            (least, most) = (least.min(self.edge(0)), most.max(self.edge(last)));
        }
        let shift = fitting_shift(least, most, shift);
        let wider = Self {
            scale: Scale::Linear { shift },
            first: least >> shift,
            bins: vec![0; ((most >> shift) - (least >> shift)) as usize + 1].into(),
            sum: 0,
        };
        let narrower = std::mem::replace(self, wider);
        self.fold_in(&narrower);
    }

    pub fn merge(&mut self, other: &Self) {
        if let Some(last) = other.bins.len().checked_sub(1) {
            if other.shift() > self.shift() {
                self.widen(other.edge(0), other.edge(last), other.shift());
            } else {
                self.cover(other.edge(0), other.edge(last));
            }
            self.fold_in(other);
        }
    }

    /// [`Self::merge`], for a histogram that is then kept for long.
    pub fn merge_and_pack(&mut self, other: Self) {
        if self.bins.is_empty() {
            *self = other;
        } else {
            self.merge(&other);
        }
        self.bins.pack();
    }

    fn fold_in(&mut self, finer: &Self) {
        let coarser_by = self.shift() - finer.shift();
        let (first, bins) = (self.first, self.bins.array_mut());
        finer.bins.used().for_each(|(index, count)| {
            let key = finer.first + index as i128;
            bins[((key >> coarser_by) - first) as usize] += count;
        });
        self.sum += finer.sum;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn one_by_one(values: &[i128]) -> Histogram {
        let mut histogram = Histogram::default();
        for &value in values {
            histogram.merge(&Histogram::trimmed(Scale::default(), value, &[1], value));
        }
        histogram
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn any_split_merges_into_the_finest_histogram_that_fits(
            values in prop::collection::vec((any::<i64>(), 20..64u32), 2..30),
            cut in any::<prop::sample::Index>(),
        ) {
            let values: Vec<_> = values.iter().map(|(value, by)| i128::from(value >> by)).collect();
            let (left, right) = values.split_at(cut.index(values.len()));
            let mut merged = one_by_one(right);
            merged.bins.pack();
            merged.merge_and_pack(one_by_one(left));

            let (least, most) = (*values.iter().min().unwrap(), *values.iter().max().unwrap());
            let shift = fitting_shift(least, most, 0);
            let mut bins = [0; WINDOW_BINS];
            values.iter().for_each(|it| bins[((it >> shift) - (least >> shift)) as usize] += 1);
            let (scale, sum) = (Scale::Linear { shift }, values.iter().sum());
            prop_assert_eq!(merged, Histogram::trimmed(scale, least >> shift, &bins, sum));
        }

        #[test]
        fn a_value_lies_between_its_log_edges(value: u64, by in 0..64u32, precision in 0..13u32) {
            let (scale, value) = (Scale::Log { precision }, value >> by);
            let key = i128::from(scale.key(value));
            prop_assert!((scale.edge(key)..scale.edge(key + 1)).contains(&value.into()));
        }
    }
}
