//! Cuts a stream into chunks that can be parsed on their own: whole lines, or whole blocks.

use std::io::{self, Read};
use std::mem;

use memchr::memmem;

use super::batch::EarlyEnd;
use crate::error::MAX_LINE_BYTES;
use crate::first_line::META_START;
use scopestats_compact::{Block, Fault, MAGIC};

/// Small enough that a chunk is still in its core's cache when it is parsed.
const CHUNK_BYTES: usize = 512 << 10;
/// Small blocks are joined until they have about as many records as such a chunk of lines.
const CHUNK_CODES: usize = 2 << 10;
/// A damaged block's length may be wrong, so the next block is looked for inside it. Past this many
/// bytes of such blocks their lengths are believed, which keeps the time linear.
const MOST_SEARCHED: usize = 256 << 20;
/// What is looked for may start this long before the end of what has been read.
const SEARCHED_AGAIN: usize = 64 << 10;

#[derive(Clone, Copy)]
pub enum Chunk {
    Lines,
    /// Their checksums are right.
    Blocks,
    /// What lay between two good blocks or runs. Its bytes are not kept.
    Damaged(Fault),
}

pub struct Chunks {
    /// `None` once it has ended.
    stream: Option<Box<dyn Read + Send>>,
    failure: Option<io::Error>,
    /// What has been read, of which all before `start` is taken.
    buffer: Vec<u8>,
    start: usize,
    searched: usize,
    /// How many bytes the stream has given.
    read: u64,
    /// More will be written, so what is cut short at the end is left for then.
    is_growing: bool,
}

impl Chunks {
    pub fn new(stream: Box<dyn Read + Send>) -> Self {
        Self {
            stream: Some(stream),
            failure: None,
            buffer: Vec::new(),
            start: 0,
            searched: 0,
            read: 0,
            is_growing: false,
        }
    }

    pub fn of_growing(stream: Box<dyn Read + Send>) -> Self {
        Self {
            is_growing: true,
            ..Self::new(stream)
        }
    }

    /// Where in the stream the next chunk starts.
    pub fn offset(&self) -> u64 {
        self.read - self.rest().len() as u64
    }

    /// Puts the next chunk into `bytes`. An error comes after all that was read before it.
    pub fn next(&mut self, bytes: &mut Vec<u8>) -> Result<Option<Chunk>, EarlyEnd> {
        bytes.clear();
        while self.rest().len() < CHUNK_BYTES && self.read_more() {}
        match self.rest() {
            [] => (self.failure.take()).map_or(Ok(None), |it| Err(EarlyEnd::Failed(it))),
            rest if rest.starts_with(MAGIC) => self.blocks(bytes),
            _ => self
                .lines(bytes)
                .map(|()| (!bytes.is_empty()).then_some(Chunk::Lines)),
        }
    }

    fn rest(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// False if the stream had ended.
    fn read_more(&mut self) -> bool {
        let Some(stream) = &mut self.stream else {
            return false;
        };
        self.buffer.drain(..mem::take(&mut self.start));
        self.buffer.reserve(CHUNK_BYTES);
        let known = self.buffer.len();
        match stream
            .take(CHUNK_BYTES as u64)
            .read_to_end(&mut self.buffer)
        {
            Ok(CHUNK_BYTES) => {}
            outcome => (self.stream, self.failure) = (None, outcome.err()),
        }
        self.read += (self.buffer.len() - known) as u64;
        true
    }

    fn lines(&mut self, bytes: &mut Vec<u8>) -> Result<(), EarlyEnd> {
        let len = loop {
            let rest = self.rest();
            let text = &rest[..memmem::find(rest, MAGIC).unwrap_or(rest.len())];
            if memchr::memchr(b'\n', text).unwrap_or(text.len()) > MAX_LINE_BYTES {
                return Err(EarlyEnd::LineTooLong);
            } else if text.len() < rest.len() || self.stream.is_none() && !self.is_growing {
                break text.len();
            } else if let Some(last_end) = memchr::memrchr(b'\n', text) {
                break last_end + 1;
            } else if !self.read_more() {
                break 0;
            }
        };
        if self.start == 0 && len > self.buffer.len() / 2 {
            // Only the start of the line that was cut is copied.
            mem::swap(bytes, &mut self.buffer);
            self.buffer.extend(bytes.drain(len..));
        } else {
            bytes.extend(&self.rest()[..len]);
            self.start += len;
        }
        Ok(())
    }

    fn blocks(&mut self, bytes: &mut Vec<u8>) -> Result<Option<Chunk>, EarlyEnd> {
        let mut codes = 0;
        while codes < CHUNK_CODES && bytes.len() < CHUNK_BYTES {
            // A block's texts take memory too.
            let weigh = |it: Block| (it.bytes.len(), it.codes().max(it.field_bytes() / 256));
            match Block::at(self.rest()).map(weigh) {
                Ok((len, weight)) => {
                    bytes.extend(&self.rest()[..len]);
                    (self.start, codes) = (self.start + len, codes + weight);
                }
                Err(_) if !bytes.is_empty() => break,
                Err(Fault::Short(_)) if self.read_more() => {}
                Err(Fault::Short(_)) if self.is_growing => return Ok(None),
                Err(Fault::Newer(version)) => return Err(EarlyEnd::Newer(version)),
                Err(fault) => {
                    self.skip(fault);
                    return Ok(Some(Chunk::Damaged(fault)));
                }
            }
        }
        Ok(Some(Chunk::Blocks))
    }

    /// Goes on to the next block, to the run's totals, or to the line 1 of a run that was appended.
    fn skip(&mut self, fault: Fault) {
        let claimed = match fault {
            Fault::Checksum(len) => len,
            _ => 0,
        };
        self.searched += claimed;
        self.start += match self.searched > MOST_SEARCHED {
            true => claimed.max(1),
            false => 1,
        };
        loop {
            let rest = self.rest();
            let block = memmem::find(rest, MAGIC);
            let before = &rest[..block.unwrap_or(rest.len())];
            let run = memmem::find(before, META_START);
            let lines = first_plain_line(&before[..run.unwrap_or(before.len())]);
            if let Some(next) = lines.or(run).or(block) {
                return self.start += next;
            }
            self.start += rest.len().saturating_sub(SEARCHED_AGAIN);
            if !self.read_more() {
                return self.start = self.buffer.len();
            }
        }
    }
}

/// A block may hold a line's text too, but not two lines that follow one another.
fn first_plain_line(bytes: &[u8]) -> Option<usize> {
    const JOINT: &[u8] = b"}\n{\"site\":";
    let end = memmem::find(bytes, JOINT)?;
    memmem::rfind(&bytes[..end], &JOINT[2..]).or(Some(end + 2))
}
