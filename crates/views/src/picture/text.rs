//! Text in DejaVu Sans, from left to right. A character that the font lacks shows as a box.

use std::sync::LazyLock;

use tiny_skia::{PathBuilder, Transform};
use ttf_parser::{Face, GlyphId, OutlineBuilder};

use super::canvas::{Canvas, Position};
use super::palette::{Colour, FAINT, TEXT};
use scopestats_analysis::text::escape;

static FACE: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the built-in font is sound"));

/// Half the height of a digit, as a share of the font's size.
const MIDLINE: f32 = 0.365;

/// Which part of the text lies at the given point.
#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Centre,
    Right,
}

#[derive(Clone, Copy)]
pub struct Font {
    pub size: f32,
    pub colour: Colour,
}

impl Font {
    pub const TITLE: Self = Self::new(17.0, TEXT);
    pub const HEADING: Self = Self::new(13.0, TEXT);
    pub const LABEL: Self = Self::new(11.0, FAINT);

    pub const fn new(size: f32, colour: Colour) -> Self {
        Self { size, colour }
    }

    fn scale(self) -> f32 {
        self.size / f32::from(FACE.units_per_em())
    }

    fn glyph(self, character: char) -> (GlyphId, f32) {
        let glyph = FACE.glyph_index(character).unwrap_or_default();
        let advance = FACE.glyph_hor_advance(glyph).unwrap_or(0);
        (glyph, f32::from(advance) * self.scale())
    }

    pub fn width(self, text: &str) -> f32 {
        escape(text).chars().map(|it| self.glyph(it).1).sum()
    }

    /// `text`, cut with an ellipsis if it is wider than `room`. Empty if nothing of it fits.
    pub fn fit(self, text: &str, room: f32) -> String {
        if self.width(text) <= room {
            return text.to_owned();
        }
        let mut left = room - self.width("…");
        let fits = |character: &char| {
            left -= self.glyph(*character).1;
            left >= 0.0
        };
        match escape(text).chars().take_while(fits).collect::<String>() {
            start if start.is_empty() => start,
            start => start + "…",
        }
    }
}

impl Canvas {
    /// One line, whose middle is at the height of `at`.
    pub fn text(&mut self, text: &str, at: Position, align: Align, font: Font) {
        let x = match align {
            Align::Left => 0.0,
            Align::Centre => -font.width(text) / 2.0,
            Align::Right => -font.width(text),
        };
        let baseline = (at[1] + MIDLINE * font.size).round();
        self.write(text, Transform::from_translate(at[0] + x, baseline), font);
    }

    /// Reads upwards, with its centre at `at`.
    pub fn upright_text(&mut self, text: &str, at: Position, font: Font) {
        let (x, y) = (at[0] + MIDLINE * font.size, at[1] + font.width(text) / 2.0);
        self.write(
            text,
            Transform::from_rotate(-90.0).post_translate(x, y),
            font,
        );
    }

    fn write(&mut self, text: &str, mut cursor: Transform, font: Font) {
        let mut outline = GlyphPath::default();
        for character in escape(text).chars() {
            let (glyph, advance) = font.glyph(character);
            outline.transform = cursor.pre_scale(font.scale(), -font.scale());
            FACE.outline_glyph(glyph, &mut outline);
            cursor = cursor.pre_translate(advance, 0.0);
        }
        self.fill_path(outline.path, font.colour);
    }
}

#[derive(Default)]
struct GlyphPath {
    path: PathBuilder,
    transform: Transform,
}

impl GlyphPath {
    fn place<const N: usize>(&self, points: [(f32, f32); N]) -> [tiny_skia::Point; N] {
        let mut points = points.map(Into::into);
        self.transform.map_points(&mut points);
        points
    }
}

impl OutlineBuilder for GlyphPath {
    fn move_to(&mut self, x: f32, y: f32) {
        let [to] = self.place([(x, y)]);
        self.path.move_to(to.x, to.y);
    }

    fn line_to(&mut self, x: f32, y: f32) {
        let [to] = self.place([(x, y)]);
        self.path.line_to(to.x, to.y);
    }

    fn quad_to(&mut self, x1: f32, y1: f32, x: f32, y: f32) {
        let [by, to] = self.place([(x1, y1), (x, y)]);
        self.path.quad_to(by.x, by.y, to.x, to.y);
    }

    fn curve_to(&mut self, x1: f32, y1: f32, x2: f32, y2: f32, x: f32, y: f32) {
        let [first, second, to] = self.place([(x1, y1), (x2, y2), (x, y)]);
        (self.path).cubic_to(first.x, first.y, second.x, second.y, to.x, to.y);
    }

    fn close(&mut self) {
        self.path.close();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_to_its_room() {
        let font = Font::LABEL;
        assert_eq!(font.fit("µs", 100.0), "µs");
        assert_eq!(font.fit("decode_step", font.width("dec…") + 0.1), "dec…");
        assert_eq!(font.fit("decode_step", 3.0), "");
    }
}
