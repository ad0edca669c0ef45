//! Draws charts as PNG, with no browser and no system font.
//!
//! Lengths are in points, with y downwards. The file has two pixels for each point.

mod axis;
mod canvas;
mod lettering;
pub mod palette;
mod plot;

pub use axis::{Axis, Quantity, Tick};
pub use canvas::{Area, Canvas, Pen, Point};
pub use lettering::{Align, Font};
pub use plot::{Plot, Swatch};
