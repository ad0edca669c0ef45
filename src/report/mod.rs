//! Presentation for people.

mod diff;
mod health;
mod summary;
mod table;
pub mod units;

pub use diff::{percent, write_diff};
pub use health::describe;
pub use summary::write_summary;
pub use table::{Style, escape};
