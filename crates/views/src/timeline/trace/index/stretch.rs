//! Draws one stretch of time from the segments that it meets, and from what is kept of the others.

use std::io;
use std::iter::Peekable;
use std::ops::{Range, RangeInclusive};

use foldhash::HashMap;

use super::segments::{Crossing, Kept, Segment, Series};
use super::{Indexed, is_read_again};
use crate::timeline::merge::Budget;
use crate::timeline::trace::run::RunBuilder;
use crate::timeline::trace::{Budgets, Builder, Targets, Window, requests};
use crate::timeline::{Group, Timeline};
use scopestats_analysis::{Event, Job, Op};
use scopestats_model::{Catalog, Phase, Record, Run, Sample, Slot};
use scopestats_reader::{self as reader, Entry, RareKeys, Visitor};

/// A stretch may have about so many records. If it has few, more time is drawn on both sides.
const MOST_DRAWN: f64 = 200_000.0;
const MOST_DRAWN_WITH_MARGINS: f64 = 40_000.0;
/// Its segments may have so many, with those that lie outside it.
const MOST_READ: u64 = 4_000_000;
/// Records are taken to be spread evenly over their segment. These hold where they are not.
pub(super) const BUDGETS: Budgets = Budgets {
    slices: Budget::new(400_000),
    points: Budget::new(3_000_000),
};

#[derive(Debug, PartialEq)]
pub enum Unavailable {
    /// With about how many times too long it is.
    TooLong(f64),
    /// A cap on the run's size has removed its records.
    Removed,
}

/// Some time on the axis that all runs share.
pub struct Stretch<'a> {
    pub times: RangeInclusive<u64>,
    /// One for each member of the job, with where its time 0 lies on the axis.
    runs: &'a [(Indexed<'a>, u64)],
}

impl<'a> Stretch<'a> {
    /// One that holds `times`.
    pub fn around(
        times: RangeInclusive<u64>,
        runs: &'a [(Indexed<'a>, u64)],
    ) -> Result<Self, Unavailable> {
        let (start, end) = times.clone().into_inner();
        let margin = end.saturating_sub(start) / 2;
        let wide = start.saturating_sub(margin)..=end.saturating_add(margin);
        let (wide, narrow) = (Self { times: wide, runs }, Self { times, runs });
        match wide.check(MOST_DRAWN_WITH_MARGINS) {
            Ok(()) => Ok(wide),
            Err(_) => narrow.check(MOST_DRAWN).map(|()| narrow),
        }
    }

    /// In each run's own time. `None` where none of the run's window is in the stretch.
    fn windows(&self) -> impl Iterator<Item = (&Indexed<'a>, Option<Window>)> {
        self.runs.iter().map(|(run, offset)| {
            let whole = &run.builder.window().0;
            let start = self
                .times
                .start()
                .saturating_sub(*offset)
                .max(*whole.start());
            let end = self.times.end().checked_sub(*offset);
            let times = end.map(|end| start..=end.min(*whole.end()));
            (run, times.filter(|it| !it.is_empty()).map(Window))
        })
    }

    fn check(&self, most_drawn: f64) -> Result<(), Unavailable> {
        let (mut drawn, mut read) = (0.0, 0);
        for (Indexed { indexer, .. }, window) in self.windows() {
            let Some(window) = window else { continue };
            if indexer.removed_until >= Some(*window.0.start()) {
                return Err(Unavailable::Removed);
            }
            let segments = (indexer.segments.iter()).filter_map(|it| Some((it.count(), it.times?)));
            for (count, (first, last)) in segments.chain(indexer.logs.sizes()) {
                if count > 0 && window.meets(first, last) {
                    let inside = window.clamp(last) - window.clamp(first);
                    drawn += count as f64 * (inside as f64 + 1.0) / ((last - first) as f64 + 1.0);
                    read += count;
                }
            }
        }
        match (drawn / most_drawn).max(read as f64 / MOST_READ as f64) {
            ..=1.0 => Ok(()),
            times => Err(Unavailable::TooLong(times)),
        }
    }

    /// `catalog` must have all that the runs' first reading met.
    pub fn timeline(
        &self,
        job: &Job,
        catalog: &mut Catalog,
        targets: Targets,
    ) -> Result<Timeline, reader::Error> {
        let Budgets { slices, points } = BUDGETS;
        let mut builder = Builder::with_budgets(Window::ALL, slices, points).aiming_at(targets);
        for ((indexed, window), member) in self.windows().zip(&job.members) {
            let run = &member.run;
            let group = match (window, &run.requests) {
                (None, _) => Group::default(),
                (Some(window), Some(all)) => requests::group(run, all, &window),
                (Some(window), None) => indexed.group(window, run, catalog)?,
            };
            builder.add_group(group, run);
        }
        let mut timeline = builder.timeline;
        for (group, (_, offset)) in timeline.groups.iter_mut().zip(self.runs) {
            group.offset = *offset;
        }
        Ok(timeline)
    }
}

