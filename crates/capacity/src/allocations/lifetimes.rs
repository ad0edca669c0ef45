//! How long allocations live, as work for a pool of workers.
//!
//! A lifetime can't be replayed as it was recorded, since most of it may be time in a queue that a
//! smaller ring would have kept short. So it is split into the work and the wait for a worker.

use std::collections::BTreeSet;
use std::ops::Range;

use foldhash::HashMap;

use super::log::TailMove;
use super::{Recording, RingLog};
use crate::pace::{Estimate, Pace, median};
use scopestats_model::{ABSENT, Phase, Record};

/// When a task ended, and when its thread had ended the task before.
#[derive(Clone, Copy)]
struct Finish {
    ts: u64,
    free_since: u64,
    tid: u64,
}

/// The spans that stand for tasks: they have the task's id, and begin next to its record.
#[derive(Default)]
pub struct TaskSpans {
    /// Each thread's latest task or span begin, and the time of its latest span end.
    threads: HashMap<u64, (Option<(Phase, u64)>, u64)>,
    /// By id, the thread that began it.
    begun: HashMap<u64, u64>,
    finished: HashMap<u64, Finish>,
    repeats_ids: bool,
}

impl TaskSpans {
    pub fn follow(&mut self, record: &Record) {
        let other = match record.phase {
            _ if record.ts == ABSENT => return,
            Phase::Task => Phase::SpanBegin,
            Phase::SpanBegin | Phase::SpanEnd => Phase::Task,
            _ => return,
        };
        let (latest, free_since) = self.threads.entry(record.tid).or_default();
        if record.phase == Phase::SpanEnd {
            let finish = Finish {
                ts: record.ts,
                free_since: std::mem::replace(free_since, record.ts),
                tid: record.tid,
            };
            self.repeats_ids |= self.finished.insert(record.number, finish).is_some();
        } else if latest.replace((record.phase, record.number)) == Some((other, record.number)) {
            self.begun.insert(record.number, record.tid);
        }
    }

    /// The threads that ended the log's tasks, if its spans show that.
    pub fn workers(&self, log: &RingLog) -> Option<Vec<u64>> {
        Some(self.on_workers(log)?.1)
    }

    /// `None` unless each of the log's tasks has a span that another thread ended.
    fn on_workers(&self, log: &RingLog) -> Option<(Vec<u64>, Vec<u64>)> {
        let mut workers = BTreeSet::new();
        let work = log.steps.iter().map(|step| {
            let (submitter, finish) = (self.begun.get(&step.task)?, self.finished.get(&step.task)?);
            workers.insert(finish.tid);
            (finish.tid != *submitter && !self.repeats_ids)
                .then(|| finish.ts.saturating_sub(finish.free_since.max(step.ts)))
        });
        Some((work.collect::<Option<_>>()?, Vec::from_iter(workers)))
    }
}

/// A ring's timing in nanoseconds. The lists have an entry for each step.
#[derive(Clone, PartialEq)]
pub struct Lifetimes {
    /// The time since the allocation before, less any recorded wait.
    pub gaps: Vec<u64>,
    /// Gaps at least this long are idle time.
    pub idle_from: u64,
    pub work: Vec<u64>,
    /// The threads that did the work, in order. If they are unknown, one worker stands for them.
    pub workers: Vec<u64>,
    /// Nothing lives shorter than this.
    pub latency: u64,
}

