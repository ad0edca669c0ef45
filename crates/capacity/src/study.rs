//! One ring of one run, from its track to its finding.

use crate::allocations::{Behaviour, Demand, Doubt, Evidence, Lifetimes, Recording, Track};
use crate::answer::{Decided, Failing, Finding, Place};
use crate::fit::{Fit, Verdict};
use crate::risk::{Odds, Resampler};
use crate::script::Script;
use crate::slowdown::{self, Point};
use crate::{Question, advice, assumed};
use scopestats_compute::{Options, Watcher};
use scopestats_model::{Catalog, Release, Resource, Rules, present};

/// Up to this many sizes of a question are played in time. For more, or none, some are chosen.
const MOST_PLAYED: usize = 64;
const CHOSEN: u32 = 16;
/// Of more sizes that the search tried, only those at which the verdict changes are listed.
const MOST_LISTED: usize = 64;

pub struct Study<'a> {
    catalog: &'a Catalog,
    pub recording: &'a Recording,
    track: &'a Track,
    question: &'a Question,
    /// The one that the ring had throughout the run.
    capacity: Option<u64>,
    declared: Rules,
    rules: Behaviour,
    demand: Demand,
}

impl<'a> Study<'a> {
    pub fn new(
        catalog: &'a Catalog,
        recording: &'a Recording,
        track: &'a Track,
        question: &'a Question,
        evidence: Evidence,
    ) -> Self {
        let (run, resource) = (&recording.run, catalog.resource(track.resource));
        let declared = (run.meta.as_ref().map(|it| it.rules(&resource.name))).unwrap_or_default();
        let rules = Behaviour::of(question.rules.or(declared), resource, evidence);
        let capacity = (run.meta.as_ref())
            .filter(|it| !it.was_resized(&resource.name))
            .and_then(|it| it.capacity(&resource.name, track.ring));
        Self {
            catalog,
            recording,
            track,
            question,
            capacity,
            declared,
            rules,
            demand: Demand::of(track, &rules, capacity, declared),
        }
    }

    /// The same ring under the most demanding rules that the trace allows, if they change anything.
    pub fn cautious(&self) -> Option<Self> {
        let given = self.question.rules.or(self.declared);
        let rules = Some(self.rules.cautious(given, self.track)).filter(|it| *it != self.rules)?;
        let demand = Demand::of(self.track, &rules, self.capacity, self.declared);
        (rules.allocator != self.rules.allocator || demand != self.demand).then_some(Self {
            rules,
            demand,
            ..*self
        })
    }

