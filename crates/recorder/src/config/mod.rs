//! Flags, environment, filter and declarations, parsed once into plain values.

mod arguments;
mod filter;
mod options;
mod resources;
mod settings;
mod signatures;
mod triggers;

pub use arguments::{ENABLE, PREFIX, take_flags};
pub(crate) use filter::{Entry as FilterEntry, Filter, Location};
pub use options::{Options, SWITCH};
pub(crate) use resources::{
    Declaration, Declarations, MAX_GROUPS, MAX_RESOURCE_RINGS, MAX_RESOURCES, MAX_VALUES,
};
pub use settings::Settings;
pub(crate) use settings::{ClockChoice, Level, Mode, Overflow};
pub(crate) use triggers::{Condition, Test};
