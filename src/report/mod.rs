//! Presentation for people.

#[cfg(feature = "cli")]
pub mod capacity;
#[cfg(feature = "cli")]
mod diff;
mod health;
#[cfg(feature = "cli")]
mod page;
#[cfg(feature = "cli")]
pub mod picture;
mod summary;
#[cfg(feature = "cli")]
pub mod sweep;
#[cfg(feature = "cli")]
pub mod swim_lane;
mod table;
pub mod units;
#[cfg(feature = "cli")]
mod viewer;

#[cfg(feature = "cli")]
pub use diff::{percent, shares, write_diff};
#[cfg(feature = "cli")]
pub use health::describe;
pub use summary::{write_summary, write_view};
pub use table::Style;
#[cfg(feature = "cli")]
pub use table::escape;
#[cfg(feature = "cli")]
pub use viewer::Report;
