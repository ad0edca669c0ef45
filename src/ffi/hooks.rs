//! The hooks. Each tries its fast forms, which can't panic, and else jumps to a guarded general one.

use std::ffi::{CStr, c_char, c_int};
use std::marker::PhantomData;

#[cfg(not(target_arch = "x86_64"))]
use super::forms::call as after_assembly;
#[cfg(target_arch = "x86_64")]
use super::forms::with_calls as after_assembly;
use super::forms::{self, Hook};
use super::{guard, pointers};
use scopestats_model::error::Error;
use scopestats_recorder::abi::{Site, Token};
use scopestats_recorder::record::{fast, general, tags};
use scopestats_recorder::ring::catalog::Role;

/// On x86-64 a scope's first form is assembly, which jumps to the function if it declines.
#[cfg(target_arch = "x86_64")]
macro_rules! first_form {
    ($assembly:ident, $function:ident $arguments:tt) => {
        scopestats_recorder::$assembly!($function)
    };
}

#[cfg(not(target_arch = "x86_64"))]
macro_rules! first_form {
    ($assembly:ident, $function:ident $arguments:tt) => {
        // SAFETY: the module's contract.
        unsafe { $function $arguments }
    };
}

/// Opens a scope. Returns the token that `scopestats_end` takes, or 0 while profiling is off.
#[unsafe(no_mangle)]
#[cfg_attr(target_arch = "x86_64", unsafe(naked))]
pub unsafe extern "C" fn scopestats_begin(
    site: *mut Site,
    ring: u32,
    values: *const u64,
    count: usize,
) -> Token {
    first_form!(begin_asm, begin(site, ring, values, count))
}

/// Closes a scope, and first any that are still open inside it.
#[unsafe(no_mangle)]
#[cfg_attr(target_arch = "x86_64", unsafe(naked))]
pub unsafe extern "C" fn scopestats_end(token: Token, values: *const u64, count: usize) {
    first_form!(end_asm, end(token, values, count))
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
    unsafe { forms::call::<Task>((site.as_ref(), task_id), values, count) }
}

/// Puts text on the innermost open scope, in place of any that it has. The first 128 bytes are kept.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_tag(text: *const c_char, length: usize) {
    #[cold]
    #[inline(never)]
    fn declined(text: Option<&[u8]>) {
        guard::hook(|| tags::general(text));
    }
    // SAFETY: the module's contract.
    let text = unsafe { pointers::tag(text, length) };
    text.and_then(tags::fast).unwrap_or_else(|| declined(text));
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
    fn declined(site: Option<&Site>, role: Role, n: u64) {
        let done = site.and_then(|site| fast::count::<true>(site, role, n));
        done.unwrap_or_else(|| guard::hook(|| general::count(site, role, n)));
    }
    let done = site.and_then(|site| fast::count::<false>(site, role, n));
    done.unwrap_or_else(|| declined(site, role, n));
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
    attach(unsafe { pointers::optional_text(name) }, true)
}

/// Private, for the Python package and `scopestats run`. As `scopestats_thread_attach`, but the ring
/// takes its memory only as the thread fills it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_thread_name_(name: *const c_char) -> c_int {
    // SAFETY: the module's contract.
    attach(unsafe { pointers::optional_text(name) }, false)
}

fn attach(name: Option<&CStr>, prefault: bool) -> c_int {
    match guard::hook(|| general::attach(name.map(CStr::to_bytes), prefault).err()) {
        None => 0,
        Some((code, why)) => guard::status(|_| Err(Error::Refused(code, why.into()))),
    }
}

#[inline]
unsafe extern "C" fn begin(site: *mut Site, ring: u32, values: *const u64, count: usize) -> Token {
    // SAFETY: the module's contract.
    unsafe { after_assembly::<Begin>((site.as_ref(), ring), values, count) }
}

#[inline]
unsafe extern "C" fn end(token: Token, values: *const u64, count: usize) {
    // SAFETY: the module's contract.
    unsafe { after_assembly::<End>(token, values, count) }
}

struct Begin<'a>(PhantomData<&'a Site>);
struct End;
struct Task<'a>(PhantomData<&'a Site>);

impl<'a> Hook for Begin<'a> {
    type Arguments = (Option<&'a Site>, u32);
    type Output = Token;

    #[inline(always)]
    fn fast<const CALLS: bool>((site, ring): Self::Arguments, values: &[u64]) -> Option<Token> {
        fast::begin::<CALLS>(site?, ring, values)
    }

    fn general((site, ring): Self::Arguments, values: &[u64]) -> Token {
        general::begin(site, ring, values)
    }
}

impl Hook for End {
    type Arguments = Token;
    type Output = ();

    #[inline(always)]
    fn fast<const CALLS: bool>(token: Token, values: &[u64]) -> Option<()> {
        fast::end::<CALLS>(token, values)
    }

    fn general(token: Token, values: &[u64]) {
        general::end(token, values);
    }
}

impl<'a> Hook for Task<'a> {
    type Arguments = (Option<&'a Site>, u64);
    type Output = ();

    #[inline(always)]
    fn fast<const CALLS: bool>((site, id): Self::Arguments, values: &[u64]) -> Option<()> {
        fast::task::<CALLS>(site?, id, values)
    }

    fn general((site, id): Self::Arguments, values: &[u64]) {
        general::task(site, id, values);
    }
}
