//! A summary's pools: each instance's figures over all runs, with names in place of ids.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::Serialize;

use super::PoolTotals;
use super::certainty::Certainty;
use super::figures::{Figures, Held, SiteFigures};
use super::holders::{Holders, Names};
use super::status::{
    Failures, MisuseRow, Reasons, available, failure_count, first_failure, misuse_rows,
};
use crate::durations::Durations;
use crate::health::Status;
use crate::job::{Job, JobMember, Spread};
use crate::ledger::InstanceId;
use crate::peaks::Formula;
use crate::query::Query;
use crate::rows::Times;
use scopestats_model::{ABSENT, Catalog, Kind, Site, SortRows, present};

/// Some durations: of waits, or of blocks' lives.
#[derive(Clone, Copy, Serialize)]
pub struct Timed {
    pub count: u64,
    #[serde(flatten)]
    pub times: Option<Times>,
}

impl Timed {
    fn of(durations: &Durations) -> Self {
        Self {
            count: durations.count,
            times: Times::of(durations, None),
        }
    }
}

/// What one site asked of a pool.
#[derive(Serialize)]
pub struct SiteRow<'a> {
    #[serde(flatten)]
    pub site: &'a Site,
    #[serde(flatten)]
    pub allocated: Held,
    pub largest: u64,
    pub lifetimes: Timed,
    pub failures: u64,
    pub waits: Timed,
}

#[derive(Serialize)]
pub struct PoolRow<'a> {
    pub resource: &'a str,
    pub ring: u32,
    pub kind: Kind,
    pub unit: Option<&'a str>,
    /// This and all down to `holders` are of the first run to reach the peak.
    pub capacity: Option<u64>,
    /// How much of the capacity can never be allocated.
    #[serde(skip_serializing_if = "crate::is_zero")]
    pub reserved: u64,
    pub peak: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
    pub holders: Option<Holders<'a>>,
    pub live: Option<Holders<'a>>,
    pub failures: Failures<'a>,
    pub waits: Timed,
    pub allocations: u64,
    pub lifetimes: Timed,
    pub sites: Vec<SiteRow<'a>>,
    #[serde(skip)]
    pub sites_cut: usize,
    pub misuse: Vec<MisuseRow<'a>>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub lower_bounds: Reasons,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub unavailable: Reasons,
    /// Of the peak.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<Spread>,
    /// Whether `live` is of the end of a window, and not of the run.
    #[serde(skip)]
    pub ends_early: bool,
}

impl PoolRow<'_> {
    fn cut(&mut self, query: &Query) {
        let at_failure = self.failures.first.as_mut().map(|it| &mut it.holders);
        let lists = [&mut self.holders, &mut self.live]
            .into_iter()
            .chain(at_failure);
        for holders in lists.flatten() {
            holders.cut = query.cut(&mut holders.rows);
            (holders.rows.iter_mut()).for_each(|it| it.paths_cut = query.cut(&mut it.paths));
        }
        self.sites_cut = query.cut(&mut self.sites);
    }
}

/// One run's share in a row.
struct Part<'a> {
    run: usize,
    figures: &'a Figures,
    certainty: Certainty,
    ends_early: bool,
}

/// By resource and then ring. No filter applies, since a part of a pool's holders would mislead.
pub fn rows<'a>(
    job: &'a Job,
    catalog: &'a Catalog,
    status: &Status<'_>,
    query: &Query,
) -> Vec<PoolRow<'a>> {
    let unused = PoolTotals::default();
    let mut instances: BTreeMap<InstanceId, Vec<Part>> = BTreeMap::new();
    for (run, member) in job.members.iter().enumerate() {
        let declared = declared_instances(member, catalog).map(|id| (id, &unused));
        let used = member.pools.iter().map(|pool| (pool.id, pool));
        for (id, pool) in BTreeMap::from_iter(declared.chain(used)) {
            let certainty = Certainty::of(pool, member, &status.runs[run]);
            instances.entry(id).or_default().push(Part {
                run,
                figures: pool.asked_for(),
                certainty: if pool.is_part_over {
                    certainty.before_the_end()
                } else {
                    certainty
                },
                ends_early: pool.is_part_over,
            });
        }
    }
    let names = Names {
        tree: &job.totals.tree,
        catalog,
    };
    let mut rows = Vec::from_iter(
        instances
            .iter()
            .filter_map(|(&id, it)| row(id, it, job, &names)),
    );
    rows.iter_mut().for_each(|row| row.cut(query));
    rows
}