impl Lifetimes {
    pub fn of(
        log: &RingLog,
        recording: &Recording,
        estimate: Estimate,
    ) -> Result<Self, &'static str> {
        if log.steps.iter().any(|step| step.ts == ABSENT) {
            return Err("the trace has no timestamps");
        }
        let (work, workers, latency) = match recording.spans.on_workers(log) {
            Some((work, workers)) => (work, workers, 0),
            None => (from_the_tail(log, estimate).map(|(work, least)| (work, Vec::new(), least)))
                .ok_or(
                "no record shows a release; end a span with the task's id when each task is done",
            )?,
        };
        let times: Vec<_> = log.steps.iter().map(|step| step.ts).collect();
        let (gaps, idle_from) = Self::gaps(&times, log.waits.iter(), estimate);
        Ok(Self {
            gaps,
            idle_from,
            work,
            workers,
            latency,
        })
    }

    /// The `gaps` and `idle_from` of a thread that allocated at `times`.
    pub fn gaps<'a>(
        times: &[u64],
        waits: impl Iterator<Item = &'a (u64, u64)>,
        estimate: Estimate,
    ) -> (Vec<u64>, u64) {
        let befores = times.first().into_iter().chain(times);
        let recorded = (times.iter().zip(befores)).map(|(it, last)| it.saturating_sub(*last));
        let idle_from = Pace::of(recorded.clone()).idle_from(estimate);
        let mut gaps: Vec<_> = recorded.clone().collect();
        for &(ts, ns) in waits {
            // A host may record the wait just before the allocation, or just after it.
            let next = times.partition_point(|&it| it < ts);
            let came_after = next > 0 && ts.saturating_sub(times[next - 1]) < ns;
            if let Some(gap) = gaps.get_mut(next - usize::from(came_after)) {
                *gap = gap.saturating_sub(ns);
            }
        }
        // A thread that had not waited would have slept that much longer.
        let mut saved = 0u64;
        for (gap, recorded) in gaps.iter_mut().zip(recorded) {
            let own = recorded - *gap;
            if *gap >= idle_from {
                *gap = gap.saturating_add(std::mem::take(&mut saved));
            }
            saved = saved.saturating_add(own);
        }
        (gaps, idle_from)
    }
}

/// Each move of the tail, with the steps that it released.
fn released(log: &RingLog) -> impl Iterator<Item = (&TailMove, Range<usize>)> {
    let mut next = 0;
    let timed = log.releases.iter().filter(|it| it.by != ABSENT);
    timed.filter_map(move |it| {
        let steps = log.steps[next..].iter();
        let first = next;
        next += steps.take_while(|step| step.head <= it.tail).count();
        (next > first).then_some((it, first..next))
    })
}

/// The work of each step, and the shortest life. The tail is seen only at records, so a release that
/// came while the thread slept may have come at any time in that sleep.
fn from_the_tail(log: &RingLog, estimate: Estimate) -> Option<(Vec<u64>, u64)> {
    // If it left a block that could have gone too, the worker was busy until the move was seen.
    let is_busy = |moved: &TailMove, next: usize| {
        let is_held = moved.oldest_open.is_some_and(|it| it as usize <= next);
        let was_there = log.steps.get(next).is_some_and(|it| it.ts <= moved.after);
        was_there && (log.releases_early || !is_held)
    };
    let pairs = released(log).zip(released(log).skip(1));
    let paces = pairs.filter_map(|((last, _), (moved, steps))| {
        let each = moved.by.saturating_sub(last.by) / steps.len() as u64;
        (is_busy(last, steps.start) && is_busy(moved, steps.end)).then_some(each)
    });
    let usual = median(paces.collect()).unwrap_or(0);

    let (mut work, mut free_since, mut latency) = (Vec::new(), 0, u64::MAX);
    for (moved, steps) in released(log) {
        let is_busy = is_busy(moved, steps.end);
        for index in steps.clone() {
            let ts = log.steps[index].ts;
            let start = ts.max(free_since);
            let share = moved.by.saturating_sub(start) / (steps.end - index) as u64;
            let earliest = moved.after.max(start);
            free_since = match estimate {
                Estimate::Least => earliest,
                Estimate::Likely if is_busy => earliest.max(start + share),
                Estimate::Likely => earliest.max(start + share.min(usual)),
                Estimate::Most => moved.by.max(start),
            };
            work.push(free_since - start);
            latency = latency.min(free_since - ts);
        }
    }
    // Allocations whose release was never seen are taken to be like the rest.
    let total = work.iter().copied().fold(0, u64::saturating_add);
    work.resize(log.steps.len(), total.checked_div(work.len() as u64)?);
    Some((work, latency))
}
