//! A Perfetto trace: a process for each run, with its threads, span lanes and counter tracks.

mod packets;
mod protobuf;

use std::collections::hash_map::Entry::{Occupied, Vacant};
use std::io::{self, Write};

use foldhash::HashMap;

use self::packets::{Arg, Mark, Packets, Track, Uuid};
use crate::analysis::{Half, Job, Lanes, Op, SpanPairs};
use crate::timeline::RECORD_STEP;
use crate::trace::read::{Entry, Sink};
use crate::trace::{
    ABSENT, Catalog, Kind, NO_DEPTH, Phase, Record, ResourceId, Run, SiteId, present,
};

struct Thread {
    track: Uuid,
    /// The site and depth of each open scope.
    open: Vec<(SiteId, u32)>,
}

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
    threads: HashMap<u64, Thread>,
    gauges: HashMap<(ResourceId, u32), Uuid>,
    counters: HashMap<String, Uuid>,
    pairs: SpanPairs,
    /// Each with its end. They go into lanes once all are known.
    spans: Vec<(Half, u64)>,
}

pub struct Perfetto<'a, W> {
    packets: Packets<W>,
    job: &'a Job,
    runs_done: usize,
    /// Perfetto wants every process and thread to have an id of its own.
    last_id: u64,
    process: Process,
}

impl<'a, W: Write> Perfetto<'a, W> {
    /// `job` is the result of reading the same runs before.
    pub fn new(out: W, job: &'a Job) -> Self {
        Self {
            packets: Packets::new(out),
            job,
            runs_done: 0,
            last_id: 0,
            process: Process::default(),
        }
    }

    /// Describes the thread's track on its first use.
    fn thread(
        &mut self,
        tid: u64,
        named: Option<&str>,
    ) -> io::Result<(&mut Packets<W>, &mut Thread)> {
        let thread = match self.process.threads.entry(tid) {
            Occupied(known) => known.into_mut(),
            Vacant(new) => {
                let listed = self
                    .job
                    .members
                    .get(self.runs_done)
                    .and_then(|it| it.threads.get(tid as usize));
                let name = listed.and_then(|thread| thread.name.as_deref()).or(named);
                let name = &name.map_or_else(|| format!("thread {tid}"), str::to_owned);
                self.last_id += 1;
                let track = Track::Thread {
                    pid: self.process.pid,
                    tid: self.last_id,
                    name,
                };
                new.insert(Thread {
                    track: self.packets.track(track)?,
                    open: Vec::new(),
                })
            }
        };
        Ok((&mut self.packets, thread))
    }

    fn on_thread(&mut self, entry: &Entry<'_>, ts: u64) -> io::Result<()> {
        let Entry { record, extra, .. } = *entry;
        let site = entry.catalog.site(record.site);
        let place = || {
            [
                Arg::Text("site", &site.location),
                Arg::Number("ring", record.ring.into()),
            ]
        };
        let (packets, Thread { track, open }) =
            self.thread(record.tid, extra.and_then(|it| it.thread.as_deref()))?;
        let track = *track;
        if record.depth != NO_DEPTH && matches!(record.phase, Phase::Begin | Phase::End) {
            // The ends of these are missing from the trace.
            let lost_from = record.depth + u32::from(record.phase == Phase::End);
            while open.pop_if(|(_, depth)| *depth >= lost_from).is_some() {
                packets.mark(track, ts, Mark::End, "", &[Arg::Number("end_lost", 1)])?;
            }
        }
        match record.phase {
            Phase::Begin => {
                open.push((record.site, record.depth));
                packets.mark(track, ts, Mark::Begin, site.label(), &place())
            }
            Phase::End => {
                if open
                    .pop_if(|top| *top == (record.site, record.depth))
                    .is_none()
                {
                    let began = ts.saturating_sub(present(record.dur).unwrap_or(0));
                    packets.mark(track, began, Mark::Begin, site.label(), &place())?;
                }
                let unwound = record.unwound.then_some(Arg::Number("unwound", 1));
                packets.mark(track, ts, Mark::End, "", unwound.as_slice())
            }
            Phase::Task => packets.mark(
                track,
                ts,
                Mark::Instant,
                "task",
                &[Arg::Number("task_id", record.number)],
            ),
            _ => packets.mark(
                track,
                ts,
                Mark::Instant,
                "dropped",
                &[Arg::Number("count", record.number)],
            ),
        }
    }

    fn resources(&mut self, entry: &Entry<'_>, ts: u64) -> io::Result<()> {
        for slot in entry.sample.slots {
            let Some((tail, head)) = slot.read(entry.sample.values) else {
                continue;
            };
            let ring = slot.ring(entry.record.ring);
            let track = match self.process.gauges.entry((slot.resource, ring)) {
                Occupied(known) => *known.get(),
                Vacant(new) => {
                    let resource = entry.catalog.resource(slot.resource);
                    let name = &match resource.kind {
                        Kind::Ring => format!("{} ring {ring}", resource.name),
                        Kind::Level => resource.name.clone(),
                    };
                    let (parent, unit) = (self.process.track, resource.unit.as_deref());
                    *new.insert(self.packets.track(Track::Counter { parent, name, unit })?)
                }
            };
            self.packets
                .value(track, ts, slot.wrap.distance(tail, head, ring))?;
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
        self.packets.value(track, ts, value)
    }
}

impl<W: Write> Sink for Perfetto<'_, W> {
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
        process.now = ts;
        match record.phase {
            Phase::Begin | Phase::End | Phase::Task | Phase::Dropped => {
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
            Phase::Counter => {
                let op = Op::named(entry.extra.and_then(|extra| extra.op.as_deref()));
                let name = entry.catalog.site(record.site).label();
                self.counter(&self.job.totals.counters.label(name, op), ts, record.number)
            }
            Phase::Aggregate => Ok(()),
        }
    }

    fn finish_run(&mut self, _: Run, catalog: &Catalog) -> io::Result<()> {
        let Process {
            track: parent,
            pairs,
            mut spans,
            ..
        } = std::mem::take(&mut self.process);
        self.runs_done += 1;
        spans.extend(pairs.open().map(|begin| (begin, ABSENT)));
        spans.sort_unstable_by_key(|(begin, end)| (begin.ts, *end, begin.id));
        let (mut lanes, mut tracks) = (Lanes::default(), Vec::new());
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
            self.packets
                .mark(tracks[lane], begin.ts, Mark::Begin, site.label(), &args)?;
            if end != ABSENT {
                self.packets.mark(tracks[lane], end, Mark::End, "", &[])?;
            }
        }
        Ok(())
    }
}
