//! What changed between two summaries.

use std::hash::Hash;

use indexmap::IndexMap;
use serde::Serialize;

use crate::change::Change;
use crate::health::Status;
use crate::pools::PoolChange;
use crate::rows::{PeakRow, TimingRow};
use crate::summary::Summary;
use scopestats_model::{Site, SortRows};

/// The share of the requests that failed or were cancelled, which is aiperf's error rate.
#[derive(Clone, Copy, Serialize)]
pub struct FailedShare {
    pub old: f64,
    pub new: f64,
    /// `None` if it grew from 0.
    pub percent: Option<f64>,
}

impl FailedShare {
    /// `None` unless both sides have measured requests.
    fn between(old: &Status<'_>, new: &Status<'_>) -> Option<Self> {
        let counts = |status: &Status<'_>| {
            let each = status.runs.iter().filter_map(|run| run.requests);
            let (failed, all) = each.fold((0, 0), |(failed, all), it| {
                (failed + it.failed + it.cancelled, all + it.measured)
            });
            (all > 0).then_some((failed, all))
        };
        let ((old_failed, old_all), (new_failed, new_all)) = (counts(old)?, counts(new)?);
        // Over one denominator, so that rounding can't take a share past the gate's limit.
        let change = Change::between(Some(old_failed * new_all), Some(new_failed * old_all), Some);
        Some(Self {
            old: old_failed as f64 / old_all as f64,
            new: new_failed as f64 / new_all as f64,
            percent: change.percent,
        })
    }

    pub fn grew_more_than(&self, percent: f64) -> bool {
        self.percent.is_none_or(|grew| grew > percent)
    }
}

#[derive(Serialize)]
pub struct TimingChange<'a> {
    /// The new run's, unless the scope is gone.
    #[serde(flatten)]
    pub site: &'a Site,
    /// Where it was, if it has moved.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_site: Option<&'a str>,
    pub count: Change,
    pub total_ns: Change,
    pub mean_ns: Change,
    pub p99_ns: Change,
    /// The largest p99 among the sites that count as one here.
    #[serde(skip)]
    pub largest_p99_ns: Change,
}

#[derive(Serialize)]
pub struct PeakChange<'a> {
    pub resource: &'a str,
    pub ring: Option<u32>,
    pub unit: Option<&'a str>,
    pub capacity: Change,
    pub observed: Change,
    pub scope_high_water: Change,
    pub scope_alloc: Change,
}

#[derive(Serialize)]
pub struct Diff<'a> {
    pub old_healthy: bool,
    pub new_healthy: bool,
    /// Only the new side died, was cut short or lost records.
    #[serde(skip)]
    pub newly_ends_badly: bool,
    pub peaks: Vec<PeakChange<'a>>,
    pub pools: Vec<PoolChange<'a>>,
    /// The largest change of total time first.
    pub scopes: Vec<TimingChange<'a>>,
    pub spans: Vec<TimingChange<'a>>,
    pub counters: IndexMap<&'a str, Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failed_share: Option<FailedShare>,
    /// Both sides are aiperf exports.
    #[serde(skip)]
    pub is_of_exports: bool,
}

impl<'a> Diff<'a> {
    pub fn between(old: &'a Summary<'_>, new: &'a Summary<'_>) -> Self {
        let peaks = grouped(&old.peaks, &new.peaks, |row| (row.resource, row.ring));
        let pools = grouped(&old.pools, &new.pools, |row| (row.resource, row.ring));
        let ends_well = |side: &Summary| side.status.runs.iter().all(|run| run.ended_well);
        let counters = old.counters.keys().chain(new.counters.keys()).map(|name| {
            let [old, new] = [old, new].map(|side| side.counters.get(name));
            (&name[..], Change::between(old, new, |&it| Some(it)))
        });
        let mut runs = old.status.runs.iter().chain(&new.status.runs);
        Self {
            old_healthy: old.status.healthy,
            new_healthy: new.status.healthy,
            newly_ends_badly: ends_well(old) && !ends_well(new),
            peaks: (peaks.iter())
                .filter_map(|(old, new)| peak_change(old.first().copied(), new.first().copied()))
                .collect(),
            pools: (pools.iter())
                .filter_map(|(old, new)| {
                    PoolChange::between(old.first().copied(), new.first().copied())
                })
                .collect(),
            scopes: timing_changes(&old.scopes, &new.scopes),
            spans: timing_changes(&old.spans, &new.spans),
            counters: counters.collect(),
            failed_share: FailedShare::between(&old.status, &new.status),
            is_of_exports: runs.all(|run| run.requests.is_some()),
        }
    }
}

