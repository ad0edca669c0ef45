//! The count, sum, extremes and quantiles of a set of durations.
//!
//! The buckets are HdrHistogram's, but a set only pays for those it needs: a run may have a million
//! sites, and most of them few samples.

use serde::{Deserialize, Serialize};

use crate::grown;

/// Each doubling has 2^6 buckets, so a bucket's middle is within 0.8% of all that it holds.
const PRECISION_BITS: u32 = 6;
/// Up to this many samples are kept one by one.
const MAX_FEW: usize = 1024;

type Bucket = u16;

#[inline]
fn bucket_of(ns: u64) -> Bucket {
    let shift = (ns | 1 << PRECISION_BITS).ilog2() - PRECISION_BITS;
    ((shift << PRECISION_BITS) + (ns >> shift) as u32) as Bucket
}

fn middle_of(bucket: Bucket) -> u64 {
    let shift = (u32::from(bucket) >> PRECISION_BITS).saturating_sub(1);
    let low = u64::from(u32::from(bucket) - (shift << PRECISION_BITS)) << shift;
    low + (1 << shift >> 1)
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "Vec<(Bucket, u64)>", try_from = "Vec<(Bucket, u64)>")]
enum Histogram {
    Few(Vec<Bucket>),
    /// `counts[0]` is the count of bucket `first`.
    Many {
        first: Bucket,
        counts: Vec<u64>,
    },
}

impl Histogram {
    #[inline]
    fn add(&mut self, bucket: Bucket, count: u64) {
        if let Self::Many { first, counts } = self
            && let Some(counter) = counts.get_mut(usize::from(bucket.wrapping_sub(*first)))
        {
            *counter = counter.wrapping_add(count);
        } else {
            self.add_new(bucket, count);
        }
    }

    /// The inner loop keeps the bounds of the counts in registers.
    #[inline(always)]
    fn add_each(&mut self, mut buckets: impl Iterator<Item = Bucket>) {
        loop {
            let (first, counts) = match self {
                Self::Few(_) => (0, &mut [][..]),
                Self::Many { first, counts } => (*first, &mut counts[..]),
            };
            let Some(new) = buckets.find(|bucket| {
                let counter = counts.get_mut(usize::from(bucket.wrapping_sub(first)));
                counter.map(|it| *it = it.wrapping_add(1)).is_none()
            }) else {
                return;
            };
            self.add_new(new, 1);
        }
    }

    #[inline(never)]
    fn add_new(&mut self, bucket: Bucket, count: u64) {
        match self {
            Self::Few(few) if count <= (MAX_FEW - few.len()) as u64 => {
                few.extend(std::iter::repeat_n(bucket, count as usize));
            }
            Self::Few(_) => {
                let earlier = self.counts();
                *self = Self::Many {
                    first: bucket,
                    counts: vec![count],
                };
                earlier
                    .into_iter()
                    .for_each(|(bucket, count)| self.add(bucket, count));
            }
            Self::Many { first, counts } => {
                counts.splice(..0, (bucket..*first).map(|_| 0));
                *first = bucket.min(*first);
                *grown(counts, usize::from(bucket - *first)) = count;
            }
        }
    }

    /// The buckets that hold anything, in rising order.
    fn counts(&self) -> Vec<(Bucket, u64)> {
        match self {
            Self::Few(few) => {
                let mut sorted = few.clone();
                sorted.sort_unstable();
                sorted
                    .chunk_by(Bucket::eq)
                    .map(|same| (same[0], same.len() as u64))
                    .collect()
            }
            Self::Many { first, counts } => (*first..)
                .zip(counts.iter().copied())
                .filter(|&(_, count)| count > 0)
                .collect(),
        }
    }
}

impl From<Histogram> for Vec<(Bucket, u64)> {
    fn from(histogram: Histogram) -> Self {
        histogram.counts()
    }
}

impl TryFrom<Vec<(Bucket, u64)>> for Histogram {
    type Error = &'static str;

