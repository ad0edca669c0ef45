//! Plays the queues of one pipeline in time, as a discrete-event simulation of their threads.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use foldhash::HashMap;

use super::held::{Held, Tally};
use super::log::Event;
use super::plan::{Plan, Variation};
use super::survey::Survey;
use crate::pace::{Estimate, after_gap};
use scopestats_model::WhenFull;

/// The queues that share threads, and how their threads are to be played.
#[derive(Clone, Copy)]
pub struct Pipeline<'a> {
    pub plan: &'a Plan<'a>,
    pub survey: &'a Survey,
    /// In rising order.
    pub queues: &'a [usize],
    pub estimate: Estimate,
    pub variation: &'a Variation,
}

pub struct Outcome {
    /// For each of the pipeline's queues.
    pub tallies: Vec<Tally>,
    /// When the last thread was done. `None` if some wait for ever.
    pub end: Option<u64>,
}

#[derive(Clone, Copy)]
enum Step {
    Call(Event),
    /// It looks for a message.
    Look,
    /// It has woken, and takes one.
    Take,
}

struct Thread {
    step: Step,
    /// A source's gaps are idle time from this length on, and end so much later than they did.
    idle_from: u64,
    delay: u64,
    consumer: Option<usize>,
    /// What a consumer still has to do after its calls for a message.
    work: u64,
    /// How many of its stalls are over.
    stalls: usize,
}

struct Queue {
    held: Held,
    /// The threads that wait for room, each with its message and the start of its wait.
    waiting: VecDeque<(usize, usize, u64)>,
    /// The index of its stage.
    stage: usize,
}

/// Queues that share consumers.
#[derive(Default)]
struct Stage {
    queues: Vec<usize>,
    idle: VecDeque<usize>,
    /// A consumer is on its way to the oldest message.
    is_waking: bool,
}

struct Play<'a> {
    of: Pipeline<'a>,
    now: u64,
    /// When each thread that is not idle or blocked makes its next step.
    agenda: BinaryHeap<Reverse<(u64, usize)>>,
    threads: Vec<Thread>,
    queues: Vec<Queue>,
    stages: Vec<Stage>,
    /// For the blocks that their own thread frees. `None` if that came first.
    tickets: HashMap<usize, Option<u32>>,
}

impl Pipeline<'_> {
    /// `sizes` has one for each queue. A queue without one is never full.
    pub fn play(self, sizes: &[Option<u64>]) -> Outcome {
        let mut play = Play::new(self, sizes);
        while let Some(Reverse((now, thread))) = play.agenda.pop() {
            play.now = now;
            match play.threads[thread].step {
                Step::Call(event) if event.is_put() => play.put(thread, event.message()),
                Step::Call(event) => {
                    play.free_own(event.message());
                    play.go_on(thread, event);
                }
                Step::Look => play.look(thread, false),
                Step::Take => play.take(thread),
            }
        }
        let is_done = play.queues.iter().all(|it| it.waiting.is_empty());
        Outcome {
            tallies: play.queues.iter().map(|it| it.held.tally).collect(),
            end: is_done.then_some(play.now),
        }
    }

    #[inline]
    fn index(&self, queue: usize) -> Option<usize> {
        self.queues.binary_search(&queue).ok()
    }
}

impl<'a> Play<'a> {
    fn new(of: Pipeline<'a>, sizes: &[Option<u64>]) -> Self {
        let (log, survey) = (of.plan.log, of.survey);
        let mut play = Self {
            of,
            now: 0,
            agenda: BinaryHeap::new(),
            threads: Vec::new(),
            queues: Vec::new(),
            stages: of.queues.iter().map(|_| Stage::default()).collect(),
            tickets: HashMap::default(),
        };
        for (index, (&queue, &size)) in of.queues.iter().zip(sizes).enumerate() {
            let stage = of.index(survey.stage_of[queue]).unwrap_or(index);
            play.stages[stage].queues.push(index);
            play.queues.push(Queue {
                held: Held::new(&log.queues[queue].rules, size),
                waiting: VecDeque::new(),
                stage,
            });
        }
        let thread = |step| Thread {
            step,
            idle_from: u64::MAX,
            delay: 0,
            consumer: None,
            work: 0,
            stalls: 0,
        };
        let mut start = |at, thread| {
            play.agenda.push(Reverse((at, play.threads.len())));
            play.threads.push(thread);
        };
        // Consumers come first, so that of a take and a put at one time, the take does.
        for (index, it) in survey.consumers.iter().enumerate() {
            if of.index(it.stage).is_some() {
                let consumer = Thread {
                    consumer: Some(index),
                    ..thread(Step::Look)
                };
                start(it.start, consumer);
            }
        }
        for (index, it) in of.plan.sources.iter().enumerate() {
            if of.index(log.queue_of(it.first.message())).is_some() {
                let source = Thread {
                    idle_from: it.pace.idle_from(of.estimate),
                    delay: of.variation.delays.get(index).copied().unwrap_or(0),
                    ..thread(Step::Call(it.first))
                };
                start(log.start(it.first) + source.delay, source);
            }
        }
        play
    }

    #[inline]
    fn queue_of(&self, message: usize) -> usize {
        (self.of.index(self.of.plan.log.queue_of(message))).unwrap_or(0)
    }

    #[inline]
    fn schedule(&mut self, thread: usize, at: u64, step: Step) {
        self.threads[thread].step = step;
        self.agenda.push(Reverse((at, thread)));
    }

