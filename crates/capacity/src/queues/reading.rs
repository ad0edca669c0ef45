//! Reads a run's pool records into a log of messages.

use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::IndexSet;

use super::log::{Fate, Message, Queue, QueueLog, Route};
use scopestats_analysis::ledger::{Call, Change, InstanceId, Ledger};
use scopestats_model::{
    ABSENT, AllocatorKind, Catalog, Kind, PoolOp, Record, Rules, Run, WhenFull, present,
};

/// About 3 GiB, with what is derived from them.
const MOST_MESSAGES: usize = 64 << 20;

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
        let is_pool = resource.kind == Kind::Pool;
        (is_pool && (is_queue || (is_chosen && self.reads_all))).then_some((declared, rules))
    }

    /// Takes a `dropped` record.
    pub fn note_loss(&mut self, record: &Record) {
        (self.ledger).add(record, 0, |_: &mut Reading, _: &Call<u32>, _| {});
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
    ts.min(1 << 62).max(latest + 1)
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
                log.queues[queue].flaw = Some("the run has more than 64M messages");
            }
            Change::Allocated(block) => {
                block.holder = self.put(log, queue, call, Fate::Untaken) as u32;
                self.previous = Some((PoolOp::Alloc, call.tid, block.holder as usize));
                self.evicting.take_if(|it| *it == call.tid);
            }
            Change::Freed(block) => {
                let message = block.holder as usize;
                log.messages[message].take = self.latest;
                let is_evicted = self.evicting.take_if(|it| *it == call.tid).is_some();
                if call.op == PoolOp::Free && !is_evicted {
                    let taker = log.threads.insert_full(call.tid).0 as u32;
                    log.settle(message, Fate::TakenBy(taker));
                    log.queues[queue].is_private &= log.route(message).thread == taker;
                    self.previous = Some((PoolOp::Free, call.tid, message));
                }
            }
            Change::Failed => {
                log.queues[queue].was_full = true;
                // The free of the message that is lost may come on either side of this call.
                match previous {
                    _ if !self.evicts => _ = self.put(log, queue, call, Fate::Refused),
                    Some((PoolOp::Free, _, lost)) => log.settle(lost, Fate::Untaken),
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

    fn put(&mut self, log: &mut QueueLog, queue: usize, call: &Call<u32>, fate: Fate) -> usize {
        let route = Route {
            queue: queue as u32,
            thread: log.threads.insert_full(call.tid).0 as u32,
            site: call.site,
            size: call.size,
            fate,
        };
        let message = log.messages.len();
        log.messages.push(Message {
            put: self.latest,
            take: ABSENT,
            route: log.routes.insert_full(route).0 as u32,
        });
        (log.waits).extend(self.waits.remove(&call.tid).map(|ns| (message as u32, ns)));
        message
    }
}
