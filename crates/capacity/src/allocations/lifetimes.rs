//! How long allocations live, as work for a pool of workers.
//!
//! A lifetime can't be replayed as it was recorded, since most of it may be time in a queue that a
//! smaller ring would have kept short. So it is split into the work and the wait for a worker.

use foldhash::{HashMap, HashSet};

use super::{Recording, RingLog};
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
pub(super) struct TaskSpans {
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

    /// `None` unless each of the log's tasks has a span that another thread ended.
    fn on_workers(&self, log: &RingLog) -> Option<(Vec<u64>, usize)> {
        let mut workers = HashSet::default();
        let work = log.steps.iter().map(|step| {
            let (submitter, finish) = (self.begun.get(&step.task)?, self.finished.get(&step.task)?);
            workers.insert(finish.tid);
            (finish.tid != *submitter && !self.repeats_ids)
                .then(|| finish.ts.saturating_sub(finish.free_since.max(step.ts)))
        });
        Some((work.collect::<Option<_>>()?, workers.len()))
    }
}

/// A ring's timing in nanoseconds. The lists have an entry for each step.
#[derive(Clone)]
pub struct Lifetimes {
    /// The time since the allocation before.
    pub gaps: Vec<u64>,
    pub work: Vec<u64>,
    pub workers: usize,
    /// Nothing lives shorter than this.
    pub latency: u64,
}

impl Lifetimes {
    pub fn of(log: &RingLog, recording: &Recording) -> Result<Self, &'static str> {
        if log.steps.iter().any(|step| step.ts == ABSENT) {
            return Err("the trace has no timestamps");
        }
        let befores = log.steps.first().into_iter().chain(&log.steps);
        let gaps = (log.steps.iter().zip(befores)).map(|(it, last)| it.ts.saturating_sub(last.ts));
        let (work, workers, latency) = match recording.spans.on_workers(log) {
            Some((work, workers)) => (work, workers, 0),
            None => from_the_tail(log).map(|(work, latency)| (work, 1, latency)).ok_or(
                "no record shows a release; end a span with the task's id when each task is done",
            )?,
        };
        Ok(Self {
            gaps: gaps.collect(),
            work,
            workers,
            latency,
        })
    }
}

/// The tail shows only how fast releases follow each other, and how soon one can come.
fn from_the_tail(log: &RingLog) -> Option<(Vec<u64>, u64)> {
    let mut releases = log.releases.iter().filter(|it| it.1 != ABSENT).peekable();
    let (mut work, mut free_since, mut latency) = (Vec::new(), 0, u64::MAX);
    for step in &log.steps {
        while releases.next_if(|(tail, _)| *tail < step.head).is_some() {}
        let Some(&&(_, ts)) = releases.peek() else {
            break;
        };
        work.push(ts.saturating_sub(step.ts.max(free_since)));
        (free_since, latency) = (ts, latency.min(ts.saturating_sub(step.ts)));
    }
    // Allocations whose release was never seen are taken to be like the rest.
    let total = work.iter().copied().fold(0, u64::saturating_add);
    work.resize(log.steps.len(), total.checked_div(work.len() as u64)?);
    Some((work, latency))
}
