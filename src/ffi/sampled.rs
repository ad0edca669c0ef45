//! The way into a hook that takes values.
//!
//! The hook's fast form is compiled once for each class of count, in a function of its own. So a
//! call branches on its count once, and saves no register that only another class needs. The
//! functions are `extern "C"`, which never unwinds, so that one can jump to the next.

use super::{guard, pointers};
use scopestats_recorder::record::general;

/// A hook's fast form. `A` is its arguments besides the values.
pub trait Fast<A, T>: Fn(A, &[u64]) -> Option<T> {}
impl<A, T, F: Fn(A, &[u64]) -> Option<T>> Fast<A, T> for F {}

#[inline(always)]
pub unsafe fn call<A: Copy, T: Default>(
    arguments: A,
    values: *const u64,
    count: usize,
    fast: impl Fast<A, T>,
    general: impl Fn(A, &[u64]) -> T,
) -> T {
    // SAFETY: the caller's own arguments.
    unsafe {
        if count != 0 {
            return with_several(arguments, values, count, fast, general);
        }
        attempt(arguments, std::ptr::null(), 0, fast, general)
    }
}

#[inline(never)]
unsafe extern "C" fn with_several<A: Copy, T: Default>(
    arguments: A,
    values: *const u64,
    count: usize,
    fast: impl Fast<A, T>,
    general: impl Fn(A, &[u64]) -> T,
) -> T {
    // SAFETY: the caller's own arguments.
    unsafe {
        if !(4..=8).contains(&count) {
            return with_any(arguments, values, count, fast, general);
        }
        attempt(arguments, values, count, fast, general)
    }
}

#[inline(never)]
unsafe extern "C" fn with_any<A: Copy, T: Default>(
    arguments: A,
    values: *const u64,
    count: usize,
    fast: impl Fast<A, T>,
    general: impl Fn(A, &[u64]) -> T,
) -> T {
    // SAFETY: the caller's own arguments.
    unsafe { attempt(arguments, values, count, fast, general) }
}

#[inline(always)]
unsafe fn attempt<A: Copy, T: Default>(
    arguments: A,
    values: *const u64,
    count: usize,
    fast: impl Fast<A, T>,
    general: impl Fn(A, &[u64]) -> T,
) -> T {
    // SAFETY: the caller's own arguments.
    unsafe {
        let done = match pointers::values(values, count) {
            Some(values) => fast(arguments, values),
            None => None,
        };
        done.unwrap_or_else(|| generally(arguments, values, count, general))
    }
}

/// The record is still made if its values are missing, so that scopes stay paired.
#[cold]
#[inline(never)]
unsafe extern "C" fn generally<A, T: Default>(
    arguments: A,
    values: *const u64,
    count: usize,
    general: impl Fn(A, &[u64]) -> T,
) -> T {
    guard::hook(|| {
        // SAFETY: the caller's own arguments.
        let values = unsafe { pointers::values(values, count) }.unwrap_or_else(|| {
            general::note_bad_argument();
            &[]
        });
        general(arguments, values)
    })
}
