//! Aligned columns and colour, with users' text made harmless to a terminal.

use std::borrow::Cow;
use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::units::counted;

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
    /// Each starts with its title.
    columns: Vec<(Align, Vec<String>)>,
}

impl<'a, R> Table<'a, R> {
    pub fn of(rows: &'a [R]) -> Self {
        Self {
            rows,
            columns: Vec::new(),
        }
    }

    pub fn text<T: AsRef<str>>(self, title: &str, cell: impl Fn(&'a R) -> Option<T>) -> Self {
        self.column(Align::Left, title, cell)
    }

    pub fn number(self, title: &str, cell: impl Fn(&'a R) -> Option<String>) -> Self {
        self.column(Align::Right, title, cell)
    }

    fn column<T: AsRef<str>>(
        mut self,
        align: Align,
        title: &str,
        cell: impl Fn(&'a R) -> Option<T>,
    ) -> Self {
        let cells: Vec<_> = self.rows.iter().map(cell).collect();
        if cells.iter().any(Option::is_some) {
            let shown =
                |cell: &Option<T>| escape(cell.as_ref().map_or("-", T::as_ref)).into_owned();
            let cells = [title.to_owned()]
                .into_iter()
                .chain(cells.iter().map(shown));
            self.columns.push((align, cells.collect()));
        }
        self
    }

    pub fn write(&self, out: &mut dyn Write, style: Style) -> io::Result<()> {
        self.write_toned(out, style, |_| Tone::Plain)
    }

    pub fn write_toned(
        &self,
        out: &mut dyn Write,
        style: Style,
        tone: impl Fn(&R) -> Tone,
    ) -> io::Result<()> {
        if self.rows.is_empty() {
            return style.note(out, Tone::Faint, "none");
        }
        let widest = |cells: &[String]| cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
        let widths: Vec<_> = self
            .columns
            .iter()
            .map(|(_, cells)| widest(cells))
            .collect();
        for (index, tone) in [Tone::Faint]
            .into_iter()
            .chain(self.rows.iter().map(tone))
            .enumerate()
        {
            let mut line = String::new();
            for ((align, cells), width) in self.columns.iter().zip(&widths) {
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
