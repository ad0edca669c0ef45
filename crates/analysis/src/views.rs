//! The named views: the same totals, cut another way.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::Serialize;

use crate::job::Job;
use crate::pairing::LAST_LISTED_TID;
use crate::peaks::{Formula, Gauge};
use crate::query::{Query, ViewName};
use crate::rows::{self, TimingRow};
use crate::slowest::SlowScope;
use crate::totals::{Growth, SiteTotals, ThreadTotals, Usage};
use scopestats_model::{Catalog, Site, SortRows};

#[derive(Serialize)]
pub struct TreeRow<'a> {
    #[serde(flatten)]
    pub site: &'a Site,
    /// The row's parent is the nearest one before it with a smaller depth.
    pub depth: u32,
    pub count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub self_ns: Option<u64>,
}

/// What one thread or one run did.
#[derive(Serialize)]
pub struct WorkRow<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u64>,
    /// Missing in the row that all unlisted threads share.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<&'a str>,
    pub scopes: u64,
    pub tasks: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub busy_ns: Option<u64>,
}

#[derive(Serialize)]
pub struct Allocated<'a> {
    pub resource: &'a str,
    #[serde(skip)]
    pub unit: Option<&'a str>,
    pub total: u64,
    pub largest: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<u64>,
}

/// What one site's scopes, or its tasks, allocated.
#[derive(Serialize)]
pub struct UsageRow<'a> {
    #[serde(flatten)]
    pub site: &'a Site,
    pub count: u64,
    #[serde(flatten)]
    pub allocated: Option<Allocated<'a>>,
}

