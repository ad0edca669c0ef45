//! One plot of a run, with its heading and legend.

use super::legend::Legend;
use super::time_axis::TimeAxis;
use crate::picture::{Axis, Canvas, PlotArea};

/// The height of a line of text.
pub const LINE: f32 = 17.0;
/// The room above a plot for its heading, and below it for the labels of the time axis.
pub const HEAD: f32 = 34.0;
pub const LABELS: f32 = 24.0;

/// Draws a panel's data, once its place in the picture is known.
pub type Draw<'a> = Box<dyn Fn(&mut Canvas, &PlotArea, &TimeAxis) + 'a>;

pub struct Panel<'a> {
    pub title: String,
    pub legend: Legend,
    /// Further lines of legend, which name the colours of bars.
    pub key: Vec<Legend>,
    pub y: Axis,
    pub height: f32,
    /// Lanes repeat the time labels, since they can be a long way from the axis at the bottom.
    pub has_time_labels: bool,
    pub draw: Draw<'a>,
}

impl Panel<'_> {
    pub fn head(&self) -> f32 {
        HEAD + LINE * self.key.len() as f32
    }

    pub fn pitch(&self) -> f32 {
        self.head() + self.height + if self.has_time_labels { LABELS } else { 0.0 }
    }

    /// `more` follows the panel's own legend.
    pub fn label(&self, canvas: &mut Canvas, plot: &PlotArea, more: Legend) {
        let mut above = PlotArea { ..*plot };
        for line in self.key.iter().rev() {
            line.draw(canvas, &above, "");
            above.area.top -= LINE;
        }
        (self.legend.followed_by(more)).draw(canvas, &above, &self.title);
    }
}
