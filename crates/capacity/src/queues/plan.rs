//! What each thread has to do, apart from the time that it was idle or blocked.
//!
//! A *source* is a thread that makes its calls on its own. A consumer's calls and its work belong to
//! the message that it took last, so they go to whichever consumer takes that, and are lost with it.

use std::ops::Range;

use super::log::{Event, QueueLog};
use super::survey::Survey;
use crate::pace::Pace;
use scopestats_compute::random;
use scopestats_model::WhenFull;

/// Work that is so many times the usual for its kind is taken for a stall of the consumer.
const STALL: u64 = 8;

pub struct Source {
    pub first: Event,
    pub pace: Pace,
    pub longest_gap: u64,
}

/// Nanoseconds, which a float keeps exactly up to 16 ms and closely enough beyond.
#[derive(Clone, Copy)]
pub struct Cost {
    /// How long it lay in front of an idle consumer. It is NaN if the consumer was busy.
    wake: f32,
    /// From the consumer's last call for it until that could take another.
    work: f32,
}

impl Cost {
    #[inline]
    pub fn wake(self) -> Option<u64> {
        (!self.wake.is_nan()).then_some(self.wake as u64)
    }
}

pub struct Plan<'a> {
    pub log: &'a QueueLog,
    /// By event, its thread's next call. There is none if that is a take from another thread.
    next: Vec<Event>,
    pub sources: Vec<Source>,
    costs: Vec<Cost>,
    /// By consumer, the times at which it stalled. They stay where they were, since the messages that
    /// they came after may be lost, or be taken sooner, and the bursts that they met come as before.
    pub stalls: Vec<Vec<Range<u64>>>,
}

impl<'a> Plan<'a> {
    /// Unless it `keeps_stalls`, they are part of their messages' work.
    pub fn of(log: &'a QueueLog, survey: &Survey, events: &[Event], keeps_stalls: bool) -> Self {
        let usual = |message| Cost {
            wake: f32::NAN,
            work: survey.usual_work(log, message) as f32,
        };
        let mut plan = Self {
            log,
            next: vec![Event::NONE; 2 * log.messages.len()],
            sources: Vec::new(),
            costs: (0..log.messages.len()).map(usual).collect(),
            stalls: vec![Vec::new(); survey.consumers.len()],
        };
        plan.link(events);
        survey.each_take(log, events, |take| {
            let now = log.messages[take.message].take;
            let Some((previous, since)) = take.previous else {
                return;
            };
            let (all, usual) = (now.saturating_sub(since), survey.usual_work(log, previous));
            let loses = log.queues[log.queue_of(previous)].full != WhenFull::Wait;
            let work = if !take.was_busy {
                // It ran out of messages, so the trace does not show when the work ended.
                let ready = take.available.max(since + all.min(usual));
                plan.costs[take.woke_for].wake = now.saturating_sub(ready) as f32;
                all.min(usual)
            } else if keeps_stalls && loses && all / STALL > usual {
                plan.stalls[take.consumer].push(since + usual..now);
                usual
            } else {
                all
            };
            plan.costs[previous].work = work as f32;
        });
        plan
    }

    fn link(&mut self, events: &[Event]) {
        let log = self.log;
        let (mut latest, mut firsts) = (vec![Event::NONE; log.threads.len()], Vec::new());
        for &event in events {
            let route = log.route(event.message());
            let Some(thread) = route.caller(event) else {
                continue;
            };
            let latest = std::mem::replace(&mut latest[thread], event);
            if event.is_put() || log.queues[route.queue as usize].is_private {
                match self.next.get_mut(latest.index()) {
                    Some(next) => *next = event,
                    None => firsts.push(event),
                }
            }
        }
        let source = |first| {
            let calls = std::iter::successors(Some(first), |&it| self.next(it));
            let pairs = calls.clone().zip(calls.skip(1));
            let gaps = pairs.map(|(last, it)| log.start(it).saturating_sub(log.start(last)));
            Source {
                first,
                pace: Pace::of(gaps.clone()),
                longest_gap: gaps.max().unwrap_or(0),
            }
        };
        self.sources = firsts.into_iter().map(source).collect();
    }

    #[inline]
    pub fn next(&self, event: Event) -> Option<Event> {
        Some(self.next[event.index()]).filter(|&it| it != Event::NONE)
    }
}

/// How one play differs from the recording. The default does not.
#[derive(Default)]
pub struct Variation {
    /// By source, how much later it runs.
    pub delays: Vec<u64>,
    /// Each message has the work of the one that came so many after it, if that is of its kind.
    shift: usize,
    /// With this, each wake is drawn from those that were seen.
    seed: Option<u64>,
}

impl Variation {
    /// A run that is like the recorded one, and depends on the seed and the trial's number alone.
    pub fn random(plan: &Plan, seed: u64, trial: u64) -> Self {
        let mut pick = random::picker(seed, trial);
        // Threads that move in step do so in some trials, and drift apart in others.
        let closeness = pick(8);
        let delay = |it: &Source| (it.longest_gap >> closeness) / 1024 * pick(1024) as u64;
        Self {
            delays: plan.sources.iter().map(delay).collect(),
            shift: pick(plan.costs.len().max(1)),
            seed: Some(pick(1 << 30) as u64),
        }
    }

    #[inline]
    pub fn work(&self, plan: &Plan, survey: &Survey, message: usize) -> u64 {
        let other = (message + self.shift) % plan.costs.len();
        let is_alike = survey.kind(plan.log, other) == survey.kind(plan.log, message);
        plan.costs[if is_alike { other } else { message }].work as u64
    }

    /// How long a consumer needs before it takes `message`.
    #[inline]
    pub fn wake(&self, plan: &Plan, survey: &Survey, message: usize, was_idle: bool) -> u64 {
        let wakes = &survey.wakes[survey.stage_of[plan.log.queue_of(message)]];
        let drawn = |seed: u64| random::scramble(seed << 32 | message as u64) as usize;
        let index = self.seed.map_or(wakes.len() / 2, drawn);
        let other = || (wakes.get(index % wakes.len().max(1)).copied()).unwrap_or(0);
        match (plan.costs[message].wake(), self.seed) {
            (Some(own), None) => own,
            _ if was_idle => other(),
            _ => 0,
        }
    }
}
