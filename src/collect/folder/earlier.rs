//! Moving finished jobs aside. What can't be moved stays, and the new run takes another name.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::{Writer, rings_beside, traces_in, writer_of};
use crate::collect::{About, Job, metadata};
use crate::os;
use crate::ring::RingFile;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Owner {
    job: Option<String>,
    pid: u32,
    host: String,
    complete: bool,
}

struct Trace {
    path: PathBuf,
    owner: Owner,
    is_live: bool,
}

impl Trace {
    /// `None` for a file that only looks like ours, such as a copy named `scope_stats.1.jsonl`.
    fn examine(path: PathBuf) -> Option<Self> {
        // Line 1 may be torn by its writer just now.
        let read = |_| metadata::read(&os::file::open_regular(&path, false).ok()?);
        let owner: Owner = (0..3).find_map(read).unwrap_or_default();
        let tag = path.file_name()?.to_str()?.split('.').nth(1)?;
        if tag.parse().is_ok_and(|pid: u32| pid != owner.pid) && !is_being_created(&path) {
            return None;
        }
        let rings = rings_beside(&path);
        let is_live = match RingFile::is_in_use(&rings) {
            Ok(false) | Err(_) if owner.complete => false,
            Ok(in_use) => in_use || is_being_created(&path),
            // Rings that can't be asked are another user's, or on another machine's storage.
            Err(_) if rings.exists() => true,
            Err(_) => {
                rings.is_symlink() && owner.host != About::this_host() || is_being_created(&path)
            }
        };
        Some(Self {
            path,
            owner,
            is_live,
        })
    }
}

/// The folder's lock may not reach other machines, so a new, empty file may be a rank's.
fn is_being_created(path: &Path) -> bool {
    fs::symlink_metadata(path).is_ok_and(|file| {
        let age = file.modified().ok().and_then(|time| time.elapsed().ok());
        file.len() == 0 && age.is_none_or(|age| age < Duration::from_secs(60))
    })
}

pub fn set_aside(folder: &Path, job: &mut Job) {
    let mut traces = Vec::new();
    for trace in traces_in(folder)
        .unwrap_or_default()
        .into_iter()
        .filter_map(Trace::examine)
    {
        // Whoever of this job came first has done the moving, so a job of n ranks reads O(n) files.
        match &trace.owner.job {
            Some(id) if id == job.id() => return,
            Some(id) if job.is_own() && trace.is_live && is_ancestor(&trace.owner) => {
                return *job = Job::named(id);
            }
            _ => traces.push(trace),
        }
    }
    let (live, mut finished): (Vec<_>, Vec<_>) =
        traces.into_iter().partition(|trace| trace.is_live);
    finished.retain(|trace| {
        live.iter()
            .all(|live| live.owner.job.is_none() || live.owner.job != trace.owner.job)
    });

    let old = folder.with_extension("old");
    if finished.is_empty() || make_room(&old, &finished).is_none() {
        return;
    }
    for trace in finished {
        let Some(target) = trace.path.file_name().map(|name| old.join(name)) else {
            continue;
        };
        if target.symlink_metadata().is_err() && fs::rename(&trace.path, &target).is_ok() {
            let _ = fs::rename(rings_beside(&trace.path), rings_beside(&target));
        }
    }
}

/// A program that a profiled one starts inherits no memory, but belongs to its job.
fn is_ancestor(owner: &Owner) -> bool {
    owner.host == About::this_host() && os::process::ancestors().any(|pid| pid == owner.pid)
}

/// Empties `old` of all jobs but those of `arriving`, which another rank may have begun to move.
fn make_room(old: &Path, arriving: &[Trace]) -> Option<()> {
    let _ = fs::create_dir(old);
    // In a shared folder, someone else may have planted this one.
    let is_ours = |found: &fs::Metadata| found.is_dir() && found.uid() == os::process::user_id();
    fs::symlink_metadata(old).ok().filter(is_ours)?;

    let mut leaving: Vec<_> = traces_in(old)
        .ok()?
        .into_iter()
        .filter_map(Trace::examine)
        .collect();
    leaving.retain(|trace| {
        let shares_name =
            |new: &Trace| new.path.file_name() == trace.path.file_name() && new.path.exists();
        let shares_job = |new: &Trace| new.owner.job.is_some() && new.owner.job == trace.owner.job;
        !arriving.iter().any(shares_job) || arriving.iter().any(shares_name)
    });
    if leaving
        .iter()
        .all(|trace| trace.owner.complete || writer_of(&trace.path) == Writer::Gone)
    {
        return leaving.iter().try_for_each(|trace| {
            // A process that gave up its privileges could not remove them.
            let _ = fs::remove_file(rings_beside(&trace.path));
            fs::remove_file(&trace.path).ok()
        });
    }
    // A run that has not been recovered is never destroyed.
    let mut numbered = (1..).map(|number| old.with_extension(format!("old.{number}")));
    fs::rename(old, numbered.find(|path| path.symlink_metadata().is_err())?).ok()?;
    fs::create_dir(old).ok()
}
