//! Summaries and comparisons as text for a terminal.

mod diff;
pub mod health;
pub mod part;
pub mod pool_notes;
mod pools;
mod selection;
mod summary;
pub mod table;
mod top;
pub mod units;

pub use diff::{percent, shares, write_diff};
pub use health::describe;
pub use pool_notes::instance;
pub use selection::selection_note;
pub use summary::{write_summary, write_view};
pub use table::{Style, escape};
pub use top::Top;
