//! What a host's sanitizer can't see for itself, since the library is not instrumented. In other
//! hosts these calls do nothing.

use std::ffi::{c_int, c_void};

unsafe extern "C" {
    safe fn scopestats_shim_hide_accesses(hide: c_int);
    safe fn scopestats_shim_mark_written(start: *const c_void, bytes: usize);
    safe fn scopestats_shim_mark_arguments(count: usize);
    safe static scopestats_shim_unpoison: usize;
}

/// Has ThreadSanitizer and MemorySanitizer ignore this thread's calls to libc, or look again. They
/// would see those calls, but neither the atomics that order them nor the stores that precede them.
pub(crate) fn hide_accesses(hide: bool) {
    scopestats_shim_hide_accesses(hide.into());
}

/// Whether the host is built with MemorySanitizer.
#[inline(always)]
pub fn tracks_writes() -> bool {
    scopestats_shim_unpoison != 0
}

/// Tells MemorySanitizer that the library has written these bytes.
pub fn mark_bytes_written(start: *const u8, bytes: usize) {
    scopestats_shim_mark_written(start.cast(), bytes);
}

pub fn mark_written<T: ?Sized>(value: &T) {
    mark_bytes_written(std::ptr::from_ref(value).cast(), size_of_val(value));
}

/// Comes just before a call into the host, and tells MemorySanitizer that the arguments are set.
pub fn mark_arguments(count: usize) {
    scopestats_shim_mark_arguments(count);
}
