//! Flags, environment, filter and declarations, parsed once into plain values.

mod arguments;
mod filter;
mod options;
mod resources;
mod settings;

pub use arguments::take_flags;
pub use filter::{Entry as FilterEntry, Filter, Location};
pub use options::Options;
pub use resources::{Declarations, Kind, MAX_GROUPS, MAX_RESOURCE_RINGS, MAX_VALUES, Resource};
pub use settings::{ClockChoice, Level, Mode, Overflow, Settings};
