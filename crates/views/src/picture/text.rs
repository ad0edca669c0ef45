//! Text, from left to right. A character that no font has shows as its number in hexadecimal.

use tiny_skia::{PathBuilder, Transform};
use ttf_parser::OutlineBuilder;

use super::canvas::{Canvas, Position};
use super::glyphs::Glyph;
use super::palette::{Colour, FAINT, TEXT};
use scopestats_text::escape;

/// The height of a line of text.
pub const LINE: f32 = 17.0;
/// Text that needs more lines loses its middle.
const MAX_LINES: usize = 12;
/// The size of the digits that stand for a character, and how far apart they are. They take two rows.
const CODE_SIZE: f32 = 0.62;
const CODE_PITCH: [f32; 2] = [0.4, 0.54];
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

    fn advance(self, character: char) -> f32 {
        let of_code = || CODE_PITCH[0] * (code_of(character).len() / 2) as f32 + 0.2;
        self.size * Glyph::of(character).map_or_else(of_code, Glyph::advance)
    }

    pub fn width(self, text: &str) -> f32 {
        escape(text).chars().map(|it| self.advance(it)).sum()
    }

    /// The start of `text` that fits in `room`.
    fn start_within(self, text: &str, mut room: f32) -> &str {
        let is_past = |character| {
            room -= self.advance(character);
            room < 0.0
        };
        &text[..text.find(is_past).unwrap_or(text.len())]
    }

    /// The first of `name` and its shorter `forms` that fits in `room`, or else the last of them,
    /// cut with an ellipsis. Empty if nothing of that fits.
    pub fn fit(self, name: &str, forms: &[String], room: f32) -> String {
        let mut all = [name].into_iter().chain(forms.iter().map(String::as_str));
        if let Some(fitting) = all.find(|it| self.width(it) <= room) {
            return fitting.to_owned();
        }
        let last = escape(forms.last().map_or(name, String::as_str));
        match self
            .start_within(&last, room - self.width("…"))
            .trim_end_matches('…')
        {
            "" => String::new(),
            start => format!("{start}…"),
        }
    }

    /// At least one line. Each ends after a space if it can, and else after punctuation.
    pub fn wrap(self, text: &str, room: f32) -> Vec<String> {
        let (text, mut lines) = (escape(text), Vec::new());
        let mut rest = &*text;
        loop {
            let most = self.start_within(rest, room);
            if most.len() == rest.len() || most.is_empty() {
                lines.push(rest.to_owned());
                break;
            }
            let late = |marks: &[char]| most.rfind(marks).filter(|&it| it > most.len() / 2);
            let mark = late(&[' ']).or_else(|| late(&[':', ',', '<', '(', '/', '_']));
            let (line, after) = rest.split_at(mark.map_or(most.len(), |it| it + 1));
            lines.push(line.trim_end().to_owned());
            rest = after.trim_start();
        }
        if let Some(extra @ 1..) = lines.len().checked_sub(MAX_LINES) {
            lines.splice(MAX_LINES / 2..=MAX_LINES / 2 + extra, ["…".to_owned()]);
        }
        lines
    }
}

/// Four or six digits.
fn code_of(character: char) -> String {
    match u32::from(character) {
        code @ ..0x1_0000 => format!("{code:04X}"),
        code => format!("{code:06X}"),
    }
}

/// Text on as many lines as it needs.
pub struct Paragraph {
    lines: Vec<String>,
    font: Font,
}

impl Paragraph {
    pub fn new(text: &str, font: Font, room: f32) -> Self {
        let lines = font.wrap(text, room);
        Self { lines, font }
    }

    fn pitch(&self) -> f32 {
        LINE.max(1.35 * self.font.size)
    }

    pub fn height(&self) -> f32 {
        self.pitch() * self.lines.len() as f32
    }

    /// Each line, with how far its middle is from the start.
    fn placed(&self) -> impl Iterator<Item = (f32, &String)> {
        let middles = (0..).map(|it| (it as f32 + 0.5) * self.pitch());
        middles.zip(&self.lines)
    }

    /// Returns where it ends.
    pub fn draw(&self, canvas: &mut Canvas, [x, top]: Position, align: Align) -> f32 {
        for (down, line) in self.placed() {
            canvas.text(line, [x, top + down], align, self.font);
        }
        top + self.height()
    }

    /// It reads upwards.
    pub fn draw_upright(&self, canvas: &mut Canvas, [left, middle]: Position) {
        for (across, line) in self.placed() {
            canvas.upright_text(line, [left + across, middle], self.font);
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
    fn upright_text(&mut self, text: &str, at: Position, font: Font) {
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
            outline.add(character, cursor.pre_scale(font.size, -font.size));
            cursor = cursor.pre_translate(font.advance(character), 0.0);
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
    /// `place` starts at the baseline, goes upwards, and has the font's size for its unit.
    fn add(&mut self, character: char, place: Transform) {
        if let Some(glyph) = Glyph::of(character) {
            self.transform = place.pre_scale(glyph.scale(), glyph.scale());
            glyph.face.outline_glyph(glyph.id, self);
            return;
        }
        let code = code_of(character);
        for (index, digit) in code.char_indices() {
            let (row, column) = (index / (code.len() / 2), index % (code.len() / 2));
            let (x, y) = (CODE_PITCH[0] * column as f32, CODE_PITCH[1] * row as f32);
            let corner = place.pre_translate(x + 0.1, 0.42 - y);
            self.add(digit, corner.pre_scale(CODE_SIZE, CODE_SIZE));
        }
    }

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
        let fit = |forms, like| font.fit("decode_step_17", forms, font.width(like) + 0.1);
        assert_eq!(fit(&[], "decode_step_17"), "decode_step_17");
        assert_eq!(fit(&[], "dec…"), "dec…");
        assert_eq!(fit(&[], "…"), "");
        let forms = ["decode…17".to_owned(), "…17".to_owned()];
        assert_eq!(fit(&forms, "decode…17"), "decode…17");
        assert_eq!(fit(&forms, "decode"), "…17");
    }

    #[test]
    fn lines_end_between_words_and_endless_text_keeps_both_ends() {
        let (font, room) = (Font::LABEL, Font::LABEL.width("one two th"));
        assert_eq!(font.wrap("one two three", room), ["one two", "three"]);
        let lines = font.wrap(&format!("a{}z", "x".repeat(5000)), room);
        assert_eq!((lines.len(), &*lines[MAX_LINES / 2]), (MAX_LINES, "…"));
        assert!(lines[0].starts_with('a') && lines[MAX_LINES - 1].ends_with('z'));
    }

    #[test]
    fn characters_that_no_font_has_differ() {
        // Unicode will never assign these.
        let drawn = ['\u{fdd0}', '\u{fdd1}'].map(|character| {
            let mut outline = GlyphPath::default();
            outline.add(character, Transform::identity());
            outline.path.finish().unwrap()
        });
        assert_ne!(drawn[0], drawn[1]);
    }
}
