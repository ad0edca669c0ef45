//! The title and the legend above a plot. They take as many lines as they need, so none is cut.

use super::canvas::{Area, Canvas, Pen};
use super::palette::{Colour, ramp};
use super::text::{Align, Font, LINE};

/// From the top of a plot to the middle of the line above it.
const RISE: f32 = 14.0;
/// The gaps after a swatch, and after its name.
const GAP: f32 = 5.0;
const SPACE: f32 = 14.0;

/// The sample beside a name in a legend.
#[derive(Clone, Copy)]
pub enum Swatch {
    /// The colours of [`ramp`].
    Ramp,
    Line(Pen),
    Block(Colour),
    Border(Colour),
    Dot(Colour),
    None,
}

impl Swatch {
    fn width(self) -> f32 {
        match self {
            Self::Ramp | Self::Line(_) => 20.0,
            Self::Block(_) | Self::Border(_) => 12.0,
            Self::Dot(_) => 4.0,
            Self::None => 0.0,
        }
    }

    fn draw(self, canvas: &mut Canvas, left: f32, y: f32) {
        let right = left + self.width();
        let block = Area::new([left, y - 5.0], [right, y + 5.0]);
        match self {
            Self::Ramp => {
                for step in 0..5 {
                    let left = left + 4.0 * step as f32;
                    let block = Area::new([left, y - 5.0], [left + 4.0, y + 5.0]);
                    canvas.fill(block, ramp(f64::from(step) / 4.0));
                }
            }
            Self::Line(pen) => canvas.line(&[[left, y], [right, y]], pen),
            Self::Block(colour) => canvas.fill(block, colour),
            Self::Border(colour) => canvas.border(block, colour),
            Self::Dot(colour) => canvas.dot([left + 2.0, y], colour),
            Self::None => {}
        }
    }
}

/// The names of a plot's colours and marks.
#[derive(Clone, Default)]
pub struct Legend(Vec<(Swatch, String)>);

impl Legend {
    pub fn add(&mut self, swatch: Swatch, name: impl Into<String>) {
        self.0.push((swatch, name.into()));
    }

    fn width(&self) -> f32 {
        let width = |(swatch, name): &(Swatch, String)| swatch.width() + Font::LABEL.width(name);
        self.0.iter().map(|it| width(it) + GAP + SPACE).sum()
    }
}

/// A piece of text, on a line that is counted from the top.
struct Piece {
    line: usize,
    left: f32,
    swatch: Swatch,
    text: String,
    font: Font,
}

pub struct Heading {
    pieces: Vec<Piece>,
    /// It goes to the right of the title's last line.
    beside: Legend,
    title_lines: usize,
    lines: usize,
}

impl Heading {
    /// The last of `legends` go beside the title, as far as they fit, and the others below it.
    pub fn new(title: &str, legends: &[&Legend], room: f32) -> Self {
        let font = Font::HEADING;
        let lines = font.wrap(title, room);
        let mut free = room - lines.last().map_or(0.0, |it| font.width(it));
        let fits = |legend: &&&Legend| {
            free -= legend.width();
            free >= 0.0
        };
        let fitting = legends.iter().rev().take_while(fits).count();
        let (below, beside) = legends.split_at(legends.len() - fitting);
        let piece = |(line, text)| Piece {
            line,
            left: 0.0,
            swatch: Swatch::None,
            text,
            font,
        };
        let mut heading = Self {
            title_lines: lines.len(),
            lines: lines.len(),
            pieces: lines.into_iter().enumerate().map(piece).collect(),
            beside: Legend(beside.iter().flat_map(|it| it.0.clone()).collect()),
        };
        heading.flow(below.iter().flat_map(|it| &it.0), room);
        heading
    }

    /// Adds lines, and fills each from the left.
    fn flow<'a>(&mut self, entries: impl Iterator<Item = &'a (Swatch, String)>, room: f32) {
        let (font, mut taken) = (Font::LABEL, room);
        for (swatch, name) in entries {
            let indent = swatch.width() + GAP;
            for (index, text) in font.wrap(name, room - indent).into_iter().enumerate() {
                let width = indent + font.width(&text);
                if taken + indent + font.width(name) > room {
                    (self.lines, taken) = (self.lines + 1, 0.0);
                }
                self.pieces.push(Piece {
                    line: self.lines - 1,
                    left: taken + indent,
                    swatch: if index == 0 { *swatch } else { Swatch::None },
                    text,
                    font,
                });
                taken += width + SPACE;
            }
        }
    }

    /// The room that it takes above its plot.
    pub fn height(&self) -> f32 {
        LINE * (self.lines + 1) as f32
    }

    /// Draws above `plot`.
    pub fn draw(&self, canvas: &mut Canvas, plot: Area) {
        let y = |line: usize| plot.top - RISE - LINE * (self.lines - 1 - line) as f32;
        let mut entry = |swatch: Swatch, text: &str, [left, y]: [f32; 2], font| {
            swatch.draw(canvas, left - GAP - swatch.width(), y);
            canvas.text(text, [left, y], Align::Left, font);
        };
        for it in &self.pieces {
            entry(
                it.swatch,
                &it.text,
                [plot.left + it.left, y(it.line)],
                it.font,
            );
        }
        let mut right = plot.right;
        for (swatch, name) in self.beside.0.iter().rev() {
            right -= Font::LABEL.width(name);
            entry(*swatch, name, [right, y(self.title_lines - 1)], Font::LABEL);
            right -= GAP + swatch.width() + SPACE;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::palette::RED;
    use super::*;

    #[test]
    fn long_names_are_whole_and_inside_their_room() {
        let names = ["Wide<Template>::".repeat(9), "b".into(), "x".repeat(130)];
        let mut legend = Legend::default();
        names
            .iter()
            .for_each(|it| legend.add(Swatch::Block(RED), it));
        let heading = Heading::new(&names[0], &[&legend], 300.0);

        let written: String = heading.pieces.iter().map(|it| &it.text[..]).collect();
        assert_eq!(written, names[0].clone() + &names.concat());
        let right = |it: &Piece| it.left + it.font.width(&it.text);
        assert!(heading.pieces.iter().all(|it| right(it) <= 300.0));
        let are_apart = |it: &[Piece]| it[0].line < it[1].line || right(&it[0]) < it[1].left;
        assert!(heading.pieces.windows(2).all(are_apart));
        assert_eq!(Heading::new(&names[0], &[&legend], 4000.0).lines, 1);
    }
}
