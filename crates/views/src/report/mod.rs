//! The page of `scopestats report`. Its script is `viewer/report/`, where `types.d.ts` describes
//! the data.

mod call_tree;
mod gauges;
mod health;
mod moments;
mod pool_tables;
mod pools;
mod relations;
mod served;
mod tracks;

use std::io;

use serde_json::{Value, json};

pub use self::served::{Served, no_stretch, served_html, stretch, waiting_html};
use self::tracks::MAX_ROWS;
use crate::page::PageData;
use crate::timeline::Timeline;
use scopestats_analysis::{Job, Query, Summary, ViewName};
use scopestats_model::Catalog;
use scopestats_text::part;

/// A larger page is merged further.
const MAX_BYTES: usize = 10_000_000;
/// With an estimate above this, a page is merged without being packed first.
const SURELY_TOO_LARGE: usize = MAX_BYTES / 5 * 6;
/// A sample that takes its time and site from a slice is cheap only while all its neighbours are
/// there too. So in choosing how far to merge, it counts for this much more.
const BYTES_FOR_A_SHARED_SAMPLE: usize = 7;
/// Merging stops short of this share of a timeline, since then the tables are what is too large.
const LEAST_SHARE: f64 = 0.01;

pub struct Report<'a> {
    pub job: &'a Job,
    pub catalog: &'a Catalog,
    /// The arguments with which the page spells a command for more detail.
    pub arguments: Vec<String>,
    /// Why each run that is missing could not be read.
    pub unread: &'a [String],
    /// The data of the Capacity panel, if the run has rings.
    pub capacity: Option<Value>,
}

impl Report<'_> {
    /// Merges `timeline` as far as the page's size demands.
    pub fn html(self, timeline: &mut Timeline) -> io::Result<Vec<u8>> {
        self.fitted(timeline, None)
    }

    /// The same, but only the data, and for a page that can ask a server for more.
    pub fn served(self, timeline: &mut Timeline, served: &Served) -> io::Result<Vec<u8>> {
        self.fitted(timeline, Some(served))
    }

    fn fitted(self, timeline: &mut Timeline, served: Option<&Served>) -> io::Result<Vec<u8>> {
        let query = Query {
            limit: Some(MAX_ROWS),
            views: vec![ViewName::Tree, ViewName::Task],
            ..Query::default()
        };
        let mut summary = Summary::of(self.job, self.catalog, &query);
        let health = health::encode(&summary.status);
        summary.status.open_scopes.clear();
        let pools = pool_tables::encode(std::mem::take(&mut summary.pools));
        let part = self.job.part.map(|it| {
            json!({
                "bounds": part::bounds(it),
                "caveat": part::caveat(it),
                "hasOwnFigures": it.has_own_figures,
                "outlasting": summary.outlasting,
                "outlastingTitle": part::OUTLASTING,
            })
        });
        let mut data = json!({
            "health": health,
            "part": part,
            "summary": summary,
            "pools": pools,
            "rowsCut": summary.scopes_cut + summary.spans_cut,
            "arguments": self.arguments,
            "unread": self.unread,
        });
        quote_task_ids(&mut data["summary"]);
        if let Some(capacity) = self.capacity {
            data["capacity"] = capacity;
        }

        if let Some(served) = served {
            data["served"] = json!(served);
        }

        let mut kept = 1.0;
        let mut shrink = |timeline: &mut Timeline, bytes: usize| {
            // Aim low, because merged data compresses less well than the data that it replaces.
            let share = 0.85 * MAX_BYTES as f64 / bytes as f64;
            kept *= share;
            kept >= LEAST_SHARE && timeline.coarsen(share)
        };
        loop {
            let mut shared = 0;
            let data = PageData::new(|columns| {
                let mut data = data.clone();
                (data["timeline"], shared) =
                    tracks::encode(timeline, self.catalog, served.map(|_| 0), columns);
                data["callTree"] = call_tree::encode(self.job, self.catalog, columns);
                data
            })?;
            let surcharge = shared * BYTES_FOR_A_SHARED_SAMPLE;
            let likely = data.likely_bytes()?;
            let is_too_large = likely > MAX_BYTES && likely + surcharge > SURELY_TOO_LARGE;
            if is_too_large && shrink(timeline, likely + surcharge) {
                continue;
            }
            let page = match served {
                Some(_) => data.packed()?,
                None => data.html("report")?,
            };
            if page.len() <= MAX_BYTES || !shrink(timeline, page.len() + surcharge) {
                return Ok(page);
            }
        }
    }
}

/// Turns task ids into strings, because a script would round large numbers.
fn quote_task_ids(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(quote_task_ids),
        Value::Object(fields) => {
            if fields.contains_key("site")
                && let Some(id) = fields.get_mut("task_id")
            {
                *id = id.to_string().into();
            }
            fields.values_mut().for_each(quote_task_ids);
        }
        _ => {}
    }
}
