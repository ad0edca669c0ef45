//! The records of a run with a cap on its size, while they are in parts beside its trace.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::encoding::Stream;
use crate::first_line;
use scopestats_model::{PartHeader, parts_beside};

/// The oldest first. Once they are open, the run may remove them.
pub struct Parts(Vec<File>);

/// Those of the parts that exist now, in order.
pub fn numbers(trace: &Path) -> Vec<u64> {
    let entries = fs::read_dir(parts_beside(trace))
        .into_iter()
        .flatten()
        .flatten();
    let files = entries.filter(|entry| entry.file_type().is_ok_and(|it| it.is_file()));
    let number = |entry: fs::DirEntry| entry.file_name().to_str()?.parse().ok();
    let mut numbers: Vec<u64> = files.filter_map(number).collect();
    numbers.sort();
    numbers
}

impl Parts {
    pub fn open(trace: &Path) -> Self {
        let (folder, numbers) = (parts_beside(trace), numbers(trace));
        // From the newest, so that what is open has no hole.
        let open = |number: &u64| File::open(folder.join(number.to_string())).ok();
        let mut files = Vec::from_iter(numbers.iter().rev().map_while(open));
        files.reverse();
        Self(files)
    }

    /// Whether they follow `head`, which was read after they were opened. If it has more than line
    /// 1, the run has begun to join them to it.
    pub fn follow(&self, head: &[u8]) -> bool {
        let is_capped = || first_line::meta(head).is_some_and(|it| it.is_capped());
        !self.0.is_empty() && is_capped()
    }

    pub fn into_stream(self) -> Stream {
        Box::new(Joined {
            later: self.0.into_iter(),
            current: None,
        })
    }
}

struct Joined {
    later: std::vec::IntoIter<File>,
    current: Option<BufReader<File>>,
}

impl Read for Joined {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            if let Some(part) = &mut self.current
                && let count @ 1.. = part.read(buffer)?
            {
                return Ok(count);
            }
            let Some(file) = self.later.next() else {
                return Ok(0);
            };
            let mut part = BufReader::new(file);
            // Only the newest can lack its header, and then it has no records yet.
            if let Some((header, _)) = PartHeader::read(&mut part) {
                let restated = self.current.as_ref().map_or(0, |_| header.open_bytes);
                io::copy(&mut part.by_ref().take(restated), &mut io::sink())?;
                self.current = Some(part);
            }
        }
    }
}