    /// Sends a thread on from the call that it has just made.
    fn go_on(&mut self, thread: usize, done: Event) {
        let (log, it) = (self.of.plan.log, &self.threads[thread]);
        if let Some(next) = self.of.plan.next(done) {
            let (due, last) = (log.start(next), log.time(done));
            let at = after_gap(
                self.now,
                due.saturating_sub(last),
                due + it.delay,
                it.idle_from,
            );
            self.schedule(thread, at, Step::Call(next));
        } else if it.consumer.is_some() {
            self.schedule(thread, self.now.saturating_add(it.work), Step::Look);
        }
    }

    fn put(&mut self, thread: usize, message: usize) {
        let (log, index) = (self.of.plan.log, self.queue_of(message));
        let (size, queue) = (log.route(message).size, &mut self.queues[index]);
        let mut lost = Vec::new();
        let ticket = match log.queues[self.of.queues[index]].full {
            WhenFull::Wait => {
                let is_first = queue.waiting.is_empty();
                let Some(ticket) = is_first.then(|| queue.held.admit(message, size)).flatten()
                else {
                    return queue.waiting.push_back((thread, message, self.now));
                };
                Some(ticket)
            }
            full => (queue.held).offer(message, size, full, |it| {
                lost.extend(self.of.plan.next(Event::take(it)));
            }),
        };
        // What a lost message would have freed is not held for ever.
        let plan = self.of.plan;
        let calls = |first| std::iter::successors(Some(first), |&it| plan.next(it));
        for free in lost.into_iter().flat_map(calls).filter(|it| !it.is_put()) {
            self.free_own(free.message());
        }
        self.have_put(thread, message, ticket);
    }

    fn have_put(&mut self, thread: usize, message: usize, ticket: Option<u32>) {
        let index = self.queue_of(message);
        if !self.of.plan.log.queues[self.of.queues[index]].is_private {
            self.wake_one(self.queues[index].stage);
        } else if let Some(ticket) = ticket {
            match self.tickets.remove(&message) {
                Some(_) => self.queues[index].held.take(ticket),
                None => _ = self.tickets.insert(message, Some(ticket)),
            }
        }
        self.go_on(thread, Event::put(message));
    }

    fn free_own(&mut self, message: usize) {
        let index = self.queue_of(message);
        match self.tickets.remove(&message).flatten() {
            Some(ticket) => self.queues[index].held.take(ticket),
            None => _ = self.tickets.insert(message, None),
        }
        self.admit_waiting(index);
    }

    fn admit_waiting(&mut self, index: usize) {
        while let Some(&(thread, message, since)) = self.queues[index].waiting.front() {
            let queue = &mut self.queues[index];
            let size = self.of.plan.log.route(message).size;
            let Some(ticket) = queue.held.admit(message, size) else {
                return;
            };
            queue.waiting.pop_front();
            let (tally, waited) = (&mut queue.held.tally, self.now - since);
            tally.waits += u64::from(waited > 0);
            tally.waited_ns = tally.waited_ns.saturating_add(waited);
            self.have_put(thread, message, Some(ticket));
        }
    }

    fn stage_of(&self, thread: usize) -> usize {
        let consumer = self.threads[thread].consumer.unwrap_or(0);
        (self.of.index(self.of.survey.consumers[consumer].stage)).unwrap_or(0)
    }

    /// Of the oldest message in each of the stage's queues, the one that the recording took first.
    fn oldest(&self, stage: usize) -> Option<usize> {
        let queues = self.stages[stage].queues.iter();
        let messages = queues.filter_map(|&it| self.queues[it].held.oldest());
        messages.min_by_key(|&it| self.of.plan.log.messages[it].take)
    }

    fn wake_one(&mut self, stage: usize) {
        let can_wake = !self.stages[stage].is_waking && self.oldest(stage).is_some();
        if can_wake && let Some(thread) = self.stages[stage].idle.pop_front() {
            self.look(thread, true);
        }
    }

    fn look(&mut self, thread: usize, was_idle: bool) {
        if let Some(end) = self.stall(thread) {
            self.schedule(thread, end, Step::Look);
            return self.wake_one(self.stage_of(thread));
        }
        let (stage, of) = (self.stage_of(thread), self.of);
        let Some(message) = self.oldest(stage).filter(|_| !self.stages[stage].is_waking) else {
            return self.stages[stage].idle.push_back(thread);
        };
        match (of.variation).wake(of.plan, of.survey, message, was_idle) {
            0 if !was_idle => self.take(thread),
            wake => {
                self.stages[stage].is_waking = true;
                self.schedule(thread, self.now.saturating_add(wake), Step::Take);
            }
        }
    }

    /// The end of the stall that the consumer is in.
    fn stall(&mut self, thread: usize) -> Option<u64> {
        let it = &mut self.threads[thread];
        let stalls = &self.of.plan.stalls[it.consumer?][it.stalls..];
        let over = stalls.iter().take_while(|it| it.end <= self.now).count();
        it.stalls += over;
        Some(stalls.get(over).filter(|it| it.start <= self.now)?.end)
    }

    fn take(&mut self, thread: usize) {
        let (stage, of) = (self.stage_of(thread), self.of);
        self.stages[stage].is_waking = false;
        let Some(message) = self.oldest(stage) else {
            return self.stages[stage].idle.push_back(thread);
        };
        let index = self.queue_of(message);
        self.queues[index].held.take_oldest();
        self.threads[thread].work = of.variation.work(of.plan, of.survey, message);
        self.go_on(thread, Event::take(message));
        self.admit_waiting(index);
        self.wake_one(stage);
    }
}
