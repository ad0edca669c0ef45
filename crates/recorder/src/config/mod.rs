//! Flags, environment, filter and declarations, parsed once into plain values.

mod arguments;
mod filter;
mod options;
mod resources;
mod settings;
mod signatures;
mod triggers;

pub use arguments::take_flags;
pub(crate) use filter::{Entry as FilterEntry, Filter, Location};
pub use options::Options;
pub(crate) use resources::{
    Declaration, Declarations, MAX_GROUPS, MAX_RESOURCE_RINGS, MAX_RESOURCES, MAX_VALUES,
};
pub(crate) use settings::{ClockChoice, Level, Mode, Overflow, Settings};
pub(crate) use triggers::{Condition, Test};