#[derive(Serialize)]
pub struct SlowRow<'a> {
    #[serde(flatten)]
    pub site: &'a Site,
    #[serde(flatten)]
    pub scope: &'a SlowScope,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Rows<'a> {
    Tree(Vec<TreeRow<'a>>),
    Thread(Vec<WorkRow<'a>>),
    Rank(Vec<WorkRow<'a>>),
    Task(Vec<UsageRow<'a>>),
    Memory(Vec<UsageRow<'a>>),
    Slowest(Vec<SlowRow<'a>>),
    Prefix(Vec<TimingRow<'a>>),
}

#[derive(Default, Serialize)]
pub struct View<'a> {
    pub available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<Rows<'a>>,
    /// The rows that the query's limit left out.
    #[serde(skip)]
    pub cut: usize,
}

impl View<'_> {
    pub(super) fn available() -> Self {
        Self {
            available: true,
            ..Self::default()
        }
    }

    pub(super) fn unavailable(reason: impl Into<String>) -> Self {
        Self {
            reason: Some(reason.into()),
            ..Self::default()
        }
    }
}

pub(super) struct Views<'a, 'q> {
    pub job: &'a Job,
    pub catalog: &'a Catalog,
    pub query: &'q Query,
}

impl<'a> Views<'a, '_> {
    pub fn named(&self, name: &ViewName) -> View<'a> {
        match name {
            ViewName::Tree => self.tree(),
            ViewName::Thread => self.thread(),
            ViewName::Rank => self.rank(),
            ViewName::Task => self.task(),
            ViewName::Memory => self.memory(),
            ViewName::Slowest => self.slowest(),
            ViewName::Name => self.prefix(""),
            ViewName::Prefix(prefix) => self.prefix(prefix),
        }
    }

    fn of<T>(&self, mut rows: Vec<T>, kind: fn(Vec<T>) -> Rows<'a>) -> View<'a> {
        let cut = self.query.cut(&mut rows);
        View {
            rows: Some(kind(rows)),
            cut,
            ..View::available()
        }
    }

    fn tree(&self) -> View<'a> {
        let tree = &self.job.totals.tree;
        let nodes = tree.walk();
        if nodes.is_empty() {
            return View::unavailable("no scope begins in this trace");
        }
        let timed = self.job.totals.has_self_times();
        // Backwards, so that a row that is shown can keep its ancestors.
        let mut kept_depth = 0;
        let mut rows = Vec::new();
        for &(depth, node) in nodes.iter().rev() {
            let site = self.catalog.site(node.site);
            if depth < kept_depth || node.count > 0 && self.query.admits(site) {
                kept_depth = depth;
                let time = |ns| (timed && node.count > 0).then_some(ns);
                let (total_ns, self_ns) = (time(node.total_ns), time(node.self_ns));
                rows.push(TreeRow {
                    site,
                    depth,
                    count: node.count,
                    total_ns,
                    self_ns,
                });
            }
        }
        rows.reverse();
        let note = tree.is_full().then(|| {
            format!(
                "past {} paths, a new one counts as its caller's self time",
                tree.max_nodes
            )
        });
        View {
            note,
            ..self.of(rows, Rows::Tree)
        }
    }

    fn work(&self, run: usize, totals: &ThreadTotals, timed: bool) -> WorkRow<'a> {
        WorkRow {
            run: self.job.run_index(run),
            rank: self.job.members[run].run.number("rank"),
            tid: None,
            thread: None,
            scopes: totals.scopes,
            tasks: totals.tasks,
            busy_ns: (timed && self.job.members[run].counts.duration_ns().is_some())
                .then_some(totals.busy_ns),
        }
    }

    fn thread(&self) -> View<'a> {
        let timed = self.job.totals.has_self_times();
        let mut rows = Vec::new();
        for (run, member) in self.job.members.iter().enumerate() {
            let threads = (0..)
                .zip(&member.threads)
                .skip(1)
                .filter(|(_, it)| !it.is_empty());
            rows.extend(threads.map(|(tid, totals)| WorkRow {
                tid: (tid <= LAST_LISTED_TID).then_some(tid),
                thread: totals.name.as_deref(),
                ..self.work(run, totals, timed)
            }));
        }
        if rows.is_empty() {
            return View::unavailable("no scope or task in this trace has a thread id");
        }
        let note = (rows.iter().any(|row| row.tid.is_none()))
            .then(|| format!("the threads after the first {LAST_LISTED_TID} share one row"));
        View {
            note,
            ..self.of(rows, Rows::Thread)
        }
    }

    fn rank(&self) -> View<'a> {
        let members = &self.job.members;
        if members.len() == 1 && members[0].run.number("rank").is_none() {
            return View::unavailable("the input is one process, and it has no rank");
        }
        let timed = self.job.totals.has_self_times();
        let rows = members.iter().enumerate().map(|(run, member)| {
            let mut totals = ThreadTotals::default();
            member
                .threads
                .iter()
                .for_each(|thread| totals.merge(thread));
            self.work(run, &totals, timed)
        });
        self.of(rows.collect(), Rows::Rank)
    }

    fn task(&self) -> View<'a> {
        if self
            .job
            .totals
            .scopes
            .iter()
            .all(|site| site.tasks.count == 0)
        {
            return View::unavailable("the trace has no tasks; record with --scope-stats-task");
        }
        self.of(self.usage(|site| &site.tasks, true), Rows::Task)
    }

    fn memory(&self) -> View<'a> {
        let paired = |gauge: &Gauge| gauge.peak(Formula::ScopeAlloc).is_some();
        if !self.job.totals.gauges.iter().any(paired) {
            let mut reason =
                "no scope has resource values at both its begin and its end".to_owned();
            if self.job.members.iter().any(|it| !it.pools.is_empty()) {
                reason += "; what scopes took from a pool is listed with that pool";
            }
            return View::unavailable(reason);
        }
        self.of(self.usage(|site| &site.ended, false), Rows::Memory)
    }

    /// By resource, and then by falling total.
    fn usage(&self, usage: fn(&SiteTotals) -> &Usage, of_tasks: bool) -> Vec<UsageRow<'a>> {
        let mut found = Vec::new();
        for (site, totals) in self.job.totals.scopes() {
            let (site, usage) = (self.catalog.site(site), usage(totals));
            if usage.count > 0 && self.query.admits(site) {
                found.extend(
                    usage
                        .growths()
                        .map(|growth| (site, usage.count, Some(growth))),
                );
                let bare = of_tasks && usage.growths().next().is_none();
                found.extend(bare.then_some((site, usage.count, None)));
            }
        }
        found.sort_rows_by_key(|&(site, count, growth)| {
            let (resource, total) = growth.map_or((u32::MAX, count), |(id, it)| (id, it.total));
            (resource, Reverse(total), site)
        });
        let row = |(site, count, growth): (_, _, Option<(_, Growth)>)| {
            let allocated = growth.map(|(resource, growth)| Allocated {
                resource: &self.catalog.resource(resource).name,
                unit: self.catalog.resource(resource).unit.as_deref(),
                total: growth.total,
                largest: growth.largest,
                task_id: of_tasks.then_some(growth.task_id),
            });
            UsageRow {
                site,
                count,
                allocated,
            }
        };
        found.into_iter().map(row).collect()
    }

    fn slowest(&self) -> View<'a> {
        let (totals, mut rows) = (&self.job.totals, Vec::new());
        for (site, totals) in totals.scopes().chain(totals.spans()) {
            let site = self.catalog.site(site);
            let scopes = totals.slowest.of(&totals.durations).iter();
            rows.extend(scopes.map(|scope| SlowRow { site, scope }));
        }
        if rows.is_empty() {
            return View::unavailable("the input has the times of no single scope");
        }
        rows.retain(|row| self.query.admits(row.site));
        rows.sort_rows_by_key(|row| (Reverse(row.scope.dur), row.scope.ts, row.site));
        self.of(rows, Rows::Slowest)
    }

    fn prefix(&self, prefix: &str) -> View<'a> {
        let rows = timings_by_name(self.job, self.catalog, prefix, self.query);
        if rows.is_empty() {
            return View::unavailable(match prefix {
                "" => "no scope or span has ended".to_owned(),
                _ => format!("no finished scope's name starts with {prefix:?}"),
            });
        }
        self.of(rows, Rows::Prefix)
    }
}

/// The scopes and spans whose names start with `prefix`, under the rest of the name. Sites with one
/// name are merged, at the first one's location.
pub fn timings_by_name<'a>(
    job: &Job,
    catalog: &'a Catalog,
    prefix: &str,
    query: &Query,
) -> Vec<TimingRow<'a>> {
    let mut named: IndexMap<&str, (&Site, SiteTotals)> = IndexMap::new();
    for (site, totals) in job.totals.scopes().chain(job.totals.spans()) {
        let site = catalog.site(site);
        let bare = site.label().strip_prefix(prefix);
        if let Some(bare) = bare.filter(|_| totals.ended.count > 0 && query.admits(site)) {
            let (first, merged) = named.entry(bare).or_insert((site, SiteTotals::default()));
            *first = site.min(first);
            merged.merge(totals);
        }
    }
    named.sort_by_cached_key(|_, (site, totals)| rows::order(query.sort, site, totals));
    let row = |(bare, (site, totals))| TimingRow {
        name: Some(bare),
        ..TimingRow::of(site, &totals, None)
    };
    named.into_iter().map(row).collect()
}
