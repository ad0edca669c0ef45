//! The user's own allocator, behind the functions of `scopestats_replay.h`.
//!
//! Each size gets a new process, so that static state starts afresh and a fault harms nothing.

use std::ffi::{CStr, CString, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::log::{Call, PoolLog, RequestId};
use super::verdicts::Verdict;
use scopestats_model::Catalog;
use scopestats_model::error::{Error, Result};
use scopestats_os::child::{self, Ending};

/// One call that takes longer is a hang.
const PATIENCE: Duration = Duration::from_secs(5);

/// The child's progress: these, and then one more for each call of the log.
const LOADING: u64 = 0;
const STARTING: u64 = 1;
const FIRST_CALL: u64 = 2;

/// The child's result: these, or the id of the request that failed.
const FITS: u64 = u64::MAX;
const REFUSED: u64 = u64::MAX - 1;
const UNUSABLE: u64 = u64::MAX - 2;

type Start = unsafe extern "C" fn(u64) -> c_int;
type Alloc = unsafe extern "C" fn(u64) -> *mut c_void;
type Free = unsafe extern "C" fn(*mut c_void, u64);
type Resize = unsafe extern "C" fn(*mut c_void, u64, u64) -> *mut c_void;

pub struct Library {
    shown: PathBuf,
    /// Absolute, so that the loader searches nowhere else.
    path: CString,
}

impl Library {
    pub fn at(path: &Path) -> Result<Self> {
        let whole = path.canonicalize().map_err(Error::file("replay", path))?;
        Ok(Self {
            shown: path.to_owned(),
            path: CString::new(whole.as_os_str().as_bytes()).unwrap_or_default(),
        })
    }

    /// The verdict is unknown after Ctrl-C.
    pub fn replay(&self, log: &PoolLog, size: u64, catalog: &Catalog) -> Result<Verdict> {
        // The child can't use our heap, which another thread may have had locked.
        let mut blocks = vec![(0, 0); log.slots + 1];
        let play = |progress: &AtomicU64| play(&self.path, log, size, &mut blocks, progress);
        // SAFETY: `play` neither allocates nor takes a lock of ours.
        let report = unsafe { child::run(PATIENCE, play) };
        let report = report.map_err(Error::file("start a process for", &self.shown))?;
        let what = match report.ending {
            Ending::Returned(FITS) => return Ok(Verdict::Fits),
            Ending::Returned(REFUSED) => return Ok(Verdict::Refused),
            Ending::Returned(request) if request < log.requests().into() => {
                return Ok(Verdict::Fails(request as RequestId));
            }
            Ending::Interrupted => return Ok(Verdict::Unknown),
            Ending::Returned(_) => {
                let (path, why) = (&self.shown, report.last_words);
                let hint = match why.contains("scopestats_replay_") {
                    true => "scopestats_replay.h says what it must define",
                    false => "it must be a shared library that is linked with all that it calls",
                };
                return Err(Error::refused(format!(
                    "cannot replay {path:?}: {why}; {hint}"
                )));
            }
            Ending::Exited => "exited".to_owned(),
            Ending::Killed(signal) => format!("crashed ({signal})"),
            Ending::Hung => format!("did not return within {} s", PATIENCE.as_secs()),
        };
        let words = match &*report.last_words {
            "" => String::new(),
            words => format!("; it last printed {words:?}"),
        };
        let (path, when) = (&self.shown, describe(log, report.progress, catalog));
        Err(Error::refused(format!(
            "the allocator in {path:?} {what} at size {size}, {when}{words}"
        )))
    }
}

/// What the child was doing.
fn describe(log: &PoolLog, progress: u64, catalog: &Catalog) -> String {
    let Some(index) = progress.checked_sub(FIRST_CALL) else {
        return match progress {
            LOADING => "while it was being loaded".to_owned(),
            _ => "in scopestats_replay_start".to_owned(),
        };
    };
    let calls = || log.calls().take(index as usize);
    let (verb, request) = match log.calls().nth(index as usize) {
        Some((_, Call::Free { slot })) => {
            let made =
                |(_, it): &(_, Call)| matches!(*it, Call::Alloc { slot: it, .. } if it == slot);
            ("freeing", calls().filter(made).last().map_or(0, |it| it.0))
        }
        Some((request, Call::Resize { .. })) => ("resizing", request),
        Some((request, _)) => ("making", request),
        None => return "after the last allocation".to_owned(),
    };
    let site = catalog.site(log.sites[request as usize]).place();
    format!(
        "while {verb} allocation {} from {site}",
        log.number(request)
    )
}

/// Runs in the child. `blocks` is for each slot's address and size.
fn play(
    path: &CStr,
    log: &PoolLog,
    size: u64,
    blocks: &mut [(usize, u64)],
    progress: &AtomicU64,
) -> u64 {
    // SAFETY: the user vouches for the library, whose functions have the header's types. If it is at
    // fault, it harms only this process.
    unsafe {
        let load = || {
            let library = child::Library::open(path)?;
            let start: Start = library.require(c"scopestats_replay_start")?;
            let alloc: Alloc = library.require(c"scopestats_replay_alloc")?;
            let free: Free = library.require(c"scopestats_replay_free")?;
            let resize: Option<Resize> = library.find(c"scopestats_replay_resize");
            Some((start, alloc, free, resize))
        };
        let Some((start, alloc, free, resize)) = load() else {
            return UNUSABLE;
        };
        progress.store(STARTING, Relaxed);
        if start(size) != 0 {
            return REFUSED;
        }
        for (step, (request, call)) in (FIRST_CALL..).zip(log.sure_calls()) {
            progress.store(step, Relaxed);
            let block = |slot: u32| {
                let (address, size) = blocks[slot as usize];
                (address as *mut c_void, size)
            };
            let (slot, size, new) = match call {
                Call::Alloc { slot, size } => (slot as usize, size, alloc(size)),
                Call::Failed { size } => (log.slots, size, alloc(size)),
                Call::Resize { slot, size, .. } => {
                    let (old, old_size) = block(slot);
                    let new = resize.map_or_else(|| alloc(size), |it| it(old, old_size, size));
                    if resize.is_none() && !new.is_null() {
                        free(old, old_size);
                    }
                    (slot as usize, size, new)
                }
                Call::Free { slot } => {
                    free(block(slot).0, block(slot).1);
                    continue;
                }
                Call::Waited { .. } => continue,
            };
            if new.is_null() {
                return request.into();
            }
            blocks[slot] = (new as usize, size);
        }
    }
    FITS
}
