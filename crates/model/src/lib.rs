//! What a record, a run and a resource are, and how their settings and figures are spelled.

mod catalog;
pub mod error;
mod names;
mod parts;
mod ranks;
mod record;
mod requests;
mod rules;
mod run;
mod sort;
pub mod units;
pub mod values;

pub use catalog::{Catalog, Kind, Resource, ResourceId, Site, SiteId, is_bytes};
pub use names::{Format, STEM, is_trace_name, parts_beside, totals_beside};
pub use parts::PartHeader;
pub use ranks::MissingRanks;
pub use record::{
    ABSENT, MAX_RINGS, NO_DEPTH, Phase, PoolOp, RING_FULL, Record, Sample, Slot, UNSAVED, Wrap,
    absent_as_null, elapsed, present,
};
pub use requests::{Request, RequestKind, Requests, Schedule};
pub use rules::{AllocatorKind, Release, Rules, WhenFull};
pub use run::{Damage, Meta, Run, Writer};
pub use sort::SortRows;
