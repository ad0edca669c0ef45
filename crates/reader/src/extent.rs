//! Where some records lie in a file, so that they can be read again without all the others.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

/// A file whose bytes are lines and blocks, with no compression or other encoding.
#[derive(Clone)]
pub(crate) enum Text {
    /// It can be read even once another file has its name.
    Held(Arc<File>),
    /// A part of a capped run. Holding it would keep its room on the disk after its removal.
    Part(Arc<Path>),
}

impl Text {
    pub(crate) fn open(&self) -> io::Result<Arc<File>> {
        match self {
            Self::Held(file) => Ok(file.clone()),
            Self::Part(path) => File::open(path).map(Arc::new),
        }
    }

    fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Held(one), Self::Held(other)) => Arc::ptr_eq(one, other),
            (Self::Part(one), Self::Part(other)) => Arc::ptr_eq(one, other),
            _ => false,
        }
    }
}

/// Whole lines and whole blocks.
#[derive(Clone)]
pub struct Extent {
    pub(crate) text: Text,
    pub(crate) bytes: Range<u64>,
}

impl Extent {
    /// Grows to the end of a `later` one, if that is in the same file. Returns whether it is.
    pub fn join(&mut self, later: &Self) -> bool {
        let joins = self.text.is(&later.text);
        if joins {
            self.bytes.end = later.bytes.end;
        }
        joins
    }

    /// Whether a cap on the run's size has removed it.
    pub fn is_removed(&self) -> bool {
        matches!(&self.text, Text::Part(path) if !path.exists())
    }
}

/// The bytes of some extents, one after another. Many may read one file at once.
pub(crate) struct Bytes {
    later: std::vec::IntoIter<Extent>,
    current: Option<(Arc<File>, Range<u64>)>,
}

impl Bytes {
    pub fn of(extents: Vec<Extent>) -> Self {
        Self {
            later: extents.into_iter(),
            current: None,
        }
    }
}

impl Read for Bytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some((file, left)) = self.current.as_mut().filter(|it| !it.1.is_empty()) {
                let most = (left.end - left.start).min(buffer.len() as u64) as usize;
                let count = file.read_at(&mut buffer[..most], left.start)?;
                left.start += count as u64;
                return Ok(count);
            }
            let Some(next) = self.later.next() else {
                return Ok(0);
            };
            self.current = Some((next.text.open()?, next.bytes));
        }
    }
}
