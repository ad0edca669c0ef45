//! All that is kept of a run's records. Its size depends on the sites, not on the run's length.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::counters::Counters;
use crate::durations::Durations;
use crate::pairing::{LAST_LISTED_TID, Scope};
use crate::part::Outlasting;
use crate::peaks::Gauges;
use crate::pools::PoolTotals;
use crate::slowest::Slowest;
use crate::tree::{Tree, TreePosition};
use crate::triggers::Triggers;
use crate::{grown, is_zero};
use scopestats_model::{ABSENT, Phase, Record, ResourceId, SiteId, absent_as_null};

/// How much a resource grew, over several scopes or tasks.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Growth {
    pub total: u64,
    pub largest: u64,
    /// The first task to grow it by `largest`.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub task_id: u64,
}

impl Growth {
    #[inline]
    pub fn by(amount: u64, task_id: u64) -> Self {
        Self {
            total: amount,
            largest: amount,
            task_id,
        }
    }

    #[inline]
    pub fn merge(&mut self, other: Self) {
        self.total = self.total.saturating_add(other.total);
        if other.largest > self.largest {
            (self.largest, self.task_id) = (other.largest, other.task_id);
        }
    }
}

/// A number of scopes or tasks, and what they allocated.
#[derive(Clone, Default)]
pub struct Usage {
    pub count: u64,
    by_resource: Vec<Growth>,
}

impl Usage {
    #[inline]
    pub fn grow(&mut self, resource: ResourceId, growth: Growth) {
        if growth.total > 0 {
            grown(&mut self.by_resource, resource as usize).merge(growth);
        }
    }

    /// The resources that grew at all.
    pub fn growths(&self) -> impl Iterator<Item = (ResourceId, Growth)> {
        (0..)
            .zip(self.by_resource.iter().copied())
            .filter(|(_, growth)| growth.total > 0)
    }

    pub fn merge(&mut self, other: &Self) {
        self.count = self.count.wrapping_add(other.count);
        other
            .growths()
            .for_each(|(resource, growth)| self.grow(resource, growth));
    }
}

#[derive(Clone, Default)]
pub struct SiteTotals {
    /// The scopes, or spans, that ended.
    pub ended: Usage,
    pub durations: Durations,
    pub slowest: Slowest,
    /// `None` until a scope's begin and timed end have both been seen.
    pub self_ns: Option<u64>,
    pub tasks: Usage,
}

impl SiteTotals {
    #[inline]
    pub fn add_self(&mut self, ns: u64) {
        self.self_ns = Some(self.self_ns.unwrap_or(0).saturating_add(ns));
    }

