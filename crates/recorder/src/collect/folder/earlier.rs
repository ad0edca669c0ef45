//! Moving finished jobs aside. What can't be moved stays, and the new run takes another name.
//!
//! Which processes form a job is a guess, so nothing here rests on it alone. A trace is moved only
//! if its process is known to have ended, and deleted only once its rerun is moved aside in turn.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::launches::{Launches, sample};
use super::lock::FolderLock;
use super::owner::{Liveness, Owner, Trace};
use super::paths::{RingPlace, move_side_files, remove_side_files, rings_beside, traces_in};
use crate::collect::job::{JobIdentity, Source, array_index};
use crate::ring::RingFile;
use scopestats_os as os;

pub fn old_beside(folder: &Path) -> PathBuf {
    folder.with_extension("old")
}

/// Settles which job this process is part of. The first of a job to come moves the others aside.
pub fn set_aside(folder: &Path, lock: &mut FolderLock, job: &mut JobIdentity, rank: Option<u32>) {
    if lock.extend_unless(|| joins_without_moving(folder, job, rank)) {
        return;
    }
    let lock = &*lock;
    let survey = |folder| examine(folder).inspect(|_| _ = lock.renew());
    let old = old_beside(folder);
    let present = Vec::from_iter(survey(folder).filter(|it| !it.discard_if_abandoned(lock)));
    let moved = Vec::from_iter(survey(&old).inspect(|trace| finish_move(trace, lock)));
    if job.source() == Source::Reusable {
        let launches = Launches::new(job, rank, &present, &moved);
        job.set_launch(launches.own().unwrap_or_else(|| launches.next()));
    }
    if job.source() == Source::Own
        && let Some(id) = present.iter().find_map(job_of_ancestor)
    {
        *job = JobIdentity::named(id);
    }
    if present.iter().any(|trace| trace.is_of(job.id())) || !lock.renew() {
        return;
    }

    let index = array_index();
    let others = present.iter().filter(|it| !is_sibling(&it.owner, index));
    let judged = Vec::from_iter(others.map(|trace| (trace, trace.liveness())));
    let unended = judged.iter().filter(|it| it.1 != Liveness::Ended);
    let staying: HashSet<_> = unended.filter_map(|it| it.0.owner.job.as_ref()).collect();
    let ended = judged.iter().filter(|it| it.1 == Liveness::Ended);
    let mut leaving = Vec::from_iter(ended.map(|it| it.0));
    leaving.retain(|it| it.owner.job.as_ref().is_none_or(|id| !staying.contains(id)));

    // Jobs that run side by side may be the workers of a launcher that left no mark on them.
    let is_shared = judged.iter().any(|it| it.1 == Liveness::Alive);
    let is_kept = |trace: &Trace| is_shared || trace.is_of(job.id());
    if leaving.is_empty() || make_room(&old, &moved, &leaving, is_kept, lock).is_none() {
        return;
    }
    for trace in leaving.into_iter().take_while(|_| lock.renew()) {
        move_into(&old, trace);
    }
}

fn examine(folder: &Path) -> impl Iterator<Item = Trace> + use<> {
    let paths = traces_in(folder).unwrap_or_default();
    paths.into_iter().filter_map(Trace::examine)
}

fn joins_without_moving(folder: &Path, job: &mut JobIdentity, rank: Option<u32>) -> bool {
    if job.source() == Source::Reusable {
        // In this order, so that a trace that is being moved is found in one place or the other.
        let (present, moved) = (sample(folder, rank), sample(&old_beside(folder), rank));
        let number = Launches::new(job, rank, &present, &moved).own();
        return number.map(|number| job.set_launch(number)).is_some();
    }
    // Beside a lock file there may be more to finish, if its holder was killed.
    let (index, mut is_alone) = (array_index(), !FolderLock::has_file(folder));
    let mut traces = examine(folder).inspect(|it| is_alone &= is_sibling(&it.owner, index));
    traces.any(|trace| trace.is_of(job.id())) || is_alone
}

/// Another element of a job array is no earlier run, even if it has ended.
fn is_sibling(owner: &Owner, own_index: Option<u64>) -> bool {
    (owner.origin.array_index.zip(own_index)).is_some_and(|(index, own)| index != own)
}

/// A program that a profiled one starts inherits no memory, but belongs to its job.
fn job_of_ancestor(trace: &Trace) -> Option<&str> {
    trace.owner.job.as_deref().filter(|_| trace.is_ancestors())
}

/// Siblings differ in their index, or else in their rank, or else at least in their host.
fn is_rerun(later: &Owner, earlier: &Owner) -> bool {
    let index = later.origin.array_index;
    index == earlier.origin.array_index
        && match later.rank.zip(earlier.rank) {
            Some((rank, earlier_rank)) => rank == earlier_rank,
            None => index.is_some() || later.host == earlier.host,
        }
}

