//! One run's records, on their way to a group of tracks.

use std::collections::BTreeMap;
use std::io;

use super::activity::Activity;
use super::gauges::Gauges;
use super::index::Indexer;
use super::pools::PoolTracks;
use super::spans::Spans;
use super::threads::ThreadTracks;
use super::{Budgets, Window};
use crate::timeline::curves::Curve;
use crate::timeline::merge::{Forecast, thin_curve};
use crate::timeline::{Chart, Group, Merged, Plot, RECORD_STEP, Track};
use scopestats_analysis::Op;
use scopestats_analysis::selection_note;
use scopestats_model::{ABSENT, Catalog, Phase, Record, Run, present};
use scopestats_reader::Entry;

/// Later times count as this one, which leaves room to add to them.
pub const LATEST_TIME: u64 = 1 << 62;
/// The budgets are checked after so many records.
const CHECK_EVERY: u64 = 1 << 12;

pub struct RunBuilder {
    window: Window,
    budgets: Budgets,
    pub records: u64,
    /// The first event decides it.
    pub untimed: Option<bool>,
    /// The earliest and the latest time of a record that is drawn.
    extent: Option<(u64, u64)>,
    pub now: u64,
    pub threads: ThreadTracks,
    pub spans: Spans,
    pub gauges: Gauges,
    pub pools: PoolTracks,
    counters: BTreeMap<String, Curve>,
    pub indexer: Option<Box<Indexer>>,
}

impl RunBuilder {
    pub fn new(window: Window, budgets: Budgets) -> Self {
        Self::with_activity(window, budgets, Activity::new)
    }

    /// Only such a one can give a [`Self::snapshot`].
    pub fn growing(window: Window, budgets: Budgets) -> Self {
        Self::with_activity(window, budgets, Activity::bounded)
    }

    fn with_activity(window: Window, budgets: Budgets, activity: fn(Window) -> Activity) -> Self {
        Self {
            threads: ThreadTracks::new(window.clone(), activity(window.clone())),
            spans: Spans::new(window.clone(), activity(window.clone())),
            gauges: Gauges::new(window.clone()),
            pools: PoolTracks::new(window.clone()),
            window,
            budgets,
            records: 0,
            untimed: None,
            extent: None,
            now: 0,
            counters: BTreeMap::new(),
            indexer: None,
        }
    }

    pub fn indexed(mut self, indexer: Indexer) -> Self {
        self.indexer = Some(Box::new(indexer));
        self.pools.played.unindexed = Some(Vec::new());
        self
    }

    pub fn window(&self) -> &Window {
        &self.window
    }

    /// A copy to finish, while this one goes on.
    pub fn snapshot(&self) -> Self {
        Self {
            window: self.window.clone(),
            threads: self.threads.clone(),
            spans: self.spans.clone(),
            gauges: self.gauges.clone(),
            pools: self.pools.snapshot(),
            counters: self.counters.clone(),
            indexer: None,
            ..*self
        }
    }

    /// It knows how the run ends and what has names, but has none of its slices and points.
    pub fn emptied(&self, window: Window, budgets: Budgets) -> Self {
        Self {
            threads: self.threads.emptied(window.clone()),
            spans: self.spans.emptied(window.clone()),
            pools: self.pools.emptied(window.clone()),
            untimed: self.untimed,
            extent: self.extent,
            ..Self::new(window, budgets)
        }
    }

    /// The record, with the time at which it is drawn.
    #[inline]
    pub fn timed(&mut self, record: &Record) -> Record {
        let is_event = !matches!(record.phase, Phase::Counter | Phase::Dropped);
        if is_event {
            self.untimed.get_or_insert(record.ts == ABSENT);
        }
        let untimed = self.untimed.unwrap_or(record.ts == ABSENT);
        self.now = match present(record.ts) {
            _ if untimed => self.records * RECORD_STEP,
            Some(ts) => ts.min(LATEST_TIME),
            None => self.now,
        };
        if is_event || record.ts != ABSENT || self.untimed == Some(true) {
            let (first, last) = self.extent.unwrap_or((self.now, self.now));
            self.extent = Some((first.min(self.now), last.max(self.now)));
        }
        self.records += 1;
        // The host itself says how long a request waited.
        let is_pool = matches!(record.phase, Phase::Pool(_));
        Record {
            ts: self.now,
            dur: if untimed && !is_pool {
                ABSENT
            } else {
                record.dur
            },
            ..*record
        }
    }

