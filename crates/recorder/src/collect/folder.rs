//! The output folder: which files are whose, and how a process gets a name of its own.

mod earlier;
mod launches;
mod lock;
mod owner;
pub mod paths;

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use self::lock::FolderLock;
pub(super) use self::owner::{Liveness, Trace};
use self::paths::{RINGS_PREFIX, RingPlace, rings_beside, stem_of_rank};
use super::job::JobIdentity;
use crate::config::Settings;
use crate::ring::RingFile;
use scopestats_model::error::{Error, Result};
use scopestats_model::{Format, STEM, Writer, is_trace_name};
use scopestats_os as os;
use scopestats_os::file::HeldFile;
use scopestats_os::mount::{self, Mount};

/// A process that may be running out of sight counts as dead here, but not in recovery.
pub fn writer_of(trace: &Path) -> Writer {
    if rings_beside(trace).symlink_metadata().is_err() {
        return Writer::Gone;
    }
    match Trace::at(trace.into()).liveness() {
        Liveness::Alive => Writer::Alive,
        Liveness::Ended | Liveness::Unknown => Writer::Died,
    }
}

/// Clears up after a process that was killed inside init: it may have been moving this trace, or
/// creating it. False if the trace's run never started, so that it has nothing to recover.
pub fn prepare_recovery(path: &Path) -> bool {
    let trace = Trace::at(std::path::absolute(path).unwrap_or(path.into()));
    let lock_beside = |file: &Path| {
        let mut lock = FolderLock::on_this_node(file.parent().unwrap_or(file));
        lock.extend_unless(|| false);
        lock
    };
    if let Some(rings) = earlier::rings_left_behind(&trace) {
        earlier::finish_move(&trace, &lock_beside(&rings));
    }
    if !trace.is_unstarted() || trace.liveness() == Liveness::Alive {
        return true;
    }
    // Any other empty file is the user's.
    if (path.file_name().and_then(|it| it.to_str())).is_some_and(is_trace_name) {
        trace.discard_if_abandoned(&lock_beside(&trace.path));
    }
    false
}

/// A new trace and its rings. The folder stays locked while this lives, so that no other process
/// looks at the trace before it has its line 1.
pub struct RunFiles {
    pub trace: Arc<HeldFile>,
    pub rings: Arc<RingFile>,
    pub place: RingPlace,
    _lock: FolderLock,
}

impl RunFiles {
    /// Moves finished jobs aside and takes a name. What is in the folder may change `job`: to that
    /// of a live ancestor, or to a later launch with the same id.
    pub fn create(settings: &Settings, job: &mut JobIdentity, rank: Option<u32>) -> Result<Self> {
        let folder = expand(&settings.out, rank).join(STEM);
        let folder = std::path::absolute(&folder).map_err(Error::file("find", &folder))?;
        fs::create_dir_all(&folder).map_err(Error::file("create the folder", &folder))?;
        let mut lock = FolderLock::on_this_node(&folder);
        earlier::set_aside(&folder, &mut lock, job, rank);

        let trace = create_trace(&folder, rank, settings.format())?;
        let rings = create_rings(trace.path(), &folder, settings, rank)
            .inspect_err(|_| _ = trace.remove())?;
        let place = RingPlace::beside(trace.path());
        job.has_link = rings.path() == place.0 || link(&rings, &place.0, &folder);
        Ok(Self {
            trace: Arc::new(trace),
            rings: Arc::new(rings),
            place,
            _lock: lock,
        })
    }

    /// For a run that could not start after all.
    pub fn abandon(&self) {
        let _ = self.place.remove(&self.rings);
        paths::remove_side_files(self.trace.path());
        let _ = self.trace.remove();
    }
}

/// `%p` is the pid, `%h` the host, `%r` the rank and `%%` a percent sign.
pub fn expand(pattern: &Path, rank: Option<u32>) -> PathBuf {
    let mut expanded = Vec::new();
    let mut rest = pattern.as_os_str().as_bytes();
    while let Some((&first, after)) = rest.split_first() {
        let value = match rest {
            [b'%', b'p', ..] => Some(std::process::id().to_string()),
            [b'%', b'h', ..] => Some(os::process::host_name()),
            [b'%', b'r', ..] => Some(rank.unwrap_or(0).to_string()),
            [b'%', b'%', ..] => Some("%".into()),
            _ => None,
        };
        expanded.extend(value.as_ref().map_or(&[first][..], String::as_bytes));
        rest = &after[usize::from(value.is_some())..];
    }
    OsString::from_vec(expanded).into()
}

/// No two traces share a stem, whatever their formats, since that also names the ring file.
fn create_trace(folder: &Path, rank: Option<u32>, format: Format) -> Result<HeldFile> {
    let pid = std::process::id();
    let mut attempt = 0;
    loop {
        let stem = match (attempt, rank) {
            (0, None) => STEM.into(),
            (0, Some(rank)) => stem_of_rank(rank),
            (1, _) => format!("{STEM}.{pid}"),
            (number, _) => format!("{STEM}.{pid}.{number}"),
        };
        attempt += 1;
        let path = folder.join(format!("{stem}.{}", format.name()));
        let others = Format::ALL.into_iter().filter(|&it| it != format);
        let mut others =
            (others.map(|it| path.with_extension(it.name()))).chain([rings_beside(&path)]);
        if others.all(|other| other.symlink_metadata().is_err()) {
            match HeldFile::create(&path, 0o666) {
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {}
                created => return created.map_err(Error::file("create", &path)),
            }
        }
    }
}

fn create_rings(
    trace: &Path,
    folder: &Path,
    settings: &Settings,
    rank: Option<u32>,
) -> Result<RingFile> {
    let beside = rings_beside(trace);
    let name = format!(
        "{RINGS_PREFIX}{}-{}.rings",
        std::process::id(),
        os::clock::unix_ns()
    );
    let create = |path: &Path| RingFile::create(path).map_err(Error::file("create", path));
    match &settings.ring_dir {
        Some(chosen) => {
            let chosen = expand(chosen, rank);
            fs::create_dir_all(&chosen).map_err(Error::file("create the folder", &chosen))?;
            create(&chosen.join(name))
        }
        None if mount::is_fit_for_mapping(folder) => create(&beside),
        None => {
            let local = mount::LOCAL_FOLDERS.map(Path::new).into_iter();
            let mut fit = local.filter(|folder| mount::is_fit_for_mapping(folder));
            (fit.find_map(|folder| create(&folder.join(&name)).ok()))
                .map_or_else(|| create(&beside), Ok)
        }
    }
}

/// Links to rings that are not in `folder`, and warns if recovery may not find them. False if
/// there is no link.
fn link(rings: &RingFile, link: &Path, folder: &Path) -> bool {
    let rings = rings.path();
    if std::os::unix::fs::symlink(rings, link).is_err() {
        os::stderr::warn(format_args!(
            "cannot link {link:?} to {rings:?}, so recover won't find it"
        ));
        return false;
    }
    if Mount::of(rings).is_some_and(|it| it.is_private() && Some(it) != Mount::of(folder)) {
        os::stderr::warn(format_args!(
            "the ring file {rings:?} won't outlive this container, so a crash may lose the last \
             records; set SCOPESTATS_RING_DIR to a folder on a volume"
        ));
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_documented_marks_expand() {
        let expanded = expand(Path::new("a%r/%p%%p/50%/%x%"), Some(3));
        assert_eq!(
            expanded,
            Path::new(&format!("a3/{}%p/50%/%x%", std::process::id()))
        );
    }
}
