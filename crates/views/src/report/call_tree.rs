//! Every path of the call tree, for the flame graph. The table of it stops at a limit of rows.

use foldhash::fast::FixedState;
use indexmap::IndexSet;
use serde_json::{Value, json};

use crate::page::Columns;
use scopestats_analysis::Job;
use scopestats_model::Catalog;

pub fn encode(job: &Job, catalog: &Catalog, columns: &mut Columns) -> Value {
    let paths = job.totals.tree.walk();
    let mut sites = IndexSet::<_, FixedState>::default();
    let site = columns.integers(paths.iter().map(|it| sites.insert_full(it.1.site).0 as u64));
    json!({
        "size": paths.len(),
        "isTimed": job.totals.has_self_times(),
        "sites": sites.iter().map(|&id| catalog.site(id)).collect::<Vec<_>>(),
        "site": site,
        "depth": columns.integers(paths.iter().map(|it| it.0.into())),
        "count": columns.integers(paths.iter().map(|it| it.1.count)),
        "total": columns.integers(paths.iter().map(|it| it.1.total_ns)),
    })
}
