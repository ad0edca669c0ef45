//! Analyses one pool of one run: what its searches found, and how much of that the trace supports.

use super::addresses::{self, Mismatch};
use super::assumed;
use super::library::Library;
use super::log::{PoolLog, RequestId};
use super::replay::play;
use super::rules::PoolRules;
use super::search::{Brief, Figures, PoolSearch};
use super::verdicts::Verdict;
use super::work::Work;
use crate::allocations::{Caveat, Recording};
use crate::answer::{FailingRange, Location, PoolSizing, RulesUsed, SizeVerdict, Sizing};
use crate::question::Question;
use scopestats_allocators::Buddy;
use scopestats_model::error::Result;
use scopestats_model::{AllocatorKind, Catalog, Resource, Rules, is_bytes};

/// Without sizes in the question, the answer lists the first of at most so many stretches.
const MOST_LISTED: usize = 64;

/// A buddy heap whose size is no power of two may use all of it, or only the largest one in it.
/// Unless a rule says which, such a size must fit both ways.
fn may_round_down(given: Rules, question: &Question) -> bool {
    let is_buddy = given.allocator == Some(AllocatorKind::Buddy) && question.replay.is_none();
    is_buddy && given.power_of_two.is_none()
}

pub struct PoolAnalysis<'a> {
    catalog: &'a Catalog,
    recording: &'a Recording,
    pub log: &'a PoolLog,
    pub question: &'a Question,
    pub given: Rules,
    /// The capacity that the pool had throughout the run, if the question changes none of its rules.
    as_recorded: Option<u64>,
    wanted: Vec<u64>,
    mismatch: Option<Mismatch>,
    /// The addresses prove the declared allocator wrong, so `given` has none.
    is_misdeclared: bool,
}

impl<'a> PoolAnalysis<'a> {
    pub fn new(
        catalog: &'a Catalog,
        recording: &'a Recording,
        log: &'a PoolLog,
        question: &'a Question,
    ) -> Self {
        let (meta, name) = (&recording.run.meta, &catalog.resource(log.resource).name);
        let declared = meta.as_ref().map(|it| it.rules(name)).unwrap_or_default();
        let mut given = question.rules.or(declared);
        let full = declared.full;
        let capacity = (meta.as_ref().filter(|it| !it.was_resized(name)))
            .and_then(|it| it.capacity(name, log.ring));
        let as_recorded = capacity.filter(|_| Rules { full, ..given } == declared);
        // Flags that change declared rules ask about another heap than the recorded one.
        let is_checked = (as_recorded.is_some() || declared.allocator.is_none())
            && given.allocator != Some(AllocatorKind::Slots)
            && question.replay.is_none()
            && log.caveats.is_empty()
            && is_bytes(catalog.resource(log.resource).unit.as_deref());
        let rules = PoolRules::of(given, given.allocator.or(Some(AllocatorKind::Slots)));
        let mismatch = (capacity.filter(|_| is_checked))
            .and_then(|capacity| addresses::check(log, &rules, capacity));
        let is_misdeclared = question.rules.allocator.is_none()
            && matches!(mismatch, Some(Mismatch::Misplaced { is_proven, .. }) if is_proven);
        given.allocator = given.allocator.filter(|_| !is_misdeclared);
        let mut wanted = Vec::from_iter(question.sizes.0.iter().copied().chain(as_recorded));
        if may_round_down(given, question) {
            let rules = PoolRules::of(given, given.allocator);
            let fails_at = |size| {
                let mut arena = Buddy::new(rules.shape(), rules.of_ring().room_in(size));
                play(log, &mut arena, |_, _| {}).is_some()
            };
            let has_run = as_recorded.filter(|it| log.caveats.is_empty() && !it.is_power_of_two());
            match (has_run.and_then(|it| rules.round_down(it))).is_some_and(fails_at) {
                // The run has shown that the heap uses all of its size.
                true => given.power_of_two = Some(false),
                false => wanted.extend(wanted.clone().iter().flat_map(|&it| rules.round_down(it))),
            }
        }
        Self {
            catalog,
            recording,
            log,
            question,
            given,
            as_recorded,
            wanted,
            mismatch,
            is_misdeclared,
        }
    }

    pub fn resource(&self) -> &Resource {
        self.catalog.resource(self.log.resource)
    }

    /// Whether the log has every call of a run that had room to spare.
    pub fn is_whole(&self) -> bool {
        self.log.caveats.is_empty()
    }

