//! What a pool means for its run's health: failures, wrong calls, and blocks that were left held.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::Serialize;

use super::certainty::Certainty;
use super::figures::{Figures, Held, SiteFigures};
use super::holders::{Holders, Names};
use super::room::Declared;
use crate::health::{RunStatus, State};
use crate::job::{Job, JobMember};
use crate::ledger::Misuse;
use crate::stop::fullness;
use scopestats_model::{Catalog, Kind, Resource, Site, SortRows, present};

/// By figure, the reason.
pub type Reasons = IndexMap<&'static str, String>;

#[derive(Serialize)]
pub struct FailureRow<'a> {
    #[serde(flatten)]
    pub site: &'a Site,
    pub size: Option<u64>,
    /// Outermost first.
    pub path: Vec<&'a Site>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
    /// These allow for the declared headers and rounding.
    pub free: Option<u64>,
    pub largest_free: Option<u64>,
    /// Of a ring or a level, how much an earlier record had in use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_level: Option<u64>,
    pub holders: Option<Holders<'a>>,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub lower_bounds: Reasons,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub unavailable: Reasons,
}

#[derive(Default, Serialize)]
pub struct Failures<'a> {
    pub count: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<FailureRow<'a>>,
}

/// The wrong calls of one kind at one site. `id`, `tid` and `ts` are those of the first.
#[derive(Serialize)]
pub struct MisuseRow<'a> {
    pub kind: Misuse,
    #[serde(flatten)]
    pub site: &'a Site,
    pub count: u64,
    pub id: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<u64>,
}

/// The blocks that a run had not freed when it stopped.
pub struct LeftHeld<'a> {
    pub held: Held,
    pub is_lower_bound: bool,
    /// The site that has the most, and how many sites have any.
    pub site: &'a Site,
    pub sites: usize,
}

pub struct PoolStatus<'a> {
    pub resource: &'a Resource,
    pub ring: u32,
    pub capacity: Option<u64>,
    pub reserved: u64,
    /// How much it held after its last call, and the site that had the most of that.
    pub last_level: u64,
    pub largest_holder: Option<&'a Site>,
    pub failures: Failures<'a>,
    pub misuse: Vec<MisuseRow<'a>>,
    pub left_held: Option<LeftHeld<'a>>,
    /// Whether the figures may lack some of its blocks.
    pub may_hide_leaks: bool,
}

impl PoolStatus<'_> {
    pub fn fullness(&self) -> Option<f64> {
        fullness(self.last_level, self.capacity, self.reserved)
    }

    /// A block from before the run is freed through no fault of the host's.
    pub fn has_fault(&self) -> bool {
        self.failures.count > 0 || self.misuse.iter().any(|it| it.kind != Misuse::UnknownFree)
    }
}

pub fn statuses<'a>(
    job: &Job,
    member: &JobMember,
    catalog: &'a Catalog,
    run: &RunStatus<'_>,
) -> Vec<PoolStatus<'a>> {
    let names = Names {
        tree: &job.totals.tree,
        catalog,
    };
    let has_stopped = matches!(run.state, State::Complete | State::Unmarked);
    let mut pools = Vec::from_iter(&member.pools);
    pools.sort_rows_by_key(|it| it.id);
    Vec::from_iter(pools.into_iter().map(|pool| {
        let (figures, certainty) = (&pool.whole, Certainty::of(pool, member, run));
        let (resource, ring) = (catalog.resource(pool.id.0), pool.id.1);
        let is_left = has_stopped && certainty.unseen_end.is_none();
        let live = figures.holdings.iter().map(|it| (it.holder, it.now));
        let live = names.holders(live).rows;
        PoolStatus {
            resource,
            ring,
            capacity: member.run.capacity(&resource.name, ring),
            reserved: member.run.reserved(&resource.name),
            last_level: figures.held.size,
            largest_holder: live.first().map(|most| most.site),
            failures: Failures {
                count: failure_count(figures),
                first: first_failure(figures, (resource, ring), member, &certainty, &names),
            },
            misuse: misuse_rows(&figures.sites, &names),
            may_hide_leaks: certainty.hidden_blocks.is_some(),
            left_held: live.first().filter(|_| is_left).map(|most| LeftHeld {
                held: figures.held,
                is_lower_bound: certainty.hidden_blocks.is_some(),
                site: most.site,
                sites: live.len(),
            }),
        }
    }))
}

pub(super) fn failure_count(figures: &Figures) -> u64 {
    let counted = (figures.sites.iter()).fold(0, |sum, site| site.failures.saturating_add(sum));
    // The line with the count may be damaged.
    counted.max(figures.first_failure.is_some().into())
}

pub(super) fn misuse_rows<'a, 's>(
    sites: impl IntoIterator<Item = &'s SiteFigures>,
    names: &Names<'a, '_>,
) -> Vec<MisuseRow<'a>> {
    let mut rows = Vec::new();
    for site in sites {
        rows.extend(site.misuse.iter().map(|it| MisuseRow {
            kind: it.kind,
            site: names.site(site.site),
            count: it.count,
            id: it.id,
            tid: (it.tid != 0).then_some(it.tid),
            ts: present(it.ts),
        }));
    }
    rows.sort_rows_by_key(|it| (Reverse(it.count), it.site, it.kind as u8));
    rows
}

pub(super) fn first_failure<'a>(
    figures: &Figures,
    (resource, ring): (&Resource, u32),
    member: &JobMember,
    certainty: &Certainty,
    names: &Names<'a, '_>,
) -> Option<FailureRow<'a>> {
    let failure = figures.first_failure.as_ref()?;
    let declared = member
        .run
        .meta
        .as_ref()
        .map(|it| Declared::in_meta(it, &resource.name));
    let room = match (resource.kind, &failure.room) {
        (Kind::Pool, Some(room)) => Ok(room),
        (Kind::Pool, None) => Err("calls before the failure had not been read".to_owned()),
        (kind, _) => Err(format!("a {} has samples, not blocks", kind.name())),
    };
    let hidden = room.as_ref().ok().and_then(|room| {
        let lacking = certainty
            .hidden_blocks
            .as_ref()
            .filter(|_| room.taken.is_none());
        lacking.or(certainty.partial_holders.as_ref())
    });
    let known = hidden.map_or(room.clone(), |reason| Err(reason.clone()));
    let [free, largest_free] = match known {
        Ok(room) => room.free(&declared.unwrap_or_default(), ring),
        Err(reason) => [Err(reason.clone()), Err(reason)],
    };
    let at_failure = figures.holdings.iter().map(|it| (it.holder, it.at_failure));
    let holders = room.map(|_| names.holders(at_failure));
    let mut unavailable = Reasons::new();
    Some(FailureRow {
        site: names.site(failure.holder.site),
        size: present(failure.size),
        path: names.path(failure.holder),
        tid: (failure.tid != 0).then_some(failure.tid),
        ts: present(failure.ts),
        run: None,
        free: available("free", free, &mut unavailable),
        largest_free: available("largest_free", largest_free, &mut unavailable),
        last_level: failure.room.and_then(|it| it.last_level),
        holders: available("holders", holders, &mut unavailable),
        lower_bounds: Reasons::from_iter(hidden.map(|reason| ("holders", reason.clone()))),
        unavailable,
    })
}

/// The figure, or else its reason goes to `reasons`.
pub(super) fn available<T>(
    name: &'static str,
    figure: Result<T, String>,
    reasons: &mut Reasons,
) -> Option<T> {
    figure.map_err(|reason| reasons.insert(name, reason)).ok()
}
