//! A sweep's outcome for people: as tables, and as a figure that a picture or a page draws.

mod check;
mod contours;
mod figure;
mod heatmap;
mod notes;
mod picture;
mod rows;
mod tables;

pub use check::write_check;
pub use figure::Figure;
pub use notes::{Units, bias_warnings, is_squeezed};
pub use picture::draw;
pub use tables::write_sweep;
