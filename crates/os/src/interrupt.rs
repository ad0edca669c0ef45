//! Ctrl-C, for the command line. The library installs no handler.

use std::sync::atomic::{AtomicBool, Ordering};
use std::{mem, ptr};

static HAS_COME: AtomicBool = AtomicBool::new(false);

extern "C" fn note(_: libc::c_int) {
    HAS_COME.store(true, Ordering::Relaxed);
}

extern "C" fn exit(signal: libc::c_int) {
    // SAFETY: `_exit` may be called from a signal handler.
    unsafe { libc::_exit(128 + signal) }
}

/// The next SIGINT is only noted. The one after it has its usual effect.
pub fn catch_once() {
    handle_once(note);
}

/// SIGINT ends the process, even one that began with it ignored, or is a container's first.
pub fn exit_at_once() {
    handle_once(exit);
}

fn handle_once(handler: extern "C" fn(libc::c_int)) {
    // SAFETY: zeros are a valid `sigaction`, and both handlers are async-signal-safe.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = handler as usize;
        action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
        libc::sigaction(libc::SIGINT, &action, ptr::null_mut());
    }
}

pub fn has_come() -> bool {
    HAS_COME.load(Ordering::Relaxed)
}
