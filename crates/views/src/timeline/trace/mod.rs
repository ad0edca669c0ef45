//! Builds a timeline from records, in one pass and in bounded memory.

mod activity;
mod binned;
mod gauges;
mod growing;
mod index;
mod pools;
mod request_lanes;
mod requests;
mod run;
mod sorter;
mod spans;
mod tags;
mod targets;
mod threads;

use std::ops::RangeInclusive;
use std::{io, mem};

pub use self::growing::Growing;
use self::index::Indexer;
pub use self::index::{Index, Indexed, Stretch, Unavailable};
use self::run::RunBuilder;
pub use self::targets::Targets;
use super::merge::Budget;
use super::{Group, Marker, RECORD_STEP, Timeline};
use scopestats_analysis::{Job, Triggers};
use scopestats_model::{Catalog, Phase, Run};
use scopestats_reader::{Entry, Extent};

/// The part of each run that is drawn.
#[derive(Clone)]
pub struct Window(RangeInclusive<u64>);

impl Window {
    pub const ALL: Self = Self(0..=u64::MAX);

    pub fn of_times(times: RangeInclusive<u64>) -> Self {
        Self(times)
    }

    /// For runs without timestamps. Records count from 0.
    pub fn of_records(records: RangeInclusive<u64>) -> Self {
        let time = |record: &u64| record.saturating_mul(RECORD_STEP);
        Self(time(records.start())..=time(records.end()))
    }

    /// Before what a cap has kept, the scopes that were open would look idle. Flight mode has such
    /// stretches anyway.
    fn kept_of(&self, run: &Run) -> Self {
        let (start, end) = self.0.clone().into_inner();
        let kept_from = run.kept_from_ns().filter(|_| !run.is_flight_mode());
        Self(
            kept_from
                .filter(|&it| start == 0 && it <= end)
                .unwrap_or(start)..=end,
        )
    }

    fn meets(&self, start: u64, end: u64) -> bool {
        start <= *self.0.end() && end >= *self.0.start()
    }

    fn holds(&self, time: u64) -> bool {
        self.0.contains(&time)
    }

    fn clamp(&self, time: u64) -> u64 {
        time.clamp(*self.0.start(), *self.0.end())
    }
}

/// What may be held of the run that is being read, and again of all the earlier ones together.
#[derive(Clone, Copy)]
struct Budgets {
    slices: Budget,
    points: Budget,
}

pub struct Builder {
    window: Window,
    targets: Targets,
    run: RunBuilder,
    timeline: Timeline,
    /// Each run starts with `fresh`. `spent` is the timeline's.
    fresh: Budgets,
    spent: Budgets,
    /// The extent at hand, if the reader tells of them, and how many of its records have come.
    extent: Option<(Extent, u64)>,
    indexes: Vec<Index>,
}

impl Builder {
    pub fn new(window: Window) -> Self {
        Self::with_budgets(window, Budget::SLICES, Budget::POINTS)
    }

    pub(super) fn with_budgets(window: Window, slices: Budget, points: Budget) -> Self {
        let budgets = Budgets { slices, points };
        Self {
            run: RunBuilder::new(window.clone(), budgets),
            window,
            targets: Targets::default(),
            timeline: Timeline::default(),
            fresh: budgets,
            spent: budgets,
            extent: None,
            indexes: Vec::new(),
        }
    }

    pub fn aiming_at(self, targets: Targets) -> Self {
        Self { targets, ..self }
    }

    pub fn start_run(&mut self, run: &Run) {
        let mut budgets = self.fresh;
        if self.window.0 == Window::ALL.0 && run.stated_records() > Some(Budget::LONG_RUN) {
            budgets.points = Budget::POINTS_OF_LONG_RUN;
        }
        self.run = RunBuilder::new(self.window.kept_of(run), budgets);
        if let Some((extent, earlier)) = &self.extent {
            let mut indexer = Indexer::skipping(*earlier);
            indexer.start_extent(extent);
            self.run = self.take_run().indexed(indexer);
        }
    }

    /// A builder that is told of extents gives each run an [`Index`].
    pub fn start_extent(&mut self, extent: &Extent) {
        self.extent = Some((extent.clone(), 0));
        if let Some(indexer) = &mut self.run.indexer {
            indexer.start_extent(extent);
        }
    }

    /// It fails only if a temporary file does.
    #[inline]
    pub fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        if let Some((_, records)) = &mut self.extent {
            *records += u64::from(entry.record.phase != Phase::Aggregate);
        }
        self.run.record(entry)
    }

    fn take_run(&mut self) -> RunBuilder {
        mem::replace(
            &mut self.run,
            RunBuilder::new(self.window.clone(), self.fresh),
        )
    }

    /// Forgets the records of a run that could not be read to its end.
    pub fn abandon_run(&mut self) {
        self.take_run();
    }

    pub fn finish_run(&mut self, run: &Run, catalog: &Catalog) -> io::Result<()> {
        let mut records = self.take_run();
        self.indexes.extend(Index::of_finished(&mut records)?);
        // An export's spans don't say which requests are one conversation.
        let group = match &run.requests {
            Some(requests) => requests::group(run, requests, &self.window),
            None => records.finish(run, catalog)?,
        };
        self.add_group(group, run);
        Ok(())
    }

    /// For a run that was read elsewhere.
    pub fn add_group(&mut self, mut group: Group, run: &Run) {
        self.targets.mark(&mut group, run, &self.window);
        let (timeline, Budgets { slices, points }) = (&mut self.timeline, &mut self.spent);
        timeline.groups.push(group);
        slices.enforce(timeline.sum(Group::slice_count), |width| {
            timeline.sum(|group| group.merge_slices(width))
        });
        points.enforce(timeline.sum(Group::point_count), |width| {
            timeline.sum(|group| group.merge_points(width))
        });
    }

    /// One for each finished run, or none.
    pub fn take_indexes(&mut self) -> Vec<Index> {
        mem::take(&mut self.indexes)
    }

    /// `job` has the same runs. The processes of one job are lined up by the wall clock.
    pub fn finish(mut self, job: &Job) -> Timeline {
        for (group, member) in self.timeline.groups.iter_mut().zip(&job.members) {
            if !group.untimed {
                group.offset = job.offset_ns(&member.run);
                mark_triggers(group, &member.triggers, &self.window);
            }
        }
        self.timeline
    }
}

/// The latest comes first, since a picture names its reason.
fn mark_triggers(group: &mut Group, triggers: &Triggers, window: &Window) {
    for trigger in triggers.latest.iter().rev() {
        let is_drawn = |&time: &u64| window.holds(time) && time >= group.start;
        if let Some(time) = trigger
            .ts
            .filter(is_drawn)
            .filter(|_| !group.tracks.is_empty())
        {
            group.end = group.end.max(time.min(run::LATEST_TIME));
            let name = trigger.reason.clone();
            group.markers.push(Marker { time, name });
        }
    }
}
