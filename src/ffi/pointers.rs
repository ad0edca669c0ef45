//! From the host's pointers to references. Each is sound under the contract in the parent module.

use std::ffi::{CStr, c_char};

use scopestats_model::error::{Error, Result};
use scopestats_os::sanitizers::mark_bytes_written;
use scopestats_recorder::ring::{MAX_ENTRY_VALUES, MAX_TAG};

/// The size itself and one more field. Less than that is a size that the host forgot to set.
const SMALLEST_STRUCTURE: u32 = 8;

pub unsafe fn optional_text<'a>(text: *const c_char) -> Option<&'a CStr> {
    // SAFETY: a string that is not NULL ends in NUL.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) })
}

/// NULL reads as empty.
pub unsafe fn text_or_empty<'a>(text: *const c_char) -> &'a CStr {
    // SAFETY: the contract is the same.
    unsafe { optional_text(text) }.unwrap_or_default()
}

pub unsafe fn text<'a>(text: *const c_char, what: &str) -> Result<&'a CStr> {
    // SAFETY: the contract is the same.
    unsafe { optional_text(text) }.ok_or_else(|| is_null(what))
}

pub fn is_null(what: &str) -> Error {
    Error::refused(format!("{what} is NULL"))
}

/// No more than an entry holds. `None` for NULL with a count.
#[inline(always)]
pub unsafe fn values<'a>(values: *const u64, count: usize) -> Option<&'a [u64]> {
    if values.is_null() {
        return (count == 0).then_some(&[]);
    }
    // SAFETY: the pointer is valid for `count` values, and so for fewer.
    Some(unsafe { std::slice::from_raw_parts(values, count.min(MAX_ENTRY_VALUES)) })
}

/// One byte more than a tag keeps, at most, which shows that it is cut. `None` for NULL with a length.
#[inline(always)]
pub unsafe fn tag<'a>(text: *const c_char, length: usize) -> Option<&'a [u8]> {
    if text.is_null() {
        return (length == 0).then_some(&[]);
    }
    // SAFETY: the pointer is valid for `length` bytes, and so for fewer.
    Some(unsafe { std::slice::from_raw_parts(text.cast(), length.min(MAX_TAG + 1)) })
}

/// Copies as much of `text` as fits, with a NUL, and returns its whole length, as `snprintf` does.
pub unsafe fn copy_out(text: &[u8], buffer: *mut c_char, size: usize) -> usize {
    if !buffer.is_null() && size > 0 {
        let len = text.len().min(size - 1);
        // SAFETY: the buffer is valid for `size` bytes, and is the host's, so apart from `text`.
        unsafe {
            buffer
                .cast::<u8>()
                .copy_from_nonoverlapping(text.as_ptr(), len);
            buffer.add(len).write(0);
        }
        mark_bytes_written(buffer.cast(), len + 1);
    }
    text.len()
}

/// Fills in a structure that starts with its size, which the host has set. A host that was built
/// with an older header gets the fields that it knows. The size then says how much was filled in.
pub unsafe fn fill<T>(place: *mut T, what: &str, value: impl FnOnce() -> Result<T>) -> Result<()> {
    // SAFETY: whatever its version, the structure starts with its size.
    let size = *unsafe { place.cast::<u32>().as_ref() }.ok_or_else(|| is_null(what))?;
    if size < SMALLEST_STRUCTURE {
        return Err(Error::refused(format!(
            "{what}->size is {size}, not sizeof(scopestats_{what})"
        )));
    }
    let (value, filled) = (value()?, size_of::<T>().min(size as usize));
    // SAFETY: both structures have at least that many bytes, and start with their size.
    unsafe {
        (place.cast::<u8>()).copy_from_nonoverlapping((&raw const value).cast(), filled);
        place.cast::<u32>().write(filled as u32);
    }
    mark_bytes_written(place.cast(), filled);
    Ok(())
}
