//! What a scope's begin, its end and a task add to the totals.

use crate::grown;
use crate::pairing::{BeginValues, Reusable, Scope};
use crate::peaks::Formula;
use crate::totals::{Growth, Totals};
use crate::tree::TreePosition;
use scopestats_model::{ABSENT, Record, Sample, elapsed, present};

#[derive(Default)]
pub struct ScopeState {
    pub position: TreePosition,
    pub children_ns: u64,
    pub values: BeginValues,
    /// Empty if it has none.
    pub tag: String,
}

impl Reusable for ScopeState {
    #[inline]
    fn clear(&mut self) {
        self.children_ns = 0;
        self.values.clear();
        self.tag.clear();
    }

    fn shrink(&mut self) {
        self.values.shrink();
        self.tag.shrink_to_fit();
    }
}

/// Where the innermost scope of `path` is in the call tree.
#[inline]
pub fn position_of(path: &[Scope<ScopeState>]) -> TreePosition {
    path.last()
        .map_or(TreePosition::default(), |it| it.state.position)
}

#[inline]
pub fn add_to_children(path: &mut [Scope<ScopeState>], ns: u64) {
    if let Some(Scope { state, .. }) = path.last_mut() {
        state.children_ns = state.children_ns.saturating_add(ns);
    }
}

/// By gauge: one more than the head on a thread's latest record, or 0 before its first.
#[derive(Default)]
pub struct LastHeads(Vec<u64>);

impl LastHeads {
    /// Returns the head before this one.
    #[inline]
    pub fn replace(&mut self, gauge: usize, head: u64) -> Option<u64> {
        std::mem::replace(grown(&mut self.0, gauge), head + 1).checked_sub(1)
    }
}

impl Reusable for LastHeads {
    fn clear(&mut self) {
        self.0.clear();
    }

    fn shrink(&mut self) {
        self.0.shrink_to_fit();
    }
}

/// One record on its way into the totals.
pub struct Update<'a> {
    pub totals: &'a mut Totals,
    pub last_heads: &'a mut LastHeads,
    pub record: &'a Record,
    pub sample: Sample<'a>,
    pub is_in_window: bool,
}

impl Update<'_> {
    #[inline(always)]
    pub fn begin(&mut self, state: &mut ScopeState, outer: &[Scope<ScopeState>]) {
        let (totals, record) = (&mut *self.totals, self.record);
        state.position = totals.tree.enter(position_of(outer), record.site);
        for (slot, (tail, head)) in self.sample.iter() {
            let (index, gauge) = totals.gauges.get(slot.resource, slot.ring(record.ring));
            self.last_heads.replace(index, head);
            state.values.set(slot.resource, (tail, head));
            let level = gauge.take(&slot.wrap, (tail, head), record);
            if self.is_in_window {
                gauge.offer(Formula::Observed, level, record);
            }
        }
    }

    /// `scope` is `None` if the trace lacks its begin.
    #[inline(always)]
    pub fn end(&mut self, scope: Option<&Scope<ScopeState>>, outer: &mut [Scope<ScopeState>]) {
        let (totals, record) = (&mut *self.totals, self.record);
        let ns = present(record.dur).or_else(|| elapsed(scope?.ts, record.ts));
        let state = scope.map(|scope| &scope.state);
        match state {
            Some(_) => add_to_children(outer, ns.unwrap_or(0)),
            None => totals.counts.unpaired += 1,
        }

        let site = grown(&mut totals.scopes, record.site as usize);
        for (slot, (tail, head)) in self.sample.iter() {
            let (index, gauge) = totals.gauges.get(slot.resource, slot.ring(record.ring));
            self.last_heads.replace(index, head);
            let ahead_of = |from| slot.wrap.distance(from, head, record.ring);
            let level = gauge.take(&slot.wrap, (tail, head), record);
            gauge.note_head(head, record);
            if !self.is_in_window {
                continue;
            }
            gauge.offer(Formula::Observed, level, record);
            gauge.offer(Formula::RealOccupancy, level, record);
            if let Some((first_tail, first_head)) =
                state.and_then(|it| it.values.get(slot.resource))
            {
                let total = ahead_of(first_head);
                gauge.offer(Formula::ScopeHighWater, ahead_of(first_tail), record);
                gauge.offer(Formula::ScopeAlloc, total, record);
                site.ended.grow(slot.resource, Growth::by(total, 0));
            }
        }
        if !self.is_in_window {
            return;
        }

        site.ended.count += 1;
        let mut self_ns = 0;
        if let Some(ns) = ns {
            site.durations.add(ns);
            if site.slowest.admits(ns) {
                let began = present(record.ts).map_or(ABSENT, |ts| ts.saturating_sub(ns));
                let tag = state.map_or("", |it| &it.tag);
                site.slowest.offer(ns, began, record.tid, tag);
            }
            if let Some(state) = state {
                self_ns = ns.saturating_sub(state.children_ns);
                site.add_self(self_ns);
            }
        }
        if let Some(state) = state {
            totals.tree.add(state.position, 1, ns.unwrap_or(0), self_ns);
        }
        totals.counts.unwound += u64::from(record.unwound);
        let thread = totals.thread(record.tid);
        thread.scopes += 1;
        thread.busy_ns = thread.busy_ns.saturating_add(self_ns);
    }

    #[inline(always)]
    pub fn task(&mut self) {
        let (totals, record) = (&mut *self.totals, self.record);
        let tasks = &mut grown(&mut totals.scopes, record.site as usize).tasks;
        for (slot, (tail, head)) in self.sample.iter() {
            let (index, gauge) = totals.gauges.get(slot.resource, slot.ring(record.ring));
            let earlier_head = self.last_heads.replace(index, head);
            let ahead_of = |from| slot.wrap.distance(from, head, record.ring);
            let level = gauge.take(&slot.wrap, (tail, head), record);
            gauge.note_head(head, record);
            if self.is_in_window {
                gauge.offer(Formula::Observed, level, record);
                let total = earlier_head.map_or(0, ahead_of);
                tasks.grow(slot.resource, Growth::by(total, record.number));
            }
        }
        if self.is_in_window {
            tasks.count += 1;
            totals.thread(record.tid).tasks += 1;
        }
    }
}
