//! Warnings. They are written past `io::stderr()`, whose lock a forked child could inherit taken.

use std::io::{IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::file::{borrow, identity_of};
use crate::signals::without_its_signal;

static DEVICE: AtomicU64 = AtomicU64::new(0);
static INODE: AtomicU64 = AtomicU64::new(0);

/// Notes which file stderr is now. A daemon may close it later, and open its data under that number.
pub fn note_identity() {
    let (device, inode) = identity_of(&borrow(libc::STDERR_FILENO)).unwrap_or_default();
    DEVICE.store(device, Relaxed);
    INODE.store(inode, Relaxed);
}

/// Prints one line, under a signal guard, if stderr is still the same file, a terminal or a log.
pub fn warn(message: impl std::fmt::Display) {
    let mut stderr = borrow(libc::STDERR_FILENO);
    let is_same = identity_of(&stderr).ok() == Some((DEVICE.load(Relaxed), INODE.load(Relaxed)));
    // SAFETY: the call takes integers only.
    let appends = unsafe { libc::fcntl(libc::STDERR_FILENO, libc::F_GETFL) } & libc::O_APPEND != 0;
    if is_same || appends || stderr.is_terminal() {
        // With stderr gone there is nobody to tell.
        let _ = stderr
            .write_all(format!("scopestats: {message}\n").as_bytes())
            .map_err(without_its_signal);
    }
}
