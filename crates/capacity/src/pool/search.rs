//! Decides one pool's sizes under one set of rules, with the search that suits its allocator.

use super::contiguous;
use super::library::Library;
use super::log::PoolLog;
use super::ranges::Ranges;
use super::replay::Peak;
use super::rules::PoolRules;
use super::singly::Singly;
use super::verdicts::{Stretch, Verdict, Verdicts};
use super::work::Work;
use crate::advice::with_headroom;
use crate::question::DEFAULT_HEADROOM;
use scopestats_allocators::{Fit, Slots};
use scopestats_model::error::Result;
use scopestats_model::{AllocatorKind, Catalog};

/// What all searches for one pool share.
#[derive(Clone, Copy)]
pub struct Brief<'a> {
    pub log: &'a PoolLog,
    pub library: Option<(&'a Library, &'a Catalog)>,
    /// The sizes to decide whatever it costs.
    pub wanted: &'a [u64],
    pub effort: u64,
    /// The part of the effort that is this search's.
    pub share: f64,
}

pub struct PoolSearch<'a> {
    pub rules: PoolRules,
    pub peak: Peak,
    /// The units of the largest block.
    largest: u64,
    pub verdicts: Verdicts,
    /// For a buddy heap, the wanted sizes between the powers of two, which say nothing of those.
    between: Verdicts,
    /// Present if a larger size than any that was replayed may fail.
    singly: Option<Singly<'a>>,
    /// The largest size that such a search has covered, and the size that it found safe to advise.
    pub ceiling: Option<u64>,
    advised: Option<u64>,
}

/// What the verdicts add up to, if the log is the whole run.
#[derive(Default)]
pub struct Figures {
    /// From the floor up.
    pub stretches: Vec<Stretch>,
    /// The first that is not known to fail, and the first that fits.
    pub lowest: Option<Stretch>,
    pub first_fit: Option<Stretch>,
    /// The last, if it fits.
    pub safe: Option<Stretch>,
}

impl<'a> PoolSearch<'a> {
    /// `None` if the log holds more than any size does.
    pub fn run(brief: Brief<'a>, rules: PoolRules, work: &mut Work) -> Result<Option<Self>> {
        use AllocatorKind::{BestFit, Buddy, Contiguous, FirstFit};
        let (log, shape) = (brief.log, rules.shape());
        let Some(peak) = Peak::of(log, shape, rules.allocator.is_some()) else {
            return Ok(None);
        };
        let floor = peak.units + rules.reserved;
        let below = |step: u64| rules.round_down(floor.checked_sub(step)?);
        let mut wanted = brief.wanted.to_vec();
        wanted.extend([1, rules.align.into()].into_iter().filter_map(below));
        wanted.sort_unstable();
        wanted.dedup();
        let (wanted, effort) = (&wanted[..], (brief.effort as f64 * brief.share) as u64);
        macro_rules! by_ranges {
            ($arena:expr) => {{
                let start = |room| $arena(shape, room);
                Ranges {
                    log,
                    rules,
                    start,
                    floor,
                    wanted,
                }
                .search(effort, work)
            }};
        }
        // Equal blocks leave no hole that is too small.
        let sizes = log.sure_sizes();
        let is_uniform = (sizes.iter()).all(|&it| shape.units(it) == shape.units(sizes[0]));
        let (mut singly, mut between) = (None, Verdicts::default());
        let verdicts = match rules.allocator {
            Some(Contiguous) if !sizes.is_empty() => {
                contiguous::search(log, rules, wanted, effort, work)?
            }
            Some(FirstFit) if !is_uniform => by_ranges!(Fit::first),
            Some(BestFit) if !is_uniform => by_ranges!(Fit::best),
            Some(kind) if kind != Buddy || is_uniform => by_ranges!(Slots::new),
            kind => {
                let (library, mut verdicts) = (brief.library, Verdicts::default());
                let library = library.filter(|_| kind.is_none());
                let mut search = Singly::new(log, rules, library, floor, brief.effort, brief.share);
                // Twice a power of two is used only once its lower half has no room.
                if kind.is_some() && rules.power_of_two && rules.reserved == 0 {
                    let (powers, others): (Vec<_>, Vec<_>) =
                        wanted.iter().partition(|it| it.is_power_of_two());
                    search.decide(&powers, &mut verdicts, work)?;
                    search.decide(&others, &mut between, work)?;
                    let fit = search.find_fit(&mut verdicts, work)?;
                    search.cover(fit.unwrap_or(0), &mut verdicts, work)?;
                    let fit = fit.and_then(|_| verdicts.first_fit_from(floor));
                    verdicts.fit_from(fit.unwrap_or(u64::MAX));
                } else {
                    search.decide(wanted, &mut verdicts, work)?;
                    singly = Some(search);
                }
                verdicts
            }
        };
        Ok(Some(Self {
            rules,
            peak,
            largest: sizes.iter().max().map_or(0, |&it| shape.units(it)),
            verdicts,
            between,
            singly,
            ceiling: None,
            advised: None,
        }))
    }

