//! What a trace shows of each ring's allocations, and how far that can be trusted.
//!
//! [`Allocations`] reads a [`RingLog`] for each resource and ring.

mod caveat;
mod lifetimes;
mod log;
mod thread;
mod unsampled;

use std::convert::Infallible;
use std::io;

use foldhash::HashSet;
use indexmap::IndexMap;

pub use caveat::Caveat;
pub use lifetimes::Lifetimes;
pub use log::{RingLog, Step};

use self::lifetimes::TaskSpans;
use self::thread::{Key, Movers, Thread, View};
use self::unsampled::Unsampled;
use crate::pool::{PoolLog, PoolReading};
use crate::queues::{QueueLog, QueueReader};
use scopestats_analysis::{
    Closing, Counts, Event, Job, Pairing, RunStatus, State, Status, Totals, UnfinishedScope,
};
use scopestats_model::{Catalog, Kind, Phase, PoolOp, Record, ResourceId, Run, SiteId, Slot};
use scopestats_reader::{Entry, Visitor};

/// About 2 GiB, with all that is derived from them.
const MAX_STEPS: usize = 16 << 20;
/// About 3 GiB.
const MAX_POOL_RECORDS: usize = 128 << 20;

type Map<K, V> = IndexMap<K, V, foldhash::fast::FixedState>;

/// One run's logs.
pub struct Recording {
    pub run: Run,
    pub duration_ns: Option<u64>,
    /// If not, it may have used rings that it has no log of.
    pub is_whole: bool,
    /// The same for its pools, which no filter affects.
    pub has_every_call: bool,
    /// By resource, then by ring.
    pub logs: Vec<RingLog>,
    pub pools: Vec<PoolLog>,
    pub queues: QueueLog,
    /// Each level's peak.
    pub levels: Vec<(ResourceId, u64)>,
    /// The instances that refused a request or made one wait, by resource name and ring.
    pub ran_out: Vec<(String, u32)>,
    pub spans: TaskSpans,
    /// The records on rings that have no log, because no record has their values.
    unlogged: Map<Key, Unsampled>,
    has_task_records: bool,
}

/// The run that is being read.
#[derive(Default)]
struct Reading {
    counts: Counts,
    pairing: Pairing,
    threads: Map<u64, Thread>,
    /// For each ring, the first thread whose record had its values.
    first_seen: Map<Key, (u64, Slot)>,
    movers: Map<Key, Movers>,
    unsampled: Map<Key, Unsampled>,
    levels: Map<ResourceId, u64>,
    pools: PoolReading,
    /// The instances that made a request wait or refused one, and whether they refused.
    ran_out: Map<Key, bool>,
    spans: TaskSpans,
    is_every_task_recorded: bool,
    has_tasks: bool,
    /// Spans are kept only where each may stand for a task.
    has_task_spans: bool,
    /// A scope was deeper than the scopes recorded around it.
    has_hidden_scopes: bool,
    /// A scope lacks its begin or its end, and no gap in its thread explains that.
    has_unpaired_scopes: bool,
    /// The dropped records whose place in a thread is known.
    located_drops: u64,
}

#[derive(Default)]
pub struct Allocations {
    resource: Option<String>,
    ring: Option<u32>,
    steps: usize,
    pool_records: usize,
    reading: Reading,
    queues: QueueReader,
    /// The sites that were seen to allocate each resource, in any run.
    allocating_sites: HashSet<(ResourceId, SiteId)>,
    pub recordings: Vec<Recording>,
}

impl Allocations {
    /// `None` takes all.
    pub fn of(resource: Option<String>, ring: Option<u32>, queues: QueueReader) -> Self {
        Self {
            queues,
            resource,
            ring,
            ..Self::default()
        }
    }

    /// Forgets a run that could not be read to its end.
    pub fn abandon_run(&mut self) {
        self.reading = Reading::default();
    }

