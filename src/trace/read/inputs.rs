//! Finds the files that a RUN argument means, and opens them.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempPath;

use super::decode::{Stream, decode};
use super::{Error, Problem, general};
use crate::trace::{Meta, Run, Writer};

/// Holds the whole of line 1.
const HEAD_BYTES: u64 = 64 << 10;
const TORN_LINE_RETRIES: usize = 5;
const TORN_LINE_PAUSE: Duration = Duration::from_millis(10);

enum Origin {
    Stdin,
    File(PathBuf),
    Spooled(TempPath),
}

pub struct Input {
    pub name: String,
    /// For the caller to set.
    pub writer: Writer,
    origin: Origin,
}

impl Input {
    fn file(path: PathBuf) -> Self {
        Self {
            name: path.display().to_string(),
            writer: Writer::Gone,
            origin: Origin::File(path),
        }
    }

    pub fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Stdin => None,
            Origin::File(path) => Some(path),
            Origin::Spooled(path) => Some(path),
        }
    }

    pub(super) fn new_run(&self) -> Run {
        Run {
            source: self.name.clone(),
            writer: self.writer,
            ..Run::default()
        }
    }

    /// `None` for a pipe.
    pub fn size(&self) -> Option<u64> {
        let metadata = fs::metadata(self.path()?).ok()?;
        metadata.is_file().then_some(metadata.len())
    }

    /// Copies a pipe to a temporary file, so that it can be read twice.
    pub fn make_rereadable(&mut self) -> Result<(), Error> {
        let spool = || {
            let mut copy = tempfile::NamedTempFile::new()?;
            io::copy(&mut self.open_bytes()?, &mut copy)?;
            Ok(copy.into_temp_path())
        };
        if self.size().is_none() {
            self.origin = Origin::Spooled(spool().map_err(|e| Problem::Io(e).of(&self.name))?);
        }
        Ok(())
    }

    /// Returns the text, and a running count of the input's bytes that have been read.
    pub(super) fn open(&self) -> Result<(Stream, Arc<AtomicU64>), Problem> {
        let count = Arc::new(AtomicU64::new(0));
        let counted = Counted {
            stream: self.open_bytes()?,
            count: count.clone(),
        };
        Ok((decode(Box::new(counted))?, count))
    }

    fn open_bytes(&self) -> io::Result<Stream> {
        let Some(path) = self.path() else {
            return Ok(Box::new(io::stdin()));
        };
        let mut file = File::open(path)?;
        if !file.metadata()?.is_file() {
            return Ok(Box::new(file));
        }
        Ok(Box::new(Cursor::new(settled_head(&mut file)?).chain(file)))
    }

    fn meta(&self) -> Option<Meta> {
        let mut lines = BufReader::new(self.open().ok()?.0.take(HEAD_BYTES)).split(b'\n');
        lines.find_map(|line| general::meta(&line.ok()?))
    }
}

/// Reads the start of a file whose line 1 may be in the middle of being rewritten.
fn settled_head(file: &mut File) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    for _ in 0..TORN_LINE_RETRIES {
        head.clear();
        file.rewind()?;
        file.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
        let line = head.split(|&byte| byte == b'\n').next().unwrap_or_default();
        if !line.starts_with(general::META_START) || general::meta(line).is_some() {
            break;
        }
        std::thread::sleep(TORN_LINE_PAUSE);
    }
    Ok(head)
}

struct Counted {
    stream: Stream,
    count: Arc<AtomicU64>,
}

impl Read for Counted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        self.count.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}

#[derive(Default)]
pub struct Found {
    pub inputs: Vec<Input>,
    /// The names of a folder's traces that are not its newest job's.
    pub left_out: Vec<String>,
}

/// `run` is a file, a folder or `-`.
pub fn find(run: &Path) -> Result<Found, Error> {
    let only = |input| {
        Ok(Found {
            inputs: vec![input],
            left_out: Vec::new(),
        })
    };
    let failed = |problem: Problem| problem.of(run.display());
    if run == Path::new("-") {
        return only(Input {
            name: "stdin".to_owned(),
            writer: Writer::Gone,
            origin: Origin::Stdin,
        });
    }
    if !fs::metadata(run)
        .map_err(|error| failed(error.into()))?
        .is_dir()
    {
        return only(Input::file(run.to_owned()));
    }
    let mut paths = traces_in(run).map_err(|error| failed(error.into()))?;
    let inner = run.join("scope_stats");
    if inner.is_dir() {
        paths.extend(traces_in(&inner).map_err(|error| Problem::Io(error).of(inner.display()))?);
    }
    newest_job(paths).ok_or_else(|| failed(Problem::NoTraceInFolder))
}

/// Of a trace and its compressed copies, one is taken.
fn traces_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut traces = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let plain = name
            .strip_suffix(".gz")
            .or(name.strip_suffix(".zst"))
            .unwrap_or(&name);
        if plain.starts_with("scope_stats") && plain.ends_with(".jsonl") && entry.path().is_file() {
            traces.push((plain.to_owned(), entry.path()));
        }
    }
    traces.sort();
    traces.dedup_by(|copy, first| copy.0 == first.0);
    Ok(traces.into_iter().map(|(_, path)| path).collect())
}

struct Candidate {
    input: Input,
    job: String,
    rank: Option<u64>,
    /// When it started. A file with no metadata counts as older than any that has some.
    age: (bool, Option<u128>),
}

impl Candidate {
    fn new(path: PathBuf) -> Self {
        let modified = fs::metadata(&path).and_then(|file| file.modified()).ok();
        let modified = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let input = Input::file(path);
        let meta = input.meta();
        let number = |key| meta.as_ref()?.number(key);
        let started = number("start_unix_ns").map(u128::from);
        let rank = number("rank");
        let job = match meta.as_ref().and_then(|meta| meta.text("job")) {
            Some(job) => format!("job {job}"),
            None if rank.is_some() => "ranks".to_owned(),
            None => format!("file {}", input.name),
        };
        let age = (
            meta.is_some(),
            started.or(modified.map(|time| time.as_nanos())),
        );
        Self {
            input,
            job,
            rank,
            age,
        }
    }
}

fn newest_job(paths: Vec<PathBuf>) -> Option<Found> {
    let mut candidates: Vec<Candidate> = paths.into_iter().map(Candidate::new).collect();
    let newest = candidates
        .iter()
        .max_by_key(|candidate| candidate.age)?
        .job
        .clone();
    candidates.sort_by_key(|candidate| (candidate.rank, candidate.age));
    let mut found = Found::default();
    for Candidate { input, job, .. } in candidates {
        if job == newest {
            found.inputs.push(input);
        } else {
            found.left_out.push(input.name);
        }
    }
    Some(found)
}