/// What a kept record is given to the builder for.
#[derive(Clone, Copy)]
enum Use<'a> {
    /// It comes before the record of the same number.
    Tag(&'a Crossing),
    Scope(&'a Kept),
    /// It ends the scope as the record that took the place of its end did.
    LostEnd(&'a Crossing, &'a Kept),
    Latest(Series, &'a Kept),
}

impl Indexed<'_> {
    fn group(
        &self,
        window: Window,
        run: &Run,
        catalog: &mut Catalog,
    ) -> Result<Group, reader::Error> {
        let indexer = self.indexer;
        let chosen = Vec::from_iter(indexer.segments.iter().filter(|it| it.meets(&window)));
        let mut replay = Replay {
            builder: self.builder.emptied(window.clone(), BUDGETS),
            kept: self.kept(&window, &chosen).into_iter().peekable(),
            slots: &indexer.slots,
            foreign: chosen
                .first()
                .filter(|it| it.numbers.start == 0)
                .map_or(0, |_| indexer.foreign),
            segments: chosen.iter(),
            left: 0..0,
        };
        indexer.logs.replay(&mut replay.builder)?;
        let extents = chosen.iter().map(|it| it.extent.clone()).collect();
        reader::read_again(run, extents, catalog, &mut replay)?;
        replay.give_kept(u64::MAX, catalog)?;
        Ok(replay.builder.finish(run, catalog)?)
    }

    /// What is needed of the segments that are not `chosen`, by the number of its record. Such a
    /// record lies outside the window, so only what it does to others is drawn.
    fn kept(&self, window: &Window, chosen: &[&Segment]) -> Vec<(u64, Use<'_>)> {
        let is_read = |number: u64| {
            let next = chosen.partition_point(|it| it.numbers.end <= number);
            chosen
                .get(next)
                .is_some_and(|it| it.numbers.contains(&number))
        };
        let read = (chosen.first().zip(chosen.last()))
            .map(|(first, last)| first.numbers.start..last.numbers.end);
        let mut kept = Vec::new();
        for scope in self.indexer.crossings.iter().chain(&self.open) {
            let Crossing { begin, end, .. } = scope;
            let (last, end_time) = end
                .as_ref()
                .map_or((u64::MAX, u64::MAX), |it| (it.number, it.record.ts));
            let is_around = read
                .as_ref()
                .is_some_and(|it| begin.number < it.end && last >= it.start);
            let is_drawn = window.meets(begin.record.ts, end_time.max(begin.record.ts));
            // Those that never end decide where the run does.
            if !is_around && !is_drawn && end.is_some() {
                continue;
            }
            kept.extend((!is_read(begin.number)).then_some((begin.number, Use::Scope(begin))));
            kept.extend((!scope.tag.is_empty()).then_some((last, Use::Tag(scope))));
            kept.extend(
                end.iter()
                    .filter(|_| !is_read(last))
                    .map(|end| match scope.is_end_lost {
                        true => (last, Use::LostEnd(scope, end)),
                        false => (last, Use::Scope(end)),
                    }),
            );
        }
        // A curve starts at its latest value before the window, and goes on if it has a later one.
        let mut latest = HashMap::<_, &Kept>::default();
        for segment in self.indexer.segments.iter().filter(|it| !it.meets(window)) {
            for (&series, record) in &segment.latest {
                let is_before = record.record.ts < *window.0.start();
                let known = latest.entry((series, is_before)).or_insert(record);
                if record.record.ts >= known.record.ts {
                    *known = record;
                }
            }
        }
        kept.extend(
            latest
                .into_iter()
                .map(|((series, _), it)| (it.number, Use::Latest(series, it))),
        );
        kept.sort_by_key(|(number, purpose)| (*number, !matches!(purpose, Use::Tag(_))));
        kept
    }
}

/// Gives a builder the records that are read again, and the kept ones in their places among them.
struct Replay<'a> {
    builder: RunBuilder,
    kept: Peekable<std::vec::IntoIter<(u64, Use<'a>)>>,
    slots: &'a [Slot],
    /// How many of the next records are an earlier run's.
    foreign: u64,
    segments: std::slice::Iter<'a, &'a Segment>,
    /// The numbers of the records that are yet to come from the segment at hand.
    left: Range<u64>,
}

impl Replay<'_> {
    #[inline]
    fn give_kept(&mut self, up_to: u64, catalog: &Catalog) -> io::Result<()> {
        while let Some((_, purpose)) = self.kept.next_if(|it| it.0 <= up_to) {
            self.give(purpose, catalog)?;
        }
        Ok(())
    }

    fn give(&mut self, purpose: Use<'_>, catalog: &Catalog) -> io::Result<()> {
        let (builder, slots) = (&mut self.builder, self.slots);
        let mut draw = |record: &Record, values: &[u64], rare_keys: Option<&RareKeys>| {
            let sample = Sample { slots, values };
            builder.draw(&Entry {
                catalog,
                record,
                sample,
                rare_keys,
            })
        };
        match purpose {
            Use::Scope(it) => draw(&it.record, &it.values, None)?,
            Use::LostEnd(scope, closer) => {
                for phase in [Phase::Begin, Phase::End] {
                    let ts = closer.record.ts;
                    draw(
                        &Record {
                            phase,
                            ts,
                            ..scope.begin.record
                        },
                        &[],
                        None,
                    )?;
                }
            }
            Use::Latest(Series::Counter(_, op), it) => {
                let op = (op == Op::Max).then(|| "max".to_owned());
                draw(
                    &it.record,
                    &[],
                    Some(&RareKeys {
                        op,
                        ..RareKeys::default()
                    }),
                )?;
            }
            Use::Latest(Series::Samples(..), Kept { record, values, .. }) => {
                (builder.gauges).read(record, Sample { slots, values }, Event::Task);
            }
            Use::Tag(scope) => builder.threads.tag(&scope.begin.record, &scope.tag),
        }
        Ok(())
    }
}

impl Visitor for Replay<'_> {
    #[inline]
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        if entry.record.phase == Phase::Aggregate {
            return Ok(());
        } else if self.foreign > 0 {
            self.foreign -= 1;
            return Ok(());
        }
        if self.left.is_empty() {
            // The last one may end in the records of a later run.
            let Some(segment) = self.segments.next() else {
                return Ok(());
            };
            self.left = segment.numbers.clone();
            (self.builder.records, self.builder.now) = (self.left.start, segment.now);
        }
        self.give_kept(self.left.start, entry.catalog)?;
        self.left.start += 1;
        let record = &self.builder.timed(entry.record);
        match is_read_again(record) {
            true => self.builder.draw(&Entry { record, ..*entry }),
            false => Ok(()),
        }
    }

    fn finish_run(&mut self, _: Run, _: &Catalog) -> io::Result<()> {
        Ok(())
    }
}