    pub fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        if entry.record.phase == Phase::Aggregate {
            return Ok(());
        }
        let record = &self.timed(entry.record);
        let entry = &Entry { record, ..*entry };
        if let Some(name) = entry.thread_name() {
            self.threads.name(record.tid, name);
        }
        if let Some(indexer) = &mut self.indexer {
            indexer.record(entry);
        }
        let ends_gap = !matches!(record.phase, Phase::Dropped | Phase::Counter | Phase::Tag);
        if ends_gap
            && let Some(gap) = self.threads.close_gap(record)
            && let Some(indexer) = &mut self.indexer
        {
            indexer.logs.add_gap(record.tid, &gap)?;
        }
        self.draw(entry)
    }

    /// Takes a record that is [`Self::timed`].
    #[inline]
    pub fn draw(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let record = entry.record;
        match record.phase {
            Phase::Begin | Phase::End | Phase::Task => {
                self.threads.record(record, |mut event| {
                    if let Some(indexer) = &mut self.indexer {
                        indexer.event(entry, &mut event);
                    }
                    self.gauges.read(record, entry.sample, event);
                })?;
            }
            Phase::SpanBegin | Phase::SpanEnd => {
                if let Some(span) = self.spans.record(record)?
                    && let Some(indexer) = &mut self.indexer
                {
                    indexer.logs.add_span(span)?;
                }
            }
            Phase::Pool(_) => {
                self.pools.record(record, self.threads.holder_path(record));
                self.index_pools()?;
            }
            Phase::Dropped => {
                self.pools.record(record, std::iter::empty());
                if record.tid != 0 {
                    self.threads.open_gap(record);
                }
            }
            Phase::Counter => {
                let name = entry.catalog.site(record.site).label();
                let name = match Op::named(entry.op()) {
                    Op::Sum => format!("Sum of {name}"),
                    Op::Max => format!("Max of {name}"),
                };
                self.count(&name, record);
            }
            Phase::Tag => self.threads.tag(record, entry.tag().unwrap_or_default()),
            Phase::Aggregate => {}
        }
        if self.records.is_multiple_of(CHECK_EVERY) {
            self.keep_to_budgets();
        }
        Ok(())
    }

    /// Call it whenever the pools may have played some calls.
    pub fn index_pools(&mut self) -> io::Result<()> {
        match (&mut self.indexer, &mut self.pools.played.unindexed) {
            (Some(indexer), Some(steps)) => {
                (steps.drain(..)).try_for_each(|it| indexer.logs.add_step(it))
            }
            _ => Ok(()),
        }
    }

    fn count(&mut self, name: &str, record: &Record) {
        if record.ts > *self.window.0.end() {
            return;
        }
        let curve = (self.counters.entry(name.to_owned())).or_insert(Curve::new(name, Vec::new()));
        let before = curve.points.last().map_or(0, |point| point.0);
        let time = self.window.clamp(record.ts).max(before);
        if record.ts < *self.window.0.start() {
            curve.points.clear();
        }
        curve.points.push((time, record.number as f64));
    }

    fn point_count(&self) -> usize {
        let points = self.counters.values().map(|it| it.points.len());
        self.gauges.resources.size() + self.pools.played.pools.size() + points.sum::<usize>()
    }

    pub fn keep_to_budgets(&mut self) {
        let mut budgets = self.budgets;
        let slices = self.threads.size() + self.spans.unpacked.size();
        budgets.slices.enforce(slices, |width| {
            self.threads.merge(width) + self.spans.unpacked.merge(width)
        });
        if let Some(target) = budgets.points.target_for(self.point_count()) {
            let mut forecast = Forecast::new();
            self.gauges.resources.sort();
            self.gauges.resources.forecast(&mut forecast);
            self.pools.played.pools.forecast(&mut forecast);
            budgets.points.width = budgets.points.width.max(forecast.width_for(target));
        }
        budgets.points.enforce(self.point_count(), |width| {
            self.gauges.resources.thin(width);
            self.pools.played.pools.thin(width);
            (self.counters.values_mut()).for_each(|curve| thin_curve(curve, width));
            self.point_count()
        });
        self.budgets = budgets;
    }

    pub fn finish(mut self, run: &Run, catalog: &Catalog) -> io::Result<Group> {
        self.keep_to_budgets();
        let Budgets { slices, points } = self.budgets;
        let mut group = Group {
            title: run.title(),
            untimed: self.untimed == Some(true),
            is_partial: run.has_gaps(),
            merged: Merged {
                slices: slices.width,
                curves: points.width,
            },
            ..Group::default()
        };
        if run.is_summary_mode() {
            let note = "Summary mode keeps totals in place of records. For a timeline, record with --scope-stats-mode trace.";
            group.notes.push(note.to_owned());
            return Ok(group);
        }
        group.notes.extend(selection_note(run).map(|note| {
            format!(
                "The timeline is partial: {note}. Its curves count only what was kept, \
                 and the summary is that of the whole run."
            )
        }));
        let Some((first, last)) = self.extent.filter(|it| self.window.meets(it.0, it.1)) else {
            let within = self.extent.map_or("", |_| " in this range");
            group.notes.push(format!("The run has no records{within}."));
            return Ok(group);
        };
        // A dead run may stop on a begin, and without one more step that scope would have no width.
        let is_cut_off = group.untimed && self.threads.open_scopes().next().is_some();
        let last = last + if is_cut_off { RECORD_STEP } else { 0 };
        self.spans.threads().for_each(|tid| self.threads.keep(tid));
        let (threads, scopes) = self.threads.finish(last, slices.width)?;
        let (spans, span_activity) = self.spans.finish(last, slices.width)?;
        // A scope whose begin is lost starts before the first record.
        let first = first.min(scopes.earliest());
        (group.start, group.end) = (self.window.clamp(first), self.window.clamp(last));

        // Pools come first, since a run that has them was recorded for them.
        self.pools.flush();
        self.pools.finish(&mut group, run, catalog);
        group.tracks.extend(threads);
        self.gauges.finish(&mut group, run, catalog);
        group.tracks.extend(spans);
        let activities: [(Activity, _, _); 2] = [
            (span_activity, "Open spans", "Span"),
            (scopes, "Busy threads", "Scope"),
        ];
        for (activity, concurrency, noun) in activities {
            activity.finish(&mut group, concurrency, noun, points.limit())?;
        }
        for (name, curve) in self.counters {
            let plot = Plot::Chart(Chart::of(curve, None));
            group.tracks.push(Track::new(name, plot));
        }
        if group.untimed {
            let note = "This trace has no timestamps, so the axis is the order of its records, and durations and throughput are unavailable.";
            group.notes.push(note.to_owned());
        }
        // What came after the last merge must look like the rest.
        if slices.width > 0 {
            group.merge_slices(slices.width);
        }
        if points.width > 0 {
            group.merge_points(points.width);
        }
        Ok(group)
    }
}
