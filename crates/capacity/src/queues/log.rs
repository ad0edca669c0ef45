//! A run's messages: when each was put into its queue and taken out, and by which threads.

use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexSet;

use scopestats_analysis::ledger::{Call, Change, InstanceId, Ledger};
use scopestats_model::{
    ABSENT, AllocatorKind, Catalog, PoolOp, Record, Rules, Run, SiteId, WhenFull, present,
};

/// So many messages fit, since an [`Event`] has 32 bits.
const MOST_MESSAGES: usize = (1 << 31) - 1;

/// A queue's times rise strictly, so they also give the order of its calls, even with no clock.
#[derive(Clone, Copy)]
pub struct Message {
    pub put: u64,
    /// When it left the queue, or [`ABSENT`].
    pub take: u64,
    origin: u32,
    /// A thread, or one of the constants.
    taker: u32,
}

impl Message {
    const NOBODY: u32 = u32::MAX;
    const REFUSED: u32 = u32::MAX - 1;

    /// `None` if it was lost, or stayed in the queue.
    #[inline]
    pub fn taker(&self) -> Option<usize> {
        (self.taker < Self::REFUSED).then_some(self.taker as usize)
    }

    /// It never got into the recorded queue.
    pub fn was_refused(&self) -> bool {
        self.taker == Self::REFUSED
    }
}

/// What many messages have in common.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub struct Origin {
    pub queue: u32,
    pub thread: u32,
    pub site: SiteId,
    pub size: u64,
}

/// The put or the take of a message.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Event(u32);

impl Event {
    pub const NONE: Self = Self(u32::MAX);

    pub fn put(message: usize) -> Self {
        Self(2 * message as u32)
    }

    pub fn take(message: usize) -> Self {
        Self(2 * message as u32 + 1)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub fn message(self) -> usize {
        self.index() / 2
    }

    pub fn is_put(self) -> bool {
        self.0 & 1 == 0
    }
}

pub struct Queue {
    pub id: InstanceId,
    pub rules: Rules,
    pub full: WhenFull,
    /// The size that it had throughout the run.
    pub capacity: Option<u64>,
    /// The recording has a failure or a wait.
    pub was_full: bool,
    pub has_waits: bool,
    /// Each block was freed by the thread that allocated it.
    pub is_private: bool,
    /// Why it can't be played.
    pub flaw: Option<&'static str>,
}

#[derive(Default)]
pub struct QueueLog {
    pub queues: Vec<Queue>,
    pub messages: Vec<Message>,
    origins: IndexSet<Origin, FixedState>,
    /// By message, the recorded waits before it was put.
    waits: Vec<(u32, u64)>,
    /// Each thread's id.
    pub threads: IndexSet<u64, FixedState>,
    pub lacks_times: bool,
}

impl QueueLog {
    #[inline]
    pub fn origin(&self, message: usize) -> &Origin {
        &self.origins[self.origin_index(message)]
    }

    #[inline]
    pub fn origin_index(&self, message: usize) -> usize {
        self.messages[message].origin as usize
    }

    pub fn origins(&self) -> impl ExactSizeIterator<Item = &Origin> {
        self.origins.iter()
    }

    #[inline]
    pub fn queue_of(&self, message: usize) -> usize {
        self.origin(message).queue as usize
    }

    #[inline]
    pub fn time(&self, event: Event) -> u64 {
        let message = &self.messages[event.message()];
        if event.is_put() {
            message.put
        } else {
            message.take
        }
    }

    /// When the call began, which for a put that waited is before its record.
    #[inline]
    pub fn start(&self, event: Event) -> u64 {
        let wait = (self.waits).binary_search_by_key(&event.0, |it| Event::put(it.0 as usize).0);
        (self.time(event)).saturating_sub(wait.map_or(0, |index| self.waits[index].1))
    }

    /// A queue that this thread takes other threads' messages from.
    pub fn emptied_by(&self, tid: u64) -> Option<&Queue> {
        let thread = self.threads.get_index_of(&tid);
        let messages = self.messages.iter().enumerate();
        let taken = messages.filter(|(_, it)| thread.is_some() && it.taker() == thread);
        (taken.map(|it| &self.queues[self.queue_of(it.0)])).find(|it| !it.is_private)
    }

