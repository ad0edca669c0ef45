//! What the RUN arguments mean at one moment.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use scopestats_model::{Meta, Writer};
use scopestats_reader::{self as reader, Input};
use scopestats_recorder::collect::writer_of;

/// Tells whether a trace is as it was.
#[derive(Clone, PartialEq)]
pub struct Stamp {
    pub name: String,
    pub writer: Writer,
    /// Its process and its job, or else what tells its file from a later one of that name.
    pub process: String,
    job: String,
    /// Its size and the time of its last change, unless its process is alive.
    contents: Option<(u64, SystemTime)>,
}

#[derive(Default)]
pub struct Scan {
    /// Those that have something in them.
    pub traces: Vec<(Stamp, Input)>,
    /// The names of the other jobs' traces in the same folders.
    pub left_out: Vec<String>,
}

impl Scan {
    /// Looking into a pipe would use it up.
    pub fn is_possible(runs: &[PathBuf]) -> bool {
        let is_pipe = |run: &PathBuf| {
            run == Path::new("-") || run.exists() && !run.is_dir() && !run.is_file()
        };
        runs.iter().any(|it| it.exists()) && !runs.iter().any(is_pipe)
    }

    pub fn of(runs: &[PathBuf]) -> Self {
        let mut scan = Self::default();
        for found in runs.iter().filter_map(|run| reader::find(run).ok()) {
            (scan.traces).extend(found.inputs.into_iter().filter_map(stamped));
            scan.left_out.extend(found.left_out);
        }
        scan
    }

    pub fn stamps(&self) -> Vec<Stamp> {
        self.traces.iter().map(|it| it.0.clone()).collect()
    }
}

fn stamped(mut input: Input) -> Option<(Stamp, Input)> {
    let path = input.path()?;
    // First, so that a process that is seen to have ended has written all that is seen after.
    let mut writer = writer_of(path);
    let file = fs::metadata(path)
        .ok()
        .filter(|it| it.is_file() && it.len() > 0)?;
    let meta = input.meta();
    match (writer, &meta) {
        (Writer::Alive, None) => return None,
        (Writer::Died, Some(meta)) if meta.flag("complete") == Some(true) => writer = Writer::Gone,
        _ => {}
    }
    let process = (meta.as_ref().and_then(Meta::process))
        .unwrap_or_else(|| format!("{} {} {}", file.ino(), file.mtime(), file.mtime_nsec()));
    let job = meta.as_ref().and_then(|it| it.text("job"));
    let stamp = Stamp {
        name: input.name.clone(),
        writer,
        job: job.unwrap_or(&process).to_owned(),
        process,
        contents: Some((file.len(), file.modified().ok()?)).filter(|_| writer != Writer::Alive),
    };
    input.writer = writer;
    Some((stamp, input))
}

/// It stays the same while a job's processes come and go, and changes with a new job.
pub fn identity(stamps: &[Stamp]) -> String {
    let mut jobs = Vec::from_iter(stamps.iter().map(|it| &it.job));
    jobs.dedup();
    let mut hasher = DefaultHasher::new();
    jobs.hash(&mut hasher);
    format!("{:x}", hasher.finish())
}
