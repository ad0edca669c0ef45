//! The slowest few scopes of a site, with what is needed to find each again.

use serde::{Deserialize, Serialize};

use crate::durations::Durations;
use crate::is_zero;
use scopestats_model::absent_as_null;

/// How many are kept for each site.
const KEPT: usize = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SlowScope {
    pub dur: u64,
    /// When it began.
    #[serde(with = "absent_as_null")]
    pub ts: u64,
    /// 0 for a span, and where the trace has no threads.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub tid: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tag: Option<Box<str>>,
    /// Its run's index, in a job of several.
    #[serde(skip_deserializing, skip_serializing_if = "Option::is_none")]
    pub run: Option<u32>,
}

/// Longest first. Of scopes that took equally long, those that were offered first stay.
#[derive(Clone, Default)]
pub struct Slowest {
    /// A shorter scope has no chance, so nearly all cost one comparison.
    threshold: u64,
    scopes: Vec<SlowScope>,
}

impl Slowest {
    #[inline(always)]
    pub fn admits(&self, dur: u64) -> bool {
        dur >= self.threshold
    }

    /// An empty tag is none.
    #[inline(always)]
    pub fn offer(&mut self, dur: u64, ts: u64, tid: u64, tag: &str) {
        #[cold]
        fn keep(slowest: &mut Slowest, dur: u64, ts: u64, tid: u64, tag: &str) {
            let (tag, run) = ((!tag.is_empty()).then(|| tag.into()), None);
            slowest.insert(SlowScope {
                dur,
                ts,
                tid,
                tag,
                run,
            });
        }
        if self.admits(dur) {
            keep(self, dur, ts, tid, tag);
        }
    }

    fn insert(&mut self, scope: SlowScope) {
        if !self.admits(scope.dur) {
            return;
        }
        self.scopes.truncate(KEPT - 1);
        // A run may have a million sites, and most of them one scope.
        self.scopes.reserve_exact(1);
        let place = self.scopes.partition_point(|it| it.dur >= scope.dur);
        self.scopes.insert(place, scope);
        self.threshold = (self.scopes.get(KEPT - 1)).map_or(0, |last| last.dur.saturating_add(1));
    }

    pub fn extend(&mut self, scopes: &[SlowScope]) {
        scopes.iter().for_each(|scope| self.insert(scope.clone()));
    }

    pub fn set_run(&mut self, run: u32) {
        self.scopes.iter_mut().for_each(|it| it.run = Some(run));
    }

    pub fn kept(&self) -> &[SlowScope] {
        &self.scopes
    }

    /// Nothing if they can't be the slowest of `all`, as with totals that an old release saved.
    pub fn of(&self, all: &Durations) -> &[SlowScope] {
        let is_whole = self.scopes.len() as u64 == all.count.min(KEPT as u64)
            && self.scopes.first().is_some_and(|it| it.dur == all.max_ns);
        if is_whole { &self.scopes } else { &[] }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn they_are_the_first_of_a_stable_sort_however_the_scopes_were_split(
            durations in prop::collection::vec(0..12u64, 1..40),
            split in 0..40u64,
        ) {
            let mut halves = [Slowest::default(), Slowest::default()];
            let mut all = Vec::from_iter((0..).zip(durations));
            for &(ts, dur) in &all {
                halves[usize::from(ts >= split)].offer(dur, ts, 1, "");
            }
            let [mut merged, later] = halves;
            merged.extend(later.kept());
            all.sort_by_key(|&(_, dur)| Reverse(dur));
            all.truncate(KEPT);
            prop_assert_eq!(Vec::from_iter(merged.kept().iter().map(|it| (it.ts, it.dur))), all);
        }
    }
}
