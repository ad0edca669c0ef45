//! The jsonl file.

use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::metadata::LINE_BYTES;
use crate::error::{Error, Result};
use crate::os::{self, file::HeldFile};

/// A trace larger than this gets its blocks so far ahead, which makes writes a quarter faster.
const PREALLOCATION: u64 = 8 << 20;

/// On failure the file keeps the lines that fitted, and the error comes with their length.
pub type Appended = std::result::Result<(), (Error, usize)>;

pub struct Output {
    file: Arc<HeldFile>,
    preallocated_to: AtomicU64,
}

impl Output {
    pub fn new(file: Arc<HeldFile>) -> Self {
        Self {
            file,
            preallocated_to: AtomicU64::new(0),
        }
    }

    /// `written` is line 1 as it was last written, without its padding.
    pub fn write_metadata(&self, line: Vec<u8>, written: &mut Vec<u8>) -> Result<()> {
        if line == *written {
            return Ok(());
        }
        let mut padded = line.clone();
        if written.is_empty() {
            padded.resize(LINE_BYTES - 1, b' ');
            padded.push(b'\n');
        } else {
            // The shorter the write, the less a reader can catch it halfway.
            padded.resize(line.len().max(written.len()), b' ');
        }
        self.file
            .with(|file| file.write_all_at(&padded, 0))
            .map_err(self.failure())?;
        *written = line;
        Ok(())
    }

    /// Writes whole lines at `len`, the file's end.
    pub fn append(&self, lines: &[u8], len: u64) -> Appended {
        let written = self.file.with(|file| {
            let found = file.metadata()?;
            if found.nlink() == 0 {
                return Err(io::Error::other("it has been removed"));
            }
            if found.len() < len {
                return Err(io::Error::other("another program has cut it short"));
            }
            if len > PREALLOCATION && len + lines.len() as u64 > self.preallocated_to.load(Relaxed)
            {
                os::file::preallocate(file, len, PREALLOCATION);
                self.preallocated_to.store(len + PREALLOCATION, Relaxed);
            }
            file.write_all_at(lines, len)
        });
        written.map_err(|cause| {
            (
                self.failure()(cause),
                self.keep_whole_lines(lines, len).unwrap_or(0),
            )
        })
    }

    fn keep_whole_lines(&self, lines: &[u8], start: u64) -> io::Result<usize> {
        self.file.with(|file| {
            let Some(reached) = file.metadata()?.len().checked_sub(start) else {
                return Ok(0);
            };
            let reached = &lines[..lines.len().min(reached as usize)];
            let kept = memchr::memrchr(b'\n', reached).map_or(0, |newline| newline + 1);
            file.set_len(start + kept as u64).map(|()| kept)
        })
    }

    /// Gives back the blocks past `len`, the file's end.
    pub fn trim(&self, len: u64) {
        if self.preallocated_to.load(Relaxed) > len {
            let _ = self
                .file
                .with(|file| file.set_len(len.min(file.metadata()?.len())));
        }
    }

    fn failure(&self) -> impl FnOnce(io::Error) -> Error {
        Error::file("write", self.file.path())
    }
}
