//! Analyses one ring of one run: which sizes fit, what they cost in time, and what they risk.

use crate::allocations::{Caveat, Lifetimes, Recording, RingLog};
use crate::answer::{FailingRange, Location, RulesUsed, SizeVerdict, Sizing};
use crate::demand::Demand;
use crate::pace::Estimate;
use crate::question::Question;
use crate::risk::{Resampler, Risk};
use crate::rules::{Evidence, ResolvedRules};
use crate::search::{Search, Verdict};
use crate::slowdown::{self, Slowdown};
use crate::workload::Workload;
use crate::{advice, assumed, infer};
use scopestats_compute::{Options, Watcher};
use scopestats_model::{Catalog, Release, Resource, Rules, present};

/// Up to this many sizes of a question are played in time. For more, or none, some are chosen.
const MOST_PLAYED: usize = 64;
/// How many sizes are chosen then.
const CHOSEN: u32 = 16;
/// If the search tried more sizes than this, only those at which the verdict changes are listed.
const MOST_LISTED: usize = 64;

pub struct RingAnalysis<'a> {
    catalog: &'a Catalog,
    pub recording: &'a Recording,
    pub log: &'a RingLog,
    question: &'a Question,
    /// The capacity that the ring had throughout the run.
    pub capacity: Option<u64>,
    declared: Rules,
    pub rules: ResolvedRules,
    demand: Demand,
}

impl<'a> RingAnalysis<'a> {
    pub fn new(
        catalog: &'a Catalog,
        recording: &'a Recording,
        log: &'a RingLog,
        question: &'a Question,
        evidence: Evidence,
    ) -> Self {
        let (run, resource) = (&recording.run, catalog.resource(log.resource));
        let declared = (run.meta.as_ref().map(|it| it.rules(&resource.name)))
            .unwrap_or_default()
            .for_rings();
        let rules = ResolvedRules::of(question.rules.for_rings().or(declared), resource, evidence);
        let capacity = (run.meta.as_ref())
            .filter(|it| !it.was_resized(&resource.name))
            .and_then(|it| it.capacity(&resource.name, log.ring));
        Self {
            catalog,
            recording,
            log,
            question,
            capacity,
            declared,
            rules,
            demand: infer::demand(log, &rules, capacity, declared),
        }
    }

    /// The same ring under the most demanding rules that the trace allows, if they change anything.
    pub fn cautious(&self) -> Option<Self> {
        let given = self.question.rules.for_rings().or(self.declared);
        let rules = Some(self.rules.cautious(given, self.log)).filter(|it| *it != self.rules)?;
        let demand = infer::demand(self.log, &rules, self.capacity, self.declared);
        (rules.allocator != self.rules.allocator || demand != self.demand).then_some(Self {
            rules,
            demand,
            ..*self
        })
    }

    /// A size at which the ring is never fuller than it was in the recording.
    pub fn without_waits(&self) -> Option<u64> {
        let rules = ResolvedRules {
            release: Release::Tail,
            ..self.rules
        };
        let demand = infer::demand(self.log, &rules, self.capacity, self.declared);
        let search = Search::plan(&self.log.caveats, &demand, rules, self.question);
        let size = search.safe_from().map(|_| search.safe_in_any_order());
        let with_headroom = |size| advice::with_headroom(size, self.question.headroom);
        (size.map(|it| rules.allowed_from(with_headroom(it)))).or(self.capacity)
    }

    /// The ring's size, if the recording shows waits for it.
    pub fn waited_at(&self) -> Option<u64> {
        self.capacity.filter(|_| !self.log.waits.is_empty())
    }

