//! The record model, and the readers that fill it.

#![cfg_attr(
    not(feature = "cli"),
    allow(dead_code, reason = "parts serve the command line alone")
)]

mod catalog;
mod names;
#[cfg(feature = "sweep")]
pub mod read;
mod record;
mod requests;
mod run;

pub use catalog::{Catalog, Kind, Resource, ResourceId, Site, SiteId, is_bytes};
pub use names::{STEM, is_trace_name};
pub use record::{
    ABSENT, MAX_RINGS, NO_DEPTH, Phase, Record, Sample, Slot, UNSAVED, Wrap, absent_as_null,
    present,
};
pub use requests::Requests;
#[cfg(feature = "sweep")]
pub use requests::{Request, RequestKind, Schedule};
pub use run::{Damage, Meta, Run, Writer};
