//! Opening the ring file of a dead process, which may be cut short or damaged.

use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::RingFile;
use crate::ring::layout::*;
use scopestats_os::file::{self, HeldFile};
use scopestats_os::memory::Mapping;

const BUFFER_WORDS: std::ops::RangeInclusive<u64> = 1 << 9..=1 << 27;

impl RingFile {
    /// Opens and locks the file; `WouldBlock` says that it is in use. Notes what is wrong with it
    /// in `damage`.
    pub fn reopen(path: &Path, damage: &mut Vec<String>) -> io::Result<Self> {
        let path = fs::canonicalize(path)?;
        let file = file::open_regular(&path, true)?;
        file.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => io::ErrorKind::WouldBlock.into(),
            TryLockError::Error(error) => error,
        })?;
        let len = file.metadata()?.len();
        let [magic, version, extent] = words_at(&file, 0)?;
        let segments = find_segments(&file, len, extent, damage)?;
        if magic == FILE_MAGIC && !(1..=VERSION).contains(&version) {
            let why = format!("it has version {version}, and this program reads up to {VERSION}");
            return Err(io::Error::other(why));
        }
        if magic != FILE_MAGIC {
            if segments.is_empty() {
                return Err(io::Error::other(
                    "it is not a ring file, or its run never started",
                ));
            }
            damage.push("its header is damaged".into());
        } else if len < extent {
            damage.push(format!("it is cut short at byte {len} of {extent}"));
        }

        // What is missing reads as zeroes, where a mapping past the end would fault.
        let needed = segments.last().map_or(HEADER_BYTES as u64, Found::end);
        if len < needed {
            file.set_len(needed)?;
        }
        let header = Mapping::of_file(&file, 0, HEADER_BYTES)?;
        let rings = Self::new(HeldFile::hold(file.try_clone()?, &path)?, header);
        for found in segments {
            let mapping = Mapping::of_file(&file, found.offset, found.kind.bytes(found.words))?;
            let table = match found.kind {
                SegmentKind::Buffer => &rings.buffers,
                SegmentKind::Catalog => &rings.chunks,
                SegmentKind::History => &rings.history,
            };
            if table.insert(found.index, mapping, found.words).is_none() {
                damage.push(format!(
                    "the segment at byte {} is mislabelled",
                    found.offset
                ));
            }
        }
        if rings.header().unbacked.load(Relaxed) != 0 {
            damage.push("it could not grow, so some rings or names were in memory only".into());
        }
        Ok(rings)
    }
}

struct Found {
    kind: SegmentKind,
    offset: u64,
    index: usize,
    words: usize,
}

impl Found {
    fn at(file: &File, offset: u64) -> io::Result<Option<Self>> {
        let [label, index, words] = words_at(file, offset)?;
        let kind = if label == SegmentKind::Catalog as u64 && words == CHUNK_WORDS as u64 {
            SegmentKind::Catalog
        } else if label == SegmentKind::Buffer as u64
            && words.is_power_of_two()
            && BUFFER_WORDS.contains(&words)
        {
            SegmentKind::Buffer
        } else if label == SegmentKind::History as u64 && BUFFER_WORDS.contains(&words) {
            SegmentKind::History
        } else {
            return Ok(None);
        };
        Ok(Some(Self {
            kind,
            offset,
            index: index as usize,
            words: words as usize,
        }))
    }

    fn end(&self) -> u64 {
        self.offset + self.kind.bytes(self.words) as u64
    }
}

/// Past `extent` there may be a segment whose process died while adding it, which is no damage.
fn find_segments(
    file: &File,
    len: u64,
    extent: u64,
    damage: &mut Vec<String>,
) -> io::Result<Vec<Found>> {
    let mut segments = Vec::new();
    let mut unreadable = 0;
    let mut offset = HEADER_BYTES as u64;
    while offset < len {
        if let Some(found) = Found::at(file, offset)? {
            offset = found.end();
            segments.push(found);
        } else {
            unreadable += if offset < extent { BLOCK } else { 0 };
            offset += BLOCK as u64;
        }
    }
    if unreadable > 0 {
        damage.push(format!("{unreadable} bytes belong to no readable segment"));
    }
    Ok(segments)
}

/// Zeroes stand for what lies past the end.
fn words_at(file: &File, offset: u64) -> io::Result<[u64; 3]> {
    let mut words = [[0; 8]; 3];
    file.read_at(words.as_flattened_mut(), offset)?;
    Ok(words.map(u64::from_ne_bytes))
}
