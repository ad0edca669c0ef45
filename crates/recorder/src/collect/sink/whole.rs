//! Finds how much of a trace in either format is whole, after a kill or a failed write.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};

use crate::collect::metadata::LINE_BYTES;
use scopestats_compact::{Block, Fault, MAGIC};

const UNCOUNTED: [&str; 3] = [
    r#","phase":"counter""#,
    r#","phase":"dropped""#,
    r#","phase":"aggregate""#,
];

/// The lines and blocks up to the first that is torn.
#[derive(Default)]
pub struct Whole {
    pub len: u64,
    /// Those that count in `total`.
    pub records: u64,
}

impl Whole {
    /// Its length includes line 1.
    pub fn of_trace(mut trace: &File) -> io::Result<Self> {
        let start = trace.seek(SeekFrom::Start(LINE_BYTES as u64))?;
        let mut whole = Self::of(BufReader::new(trace))?;
        whole.len += start;
        Ok(whole)
    }

    pub fn of(mut bytes: impl BufRead) -> io::Result<Self> {
        let (mut whole, mut piece) = (Self::default(), Vec::new());
        while let Some(records) = match bytes.fill_buf()?.first() {
            Some(&first) if first == MAGIC[0] => read_block(&mut bytes, &mut piece)?,
            _ => read_line(&mut bytes, &mut piece)?,
        } {
            whole.len += piece.len() as u64;
            whole.records += records;
            piece.clear();
        }
        Ok(whole)
    }
}

fn read_block(bytes: &mut impl Read, block: &mut Vec<u8>) -> io::Result<Option<u64>> {
    while let Err(Fault::Short(len)) = Block::at(block) {
        let missing = len - block.len();
        if bytes.take(missing as u64).read_to_end(block)? < missing {
            break;
        }
    }
    Ok(Block::at(block).ok().map(|it| it.records()))
}

fn read_line(bytes: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<u64>> {
    bytes.read_until(b'\n', line)?;
    // Inside a string the quotes would be escaped, so users' text can't match.
    let has = |needle: &str| memchr::memmem::find(line, needle.as_bytes()).is_some();
    let is_counted = !UNCOUNTED.into_iter().any(has);
    Ok(line.ends_with(b"\n").then_some(is_counted.into()))
}
