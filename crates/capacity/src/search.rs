//! Which sizes fit. Bounds decide most of them, and the allocator replays those in between.
//!
//! A ring's room is its size less the reserved units.

use std::ops::Range;

use crate::allocations::Caveat;
use crate::allocator::Bounds;
use crate::demand::{Demand, multiples};
use crate::question::Question;
use crate::rules::ResolvedRules;
use scopestats_compute::Watcher;
use scopestats_compute::backend::Backend;
use scopestats_model::error::Result;

/// The search between the bounds tries at most this many sizes.
const MOST_SIZES: u64 = 1 << 16;
/// About the allocations that one core replays in a second, over all sizes.
const CORE_SPEED: f64 = 4e9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Fits,
    /// This step would block.
    Blocks(usize),
    Unknown,
}

pub struct Search<'a> {
    rules: ResolvedRules,
    demand: &'a Demand,
    /// Less room than this is too little.
    pub floor: Option<u64>,
    bounds: Bounds,
    /// Whether room that is enough for what was recorded is enough for the run.
    is_whole: bool,
    /// The sizes to try between the bounds, rising. Each stands for those up to the next.
    pub candidates: Vec<u64>,
    /// Whether any size between the bounds behaves as one of the candidates.
    is_exhaustive: bool,
    /// The sizes to replay, rising, each with the step that fails once it has been replayed.
    replayed: Vec<(u64, Option<usize>)>,
    pub caveats: Vec<Caveat>,
}

impl<'a> Search<'a> {
    pub fn plan(
        caveats: &[Caveat],
        demand: &'a Demand,
        rules: ResolvedRules,
        question: &Question,
    ) -> Self {
        let mut caveats = [caveats, &demand.caveats].concat();
        let has_floor = caveats.iter().all(|it| it.keeps_lower_bound());
        let floor = has_floor.then(|| demand.surely_held.most());
        let bounds = rules.allocator().bounds(demand);
        let replays = has_floor && demand.is_known() && rules.allocator().places_blocks();
        let (candidates, is_exhaustive) = match floor {
            Some(floor) if rules.size_for(floor) == rules.size_for(bounds.enough) => {
                (Vec::new(), true)
            }
            Some(floor) if replays => {
                candidates(demand, &rules, floor..bounds.enough, question.effort)
            }
            _ => (Vec::new(), false),
        };
        caveats.extend((replays && !is_exhaustive).then_some(Caveat::TooManySizes));

        let mut sizes = [&candidates[..], &question.sizes.0].concat();
        sizes.retain(|&size| replays && rules.room_in(size) < bounds.enough);
        sizes.sort_unstable();
        sizes.dedup();
        Self {
            rules,
            demand,
            floor,
            bounds,
            is_whole: caveats.iter().all(|it| it.keeps_upper_bound()),
            candidates,
            is_exhaustive,
            replayed: sizes.into_iter().map(|size| (size, None)).collect(),
            caveats,
        }
    }

    pub fn core_seconds(&self) -> f64 {
        self.replayed.len() as f64 * self.demand.steps() as f64 / CORE_SPEED
    }

    /// Returns false on a cancel.
    pub fn replay(
        &mut self,
        backend: &mut Backend,
        threads: usize,
        watcher: &mut dyn Watcher,
    ) -> Result<bool> {
        if self.replayed.is_empty() {
            return Ok(true);
        }
        let rooms: Vec<_> = (self.replayed.iter().map(|it| self.rules.room_in(it.0))).collect();
        let allocator = self.rules.allocator();
        let Some(failures) = allocator.replay(self.demand, &rooms, backend, threads, watcher)?
        else {
            return Ok(false);
        };
        (self.replayed.iter_mut().zip(failures)).for_each(|(size, failure)| size.1 = failure);
        Ok(true)
    }

    /// The step at which the most is held.
    pub fn fullest(&self) -> Option<usize> {
        (self.demand.surely_held).first_above(self.floor?.checked_sub(1)?, 0)
    }

    pub fn verdict(&self, size: u64) -> Verdict {
        let room = self.rules.room_in(size);
        let replayed = (self.replayed.binary_search_by_key(&size, |it| it.0).ok())
            .map(|index| self.replayed[index].1);
        let overflow = self
            .floor
            .and_then(|_| self.demand.surely_held.first_above(room, 0));
        let is_decided = replayed.is_some() || room >= self.bounds.enough;
        match replayed.flatten().into_iter().chain(overflow).min() {
            Some(step) => Verdict::Blocks(step),
            None if self.is_whole && is_decided => Verdict::Fits,
            None => Verdict::Unknown,
        }
    }

    pub fn is_exact(&self) -> bool {
        self.is_whole && self.is_exhaustive
    }

    fn blocks(&self, size: u64) -> bool {
        matches!(self.verdict(size), Verdict::Blocks(_))
    }

    /// The candidate at `index`. Past the last is the first size that the bounds call enough.
    pub fn candidate(&self, index: usize) -> u64 {
        (self.candidates.get(index).copied()).unwrap_or(self.rules.size_for(self.bounds.enough))
    }

    /// Every smaller size fails.
    pub fn lower_bound(&self) -> Option<u64> {
        let by_bounds = self.rules.size_for(self.floor?);
        let failures = self.candidates.iter().take_while(|&&it| self.blocks(it));
        Some(match self.is_exhaustive {
            true => self.candidate(failures.count()),
            false => by_bounds,
        })
    }

    /// Every size from this up fits.
    pub fn safe_from(&self) -> Option<u64> {
        let last_failure = self.candidates.iter().rposition(|&it| self.blocks(it));
        self.is_whole.then(|| match self.is_exhaustive {
            true => self.candidate(last_failure.map_or(0, |index| index + 1)),
            false => self.rules.size_for(self.bounds.enough),
        })
    }

    /// What `safe_from` would be if the host took any size.
    pub fn needed(&self) -> Option<u64> {
        Some(
            self.safe_from()?
                .min(self.bounds.enough + self.rules.reserved),
        )
    }

    /// The size from which the scopes fit in any order.
    pub fn safe_in_any_order(&self) -> u64 {
        self.rules.size_for(self.bounds.enough_in_any_order)
    }

    /// The largest size that `candidates[index]` stands for.
    pub fn reach(&self, index: usize) -> u64 {
        match self.is_exhaustive && !self.rules.power_of_two {
            true => self.candidate(index + 1) - 1,
            false => self.candidates[index],
        }
    }
}

/// The sizes to try for `rooms`, and whether they stand for all.
fn candidates(
    demand: &Demand,
    rules: &ResolvedRules,
    rooms: Range<u64>,
    effort: u64,
) -> (Vec<u64>, bool) {
    let most = (effort / demand.steps() as u64).clamp(1, MOST_SIZES);
    let distinct = if rules.power_of_two {
        let powers = (0..63).map(|power| rules.room_in(1 << power));
        Some(powers.filter(|room| rooms.contains(room)).collect())
    } else {
        (rules.allocator()).distinct_rooms(demand, rooms.clone(), most)
    };
    let is_exhaustive = distinct.is_some();
    let spacing = ((rooms.end - rooms.start) / most + 1).next_power_of_two();
    let tried = distinct.unwrap_or_else(|| multiples(rooms.clone(), spacing));
    let mut sizes: Vec<_> = tried.into_iter().map(|room| rules.size_for(room)).collect();
    sizes.retain(|&size| rules.room_in(size) < rooms.end);
    sizes.dedup();
    (sizes, is_exhaustive)
}