    /// All events, in the order of their times.
    pub fn events(&self) -> Vec<Event> {
        let both = (0..self.messages.len()).flat_map(|it| [Event::put(it), Event::take(it)]);
        let mut events = Vec::with_capacity(2 * self.messages.len());
        events.extend(both.filter(|&it| self.time(it) != ABSENT));
        events.sort_unstable_by_key(|&it| (self.time(it), it.is_put(), it.0));
        events
    }
}

/// What one queue's latest calls leave open.
#[derive(Default)]
struct Reading {
    /// Its index in the log, from its first call on.
    queue: Option<usize>,
    /// The rule under which it was recorded.
    evicts: bool,
    latest: u64,
    /// The latest call, its thread and its message.
    previous: Option<(PoolOp, u64, usize)>,
    /// The thread whose next free makes room, and takes nothing.
    evicting: Option<u64>,
    /// By thread, the waits that belong to its next message.
    waits: HashMap<u64, u64>,
}

/// Reads the pools that have a rule for when they are full. Others cost it nothing.
#[derive(Default)]
pub struct QueueReader {
    /// The resource that the flags are for, if not all.
    resource: Option<String>,
    flags: Rules,
    /// Reads the other pools too, as if a full one failed.
    reads_all: bool,
    run: Option<Run>,
    /// By resource, once it has been seen: its declared rules, and those to play it under.
    rules: Vec<Option<Option<(Rules, Rules)>>>,
    ledger: Ledger<u32, Reading>,
    ids: IndexSet<InstanceId, FixedState>,
    /// Each thread's latest time, which is made to rise strictly.
    clocks: HashMap<u64, u64>,
    log: QueueLog,
}

impl QueueReader {
    pub fn new(resource: Option<String>, flags: Rules, reads_all: bool) -> Self {
        Self {
            resource,
            flags,
            reads_all,
            ..Self::default()
        }
    }

    /// Forgets the run before.
    pub fn start_run(&mut self, run: &Run) {
        *self = Self {
            run: Some(run.clone()),
            ..Self::new(self.resource.take(), self.flags, self.reads_all)
        };
    }

    fn rules_of(&self, resource: u16, catalog: &Catalog) -> Option<(Rules, Rules)> {
        let resource = catalog.resource(resource.into());
        let meta = self.run.as_ref().and_then(|it| it.meta.as_ref());
        let declared = meta.map(|it| it.rules(&resource.name)).unwrap_or_default();
        let is_chosen = (self.resource.as_ref()).is_none_or(|it| *it == resource.name);
        let rules = match is_chosen {
            true => self.flags.or(declared),
            false => declared,
        };
        // A heap that fails is sized by its first failure, which needs no times.
        let is_heap = !matches!(
            rules.allocator,
            None | Some(AllocatorKind::Slots | AllocatorKind::Contiguous)
        );
        let is_queue = rules
            .full
            .is_some_and(|it| it != WhenFull::Fail || !is_heap);
        let is_pool = resource.kind == scopestats_model::Kind::Pool;
        (is_pool && (is_queue || (is_chosen && self.reads_all))).then_some((declared, rules))
    }

    /// Takes a pool record.
    #[inline]
    pub fn record(&mut self, record: &Record, catalog: &Catalog) {
        let resource = usize::from(record.resource);
        if self.rules.len() <= resource {
            self.rules.resize(resource + 1, None);
        }
        if self.rules[resource].is_none() {
            self.rules[resource] = Some(self.rules_of(record.resource, catalog));
        }
        if let Some(Some(rules)) = self.rules[resource] {
            self.add(record, rules);
        }
    }

    fn add(&mut self, record: &Record, (declared, rules): (Rules, Rules)) {
        let log = &mut self.log;
        log.lacks_times |= record.ts == ABSENT;
        let clock = self.clocks.entry(record.tid).or_default();
        *clock = rising(present(record.ts).unwrap_or(0), *clock);
        let record = Record {
            ts: *clock,
            ..*record
        };
        let id = (record.resource.into(), record.ring);
        let (index, is_new) = self.ids.insert_full(id);
        if is_new {
            log.queues.push(Queue {
                id,
                rules,
                full: rules.full.unwrap_or(WhenFull::Fail),
                capacity: None,
                was_full: false,
                has_waits: false,
                is_private: true,
                flaw: None,
            });
        }
        let evicts = declared.full.or(rules.full) == Some(WhenFull::DropOld);
        (self.ledger).add(
            &record,
            0,
            |reading: &mut Reading, call: &Call<u32>, change| {
                (reading.queue, reading.evicts) = (Some(index), evicts);
                reading.follow(log, call, change);
            },
        );
    }

