//! The trace of summary mode. Each version is written beside it and then renamed over it, so a
//! reader, or a kill, always finds a whole one.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::decode::{Phase, Record};
use super::metadata::LINE_BYTES;
use super::tally::Tally;
use crate::ring::RingFile;
use scopestats_analysis::write_aggregates;
use scopestats_model::error::{Error, Result};
use scopestats_os::file::HeldFile;

/// A young run is saved after each quarter of its age, within these bounds.
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// With very many sites the pause grows, so that saving takes at most this part of the time.
const PAUSE_PER_SAVE: u32 = 20;

pub(super) fn draft_beside(trace: &Path) -> PathBuf {
    trace.with_extension("draft")
}

pub struct SummaryFile {
    path: PathBuf,
    /// The device and inode of the current version.
    identity: (u64, u64),
    /// Keeps that inode from passing to another file.
    _current: Option<HeldFile>,
    pub len: u64,
    pub has_warned: bool,
    started: Instant,
    due: Instant,
    /// Line 1 and the plain lines of the current version. The aggregates change only with them.
    saved: (Vec<u8>, Vec<u8>),
    /// By site, the first gap, with the count of all.
    pub gaps: BTreeMap<u32, Record>,
}

impl SummaryFile {
    pub fn new(first: &HeldFile) -> Result<Self> {
        let path = first.path().to_owned();
        let identity = identity(
            &first
                .with(fs::File::metadata)
                .map_err(Error::file("open", &path))?,
        );
        let started = Instant::now();
        Ok(Self {
            path,
            identity,
            _current: None,
            len: LINE_BYTES as u64,
            has_warned: false,
            started,
            due: started + SHORTEST_PAUSE,
            saved: Default::default(),
            gaps: BTreeMap::new(),
        })
    }

    pub fn is_due(&self) -> bool {
        Instant::now() >= self.due
    }

    pub fn make_due(&mut self) {
        self.due = self.started;
    }

    #[cold]
    pub fn note_gap(&mut self, gap: Record) {
        if let Some(first) = self.gaps.get_mut(&gap.head.site()) {
            if let (Phase::Dropped { count: sum }, Phase::Dropped { count }) =
                (&mut first.phase, gap.phase)
            {
                *sum = sum.saturating_add(count);
            }
        } else {
            self.gaps.insert(gap.head.site(), gap);
        }
    }

    /// `plain` is the counter and dropped lines.
    pub fn save(
        &mut self,
        metadata: Vec<u8>,
        plain: Vec<u8>,
        tally: &Tally,
        rings: &RingFile,
    ) -> Result<()> {
        let began = Instant::now();
        let outcome = self
            .replace((metadata, plain), tally, rings)
            .map_err(Error::file("write", &self.path));
        let pause = (self.started.elapsed() / 4).clamp(SHORTEST_PAUSE, LONGEST_PAUSE);
        self.due = Instant::now() + pause.max(began.elapsed() * PAUSE_PER_SAVE);
        outcome
    }

    fn replace(
        &mut self,
        lines: (Vec<u8>, Vec<u8>),
        tally: &Tally,
        rings: &RingFile,
    ) -> io::Result<()> {
        // The name may have passed to another run.
        let current = fs::symlink_metadata(&self.path)
            .ok()
            .filter(|it| identity(it) == self.identity);
        let current = current.ok_or_else(|| io::Error::other("it has been removed"))?;
        if lines == self.saved {
            return Ok(());
        }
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
                },
            );
            let mut first = lines.0.clone();
            first.resize(LINE_BYTES - 1, b' ');
            out.write_all(&[&first[..], b"\n", &lines.1].concat())?;
            write_aggregates(&mut out, &tally.totals(), &tally.catalog)?;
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
}

impl Write for Draft<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.rings.signals.note_progress();
        let written = self.file.with(|file| file.write_at(bytes, self.len))?;
        self.len += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
