//! The record model, and the readers that fill it.

mod catalog;
#[cfg(feature = "cli")]
pub mod read;
mod record;
mod run;

pub use catalog::{Catalog, Kind, Resource, ResourceId, Site, SiteId};
pub use record::{ABSENT, MAX_RINGS, NO_DEPTH, Phase, Record, Sample, Slot, Wrap, present};
pub use run::{Damage, Meta, Run, Writer};
