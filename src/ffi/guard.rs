//! The one panic guard.

use std::ffi::{CString, c_int};
use std::panic::{self, AssertUnwindSafe};

use super::last_error;
use scopestats_model::error::{Error, ErrorCode, Result};
use scopestats_os as os;
use scopestats_os::signals::KeptErrno;
use scopestats_os::slot::InLibrary;
use scopestats_recorder::session;

/// Runs a call that is not a hook. `None` means that it failed and the reason is stored.
pub fn call<T>(body: impl FnOnce(&InLibrary) -> Result<T>) -> Option<T> {
    let inside = InLibrary::enter();
    if inside.is_nested() {
        // The host's `malloc` or `mmap` is calling from inside the library, which holds its locks.
        return None;
    }
    session::enter(&inside);
    if !os::heap::has_room() {
        last_error::set(ErrorCode::System, c"out of memory".into());
        return None;
    }
    open(|| body(&inside))
}

/// [`call`] for long work that touches no recording: signals arrive, and hooks and nested calls work.
pub fn open<T>(body: impl FnOnce() -> Result<T>) -> Option<T> {
    let outcome = contained(body).unwrap_or_else(|| {
        Err(Error::Refused(
            ErrorCode::Internal,
            "an internal error, which is a bug in scopestats".into(),
        ))
    });
    let store = |error: Error| {
        let text = CString::new(error.to_string().replace('\0', "\\0"));
        last_error::set(error.code(), text.unwrap_or_default().into());
    };
    outcome.map_err(store).ok()
}

/// [`call`] for a function that returns a status.
pub fn status(body: impl FnOnce(&InLibrary) -> Result<()>) -> c_int {
    call(body).map_or(-1, |()| 0)
}

/// Frees what the host was given as a box. NULL is allowed.
pub unsafe fn free<T>(pointer: *mut T) {
    if !pointer.is_null() {
        // SAFETY: it came from `Box::into_raw`, and the host is done with it.
        let boxed = unsafe { Box::from_raw(pointer) };
        call(|_| {
            drop(boxed);
            Ok(())
        });
    }
}

/// Runs the general form of a hook.
pub fn hook<T: Default>(body: impl FnOnce() -> T) -> T {
    let _errno = KeptErrno::save();
    contained(body).unwrap_or_default()
}

fn contained<T>(body: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).ok()
}
