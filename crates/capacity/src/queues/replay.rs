//! Chooses how each of a run's queues is played, and plays it at one size.

use std::borrow::Cow;
use std::sync::OnceLock;

use super::held::Tally;
use super::log::{Event, QueueLog};
use super::order;
use super::plan::{Plan, Variation};
use super::survey::Survey;
use super::timed::{Outcome, Pipeline};
use crate::pace::Estimate;
use scopestats_model::WhenFull;

pub type Unavailable = &'static str;

const NO_CLOCK: Unavailable = "the trace has no timestamps; record with a clock";
const NOT_A_PIPELINE: Unavailable = "its threads do not behave like those of a first-in-first-out \
                                     queue: played at the recorded size, it does not fill as it did";
const LOOPS: Unavailable = "its own consumers fill it, so the trace does not show what they would \
                            have done with the messages that it lost";

/// One run's queues.
pub struct Replay<'a> {
    pub log: &'a QueueLog,
    pub survey: Survey,
    /// In the order of their times.
    pub events: Vec<Event>,
    /// It is made only if a queue is played in time.
    plan: OnceLock<Plan<'a>>,
    /// By pipeline and then by estimate, the play at the recorded sizes.
    recorded: Vec<OnceLock<[Outcome; 3]>>,
}

impl<'a> Replay<'a> {
    pub fn new(log: &'a QueueLog) -> Self {
        let events = log.events();
        Self {
            log,
            survey: Survey::of(log, &events),
            events,
            plan: OnceLock::new(),
            recorded: log.queues.iter().map(|_| OnceLock::new()).collect(),
        }
    }

    pub fn queue(&'a self, index: usize) -> QueueReplay<'a> {
        let pipelines = &self.survey.pipeline_of;
        let pipeline = (0..pipelines.len()).filter(|&it| pipelines[it] == pipelines[index]);
        let own = |it: &Event| self.log.queue_of(it.message()) == index;
        let events = match self.log.queues.len() {
            1 => Cow::Borrowed(&self.events[..]),
            _ => self.events.iter().copied().filter(own).collect(),
        };
        QueueReplay {
            run: self,
            index,
            pipeline: pipeline.collect(),
            takes_oldest: !self.log.queues[index].is_private
                || order::is_first_in_first_out(&events),
            events,
            recorded: OnceLock::new(),
        }
    }

    fn plan(&self) -> &Plan<'a> {
        (self.plan).get_or_init(|| Plan::of(self.log, &self.survey, &self.events, true))
    }

    /// Whether a message that the queue loses would have led to later ones in it.
    fn loses_in_a_loop(&self, index: usize) -> bool {
        let queue = &self.log.queues[index];
        queue.full != WhenFull::Wait
            && (queue.is_private || self.survey.downstream(index).contains(&index))
    }
}

/// One queue, with the others of its pipeline at their recorded sizes.
pub struct QueueReplay<'a> {
    pub run: &'a Replay<'a>,
    pub index: usize,
    pub pipeline: Vec<usize>,
    events: Cow<'a, [Event]>,
    takes_oldest: bool,
    recorded: OnceLock<Result<&'a [Outcome; 3], Unavailable>>,
}

impl QueueReplay<'_> {
    /// Its place among the pipeline's queues.
    pub fn place(&self) -> usize {
        self.pipeline.partition_point(|&it| it < self.index)
    }

    pub fn messages(&self) -> u64 {
        self.events.iter().filter(|it| it.is_put()).count() as u64
    }

    pub fn in_order(&self, size: Option<u64>) -> Tally {
        order::play(
            self.run.log,
            self.index,
            &self.events,
            self.takes_oldest,
            size,
        )
    }

    /// How many messages it loses at `size`.
    pub fn lost(&self, size: u64) -> Result<u64, Unavailable> {
        let queue = &self.run.log.queues[self.index];
        // The order of the calls says nothing of a larger queue, or of producers that are not held up.
        let is_in_reach =
            !queue.was_full || (!queue.has_waits && queue.capacity.is_some_and(|it| size <= it));
        let in_order = || self.in_order(Some(size)).lost;
        let loops = self.run.loses_in_a_loop(self.index);
        if is_in_reach && (loops || self.run.survey.costs_alike(self.index)) {
            return Ok(in_order());
        }
        match self.recorded().and(if loops { Err(LOOPS) } else { Ok(()) }) {
            Ok(()) => Ok(self.in_time(size, Estimate::Likely).tallies[self.place()].lost),
            Err(_) if is_in_reach => Ok(in_order()),
            Err(reason) => Err(reason),
        }
    }

    /// The plays at the recorded sizes, if those show that the pipeline can be played in time.
    pub fn recorded(&self) -> Result<&[Outcome; 3], Unavailable> {
        let play = || {
            let queues = self.pipeline.iter().map(|&it| &self.run.log.queues[it]);
            let no_clock = self.run.log.lacks_times.then_some(NO_CLOCK);
            (no_clock.or(queues.clone().find_map(|it| it.flaw))).map_or(Ok(()), Err)?;
            let estimates = [Estimate::Least, Estimate::Likely, Estimate::Most];
            let plays = self.run.recorded[self.pipeline[0]]
                .get_or_init(|| estimates.map(|it| self.play(&self.recorded_sizes(), it)));
            let likely = &plays[Estimate::Likely as usize];
            let is_alike = queues.clone().any(|it| it.was_full) || {
                let (peak, real) = (likely.tallies[self.place()].peak, self.in_order(None).peak);
                let routes = self
                    .run
                    .log
                    .routes()
                    .filter(|it| it.queue as usize == self.index);
                let largest = routes.map(|it| it.size).max().unwrap_or(0);
                peak.abs_diff(real) <= (real / 4).saturating_add(largest.saturating_mul(2))
            };
            (is_alike && likely.end.is_some())
                .then_some(plays)
                .ok_or(NOT_A_PIPELINE)
        };
        *self.recorded.get_or_init(play)
    }

    fn recorded_sizes(&self) -> Vec<Option<u64>> {
        let size = |&index: &usize| {
            (self.run.log.queues[index].capacity).filter(|_| !self.run.loses_in_a_loop(index))
        };
        self.pipeline.iter().map(size).collect()
    }

    pub fn in_time(&self, size: u64, estimate: Estimate) -> Outcome {
        let mut sizes = self.recorded_sizes();
        sizes[self.place()] = Some(size);
        self.play(&sizes, estimate)
    }

    /// The most that it holds if no queue of the pipeline is ever full.
    pub fn unlimited_peak(&self) -> Result<u64, Unavailable> {
        self.recorded()?;
        let is_unknown =
            |&it: &usize| self.run.log.queues[it].was_full && self.run.loses_in_a_loop(it);
        if self.pipeline.iter().any(is_unknown) {
            return Err(LOOPS);
        }
        let outcome = self.play(&vec![None; self.pipeline.len()], Estimate::Likely);
        Ok(outcome.tallies[self.place()].peak)
    }

    /// Whether every thread is played under this estimate as under the likely one.
    pub fn is_as_likely(&self, estimate: Estimate) -> bool {
        let mut paces = self.run.plan().sources.iter().map(|it| it.pace);
        paces.all(|it| it.idle_from(estimate) == it.idle_from(Estimate::Likely))
    }

    pub fn play(&self, sizes: &[Option<u64>], estimate: Estimate) -> Outcome {
        let pipeline = Pipeline {
            plan: self.run.plan(),
            survey: &self.run.survey,
            queues: &self.pipeline,
            estimate,
            variation: &Variation::default(),
        };
        pipeline.play(sizes)
    }
}
