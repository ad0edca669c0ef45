//! Folds one run's records into its totals. It allocates only for what it has not seen before.

mod leaves;
mod restore;

use std::ops::RangeInclusive;

use foldhash::HashMap;

pub use self::leaves::Leaf;
use self::leaves::Watch;
use crate::counters::{Counters, Op};
use crate::grown;
use crate::peaks::Formula;
use crate::spans::SpanPairs;
use crate::threads::{Frame, Held, Threads};
use crate::totals::{Counts, Growth, LAST_LISTED_TID, Totals};
use crate::tree::{NodeId, Place};
use scopestats_model::{ABSENT, Phase, Record, Sample, present};

pub struct Accumulator {
    totals: Totals,
    threads: Threads,
    spans: SpanPairs,
    /// Records at other times count only towards health.
    window: RangeInclusive<u64>,
    /// What each counter had reached before the window.
    counter_bases: Counters,
    /// Where each `aggregate` line's path has gone in the tree.
    restored_paths: HashMap<NodeId, Place>,
    /// Room for the rings and the levels of a series of leaves.
    watches: [Vec<Watch>; 2],
}

impl Default for Accumulator {
    fn default() -> Self {
        Self::within(0..=ABSENT)
    }
}

impl Accumulator {
    pub fn within(window: RangeInclusive<u64>) -> Self {
        Self {
            totals: Totals::default(),
            threads: Threads::default(),
            spans: SpanPairs::default(),
            window,
            counter_bases: Counters::default(),
            restored_paths: HashMap::default(),
            watches: Default::default(),
        }
    }

    /// Puts no limit on the call tree.
    pub fn with_every_path(mut self) -> Self {
        self.totals.tree.max_nodes = u32::MAX as usize;
        self
    }

    /// Keeps no timings and no call tree.
    pub fn for_health_alone() -> Self {
        let mut accumulator = Self::within(RangeInclusive::new(1, 0));
        accumulator.totals.tree.max_nodes = 0;
        accumulator
    }

    /// A counter's value goes to [`Self::set_counter`] as well.
    #[inline]
    pub fn add(&mut self, record: &Record, sample: Sample<'_>) {
        match record.phase {
            Phase::Begin => self.begin(record, sample),
            Phase::End => self.end(record, sample),
            Phase::Task => self.task(record, sample),
            Phase::SpanBegin | Phase::SpanEnd => self.span(record),
            Phase::Counter => self.totals.counts.notices += 1,
            Phase::Dropped => {
                let counts = &mut self.totals.counts;
                counts.notices += 1;
                counts.dropped = counts.dropped.saturating_add(record.number);
            }
            Phase::Aggregate => {}
        }
    }

    /// Counts an event, and returns whether it is in the window.
    #[inline]
    fn admit(&mut self, ts: u64) -> bool {
        let counts = &mut self.totals.counts;
        counts.events += 1;
        counts.note_time(ts);
        *self.window.start() <= ts && ts <= *self.window.end()
    }

    #[inline]
    fn begin(&mut self, record: &Record, sample: Sample<'_>) {
        let inside = self.admit(record.ts);
        let thread = self.threads.get(record.tid);
        self.totals.counts.unpaired += thread.stack.abandon_from(record.depth);
        let place = self.totals.tree.enter(thread.stack.place(), record.site);
        let frame = thread.stack.push(record, place);
        for slot in sample.slots {
            let Some((tail, head)) = slot.read(sample.values) else {
                continue;
            };
            let (index, gauge) = self
                .totals
                .gauges
                .get(slot.resource, slot.ring(record.ring));
            *grown(&mut thread.marks, index) = head + 1;
            *grown(&mut frame.held, slot.resource as usize) = Held {
                tail,
                head,
                serial: frame.serial,
            };
            let level = gauge.take(&slot.wrap, (tail, head), record);
            if inside {
                gauge.offer(Formula::Observed, level, record);
            }
        }
    }

