//! Draws charts as PNG, with no browser.
//!
//! Lengths are in points, with y downwards. The file has two pixels for each point.

mod axis;
mod canvas;
mod glyphs;
mod heading;
pub mod palette;
mod plot;
mod text;

pub use axis::{Axis, Quantity, ROUND_FACTORS, Tick, ceiling};
pub use canvas::{Area, Canvas, Pen, Position};
pub use heading::{Heading, Legend, Swatch};
pub use plot::PlotArea;
pub use text::{Align, Font, LINE, Paragraph};
