//! Ctrl-C, for the command line. The library installs no handler.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

static HAS_COME: AtomicBool = AtomicBool::new(false);

extern "C" fn note(_: libc::c_int) {
    HAS_COME.store(true, Ordering::Relaxed);
}

/// The next SIGINT is only noted. The one after it has its usual effect.
pub fn catch_once() {
    // SAFETY: zeros are a valid `sigaction`, and the handler only stores to an atomic.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = note as extern "C" fn(libc::c_int) as usize;
        action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
        libc::sigaction(libc::SIGINT, &action, ptr::null_mut());
    }
}

pub fn has_come() -> bool {
    HAS_COME.load(Ordering::Relaxed)
}
