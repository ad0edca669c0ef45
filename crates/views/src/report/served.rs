//! What `scopestats serve` sends to the page. `viewer/report/live/` is the other half.

use std::io;
use std::ops::RangeInclusive;

use serde::Serialize;
use serde_json::json;

use super::tracks;
use crate::page::{self, PageData};
use crate::timeline::{Timeline, Unavailable};
use scopestats_model::Catalog;

/// Which report a page has.
#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Served {
    /// It changes when another run takes this one's place, and is empty while there is none.
    pub run: String,
    /// Reports of one run differ in this or in `is_growing`.
    pub version: u64,
    /// It was made while the run was followed, so it lacks what takes a whole run.
    pub is_growing: bool,
}

/// `packed` is from [`super::Report::served`].
pub fn served_html(packed: &[u8]) -> Vec<u8> {
    page::live_html("report", packed)
}

/// The page for arguments that mean no run yet.
pub fn waiting_html(arguments: &[String]) -> io::Result<Vec<u8>> {
    PageData::new(|_| json!({"arguments": arguments}))?.live_html("waiting")
}

/// The page has the first `known_sites` of the catalog already.
pub fn stretch(
    timeline: &Timeline,
    times: &RangeInclusive<u64>,
    catalog: &Catalog,
    known_sites: usize,
) -> io::Result<Vec<u8>> {
    PageData::new(|columns| {
        let (timeline, _) = tracks::encode(timeline, catalog, Some(known_sites), columns);
        json!({"from": times.start(), "to": times.end(), "timeline": timeline})
    })?
    .packed()
}

pub fn no_stretch(why: &Unavailable) -> io::Result<Vec<u8>> {
    PageData::new(|_| match why {
        Unavailable::TooLong(times) => json!({"tooLong": times}),
        Unavailable::Removed => json!({"isRemoved": true}),
    })?
    .packed()
}
