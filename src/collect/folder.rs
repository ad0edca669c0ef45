//! The output folder: which files are whose, and how a process gets a name of its own.

mod earlier;

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use super::Job;
use crate::config::Settings;
use crate::error::{Error, Result};
use crate::os::{self, file::HeldFile};
use crate::ring::RingFile;
use crate::trace::{STEM, Writer, is_trace_name};

pub fn writer_of(trace: &Path) -> Writer {
    let rings = rings_beside(trace);
    match RingFile::is_in_use(&rings) {
        Ok(true) => Writer::Alive,
        Ok(false) => Writer::Died,
        // Another user's, or a link to another machine's storage: there is no telling.
        Err(_) if rings.symlink_metadata().is_ok() => Writer::Died,
        Err(_) => Writer::Gone,
    }
}

pub(super) fn rings_beside(trace: &Path) -> PathBuf {
    trace.with_extension("rings")
}

/// The traces in a folder, the plainest name first.
pub fn traces_in(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut names: Vec<_> = fs::read_dir(folder)?
        .flatten()
        .map(|entry| entry.file_name())
        .collect();
    names.retain(|name| name.to_str().is_some_and(is_trace_name));
    names.sort_by(|a, b| (a.len(), a).cmp(&(b.len(), b)));
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

/// A new trace and its rings. The folder stays locked while this lives, so that no other process
/// looks at the trace before it has its line 1.
pub struct Claim {
    pub trace: Arc<HeldFile>,
    pub rings: Arc<RingFile>,
    pub place: RingPlace,
    _folder_lock: Option<File>,
}

/// The name beside the trace: the ring file's own, or a link to it.
#[derive(Clone)]
pub struct RingPlace(PathBuf);

impl RingPlace {
    pub fn beside(trace: &Path) -> Self {
        Self(rings_beside(trace))
    }

    pub fn remove(&self, rings: &RingFile) -> Result<()> {
        let identity = |path: &Path| fs::metadata(path).ok().map(|file| (file.dev(), file.ino()));
        let is_link = self.0.is_symlink() && identity(&self.0) == identity(rings.path());
        rings
            .remove()
            .map_err(Error::file("remove", rings.path()))?;
        if is_link {
            fs::remove_file(&self.0).map_err(Error::file("remove", &self.0))?;
        }
        Ok(())
    }
}

impl Claim {
    /// Moves finished jobs aside and takes a name. `job` becomes that of a live ancestor in the
    /// folder, if there is one and the process has no job but its own.
    pub fn new(settings: &Settings, job: &mut Job, rank: Option<u32>) -> Result<Self> {
        let folder = expand(&settings.out, rank).join(STEM);
        let folder = std::path::absolute(&folder).map_err(Error::file("find", &folder))?;
        fs::create_dir_all(&folder).map_err(Error::file("create the folder", &folder))?;
        let _folder_lock = lock(&folder);
        earlier::set_aside(&folder, job);

        let trace = create_trace(&folder, rank)?;
        let rings = create_rings(trace.path(), &folder, settings, rank)
            .inspect_err(|_| _ = trace.remove())?;
        let place = RingPlace::beside(trace.path());
        Ok(Self {
            trace: Arc::new(trace),
            rings: Arc::new(rings),
            place,
            _folder_lock,
        })
    }

    /// For a run that could not start after all.
    pub fn abandon(&self) {
        let _ = self.place.remove(&self.rings);
        let _ = self.trace.remove();
    }
}

/// `%p` is the pid, `%h` the host, `%r` the rank and `%%` a percent sign.
fn expand(pattern: &Path, rank: Option<u32>) -> PathBuf {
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

/// Goes on without the lock if a stopped process holds it or the file system has none. Names are
/// still taken exclusively, and moving aside is safe to repeat.
fn lock(folder: &Path) -> Option<File> {
    let file = File::open(folder).ok()?;
    for _ in 0..2000 {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(1)),
            locked => return locked.ok().map(|()| file),
        }
    }
    None
}

fn create_trace(folder: &Path, rank: Option<u32>) -> Result<HeldFile> {
    let pid = std::process::id();
    let mut attempt = 0;
    loop {
        let path = folder.join(match (attempt, rank) {
            (0, None) => format!("{STEM}.jsonl"),
            (0, Some(rank)) => format!("{STEM}.rank{rank}.jsonl"),
            (1, _) => format!("{STEM}.{pid}.jsonl"),
            (number, _) => format!("{STEM}.{pid}.{number}.jsonl"),
        });
        attempt += 1;
        if rings_beside(&path).symlink_metadata().is_err() {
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
        "scopestats-{}-{}.rings",
        std::process::id(),
        os::clock::unix_ns()
    );
    let create = |path: &Path| RingFile::create(path).map_err(Error::file("create", path));
    let rings = match &settings.ring_dir {
        Some(chosen) => {
            let chosen = expand(chosen, rank);
            fs::create_dir_all(&chosen).map_err(Error::file("create the folder", &chosen))?;
            create(&chosen.join(name))?
        }
        None if os::file::is_fit_for_mapping(folder) => return create(&beside),
        None => {
            let local = os::file::LOCAL_FOLDERS.map(Path::new).into_iter();
            let mut fit = local.filter(|folder| os::file::is_fit_for_mapping(folder));
            match fit.find_map(|folder| create(&folder.join(&name)).ok()) {
                Some(rings) => rings,
                None => return create(&beside),
            }
        }
    };
    if std::os::unix::fs::symlink(rings.path(), &beside).is_err() {
        let (rings, link) = (rings.path(), beside);
        os::stderr::warn(format_args!(
            "cannot link {link:?} to {rings:?}, so recover won't find it"
        ));
    }
    Ok(rings)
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