    pub fn merge(&mut self, other: &Self) {
        self.ended.merge(&other.ended);
        self.tasks.merge(&other.tasks);
        self.durations.merge(&other.durations);
        self.slowest.extend(other.slowest.kept());
        other.self_ns.into_iter().for_each(|ns| self.add_self(ns));
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct ThreadTotals {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub scopes: u64,
    pub tasks: u64,
    /// The sum of its scopes' self times.
    pub busy_ns: u64,
}

impl ThreadTotals {
    pub fn is_empty(&self) -> bool {
        self.name.is_none() && self.scopes == 0 && self.tasks == 0
    }

    pub fn merge(&mut self, other: &Self) {
        self.name = other.name.clone().or(self.name.take());
        self.scopes = self.scopes.wrapping_add(other.scopes);
        self.tasks = self.tasks.wrapping_add(other.tasks);
        self.busy_ns = self.busy_ns.saturating_add(other.busy_ns);
    }
}

/// A scope that has begun and not ended.
#[derive(Clone, Debug)]
pub struct UnfinishedScope {
    pub site: SiteId,
    pub ring: u32,
    pub depth: u32,
    pub tid: u64,
    pub ts: u64,
    pub children_ns: u64,
    /// Each resource's tail and head at its begin.
    pub held: Vec<(ResourceId, (u64, u64))>,
    /// Empty if it has none.
    pub tag: String,
}

impl UnfinishedScope {
    /// Leaves out the time of its children, its values and its tag, which only an accumulator knows.
    pub fn of<S>(tid: u64, scope: &Scope<S>) -> Self {
        Self {
            site: scope.site,
            ring: scope.ring,
            depth: scope.depth,
            tid,
            ts: scope.ts,
            children_ns: 0,
            held: Vec::new(),
            tag: String::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Counts {
    /// The records that line 1's `total` counts too.
    pub events: u64,
    /// The tag records among those.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub tags: u64,
    /// The counter and dropped records.
    #[serde(skip)]
    pub notices: u64,
    /// The sum of the dropped records' counts.
    #[serde(skip)]
    pub dropped: u64,
    /// Begins whose end must be lost, and ends with no begin.
    pub unpaired: u64,
    pub unpaired_spans: u64,
    /// The unpaired span records that were given up because too many were waiting.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub evicted_spans: u64,
    pub unwound: u64,
    /// The earliest time, or [`ABSENT`].
    #[serde(with = "absent_as_null")]
    pub first_ts: u64,
    pub last_ts: u64,
}

impl Default for Counts {
    fn default() -> Self {
        Self {
            events: 0,
            tags: 0,
            notices: 0,
            dropped: 0,
            unpaired: 0,
            unpaired_spans: 0,
            evicted_spans: 0,
            unwound: 0,
            first_ts: ABSENT,
            last_ts: 0,
        }
    }
}

impl Counts {
    /// Counts all that a record shows without being paired.
    #[inline]
    pub fn add(&mut self, record: &Record) {
        match record.phase {
            Phase::Begin
            | Phase::End
            | Phase::Task
            | Phase::SpanBegin
            | Phase::SpanEnd
            | Phase::Pool(_) => {
                self.add_event(record.ts);
            }
            Phase::Tag => {
                self.tags += 1;
                self.add_event(record.ts);
            }
            Phase::Counter => self.notices += 1,
            Phase::Dropped => {
                self.notices += 1;
                self.dropped = self.dropped.saturating_add(record.number);
            }
            Phase::Aggregate => {}
        }
    }

    #[inline]
    pub(crate) fn add_event(&mut self, ts: u64) {
        self.events += 1;
        self.note_time(ts);
    }

    #[inline]
    pub fn note_time(&mut self, ts: u64) {
        if ts != ABSENT {
            self.first_ts = self.first_ts.min(ts);
            self.last_ts = self.last_ts.max(ts);
        }
    }

    pub fn duration_ns(&self) -> Option<u64> {
        self.last_ts.checked_sub(self.first_ts)
    }

    pub fn merge(&mut self, other: &Self) {
        self.events = self.events.saturating_add(other.events);
        self.tags = self.tags.saturating_add(other.tags);
        self.notices = self.notices.saturating_add(other.notices);
        self.dropped = self.dropped.saturating_add(other.dropped);
        self.unpaired = self.unpaired.saturating_add(other.unpaired);
        self.unpaired_spans = self.unpaired_spans.saturating_add(other.unpaired_spans);
        self.evicted_spans = self.evicted_spans.saturating_add(other.evicted_spans);
        self.unwound = self.unwound.saturating_add(other.unwound);
        self.first_ts = self.first_ts.min(other.first_ts);
        self.last_ts = self.last_ts.max(other.last_ts);
    }
}

#[derive(Clone, Default)]
pub struct Totals {
    pub counts: Counts,
    /// By site.
    pub scopes: Vec<SiteTotals>,
    pub spans: HashMap<SiteId, SiteTotals>,
    pub outlasting: Outlasting,
    pub gauges: Gauges,
    pub tree: Tree,
    pub counters: Counters,
    /// By tid, and then one for all the unlisted threads.
    pub threads: Vec<ThreadTotals>,
    pub open: Vec<UnfinishedScope>,
    /// Of each thread that has no record after a kill's unsaved ones, its innermost scope before them.
    pub last_seen: Vec<UnfinishedScope>,
    pub pools: Vec<PoolTotals>,
    pub triggers: Triggers,
}

impl Totals {
    #[inline]
    pub fn thread(&mut self, tid: u64) -> &mut ThreadTotals {
        grown(&mut self.threads, tid.min(LAST_LISTED_TID + 1) as usize)
    }

    pub fn scopes(&self) -> impl Iterator<Item = (SiteId, &SiteTotals)> {
        (0..)
            .zip(&self.scopes)
            .filter(|(_, site)| site.ended.count > 0 || site.tasks.count > 0)
    }

    pub fn spans(&self) -> impl Iterator<Item = (SiteId, &SiteTotals)> {
        self.spans.iter().map(|(&site, totals)| (site, totals))
    }

    /// Says that its slowest scopes are of this run of a job.
    pub(super) fn set_run(&mut self, run: u32) {
        let sites = self.scopes.iter_mut().chain(self.spans.values_mut());
        sites.for_each(|site| site.slowest.set_run(run));
    }

    pub fn has_self_times(&self) -> bool {
        self.scopes.iter().any(|site| site.self_ns.is_some())
    }

    /// No figures, but the same counts, thread names, and places of gauges and paths.
    pub(super) fn emptied(&self) -> Self {
        let named = |it: &ThreadTotals| ThreadTotals {
            name: it.name.clone(),
            ..Default::default()
        };
        Self {
            counts: self.counts,
            gauges: self.gauges.emptied(),
            tree: self.tree.emptied(),
            threads: self.threads.iter().map(named).collect(),
            ..Self::default()
        }
    }

    /// These totals from before a reset, with those `since`, which know the open scopes and the pools.
    pub fn followed_by(mut self, mut since: Self) -> Self {
        let positions = self.merge(&since, 0);
        (since.pools.iter_mut()).for_each(|pool| pool.move_paths(&positions));
        Self {
            open: since.open,
            pools: since.pools,
            triggers: since.triggers,
            ..self
        }
    }

    /// Adds `other`, whose peaks are those of run number `run`. Its open scopes and its pools are
    /// left out. Returns where each of its paths went.
    pub fn merge(&mut self, other: &Self, run: u32) -> Vec<TreePosition> {
        self.counts.merge(&other.counts);
        for (site, totals) in other.scopes() {
            grown(&mut self.scopes, site as usize).merge(totals);
        }
        for (site, totals) in other.spans() {
            self.spans.entry(site).or_default().merge(totals);
        }
        for (tid, totals) in (0..).zip(&other.threads) {
            self.thread(tid).merge(totals);
        }
        self.outlasting.merge(&other.outlasting);
        self.gauges.merge(&other.gauges, run);
        self.counters.merge(&other.counters);
        self.tree.merge(&other.tree)
    }
}