    pub fn verdict(&self, size: u64) -> Verdict {
        match self.between.of(size) {
            Verdict::Unknown => self.verdicts.of(size),
            verdict => verdict,
        }
    }

    pub fn floor(&self) -> u64 {
        self.peak.units + self.rules.reserved
    }

    pub fn is_open_ended(&self) -> bool {
        self.singly.is_some()
    }

    pub fn figures(&self) -> Figures {
        let end = match self.ceiling {
            Some(ceiling) => ceiling + 1,
            None => u64::MAX,
        };
        let stretches = self.verdicts.stretches(self.floor()..end, &self.rules);
        let first = |is_it: fn(Verdict) -> bool| stretches.iter().find(|it| is_it(it.verdict));
        Figures {
            lowest: first(|it| !it.fails()).copied(),
            first_fit: first(|it| it == Verdict::Fits).copied(),
            safe: (stretches.last().copied()).filter(|it| it.verdict == Verdict::Fits),
            stretches,
        }
    }

    /// Whether a pool of `size` might have refused the largest request at the peak.
    pub fn nearly_fills(&self, size: u64) -> bool {
        self.floor().saturating_add(self.largest) > size
    }

    /// What the headroom is added to.
    pub fn needed(&self, safe: Stretch) -> u64 {
        use AllocatorKind::{BestFit, FirstFit, Slots};
        match self.rules.allocator {
            Some(Slots | FirstFit | BestFit) => safe.unrounded,
            // Only powers of two were tried, so all that is known is that the one before is too small.
            _ if self.rules.power_of_two => (safe.first / 2 + 1).max(self.floor()),
            _ if self.is_open_ended() => safe.first,
            _ => safe.unrounded,
        }
    }

    pub fn recommended(&self, headroom: f64) -> Option<u64> {
        if self.is_open_ended() {
            return self.advised;
        }
        let safe = self.figures().safe?;
        let size = with_headroom(self.needed(safe), headroom);
        Some(self.rules.round_up(size).max(safe.first))
    }

    /// Gives an open-ended search a size to advise, which has been replayed.
    fn choose_advice(&mut self, headroom: f64, work: &mut Work) -> Result<()> {
        let Some(singly) = &mut self.singly else {
            return Ok(());
        };
        self.advised = match singly.find_fit(&mut self.verdicts, work)? {
            Some(fit) if self.rules.power_of_two => {
                let needed = (fit / 2 + 1).max(self.peak.units + self.rules.reserved);
                let size = with_headroom(needed, headroom).max(fit);
                singly.accepted_from(size, &mut self.verdicts, work)?
            }
            Some(fit) => {
                singly.accepted_from(with_headroom(fit, headroom), &mut self.verdicts, work)?
            }
            None => None,
        };
        Ok(())
    }
}

/// The rounds after which [`settle`] takes it that no advice holds.
const MOST_ROUNDS: usize = 32;

/// Finishes the open-ended searches of one resource. Any size that is advised for one run or instance
/// may be advised for all, so each covers the sizes up to the largest, and replays all of them.
pub fn settle(searches: &mut [&mut PoolSearch], headroom: f64, work: &mut Work) -> Result<()> {
    if !searches.iter().any(|it| it.is_open_ended()) {
        return Ok(());
    }
    let mut replayed = Vec::new();
    for _ in 0..MOST_ROUNDS {
        for search in searches.iter_mut() {
            search.choose_advice(headroom, work)?;
        }
        let advised =
            |it: &&mut PoolSearch| Some((it.recommended(headroom)?, it.verdicts.last_failure()));
        let state: Vec<_> = searches.iter().map(advised).collect();
        if state == replayed || work.is_cancelled {
            return Ok(());
        }
        let sizes: Vec<_> = state.iter().flatten().map(|it| it.0).collect();
        let most = sizes.iter().max().copied().unwrap_or(0);
        // With little headroom, the search still looks well past the minimum.
        let ceiling = with_headroom(most, (DEFAULT_HEADROOM - headroom).max(0.0));
        for search in searches.iter_mut() {
            if let (Some(singly), Some(own)) = (&mut search.singly, search.advised) {
                let larger: Vec<_> = sizes.iter().copied().filter(|&it| it > own).collect();
                singly.decide(&larger, &mut search.verdicts, work)?;
                singly.cover(ceiling, &mut search.verdicts, work)?;
                search.ceiling = search.ceiling.max(Some(ceiling));
            }
        }
        replayed = state;
    }
    searches.iter_mut().for_each(|it| it.advised = None);
    Ok(())
}
