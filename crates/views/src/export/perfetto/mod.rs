//! A Perfetto trace: a process for each run, with its threads, span lanes and counter tracks.

mod packets;
mod pools;
mod protobuf;
mod thread;

use std::collections::BTreeMap;
use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::io::{self, Write};
use std::ops::RangeInclusive;

use foldhash::HashMap;

use self::packets::{Arg, Mark, Packets, Track, Uuid};
use self::pools::PoolTracks;
use self::thread::{Output, ThreadTrack, clipped};
use crate::timeline::RECORD_STEP;
use scopestats_analysis::{Job, LanePacker, Op, Pairing, SpanPairs, SpanRecord};
use scopestats_model::{ABSENT, Catalog, Kind, Phase, PoolOp, Record, ResourceId, Run, present};
use scopestats_reader::{Entry, Visitor};

/// What is kept of the run that is being written.
#[derive(Default)]
struct Process {
    pid: u64,
    track: Uuid,
    /// How long after its job's first process it started.
    offset_ns: u64,
    untimed: bool,
    /// The time of the latest record.
    now: u64,
    /// The largest time of any record.
    last: u64,
    /// Each open scope has its tag.
    pairing: Pairing<String>,
    threads: HashMap<u64, ThreadTrack>,
    /// The time and the value that each counter track had last when the range started.
    first_values: BTreeMap<Uuid, (u64, u64)>,
    gauges: HashMap<(ResourceId, u32), Uuid>,
    pools: PoolTracks,
    counters: HashMap<String, Uuid>,
    pairs: SpanPairs,
    /// Each with its end. They go into lanes once all are known.
    spans: Vec<(SpanRecord, u64)>,
}

pub struct Perfetto<'a, W> {
    packets: Packets<W>,
    job: &'a Job,
    /// Of times, or of record numbers for a run that has no times.
    range: RangeInclusive<u64>,
    runs_done: usize,
    /// Perfetto wants every process and thread to have an id of its own.
    last_id: u64,
    process: Process,
}

impl<'a, W: Write> Perfetto<'a, W> {
    /// `job` is the result of reading the same runs before.
    pub fn new(out: W, job: &'a Job, range: RangeInclusive<u64>) -> Self {
        Self {
            packets: Packets::new(out),
            job,
            range,
            runs_done: 0,
            last_id: 0,
            process: Process::default(),
        }
    }

    /// Whether nothing but tracks has been written.
    pub fn is_empty(&self) -> bool {
        self.packets.events == 0
    }

    /// The range on the output's axis, for the run that is being written.
    fn range(&self) -> RangeInclusive<u64> {
        let place = |bound: &u64| match self.process.untimed {
            true => bound.saturating_add(1).saturating_mul(RECORD_STEP),
            false => bound.saturating_add(self.process.offset_ns),
        };
        // A scope whose begin is lost may start before its run's first record.
        let start = Some(self.range.start()).filter(|&&start| start > 0);
        start.map_or(0, place)..=place(self.range.end())
    }

    /// Describes the thread's track on its first use.
    fn on_thread(&mut self, entry: &Entry<'_>, ts: u64) -> io::Result<()> {
        let (tid, range) = (entry.record.tid, &self.range());
        let thread = match self.process.threads.entry(tid) {
            Occupied(known) => known.into_mut(),
            Vacant(new) => {
                let listed = self
                    .job
                    .members
                    .get(self.runs_done)
                    .and_then(|it| it.threads.get(tid as usize));
                let named = entry.thread_name();
                let name = listed.and_then(|thread| thread.name.as_deref()).or(named);
                let name = &name.map_or_else(|| format!("thread {tid}"), str::to_owned);
                self.last_id += 1;
                let track = Track::Thread {
                    pid: self.process.pid,
                    tid: self.last_id,
                    name,
                };
                new.insert(ThreadTrack::new(self.packets.track(track)?))
            }
        };
        let out = &mut Output {
            packets: &mut self.packets,
            catalog: entry.catalog,
            range,
        };
        let record = &Record {
            ts,
            ..*entry.record
        };
        let stack = &mut self.process.pairing.thread(tid).stack;
        if let Phase::Pool(op) = record.phase {
            let is_slice = op == PoolOp::Waited && !self.process.untimed;
            return thread.write_request(record, is_slice, stack.path(), out);
        }
        stack.pair(record, |event, outer| {
            thread.write(record, (event, outer), out)
        })
    }

    fn value(&mut self, track: Uuid, ts: u64, value: u64) -> io::Result<()> {
        let range = self.range();
        if ts <= *range.start() {
            let latest = self.process.first_values.entry(track).or_default();
            if ts >= latest.0 {
                *latest = (ts, value);
            }
        }
        match range.contains(&ts) {
            true => self.packets.value(track, ts, value),
            false => Ok(()),
        }
    }

