//! What it takes to draw any stretch of a run in full, without reading the rest of it.
//!
//! The pass that builds the overview cuts the run into *segments*, and notes the span of time of
//! each. Threads' batches are not in order of time, so those spans overlap. A stretch reads only the
//! segments that it meets. What it needs of the others is kept here: the two records of each scope
//! that crosses from one segment to another, and each segment's last values.
//!
//! Spans, gaps and pools' calls are matched across any distance, so `logs` has their results.

mod logs;
mod segments;
mod stretch;

use std::io;

use self::logs::Logs;
use self::segments::{Crossing, Kept, Segment};
pub use self::stretch::{Stretch, Unavailable};
use super::run::RunBuilder;
use super::threads::ScopeState;
use scopestats_analysis::{Closing, Event, LAST_LISTED_TID};
use scopestats_model::{Phase, Record, Slot};
use scopestats_reader::{Entry, Extent};

/// Extents are joined until a segment has so many records.
const FEWEST_RECORDS: u64 = if cfg!(test) { 4 } else { 1024 };
/// Beyond so many segments and kept records, neighbouring segments are joined. Each takes about 200
/// bytes.
const MOST_ITEMS: usize = if cfg!(test) { 400 } else { 200_000 };

pub struct Indexer {
    /// In the order of the file. Records go to the last.
    segments: Vec<Segment>,
    /// In the order of their ends.
    crossings: Vec<Crossing>,
    pub logs: Logs,
    /// How the values of kept records are read.
    slots: Vec<Slot>,
    /// How many records the run has had, and the time of the last.
    records: u64,
    now: u64,
    /// How many records of the first segment are those of earlier runs.
    foreign: u64,
    /// Up to this time, a cap on the run's size has removed records.
    removed_until: Option<u64>,
    /// The items of all segments but the last.
    items: usize,
    most_items: usize,
    fewest_records: u64,
}

impl Indexer {
    pub fn skipping(foreign: u64) -> Self {
        Self {
            segments: Vec::new(),
            crossings: Vec::new(),
            logs: Logs::default(),
            slots: Vec::new(),
            records: 0,
            now: 0,
            foreign,
            removed_until: None,
            items: 0,
            most_items: MOST_ITEMS,
            fewest_records: FEWEST_RECORDS,
        }
    }

    pub fn start_extent(&mut self, extent: &Extent) {
        if let Some(last) = self.segments.last_mut() {
            if last.count() < self.fewest_records && last.extent.join(extent) {
                return;
            }
            self.items += last.items();
        }
        if self.items + 2 * self.crossings.len() > self.most_items {
            self.coarsen();
        }
        (self.segments).push(Segment::new(extent.clone(), self.records, self.now));
    }

    /// Joins each two segments, and forgets the scopes that then cross none.
    fn coarsen(&mut self) {
        let mut is_second = false;
        self.segments.dedup_by(|next, segment| {
            is_second = !is_second && segment.absorb(next);
            is_second
        });
        let segments = &self.segments;
        let place = |kept: &Kept| segments.partition_point(|it| it.numbers.end <= kept.number);
        (self.crossings).retain(|it| Some(place(&it.begin)) != it.end.as_ref().map(place));
        self.items = segments.iter().map(Segment::items).sum();
        // What can't be joined must not start another attempt at once.
        self.most_items = (self.most_items).max((self.items + 2 * self.crossings.len()) * 5 / 4);
        self.fewest_records *= 2;
    }

    /// Takes each record, with the time at which it is drawn.
    #[inline]
    pub fn record(&mut self, entry: &Entry<'_>) {
        if self.slots.len() != entry.sample.slots.len() {
            self.slots = entry.sample.slots.to_vec();
        }
        if let Some(segment) = self.segments.last_mut() {
            segment.add(entry);
        }
        (self.records, self.now) = (self.records + 1, entry.record.ts);
    }

    /// Takes each event of the latest record.
    #[inline]
    pub fn event(&mut self, entry: &Entry<'_>, event: &mut Event<'_, ScopeState>) {
        let (Some(segment), number) = (self.segments.last_mut(), self.records - 1) else {
            return;
        };
        match event {
            Event::Opened(scope) => scope.state.begin = number,
            Event::Closed(scope, Closing::BeginLost) => segment.reach(scope.ts),
            Event::Closed(scope, closing) if scope.state.begin < segment.numbers.start => {
                let mut crossing = Crossing::of(entry.record.tid, scope, &self.slots);
                crossing.end = Some(Kept::of(number, entry));
                crossing.is_end_lost = *closing == Closing::EndLost;
                self.crossings.push(crossing);
            }
            _ => {}
        }
    }

    /// Gives up what a cap on the run's size has removed.
    pub fn forget_removed(&mut self) {
        let older = &self.segments[..self.segments.len().saturating_sub(1)];
        let count = older.partition_point(|it| it.extent.is_removed());
        if count == 0 {
            return;
        }
        for segment in self.segments.drain(..count) {
            self.removed_until = self.removed_until.max(segment.times.map(|it| it.1));
            self.items -= segment.items();
        }
        let first = self.segments[0].numbers.start;
        (self.crossings).retain(|it| it.end.as_ref().is_none_or(|end| end.number >= first));
        self.logs.forget_before(self.removed_until.unwrap_or(0));
    }

    fn open_scopes(&self, builder: &RunBuilder) -> Vec<Crossing> {
        let crossing = |(tid, scope)| Crossing::of(tid, scope, &self.slots);
        builder.threads.open_scopes().map(crossing).collect()
    }
}

/// That of a finished run.
pub struct Index {
    indexer: Box<Indexer>,
    emptied: RunBuilder,
    open: Vec<Crossing>,
}

impl Index {
    /// Takes the indexer of a builder that has had all its records, if it has one.
    pub(super) fn of_finished(builder: &mut RunBuilder) -> io::Result<Option<Self>> {
        builder.pools.flush();
        builder.index_pools()?;
        Ok(builder.indexer.take().map(|indexer| Self {
            open: indexer.open_scopes(builder),
            emptied: builder.emptied(builder.window().clone(), stretch::BUDGETS),
            indexer,
        }))
    }

    pub fn indexed(&self) -> Indexed<'_> {
        Indexed {
            indexer: &self.indexer,
            builder: &self.emptied,
            open: self.open.clone(),
        }
    }
}

/// A run that is ready for a [`Stretch`], whether it is finished or grows.
pub struct Indexed<'a> {
    indexer: &'a Indexer,
    builder: &'a RunBuilder,
    /// The scopes that have not ended.
    open: Vec<Crossing>,
}

impl<'a> Indexed<'a> {
    pub(super) fn of_growing(builder: &'a RunBuilder) -> Self {
        let indexer = builder.indexer.as_ref().expect("it was made with one");
        Self {
            open: indexer.open_scopes(builder),
            indexer,
            builder,
        }
    }

    pub fn is_untimed(&self) -> bool {
        self.builder.untimed == Some(true)
    }
}

/// Whether a stretch takes such a record from the trace, and not from the logs. A thread with no
/// track of its own has gaps of no length, which no later record changes.
fn is_read_again(record: &Record) -> bool {
    match record.phase {
        Phase::Begin | Phase::End | Phase::Task | Phase::Tag | Phase::Counter => true,
        Phase::Dropped => record.tid > LAST_LISTED_TID,
        Phase::SpanBegin | Phase::SpanEnd | Phase::Pool(_) | Phase::Aggregate => false,
    }
}
