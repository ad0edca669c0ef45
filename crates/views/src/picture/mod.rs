//! Draws charts as PNG, with no browser and no system font.
//!
//! Lengths are in points, with y downwards. The file has two pixels for each point.

mod axis;
mod canvas;
pub mod palette;
mod plot;
mod text;

pub use axis::{Axis, Quantity, ROUND_FACTORS, Tick, ceiling};
pub use canvas::{Area, Canvas, Pen, Position};
pub use plot::{PlotArea, Swatch};
pub use text::{Align, Font};