    /// The first search is the one whose failures are sure. Any others are for allocators that the
    /// pool may have. There is none if the log holds more than any size does.
    pub fn search<'b>(
        &'b self,
        library: Option<(&'b Library, &'b Catalog)>,
        share: f64,
        work: &mut Work,
    ) -> Result<Vec<PoolSearch<'b>>> {
        let brief = Brief {
            log: self.log,
            library,
            wanted: &self.wanted,
            effort: self.question.effort,
            share,
        };
        // Blocks that the log lacks move all the others, so only the amount held is sure.
        let knows_places = !self.log.caveats.iter().any(|it| it.hides_blocks());
        let allocator = match (library, self.given.allocator) {
            (Some(_), _) if knows_places => None,
            (None, Some(kind)) if knows_places => Some(kind),
            _ => Some(AllocatorKind::Slots),
        };
        let first = PoolSearch::run(brief, PoolRules::of(self.given, allocator), work)?;
        let mut searches = Vec::from_iter(first);
        if self.is_whole() && searches.first().is_some_and(|it| it.rules.assumed) {
            searches.extend(assumed::searches(self, brief, work)?);
        }
        Ok(searches)
    }

    pub fn sizing(&self, searches: &[PoolSearch], is_cancelled: bool) -> Sizing {
        let name = &self.resource().name;
        let plain = Sizing {
            resource: name.clone(),
            ring: Some(self.log.ring),
            unit: self.resource().unit.clone(),
            capacity: self.recording.run.capacity(name, self.log.ring),
            observed: self.log.observed,
            is_idle: self.log.requests() == 0 && self.is_whole(),
            keeps_growing: self.log.keeps_growing(),
            pool: Some(PoolSizing::default()),
            warning: self.mismatch.map(|it| self.describe(it)),
            spread: self.log.is_shared.then(Default::default),
            ..Sizing::default()
        };
        let mut sizing = match searches {
            [] => Sizing {
                reason: Some(Caveat::TooLarge.explanation().to_owned()),
                sizes: Vec::from_iter(
                    (self.question.sizes.0.iter()).map(|&it| SizeVerdict::unknown(it)),
                ),
                ..plain
            },
            [search] => self.under(search, plain, is_cancelled),
            [slots, others @ ..] => {
                assumed::under_all(self, self.under(slots, plain, is_cancelled), others)
            }
        };
        if self.is_misdeclared {
            sizing.reason = Some(Caveat::OtherAllocator.explanation().to_owned());
            (sizing.exact, sizing.minimum, sizing.conditional) = (false, None, None);
        }
        self.with_recorded_outcome(sizing)
    }

    fn describe(&self, mismatch: Mismatch) -> String {
        match mismatch {
            Mismatch::Spaced(gap) => format!(
                "by their addresses, blocks take at least {gap} more than these rules say, so this \
                 size may be too small; check the rules header, align and min-block"
            ),
            Mismatch::Misplaced { request, .. } => {
                let at = self.location(request);
                let (number, place) = (self.log.number(request), at.site.place());
                let advice = match self.is_misdeclared {
                    true => "the declared rules put it",
                    false => {
                        "these rules put it, so the recorded heap may need more; \
                         check the rules, or give --replay"
                    }
                };
                format!("by its address, allocation {number} from {place} is not where {advice}")
            }
        }
    }

    /// The answer under one search's rules.
    fn under(&self, search: &PoolSearch, plain: Sizing, is_cancelled: bool) -> Sizing {
        let (figures, rules) = (search.figures(), search.rules);
        let has_run = self.as_recorded.filter(|_| self.is_whole());
        let is_refuted = has_run.is_some_and(|it| search.verdicts.of(it).fails());
        let is_decided = (figures.stretches.iter()).all(|it| it.verdict != Verdict::Unknown);
        let gravest = self.log.caveats.iter().min_by_key(|it| !it.hides_blocks());
        let caveat = gravest.copied().or(match figures.first_fit {
            _ if is_refuted => Some(Caveat::WrongRules),
            _ if is_cancelled && !is_decided => Some(Caveat::Cancelled),
            None => Some(Caveat::NothingFits),
            _ => (!is_decided).then_some(Caveat::TooManySizes),
        });
        let is_trusted = self.is_whole() && !is_refuted;
        let lower_bound = figures.lowest.map(|it| it.first).filter(|_| !is_refuted);
        let first_fit = figures.first_fit.filter(|_| is_trusted);
        let minimum = first_fit.filter(|it| Some(it.first) == lower_bound);
        let safe = figures.safe.filter(|_| is_trusted);
        let recommended = search
            .recommended(self.question.headroom)
            .filter(|_| is_trusted);
        // An open-ended search that was cut short may have shown that only of its last size.
        let safe = safe.filter(|it| is_decided || !search.is_open_ended() || it.first < it.last);
        let safe = safe.filter(|it| recommended.is_some_and(|size| it.first <= size));
        let pool = PoolSizing {
            upper_bound: first_fit.map(|it| it.first),
            overhead: (rules.allocator.filter(|_| is_trusted))
                .map(|_| search.peak.units.saturating_sub(self.log.observed)),
            fragmentation: (minimum.filter(|_| rules.allocator.is_some()))
                .map(|it| it.unrounded - search.floor()),
            checked_to: search.ceiling,
            nearly_full: is_trusted && has_run.is_some_and(|it| search.nearly_fills(it)),
        };
        // A log that lacks blocks is searched as slots, whatever the pool is.
        let allocator =
            (self.given.allocator.or(rules.allocator)).filter(|_| self.question.replay.is_none());
        Sizing {
            rules: Some(RulesUsed::Pool(PoolRules::of(self.given, allocator))),
            exact: caveat.is_none(),
            reason: caveat.map(|it| it.explanation().to_owned()),
            lower_bound,
            minimum: minimum.map(|it| it.first),
            safe_from: safe.map(|it| it.first),
            fullest: search.peak.request.map(|it| self.location(it)),
            failing: self.failing(&figures),
            sizes: (self.listed(search, &figures).into_iter())
                .map(|size| self.decide(search, size, is_refuted))
                .collect(),
            needed: safe.map(|it| search.needed(it)),
            recommended,
            pool: Some(pool),
            ..plain
        }
    }

    fn location(&self, request: RequestId) -> Location {
        Location {
            site: self.catalog.site(self.log.sites[request as usize]).clone(),
            task_id: None,
            allocation: Some(self.log.number(request)),
            resize: self.log.is_resize(request),
        }
    }

    fn failing(&self, figures: &Figures) -> Vec<FailingRange> {
        let least = figures.first_fit.or(figures.lowest).map(|it| it.first);
        let above =
            (figures.stretches.iter()).filter(|it| least.is_some_and(|least| it.first > least));
        let range = above.filter_map(|it| match it.verdict {
            Verdict::Fails(request) => Some(FailingRange {
                from: it.first,
                to: it.last,
                blocks: self.location(request),
            }),
            _ => None,
        });
        range.collect()
    }

    /// The sizes asked for, or else the one below the lower bound and those where the verdict changes.
    fn listed(&self, search: &PoolSearch, figures: &Figures) -> Vec<u64> {
        if !self.question.sizes.0.is_empty() {
            return self.question.sizes.0.clone();
        }
        let below = |step: u64| {
            let size = figures.lowest?.first.checked_sub(step)?;
            (search.rules.round_down(size)).filter(|&it| search.verdicts.of(it).fails())
        };
        let above = (figures.stretches.iter()).skip_while(|it| it.verdict.fails());
        let changes = above.take(MOST_LISTED).map(|it| it.first);
        let before = below(search.rules.align.into()).or_else(|| below(1));
        let mut sizes: Vec<_> = before.into_iter().chain(changes).collect();
        sizes.extend((figures.safe.map(|it| it.first)).filter(|it| sizes.last() < Some(it)));
        sizes
    }

    fn decide(&self, search: &PoolSearch, size: u64, is_refuted: bool) -> SizeVerdict {
        let rounded =
            (search.rules.round_down(size)).filter(|_| may_round_down(self.given, self.question));
        let is_accepted = search.rules.of_ring().accepts(rounded.unwrap_or(size));
        let verdict = match (search.verdict(size), rounded) {
            (Verdict::Fits, Some(rounded)) => search.verdict(rounded),
            (verdict, _) => verdict,
        };
        match verdict {
            _ if is_refuted => SizeVerdict::unknown(size),
            Verdict::Fails(request) => SizeVerdict::fails(size, self.location(request)),
            verdict if verdict == Verdict::Refused || !is_accepted => {
                SizeVerdict::not_accepted(size)
            }
            Verdict::Fits if self.is_whole() => SizeVerdict::fits(size),
            _ => SizeVerdict::unknown(size),
        }
    }

    /// Adds what the run itself shows of the size that it had.
    fn with_recorded_outcome(&self, mut sizing: Sizing) -> Sizing {
        let Some(capacity) = self.as_recorded else {
            return sizing;
        };
        let refusal = self.log.first_refusal.map(|it| self.location(it));
        // Slots that made a request wait would have done so with fewer.
        let is_slots = matches!(sizing.rules, Some(RulesUsed::Pool(it))
            if it.allocator == Some(AllocatorKind::Slots)
                && (!it.assumed || self.log.sure_sizes().iter().all(|&it| it <= 1)));
        let fills_up = is_slots && self.log.caveats.contains(&Caveat::Waited);
        if fills_up {
            sizing.lower_bound = sizing.lower_bound.max(capacity.checked_add(1));
        }
        for verdict in sizing.sizes.iter_mut().filter(|it| it.fits.is_none()) {
            let size = verdict.size;
            match &refusal {
                Some(at) if size == capacity || fills_up && size < capacity => {
                    *verdict = SizeVerdict::fails(size, at.clone());
                }
                None if size == capacity && self.is_whole() => *verdict = SizeVerdict::fits(size),
                _ => {}
            }
        }
        sizing
    }
}