/// The peak of a pool in a job of one run. The error is a lower bound, if blocks are hidden.
pub fn peak(job: &Job, catalog: &Catalog, pool: &str, ring: u32) -> Option<Result<u64, u64>> {
    let is_it = |(id, its_ring): InstanceId| {
        let resource = catalog.resource(id);
        resource.kind == Kind::Pool && resource.name == pool && its_ring == ring
    };
    let member = job.members.first()?;
    match member.pools.iter().find(|it| is_it(it.id)) {
        Some(it) if it.gaps.hide_blocks() => Some(Err(it.asked_for().peak)),
        Some(it) => Some(Ok(it.asked_for().peak)),
        None => declared_instances(member, catalog)
            .any(is_it)
            .then_some(Ok(0)),
    }
}

/// The instances of pools that line 1 gives a capacity. Without any, a pool has instance 0.
fn declared_instances(member: &JobMember, catalog: &Catalog) -> impl Iterator<Item = InstanceId> {
    let mut instances = Vec::new();
    let pools = (0..)
        .zip(catalog.resources())
        .filter(|(_, it)| it.kind == Kind::Pool);
    for ((id, pool), meta) in pools.filter_map(|it| Some((it, member.run.meta.as_ref()?))) {
        let listed = meta.resources();
        if listed
            .iter()
            .any(|it| it.name == pool.name && it.kind == Kind::Pool)
        {
            let capacities = (0..).zip(meta.capacities(&pool.name));
            let before = instances.len();
            instances.extend(capacities.filter_map(|(ring, it)| it.map(|_| (id, ring))));
            if instances.len() == before && member.pools.iter().all(|it| it.id.0 != id) {
                instances.push((id, 0));
            }
        }
    }
    instances.into_iter()
}

