//! The profiler through fork and exit.
//!
//! No lock is held across a fork: the host's own handlers take its locks then, and a thread that
//! holds one of those may be waiting for ours. So a child that finds a lock taken gives up what it
//! guards.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use super::profiler::{PROFILER, Profiler};
use crate::record;
use scopestats_os::{self as os, slot::InLibrary};

/// The process that the library's state belongs to, once it has any.
static OWNER: AtomicU32 = AtomicU32::new(0);

/// Comes before all else in a call. A fork handler can't be relied on alone: the host's may run
/// first and call in, and a raw `clone` runs none.
pub fn enter(inside: &InLibrary) {
    match OWNER.swap(std::process::id(), Relaxed) {
        0 => os::process::on_fork(before_fork, after_fork, after_fork),
        owner if owner == std::process::id() => {}
        _ => {
            // SAFETY: the process has changed, so this is a child's first call into the library.
            unsafe {
                record::forget_in_child(inside);
                os::heap::adopt_in_child();
                PROFILER.replace_if_held(|| Profiler::rebuilt_in_child());
            }
            PROFILER.lock().forget_parent();
        }
    }
}

extern "C" fn before_fork() {
    record::keep_thread_through_fork(true);
}

extern "C" fn after_fork() {
    record::keep_thread_through_fork(false);
    if OWNER.load(Relaxed) != std::process::id() {
        enter(&InLibrary::enter());
    }
}

pub(super) extern "C" fn at_exit() {
    // A child of `vfork` shares the parent's memory, and must leave it alone.
    if OWNER.load(Relaxed) == std::process::id() {
        let inside = InLibrary::enter();
        // If it is nested, a crash handler is exiting from inside the library; the rings remain.
        if !inside.is_nested() {
            // Whatever went wrong has been printed.
            let _ = std::panic::catch_unwind(|| PROFILER.lock().stop(&inside));
        }
    }
}
