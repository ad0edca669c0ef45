//! The files that hold a capped run's records until it ends, and the room that they take.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use crate::collect::metadata::LINE_BYTES;
use crate::collect::sink::whole::Whole;
use scopestats_model::{PartHeader, SortRows, parts_beside};
use scopestats_os as os;
use scopestats_os::file::HeldFile;

/// A file takes whole blocks of the disk, and the folder takes one or two.
const DISK_BLOCK: u64 = 4 << 10;
/// Waiting threads hear of progress after each so many bytes that are copied.
const COPY_BYTES: u64 = 8 << 20;

#[derive(Clone, Copy)]
pub struct Part {
    pub number: u64,
    pub header: PartHeader,
    /// The bytes of the header's line.
    pub header_len: u64,
    pub len: u64,
}

pub struct Parts {
    folder: PathBuf,
    max_size: u64,
    /// The oldest first. Records go to the last.
    pub list: VecDeque<Part>,
    /// The size of the totals, and how many copies of them may exist at once.
    pub totals: (u64, u64),
}

impl Parts {
    pub fn create(trace: &Path, max_size: u64) -> io::Result<Self> {
        let parts = Self::new(trace, max_size);
        let _ = fs::remove_dir_all(&parts.folder);
        fs::create_dir(&parts.folder).map(|()| parts)
    }

    /// Those that a dead run has left. One with no whole header had no records yet.
    pub fn find(trace: &Path, max_size: u64) -> Self {
        let mut parts = Self::new(trace, max_size);
        let is_folder = parts.folder.symlink_metadata().is_ok_and(|it| it.is_dir());
        let entries = fs::read_dir(&parts.folder).ok().filter(|_| is_folder);
        let read = |entry: fs::DirEntry| {
            let file = os::file::open_regular(&entry.path(), false).ok()?;
            let (header, header_len) = PartHeader::read(&mut BufReader::new(&file))?;
            Some(Part {
                number: entry.file_name().to_str()?.parse().ok()?,
                header,
                header_len,
                len: file.metadata().ok()?.len(),
            })
        };
        parts.list = entries
            .into_iter()
            .flatten()
            .flatten()
            .filter_map(read)
            .collect();
        (parts.list.make_contiguous()).sort_rows_by_key(|part| part.number);
        parts
    }

    fn new(trace: &Path, max_size: u64) -> Self {
        Self {
            folder: parts_beside(trace),
            max_size,
            list: VecDeque::new(),
            totals: (LINE_BYTES as u64, 2),
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn max_size(&self) -> u64 {
        self.max_size
    }

    /// A part ends once it has so many bytes. Removing a larger one would hold up the collector,
    /// but a reader must be able to open all at once.
    pub fn part_bytes(&self) -> u64 {
        (self.max_size / 16).min(64 << 20).max(self.max_size / 256)
    }

    pub fn path_of(&self, part: &Part) -> PathBuf {
        self.folder.join(part.number.to_string())
    }

    /// Whether parts of these lengths leave room for all else. Joining them to the trace takes a
    /// second copy of one part at a time, but no draft of the totals.
    pub fn fit(&self, lengths: impl Iterator<Item = u64>) -> bool {
        let on_disk = |len: u64| len.next_multiple_of(DISK_BLOCK);
        let (sum, largest) = (lengths.map(on_disk))
            .fold((0, 0), |(sum, largest), len| (sum + len, len.max(largest)));
        let (totals, copies) = (on_disk(self.totals.0), self.totals.1);
        let rest = (totals * copies).max(totals * copies.saturating_sub(1) + largest);
        LINE_BYTES as u64 + 2 * DISK_BLOCK + sum + rest <= self.max_size
    }

    /// Whether they fit once the last has grown by `more`.
    pub fn have_room_for(&self, more: u64) -> bool {
        let mut lengths = self.list.iter().rev().map(|part| part.len);
        let last = lengths.next().unwrap_or(0) + more;
        self.fit(lengths.chain([last]))
    }

    /// Adds a part that starts with `open`, which is the rest of what its header describes.
    pub fn add(&mut self, header: PartHeader, open: &[u8]) -> io::Result<HeldFile> {
        let line = header.line();
        let part = Part {
            number: self.list.back().map_or(1, |last| last.number + 1),
            header,
            header_len: line.len() as u64,
            len: (line.len() + open.len()) as u64,
        };
        let path = self.path_of(&part);
        let _ = fs::remove_file(&path);
        let (file, start) = (HeldFile::create(&path, 0o666)?, [&line, open].concat());
        (file.with(|file| file.write_all_at(&start, 0))).inspect_err(|_| _ = file.remove())?;
        self.list.push_back(part);
        Ok(file)
    }

    /// How much of the part's own records is whole.
    pub fn whole_of(&self, part: &Part) -> io::Result<Whole> {
        let mut file = os::file::open_regular(&self.path_of(part), false)?;
        file.seek(SeekFrom::Start(part.header_len + part.header.open_bytes))?;
        Whole::of(BufReader::new(file))
    }

    pub fn remove(&self, part: &Part) {
        let _ = fs::remove_file(self.path_of(part));
    }

    /// Copies a part's records to the place `at` in the trace, and returns how many bytes they took.
    /// Only the first has to restate the scopes that were open.
    pub fn copy(&self, part: &Part, trace: &File, at: u64, progress: impl Fn()) -> io::Result<u64> {
        let is_first = at == LINE_BYTES as u64;
        let start = part.header_len + if is_first { 0 } else { part.header.open_bytes };
        let path = self.path_of(part);
        let from = HeldFile::hold(os::file::open_regular(&path, false)?, &path)?;
        from.with(|mut from| {
            let (mut to, mut left) = (trace, part.len.saturating_sub(start));
            from.seek(SeekFrom::Start(start))?;
            to.seek(SeekFrom::Start(at))?;
            while left > 0 {
                progress();
                match io::copy(&mut from.take(left.min(COPY_BYTES)), &mut to)? {
                    0 => return Err(io::Error::other("another program has cut a part short")),
                    copied => left -= copied,
                }
            }
            Ok(part.len.saturating_sub(start))
        })
    }
}
