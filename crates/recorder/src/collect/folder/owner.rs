//! Who wrote a trace, and whether they still do.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;

use super::lock::FolderLock;
use super::paths::{RingPlace, rings_beside};
use crate::collect::job::Origin;
use crate::collect::metadata::{self, RunInfo};
use crate::ring::RingFile;
use scopestats_os as os;
use scopestats_os::identity::Identity;
use scopestats_os::mount::{self, Mount};

/// How long another node may take to give a new trace its line 1.
const LONGEST_INIT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Liveness {
    Alive,
    Ended,
    /// It may be running out of sight, so its files are treated as if it were.
    Unknown,
}

/// From line 1. All is unset if that can't be read.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Owner {
    pub job: Option<String>,
    pub pid: u32,
    pub host: String,
    pub rank: Option<u32>,
    pub start_unix_ns: u64,
    pub complete: bool,
    recovered: bool,
    error: Option<String>,
    #[serde(rename = "_origin")]
    pub origin: Origin,
}

pub struct Trace {
    pub path: PathBuf,
    pub owner: Owner,
    /// It has no line 1, so its process has not got through init.
    is_empty: bool,
}

impl Trace {
    pub fn at(path: PathBuf) -> Self {
        let is_empty = (path.symlink_metadata()).is_ok_and(|it| it.is_file() && it.len() == 0);
        // Line 1 may be torn by its writer just now.
        let read = |_| metadata::read(&os::file::open_regular(&path, false).ok()?);
        let owner = (0..3).find_map(read);
        Self {
            is_empty: is_empty && owner.is_none(),
            owner: owner.unwrap_or_default(),
            path,
        }
    }

    /// `None` for a file that only looks like ours, such as a copy named `scope_stats.1.jsonl`.
    pub fn examine(path: PathBuf) -> Option<Self> {
        let trace = Self::at(path);
        let tag = trace.path.file_name()?.to_str()?.split('.').nth(1)?;
        let is_copy = tag.parse().is_ok_and(|pid: u32| pid != trace.owner.pid);
        (!is_copy || trace.is_empty).then_some(trace)
    }

    pub fn is_of(&self, job: &str) -> bool {
        self.owner.job.as_deref() == Some(job)
    }

    /// Whether it is being written by an ancestor of this process.
    pub fn is_ancestors(&self) -> bool {
        let process = self.owner.origin.process.as_ref();
        self.liveness() == Liveness::Alive && process.is_some_and(Identity::is_ancestor)
    }

    pub fn has_rings(&self) -> bool {
        rings_beside(&self.path).symlink_metadata().is_ok()
    }

    /// Whether line 1 has its last form. A run that met an error says so long before it stops.
    pub fn is_finished(&self) -> bool {
        let owner = &self.owner;
        owner.complete
            || owner.recovered
            || owner.error.is_some() && !owner.origin.unlinked && !self.has_rings()
    }

    /// Whether its process has not got through init, and so has recorded nothing.
    pub fn is_unstarted(&self) -> bool {
        self.is_empty && !RingFile::has_segments(&rings_beside(&self.path))
    }

    /// `Ended` needs proof. A host name is none, since containers share theirs, and neither is a
    /// link that leads nowhere, since it may lead somewhere for the writer.
    pub fn liveness(&self) -> Liveness {
        let rings = rings_beside(&self.path);
        // In this order, since a process takes its lock before it starts.
        let is_unstarted = self.is_unstarted();
        let is_locked = RingFile::is_in_use(&rings).ok();
        if is_locked == Some(true) {
            return Liveness::Alive;
        }
        if is_unstarted {
            return Liveness::Unknown;
        }
        let is_unlocked = is_locked.is_some();
        if self.is_finished() || is_unlocked && !mount::is_network(&rings) {
            return Liveness::Ended;
        }
        let process = self.owner.origin.process.as_ref();
        match process.and_then(Identity::is_running) {
            Some(true) => Liveness::Alive,
            Some(false) => Liveness::Ended,
            None if !self.has_rings() && !self.owner.origin.unlinked => Liveness::Ended,
            None if is_unlocked && self.would_see_lock(&rings) => Liveness::Ended,
            None if self.is_from_before_reboot() => Liveness::Ended,
            None => Liveness::Unknown,
        }
    }

    fn would_see_lock(&self, rings: &Path) -> bool {
        let process = self.owner.origin.process.as_ref();
        self.owner.host == RunInfo::this_host() && process.is_none_or(Identity::shares_kernel)
            || Mount::of(rings).is_some_and(|mount| mount.shares_locks())
    }

    /// Outside containers a host name does stand for one machine.
    fn is_from_before_reboot(&self) -> bool {
        let process = self.owner.origin.process.as_ref();
        let boot = (os::clock::boot_unix_ns() / 1_000_000_000) as i64;
        self.owner.host == RunInfo::this_host()
            && process.is_none_or(|it| !it.shares_kernel() && !it.is_in_container())
            && Identity::current().is_some_and(|own| !own.is_in_container())
            && fs::metadata(&self.path).is_ok_and(|file| file.mtime() < boot)
    }

    /// Removes what a process that died inside init has left. True if it did.
    pub fn discard_if_abandoned(&self, lock: &FolderLock) -> bool {
        let is_old = |file: fs::Metadata| {
            let age = file.modified().ok().and_then(|time| time.elapsed().ok());
            age.is_some_and(|age| age > LONGEST_INIT)
        };
        let is_abandoned = self.is_unstarted()
            && self.liveness() != Liveness::Alive
            && lock.renew()
            && (self.path.symlink_metadata())
                .is_ok_and(|file| file.len() == 0 && (lock.excludes_all() || is_old(file)));
        is_abandoned && {
            RingPlace::beside(&self.path).discard();
            fs::remove_file(&self.path).is_ok()
        }
    }
}
