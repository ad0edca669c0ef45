//! The trace's file.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::whole::Whole;
use crate::collect::metadata::LINE_BYTES;
use scopestats_model::error::{Error, Result};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

/// A trace larger than this gets its blocks so far ahead, which makes writes a quarter faster.
const PREALLOCATION: u64 = 8 << 20;
/// A network file system holds back at most this much, so that a stop need not wait long for it.
const MOST_UNSENT: u64 = 32 << 20;

/// On failure the file keeps the lines or blocks that fitted, and the error comes with those.
pub type Appended = std::result::Result<(), (Error, Whole)>;

pub struct Output {
    file: Arc<HeldFile>,
    preallocated_to: AtomicU64,
    is_on_network: bool,
}

impl Output {
    pub fn new(file: Arc<HeldFile>) -> Self {
        Self {
            is_on_network: os::mount::is_network(file.path()),
            file,
            preallocated_to: AtomicU64::new(0),
        }
    }

    /// For a file that must take no more of the disk than its length.
    pub fn without_preallocation(file: Arc<HeldFile>) -> Self {
        Self {
            preallocated_to: AtomicU64::new(u64::MAX),
            ..Self::new(file)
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
        if written.is_empty() {
            // Processes on other nodes tell by line 1 whose trace this is.
            self.send()?;
        }
        *written = line;
        Ok(())
    }

    /// Writes whole lines at `len`, the file's end.
    pub fn append(&self, lines: &[u8], len: u64) -> Appended {
        let written = self.file.with(|file| {
            let found = os::file::status(file)?;
            if found.is_removed {
                return Err(io::Error::other("it has been removed"));
            }
            if found.len < len {
                return Err(io::Error::other("another program has cut it short"));
            }
            if len > PREALLOCATION && len + lines.len() as u64 > self.preallocated_to.load(Relaxed)
            {
                os::file::preallocate(file, len, PREALLOCATION);
                self.preallocated_to.store(len + PREALLOCATION, Relaxed);
            }
            file.write_all_at(lines, len)?;
            if self.is_on_network && len / MOST_UNSENT < (len + lines.len() as u64) / MOST_UNSENT {
                file.sync_data()?;
            }
            Ok(())
        });
        written.map_err(|cause| {
            (
                self.failure()(cause),
                self.keep_whole_lines(lines, len).unwrap_or_default(),
            )
        })
    }

    fn keep_whole_lines(&self, lines: &[u8], start: u64) -> io::Result<Whole> {
        self.file.with(|file| {
            let Some(reached) = file.metadata()?.len().checked_sub(start) else {
                return Ok(Whole::default());
            };
            let reached = &lines[..lines.len().min(reached as usize)];
            let kept = Whole::of(reached)?;
            file.set_len(start + kept.len).map(|()| kept)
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

    /// A network file system reports a full disk only once the data has gone to the server.
    pub fn send(&self) -> Result<()> {
        match self.is_on_network {
            true => self.file.with(File::sync_data).map_err(self.failure()),
            false => Ok(()),
        }
    }

    fn failure(&self) -> impl FnOnce(io::Error) -> Error {
        Error::file("write", self.file.path())
    }
}
