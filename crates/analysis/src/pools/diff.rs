//! What changed in a pool between two summaries.

use std::cmp::Reverse;

use indexmap::IndexMap;
use serde::Serialize;

use super::holders::Holders;
use super::rows::PoolRow;
use crate::change::Change;
use crate::ledger::Misuse;
use scopestats_model::{Kind, Site, SortRows};

/// How much a site held.
#[derive(Serialize)]
pub struct HolderChange<'a> {
    /// The new run's, unless the holder is gone.
    #[serde(flatten)]
    pub site: &'a Site,
    pub at_peak: Change,
    pub live: Change,
}

#[derive(Serialize)]
pub struct PoolChange<'a> {
    pub resource: &'a str,
    pub ring: u32,
    pub unit: Option<&'a str>,
    pub capacity: Change,
    pub peak: Change,
    pub live_count: Change,
    pub live_size: Change,
    pub failures: Change,
    /// Double frees, and ids used twice.
    pub misuse: Change,
    pub waited_ns: Change,
    /// Those that changed, the largest change first.
    pub holders: Vec<HolderChange<'a>>,
    /// Why a side's figures may be too low, or lacking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub incomplete: Option<String>,
}

impl<'a> PoolChange<'a> {
    pub(crate) fn between(old: Option<&PoolRow<'a>>, new: Option<&PoolRow<'a>>) -> Option<Self> {
        let &PoolRow {
            resource,
            ring,
            unit,
            ..
        } = new.or(old)?;
        let change = |figure: fn(&PoolRow) -> Option<u64>| Change::between(old, new, figure);
        let incomplete = [("NEW", new), ("OLD", old)]
            .into_iter()
            .find_map(|(side, row)| {
                let row = row?;
                let live = row
                    .unavailable
                    .get("live")
                    .filter(|_| row.kind == Kind::Pool);
                let reason = (row
                    .lower_bounds
                    .get("counts")
                    .or(row.lower_bounds.get("live")))
                .or(live)?;
                Some(format!("in {side}, {reason}"))
            });
        Some(Self {
            resource,
            ring,
            unit,
            capacity: change(|it| it.capacity),
            // That of a ring or a level is among the peaks.
            peak: change(|it| it.peak.filter(|_| it.kind == Kind::Pool)),
            live_count: change(|it| Some(it.live.as_ref()?.total.count)),
            live_size: change(|it| Some(it.live.as_ref()?.total.size)),
            failures: change(|it| Some(it.failures.count)),
            misuse: change(|it| {
                let wrong = it.misuse.iter().filter(|it| it.kind != Misuse::UnknownFree);
                Some(wrong.fold(0, |sum, it| it.count.saturating_add(sum)))
            }),
            waited_ns: change(|it| Some(it.waits.times.map_or(0, |it| it.total_ns))),
            holders: holder_changes(resource, [old, new]),
            incomplete,
        })
    }
}

/// Scopes match by name, since lines move. A hook outside any scope has only its line.
fn holder_changes<'a>(resource: &str, sides: [Option<&PoolRow<'a>>; 2]) -> Vec<HolderChange<'a>> {
    let lists = sides.map(|side| side.map(|it| [&it.holders, &it.live].map(Option::as_ref)));
    let list = |side: usize, moment: usize| -> Option<&Holders<'a>> { lists[side]?[moment] };
    let mut sizes: IndexMap<&str, (&Site, [[u64; 2]; 2])> = IndexMap::new();
    for (side, moment) in [(1, 0), (1, 1), (0, 0), (0, 1)] {
        for row in list(side, moment).iter().flat_map(|it| &it.rows) {
            let name = row.site.name.as_deref().filter(|&it| it != resource);
            let entry = sizes.entry(name.unwrap_or(&row.site.location));
            let size = &mut entry.or_insert((row.site, [[0; 2]; 2])).1[side][moment];
            *size = size.saturating_add(row.held.size);
        }
    }
    let mut changes = Vec::from_iter(sizes.into_values().map(|(site, sizes)| {
        let [at_peak, live] = [0, 1].map(|moment| {
            let [old, new] = [0, 1].map(|side| sides[side].map(|_| side));
            Change::between(old, new, |side| {
                list(side, moment).map(|_| sizes[side][moment])
            })
        });
        HolderChange {
            site,
            at_peak,
            live,
        }
    }));
    changes.retain(|it| it.at_peak.size() > 0 || it.live.size() > 0);
    changes.sort_rows_by_key(|it| Reverse(it.at_peak.size().max(it.live.size())));
    changes
}
