//! An area with two axes, and the labels around it.

use super::axis::Axis;
use super::canvas::{Area, Canvas, Pen, Position};
use super::palette::{Colour, FRAME, GRID, ramp};
use super::text::{Align, Font};

const TICK: f32 = 4.0;
const GAP: f32 = 8.0;
/// From the top of a plot to the middle of its heading and legend.
const HEADING_RISE: f32 = 14.0;

/// The sample beside a name in a legend.
#[derive(Clone, Copy)]
pub enum Swatch {
    /// The colours of [`ramp`].
    Ramp,
    Line(Pen),
    Block(Colour),
    Border(Colour),
    Dot(Colour),
}

impl Swatch {
    fn width(self) -> f32 {
        match self {
            Self::Ramp | Self::Line(_) => 20.0,
            Self::Block(_) | Self::Border(_) => 12.0,
            Self::Dot(_) => 4.0,
        }
    }
}

pub struct PlotArea<'a> {
    pub area: Area,
    pub x: &'a Axis,
    pub y: &'a Axis,
}

impl PlotArea<'_> {
    /// The place of a pair of values. It is always inside the area, so nothing needs clipping.
    pub fn at(&self, x: f64, y: f64) -> Position {
        [
            self.area.left + self.x.share(x) * self.area.width(),
            self.area.bottom - self.y.share(y) * self.area.height(),
        ]
    }

    /// What the labels of `y` take on the left.
    pub fn margin(y: &Axis) -> f32 {
        let widths = y.ticks.iter().map(|tick| Font::LABEL.width(&tick.label));
        widths.fold(0.0, f32::max) + GAP
    }

    /// Draw the grid before the data.
    pub fn grid(&self, canvas: &mut Canvas) {
        let (x, y) = (self.x, self.y);
        let across = y.ticks.iter().map(|it| [(x.from, it.at), (x.to, it.at)]);
        let upright = x.ticks.iter().map(|it| [(it.at, y.from), (it.at, y.to)]);
        for ends in across.chain(upright) {
            let [from, to] = ends.map(|(x, y)| self.at(x, y));
            canvas.fill(Area::new(from, to), GRID);
        }
    }

    /// The border and the labels of `y`. It goes over the data.
    pub fn frame(&self, canvas: &mut Canvas) {
        let left = self.area.left;
        for side in self.area.sides() {
            canvas.fill(side, FRAME);
        }
        for tick in &self.y.ticks {
            let [_, y] = self.at(self.x.from, tick.at);
            canvas.fill(Area::new([left - TICK, y], [left, y]), FRAME);
            canvas.text(&tick.label, [left - GAP, y], Align::Right, Font::LABEL);
        }
    }

    /// The labels of `x` and then `title`, in the 40 points below. Labels that would collide are
    /// left out.
    pub fn label_x(&self, canvas: &mut Canvas, title: &str) {
        let (area, font) = (self.area, Font::LABEL);
        let mut taken_to = f32::MIN;
        for tick in &self.x.ticks {
            let [x, y] = self.at(tick.at, self.y.from);
            canvas.fill(Area::new([x, y], [x, y + TICK]), FRAME);
            let width = font.width(&tick.label);
            let left = (x - width / 2.0).min(area.right + 2.0 * GAP - width);
            if left >= taken_to + GAP {
                canvas.text(&tick.label, [left, y + 14.0], Align::Left, font);
                taken_to = left + width;
            }
        }
        let at = [area.left.midpoint(area.right), area.bottom + 32.0];
        canvas.text(&font.fit(title, area.width()), at, Align::Centre, font);
    }

    /// In the 24 points above: `title` on the left, cut to fit, and `legend` on the right.
    pub fn heading(&self, canvas: &mut Canvas, title: &str, legend: &[(Swatch, impl AsRef<str>)]) {
        let (mut right, y) = (self.area.right, self.area.top - HEADING_RISE);
        for (swatch, name) in legend.iter().rev() {
            let (swatch, name) = (*swatch, name.as_ref());
            canvas.text(name, [right, y], Align::Right, Font::LABEL);
            right -= Font::LABEL.width(name) + 5.0;
            let left = right - swatch.width();
            let block = Area::new([left, y - 5.0], [right, y + 5.0]);
            match swatch {
                Swatch::Ramp => {
                    for step in 0..5 {
                        let left = left + 4.0 * step as f32;
                        let block = Area::new([left, y - 5.0], [left + 4.0, y + 5.0]);
                        canvas.fill(block, ramp(f64::from(step) / 4.0));
                    }
                }
                Swatch::Line(pen) => canvas.line(&[[left, y], [right, y]], pen),
                Swatch::Block(colour) => canvas.fill(block, colour),
                Swatch::Border(colour) => canvas.border(block, colour),
                Swatch::Dot(colour) => canvas.dot([left + 2.0, y], colour),
            }
            right = left - 14.0;
        }
        let title = Font::HEADING.fit(title, right - self.area.left);
        canvas.text(&title, [self.area.left, y], Align::Left, Font::HEADING);
    }
}
