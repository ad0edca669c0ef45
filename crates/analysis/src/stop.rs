//! Which of a run's threads says most about why it stopped.
//!
//! The scope that began last is a poor guess, because idle workers go on entering scopes long after
//! the thread that matters has blocked.

use std::cmp::Reverse;

use crate::health::{LastLevel, RunStatus};
use crate::job::JobMember;
use crate::peaks::Gauge;
use crate::totals::UnfinishedScope;
use scopestats_model::{Catalog, Kind, Site, SortRows};

/// A resource that is emptier than this is not taken to explain a stop.
pub const TELLING_FULLNESS: f64 = 0.5;

/// Why a thread is named before the others.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    CalledFatal,
    /// This and the next hold an index into [`RunStatus::pools`].
    WasRefused(usize),
    HoldsPool(usize),
    /// An index into [`RunStatus::last_levels`].
    Holds(usize),
}

/// The part of what can be allocated that is in use.
pub fn fullness(level: u64, capacity: Option<u64>, reserved: u64) -> Option<f64> {
    let usable = capacity?.checked_sub(reserved).filter(|&it| it > 0)?;
    Some(level as f64 / usable as f64)
}

/// A thread's open scopes, outermost first. There is at least one.
type Stack<'a> = &'a [UnfinishedScope];

fn innermost(stack: Stack<'_>) -> &UnfinishedScope {
    &stack[stack.len() - 1]
}

/// The threads that have open scopes, the most telling first.
pub fn rank_threads(
    member: &JobMember,
    run: &RunStatus<'_>,
    catalog: &Catalog,
) -> Vec<(u64, Option<Evidence>)> {
    let mut stacks = Vec::from_iter(member.open.chunk_by(|one, other| one.tid == other.tid));
    stacks.sort_rows_by_key(|&stack| Reverse(innermost(stack).ts));

    let fatal = member.run.number("_fatal_tid");
    let fatal = fatal.map(|tid| (tid, Evidence::CalledFatal));
    let refused = run.pools.iter().enumerate().filter_map(|(index, pool)| {
        let tid = pool.failures.first.as_ref()?.tid?;
        Some((tid, Evidence::WasRefused(index)))
    });
    let of_levels = (member.gauges.iter().zip(&run.last_levels).enumerate()).filter_map(
        |(index, (gauge, level))| {
            let fullness = level.fullness().filter(|&it| it >= TELLING_FULLNESS)?;
            let tid = holder_of(gauge, &stacks, catalog)?;
            Some((fullness, tid, Evidence::Holds(index)))
        },
    );
    let of_pools = run.pools.iter().enumerate().filter_map(|(index, pool)| {
        let fullness = pool.fullness().filter(|&it| it >= TELLING_FULLNESS)?;
        let tid = inside(pool.largest_holder?, &stacks, catalog)?;
        Some((fullness, tid, Evidence::HoldsPool(index)))
    });
    let mut holders = Vec::from_iter(of_levels.chain(of_pools));
    holders.sort_rows_by(|one, other| other.0.total_cmp(&one.0));

    let holders = holders.into_iter().map(|(_, tid, why)| (tid, why));
    let named = Vec::from_iter(fatal.into_iter().chain(refused).chain(holders));
    let rank = |tid| named.iter().position(|it| it.0 == tid);
    let mut threads = Vec::from_iter(stacks.iter().map(|it| (it[0].tid, rank(it[0].tid))));
    threads.sort_rows_by_key(|it| it.1.unwrap_or(usize::MAX));
    let explained = |(tid, rank): (u64, Option<usize>)| (tid, rank.map(|it| named[it].1));
    threads.into_iter().map(explained).collect()
}

/// The tail and head of `gauge` when `scope` began, if it passed them.
fn values_at_begin(scope: &UnfinishedScope, gauge: &Gauge, kind: Kind) -> Option<(u64, u64)> {
    let held = scope.held.iter().find(|it| it.0 == gauge.resource)?;
    (kind != Kind::Ring || scope.ring == gauge.ring).then_some(held.1)
}

/// The thread that allocated last. Failing that, of the threads whose scopes pass the resource's
/// values, the one that has been where it is for the longest.
fn holder_of(gauge: &Gauge, stacks: &[Stack<'_>], catalog: &Catalog) -> Option<u64> {
    let kind = catalog.resource(gauge.resource).kind;
    let passes = |scope| values_at_begin(scope, gauge, kind).is_some();
    let allocator = (stacks.iter()).find(|it| Some(it[0].tid) == gauge.last_allocator());
    let longest = || stacks.iter().rfind(|stack| stack.iter().any(passes));
    Some(allocator.or_else(longest)?[0].tid)
}

/// The thread that has been inside a scope of `site` for the longest.
fn inside(site: &Site, stacks: &[Stack<'_>], catalog: &Catalog) -> Option<u64> {
    let scopes = stacks.iter().copied().flatten();
    let alike = scopes.filter(|scope| catalog.site(scope.site) == site);
    Some(alike.min_by_key(|scope| scope.ts)?.tid)
}

/// Marks the levels that the innermost scope with values of thread `tid` passes.
pub fn mark_own_levels(
    levels: &mut [LastLevel<'_>],
    member: &JobMember,
    tid: u64,
    catalog: &Catalog,
) {
    let mut scopes = member.open.iter();
    let Some(scope) = scopes.rfind(|it| it.tid == tid && !it.held.is_empty()) else {
        return;
    };
    for (level, gauge) in levels.iter_mut().zip(&member.gauges) {
        let kind = catalog.resource(gauge.resource).kind;
        if let Some((tail, head)) = values_at_begin(scope, gauge, kind) {
            level.is_own = true;
            level.is_as_at_begin =
                head.wrapping_sub(tail) == gauge.last && !gauge.has_passed(head, scope.ts);
        }
    }
}
