//! Which sizes fit: the bounds decide most, and the replay tries all that lie between them.
//!
//! A ring's room is its size less the reserved units.

use crate::Question;
use crate::allocations::{Behaviour, Demand, Doubt, Track};
use crate::replay::{Doom, Replay};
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

/// Finds where a list first reaches a level, without reading all of it.
struct Heights<'a> {
    values: &'a [u64],
    /// Of each `SPAN` values.
    highest: Vec<u64>,
}

impl<'a> Heights<'a> {
    const SPAN: usize = 1024;

    fn of(values: &'a [u64]) -> Self {
        let highest = (values.chunks(Self::SPAN)).filter_map(|span| span.iter().copied().max());
        Self {
            values,
            highest: highest.collect(),
        }
    }

    fn most(&self) -> u64 {
        self.highest.iter().copied().max().unwrap_or(0)
    }

    fn first_above(&self, level: u64, from: usize) -> Option<usize> {
        let spans = (from / Self::SPAN..self.highest.len()).filter(|&it| self.highest[it] > level);
        spans
            .flat_map(|span| {
                from.max(span * Self::SPAN)..self.values.len().min((span + 1) * Self::SPAN)
            })
            .find(|&index| self.values[index] > level)
    }
}

pub struct Fit<'a> {
    rules: Behaviour,
    surely_held: Heights<'a>,
    /// Less room than this is too little.
    pub floor: Option<u64>,
    /// This much room, or more, is enough for what was recorded.
    ceiling: u64,
    /// Whether that is all that the run needs.
    is_whole: bool,
    replay: Option<Replay>,
    /// The sizes to try between the bounds, rising. Each stands for those up to the next.
    pub candidates: Vec<u64>,
    /// Whether any size between the bounds behaves as one of the candidates.
    is_exhaustive: bool,
    /// The replayed sizes, rising.
    replayed: Vec<(u64, Option<Doom>)>,
    pub doubts: Vec<Doubt>,
}

impl<'a> Fit<'a> {
    pub fn plan(track: &Track, demand: &'a Demand, rules: Behaviour, question: &Question) -> Self {
        let mut doubts = [&track.doubts[..], &demand.doubts].concat();
        let surely_held = Heights::of(&demand.surely_held);
        let floor = (doubts.iter().all(|it| it.keeps_lower_bound())).then(|| surely_held.most());
        let replay = rules.is_contiguous().then(|| Replay::of(demand));
        let ceiling = match (&replay, demand.starts.last()) {
            // A ring that holds everything never wraps.
            (Some(replay), Some(&all)) if track.origin == 0 => replay.harmless_from().min(all),
            (Some(replay), _) => replay.harmless_from(),
            (None, _) => demand.held.iter().copied().max().unwrap_or(0),
        };
        let replay = replay.filter(|_| floor.is_some() && demand.is_known());
        let (candidates, is_exhaustive) = match (floor, &replay) {
            (Some(floor), _) if rules.size_for(floor) == rules.size_for(ceiling) => {
                (Vec::new(), true)
            }
            (Some(floor), Some(replay)) => {
                candidates(demand, &rules, floor..ceiling, replay.unit, question.effort)
            }
            _ => (Vec::new(), false),
        };
        doubts.extend((replay.is_some() && !is_exhaustive).then_some(Doubt::TooManySizes));

        let mut sizes = [&candidates[..], &question.sizes.0].concat();
        sizes.retain(|&size| replay.is_some() && rules.room_in(size) < ceiling);
        sizes.sort_unstable();
        sizes.dedup();
        Self {
            rules,
            surely_held,
            floor,
            ceiling,
            is_whole: doubts.iter().all(|it| it.keeps_upper_bound()),
            replay,
            candidates,
            is_exhaustive,
            replayed: sizes.into_iter().map(|size| (size, None)).collect(),
            doubts,
        }
    }

    pub fn core_seconds(&self) -> f64 {
        self.replayed.len() as f64 * self.surely_held.values.len() as f64 / CORE_SPEED
    }

