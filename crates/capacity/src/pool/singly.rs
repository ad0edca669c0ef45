//! The search for a buddy heap and for the user's allocator, in which each size needs its own replay.
//!
//! No size says anything of another, so the search covers the sizes up to a ceiling, and no more.

use std::time::{Duration, Instant};

use super::library::Library;
use super::log::PoolLog;
use super::replay::play;
use super::rules::PoolRules;
use super::verdicts::{Verdict, Verdicts};
use super::work::{Work, batch_for, replays_for};
use scopestats_allocators::{Buddy, MOST_ROOM};
use scopestats_model::Catalog;
use scopestats_model::error::Result;

/// Nobody knows what the user's allocator costs, so its search is limited by the clock.
const LIBRARY_TIME: Duration = Duration::from_secs(60);
/// The search for a first size that fits gives up at this many times the peak.
const MOST_WASTE: u64 = 1 << 16;

pub struct Singly<'a> {
    log: &'a PoolLog,
    rules: PoolRules,
    library: Option<(&'a Library, &'a Catalog)>,
    /// Every smaller size fails.
    floor: u64,
    /// Sizes behave alike until their room reaches the next multiple of this.
    grain: u64,
    /// What may be spent, and what has been: in replays, or for a library in seconds.
    budget: f64,
    spent: f64,
}

impl<'a> Singly<'a> {
    /// The pool has `share` of the question's effort. Without a library, it is a buddy heap.
    pub fn new(
        log: &'a PoolLog,
        rules: PoolRules,
        library: Option<(&'a Library, &'a Catalog)>,
        floor: u64,
        effort: u64,
        share: f64,
    ) -> Self {
        let least = log.sure_sizes().iter().min().copied().unwrap_or(1);
        let (grain, budget) = match library {
            Some(_) => (1, LIBRARY_TIME.as_secs_f64()),
            None => (rules.shape().units(least), replays_for(effort, log) as f64),
        };
        Self {
            log,
            rules,
            library,
            floor,
            grain,
            budget: budget * share,
            spent: 0.0,
        }
    }

    /// Replays those of `sizes` that have no verdict yet.
    pub fn decide(
        &mut self,
        sizes: &[u64],
        verdicts: &mut Verdicts,
        work: &mut Work,
    ) -> Result<()> {
        for batch in sizes.chunks(batch_for(self.log.len())) {
            let mut batch = batch.to_vec();
            batch.retain(|&it| verdicts.of(it) == Verdict::Unknown);
            if !work.should_go_on(self.spent / self.budget) {
                break;
            }
            let started = Instant::now();
            let replay = |&size: &u64| match self.library {
                Some((library, catalog)) => library.replay(self.log, size, catalog),
                None => {
                    let room = self.rules.of_ring().room_in(size);
                    let mut arena = Buddy::new(self.rules.shape(), room);
                    Ok(Verdict::of(play(self.log, &mut arena, |_, _| {})))
                }
            };
            for (&size, verdict) in batch.iter().zip(work.map(&batch, replay)) {
                let start = size - self.rules.of_ring().room_in(size) % self.grain;
                let alike = match size < self.rules.reserved {
                    true => size..size + 1,
                    false => start..start.saturating_add(self.grain),
                };
                verdicts.set(alike, verdict?);
            }
            self.spent += match self.library {
                Some(_) => started.elapsed().as_secs_f64(),
                None => batch.len() as f64,
            };
        }
        Ok(())
    }

    /// A size from `size` up that the allocator accepts, once replayed. Ever rounder ones are tried.
    pub fn accepted_from(
        &mut self,
        size: u64,
        verdicts: &mut Verdicts,
        work: &mut Work,
    ) -> Result<Option<u64>> {
        let rounder = (0..63).filter_map(|bit| size.checked_next_multiple_of(1 << bit));
        for size in rounder.take_while(|&it| it / 2 <= size) {
            let size = self.rules.round_up(size);
            self.decide(&[size], verdicts, work)?;
            if verdicts.of(size) != Verdict::Refused {
                return Ok(Some(size));
            }
        }
        Ok(None)
    }

    /// The first size that is known to fit above all that are known to fail. It looks for one if needed.
    pub fn find_fit(&mut self, verdicts: &mut Verdicts, work: &mut Work) -> Result<Option<u64>> {
        let above = |it: &Verdicts| it.last_failure().map_or(0, |it| it + 1).max(self.floor);
        let (floor, from) = (self.floor, above(verdicts));
        // A larger size that was asked for would make a needlessly high ceiling.
        let known = verdicts.first_fit_from(from).unwrap_or(u64::MAX);
        let most = (from.saturating_mul(MOST_WASTE)).min(MOST_ROOM).min(known);
        let (mut size, mut step) = (from.max(1), floor / 32 + 1);
        while size < most && !work.is_cancelled {
            let tried = self.accepted_from(size, verdicts, work)?;
            if tried.is_some_and(|it| verdicts.of(it) == Verdict::Fits) {
                break;
            }
            (size, step) = (size.saturating_add(step), step.saturating_mul(2));
        }
        let from = verdicts.last_failure().map_or(0, |it| it + 1).max(floor);
        Ok((verdicts.first_fit_from(from)).map(|it| self.rules.round_up(it)))
    }

    /// Tries the sizes up to `ceiling`, ever more closely spaced, until the budget is spent.
    pub fn cover(&mut self, ceiling: u64, verdicts: &mut Verdicts, work: &mut Work) -> Result<()> {
        if self.rules.power_of_two {
            let mut sizes: Vec<_> = (0..63).map(|bit| 1 << bit).collect();
            sizes.retain(|it| (self.rules.round_up(self.floor)..=ceiling).contains(it));
            return self.decide(&sizes, verdicts, work);
        }
        let stride = self.grain.max(self.rules.stride());
        let first = self.rules.round_up(self.floor);
        let first = first - self.rules.of_ring().room_in(first) % self.grain;
        let count = ceiling.saturating_sub(first) / stride + 1;
        let odd_multiples = |bit: u32| (1 << bit..count).step_by(2 << bit);
        let places = [0]
            .into_iter()
            .chain((0..=count.ilog2()).rev().flat_map(odd_multiples));
        let mut sizes = places.map(|it| first + it * stride).peekable();
        while sizes.peek().is_some() && self.spent < self.budget && !work.is_cancelled {
            let batch: Vec<_> = sizes.by_ref().take(batch_for(self.log.len())).collect();
            self.decide(&batch, verdicts, work)?;
        }
        Ok(())
    }
}