    pub fn plan(&self) -> Search<'_> {
        Search::plan(&self.log.caveats, &self.demand, self.rules, self.question)
    }

    fn resource(&self) -> &Resource {
        self.catalog.resource(self.log.resource)
    }

    fn location(&self, step: usize) -> Location {
        let step = &self.log.steps[step];
        Location {
            site: self.catalog.site(step.site).clone(),
            task_id: present(step.task),
            allocation: None,
            resize: false,
        }
    }

    /// The ring's whole answer, once `search` has been replayed. `cautious` is what
    /// [`Self::sizes`] gave for [`Self::cautious`].
    pub fn sizing(
        &self,
        search: &Search,
        cautious: Option<Sizing>,
        options: &Options,
        watcher: &mut dyn Watcher,
    ) -> Sizing {
        let mut sizing = self.sizes(search);
        if let Some(cautious) = cautious {
            sizing = assumed::under_both(sizing, cautious, |size| self.decide(search, size));
        }
        let lifetimes = Lifetimes::of(self.log, self.recording, Estimate::Likely);
        let why_untimed = lifetimes.as_ref().err().copied();
        let workload = self.workload(lifetimes.ok());
        let workload = || workload.as_ref().map_err(|it| *it);
        let curve = workload().and_then(|workload| {
            why_untimed.map_or(Ok(()), Err)?;
            Ok(self.slowdown(workload, search, sizing.recommended, options))
        });
        let risk = self.question.risk.map(|trials| match sizing.conditional {
            Some(_) => Err(Caveat::AssumedRules.explanation()),
            None => self.risk(workload()?, search, trials, options, watcher),
        });
        Sizing {
            slowdown: Some(curve.into()),
            risk: risk.map(Into::into),
            ..sizing
        }
    }

    /// The part of a sizing that says which sizes fit. `search` has been replayed.
    pub fn sizes(&self, search: &Search) -> Sizing {
        let exact = search.is_exact();
        let with_headroom = |(needed, safe_from): (u64, u64)| {
            let size = advice::with_headroom(needed, self.question.headroom);
            self.rules.allowed_from(size).max(safe_from)
        };
        let recommended = search.needed().zip(search.safe_from()).map(with_headroom);
        // The gravest caveat comes first, and is the one to cure.
        let caveat = search
            .caveats
            .iter()
            .min_by_key(|it| (it.keeps_lower_bound(), it.keeps_upper_bound()));
        Sizing {
            resource: self.resource().name.clone(),
            ring: Some(self.log.ring),
            unit: self.resource().unit.clone(),
            capacity: (self.recording.run).capacity(&self.resource().name, self.log.ring),
            rules: Some(RulesUsed::Ring(self.rules)),
            observed: self.log.observed,
            exact,
            reason: caveat
                .filter(|_| !exact)
                .map(|it| it.explanation().to_owned()),
            lower_bound: search.lower_bound(),
            minimum: search.lower_bound().filter(|_| exact),
            safe_from: search.safe_from(),
            fullest: search.fullest().map(|step| self.location(step)),
            failing: self.failing(search),
            sizes: self
                .listed(search)
                .into_iter()
                .map(|size| self.decide(search, size))
                .collect(),
            needed: search.needed(),
            recommended,
            is_idle: self.log.is_idle(),
            only_waits: self.rules.release == Release::Tail,
            ..Sizing::default()
        }
    }

    /// The sizes whose verdicts the answer lists.
    fn listed(&self, search: &Search) -> Vec<u64> {
        if !self.question.sizes.0.is_empty() {
            return self.question.sizes.0.clone();
        }
        let safe_from = search.safe_from();
        let is_unsafe = |size: &u64| safe_from.is_none_or(|safe| *size < safe);
        let tried = search.candidates.iter().copied().take_while(is_unsafe);
        let mut sizes: Vec<_> = tried.chain(safe_from).collect();
        if sizes.len() > MOST_LISTED {
            sizes.dedup_by_key(|size| search.verdict(*size));
        }
        sizes
    }

    fn decide(&self, search: &Search, size: u64) -> SizeVerdict {
        let is_as_recorded = self.capacity == Some(size) && self.question.rules == Rules::default();
        let has_run = is_as_recorded && search.safe_from().is_some();
        match search.verdict(size) {
            Verdict::Blocks(step) => SizeVerdict::fails(size, self.location(step)),
            _ if !self.rules.accepts(size) => SizeVerdict::not_accepted(size),
            Verdict::Unknown if !has_run => SizeVerdict::unknown(size),
            Verdict::Fits | Verdict::Unknown => SizeVerdict::fits(size),
        }
    }

    fn failing(&self, search: &Search) -> Vec<FailingRange> {
        let mut ranges = Vec::<FailingRange>::new();
        let lower_bound = search.lower_bound().unwrap_or(0);
        for (index, &from) in search.candidates.iter().enumerate() {
            let Verdict::Blocks(step) = search.verdict(from) else {
                continue;
            };
            let (to, blocks) = (search.reach(index), self.location(step));
            match ranges.last_mut() {
                _ if from < lower_bound => {}
                Some(last) if last.to + 1 == from && last.blocks == blocks => last.to = to,
                _ => ranges.push(FailingRange { from, to, blocks }),
            }
        }
        ranges
    }

    pub fn workload(&self, lifetimes: Option<Lifetimes>) -> Result<Workload, &'static str> {
        match self.log.caveats.first().or(self.demand.caveats.first()) {
            Some(caveat) => Err(caveat.explanation()),
            None if self.log.steps.is_empty() => Err("nothing was allocated"),
            None => Ok(Workload::new(&self.demand, self.rules, lifetimes)),
        }
    }

    /// The question's sizes, or some from `least` to `most` with equal ratios between them.
    fn played(&self, least: u64, most: u64, also: &[Option<u64>]) -> Vec<u64> {
        let asked = &self.question.sizes.0;
        let mut sizes = if (1..=MOST_PLAYED).contains(&asked.len()) {
            asked.clone()
        } else {
            let ratio = (most as f64 / least as f64).powf(1.0 / f64::from(CHOSEN - 1));
            let between = (1..CHOSEN - 1).map(|it| (least as f64 * ratio.powi(it as i32)) as u64);
            let rounded = between.map(|size| advice::rounded(size).clamp(least, most));
            (rounded
                .chain([least, most])
                .map(|size| self.rules.allowed_from(size)))
            .collect()
        };
        sizes.extend(also.iter().flatten());
        sizes.retain(|&size| self.rules.accepts(size));
        sizes.sort_unstable();
        sizes.dedup();
        sizes
    }

    fn slowdown(
        &self,
        workload: &Workload,
        search: &Search,
        recommended: Option<u64>,
        options: &Options,
    ) -> Vec<Slowdown> {
        let least = match self.rules.release {
            Release::Tail => self.rules.size_for(
                workload
                    .requests
                    .iter()
                    .map(|it| it.size)
                    .max()
                    .unwrap_or(1),
            ),
            _ => search.lower_bound().unwrap_or(1),
        };
        // Past what the recording used, more room saves no time that it shows.
        let most = advice::rounded(self.log.observed)
            .max(recommended.unwrap_or(0))
            .max(least);
        let sizes = self.played(least, most, &[recommended]);
        slowdown::curve(
            workload,
            |estimate| Lifetimes::of(self.log, self.recording, estimate).ok(),
            &sizes,
            (self.recording.duration_ns.unwrap_or(0), self.waited_at()),
            options.threads,
        )
    }

    fn risk(
        &self,
        workload: &Workload,
        search: &Search,
        trials: u32,
        options: &Options,
        watcher: &mut dyn Watcher,
    ) -> Result<Vec<Risk>, &'static str> {
        if self.rules.release == Release::Tail {
            return Err("the recorded tail says nothing of releases in another order");
        }
        let least = self.rules.size_for(search.floor.unwrap_or(1));
        let most = search.safe_in_any_order().max(least.saturating_mul(2));
        let sizes = self.played(least, most, &[]);
        let label = format!("{}:{}", self.resource().name, self.log.ring);
        Ok(Resampler::new(workload, self.log).run(&sizes, trials, &label, options, watcher))
    }
}
