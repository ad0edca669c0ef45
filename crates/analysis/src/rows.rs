//! The rows of a summary's peaks and timings.

use std::cmp::Reverse;

use serde::Serialize;

use crate::durations::Durations;
use crate::is_zero;
use crate::job::{Figure, Job, JobMember, Spread};
use crate::peaks::{Formula, Gauge};
use crate::query::SortKey;
use crate::slowest::SlowScope;
use crate::totals::SiteTotals;
use scopestats_model::{Catalog, Kind, Phase, Site, SiteId, Wrap, present};

/// One formula's peak, and the record that reached it.
#[derive(Serialize)]
pub struct FormulaPeak<'a> {
    pub peak: u64,
    /// The peak over the capacity of the run that reached it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share: Option<f64>,
    #[serde(flatten)]
    pub site: &'a Site,
    pub phase: Phase,
    pub task_id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
}

#[derive(Serialize)]
pub struct PeakRow<'a> {
    pub resource: &'a str,
    /// `None` for a level.
    pub ring: Option<u32>,
    pub unit: Option<&'a str>,
    pub capacity: Option<u64>,
    /// How much of the capacity can never be allocated.
    #[serde(skip_serializing_if = "is_zero")]
    pub reserved: u64,
    /// The trace holds offsets, which hide a second wrap inside one scope.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_lower_bound: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_high_water: Option<FormulaPeak<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub real_occupancy: Option<FormulaPeak<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scope_alloc: Option<FormulaPeak<'a>>,
    pub observed: FormulaPeak<'a>,
    /// Of the observed peak.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<Spread>,
}

impl<'a> PeakRow<'a> {
    pub(super) fn of(gauge: &Gauge, job: &'a Job, catalog: &'a Catalog) -> Option<Self> {
        let resource = catalog.resource(gauge.resource);
        let is_ring = resource.kind == Kind::Ring;
        let capacity = |run: u32| {
            job.members[run as usize]
                .run
                .capacity(&resource.name, gauge.ring)
        };
        let reached = |formula| {
            let peak = gauge.peak(formula)?;
            Some(FormulaPeak {
                peak: peak.value,
                share: (capacity(peak.run).filter(|&capacity| capacity > 0))
                    .map(|capacity| peak.value as f64 / capacity as f64),
                site: catalog.site(peak.site),
                phase: peak.phase,
                task_id: peak.task_id,
                tid: (peak.tid != 0).then_some(peak.tid),
                ts: present(peak.ts),
                run: job.run_index(peak.run as usize),
            })
        };
        let mut metas = job
            .members
            .iter()
            .filter_map(|member| member.run.meta.as_ref());
        let highest = gauge.peak(Formula::Observed)?.run;
        Some(Self {
            resource: &resource.name,
            ring: is_ring.then_some(gauge.ring),
            unit: resource.unit.as_deref(),
            capacity: capacity(highest),
            reserved: job.members[highest as usize].run.reserved(&resource.name),
            is_lower_bound: metas.any(|meta| matches!(meta.wrap(&resource.name), Wrap::Offset(_))),
            scope_high_water: reached(Formula::ScopeHighWater).filter(|_| is_ring),
            real_occupancy: reached(Formula::RealOccupancy),
            scope_alloc: reached(Formula::ScopeAlloc).filter(|_| is_ring),
            observed: reached(Formula::Observed)?,
            ranks: job.spread(&Figure::Observed(gauge.resource, gauge.ring)),
        })
    }
}

#[derive(Clone, Copy, Serialize)]
pub struct Times {
    pub total_ns: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub self_ns: Option<u64>,
    pub mean_ns: u64,
    pub min_ns: u64,
    pub max_ns: u64,
    pub p50_ns: u64,
    pub p90_ns: u64,
    pub p99_ns: u64,
}

impl Times {
    pub(crate) fn of(durations: &Durations, self_ns: Option<u64>) -> Option<Self> {
        (!durations.is_empty()).then(|| {
            let [p50_ns, p90_ns, p99_ns] = durations.percentiles([50, 90, 99]);
            Self {
                total_ns: durations.total_ns,
                self_ns,
                mean_ns: mean(durations),
                min_ns: durations.min_ns,
                max_ns: durations.max_ns,
                p50_ns,
                p90_ns,
                p99_ns,
            }
        })
    }
}

#[derive(Serialize)]
pub struct TimingRow<'a> {
    pub site: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<&'a str>,
    /// The site as the trace has it. A view may cut a prefix off `name`.
    #[serde(skip)]
    pub source: &'a Site,
    pub count: u64,
    #[serde(flatten)]
    pub times: Option<Times>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub slowest: Vec<SlowScope>,
    /// Of the total time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ranks: Option<Box<Spread>>,
    /// The row of each aiperf export, if there are several runs and only exports have this site.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub exports: Vec<Self>,
    /// In a row of `exports`, the index of its run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
}

impl<'a> TimingRow<'a> {
    pub(super) fn of(site: &'a Site, totals: &SiteTotals, ranks: Option<Spread>) -> Self {
        Self {
            site: &site.location,
            name: site.name.as_deref(),
            file: site.file.as_deref(),
            source: site,
            count: totals.ended.count,
            times: Times::of(&totals.durations, totals.self_ns),
            slowest: totals.slowest.of(&totals.durations).into(),
            ranks: ranks.map(Box::new),
            exports: Vec::new(),
            run: None,
        }
    }

    pub(super) fn with_exports(self, id: SiteId, job: &Job) -> Self {
        let own = |(run, member): (usize, &JobMember)| {
            Some(Self {
                run: Some(job.run_index(run)?),
                ..Self::of(self.source, member.spans.get(&id)?, None)
            })
        };
        let exports: Vec<_> = job.members.iter().enumerate().filter_map(own).collect();
        match exports.iter().map(|it| it.count).sum::<u64>() == self.count {
            true => Self { exports, ..self },
            false => self,
        }
    }

    /// The rows that a table shows for it.
    pub fn shown(&self) -> &[Self] {
        match self.exports.is_empty() {
            true => std::slice::from_ref(self),
            false => &self.exports,
        }
    }
}

/// Rounded to the nearest nanosecond.
fn mean(durations: &Durations) -> u64 {
    let count = durations.count;
    durations
        .total_ns
        .saturating_add(count / 2)
        .checked_div(count)
        .unwrap_or(0)
}

/// Largest first, but names from A. Without times, the count decides.
pub(super) fn order<'a>(key: SortKey, site: &'a Site, totals: &SiteTotals) -> impl Ord + use<'a> {
    let (durations, count) = (&totals.durations, totals.ended.count);
    let figures = match key {
        SortKey::Total => (durations.total_ns, count),
        SortKey::SelfTime => (totals.self_ns.unwrap_or(0), count),
        SortKey::Count => (count, durations.total_ns),
        SortKey::Mean => (mean(durations), count),
        SortKey::Max => (durations.max_ns, count),
        SortKey::P99 => (durations.percentiles([99])[0], count),
        SortKey::Name => (0, 0),
    };
    (Reverse(figures), site.label(), site)
}
