//! Adds what the plays of a run's queues show to the answer about its pools.

use std::collections::BTreeMap;

use serde::Serialize;

use super::log::Queue;
use super::plan::Plan;
use super::replay::{QueueReplay, Replay, Unavailable};
use super::timed::Outcome;
use super::trials::{self, Peaks};
use crate::advice;
use crate::allocations::Recording;
use crate::answer::{RulesUsed, SizeVerdict, Sizing};
use crate::pace::Estimate;
use crate::pool::PoolRules;
use crate::question::Question;
use crate::risk::Risk;
use crate::slowdown::{Cost, Slowdown};
use crate::workload::Timing;
use scopestats_allocators::Shape;
use scopestats_compute::{Options, Watcher, cores};
use scopestats_model::{Catalog, SortRows, WhenFull};

/// A message takes about so many times as long to play as a ring's allocation does.
const EFFORT_PER_MESSAGE: u64 = 64;
/// However long the log is, so many sizes are played.
const FEWEST_PLAYED: u64 = 16;

const HELD_BACK: &str = "a queue before it was full, and it may get more once that one is larger; \
                         record with all of them at larger sizes";
const ONE_THREAD: Unavailable = "one thread uses it, so timing does not decide what it needs";

#[derive(Serialize)]
pub struct QueueSizing {
    /// Whether its sizes have their figures.
    available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Unavailable>,
    /// Those that were offered, whether or not the recording lost them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub messages: Option<u64>,
    /// About what it needs, if the recording was full and shows no size to be safe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimate: Option<u64>,
}

/// What a queue goes through at one size.
#[derive(Clone, Default, PartialEq, Serialize)]
pub struct Load {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost: Option<u64>,
    /// Summed over its producers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub waited_ns: Option<u64>,
    /// The other queues that get fuller, at the sizes that they had.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub backlog: Vec<Backlog>,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Backlog {
    pub resource: String,
    pub ring: u32,
    pub peak: u64,
    pub lost: u64,
    pub waited_ns: u64,
}

/// `sizings` are those of the recording's pools.
pub fn add_figures<'a>(
    recording: &Recording,
    sizings: impl Iterator<Item = &'a mut Sizing>,
    question: &Question,
    catalog: &Catalog,
    options: &Options,
    watcher: &mut dyn Watcher,
) {
    let log = &recording.queues;
    if log.queues.is_empty() {
        return;
    }
    let replay = Replay::new(log);
    let (mut varied, mut peaks) = (None, BTreeMap::new());
    for sizing in sizings {
        let is_it = |it: &Queue| {
            catalog.resource(it.id.0).name == sizing.resource && Some(it.id.1) == sizing.ring
        };
        let (Some(index), Some(RulesUsed::Pool(rules))) =
            (log.queues.iter().position(is_it), sizing.rules)
        else {
            continue;
        };
        let figures = Figures {
            queue: replay.queue(index),
            rules,
            question,
            catalog,
            recorded_ns: recording.duration_ns.unwrap_or(0),
        };
        if rules.full.is_some() {
            figures.doubt_if_held_back(sizing);
            figures.add_loads(sizing, options.threads, watcher);
        }
        let Some(trials) = question.risk else {
            continue;
        };
        let queue = &figures.queue;
        let is_shared = sizing.spread.is_some().then_some(()).ok_or(ONE_THREAD);
        let risk = is_shared.and_then(|()| queue.recorded()).map(|_| {
            let plan =
                varied.get_or_insert_with(|| Plan::of(log, &replay.survey, &replay.events, false));
            let peaks: &mut Vec<_> = (peaks.entry(queue.pipeline[0]))
                .or_insert_with(|| trials::run(queue, plan, trials, options, watcher));
            figures.risk(sizing, &peaks[queue.place()])
        });
        sizing.risk = Some(risk.into());
    }
}

struct Figures<'a> {
    queue: QueueReplay<'a>,
    rules: PoolRules,
    question: &'a Question,
    catalog: &'a Catalog,
    recorded_ns: u64,
}