    /// The rings, by resource name, that a run may have used though no record has their values.
    pub fn unseen_rings<'a>(&self, catalog: &'a Catalog) -> Vec<(&'a str, u32)> {
        let mut rings = Vec::new();
        for recording in &self.recordings {
            for (&(resource, ring), records) in &recording.unlogged {
                let name = &*catalog.resource(resource).name;
                let capacities = (recording.run.meta.iter()).flat_map(|it| it.capacities(name));
                // A resource that has capacities exists only on the rings that have one.
                let exists = recording.run.capacity(name, ring).is_some()
                    || capacities.flatten().next().is_none();
                let allocates = |site| self.allocating_sites.contains(&(resource, site));
                if exists && records.may_allocate(None, recording.has_task_records, allocates) {
                    rings.push((name, ring));
                }
            }
        }
        rings
    }

    fn follow_call(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let record = entry.record;
        self.queues.record(record, entry.catalog);
        let resource = entry.catalog.resource(record.resource.into());
        if let Phase::Pool(op @ (PoolOp::Failed | PoolOp::Waited)) = record.phase {
            let key = (record.resource.into(), record.ring);
            *self.reading.ran_out.entry(key).or_default() |= op == PoolOp::Failed;
        }
        if resource.kind == Kind::Pool
            && self.resource.as_ref().is_none_or(|it| *it == resource.name)
            && self.ring.is_none_or(|it| it == record.ring)
        {
            self.reading.pools.add(record);
            self.pool_records += 1;
        }
        match self.pool_records > MAX_POOL_RECORDS {
            true => Err(too_many(MAX_POOL_RECORDS, "records of pools")),
            false => Ok(()),
        }
    }

    fn follow(&mut self, entry: &Entry<'_>) {
        let (record, reading) = (entry.record, &mut self.reading);
        let level = reading.pair(record);
        let thread = reading.threads.entry(record.tid).or_default();
        reading.has_tasks |= record.phase == Phase::Task;
        let is_chosen_ring = self.ring.is_none_or(|it| it == record.ring);
        for slot in entry.sample.slots {
            let name = &entry.catalog.resource(slot.resource).name;
            if self.resource.as_ref().is_some_and(|chosen| chosen != name) {
                continue;
            }
            let key = (slot.resource, record.ring);
            match (slot.kind, slot.read(entry.sample.values)) {
                (Kind::Level, Some((_, level))) if self.ring.is_none() => {
                    let peak = reading.levels.entry(slot.resource).or_default();
                    *peak = level.max(*peak);
                }
                (Kind::Ring, Some(sample)) if is_chosen_ring => {
                    (reading.first_seen.entry(key)).or_insert_with(|| (record.tid, slot.clone()));
                    let has_gap = thread.has_gap;
                    let log = thread.log(slot, record.ring, sample.0);
                    log.observe(sample);
                    if !has_gap {
                        let before = log.steps.len();
                        log.follow(record, level, sample, reading.is_every_task_recorded);
                        self.steps += log.steps.len() - before;
                    }
                }
                (Kind::Ring, None) if !thread.has_gap => {
                    if is_chosen_ring {
                        reading.unsampled.entry(key).or_default().add(record);
                    }
                    thread.skip(key, record, level);
                }
                _ => {}
            }
        }
        if reading.pairing.thread(record.tid).stack.path().is_empty() {
            // A lone thread's logs stay whole, which spares it the work at each scope.
            thread.shrink(
                |key| reading.first_seen[&key].0 != record.tid,
                |key, log| {
                    reading
                        .movers
                        .entry(key)
                        .or_default()
                        .admit(record.tid, log)
                },
            );
        }
    }
}

