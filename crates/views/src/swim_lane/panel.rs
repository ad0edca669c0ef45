//! One plot of a run, with its heading and legend.

use super::time_axis::TimeAxis;
use crate::picture::{Axis, Canvas, Heading, Legend, PlotArea};

/// The least width of a plot.
pub const HEADING_WIDTH: f32 = 980.0;
/// The room below a plot for the labels of the time axis.
pub const LABELS: f32 = 24.0;

/// Draws a panel's data, once its place in the picture is known.
pub type Draw<'a> = Box<dyn Fn(&mut Canvas, &PlotArea, &TimeAxis) + 'a>;

pub struct Panel<'a> {
    pub title: String,
    pub legend: Legend,
    /// The names of the colours of bars.
    pub key: Legend,
    pub y: Axis,
    pub height: f32,
    /// Lanes repeat the time labels, since they can be a long way from the axis at the bottom.
    pub has_time_labels: bool,
    pub draw: Draw<'a>,
}

impl Panel<'_> {
    pub fn heading(&self) -> Heading {
        Heading::new(&self.title, &[&self.key, &self.legend], HEADING_WIDTH)
    }

    pub fn pitch(&self) -> f32 {
        self.heading().height() + self.height + if self.has_time_labels { LABELS } else { 0.0 }
    }
}
