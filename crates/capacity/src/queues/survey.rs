//! Who feeds and empties each queue, and what its messages usually cost.

use std::collections::BTreeSet;

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::log::{Event, QueueLog, Route};
use crate::pace::median;
use scopestats_compute::random::scramble;
use scopestats_model::SortRows;

/// A usual time is the median of at most this many.
const SAMPLES: usize = 1 << 10;

/// Sets that can be joined, each of which is named by one of its members.
struct Sets(Vec<usize>);

impl Sets {
    fn new(count: usize) -> Self {
        Self((0..count).collect())
    }

    fn name(&mut self, mut member: usize) -> usize {
        while self.0[member] != member {
            self.0[member] = self.0[self.0[member]];
            member = self.0[member];
        }
        member
    }

    fn join(&mut self, one: usize, other: usize) {
        let (one, other) = (self.name(one), self.name(other));
        self.0[one.max(other)] = one.min(other);
    }

    fn names(mut self) -> Vec<usize> {
        (0..self.0.len()).map(|it| self.name(it)).collect()
    }
}

/// An even sample of any number of times.
#[derive(Clone, Default)]
struct Sample {
    times: Vec<u64>,
    seen: u64,
}

impl Sample {
    fn add(&mut self, time: u64) {
        self.seen += 1;
        if self.times.len() < SAMPLES {
            self.times.push(time);
        } else if let Some(it) = (self.times).get_mut((scramble(self.seen) % self.seen) as usize) {
            *it = time;
        }
    }
}

/// One consumer. Threads that follow each other in the same job count as one.
#[derive(Clone, Copy)]
pub struct Consumer {
    /// The first of the queues that it, and those beside it, take from.
    pub stage: usize,
    /// Its first take.
    pub start: u64,
}

/// A take, as its consumer came to it.
pub struct Take {
    pub message: usize,
    pub consumer: usize,
    /// Its message before, and the time of its last call for that one.
    pub previous: Option<(usize, u64)>,
    /// The queue has not been empty since that call, so all the time since then was work.
    pub was_busy: bool,
    /// When the message could first have been taken.
    pub available: u64,
    /// The message that was the oldest then. The recording may have lost it before the take.
    pub woke_for: usize,
}

pub struct Survey {
    /// By queue, the first queue that it shares a consumer with.
    pub stage_of: Vec<usize>,
    /// By queue, the first queue that it shares any thread with, however indirectly.
    pub pipeline_of: Vec<usize>,
    /// By queue, the queues that its consumers put into.
    feeds: Vec<IndexSet<usize, FixedState>>,
    pub consumers: Vec<Consumer>,
    consumer_of_thread: Vec<usize>,
    /// Messages are of one kind if they have the same queue and site, and about the same size.
    kind_of_route: Vec<usize>,
    /// By kind, the work after a consumer's last call for a message.
    usual_work: Vec<u64>,
    /// By queue, the least and the most of those that were seen.
    work_range: Vec<Option<(u64, u64)>>,
    /// By stage, a sorted sample of how long an idle consumer took to get a message.
    pub wakes: Vec<Vec<u64>>,
}

impl Survey {
    /// `events` are the log's, in the order of their times.
    pub fn of(log: &QueueLog, events: &[Event]) -> Self {
        let mut survey = Self::of_threads(log, events);
        let mut kinds = IndexSet::<_, FixedState>::default();
        let kind = |it: &Route| {
            (kinds.insert_full((it.queue as usize, it.site, it.size.max(1).ilog2()))).0
        };
        survey.kind_of_route = log.routes().map(kind).collect();

        let mut by_queue = vec![Sample::default(); log.queues.len()];
        let (mut by_kind, mut wakes) = (vec![Sample::default(); kinds.len()], by_queue.clone());
        survey.each_take(log, events, |take| {
            if let Some((previous, since)) = take.previous.filter(|_| take.was_busy) {
                let work = log.messages[take.message].take.saturating_sub(since);
                by_kind[survey.kind(log, previous)].add(work);
                by_queue[log.queue_of(previous)].add(work);
            }
        });
        let usual = |sample: Sample| median(sample.times).unwrap_or(0);
        let by_queue: Vec<_> = by_queue.into_iter().map(usual).collect();
        for (&(queue, ..), sample) in kinds.iter().zip(by_kind) {
            let seen = median(sample.times);
            if let Some(work) = seen {
                let (least, most) = survey.work_range[queue].unwrap_or((work, work));
                survey.work_range[queue] = Some((least.min(work), most.max(work)));
            }
            survey.usual_work.push(seen.unwrap_or(by_queue[queue]));
        }
        survey.each_take(log, events, |take| {
            let done = |(previous, since): (_, u64)| since + survey.usual_work(log, previous);
            if !take.was_busy && take.previous.is_some_and(|it| done(it) <= take.available) {
                let wake = log.messages[take.message].take - take.available;
                wakes[survey.consumers[take.consumer].stage].add(wake);
            }
        });
        survey.wakes = wakes.into_iter().map(|it| it.times).collect();
        survey.wakes.iter_mut().for_each(|it| it.sort_unstable());
        survey
    }