fn peak_change<'a>(old: Option<&PeakRow<'a>>, new: Option<&PeakRow<'a>>) -> Option<PeakChange<'a>> {
    let &PeakRow {
        resource,
        ring,
        unit,
        ..
    } = new.or(old)?;
    Some(PeakChange {
        resource,
        ring,
        unit,
        capacity: Change::between(old, new, |row| row.capacity),
        observed: Change::between(old, new, |row| Some(row.observed.peak)),
        scope_high_water: Change::between(old, new, |row| {
            Some(row.scope_high_water.as_ref()?.peak)
        }),
        scope_alloc: Change::between(old, new, |row| Some(row.scope_alloc.as_ref()?.peak)),
    })
}

/// Several rows on a side count as one, which has no percentile.
fn timing_change<'a>(old: &[&TimingRow<'a>], new: &[&TimingRow<'a>]) -> Option<TimingChange<'a>> {
    type Rows<'r> = &'r [&'r TimingRow<'r>];
    let site = new.first().or(old.first())?.source;
    let sum = |rows: Rows, figure: fn(&TimingRow) -> Option<u64>| {
        let figures = rows.iter().map(|row| figure(row));
        figures.reduce(|sum, more| Some(sum?.saturating_add(more?)))?
    };
    let count = |rows: Rows| sum(rows, |row| Some(row.count));
    let total = |rows: Rows| sum(rows, |row| Some(row.times?.total_ns));
    let only = |rows: Rows| rows.first().filter(|_| rows.len() == 1)?.times;
    let [before, after] = [old, new].map(|rows| (!rows.is_empty()).then_some(rows));
    let change = |figure: &dyn Fn(Rows) -> Option<u64>| Change::between(before, after, figure);
    Some(TimingChange {
        site,
        old_site: (old.first().map(|old| old.site)).filter(|&old| *old != *site.location),
        count: change(&count),
        total_ns: change(&total),
        mean_ns: change(&|rows| match only(rows) {
            Some(times) => Some(times.mean_ns),
            None => total(rows)?.checked_div(count(rows)?),
        }),
        p99_ns: change(&|rows| Some(only(rows)?.p99_ns)),
        largest_p99_ns: change(&|rows| rows.iter().filter_map(|it| Some(it.times?.p99_ns)).max()),
    })
}

/// Sites match by ever less: name and file, then name alone or, without one, the line. At each step,
/// a group that has as many sites on both sides pairs them in the order of their lines. What is
/// left of a name is compared as a whole, so that one more site can't hide a change.
fn timing_changes<'a>(old: &'a [TimingRow<'a>], new: &'a [TimingRow<'a>]) -> Vec<TimingChange<'a>> {
    type Key = fn(&Site) -> (Option<&str>, &str);
    let keys: [Key; 2] = [
        |site| (site.name.as_deref(), site.file_and_line().0),
        |site| (site.name.as_deref(), site.label()),
    ];
    let in_line_order = |rows: &'a [TimingRow<'a>]| {
        let mut rows: Vec<_> = rows.iter().collect();
        rows.sort_rows_by_key(|row| {
            let (file, line) = row.source.file_and_line();
            (file, line.len(), line)
        });
        rows
    };
    let (mut old, mut new) = (in_line_order(old), in_line_order(new));
    let mut changes = Vec::new();
    for key in keys {
        for (olds, news) in grouped(old.drain(..), new.drain(..), |row| key(row.source)) {
            if olds.len() == news.len() {
                let pairs = olds.into_iter().zip(news);
                changes.extend(pairs.filter_map(|(old, new)| timing_change(&[old], &[new])));
            } else {
                old.extend(olds);
                new.extend(news);
            }
        }
    }
    let rest = grouped(old, new, |row| keys[1](row.source));
    changes.extend(rest.iter().filter_map(|(old, new)| timing_change(old, new)));
    changes.sort_rows_by_key(|change| {
        std::cmp::Reverse((change.total_ns.size(), change.count.size()))
    });
    changes
}

/// The old and the new rows that have each key.
fn grouped<R, K: Hash + Eq>(
    old: impl IntoIterator<Item = R>,
    new: impl IntoIterator<Item = R>,
    key: impl Fn(&R) -> K,
) -> Vec<(Vec<R>, Vec<R>)> {
    let mut groups: IndexMap<K, (Vec<R>, Vec<R>)> = IndexMap::new();
    old.into_iter()
        .for_each(|row| groups.entry(key(&row)).or_default().0.push(row));
    new.into_iter()
        .for_each(|row| groups.entry(key(&row)).or_default().1.push(row));
    groups.into_values().collect()
}
