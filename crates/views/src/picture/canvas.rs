//! Shapes on a sheet of pixels.

use std::io;

use tiny_skia::{
    FillRule, LineJoin, Paint, PathBuilder, Pixmap, Rect, Stroke, StrokeDash, Transform,
};

use super::palette::{BACKGROUND, Colour};

const PIXELS_PER_POINT: f32 = 2.0;

pub type Position = [f32; 2];

#[derive(Clone, Copy, Debug)]
pub struct Area {
    pub left: f32,
    pub top: f32,
    pub right: f32,
    pub bottom: f32,
}

impl Area {
    pub fn new([left, top]: Position, [right, bottom]: Position) -> Self {
        Self {
            left: left.min(right),
            top: top.min(bottom),
            right: left.max(right),
            bottom: top.max(bottom),
        }
    }

    pub fn width(self) -> f32 {
        self.right - self.left
    }

    pub fn height(self) -> f32 {
        self.bottom - self.top
    }

    /// Moves each side outwards.
    pub fn grown(self, by: f32) -> Self {
        Self::new(
            [self.left - by, self.top - by],
            [self.right + by, self.bottom + by],
        )
    }

    pub(super) fn sides(self) -> [Self; 4] {
        let (left, top, right, bottom) = (self.left, self.top, self.right, self.bottom);
        let corners = [[left, top], [right, top], [right, bottom], [left, bottom]];
        [0, 1, 2, 3].map(|side| Self::new(corners[side], corners[(side + 1) % 4]))
    }
}

#[derive(Clone, Copy)]
pub struct Pen {
    pub colour: Colour,
    pub width: f32,
    pub is_dashed: bool,
}

impl Pen {
    pub const fn solid(colour: Colour, width: f32) -> Self {
        Self {
            colour,
            width,
            is_dashed: false,
        }
    }

    pub const fn dashed(colour: Colour, width: f32) -> Self {
        Self {
            is_dashed: true,
            ..Self::solid(colour, width)
        }
    }
}

pub struct Canvas(Pixmap);

impl Canvas {
    /// The caller bounds the size: a square point takes 16 bytes.
    pub fn new(width: f32, height: f32) -> Self {
        let [width, height] = [width, height].map(|it| (it * PIXELS_PER_POINT).max(1.0) as u32);
        let mut pixels = Pixmap::new(width, height).expect("the size is bounded and not zero");
        pixels.fill(skia_colour(BACKGROUND));
        Self(pixels)
    }

    /// Snapped to pixels, so that neighbours leave no seam, and never thinner than one.
    pub fn fill(&mut self, area: Area, colour: Colour) {
        let [left, top, right, bottom] = [area.left, area.top, area.right, area.bottom]
            .map(|it| (it * PIXELS_PER_POINT).round());
        let mut paint = paint(colour);
        paint.anti_alias = false;
        if let Some(rect) = Rect::from_ltrb(left, top, right.max(left + 1.0), bottom.max(top + 1.0))
        {
            (self.0).fill_rect(rect, &paint, Transform::identity(), None);
        }
    }

    pub fn border(&mut self, area: Area, colour: Colour) {
        for side in area.sides() {
            self.fill(side.grown(0.75), colour);
        }
    }

    pub fn dot(&mut self, [x, y]: Position, colour: Colour) {
        let mut path = PathBuilder::new();
        path.push_circle(x, y, 1.75);
        self.fill_path(path, colour);
    }

    /// Fills the outlines as one shape, with no seam where they touch.
    pub fn polygons(&mut self, outlines: &[Vec<Position>], colour: Colour) {
        let mut path = PathBuilder::new();
        for outline in outlines {
            trace(&mut path, outline);
            path.close();
        }
        self.fill_path(path, colour);
    }

    pub(super) fn fill_path(&mut self, path: PathBuilder, colour: Colour) {
        if let Some(path) = path.finish() {
            (self.0).fill_path(&path, &paint(colour), FillRule::Winding, to_pixels(), None);
        }
    }

    pub fn line(&mut self, points: &[Position], pen: Pen) {
        let mut path = PathBuilder::new();
        trace(&mut path, points);
        let stroke = Stroke {
            width: pen.width,
            line_join: LineJoin::Round,
            dash: StrokeDash::new(vec![5.0, 3.0], 0.0).filter(|_| pen.is_dashed),
            ..Stroke::default()
        };
        if let Some(path) = path.finish() {
            (self.0).stroke_path(&path, &paint(pen.colour), &stroke, to_pixels(), None);
        }
    }

    pub fn write_png(&self, out: &mut dyn io::Write) -> io::Result<()> {
        out.write_all(&self.0.encode_png().map_err(io::Error::other)?)
    }
}

fn to_pixels() -> Transform {
    Transform::from_scale(PIXELS_PER_POINT, PIXELS_PER_POINT)
}

fn trace(path: &mut PathBuilder, points: &[Position]) {
    if let Some((&[x, y], rest)) = points.split_first() {
        path.move_to(x, y);
        rest.iter().for_each(|&[x, y]| path.line_to(x, y));
    }
}

fn skia_colour(Colour([red, green, blue, opacity]): Colour) -> tiny_skia::Color {
    tiny_skia::Color::from_rgba8(red, green, blue, opacity)
}

fn paint(colour: Colour) -> Paint<'static> {
    let mut paint = Paint::default();
    paint.set_color(skia_colour(colour));
    paint
}