    pub fn finish_run(&mut self, run: &Run, catalog: &Catalog) -> QueueLog {
        let mut log = std::mem::take(&mut self.log);
        // Calls that are still held come after one that was lost.
        let mut ledger = std::mem::take(&mut self.ledger);
        ledger.flush(|reading: &mut Reading, _: &Call<u32>, _| reading.queue = None);
        for (queue, (_, instance)) in log.queues.iter_mut().zip(ledger.instances()) {
            let name = &catalog.resource(queue.id.0).name;
            let meta = run.meta.as_ref().filter(|it| !it.was_resized(name));
            queue.capacity = meta.and_then(|it| it.capacity(name, queue.id.1));
            queue.flaw = queue
                .flaw
                .or(instance.state.queue.is_none().then_some(LOST));
        }
        log.waits.sort_unstable();
        log
    }
}

const LOST: &str = "some of its records were lost";

fn rising(ts: u64, latest: u64) -> u64 {
    ts.max(latest + 1).min(1 << 62)
}

impl Reading {
    fn follow(&mut self, log: &mut QueueLog, call: &Call<u32>, change: Change<'_, u32>) {
        let Some(queue) = self.queue.filter(|&it| log.queues[it].flaw.is_none()) else {
            return;
        };
        self.latest = rising(call.ts, self.latest);
        let previous = self.previous.take().filter(|it| it.1 == call.tid);
        match change {
            _ if log.messages.len() >= MOST_MESSAGES => {
                log.queues[queue].flaw = Some("the run has more than 2G messages");
            }
            Change::Allocated(block) => {
                block.holder = self.put(log, queue, call, Message::NOBODY) as u32;
                self.previous = Some((PoolOp::Alloc, call.tid, block.holder as usize));
                self.evicting.take_if(|it| *it == call.tid);
            }
            Change::Freed(block) => {
                let message = &mut log.messages[block.holder as usize];
                message.take = self.latest;
                let is_evicted = self.evicting.take_if(|it| *it == call.tid).is_some();
                if call.op == PoolOp::Free && !is_evicted {
                    message.taker = log.threads.insert_full(call.tid).0 as u32;
                    let putter = log.origins[message.origin as usize].thread;
                    log.queues[queue].is_private &= putter == message.taker;
                    self.previous = Some((PoolOp::Free, call.tid, block.holder as usize));
                }
            }
            Change::Failed => {
                log.queues[queue].was_full = true;
                // The free of the message that is lost may come on either side of this call.
                match previous {
                    _ if !self.evicts => _ = self.put(log, queue, call, Message::REFUSED),
                    Some((PoolOp::Free, _, lost)) => log.messages[lost].taker = Message::NOBODY,
                    _ => self.evicting = Some(call.tid),
                }
            }
            Change::Waited => {
                let ns = present(call.waited_ns).unwrap_or(0);
                (log.queues[queue].was_full, log.queues[queue].has_waits) = (true, true);
                let since = |message: usize| self.latest - log.messages[message].put;
                match previous {
                    Some((PoolOp::Alloc, _, it)) if since(it) < ns => {
                        log.waits.push((it as u32, ns));
                    }
                    _ => {
                        let waits = self.waits.entry(call.tid).or_default();
                        *waits = waits.saturating_add(ns);
                    }
                }
            }
            Change::Resized { .. } => log.queues[queue].flaw = Some("its blocks are resized"),
            Change::Lost(_) => log.queues[queue].flaw = Some(LOST),
            Change::Misused(_) => {}
        }
    }

    fn put(&mut self, log: &mut QueueLog, queue: usize, call: &Call<u32>, taker: u32) -> usize {
        let origin = Origin {
            queue: queue as u32,
            thread: log.threads.insert_full(call.tid).0 as u32,
            site: call.site,
            size: call.size,
        };
        let message = log.messages.len();
        log.messages.push(Message {
            put: self.latest,
            take: ABSENT,
            origin: log.origins.insert_full(origin).0 as u32,
            taker,
        });
        (log.waits).extend(self.waits.remove(&call.tid).map(|ns| (message as u32, ns)));
        message
    }
}