impl Figures<'_> {
    /// Whether a queue that leads to this one was full, and may be given another size too.
    fn is_held_back(&self) -> bool {
        let Replay { log, survey, .. } = self.queue.run;
        let own = self.queue.index;
        let is_asked = |it: usize| {
            self.question.resource.is_none() || log.queues[it].id.0 == log.queues[own].id.0
        };
        (self.queue.pipeline.iter()).any(|&it| {
            it != own
                && log.queues[it].was_full
                && is_asked(it)
                && survey.downstream(it).contains(&own)
        })
    }

    fn doubt_if_held_back(&self, sizing: &mut Sizing) {
        if sizing.safe_from.is_none() || !self.is_held_back() {
            return;
        }
        (sizing.exact, sizing.reason) = (false, Some(HELD_BACK.to_owned()));
        (sizing.minimum, sizing.safe_from, sizing.conditional) = (None, None, None);
        (sizing.needed, sizing.recommended) = (None, None);
        sizing.pool.iter_mut().for_each(|it| it.upper_bound = None);
        for verdict in sizing.sizes.iter_mut().filter(|it| it.fits == Some(true)) {
            *verdict = SizeVerdict::unknown(verdict.size);
        }
    }

    /// Sizes from `most` down, in steps that halve the room, to where the largest message just fits.
    fn chosen(&self, most: u64) -> Vec<u64> {
        let log = self.queue.run.log;
        let shape = Shape::of(&log.queues[self.queue.index].rules);
        let routes = log
            .routes()
            .filter(|it| it.queue as usize == self.queue.index);
        let least = routes.map(|it| shape.units(it.size)).max().unwrap_or(1);
        let room = most.saturating_sub(self.rules.reserved);
        let rooms = [room - room / 4]
            .into_iter()
            .chain((1..6).map(|it| room >> it));
        let size = |room: u64| advice::rounded(room.max(least).max(1) + self.rules.reserved);
        let sizes = rooms.map(|it| self.rules.round_up(size(it)));
        sizes.filter(|&it| it < most).collect()
    }

    fn add_loads(&self, sizing: &mut Sizing, threads: usize, watcher: &mut dyn Watcher) {
        let queue = &self.queue.run.log.queues[self.queue.index];
        let mut summary = QueueSizing {
            available: false,
            reason: queue.flaw,
            messages: queue.flaw.is_none().then(|| self.queue.messages()),
            estimate: None,
        };
        if queue.flaw.is_some() {
            return sizing.queue = Some(summary);
        }
        if queue.was_full || self.is_held_back() {
            let estimate =
                |peak: u64| (peak + self.rules.reserved).max(sizing.lower_bound.unwrap_or(0));
            summary.estimate = self.queue.unlimited_peak().ok().map(estimate);
        }
        if self.question.sizes.0.is_empty() {
            let most = (summary.estimate.or(sizing.lower_bound)).unwrap_or(sizing.observed);
            let mut more = self.chosen(most);
            more.extend(queue.capacity.filter(|_| queue.was_full));
            let verdict = |size| SizeVerdict {
                fits: (Some(size) < sizing.lower_bound).then_some(false),
                ..SizeVerdict::fits(size)
            };
            sizing
                .sizes
                .extend(Vec::from_iter(more.into_iter().map(verdict)));
            sizing.sizes.sort_rows_by_key(|it| it.size);
            sizing.sizes.dedup_by_key(|it| it.size);
        }

        let accepts = |it: &&mut SizeVerdict| self.rules.of_ring().accepts(it.size);
        let (mut fitting, mut full): (Vec<_>, Vec<_>) =
            (sizing.sizes.iter_mut().filter(accepts)).partition(|it| it.fits == Some(true));
        let waits = queue.full == WhenFull::Wait;
        for verdict in &mut fitting {
            verdict.load.lost = (!waits).then_some(0);
            verdict.load.waited_ns = waits.then_some(0);
        }
        let cost = Cost::of(Timing::default(), Timing::default(), 1);
        let never_full = fitting.iter().map(|it| it.size).chain(sizing.safe_from);
        let mut curve = Vec::from_iter(never_full.map(|size| Slowdown { size, cost }));
        let work = self.queue.run.log.messages.len() as u64 * EFFORT_PER_MESSAGE;
        let most = (self.question.effort / work.max(1)).max(FEWEST_PLAYED);
        // Each play is of the whole pipeline.
        let most = most.div_ceil(self.queue.pipeline.len() as u64);
        let stride = (full.len() as u64).div_ceil(most).max(1);
        let mut played: Vec<_> = full.iter_mut().step_by(stride as usize).collect();
        let count = played.len();
        for (index, batch) in played.chunks_mut(threads).enumerate() {
            if !watcher.should_go_on((index * threads) as f64 / count as f64) {
                break;
            }
            let play = |verdict: &mut &mut &mut SizeVerdict| match waits {
                true => self.add_waits(verdict),
                false => self.add_lost(verdict).map(|()| None),
            };
            for point in cores::map(batch, play) {
                summary.reason = summary.reason.or(point.as_ref().err().copied());
                curve.extend(point.ok().flatten());
            }
        }
        if waits {
            curve.sort_rows_by_key(|it| it.size);
            curve.dedup_by_key(|it| it.size);
            sizing.slowdown = Some(summary.reason.map_or(Ok(curve), Err).into());
        }
        summary.available = summary.reason.is_none();
        sizing.queue = Some(summary);
    }

    fn add_lost(&self, verdict: &mut SizeVerdict) -> Result<(), Unavailable> {
        // Up to its first loss, a run goes as the recorded one did.
        let least = u64::from(verdict.fits == Some(false));
        verdict.load.lost = Some(self.queue.lost(verdict.size)?.max(least));
        Ok(())
    }

    fn add_waits(&self, verdict: &mut SizeVerdict) -> Result<Option<Slowdown>, Unavailable> {
        let (recorded, size, place) = (self.queue.recorded()?, verdict.size, self.queue.place());
        let timing = |outcome: &Outcome| {
            Some(Timing {
                stalls: outcome.tallies[place].waits,
                stalled_ns: outcome.tallies[place].waited_ns,
                duration_ns: outcome.end?,
            })
        };
        let cost = |outcome: &Outcome, estimate: Estimate| {
            let before = timing(&recorded[estimate as usize])?;
            Some(Cost::of(timing(outcome)?, before, self.recorded_ns))
        };
        let outcome = self.queue.in_time(size, Estimate::Likely);
        let Some(likely) = cost(&outcome, Estimate::Likely) else {
            verdict.reason = Some("would wait for ever");
            return Ok(None);
        };
        let other = |estimate| {
            let is_same = self.queue.is_as_likely(estimate);
            let cost = (!is_same).then(|| cost(&self.queue.in_time(size, estimate), estimate));
            cost.flatten().unwrap_or(likely).slowdown
        };
        let cost = likely.spanning([Estimate::Least, Estimate::Most].map(other));
        verdict.load.waited_ns = Some(cost.stalled_ns);
        verdict.load.backlog = self.backlog(&outcome, &recorded[Estimate::Likely as usize]);
        Ok(Some(Slowdown { size, cost }))
    }

    fn backlog(&self, outcome: &Outcome, recorded: &Outcome) -> Vec<Backlog> {
        let tallies = outcome.tallies.iter().zip(&recorded.tallies);
        let fuller = (self.queue.pipeline.iter().zip(tallies)).filter(|(index, (now, before))| {
            let is_worse = now.lost > before.lost || now.waited_ns > before.waited_ns;
            **index != self.queue.index && (is_worse || now.peak > before.peak)
        });
        let backlog = fuller.map(|(&index, (tally, _))| {
            let (resource, ring) = self.queue.run.log.queues[index].id;
            Backlog {
                resource: self.catalog.resource(resource).name.clone(),
                ring,
                peak: tally.peak,
                lost: tally.lost,
                waited_ns: tally.waited_ns,
            }
        });
        backlog.collect()
    }

    /// Also tells the spread what the trials need.
    fn risk(&self, sizing: &mut Sizing, peaks: &Peaks) -> Vec<Risk> {
        let Some(p99) = peaks.p99() else {
            return Vec::new();
        };
        // The trials count units, and what the allocator wastes is taken to grow with those.
        let room = |size: u64| size.saturating_sub(self.rules.reserved) as f64;
        let recorded = self.queue.in_order(None).peak.max(1) as f64;
        let waste = (sizing.needed).map_or(1.0, |it| (room(it) / recorded).max(1.0));
        let need = ((p99 as f64 * waste).ceil() as u64).saturating_add(self.rules.reserved);
        sizing
            .spread
            .iter_mut()
            .for_each(|it| it.bound = Some(need));

        let mut sizes = self.question.sizes.0.clone();
        if sizes.is_empty() {
            let most = self.rules.round_up(need);
            sizes = self.chosen(most);
            sizes.truncate(3);
            sizes.extend(sizing.safe_from.into_iter().chain([most]));
        }
        sizes.sort_unstable();
        sizes.dedup();
        let risk = |size| Risk {
            size,
            runs: peaks.trials(),
            full_share: Some(peaks.share_above(room(size) / waste)),
            ..Risk::default()
        };
        sizes.into_iter().map(risk).collect()
    }
}