impl Reading {
    /// Returns the level of the record's scope: 1 for an outermost one, and 0 for none.
    fn pair(&mut self, record: &Record) -> u32 {
        let has_gap = || self.threads.get(&record.tid).is_some_and(|it| it.has_gap);
        let (stack, mut level) = (&mut self.pairing.thread(record.tid).stack, 0);
        let Ok(()) = stack.pair(record, |event, outer| {
            level = outer.len() as u32 + u32::from(record.phase != Phase::Task);
            match event {
                Event::Opened(scope) if scope.depth >= level => {
                    self.has_hidden_scopes |= !has_gap()
                }
                Event::Closed(_, Closing::BeginLost | Closing::EndLost) => {
                    self.has_unpaired_scopes |= !has_gap();
                }
                _ => {}
            }
            Ok::<_, Infallible>(())
        });
        level
    }

    /// The totals that a run's status rests on.
    fn totals(&self) -> Totals {
        let open = self.pairing.open_scopes();
        Totals {
            counts: self.counts,
            open: Vec::from_iter(open.map(|(tid, scope, _)| UnfinishedScope::of(tid, scope))),
            ..Totals::default()
        }
    }

    /// One log for each ring, by key, with the thread that it follows.
    fn join_threads(&mut self, has_task_records: bool) -> Vec<(u64, RingLog)> {
        let mut by_ring = Map::<_, Vec<_>>::default();
        for (id, thread) in std::mem::take(&mut self.threads) {
            let seen = (thread.views.into_iter()).filter(|it| !matches!(it.1, View::Unsampled(_)));
            seen.for_each(|(key, view)| by_ring.entry(key).or_default().push((id, view)));
        }
        by_ring.sort_keys();
        let join = |(key, mut views): (Key, Vec<(u64, View)>)| {
            let allocates = |view: &View| matches!(view, View::Followed(it) if it.has_blocks());
            let chosen = views.iter().position(|it| allocates(&it.1)).unwrap_or(0);
            views.swap(0, chosen);
            let slot = &self.first_seen[&key].1;
            let mut logs = views.into_iter().filter_map(|(id, view)| match view {
                View::Unsampled(_) => None,
                View::Idle(idle) => Some((id, RingLog::resumed(slot, key.1, &idle))),
                View::Followed(log) => Some((id, *log)),
            });
            let (id, mut log) = logs.next()?;
            log.finish(logs.map(|it| it.1), has_task_records);
            if let Some(observed) = self.movers.get(&key).and_then(|it| it.observed_by_rest) {
                log.observed = log.observed.max(observed);
                log.caveats.insert(0, Caveat::Threads);
            }
            Some((id, log))
        };
        by_ring.into_iter().filter_map(join).collect()
    }

    /// What holds for all of the run's rings.
    fn caveat(&self, run: &Run, status: &RunStatus) -> Option<Caveat> {
        let is_set = |key, value: &str| run.setting(key).is_some_and(|it| it == value);
        let is_text = |key| run.setting(key).is_some_and(|it| it.is_string());
        let has_filter = is_text("filter") || is_text("exclude") || run.has_changed_filter();
        if run.meta.is_none() {
            Some(Caveat::Excerpt)
        } else if has_filter || is_set("level", "basic") {
            Some(Caveat::Filtered)
        } else if has_holes(status) || status.dropped > self.located_drops {
            Some(Caveat::LostAnywhere)
        } else if self.has_hidden_scopes {
            Some(Caveat::Filtered)
        } else if self.has_unpaired_scopes {
            Some(Caveat::LostAnywhere)
        } else {
            ending_caveat(run, status)
        }
    }
}

fn has_holes(status: &RunStatus) -> bool {
    status.skipped_lines > 0 || status.missing > 0 || status.has_unknown_counts
}

fn too_many(limit: usize, what: &str) -> io::Error {
    io::Error::other(format!(
        "the input has more than the limit of {limit} {what}; \
         choose fewer with --resource and --ring"
    ))
}

