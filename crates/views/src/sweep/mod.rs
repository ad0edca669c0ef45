//! A sweep's outcome for people: as tables, and as a figure that a picture or a page draws.

mod check;
mod contours;
mod distribution;
mod figure;
mod heatmap;
mod notes;
mod picture;
mod rows;
mod saved;
mod statistics;
mod tables;

pub use check::write_check;
pub use contours::Contours;
pub use figure::Figure;
pub use notes::{bias_warnings, is_squeezed};
pub use picture::draw;
pub use saved::{Saved, quantiles_by_bin};
pub use statistics::Measured;
pub use tables::write_sweep;