fn row<'a>(
    (id, ring): InstanceId,
    parts: &[Part<'_>],
    job: &'a Job,
    names: &Names<'a, '_>,
) -> Option<PoolRow<'a>> {
    let resource = names.catalog.resource(id);
    let worst = parts.iter().min_by_key(|it| Reverse(it.figures.peak))?;
    let reason = |pick: fn(&Certainty) -> Option<&String>| {
        parts.iter().find_map(|it| pick(&it.certainty)).cloned()
    };
    let is_pool = resource.kind == Kind::Pool;
    let blocks = match is_pool {
        true => Ok(()),
        false => Err(format!(
            "a {} has samples, not blocks",
            resource.kind.name()
        )),
    };
    let sampled = (job.totals.gauges.find(id, ring)).and_then(|it| it.peak(Formula::Observed));
    let (peak, ts, run) = match sampled {
        _ if is_pool => (Ok(worst.figures.peak), worst.figures.peak_ts, worst.run),
        Some(peak) => (Ok(peak.value), peak.ts, peak.run as usize),
        None => (Err("no record has its values".into()), ABSENT, worst.run),
    };
    let at_peak = (worst.figures.holdings.iter()).map(|it| (it.holder, worst.figures.at_peak(it)));
    let holders = blocks.clone().map(|()| names.holders(at_peak));
    let holdings = parts.iter().flat_map(|it| &it.figures.holdings);
    let live = (blocks.and(reason(|it| it.unseen_end.as_ref()).map_or(Ok(()), Err)))
        .map(|()| names.holders(holdings.map(|it| (it.holder, it.now))));

    let bounds = [
        ("peak", reason(Certainty::peak).filter(|_| is_pool)),
        (
            "live",
            reason(|it| it.hidden_blocks.as_ref()).filter(|_| live.is_ok()),
        ),
        ("counts", reason(Certainty::counts)),
    ];
    let mut unavailable = Reasons::new();
    unavailable.extend(reason(|it| it.paths.as_ref()).map(|reason| ("paths", reason)));
    let peak = available("peak", peak, &mut unavailable);
    let capacity = job.members[run].run.capacity(&resource.name, ring);
    let peaks = parts
        .iter()
        .filter(|_| is_pool)
        .map(|it| (it.run, it.figures.peak));
    let (sites, all) = merged_sites(parts);
    Some(PoolRow {
        resource: &resource.name,
        ring,
        kind: resource.kind,
        unit: resource.unit.as_deref(),
        capacity,
        reserved: job.members[run].run.reserved(&resource.name),
        peak,
        share: (peak.zip(capacity.filter(|&it| it > 0))).map(|(peak, of)| peak as f64 / of as f64),
        ts: present(ts),
        run: job.run_index(run),
        holders: available("holders", holders, &mut unavailable),
        live: available("live", live, &mut unavailable),
        failures: Failures {
            count: parts
                .iter()
                .fold(0, |sum, it| failure_count(it.figures).saturating_add(sum)),
            first: earliest_failure(parts, job).and_then(|it| {
                let member = &job.members[it.run];
                let mut row =
                    first_failure(it.figures, (resource, ring), member, &it.certainty, names)?;
                row.run = job.run_index(it.run);
                Some(row)
            }),
        },
        waits: Timed::of(&all.waits),
        allocations: all.allocated.count,
        lifetimes: Timed::of(&all.lifetimes),
        misuse: misuse_rows(&sites, names),
        sites: site_rows(&sites, names),
        sites_cut: 0,
        lower_bounds: Reasons::from_iter(
            bounds.into_iter().filter_map(|(it, why)| Some((it, why?))),
        ),
        unavailable,
        ranks: job.spread_of(peaks),
        ends_early: parts.iter().any(|it| it.ends_early),
    })
}

/// The run that failed first, by the wall clock.
fn earliest_failure<'p, 'f>(parts: &'p [Part<'f>], job: &Job) -> Option<&'p Part<'f>> {
    let time = |part: &Part| {
        let ts = part.figures.first_failure?.ts;
        let start = job.members[part.run].run.number("start_unix_ns");
        Some(ts.saturating_add(start.unwrap_or(0)))
    };
    let failed = parts.iter().filter_map(|part| Some((time(part)?, part)));
    Some(failed.min_by_key(|&(ts, _)| ts)?.1)
}

/// Each site's figures over all runs, and their sum.
fn merged_sites(parts: &[Part<'_>]) -> (Vec<SiteFigures>, SiteFigures) {
    let (mut sites, mut all) = (BTreeMap::<_, SiteFigures>::new(), SiteFigures::default());
    for figures in parts.iter().flat_map(|it| &it.figures.sites) {
        let merged = sites.entry(figures.site).or_default();
        merged.site = figures.site;
        merged.merge(figures);
        all.merge(figures);
    }
    (sites.into_values().collect(), all)
}

fn site_rows<'a>(sites: &[SiteFigures], names: &Names<'a, '_>) -> Vec<SiteRow<'a>> {
    let asked = |it: &&SiteFigures| {
        [
            it.allocated.count,
            it.lifetimes.count,
            it.failures,
            it.waits.count,
        ] != [0; 4]
    };
    let mut rows = Vec::from_iter(sites.iter().filter(asked).map(|it| SiteRow {
        site: names.site(it.site),
        allocated: it.allocated,
        largest: it.largest,
        lifetimes: Timed::of(&it.lifetimes),
        failures: it.failures,
        waits: Timed::of(&it.waits),
    }));
    rows.sort_rows_by_key(|it| {
        let figures = (
            it.allocated.size,
            it.allocated.count,
            it.failures,
            it.waits.count,
        );
        (Reverse(figures), it.site)
    });
    rows
}