    /// Describes the resource's counter track on its first use.
    fn gauge(&mut self, id: ResourceId, ring: u32, catalog: &Catalog) -> io::Result<Uuid> {
        match self.process.gauges.entry((id, ring)) {
            Occupied(known) => Ok(*known.get()),
            Vacant(new) => {
                let resource = catalog.resource(id);
                let name = &match resource.kind {
                    Kind::Ring | Kind::Pool => format!("{} ring {ring}", resource.name),
                    Kind::Level => resource.name.clone(),
                };
                let (parent, unit) = (self.process.track, resource.unit.as_deref());
                Ok(*new.insert(self.packets.track(Track::Counter { parent, name, unit })?))
            }
        }
    }

    fn resources(&mut self, entry: &Entry<'_>, ts: u64) -> io::Result<()> {
        for (slot, (tail, head)) in entry.sample.iter() {
            let ring = slot.ring(entry.record.ring);
            let track = self.gauge(slot.resource, ring, entry.catalog)?;
            self.value(track, ts, slot.wrap.distance(tail, head, ring))?;
        }
        Ok(())
    }

    fn counter(&mut self, name: &str, ts: u64, value: u64) -> io::Result<()> {
        let track = match self.process.counters.entry(name.to_owned()) {
            Occupied(known) => *known.get(),
            Vacant(new) => *new.insert(self.packets.track(Track::Counter {
                parent: self.process.track,
                name,
                unit: None,
            })?),
        };
        self.value(track, ts, value)
    }
}

impl<W: Write> Visitor for Perfetto<'_, W> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.last_id += 1;
        let (pid, name) = (self.last_id, &run.title());
        self.process = Process {
            pid,
            track: self.packets.track(Track::Process { pid, name })?,
            offset_ns: self.job.offset_ns(run),
            untimed: self
                .job
                .members
                .get(self.runs_done)
                .is_some_and(|it| it.lacks_times()),
            ..Process::default()
        };
        Ok(())
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let (record, process) = (entry.record, &mut self.process);
        let ts = match present(record.ts) {
            _ if process.untimed => process.now + RECORD_STEP,
            Some(ts) => ts.saturating_add(process.offset_ns),
            None => process.now,
        };
        (process.now, process.last) = (ts, process.last.max(ts));
        match record.phase {
            Phase::Pool(_) => self.pool(entry, ts),
            Phase::Begin | Phase::End | Phase::Task | Phase::Dropped => {
                if record.phase == Phase::Dropped {
                    self.pool(entry, ts)?;
                }
                self.on_thread(entry, ts)?;
                self.resources(entry, ts)
            }
            Phase::SpanBegin | Phase::SpanEnd => {
                let pair = process.pairs.pair(&Record { ts, ..*record });
                process
                    .spans
                    .extend(pair.map(|(begin, end)| (begin, end.ts.max(begin.ts))));
                Ok(())
            }
            Phase::Tag => {
                if let Some(scope) = process.pairing.thread(record.tid).stack.tagged(record) {
                    entry.tag().unwrap_or_default().clone_into(&mut scope.state);
                }
                Ok(())
            }
            Phase::Counter => {
                let op = Op::named(entry.op());
                let name = entry.catalog.site(record.site).label();
                self.counter(&self.job.totals.counters.label(name, op), ts, record.number)
            }
            Phase::Aggregate => Ok(()),
        }
    }

    fn finish_run(&mut self, _: Run, catalog: &Catalog) -> io::Result<()> {
        self.finish_pools(catalog)?;
        let range = &self.range();
        let Process {
            track: parent,
            last,
            pairing,
            mut threads,
            first_values,
            pairs,
            mut spans,
            ..
        } = std::mem::take(&mut self.process);
        self.runs_done += 1;
        if last < *range.start() {
            return Ok(());
        }
        let packets = &mut self.packets;
        let out = &mut Output {
            packets,
            catalog,
            range,
        };
        for (tid, scope, outer) in pairing.open_scopes() {
            let thread = threads.get_mut(&tid).expect("its begin made its track");
            thread.write_begins(outer, Some(scope), last, out)?;
        }
        for (track, (ts, value)) in first_values {
            if ts < *range.start() {
                self.packets.value(track, *range.start(), value)?;
            }
        }

        spans.extend(pairs.open().map(|begin| (begin, ABSENT)));
        spans.retain(|(begin, end)| begin.ts <= *range.end() && end >= range.start());
        spans.sort_unstable_by_key(|(begin, end)| (begin.ts, *end, begin.id));
        let (mut lanes, mut tracks) = (LanePacker::default(), Vec::new());
        for (begin, end) in spans {
            let lane = lanes.place(begin.ts, end);
            if lane == tracks.len() {
                tracks.push(self.packets.track(Track::Lane {
                    parent,
                    name: &format!("spans {}", lane + 1),
                })?);
            }
            let site = catalog.site(begin.site);
            let args = [
                Arg::Text("site", &site.location),
                Arg::Number("span_id", begin.id),
                Arg::Number("parent_id", begin.parent_id),
            ];
            let (ts, clip) = clipped(begin.ts, range);
            let args = args.into_iter().chain(clip);
            (self.packets).mark(tracks[lane], ts, Mark::Begin, site.label(), args)?;
            if end != ABSENT {
                let (ts, clip) = clipped(end, range);
                self.packets.mark(tracks[lane], ts, Mark::End, "", clip)?;
            }
        }
        Ok(())
    }
}