    #[inline]
    fn end(&mut self, record: &Record, sample: Sample<'_>) {
        let inside = self.admit(record.ts);
        let totals = &mut self.totals;
        let thread = self.threads.get(record.tid);
        totals.counts.unpaired += thread.stack.abandon_from(record.depth.saturating_add(1));
        let duration = |frame: &Frame| present(record.dur).or_else(|| elapsed(frame.ts, record.ts));
        let frame = thread
            .stack
            .pop(record, |frame| duration(frame).unwrap_or(0));
        totals.counts.unpaired += u64::from(frame.is_none());

        let site = grown(&mut totals.scopes, record.site as usize);
        for slot in sample.slots {
            let Some((tail, head)) = slot.read(sample.values) else {
                continue;
            };
            let (index, gauge) = totals.gauges.get(slot.resource, slot.ring(record.ring));
            *grown(&mut thread.marks, index) = head + 1;
            let ahead_of = |from| slot.wrap.distance(from, head, record.ring);
            let level = gauge.take(&slot.wrap, (tail, head), record);
            if !inside {
                continue;
            }
            gauge.offer(Formula::Observed, level, record);
            gauge.offer(Formula::RealOccupancy, level, record);
            if let Some(frame) = frame
                && let Some(held) = frame.held.get(slot.resource as usize)
                && held.serial == frame.serial
            {
                let total = ahead_of(held.head);
                gauge.offer(Formula::ScopeHighWater, ahead_of(held.tail), record);
                gauge.offer(Formula::ScopeAlloc, total, record);
                site.ended.grow(slot.resource, Growth::by(total, 0));
            }
        }
        if !inside {
            return;
        }

        site.ended.count += 1;
        let ns = frame.map_or(present(record.dur), duration);
        let mut self_ns = 0;
        if let Some(ns) = ns {
            site.durations.add(ns);
            if let Some(frame) = frame {
                self_ns = ns.saturating_sub(frame.children_ns);
                site.add_self(self_ns);
            }
        }
        if let Some(frame) = frame {
            totals.tree.add(frame.place, 1, ns.unwrap_or(0), self_ns);
        }
        totals.counts.unwound += u64::from(record.unwound);
        let thread = totals.thread(record.tid);
        thread.scopes += 1;
        thread.busy_ns = thread.busy_ns.saturating_add(self_ns);
    }

    fn task(&mut self, record: &Record, sample: Sample<'_>) {
        let inside = self.admit(record.ts);
        let totals = &mut self.totals;
        let marks = &mut self.threads.get(record.tid).marks;
        let tasks = &mut grown(&mut totals.scopes, record.site as usize).tasks;
        for slot in sample.slots {
            let Some((tail, head)) = slot.read(sample.values) else {
                continue;
            };
            let (index, gauge) = totals.gauges.get(slot.resource, slot.ring(record.ring));
            let earlier_head = std::mem::replace(grown(marks, index), head + 1).checked_sub(1);
            let ahead_of = |from| slot.wrap.distance(from, head, record.ring);
            let level = gauge.take(&slot.wrap, (tail, head), record);
            if inside {
                gauge.offer(Formula::Observed, level, record);
                let total = earlier_head.map_or(0, ahead_of);
                tasks.grow(slot.resource, Growth::by(total, record.number));
            }
        }
        if inside {
            tasks.count += 1;
            totals.thread(record.tid).tasks += 1;
        }
    }

    fn span(&mut self, record: &Record) {
        self.admit(record.ts);
        if let Some((begin, end)) = self.spans.pair(record)
            && self.window.contains(&end.ts)
        {
            let site = self.totals.spans.entry(begin.site).or_default();
            site.ended.count += 1;
            elapsed(begin.ts, end.ts)
                .into_iter()
                .for_each(|ns| site.durations.add(ns));
        }
    }

    /// `value` is the counter's running result at time `ts`.
    pub fn set_counter(&mut self, name: &str, op: Op, value: u64, ts: u64) {
        if ts < *self.window.start() {
            self.counter_bases.set(name, op, value);
        }
        let value = match (op, self.counter_bases.get(name, op)) {
            _ if ts > *self.window.end() => return,
            (Op::Sum, base) => value.wrapping_sub(base.unwrap_or(0)),
            // Until it rises, the trace hides the largest value inside the window.
            (Op::Max, Some(base)) if value <= base => return,
            (Op::Max, _) => value,
        };
        self.totals.counters.set(name, op, value);
    }

    pub fn name_thread(&mut self, tid: u64, name: &str) {
        if tid <= LAST_LISTED_TID {
            self.totals.thread(tid).name = Some(name.to_owned());
        }
    }

    /// Returns the figures so far, and starts them again. Open scopes stay open, and the counts that
    /// health rests on go on.
    pub fn reset(&mut self) -> Totals {
        let fresh = self.totals.emptied();
        Totals {
            counts: Counts::default(),
            ..std::mem::replace(&mut self.totals, fresh)
        }
    }

    pub fn snapshot(&self) -> Totals {
        self.with_unfinished(self.totals.clone())
    }

    pub fn finish(mut self) -> Totals {
        let totals = std::mem::take(&mut self.totals);
        self.with_unfinished(totals)
    }

    fn with_unfinished(&self, mut totals: Totals) -> Totals {
        totals.open = self.threads.open_scopes();
        let counts = &mut totals.counts;
        counts.unpaired_spans = counts.unpaired_spans.saturating_add(self.spans.unpaired());
        counts.evicted_spans = counts.evicted_spans.saturating_add(self.spans.evicted());
        totals
    }
}

#[inline]
fn elapsed(from: u64, to: u64) -> Option<u64> {
    Some(present(to)?.saturating_sub(present(from)?))
}