    fn try_from(counts: Vec<(Bucket, u64)>) -> Result<Self, Self::Error> {
        let mut histogram = Self::Few(Vec::new());
        for (bucket, count) in counts {
            if bucket > bucket_of(u64::MAX) {
                return Err("no such bucket");
            }
            histogram.add(bucket, count);
        }
        Ok(histogram)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Durations {
    pub count: u64,
    pub total_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    buckets: Histogram,
}

impl Default for Durations {
    fn default() -> Self {
        let buckets = Histogram::Few(Vec::new());
        Self {
            count: 0,
            total_ns: 0,
            min_ns: u64::MAX,
            max_ns: 0,
            buckets,
        }
    }
}

impl Durations {
    #[inline(always)]
    pub fn add(&mut self, ns: u64) {
        self.widen(1, ns, ns, ns);
        self.buckets.add(bucket_of(ns), 1);
    }

    /// Returns their sum and the largest.
    #[inline(always)]
    pub fn add_all(&mut self, durations: impl ExactSizeIterator<Item = u64>) -> (u64, u64) {
        let (count, mut sum, mut min, mut max) = (durations.len(), 0u64, u64::MAX, 0);
        self.buckets.add_each(durations.map(|ns| {
            (sum, min, max) = (sum.saturating_add(ns), min.min(ns), max.max(ns));
            bucket_of(ns)
        }));
        self.widen(count as u64, sum, min, max);
        (sum, max)
    }

    pub fn merge(&mut self, other: &Self) {
        self.widen(other.count, other.total_ns, other.min_ns, other.max_ns);
        for (bucket, count) in other.buckets.counts() {
            self.buckets.add(bucket, count);
        }
    }

    /// Those that have been added since this was `earlier`. Their extremes are within 1%.
    pub fn since(&self, earlier: &Self) -> Self {
        let (mut since, before) = (Self::default(), earlier.buckets.counts());
        for (bucket, count) in self.buckets.counts() {
            let found = before.binary_search_by_key(&bucket, |it| it.0);
            if let count @ 1.. = count.saturating_sub(found.map_or(0, |at| before[at].1)) {
                let ns = middle_of(bucket).max(self.min_ns).min(self.max_ns);
                since.widen(count, 0, ns, ns);
                since.buckets.add(bucket, count);
            }
        }
        since.total_ns = self.total_ns.saturating_sub(earlier.total_ns);
        since
    }

    #[inline]
    fn widen(&mut self, count: u64, total_ns: u64, min_ns: u64, max_ns: u64) {
        self.count = self.count.wrapping_add(count);
        self.total_ns = self.total_ns.saturating_add(total_ns);
        self.min_ns = self.min_ns.min(min_ns);
        self.max_ns = self.max_ns.max(max_ns);
    }

    pub fn is_empty(&self) -> bool {
        self.count == 0
    }

    /// For each percentage, the smallest duration that at least so many don't exceed, within 1%.
    pub fn percentiles<const N: usize>(&self, percentages: [u8; N]) -> [u64; N] {
        let counts = self.buckets.counts();
        percentages.map(|percentage| {
            let rank = (u128::from(self.count) * u128::from(percentage)).div_ceil(100);
            let mut seen = 0;
            let reached = counts.iter().find(|(_, count)| {
                seen += u128::from(*count);
                seen >= rank
            });
            match reached {
                _ if rank == 1 => self.min_ns,
                Some(&(bucket, _)) if rank < u128::from(self.count) => {
                    middle_of(bucket).max(self.min_ns).min(self.max_ns)
                }
                _ => self.max_ns,
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default() })]

        #[test]
        fn percentiles_are_within_one_percent_however_the_samples_were_split(
            samples in prop::collection::vec((any::<u64>(), 0..64u32), 1..3000),
            split in any::<prop::sample::Index>(),
        ) {
            let mut samples: Vec<u64> = samples.iter().map(|(bits, shift)| bits >> shift).collect();
            let (mut left, mut right) = (Durations::default(), Durations::default());
            let (before, after) = samples.split_at(split.index(samples.len()));
            before.iter().for_each(|&ns| left.add(ns));
            after.iter().for_each(|&ns| right.add(ns));
            left.merge(&serde_json::from_value(serde_json::to_value(&right)?)?);

            samples.sort_unstable();
            let percentages = [1, 50, 90, 99, 100];
            for (percentage, found) in percentages.into_iter().zip(left.percentiles(percentages)) {
                let exact = samples[(samples.len() * usize::from(percentage)).div_ceil(100) - 1];
                prop_assert!(found.abs_diff(exact) <= exact / 100, "{found} for {exact}");
            }
        }
    }
}
