//! How a part of a capped run starts.

use std::io::{BufRead, Read};

use serde::{Deserialize, Serialize};

/// A part's first line. After it come the records that restate the open scopes, and then its own.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct PartHeader {
    /// How many records the earlier parts have had.
    pub records_before: u64,
    /// Just past the latest time of those.
    pub from_ns: Option<u64>,
    /// What is restated counts only if the earlier parts are gone.
    pub open_records: u64,
    pub open_bytes: u64,
}

impl PartHeader {
    /// The line, with what a disk's blocks add to one more file.
    pub const MOST_ON_DISK: u64 = 8 << 10;

    pub fn line(&self) -> Vec<u8> {
        let mut line = serde_json::to_vec(self).expect("plain data has a JSON form");
        line.push(b'\n');
        line
    }

    /// Also returns the length of its line.
    pub fn read(part: &mut impl BufRead) -> Option<(Self, u64)> {
        let mut line = Vec::new();
        (part.take(Self::MOST_ON_DISK).read_until(b'\n', &mut line)).ok()?;
        let header = serde_json::from_slice(line.strip_suffix(b"\n")?).ok()?;
        Some((header, line.len() as u64))
    }
}
