//! Tells the traces of the program and its children from all others in their folder.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use crate::Failure;
use scopestats_model::STEM;
use scopestats_os as os;
use scopestats_reader as reader;
use scopestats_recorder::collect;
use scopestats_recorder::config::{Options, Settings};

pub struct OwnTraces {
    /// Absolute, and with marks such as `%p` still in it.
    pub out: PathBuf,
    /// `None` where a launcher gives the id. The rank then says which traces are ours.
    job: Option<String>,
    rank: Option<u32>,
    /// 0 if the job's id is new, so that a clock that is set back hides nothing.
    since_unix_ns: u64,
    /// False for a rank that was not chosen to record.
    pub is_recorded: bool,
}

impl OwnTraces {
    /// Gives all processes one job, so that none moves another's trace aside, and the same folders
    /// wherever they are working.
    pub fn choose(settings: Settings, command: &mut Command) -> Result<Self, Failure> {
        let (rank, now) = (collect::rank(), os::clock::unix_ns());
        let (job, since_unix_ns) = match (settings.job, rank) {
            (None, None) => (Some(format!("run-{}-{now}", std::process::id())), 0),
            (job, _) => (job, now),
        };
        let out = absolute(&settings.out)?;
        check_writable(&out, rank)?;
        let ring_dir = settings.ring_dir.as_deref().map(absolute).transpose()?;
        command.env(Options::variable("out"), &out);
        command.envs(ring_dir.map(|it| (Options::variable("ring-dir"), it)));
        command.envs(job.as_ref().map(|it| (Options::variable("job"), it)));
        Ok(Self {
            out,
            job,
            rank,
            since_unix_ns,
            is_recorded: (settings.ranks).is_none_or(|ranks| ranks.contains(rank.unwrap_or(0))),
        })
    }

    /// In the order in which they started.
    pub fn find(&self) -> Vec<PathBuf> {
        // A job that starts in the folder just now moves them aside.
        let names = [STEM.to_owned(), format!("{STEM}.old")];
        let folders = folders_like(&self.out).into_iter();
        let folders = folders.flat_map(|out| names.each_ref().map(|name| out.join(name)));
        let traces = folders.flat_map(|it| collect::traces_in(&it).unwrap_or_default());
        let mut own = Vec::from_iter(traces.filter_map(|it| Some((self.start_of(&it)?, it))));
        own.sort();
        own.into_iter().map(|(_, trace)| trace).collect()
    }

    /// `None` if it is not ours.
    fn start_of(&self, trace: &Path) -> Option<u64> {
        let meta = reader::find(trace).ok()?.inputs.first()?.meta()?;
        let is_ours = (self.job.as_deref()).is_none_or(|job| meta.text("job") == Some(job))
            && (self.rank).is_none_or(|rank| meta.number("rank") == Some(rank.into()));
        (meta.number("start_unix_ns")).filter(|&start| is_ours && start >= self.since_unix_ns)
    }
}

/// The working folder's own percent signs are not marks.
fn absolute(pattern: &Path) -> Result<PathBuf, Failure> {
    if pattern.is_absolute() {
        return Ok(pattern.into());
    }
    let own = env::current_dir().map_err(|why| format!("the working folder: {why}"))?;
    let parts = Vec::from_iter(own.as_os_str().as_bytes().split(|&byte| byte == b'%'));
    let own = PathBuf::from(OsString::from_vec(parts.join(&b"%%"[..])));
    Ok(own.join(pattern).components().collect())
}

/// So that a long run is not made in vain.
fn check_writable(out: &Path, rank: Option<u32>) -> Result<(), Failure> {
    let folder = collect::expand(out, rank).join(STEM);
    let nearest = (folder.ancestors().find(|it| it.exists())).unwrap_or(&folder);
    // The library makes the folders that are missing.
    tempfile::tempfile_in(nearest).map(drop).map_err(|why| {
        let (nearest, why) = (nearest.display(), why.kind());
        format!("cannot write a trace in {nearest}: {why}; choose a folder with --scope-stats-out")
            .into()
    })
}

/// Each folder that the pattern could stand for, and perhaps more.
fn folders_like(pattern: &Path) -> Vec<PathBuf> {
    let mut found = vec![PathBuf::new()];
    for part in pattern {
        let Some(mark) = part.as_bytes().iter().position(|&byte| byte == b'%') else {
            found.iter_mut().for_each(|path| path.push(part));
            continue;
        };
        let entries = found.iter().flat_map(fs::read_dir).flatten().flatten();
        let start = &part.as_bytes()[..mark];
        let alike = entries.filter(|it| it.file_name().as_bytes().starts_with(start));
        found = alike.map(|it| it.path()).collect();
    }
    found
}

/// There is at least one trace.
pub fn whereabouts(traces: &[PathBuf]) -> String {
    let own = env::current_dir().unwrap_or_default();
    let shown = |path: &Path| Path::new(".").join(path.strip_prefix(&own).unwrap_or(path));
    let has_all = |folder: &&Path| traces.iter().all(|it| it.starts_with(folder));
    let place = traces[0].ancestors().find(has_all).map(shown);
    let place = place.unwrap_or_default();
    match traces.len() {
        1 => format!("the trace is {}", place.display()),
        count => format!("the {count} traces are in {}", place.display()),
    }
}
