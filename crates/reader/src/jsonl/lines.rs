//! Gives a trace in either format as its lines of text.

use std::io;

use super::batch::{Batch, EarlyEnd, OtherLine};
use super::chunks::{Chunk, Chunks};
use super::pipeline;
use crate::compact;
use crate::error::{Error, Problem};
use crate::first_line::{appended, without_marks};
use crate::input::Input;
use scopestats_compact::{Block, Decoder};
use scopestats_model::{Phase, Record};

/// What a line is.
pub enum Line<'a> {
    /// A run's line 1.
    First,
    /// Its site and its resource mean nothing.
    Record(&'a Record),
    /// A whole line of a later format, or another tool's.
    Unknown,
}

/// Gives `take` each line, without its end. `expand` must append the lines of a block.
///
/// What is damaged is left out without a word, and so are the requests of an export. So the input
/// should have been through [`crate::read`].
pub fn read_lines(
    input: &Input,
    mut expand: impl FnMut(&Block, &mut Vec<u8>),
    mut take: impl FnMut(&[u8], Line) -> io::Result<()>,
) -> Result<(), Error> {
    let Some(totals) = input.totals_beside() else {
        return lines_of(input, &mut expand, &mut take);
    };
    // The trace may have the totals too by now, or a part of them.
    lines_of(input, &mut expand, &mut |text, line| match line {
        Line::Record(record) if record.phase == Phase::Aggregate => Ok(()),
        _ => take(text, line),
    })?;
    lines_of(&totals, &mut expand, &mut |text, line| match line {
        Line::First => Ok(()),
        _ => take(text, line),
    })
}

fn lines_of(
    input: &Input,
    expand: &mut dyn FnMut(&Block, &mut Vec<u8>),
    mut take: &mut dyn FnMut(&[u8], Line) -> io::Result<()>,
) -> Result<(), Error> {
    let failed = |problem: Problem| problem.of(&input.name);
    let mut chunks = Chunks::new(input.open().map_err(failed)?.0);
    let (mut bytes, mut expanded) = (Vec::new(), Vec::new());
    let (mut batch, mut decoder) = (Batch::default(), Decoder::default());
    loop {
        batch.clear();
        let text = match chunks.next(&mut bytes) {
            Ok(Some(Chunk::Lines)) => {
                pipeline::parse(&bytes, &mut batch);
                &bytes
            }
            Ok(Some(Chunk::Blocks)) => {
                expanded.clear();
                compact::parse(&bytes, &mut decoder, &mut batch);
                Block::all(&bytes).for_each(|block| expand(&block, &mut expanded));
                &expanded
            }
            Ok(Some(Chunk::Damaged(_))) => continue,
            Err(EarlyEnd::Failed(error)) if error.raw_os_error().is_some() => {
                return Err(failed(Problem::Io(error)));
            }
            Ok(None) | Err(_) => return Ok(()),
        };
        give(text, &batch, &mut take)?;
    }
}

fn give(
    text: &[u8],
    batch: &Batch,
    take: &mut impl FnMut(&[u8], Line) -> io::Result<()>,
) -> io::Result<()> {
    let (mut rows, mut others) = (
        batch.rows.iter().peekable(),
        batch.other_lines.iter().peekable(),
    );
    let mut start = 0;
    for (number, end) in (0..).zip(memchr::memchr_iter(b'\n', text).chain([text.len()])) {
        let (mut line, mut kind) = (without_marks(&text[start..end]), None);
        start = end + 1;
        while let Some(row) = rows.next_if(|row| row.line == number) {
            kind = Some(Line::Record(&row.record));
        }
        while let Some((_, other)) = others.next_if(|other| other.0 == number) {
            match other {
                OtherLine::Meta(_) => kind = Some(Line::First),
                OtherLine::UnknownPhase(_) => kind = Some(Line::Unknown),
                OtherLine::Damaged(_) => line = appended(line).map_or(line, |(text, _)| text),
                OtherLine::Request(_) => {}
            }
        }
        kind.map_or(Ok(()), |kind| take(line, kind))?;
    }
    Ok(())
}
