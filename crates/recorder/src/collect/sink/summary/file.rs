//! The file of a run's totals.
//!
//! Each version is written beside it and then renamed over it, so a reader, or a kill, always finds
//! a whole one.

use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::collect::journal::Journal;
use crate::collect::metadata::LINE_BYTES;
use crate::ring::RingFile;
use scopestats_analysis::{Totals, write_aggregates};
use scopestats_model::Catalog;
use scopestats_model::error::{Error, Result};
use scopestats_os::file::HeldFile;

pub const NO_ROOM: &str = "the totals have grown, and --scope-stats-max-size has no room for them";

pub fn draft_beside(trace: &Path) -> PathBuf {
    trace.with_extension("draft")
}

/// A copy of the totals. They go straight to the file, unless their size must be known first.
pub struct Aggregates {
    taken: Instant,
    copy: (Totals, Arc<Catalog>),
    text: Option<Vec<u8>>,
}

impl Aggregates {
    pub fn of(journal: &Journal) -> Self {
        Self {
            taken: Instant::now(),
            copy: journal.tally.lock().copy(),
            text: None,
        }
    }

    pub fn text(&mut self) -> &[u8] {
        self.text.get_or_insert_with(|| {
            let mut text = Vec::new();
            write_aggregates(&mut text, &self.copy.0, &self.copy.1).expect("memory takes all");
            text
        })
    }

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.text {
            Some(text) => out.write_all(text),
            None => write_aggregates(out, &self.copy.0, &self.copy.1),
        }
    }
}

/// All that one save writes.
pub struct Version {
    /// Line 1, and the plain lines.
    pub lines: (Vec<u8>, Vec<u8>),
    pub aggregates: Aggregates,
    /// What a cap on the size leaves beside the current version.
    pub room: u64,
}

/// With how long the save took.
pub type Outcome = (Result<()>, Duration);

pub struct SummaryFile {
    pub path: PathBuf,
    /// The device and inode of the current version.
    identity: (u64, u64),
    /// Keeps that inode from passing to another file.
    _current: Option<HeldFile>,
    pub len: u64,
    /// Line 1 and the plain lines of the current version. The aggregates change only with them.
    pub saved: (Vec<u8>, Vec<u8>),
}

impl SummaryFile {
    pub fn new(first: &HeldFile) -> io::Result<Self> {
        Ok(Self {
            path: first.path().into(),
            identity: identity(&first.with(fs::File::metadata)?),
            _current: None,
            len: LINE_BYTES as u64,
            saved: Default::default(),
        })
    }

    /// For a first version that nothing else holds open.
    pub fn holding(first: HeldFile) -> io::Result<Self> {
        let mut file = Self::new(&first)?;
        file._current = Some(first);
        Ok(file)
    }

    /// The current version, unless its name has passed to another run.
    pub fn find(&self) -> Option<fs::Metadata> {
        let found = fs::symlink_metadata(&self.path).ok();
        found.filter(|it| identity(it) == self.identity)
    }

    pub fn save(&mut self, version: Version, rings: &RingFile) -> Outcome {
        let began = version.aggregates.taken;
        let replaced = self.replace(version, rings);
        (
            replaced.map_err(Error::file("write", &self.path)),
            began.elapsed(),
        )
    }

    fn replace(&mut self, version: Version, rings: &RingFile) -> io::Result<()> {
        let Version {
            lines,
            aggregates,
            room,
        } = version;
        let current = self
            .find()
            .ok_or_else(|| io::Error::other("it has been removed"))?;
        let path = draft_beside(&self.path);
        let _ = fs::remove_file(&path);
        let draft = HeldFile::create(&path, current.mode() & 0o777)?;
        let finish = || {
            let mut out = BufWriter::with_capacity(
                64 << 10,
                Draft {
                    file: &draft,
                    rings,
                    len: 0,
                    room,
                },
            );
            let mut first = lines.0.clone();
            first.resize(LINE_BYTES - 1, b' ');
            out.write_all(&[&first[..], b"\n", &lines.1].concat())?;
            aggregates.write(&mut out)?;
            out.flush()?;
            let written = draft.with(fs::File::metadata)?;
            fs::rename(&path, &self.path).map(|()| written)
        };
        let written = finish().inspect_err(|_| _ = draft.remove())?;
        (self.identity, self.len) = (identity(&written), written.len());
        (self._current, self.saved) = (Some(draft), lines);
        Ok(())
    }
}

fn identity(file: &fs::Metadata) -> (u64, u64) {
    (file.dev(), file.ino())
}

/// Tells waiting threads that the collector is at work, however long a save takes.
struct Draft<'a> {
    file: &'a HeldFile,
    rings: &'a RingFile,
    len: u64,
    room: u64,
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.len + bytes.len() as u64 > self.room {
            return Err(io::Error::other(NO_ROOM));
        }
        self.rings.wakeups.note_progress();
        let written = self.file.with(|file| file.write_at(bytes, self.len))?;
        self.len += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
