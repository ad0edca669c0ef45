//! The hooks. Each tries its fast form, which can't panic, and else jumps to a guarded general one.

use std::ffi::{c_char, c_int};

use super::{guard, pointers, sampled};
use scopestats_model::error::Error;
use scopestats_recorder::abi::{Site, Token};
use scopestats_recorder::record::{fast, general};
use scopestats_recorder::ring::catalog::Role;

/// Opens a scope. Returns the token that `scopestats_end` takes, or 0 while profiling is off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_begin(
    site: *mut Site,
    ring: u32,
    values: *const u64,
    count: usize,
) -> Token {
    // SAFETY: the module's contract.
    unsafe {
        sampled::call(
            (site.as_ref(), ring),
            values,
            count,
            #[inline(always)]
            |(site, ring), values| fast::begin(site?, ring, values),
            |(site, ring), values| general::begin(site, ring, values),
        )
    }
}

/// Closes a scope, and first any that are still open inside it.
#[unsafe(no_mangle)]
#[expect(clippy::redundant_closure, reason = "it forces the inlining")]
pub unsafe extern "C" fn scopestats_end(token: Token, values: *const u64, count: usize) {
    // SAFETY: the module's contract.
    unsafe {
        sampled::call(
            token,
            values,
            count,
            #[inline(always)]
            |token, values| fast::end(token, values),
            general::end,
        );
    }
}

/// Records a task of the innermost open scope. The site gives only the group of the values; with
/// NULL, that is the scope's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_task(
    site: *mut Site,
    task_id: u64,
    values: *const u64,
    count: usize,
) {
    // SAFETY: the module's contract.
    unsafe {
        sampled::call(
            (site.as_ref(), task_id),
            values,
            count,
            #[inline(always)]
            |(site, id), values| fast::task(site?, id, values),
            |(site, id), values| general::task(site, id, values),
        )
    }
}

/// Adds to the counter that has the site's name.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_count(site: *mut Site, n: u64) {
    // SAFETY: the module's contract.
    count(unsafe { site.as_ref() }, Role::Sum, n);
}

/// Raises the counter that has the site's name to at least `n`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_count_max(site: *mut Site, n: u64) {
    // SAFETY: the module's contract.
    count(unsafe { site.as_ref() }, Role::Max, n);
}

#[inline(always)]
fn count(site: Option<&Site>, role: Role, n: u64) {
    #[cold]
    #[inline(never)]
    fn generally(site: Option<&Site>, role: Role, n: u64) {
        guard::hook(|| general::count(site, role, n));
    }
    let done = site.and_then(|site| fast::count(site, role, n));
    done.unwrap_or_else(|| generally(site, role, n));
}

/// Opens a span. `time_ns` is on `CLOCK_MONOTONIC`, or `SCOPESTATS_NOW`. The site may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_span_begin(
    site: *mut Site,
    id: u64,
    parent_id: u64,
    time_ns: u64,
) {
    // SAFETY: the module's contract.
    guard::hook(|| general::span(unsafe { site.as_ref() }, id, Some(parent_id), time_ns));
}

/// Closes a span, from any thread. The site may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_span_end(site: *mut Site, id: u64, time_ns: u64) {
    // SAFETY: the module's contract.
    guard::hook(|| general::span(unsafe { site.as_ref() }, id, None, time_ns));
}

/// Names the calling thread, unless `name` is NULL. While profiling is on it also sets up the
/// thread's ring, which its first hook would otherwise do.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_thread_attach(name: *const c_char) -> c_int {
    // SAFETY: the module's contract.
    let name = unsafe { pointers::optional_text(name) }.map(|name| name.to_bytes());
    match guard::hook(|| general::attach(name).err()) {
        None => 0,
        Some(why) => guard::status(|_| Err(Error::refused(why))),
    }
}
