//! How a hook finds the cheapest of its forms that will take the call.
//!
//! Each form is a function of its own, so it saves no register that only a later one needs. They
//! are `extern "C"`, which never unwinds, so that one can jump to the next.

use super::{guard, pointers};
use scopestats_recorder::record::general;

/// A hook that takes values.
pub trait Hook {
    /// Those besides the values.
    type Arguments: Copy;
    type Output: Default;

    fn fast<const CALLS: bool>(arguments: Self::Arguments, values: &[u64]) -> Option<Self::Output>;
    fn general(arguments: Self::Arguments, values: &[u64]) -> Self::Output;
}

/// The form without calls is compiled once for each class of count, so it branches on that once.
#[inline(always)]
pub unsafe fn call<H: Hook>(
    arguments: H::Arguments,
    values: *const u64,
    count: usize,
) -> H::Output {
    // SAFETY: the caller's own arguments.
    unsafe {
        if count != 0 {
            return with_several::<H>(arguments, values, count);
        }
        without_calls::<H>(arguments, std::ptr::null(), 0)
    }
}

#[inline(never)]
unsafe extern "C" fn with_several<H: Hook>(
    arguments: H::Arguments,
    values: *const u64,
    count: usize,
) -> H::Output {
    // SAFETY: the caller's own arguments.
    unsafe {
        if !(4..=8).contains(&count) {
            return with_any::<H>(arguments, values, count);
        }
        without_calls::<H>(arguments, values, count)
    }
}

#[inline(never)]
unsafe extern "C" fn with_any<H: Hook>(
    arguments: H::Arguments,
    values: *const u64,
    count: usize,
) -> H::Output {
    // SAFETY: the caller's own arguments.
    unsafe { without_calls::<H>(arguments, values, count) }
}

#[inline(always)]
unsafe fn without_calls<H: Hook>(
    arguments: H::Arguments,
    values: *const u64,
    count: usize,
) -> H::Output {
    // SAFETY: the caller's own arguments.
    unsafe {
        match attempt::<H, false>(arguments, values, count) {
            Some(output) => output,
            None => calling::<H>(arguments, values, count),
        }
    }
}

#[inline(never)]
unsafe extern "C" fn calling<H: Hook>(
    arguments: H::Arguments,
    values: *const u64,
    count: usize,
) -> H::Output {
    // SAFETY: the caller's own arguments.
    unsafe { with_calls::<H>(arguments, values, count) }
}

/// For a call that the form without calls has declined.
#[inline(always)]
pub unsafe fn with_calls<H: Hook>(
    arguments: H::Arguments,
    values: *const u64,
    count: usize,
) -> H::Output {
    // SAFETY: the caller's own arguments.
    unsafe {
        let done = match count {
            0 => H::fast::<true>(arguments, &[]),
            _ => attempt::<H, true>(arguments, values, count),
        };
        done.unwrap_or_else(|| generally::<H>(arguments, values, count))
    }
}

#[inline(always)]
unsafe fn attempt<H: Hook, const CALLS: bool>(
    arguments: H::Arguments,
    values: *const u64,
    count: usize,
) -> Option<H::Output> {
    // SAFETY: the caller's own arguments.
    H::fast::<CALLS>(arguments, unsafe { pointers::values(values, count) }?)
}

/// The record is still made if its values are missing, so that scopes stay paired.
#[cold]
#[inline(never)]
unsafe extern "C" fn generally<H: Hook>(
    arguments: H::Arguments,
    values: *const u64,
    count: usize,
) -> H::Output {
    guard::hook(|| {
        // SAFETY: the caller's own arguments.
        let values = unsafe { pointers::values(values, count) }.unwrap_or_else(|| {
            general::note_bad_argument();
            &[]
        });
        H::general(arguments, values)
    })
}