    pub fn plan(&self) -> Fit<'_> {
        Fit::plan(self.track, &self.demand, self.rules, self.question)
    }

    fn resource(&self) -> &Resource {
        self.catalog.resource(self.track.resource)
    }

    fn place(&self, step: usize) -> Place {
        let step = &self.track.steps[step];
        Place {
            site: self.catalog.site(step.site).clone(),
            task_id: present(step.task),
        }
    }

    /// `fit` has been replayed. `cautious` is what [`Self::sizes`] gave for [`Self::cautious`].
    pub fn finding(
        &self,
        fit: &Fit,
        cautious: Option<Finding>,
        options: &Options,
        watcher: &mut dyn Watcher,
    ) -> Finding {
        let mut finding = self.sizes(fit);
        if let Some(cautious) = cautious {
            finding = assumed::under_both(finding, cautious, |size| self.decide(fit, size));
        }
        let lifetimes = Lifetimes::of(self.track, self.recording);
        let script = self.script(fit, lifetimes.as_ref().ok());
        let script = || script.as_ref().map_err(|it| *it);
        let curve = script().and_then(|script| {
            lifetimes.as_ref().map_err(|it| *it)?;
            Ok(self.slowdown(script, fit, finding.recommended, options))
        });
        let risk = self.question.risk.map(|runs| match finding.conditional {
            Some(_) => Err(Doubt::AssumedRules.explanation()),
            None => self.risk(script()?, lifetimes.is_ok(), fit, runs, options, watcher),
        });
        Finding {
            slowdown: Some(curve.into()),
            risk: risk.map(Into::into),
            ..finding
        }
    }

    /// The part of a finding that says which sizes fit. `fit` has been replayed.
    pub fn sizes(&self, fit: &Fit) -> Finding {
        let exact = fit.is_exact();
        let with_headroom = |(needed, safe_from): (u64, u64)| {
            let size = advice::with_headroom(needed, self.question.headroom);
            self.rules.allowed_from(size).max(safe_from)
        };
        let recommended = fit.needed().zip(fit.safe_from()).map(with_headroom);
        // The gravest doubt comes first, and is the one to cure.
        let doubt = fit
            .doubts
            .iter()
            .min_by_key(|it| (it.keeps_lower_bound(), it.keeps_upper_bound()));
        Finding {
            resource: self.resource().name.clone(),
            ring: Some(self.track.ring),
            unit: self.resource().unit.clone(),
            capacity: (self.recording.run).capacity(&self.resource().name, self.track.ring),
            rules: Some(self.rules),
            observed: self.track.observed,
            exact,
            reason: doubt
                .filter(|_| !exact)
                .map(|it| it.explanation().to_owned()),
            lower_bound: fit.lower_bound(),
            minimum: fit.lower_bound().filter(|_| exact),
            safe_from: fit.safe_from(),
            fullest: fit.fullest().map(|step| self.place(step)),
            failing: self.failing(fit),
            sizes: self
                .listed(fit)
                .into_iter()
                .map(|size| self.decide(fit, size))
                .collect(),
            needed: fit.needed(),
            recommended,
            is_idle: self.track.is_idle(),
            only_waits: self.rules.release == Release::Tail,
            ..Finding::default()
        }
    }

    fn listed(&self, fit: &Fit) -> Vec<u64> {
        if !self.question.sizes.0.is_empty() {
            return self.question.sizes.0.clone();
        }
        let safe_from = fit.safe_from();
        let is_unsafe = |size: &u64| safe_from.is_none_or(|safe| *size < safe);
        let tried = fit.candidates.iter().copied().take_while(is_unsafe);
        let mut sizes: Vec<_> = tried.chain(safe_from).collect();
        if sizes.len() > MOST_LISTED {
            sizes.dedup_by_key(|size| fit.verdict(*size));
        }
        sizes
    }

    fn decide(&self, fit: &Fit, size: u64) -> Decided {
        let is_as_recorded = self.capacity == Some(size) && self.question.rules == Rules::default();
        let has_run = is_as_recorded && fit.safe_from().is_some();
        let (fits, blocks, reason) = match fit.verdict(size) {
            Verdict::Blocks(step) => (Some(false), Some(self.place(step)), None),
            _ if !self.rules.accepts(size) => (
                Some(false),
                None,
                Some("the host does not accept this size"),
            ),
            Verdict::Fits => (Some(true), None, None),
            Verdict::Unknown if has_run => (Some(true), None, None),
            Verdict::Unknown => return Decided::unknown(size),
        };
        Decided {
            size,
            fits,
            blocks,
            reason,
        }
    }

    fn failing(&self, fit: &Fit) -> Vec<Failing> {
        let mut ranges = Vec::<Failing>::new();
        let lower_bound = fit.lower_bound().unwrap_or(0);
        for (index, &from) in fit.candidates.iter().enumerate() {
            let Verdict::Blocks(step) = fit.verdict(from) else {
                continue;
            };
            let (to, blocks) = (fit.reach(index), self.place(step));
            match ranges.last_mut() {
                _ if from < lower_bound => {}
                Some(last) if last.to + 1 == from && last.blocks == blocks => last.to = to,
                _ => ranges.push(Failing { from, to, blocks }),
            }
        }
        ranges
    }

    fn script(&self, fit: &Fit, lifetimes: Option<&Lifetimes>) -> Result<Script, &'static str> {
        let is_obstacle = |doubt: &&Doubt| **doubt != Doubt::TooManySizes;
        match fit.doubts.iter().find(is_obstacle) {
            Some(doubt) => Err(doubt.explanation()),
            None if self.track.steps.is_empty() => Err("nothing was allocated"),
            None => Ok(Script::new(&self.demand, self.rules, lifetimes)),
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
        script: &Script,
        fit: &Fit,
        recommended: Option<u64>,
        options: &Options,
    ) -> Vec<Point> {
        let least = match self.rules.release {
            Release::Tail => self
                .rules
                .size_for(script.cues.iter().map(|it| it.size).max().unwrap_or(1)),
            _ => fit.lower_bound().unwrap_or(1),
        };
        // Past what the recording used, more room saves no time that it shows.
        let most = advice::rounded(self.track.observed)
            .max(recommended.unwrap_or(0))
            .max(least);
        let sizes = self.played(least, most, &[recommended]);
        slowdown::curve(
            script,
            &sizes,
            self.recording.duration_ns.unwrap_or(0),
            options.threads,
        )
    }

    fn risk(
        &self,
        script: &Script,
        is_timed: bool,
        fit: &Fit,
        runs: u32,
        options: &Options,
        watcher: &mut dyn Watcher,
    ) -> Result<Vec<Odds>, &'static str> {
        if self.rules.release == Release::Tail {
            return Err("the recorded tail says nothing of releases in another order");
        }
        let least = self.rules.size_for(fit.floor.unwrap_or(1));
        let most = fit.safe_in_any_order().max(least.saturating_mul(2));
        let sizes = self.played(least, most, &[]);
        let label = format!("{}:{}", self.resource().name, self.track.ring);
        Ok(
            Resampler::new(script, self.track, is_timed)
                .run(&sizes, runs, &label, options, watcher),
        )
    }
}