    /// False on a cancel.
    pub fn replay(
        &mut self,
        backend: &mut Backend,
        threads: usize,
        watcher: &mut dyn Watcher,
    ) -> Result<bool> {
        let Some(replay) = &self.replay else {
            return Ok(true);
        };
        let rooms: Vec<_> = (self.replayed.iter().map(|it| self.rules.room_in(it.0))).collect();
        let Some(dooms) = replay.run(&rooms, backend, threads, watcher)? else {
            return Ok(false);
        };
        (self.replayed.iter_mut().zip(dooms)).for_each(|(known, doom)| known.1 = doom);
        Ok(true)
    }

    /// The step at which the most is held.
    pub fn fullest(&self) -> Option<usize> {
        self.surely_held.first_above(self.floor?.checked_sub(1)?, 0)
    }

    pub fn verdict(&self, size: u64) -> Verdict {
        let room = self.rules.room_in(size);
        let replayed = (self.replayed.binary_search_by_key(&size, |it| it.0).ok())
            .map(|index| self.replayed[index].1);
        let first_above = |level, from| self.surely_held.first_above(level, from);
        let after_wrap = replayed
            .flatten()
            .and_then(|it| first_above(it.lap - 1, it.step));
        let overflow = self.floor.and_then(|_| first_above(room, 0));
        match after_wrap.into_iter().chain(overflow).min() {
            Some(step) => Verdict::Blocks(step),
            None if self.is_whole && (replayed.is_some() || room >= self.ceiling) => Verdict::Fits,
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
        (self.candidates.get(index).copied()).unwrap_or(self.rules.size_for(self.ceiling))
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
            false => self.rules.size_for(self.ceiling),
        })
    }

    /// What `safe_from` would be if the host took any size.
    pub fn needed(&self) -> Option<u64> {
        Some(self.safe_from()?.min(self.ceiling + self.rules.reserved))
    }

    /// The size from which the scopes fit in any order.
    pub fn safe_in_any_order(&self) -> u64 {
        let harmless = self.replay.as_ref().map_or(0, Replay::harmless_from);
        self.rules.size_for(self.ceiling.max(harmless))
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
    rules: &Behaviour,
    rooms: std::ops::Range<u64>,
    unit: u64,
    effort: u64,
) -> (Vec<u64>, bool) {
    let most = (effort / demand.held.len() as u64).clamp(1, MOST_SIZES);
    let every = |step: u64| -> Vec<u64> {
        let later = (rooms.start + 1).next_multiple_of(step)..rooms.end;
        [rooms.start]
            .into_iter()
            .chain(later.step_by(step as usize))
            .collect()
    };
    let width = rooms.end - rooms.start;
    let (tried, is_exhaustive) = if rules.power_of_two {
        let powers = (0..63).map(|power| rules.room_in(1 << power));
        (powers.filter(|room| rooms.contains(room)).collect(), true)
    } else if width / unit <= most {
        (every(unit), true)
    } else if let Some(laps) = laps(&demand.starts, &rooms).filter(|it| it.len() as u64 <= most) {
        (laps, true)
    } else {
        (every((width / most + 1).next_power_of_two()), false)
    };
    let mut sizes: Vec<_> = tried.into_iter().map(|room| rules.size_for(room)).collect();
    sizes.retain(|&size| rules.room_in(size) < rooms.end);
    sizes.dedup();
    (sizes, is_exhaustive)
}

/// A replay only compares the room with sums of successive blocks, so it can change only at those.
/// `None` if there are too many to list.
fn laps(starts: &[u64], rooms: &std::ops::Range<u64>) -> Option<Vec<u64>> {
    let mut laps = vec![rooms.start];
    for start in starts {
        let first = starts.partition_point(|end| *end <= start + rooms.start);
        let lengths = starts[first..].iter().map(|end| end - start);
        laps.extend(lengths.take_while(|lap| rooms.contains(lap)));
        if laps.len() as u64 > 64 * MOST_SIZES {
            return None;
        }
    }
    laps.sort_unstable();
    laps.dedup();
    Some(laps)
}
