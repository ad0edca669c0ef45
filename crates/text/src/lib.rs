//! Summaries and comparisons in words and tables, for terminals, pages and pictures.

mod diff;
pub mod health;
pub mod part;
pub mod pool_notes;
mod pools;
mod site;
mod summary;
pub mod table;
mod top;
mod triggers;

pub use diff::{percent, shares, write_diff};
pub use pool_notes::instance;
pub use site::describe;
pub use summary::{write_summary, write_view};
pub use table::{Style, escape};
pub use top::Top;
