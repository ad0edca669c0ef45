//! The one panic guard, and each thread's last error.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int};
use std::panic::{self, AssertUnwindSafe};

use crate::error::{Error, Result};
use crate::os::shield::KeptErrno;
use crate::record::Muted;
use crate::{os, session};

thread_local!(static LAST_ERROR: RefCell<Cow<'static, CStr>> = const { RefCell::new(Cow::Borrowed(c"")) });

/// Runs a call that is not a hook. `None` means that it failed and the reason is stored.
pub fn call<T>(body: impl FnOnce(&Muted) -> Result<T>) -> Option<T> {
    let muted = Muted::begin();
    if muted.is_nested() {
        // The host's `malloc` or `mmap` is calling from inside the library, which holds its locks.
        return None;
    }
    session::enter(&muted);
    if !os::heap::has_room() {
        let _ = LAST_ERROR.try_with(|last| last.replace(c"out of memory".into()));
        return None;
    }
    open(|| body(&muted))
}

/// [`call`] for long work that touches no recording: signals arrive, and hooks and nested calls work.
pub fn open<T>(body: impl FnOnce() -> Result<T>) -> Option<T> {
    let outcome = contained(body).unwrap_or_else(|| {
        Err(Error::refused(
            "an internal error, which is a bug in scopestats",
        ))
    });
    let store = |error: Error| {
        let text = CString::new(error.to_string().replace('\0', "\\0"))
            .unwrap_or_default()
            .into();
        // After this thread's destructors have run there is nowhere to keep it.
        let _ = LAST_ERROR.try_with(|last| last.replace(text));
    };
    outcome.map_err(store).ok()
}

/// [`call`] for a function that returns a status.
pub fn status(body: impl FnOnce(&Muted) -> Result<()>) -> c_int {
    call(body).map_or(-1, |()| 0)
}

/// Runs the general form of a hook.
pub fn hook<T: Default>(body: impl FnOnce() -> T) -> T {
    let _errno = KeptErrno::new();
    contained(body).unwrap_or_default()
}

fn contained<T>(body: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).ok()
}

pub fn last_error() -> *const c_char {
    let text = LAST_ERROR.try_with(|last| last.borrow().as_ptr());
    text.unwrap_or(c"".as_ptr())
}
