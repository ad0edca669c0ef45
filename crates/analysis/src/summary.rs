//! The answer from a job: health, peaks, timings, counters and views. It serialises as `--json`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::{self, Write};

use indexmap::IndexMap;
use serde::Serialize;

use crate::health::Status;
use crate::job::{Figure, Job, Spread};
use crate::part::OutlastingRow;
use crate::pools::{self, PoolRow};
use crate::query::Query;
use crate::rows::{self, PeakRow, TimingRow};
use crate::totals::SiteTotals;
use crate::trigger_rows::TriggerRows;
use crate::views::{View, Views};
use scopestats_model::{Catalog, Run, SiteId};

#[derive(Serialize)]
pub struct Summary<'a> {
    pub status: Status<'a>,
    #[serde(flatten)]
    pub triggers: Option<TriggerRows<'a>>,
    pub peaks: Vec<PeakRow<'a>>,
    pub pools: Vec<PoolRow<'a>>,
    pub scopes: Vec<TimingRow<'a>>,
    pub spans: Vec<TimingRow<'a>>,
    /// The rows of each that the query's limit left out.
    #[serde(skip)]
    pub scopes_cut: usize,
    #[serde(skip)]
    pub spans_cut: usize,
    #[serde(skip)]
    pub outlasting: Vec<OutlastingRow<'a>>,
    pub counters: BTreeMap<Cow<'a, str>, u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counter_ranks: BTreeMap<Cow<'a, str>, Spread>,
    /// A counter's value in each run, if there are several and only aiperf exports have it.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub counter_exports: BTreeMap<Cow<'a, str>, Vec<Option<u64>>>,
    pub views: IndexMap<String, View<'a>>,
}

impl<'a> Summary<'a> {
    /// The whole, or only the view of that name. The library and the command share this one copy.
    pub fn write_json(&self, out: &mut dyn Write, view: Option<&str>) -> io::Result<()> {
        Ok(match view {
            None => serde_json::to_writer(out, self),
            Some(name) => serde_json::to_writer(out, &self.views[name]),
        }?)
    }

    pub fn of(job: &'a Job, catalog: &'a Catalog, query: &Query) -> Self {
        let totals = &job.totals;
        let timings = |sites: &mut dyn Iterator<Item = (SiteId, &SiteTotals)>,
                       figure: fn(_) -> _| {
            let wanted = |(id, totals): &(_, &SiteTotals)| {
                totals.ended.count > 0 && query.admits(catalog.site(*id))
            };
            let mut sites: Vec<_> = sites.filter(wanted).collect();
            sites.sort_by_cached_key(|&(id, totals)| {
                rows::order(query.sort, catalog.site(id), totals)
            });
            let cut = query.cut(&mut sites);
            let row = |(id, totals)| {
                TimingRow::of(catalog.site(id), totals, job.spread(&figure(id)))
                    .with_exports(id, job)
            };
            (sites.into_iter().map(row).collect(), cut)
        };
        let (scopes, scopes_cut) = timings(&mut totals.scopes(), Figure::ScopeTime);
        let (spans, spans_cut) = timings(&mut totals.spans(), Figure::SpanTime);

        let (mut counters, mut counter_ranks) = (BTreeMap::new(), BTreeMap::new());
        let mut counter_exports = BTreeMap::new();
        for (name, op, value) in totals.counters.iter() {
            let label = totals.counters.label(name, op);
            if query.admits_name(&label) {
                let spread = job.spread(&Figure::Counter(name.to_owned(), op));
                let own: Vec<_> =
                    (job.members.iter().map(|it| it.counters.get(name, op))).collect();
                let exports = own.iter().flatten().count() as u64;
                if spread.as_ref().is_some_and(|it| it.runs == exports) {
                    counter_exports.insert(label.clone(), own);
                }
                counter_ranks.extend(spread.map(|spread| (label.clone(), spread)));
                counters.insert(label, value);
            }
        }

        let mut outlasting = totals.outlasting.rows(catalog);
        outlasting.retain(|it| query.admits(it.site));
        query.cut(&mut outlasting);

        let peaks: Vec<_> = totals
            .gauges
            .iter()
            .filter_map(|it| PeakRow::of(it, job, catalog))
            .collect();
        let status = Status::of(job, catalog);
        let pools = pools::rows(job, catalog, &status, query);
        let mut views = IndexMap::from([
            ("timing".to_owned(), timing(job)),
            ("capacity".to_owned(), capacity(job, &peaks, &pools)),
        ]);
        let named = Views {
            job,
            catalog,
            query,
        };
        views.extend(
            query
                .views
                .iter()
                .map(|name| (name.as_str().to_owned(), named.named(name))),
        );
        Self {
            status,
            triggers: TriggerRows::of(job),
            peaks,
            pools,
            scopes,
            spans,
            scopes_cut,
            spans_cut,
            outlasting,
            counter_ranks,
            counter_exports,
            counters,
            views,
        }
    }
}

fn timing<'a>(job: &Job) -> View<'a> {
    let totals = &job.totals;
    let any_run = |test: fn(&Run) -> bool| job.members.iter().any(|it| test(&it.run));
    if totals.counts.duration_ns().is_some()
        || totals.scopes().any(|(_, site)| !site.durations.is_empty())
    {
        View::available()
    } else if any_run(|run| run.text("clock") == Some("none")) {
        View::unavailable("the run was recorded with --scope-stats-clock none")
    } else if any_run(|run| run.meta.is_some() && run.number("scopestats").is_none()) {
        View::unavailable("simpler's traces have no timestamps")
    } else {
        View::unavailable("no record that was counted has a timestamp")
    }
}

fn capacity<'a>(job: &Job, peaks: &[PeakRow<'_>], pools: &[PoolRow<'_>]) -> View<'a> {
    if peaks.iter().any(|it| it.capacity.is_some()) || pools.iter().any(|it| it.capacity.is_some())
    {
        View::available()
    } else if job
        .members
        .iter()
        .any(|it| it.run.meta.is_none() && it.run.requests.is_none())
    {
        View::unavailable("the input has no metadata line")
    } else if peaks.is_empty() && pools.is_empty() {
        View::unavailable("no record has resource values")
    } else {
        View::unavailable("the host set no capacity")
    }
}
