//! The part of each run that `--from` and `--to` choose, and what its figures leave out.

use std::cmp::Reverse;

use foldhash::HashMap;
use serde::Serialize;

use scopestats_model::{Catalog, Site, SiteId, SortRows, elapsed};

/// Both ends are included.
#[derive(Clone, Copy, Debug)]
pub struct Part {
    pub from: u64,
    /// `None` for the end of the run.
    pub to: Option<u64>,
    /// The ends are records' numbers, and not times.
    pub by_record: bool,
    /// Otherwise the totals are those of the whole run.
    pub has_own_figures: bool,
}

/// The scopes and spans that began by the end of a part and ended after it, so that its timings
/// lack them. For each site, how many there were and the longest duration.
#[derive(Clone, Default)]
pub struct Outlasting(HashMap<SiteId, (u64, u64)>);

#[derive(Serialize)]
pub struct OutlastingRow<'a> {
    #[serde(flatten)]
    pub site: &'a Site,
    pub count: u64,
    pub max_ns: u64,
}

impl Outlasting {
    /// Takes one that ended after `last`, the end of the part.
    #[cold]
    pub fn add(&mut self, site: SiteId, begin: u64, end: u64, last: u64) {
        if let Some(ns) = elapsed(begin, end).filter(|_| begin <= last) {
            self.count(site, (1, ns));
        }
    }

    fn count(&mut self, site: SiteId, (count, max_ns): (u64, u64)) {
        let known = self.0.entry(site).or_default();
        *known = (known.0 + count, known.1.max(max_ns));
    }

    pub fn merge(&mut self, other: &Self) {
        (other.0.iter()).for_each(|(&site, &figures)| self.count(site, figures));
    }

    /// The longest first.
    pub fn rows<'a>(&self, catalog: &'a Catalog) -> Vec<OutlastingRow<'a>> {
        let row = |(&site, &(count, max_ns))| OutlastingRow {
            site: catalog.site(site),
            count,
            max_ns,
        };
        let mut rows = Vec::from_iter(self.0.iter().map(row));
        rows.sort_rows_by_key(|it| (Reverse(it.max_ns), it.site));
        rows
    }
}
