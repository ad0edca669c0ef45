//! Aligned columns and colour, with users' text made harmless to a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use scopestats_model::units::counted;

/// A longer cell pushes the rest of its row along, instead of widening every row.
const MAX_ALIGNED_WIDTH: usize = 72;

/// Shows control characters, and those that reorder text, as escapes.
pub fn escape(text: &str) -> Cow<'_, str> {
    let harmful = |character: char| {
        character.is_control()
            || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if !text.contains(harmful) {
        return text.into();
    }
    let mut shown = String::new();
    for character in text.chars() {
        if harmful(character) {
            shown.extend(character.escape_default())
        } else {
            shown.push(character)
        }
    }
    shown.into()
}

/// An ANSI graphic rendition.
#[derive(Clone, Copy, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain = 0,
    Strong = 1,
    Faint = 2,
    Bad = 31,
    Good = 32,
    Warning = 33,
}

#[derive(Clone, Copy, Default)]
pub struct Style {
    pub colour: bool,
}

impl Style {
    /// Escapes `text` too.
    pub fn paint(self, tone: Tone, text: &str) -> String {
        match tone {
            Tone::Plain => escape(text).into_owned(),
            _ if self.colour => format!("\x1b[{}m{}\x1b[0m", tone as u8, escape(text)),
            _ => escape(text).into_owned(),
        }
    }

    pub fn heading(self, out: &mut dyn Write, title: &str) -> io::Result<()> {
        writeln!(out, "\n{}", self.paint(Tone::Strong, title))
    }

    /// Says that a list was cut, if it was.
    pub fn more(self, out: &mut dyn Write, cut: usize) -> io::Result<()> {
        if cut == 0 {
            return Ok(());
        }
        let rows = counted(cut as u64, "more row");
        self.note(
            out,
            Tone::Faint,
            &format!("and {rows}; --limit 0 shows all"),
        )
    }

    pub fn note(self, out: &mut dyn Write, tone: Tone, text: &str) -> io::Result<()> {
        writeln!(out, "  {}", self.paint(tone, text))
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Align {
    Left,
    Right,
}

/// Built column by column from a slice of rows. A column with no text in it is left out.
pub struct Table<'a, R> {
    rows: &'a [R],
    columns: Columns,
}

impl<'a, R> Table<'a, R> {
    pub fn of(rows: &'a [R]) -> Self {
        let columns = Columns {
            rows: rows.len(),
            list: Vec::new(),
        };
        Self { rows, columns }
    }

    pub fn text<T: AsRef<str>>(mut self, title: &str, cell: impl Fn(&'a R) -> Option<T>) -> Self {
        let cell = |row| cell(&self.rows[row]).map(|it| it.as_ref().to_owned());
        self.columns.add(Align::Left, title, &cell);
        self
    }

    pub fn number(mut self, title: &str, cell: impl Fn(&'a R) -> Option<String>) -> Self {
        let cell = |row| cell(&self.rows[row]);
        self.columns.add(Align::Right, title, &cell);
        self
    }

    pub fn write(&self, out: &mut dyn Write, style: Style) -> io::Result<()> {
        self.columns.write(out, style, &|_| Tone::Plain)
    }

    pub fn write_toned(
        &self,
        out: &mut dyn Write,
        style: Style,
        tone: impl Fn(&R) -> Tone,
    ) -> io::Result<()> {
        self.columns.write(out, style, &|row| tone(&self.rows[row]))
    }
}

/// The part of a table that knows rows only by their numbers, and so is compiled once.
struct Columns {
    rows: usize,
    /// Each starts with its title.
    list: Vec<(Align, Vec<String>)>,
}

impl Columns {
    fn add(&mut self, align: Align, title: &str, cell: &dyn Fn(usize) -> Option<String>) {
        let cells: Vec<_> = (0..self.rows).map(cell).collect();
        if cells.iter().any(Option::is_some) {
            let shown = |cell: &Option<String>| escape(cell.as_deref().unwrap_or("-")).into_owned();
            let cells = [title.to_owned()]
                .into_iter()
                .chain(cells.iter().map(shown));
            self.list.push((align, cells.collect()));
        }
    }

    fn write(
        &self,
        out: &mut dyn Write,
        style: Style,
        tone: &dyn Fn(usize) -> Tone,
    ) -> io::Result<()> {
        if self.rows == 0 {
            return style.note(out, Tone::Faint, "none");
        }
        let widest = |cells: &[String]| cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        let widths: Vec<_> = self.list.iter().map(|(_, cells)| widest(cells)).collect();
        let tones = [Tone::Faint].into_iter().chain((0..self.rows).map(tone));
        for (index, tone) in tones.enumerate() {
            let mut line = String::new();
            for ((align, cells), width) in self.list.iter().zip(&widths) {
                let cell = &cells[index][..];
                let padding =
                    " ".repeat(MAX_ALIGNED_WIDTH.min(*width).saturating_sub(cell.width()));
                line.extend(match align {
                    Align::Left => [cell, &padding, "  "],
                    Align::Right => [&padding, cell, "  "],
                });
            }
            style.note(out, tone, line.trim_end())?;
        }
        Ok(())
    }
}