/// Why the trace may lack the run's last records. A pool's are numbered, so any other loss shows.
fn ending_caveat(run: &Run, status: &RunStatus) -> Option<Caveat> {
    let has_stopped = matches!(status.state, State::Complete | State::Unmarked);
    if run.meta.is_none() {
        Some(Caveat::Excerpt)
    } else if has_holes(status) || status.dropped > 0 || status.error.is_some() {
        Some(Caveat::Lost)
    } else {
        (!has_stopped || status.fatal == Some(true)).then_some(Caveat::Unfinished)
    }
}

impl Visitor for Allocations {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        let period = run.setting("task").and_then(|it| it.as_f64());
        self.reading.is_every_task_recorded = period.is_none_or(|it| it <= 1.0);
        self.queues.start_run(run);
        self.reading.has_task_spans = period.is_none_or(|it| it == 1.0);
        Ok(())
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let record = entry.record;
        self.reading.counts.add(record);
        if self.reading.has_task_spans {
            self.reading.spans.follow(record);
        }
        match record.phase {
            Phase::Pool(_) => self.follow_call(entry)?,
            Phase::Dropped => {
                self.reading.pools.add(record);
                self.queues.note_loss(record);
            }
            _ => {}
        }
        match record.phase {
            Phase::Begin | Phase::Task | Phase::End => self.follow(entry),
            Phase::Pool(PoolOp::Waited) => {
                if let Some(thread) = self.reading.threads.get_mut(&record.tid) {
                    thread.note_wait(record);
                }
            }
            Phase::Dropped if record.tid != 0 => {
                let reading = &mut self.reading;
                reading.threads.entry(record.tid).or_default().has_gap = true;
                reading.located_drops = reading.located_drops.saturating_add(record.number);
            }
            _ => {}
        }
        if self.steps > MAX_STEPS {
            return Err(too_many(MAX_STEPS, "allocations"));
        }
        Ok(())
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        let mut reading = std::mem::take(&mut self.reading);
        let mut job = Job::default();
        job.add(run.clone(), reading.totals());
        let status = &Status::of(&job, catalog).runs[0];
        let caveat = reading.caveat(&run, status);

        reading.levels.sort_keys();
        let has_task_records = reading.has_tasks && reading.is_every_task_recorded;
        let mut logs = Vec::new();
        for (thread, mut log) in reading.join_threads(has_task_records) {
            // A scope that `longjmp` skipped is never ended.
            log.may_overlap &= status.misuse.get("unmatched_ends") > Some(&0);
            log.tid = thread;
            let resource = log.resource;
            let sites: HashSet<_> = log.steps.iter().map(|step| step.site).collect();
            let has_every_task = has_task_records && !log.lacks_tasks;
            let allocates = |records: Unsampled| {
                records.may_allocate(Some(thread), has_every_task, |site| sites.contains(&site))
            };
            if (reading.unsampled.swap_remove(&(resource, log.ring))).is_some_and(allocates) {
                log.caveats.insert(0, Caveat::Threads);
            }
            (self.allocating_sites).extend(sites.iter().map(|&site| (resource, site)));
            let has_failed = reading.ran_out.get(&(resource, log.ring)) == Some(&true);
            log.caveats
                .splice(..0, has_failed.then_some(Caveat::Failed));
            log.caveats.splice(..0, caveat);
            logs.push(log);
        }
        let pool_caveat = ending_caveat(&run, status);
        self.recordings.push(Recording {
            has_every_call: pool_caveat.is_none(),
            pools: reading.pools.finish(pool_caveat),
            queues: self.queues.finish_run(&run, catalog),
            duration_ns: status.duration_ns,
            is_whole: caveat.is_none(),
            logs,
            unlogged: reading.unsampled,
            has_task_records,
            levels: reading.levels.into_iter().collect(),
            ran_out: (reading.ran_out.into_keys())
                .map(|(resource, ring)| (catalog.resource(resource).name.clone(), ring))
                .collect(),
            spans: reading.spans,
            run,
        });
        Ok(())
    }
}
