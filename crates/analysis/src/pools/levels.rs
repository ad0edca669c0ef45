//! How full each of a live run's pools is.

use super::certainty::Certainty;
use crate::health::RunStatus;
use crate::job::JobMember;
use crate::ledger::InstanceId;
use scopestats_model::{Catalog, Kind};

#[derive(Default)]
pub struct Level {
    pub now: Option<u64>,
    pub peak: Option<u64>,
    pub is_lower_bound: bool,
    pub failures: u64,
}

/// A ring or a level that has had requests is there too, with its failures alone.
pub fn levels(
    member: &JobMember,
    run: &RunStatus<'_>,
    catalog: &Catalog,
) -> impl Iterator<Item = (InstanceId, Level)> {
    member.pools.iter().map(|pool| {
        let (figures, is_pool) = (&pool.whole, catalog.resource(pool.id.0).kind == Kind::Pool);
        let held = figures.holdings.iter().map(|it| it.now.size);
        let level = Level {
            now: is_pool.then(|| held.fold(0, u64::saturating_add)),
            peak: is_pool.then_some(figures.peak),
            is_lower_bound: is_pool && Certainty::of(pool, member, run).peak().is_some(),
            failures: (figures.sites.iter()).fold(0, |sum, it| it.failures.saturating_add(sum)),
        };
        (pool.id, level)
    })
}