/// Deletes the jobs in `old` that those `arriving` are reruns of. If what remains is in their way,
/// or has not been recovered, the folder gets a number and a new one is made.
fn make_room(
    old: &Path,
    moved: &[Trace],
    arriving: &[&Trace],
    is_kept: impl Fn(&Trace) -> bool,
    lock: &FolderLock,
) -> Option<()> {
    let _ = fs::create_dir(old);
    is_ours(old).then_some(())?;

    let names: HashSet<_> = arriving.iter().map(|it| it.path.file_stem()).collect();
    let jobs: HashSet<_> = arriving.iter().map(|it| &it.owner.job).collect();
    let is_in_the_way = |trace: &Trace| names.contains(&trace.path.file_stem());
    // A process that was killed while it moved a job has left a part of it here.
    let earlier = (moved.iter()).filter(|it| !jobs.contains(&it.owner.job) || is_in_the_way(it));
    let earlier = Vec::from_iter(earlier);

    let is_recovered = |trace: &&Trace| {
        lock.renew()
            && (trace.owner.complete || !trace.has_rings())
            && trace.liveness() == Liveness::Ended
    };
    if earlier.iter().all(is_recovered) {
        let has_rerun = |it: &&&Trace| arriving.iter().any(|new| is_rerun(&new.owner, &it.owner));
        let superseded = earlier.iter().filter(has_rerun);
        let superseded: HashSet<_> = superseded.filter_map(|it| it.owner.job.as_ref()).collect();
        let (going, remaining): (Vec<&Trace>, Vec<&Trace>) = earlier.iter().partition(|it| {
            !is_kept(it) && (it.owner.job.as_ref()).is_some_and(|id| superseded.contains(id))
        });
        for trace in going {
            lock.renew().then_some(())?;
            // A process that gave up its privileges could not remove them.
            RingPlace::beside(&trace.path).discard();
            remove_side_files(&trace.path);
            fs::remove_file(&trace.path).ok()?;
        }
        if !remaining.into_iter().any(is_in_the_way) {
            return Some(());
        }
    }
    let mut numbered = (1..).map(|number| old.with_extension(format!("old.{number}")));
    let numbered = numbered.find(|path| path.symlink_metadata().is_err())?;
    lock.renew().then(|| fs::rename(old, numbered))?.ok()?;
    fs::create_dir(old).ok()
}

/// In a shared folder, someone else may have planted it.
fn is_ours(old: &Path) -> bool {
    fs::symlink_metadata(old).is_ok_and(|it| it.is_dir() && it.uid() == os::process::user_id())
}

fn move_into(old: &Path, trace: &Trace) {
    let Some(target) = trace.path.file_name().map(|name| old.join(name)) else {
        return;
    };
    if target.symlink_metadata().is_ok() {
        return;
    }
    let (rings, rings_target) = (rings_beside(&trace.path), rings_beside(&target));
    // After a kill between the two renames, only an unfinished trace looks for its rings.
    let (has_rings, is_finished) = (trace.has_rings(), trace.is_finished());
    if has_rings && is_finished {
        let _ = fs::rename(&rings, &rings_target);
    }
    if fs::rename(&trace.path, &target).is_err() {
        return;
    }
    // This process may have been stopped just before, for long enough that a new run took the name.
    let run_of = |owner: &Owner| (owner.pid, owner.start_unix_ns);
    if run_of(&Trace::at(target.clone()).owner) != run_of(&trace.owner) {
        let _ = fs::rename(target, &trace.path);
        let _ = fs::rename(rings_target, rings);
        return;
    }
    move_side_files(&trace.path, &target);
    if has_rings && !is_finished {
        let _ = fs::rename(rings, rings_target);
    }
}

/// Where the rings of a trace in `scope_stats.old` are, if its mover was killed between the two.
pub fn rings_left_behind(trace: &Trace) -> Option<PathBuf> {
    let old = trace.path.parent()?;
    let folder = Some(old.with_extension("")).filter(|it| old_beside(it) == old)?;
    let former = folder.join(trace.path.file_name()?);
    let rings = rings_beside(&former);
    let is_left = !trace.is_finished()
        && !trace.has_rings()
        && rings.symlink_metadata().is_ok()
        && former.symlink_metadata().is_err()
        && !RingFile::is_in_use(&rings).unwrap_or(false)
        && is_ours(old);
    is_left.then_some(rings)
}

pub fn finish_move(trace: &Trace, lock: &FolderLock) {
    if let Some(rings) = rings_left_behind(trace).filter(|_| lock.renew()) {
        move_side_files(&rings, &trace.path);
        let _ = fs::rename(rings, rings_beside(&trace.path));
    }
}