    fn of_threads(log: &QueueLog, events: &[Event]) -> Self {
        let (queues, threads) = (log.queues.len(), log.threads.len());
        let (mut stages, mut pipelines) = (Sets::new(queues), Sets::new(queues));
        let mut feeds = vec![IndexSet::default(); queues];
        // By thread: the queue of its latest call, and of its latest take with the span of its takes.
        let (mut used, mut took) = (vec![None; threads], vec![None; threads]);
        for &event in events {
            let (route, now) = (log.route(event.message()), log.time(event));
            let queue = route.queue as usize;
            let Some(thread) = route.caller(event) else {
                continue;
            };
            pipelines.join(queue, used[thread].replace(queue).unwrap_or(queue));
            match &mut took[thread] {
                Some((from, _, last)) if event.is_put() => {
                    IndexSet::insert(&mut feeds[*from], queue);
                    *last = now;
                }
                _ if event.is_put() || log.queues[queue].is_private => {}
                took => {
                    let (from, first, _) = took.unwrap_or((queue, now, now));
                    stages.join(from, queue);
                    *took = Some((queue, first, now));
                }
            }
        }
        let stage_of = stages.names();
        let mut takers: Vec<_> = (took.into_iter().enumerate())
            .filter_map(|(thread, took)| Some((thread, took?)))
            .collect();
        takers.sort_rows_by_key(|(_, (_, first, _))| *first);
        let (mut consumers, mut consumer_of_thread) = (Vec::new(), vec![usize::MAX; threads]);
        // By stage, its consumers in the order of their last calls.
        let mut ends = vec![BTreeSet::<(u64, usize)>::new(); queues];
        for (thread, (queue, start, last)) in takers {
            let (stage, ends) = (stage_of[queue], &mut ends[stage_of[queue]]);
            let has_ended = ends.first().is_some_and(|it| it.0 < start);
            let consumer = match has_ended.then(|| ends.pop_first()).flatten() {
                Some((_, consumer)) => consumer,
                None => {
                    consumers.push(Consumer { stage, start });
                    consumers.len() - 1
                }
            };
            ends.insert((last, consumer));
            consumer_of_thread[thread] = consumer;
        }
        Self {
            stage_of,
            pipeline_of: pipelines.names(),
            feeds,
            consumers,
            consumer_of_thread,
            kind_of_route: Vec::new(),
            usual_work: Vec::new(),
            work_range: vec![None; queues],
            wakes: Vec::new(),
        }
    }

    /// Tells of each take by another thread than the one that put the message.
    pub fn each_take(&self, log: &QueueLog, events: &[Event], mut tell: impl FnMut(Take)) {
        // By queue, how many messages it has, and the put since which it has had any.
        let mut filled = vec![(0u64, 0); log.queues.len()];
        let mut latest_take = vec![0; log.queues.len()];
        let mut latest = vec![None::<(usize, u64)>; self.consumers.len()];
        let mut has_taken = vec![false; log.threads.len()];
        for &event in events {
            let (message, now) = (event.message(), log.time(event));
            let route = log.route(message);
            let queue = route.queue as usize;
            let (count, first) = &mut filled[queue];
            if event.is_put() || log.queues[queue].is_private {
                let thread = route.thread as usize;
                if has_taken[thread]
                    && let Some((_, last_call)) = &mut latest[self.consumer_of_thread[thread]]
                {
                    *last_call = now;
                }
                if event.is_put() && !route.was_refused() {
                    *first = if *count == 0 { message } else { *first };
                    *count += 1;
                }
                continue;
            }
            *count -= 1;
            let Some(thread) = route.taker() else {
                continue;
            };
            has_taken[thread] = true;
            let consumer = self.consumer_of_thread[thread];
            let previous = latest[consumer].replace((message, now));
            let before = std::mem::replace(&mut latest_take[self.stage_of[queue]], now);
            let since = log.messages[*first].put;
            tell(Take {
                message,
                consumer,
                previous,
                was_busy: previous.is_some_and(|(_, last_call)| since <= last_call),
                available: before.max(since),
                woke_for: if before < since { *first } else { message },
            });
        }
    }

    #[inline]
    pub fn kind(&self, log: &QueueLog, message: usize) -> usize {
        self.kind_of_route[log.route_index(message)]
    }

    pub fn usual_work(&self, log: &QueueLog, message: usize) -> u64 {
        self.usual_work[self.kind(log, message)]
    }

    /// Whether no kind of message usually takes twice as long as another.
    pub fn costs_alike(&self, queue: usize) -> bool {
        self.work_range[queue].is_none_or(|(least, most)| most / 2 <= least)
    }

    /// The queues that the messages of this one lead to. It is among them if they come back to it.
    pub fn downstream(&self, queue: usize) -> IndexSet<usize, FixedState> {
        let (mut found, mut next) = (self.feeds[queue].clone(), 0);
        while let Some(&queue) = found.get_index(next) {
            found.extend(&self.feeds[queue]);
            next += 1;
        }
        found
    }
}
