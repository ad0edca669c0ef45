//! A summary's pools, cut to what the page's tables have room for.

use std::cmp::Reverse;

use serde_json::{Value, json};

use super::tracks::MAX_ROWS;
use scopestats_analysis::pools::{Holders, PathRow, PoolRow};
use scopestats_model::SortRows;
use scopestats_text::pool_notes::{failure, instance};

/// The rows that one kind of table has over all pools, and the fewest that each pool gets.
const SHARED_ROWS: usize = 5 * MAX_ROWS;
const FEWEST_ROWS: usize = 10;
/// Of a longer path, the innermost scopes are named.
const MAX_PATH_SCOPES: usize = 32;

pub fn encode(pools: Vec<PoolRow<'_>>) -> Value {
    let limit = (SHARED_ROWS / pools.len().max(1)).clamp(FEWEST_ROWS, MAX_ROWS);
    pools.into_iter().map(|it| pool(it, limit)).collect()
}

fn pool(mut row: PoolRow<'_>, limit: usize) -> Value {
    let first = row.failures.first.as_mut();
    let told = first
        .as_deref()
        .map(|it| failure(it, row.capacity, row.unit));
    let at_failure = first.and_then(|it| it.holders.take());
    let [at_failure, at_peak, at_end] = [at_failure, row.holders.take(), row.live.take()]
        .map(|it| it.map(|it| holders(&it, limit)));
    let left_out = |length: usize| length.saturating_sub(limit);
    let (sites_cut, misuse_cut) = (
        row.sites_cut + left_out(row.sites.len()),
        left_out(row.misuse.len()),
    );
    row.sites.truncate(limit);
    row.misuse.truncate(limit);

    let mut value = json!(row);
    // A script would round a large id.
    for (index, misuse) in row.misuse.iter().enumerate() {
        value["misuse"][index]["id"] = misuse.id.to_string().into();
    }
    value["name"] = instance(row.resource, row.ring).into();
    value["failureNote"] = told.into();
    value["held"] = json!({"firstFailure": at_failure, "peak": at_peak, "end": at_end});
    value["endsEarly"] = row.ends_early.into();
    value["sitesCut"] = sites_cut.into();
    value["misuseCut"] = misuse_cut.into();
    value
}

fn holders(holders: &Holders<'_>, limit: usize) -> Value {
    let sites = holders.rows.iter().take(limit).map(|row| {
        let mut value = json!(row.site);
        (value["count"], value["size"]) = (row.held.count.into(), row.held.size.into());
        value
    });
    let mut paths = Vec::from_iter(holders.rows.iter().flat_map(|row| &row.paths));
    paths.sort_rows_by_key(|it| Reverse(it.held.size));
    json!({
        "total": holders.total,
        "sites": sites.collect::<Value>(),
        "paths": paths.into_iter().take(limit).filter_map(path).collect::<Value>(),
    })
}

fn path(row: &PathRow<'_>) -> Option<Value> {
    let (site, outer) = row.path.split_last()?;
    let cut = outer.len().saturating_sub(MAX_PATH_SCOPES);
    let more = (cut > 0).then(|| format!("({cut} more)"));
    let mut value = json!(site);
    value["within"] = more
        .as_deref()
        .into_iter()
        .chain(outer[cut..].iter().map(|it| it.title()))
        .collect();
    (value["count"], value["size"]) = (row.held.count.into(), row.held.size.into());
    Some(value)
}
