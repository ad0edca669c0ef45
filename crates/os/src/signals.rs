//! Keeps the host and the library's cold paths from disturbing each other.

use std::io;
use std::mem::MaybeUninit;
use std::ptr;

use libc::{c_int, sigset_t};

use crate::sanitizers;

const PTHREAD_CANCEL_DISABLE: c_int = 1;

/// Faults must reach the host's handler: the kernel kills a thread that has them blocked.
const FAULTS: [c_int; 6] = [
    libc::SIGSEGV,
    libc::SIGBUS,
    libc::SIGFPE,
    libc::SIGILL,
    libc::SIGTRAP,
    libc::SIGSYS,
];

unsafe extern "C" {
    fn pthread_setcancelstate(state: c_int, old: *mut c_int) -> c_int;
}

/// Puts `errno` back when dropped.
pub struct KeptErrno(*mut c_int, c_int);

impl KeptErrno {
    #[inline]
    pub fn save() -> Self {
        // SAFETY: the address of this thread's `errno` is always valid to read.
        unsafe {
            let errno = libc::__errno_location();
            Self(errno, *errno)
        }
    }
}

impl Drop for KeptErrno {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: the raw pointer keeps this value on the thread whose `errno` it is.
        unsafe { *self.0 = self.1 };
    }
}

/// While it lives, signals and cancellation wait, and sanitizers ignore this thread. `errno` is kept.
pub struct SignalGuard {
    signal_mask: sigset_t,
    cancel_state: c_int,
    _errno: KeptErrno,
}

impl SignalGuard {
    pub fn block() -> Self {
        let mut guard = Self {
            _errno: KeptErrno::save(),
            signal_mask: set_of(&[]),
            cancel_state: 0,
        };
        let mut blocked = set_of(&[]);
        // SAFETY: each pointer is to a live, initialised local.
        unsafe {
            libc::sigfillset(&mut blocked);
            for fault in FAULTS {
                libc::sigdelset(&mut blocked, fault);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut guard.signal_mask);
            pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &mut guard.cancel_state);
        }
        sanitizers::hide_accesses(true);
        guard
    }
}

impl Drop for SignalGuard {
    fn drop(&mut self) {
        sanitizers::hide_accesses(false);
        sanitizers::mark_written(&self.signal_mask);
        // SAFETY: both values came from the calls that take them back.
        unsafe {
            pthread_setcancelstate(self.cancel_state, &mut self.cancel_state);
            libc::pthread_sigmask(libc::SIG_SETMASK, &self.signal_mask, ptr::null_mut());
        }
    }
}

/// For `map_err` on a write under a [`SignalGuard`]: takes back the signal that its failure raised.
pub(crate) fn without_its_signal(error: io::Error) -> io::Error {
    let signal = match error.raw_os_error() {
        Some(libc::EFBIG) => libc::SIGXFSZ,
        Some(libc::EPIPE) => libc::SIGPIPE,
        _ => return error,
    };
    let at_once = libc::timespec::default();
    // SAFETY: the set and the timeout are live, and the signal's details may be NULL.
    unsafe { libc::sigtimedwait(&set_of(&[signal]), ptr::null_mut(), &at_once) };
    error
}

fn set_of(signals: &[c_int]) -> sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: a signal set is plain integers, so zeroes are valid; the calls only change bits.
    unsafe {
        libc::sigemptyset(set.as_mut_ptr());
        for &signal in signals {
            libc::sigaddset(set.as_mut_ptr(), signal);
        }
        set.assume_init()
    }
}
