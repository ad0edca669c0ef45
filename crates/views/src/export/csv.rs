//! RFC 4180 CSV in which a spreadsheet finds no formula.

use std::io::{self, Write};

use super::tabular::{Cell, Format, Type};

pub struct Csv<W> {
    out: W,
    line: Vec<u8>,
}

impl<W: Write> Format for Csv<W> {
    type Output = W;

    fn start(out: W, columns: &[(String, Type)]) -> io::Result<Self> {
        let mut csv = Self {
            out,
            line: Vec::new(),
        };
        csv.row(columns.iter().map(|(name, _)| Cell::Text(Some(name))))?;
        Ok(csv)
    }

    fn row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()> {
        let line = &mut self.line;
        line.clear();
        for cell in cells {
            match cell {
                Cell::Text(Some(text)) => push_text(line, text),
                Cell::Number(Some(number)) => {
                    line.extend(itoa::Buffer::new().format(number).bytes())
                }
                Cell::Flag(flag) => line.extend(if flag { "true" } else { "false" }.bytes()),
                Cell::Text(None) | Cell::Number(None) => {}
            }
            line.push(b',');
        }
        line.pop();
        line.extend(b"\r\n");
        self.out.write_all(line)
    }

    fn finish(self) -> io::Result<()> {
        Ok(())
    }
}

fn push_text(line: &mut Vec<u8>, text: &str) {
    let is_formula =
        text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    // In some locales a spreadsheet also splits at a semicolon or a tab.
    if !is_formula
        && !text
            .bytes()
            .any(|byte| matches!(byte, b'"' | b',' | b';' | ..b' '))
    {
        return line.extend(text.bytes());
    }
    line.extend(if is_formula { "\"'" } else { "\"" }.bytes());
    line.extend(text.replace('"', "\"\"").replace('\0', "\u{fffd}").bytes());
    line.push(b'"');
}
