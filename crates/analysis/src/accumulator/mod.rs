//! Folds one run's records into its totals. It allocates only for what it has not seen before.

mod bare;
mod extremes;
mod leaves;
mod restore;
mod scopes;

use std::convert::Infallible;
use std::ops::RangeInclusive;

use foldhash::HashMap;

pub use self::leaves::Leaf;
use self::leaves::PeakCheck;
use self::scopes::{LastHeads, ScopeState, Update, position_of};
use crate::counters::{Counters, Op};
use crate::pairing::{Closing, Event, LAST_LISTED_TID, Pairing};
use crate::pools::{Declared, Holder, Pools};
use crate::span_pairs::SpanPairs;
use crate::totals::{Counts, Totals, UnfinishedScope};
use crate::tree::{NodeId, TreePosition};
use crate::triggers::Triggers;
use scopestats_model::{ABSENT, Phase, Record, ResourceId, Sample, SiteId, elapsed};

pub struct Accumulator {
    totals: Totals,
    pairing: Pairing<ScopeState, LastHeads>,
    spans: SpanPairs,
    pools: Pools,
    /// Records at other times count only towards health.
    window: RangeInclusive<u64>,
    /// What each counter had reached before the window.
    counter_bases: Counters,
    /// Where each `aggregate` line's path has gone in the tree.
    restored_paths: HashMap<NodeId, TreePosition>,
    /// Room for the rings and the levels of a series of leaves.
    peak_checks: [Vec<PeakCheck>; 2],
    long_span_ns: u64,
    long_spans: Vec<(SiteId, u64, u64)>,
    triggers: Triggers,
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
            pairing: Pairing::default(),
            spans: SpanPairs::default(),
            pools: Pools::within(window.clone()),
            window,
            counter_bases: Counters::default(),
            restored_paths: HashMap::default(),
            peak_checks: Default::default(),
            long_span_ns: u64::MAX,
            long_spans: Vec::new(),
            triggers: Triggers::default(),
        }
    }

    pub fn has_window(&self) -> bool {
        self.window != (0..=ABSENT)
    }

    /// Puts no limit on the call tree.
    pub fn with_every_path(mut self) -> Self {
        self.totals.tree.max_nodes = u32::MAX as usize;
        self
    }

    /// Bounds what is kept of pools' blocks and calls, as the host's own process needs.
    pub fn with_bounded_pools(mut self) -> Self {
        self.pools.bound();
        self
    }

    /// Tells how a resource is sized and allocated. That must come before its first block.
    pub fn declare(&mut self, resource: ResourceId, declared: Declared) {
        self.pools.declare(resource, declared);
    }

    /// How many pool calls wait for earlier ones of other threads.
    pub fn waiting_calls(&self) -> usize {
        self.pools.waiting()
    }

    /// Says that records were lost for which no `dropped` one will be added.
    pub fn expect_losses(&mut self) {
        self.pools.expect_losses();
    }

    /// Marks the pool calls that are awaited, if they may be lost. Returns whether there are any.
    pub fn mark_overdue_calls(&mut self) -> bool {
        self.pools.mark_overdue()
    }

    /// Takes the marked calls that have still not come as lost.
    pub fn skip_overdue_calls(&mut self) {
        self.pools.skip_overdue(&self.totals.gauges);
    }

    /// Takes the pool calls that are still awaited as lost, since no more records will come.
    pub fn give_up_waiting(&mut self) {
        self.pools.flush(&self.totals.gauges);
    }

    /// A counter's value goes to [`Self::set_counter`] as well, and a tag's text to [`Self::set_tag`].
    #[inline]
    pub fn add(&mut self, record: &Record, sample: Sample<'_>) {
        match record.phase {
            Phase::Begin | Phase::End | Phase::Task => self.scope_or_task(record, sample),
            Phase::SpanBegin | Phase::SpanEnd => self.span(record),
            Phase::Pool(_) => self.add_pool_call(record),
            Phase::Dropped => {
                self.pools.expect_losses();
                self.totals.counts.add(record);
            }
            Phase::Tag | Phase::Counter | Phase::Aggregate => self.totals.counts.add(record),
        }
    }

    /// What [`Self::add`] does with a pool record.
    #[inline(never)]
    pub fn add_pool_call(&mut self, record: &Record) {
        self.totals.counts.add_event(record.ts);
        let holder = Holder {
            node: position_of(self.pairing.thread(record.tid).stack.path()).node,
            site: record.site,
        };
        self.pools.add(record, holder, &self.totals.gauges);
    }

    #[inline(always)]
    fn scope_or_task(&mut self, record: &Record, sample: Sample<'_>) {
        self.totals.counts.add_event(record.ts);
        let (thread, last) = (self.pairing.thread(record.tid), *self.window.end());
        let mut update = Update {
            totals: &mut self.totals,
            last_heads: &mut thread.state,
            record,
            sample,
            is_in_window: *self.window.start() <= record.ts && record.ts <= last,
        };
        let Ok(()) = thread.stack.pair(
            record,
            #[inline(always)]
            |event, outer| {
                match event {
                    Event::Opened(scope) => update.begin(&mut scope.state, outer),
                    Event::Closed(_, Closing::EndLost) => update.totals.counts.unpaired += 1,
                    Event::Closed(scope, closing) => {
                        if record.ts > last {
                            (update.totals.outlasting).add(scope.site, scope.ts, record.ts, last);
                        }
                        update.end((closing == Closing::Paired).then_some(scope), outer);
                    }
                    Event::Task => update.task(),
                    Event::Gap => {}
                }
                Ok::<_, Infallible>(())
            },
        );
    }

    fn span(&mut self, record: &Record) {
        self.totals.counts.add_event(record.ts);
        let Some((begin, end)) = self.spans.pair(record) else {
            return;
        };
        let last = *self.window.end();
        if end.ts > last {
            (self.totals.outlasting).add(begin.site, begin.ts, end.ts, last);
        } else if self.window.contains(&end.ts) {
            let site = self.totals.spans.entry(begin.site).or_default();
            site.ended.count += 1;
            if let Some(ns) = elapsed(begin.ts, end.ts) {
                site.durations.add(ns);
                site.slowest.offer(ns, begin.ts, 0, "");
                if ns > self.long_span_ns {
                    self.long_spans.push((begin.site, end.ts, ns));
                }
            }
        }
    }

    /// The text of a tag record replaces any that its scope has.
    #[inline]
    pub fn set_tag(&mut self, record: &Record, text: &str) {
        if let Some(scope) = self.pairing.thread(record.tid).stack.tagged(record) {
            text.clone_into(&mut scope.state.tag);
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
        self.pools.reset();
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
        self.give_up_waiting();
        let totals = std::mem::take(&mut self.totals);
        self.with_unfinished(totals)
    }

    fn unfinished(&self) -> impl Iterator<Item = UnfinishedScope> {
        let open = self.pairing.open_scopes();
        open.map(|(tid, scope, _)| UnfinishedScope {
            children_ns: scope.state.children_ns,
            held: scope.state.values.to_vec(),
            tag: scope.state.tag.clone(),
            ..UnfinishedScope::of(tid, scope)
        })
    }

    fn with_unfinished(&self, mut totals: Totals) -> Totals {
        totals.open = self.unfinished().collect();
        (totals.last_seen).retain(|scope| !self.pairing.knows(scope.tid));
        totals.pools = self.pools.totals();
        totals.triggers = self.triggers.clone();
        let counts = &mut totals.counts;
        counts.unpaired_spans = counts.unpaired_spans.saturating_add(self.spans.unpaired());
        counts.evicted_spans = counts.evicted_spans.saturating_add(self.spans.evicted());
        totals
    }
}
