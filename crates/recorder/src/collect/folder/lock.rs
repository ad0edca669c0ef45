//! One process at a time moves traces.
//!
//! `flock` on the folder is cheap and ends with its holder, but on NFS it holds for one node only.
//! Creating a file exclusively works on every file system, so whoever moves a trace does that too.

use std::cell::Cell;
use std::fs::{self, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::thread::sleep;
use std::time::{Duration, Instant, SystemTime};

use crate::collect::metadata;
use scopestats_model::STEM;
use scopestats_os::file::{self, HeldFile};
use scopestats_os::identity::Identity;
use scopestats_os::mount;

/// The holder touches the lock file this often.
const RENEWAL: Duration = Duration::from_millis(250);
/// A lock file that stays untouched this long has lost its holder. Only the waiter's own clock
/// measures it, since the nodes' clocks may differ.
const EXPIRY: Duration = Duration::from_secs(3);
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub struct FolderLock {
    path: PathBuf,
    is_network: bool,
    // Before `on_this_node`, so that the next process here does not find the file.
    on_all_nodes: Option<LockFile>,
    on_this_node: Option<File>,
}

struct LockFile {
    file: HeldFile,
    renewed: Cell<Instant>,
}

impl Drop for LockFile {
    fn drop(&mut self) {
        // NFS keeps a file that is removed while open, under a hidden name.
        self.file.close();
        let _ = self.file.remove();
    }
}

enum Waited {
    Released,
    Broken,
    InVain,
}

fn file_in(folder: &Path) -> PathBuf {
    folder.join(format!("{STEM}.lock"))
}

impl FolderLock {
    pub fn has_file(folder: &Path) -> bool {
        file_in(folder).symlink_metadata().is_ok()
    }

    /// Locks out this node's processes, unless a stopped one holds the lock or there is none.
    pub fn on_this_node(folder: &Path) -> Self {
        let flock = |file: File| {
            for _ in 0..2000 {
                match file.try_lock() {
                    Err(TryLockError::WouldBlock) => sleep(Duration::from_millis(1)),
                    locked => return locked.ok().map(|()| file),
                }
            }
            None
        };
        Self {
            path: file_in(folder),
            is_network: mount::is_network(folder),
            on_all_nodes: None,
            on_this_node: File::open(folder).ok().and_then(flock),
        }
    }

    /// Locks out all nodes, or gives up. True if `is_needless` said that there is no need, which it
    /// is asked before each attempt, so that the ranks of a large job don't queue.
    pub fn extend_unless(&mut self, mut is_needless: impl FnMut() -> bool) -> bool {
        let deadline = Instant::now() + LONGEST_WAIT;
        // On a local disk, `excludes_all` counts on each process having one lock or the other.
        let mut may_skip = self.is_network || self.on_this_node.is_some();
        loop {
            if may_skip && is_needless() {
                return true;
            }
            match HeldFile::create(&self.path, 0o644) {
                Ok(file) => {
                    let holder = serde_json::to_vec(&Identity::current()).unwrap_or_default();
                    let _ = file.with(|file| file.write_all_at(&holder, 0));
                    let renewed = Cell::new(Instant::now());
                    self.on_all_nodes = Some(LockFile { file, renewed });
                    return false;
                }
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    match self.wait(deadline) {
                        Waited::Released => {}
                        // Its holder may have left a move to finish.
                        Waited::Broken => may_skip = false,
                        Waited::InVain => return false,
                    }
                }
                Err(_) => return false,
            }
        }
    }

    /// Whether this process may move a trace. It has to ask before each one: that keeps the lock,
    /// and a process that was stopped for a while finds that it has lost it.
    pub fn renew(&self) -> bool {
        self.on_all_nodes.as_ref().is_some_and(|lock| {
            if lock.renewed.get().elapsed() > RENEWAL {
                let _ = lock.file.with(|file| file.set_modified(SystemTime::now()));
                lock.renewed.set(Instant::now());
            }
            lock.file.has_its_name()
        })
    }

    /// Whether no other process can be in the middle of creating its trace.
    pub fn excludes_all(&self) -> bool {
        !self.is_network && self.on_this_node.is_some() && self.renew()
    }

    /// Waits for the lock file to go, and removes it if its holder seems to have.
    fn wait(&self, deadline: Instant) -> Waited {
        let (mut seen, mut pause) = (None, Duration::from_millis(1));
        let (mut since, mut holder, mut has_ended) = (Instant::now(), None, false);
        while Instant::now() < deadline {
            // Opening makes NFS ask the server, where `stat` could answer from its cache.
            let file = match file::open_regular(&self.path, false) {
                Err(error) if error.kind() == ErrorKind::NotFound => return Waited::Released,
                opened => opened.ok(),
            };
            let status = file.as_ref().and_then(|file| file.metadata().ok());
            let version = Some(status.map(|it| (it.ino(), it.len(), it.modified().ok())));
            if version != seen {
                holder = file.and_then(|file| metadata::read::<Identity>(&file));
                has_ended = match &holder {
                    Some(holder) => holder.is_running() == Some(false),
                    // It was killed before it could sign, or else it would hold the folder too.
                    None => !self.is_network && self.on_this_node.is_some(),
                };
                (seen, since) = (version, Instant::now());
            } else if has_ended || since.elapsed() > EXPIRY {
                // A stopped process may yet carry out the step that it was about to take.
                let is_stopped = holder.as_ref().and_then(Identity::is_running) == Some(true);
                return match is_stopped {
                    true => Waited::InVain,
                    false => self.remove_file(),
                };
            }
            sleep(pause);
            pause = (pause * 2).min(Duration::from_millis(50));
        }
        Waited::InVain
    }

    fn remove_file(&self) -> Waited {
        if fs::remove_file(&self.path).is_err_and(|it| it.kind() != ErrorKind::NotFound) {
            return Waited::InVain;
        }
        if self.is_network {
            // Other waiters may be removing it too, and must not hit its successor.
            sleep(Duration::from_millis(100));
        }
        Waited::Broken
    }
}
