//! The catalog: each site's strings, copied so that they outlive a plugin and the process.
//!
//! An item is two words, then the name and the file, each padded to whole words.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use super::entry::MAX_SITES;
use super::file::RingFile;
use super::layout::{CHUNK_WORDS, MAX_COUNTERS};
use super::words::{pack, unpack};
use crate::config::Location;

/// Longer names and paths are cut.
const MAX_TEXT: usize = 4096;
const CUT_MARK: &[u8] = "…".as_bytes();

#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum Role {
    Scope = 1,
    Span,
    Sum,
    Max,
    /// A pool's hook whose resource was not declared, or not as a pool.
    Undeclared,
}

pub(crate) struct Item {
    pub role: Role,
    /// Scopes and spans share one series of numbers, and counters have another.
    pub id: u32,
    name: Vec<u8>,
    file: Vec<u8>,
    line: u32,
}

impl Item {
    pub fn location(&self) -> Location<'_> {
        Location {
            name: &self.name,
            file: &self.file,
            line: self.line,
        }
    }

    /// The item that `words` starts with, and its length.
    fn read(words: &[AtomicU64]) -> Option<(Self, usize)> {
        let [label, lengths] = words
            .first_chunk()?
            .each_ref()
            .map(|word| word.load(Relaxed));
        let (role, limit) = match label >> 32 {
            1 => (Role::Scope, MAX_SITES),
            2 => (Role::Span, MAX_SITES),
            3 => (Role::Sum, MAX_COUNTERS as u32),
            4 => (Role::Max, MAX_COUNTERS as u32),
            5 => (Role::Undeclared, MAX_SITES),
            _ => return None,
        };
        let id = Some(label as u32).filter(|&id| id < limit)?;
        let mut end = 2;
        let mut text = |len: u16| {
            let text = words.get(end..end + usize::from(len).div_ceil(8))?;
            end += text.len();
            let text = unpack(text.iter().map(|word| word.load(Relaxed)), len.into());
            Some(text)
        };
        let (mut name, mut file) = (text((lengths >> 32) as u16)?, text((lengths >> 48) as u16)?);
        if name.len() > MAX_TEXT {
            name.splice(MAX_TEXT.., CUT_MARK.iter().copied());
        }
        if file.len() > MAX_TEXT {
            file.splice(..1, CUT_MARK.iter().copied());
        }
        let line = lengths as u32;
        Some((
            Self {
                role,
                id,
                name,
                file,
                line,
            },
            end,
        ))
    }
}

/// Appends items. It calls no allocator. A file has one.
#[derive(Default)]
pub(crate) struct Writer {
    chunk: Option<usize>,
}

impl Writer {
    /// `None` if the catalog can't grow.
    pub fn append(&mut self, file: &RingFile, role: Role, id: u32, at: Location) -> Option<()> {
        // One byte over the limit tells the reader to mark the cut. A path keeps its end.
        let name = &at.name[..at.name.len().min(MAX_TEXT + 1)];
        let path = &at.file[at.file.len().saturating_sub(MAX_TEXT + 1)..];
        let label = (role as u64) << 32 | u64::from(id);
        let lengths = u64::from(at.line) | (name.len() as u64) << 32 | (path.len() as u64) << 48;
        let len = 2 + name.len().div_ceil(8) + path.len().div_ceil(8);

        let has_room = |&index: &usize| {
            let chunk = file.chunk(index);
            chunk.is_some_and(|(used, _)| used.load(Relaxed) as usize + len <= CHUNK_WORDS)
        };
        let index = self.chunk.filter(has_room).or_else(|| file.add_chunk())?;
        self.chunk = Some(index);
        let (used, words) = file.chunk(index)?;
        let start = used.load(Relaxed) as usize;
        let item = [label, lengths]
            .into_iter()
            .chain(pack(name))
            .chain(pack(path));
        for (word, value) in words[start..].iter().zip(item) {
            word.store(value, Relaxed);
        }
        used.store((start + len) as u64, Release);
        Some(())
    }
}

/// Reads each item once.
#[derive(Default)]
pub(crate) struct Reader {
    chunk: usize,
    position: usize,
    pub met_damage: bool,
}

impl Reader {
    pub fn next(&mut self, file: &RingFile) -> Option<Item> {
        loop {
            // Asked first: a chunk that has a successor by now will not grow again.
            let is_last = self.chunk + 1 >= file.chunk_count();
            if let Some((used, words)) = file.chunk(self.chunk) {
                let used = (used.load(Acquire) as usize).min(words.len());
                while self.position < used {
                    let found = Item::read(&words[self.position..used]);
                    self.position += found.as_ref().map_or(1, |(_, len)| *len);
                    match found {
                        Some((item, _)) => return Some(item),
                        None => self.met_damage = true,
                    }
                }
            }
            if is_last {
                return None;
            }
            (self.chunk, self.position) = (self.chunk + 1, 0);
        }
    }
}
