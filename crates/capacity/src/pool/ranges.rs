//! The search for slots, first-fit and best-fit, in which one replay decides many sizes.
//!
//! After each request, the arena says from which size up all would have gone the same way. The sizes
//! that drop out at a request mostly fail there. The others would have put the block elsewhere, and
//! get a replay of their own. So first-fit needs one replay in an endless heap, and more only where a
//! last block that grew in place could have moved.

use std::collections::BTreeMap;
use std::ops::Range;

use super::log::PoolLog;
use super::replay::play;
use super::rules::PoolRules;
use super::verdicts::{Verdict, Verdicts};
use super::work::{Work, batch_for, replays_for};
use scopestats_allocators::Measured;

/// One replay leaves about this many ranges open at most. It joins the rest.
const MOST_OPENED: usize = 64;

pub struct Ranges<'a, F> {
    pub log: &'a PoolLog,
    pub rules: PoolRules,
    /// Makes an arena of some room.
    pub start: F,
    /// Every smaller size fails.
    pub floor: u64,
    /// The sizes to decide whatever it costs, rising.
    pub wanted: &'a [u64],
}

impl<A: Measured, F: Fn(u64) -> A + Sync> Ranges<'_, F> {
    pub fn search(&self, effort: u64, work: &mut Work) -> Verdicts {
        let (mut verdicts, mut open) = (Verdicts::default(), BTreeMap::from([(0, u64::MAX)]));
        let (most, mut spent) = (replays_for(effort, self.log), 0);
        while !open.is_empty() && work.should_go_on(spent as f64 / most as f64) {
            let is_spent = spent >= most;
            // The highest sizes decide what is safe, and the lowest the minimum.
            let next = |turn| match turn % 2 {
                0 => open.pop_last(),
                _ => open.pop_first(),
            };
            let left = if is_spent { usize::MAX } else { most - spent };
            let batch = (0..batch_for(self.log.len()).min(left)).map_while(next);
            let batch = batch.filter_map(|(start, end)| self.narrow(start..end, is_spent));
            let batch: Vec<_> = batch.collect();
            spent += batch.len();
            for (sizes, verdict) in work.map(&batch, |it| self.replay(it)).concat() {
                match verdict {
                    Verdict::Unknown => _ = open.insert(sizes.start, sizes.end),
                    _ => verdicts.set(sizes, verdict),
                }
            }
        }
        verdicts
    }

    fn last_wanted(&self, sizes: &Range<u64>) -> Option<u64> {
        let below = &self.wanted[..self.wanted.partition_point(|&it| it < sizes.end)];
        below.last().copied().filter(|&it| it >= sizes.start)
    }

    /// Ends `sizes` with the last that is worth a replay.
    fn narrow(&self, sizes: Range<u64>, is_spent: bool) -> Option<Range<u64>> {
        let last = match sizes.end {
            u64::MAX => return Some(sizes),
            end => self.rules.round_down(end - 1),
        };
        let last = last.filter(|&it| !is_spent && it >= self.floor.max(sizes.start));
        Some(sizes.start..last.max(self.last_wanted(&sizes))? + 1)
    }

    /// Replays the last of `sizes`, and divides them by what that shows.
    fn replay(&self, sizes: &Range<u64>) -> Vec<(Range<u64>, Verdict)> {
        let reserved = self.rules.reserved;
        let mut parts = Vec::<(Range<u64>, Verdict)>::new();
        let (mut alike_from, mut opened) = (sizes.start, 0);
        let mut add = |part: Range<u64>, verdict| {
            if part.is_empty() || part.end <= self.floor && self.last_wanted(&part).is_none() {
                return;
            }
            opened += usize::from(verdict == Verdict::Unknown);
            match parts.last_mut() {
                Some((last, Verdict::Unknown))
                    if verdict == Verdict::Unknown && opened > MOST_OPENED =>
                {
                    last.end = part.end;
                }
                _ => parts.push((part, verdict)),
            }
        };
        let mut arena = (self.start)((sizes.end - 1).saturating_sub(reserved));
        let failure = play(self.log, &mut arena, |arena, request| {
            let needs = arena.needs();
            let alike = (needs.alike + reserved).min(sizes.end - 1);
            if alike > alike_from {
                let fits = (needs.fits + reserved).clamp(alike_from, alike);
                add(alike_from..fits, Verdict::Fails(request));
                add(fits..alike, Verdict::Unknown);
                alike_from = alike;
            }
        });
        add(alike_from..sizes.end, Verdict::of(failure));
        parts
    }
}
