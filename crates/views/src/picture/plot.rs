//! An area with two axes, and the labels around it.

use super::axis::Axis;
use super::canvas::{Area, Canvas, Position};
use super::palette::{FRAME, GRID};
use super::text::{Align, Font};

const TICK: f32 = 4.0;
const GAP: f32 = 8.0;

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
        canvas.text(title, at, Align::Centre, font);
    }
}
