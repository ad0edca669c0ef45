//! The summary of this process's own run.

use std::ffi::{CStr, c_char, c_int};

use super::{guard, pointers};
use scopestats_model::error::Result;
use scopestats_os as os;
use scopestats_recorder::abi::Timing;
use scopestats_recorder::session;
use scopestats_recorder::snapshot::Snapshot;

/// A run's figures at one moment. Any number of threads may read one.
pub struct Summary(Snapshot);

/// Flushes, and copies the figures since the run's start or the last reset. After a stop it gives
/// those of the run that ended. NULL on failure. Free it with `scopestats_summary_free`.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_summary_take() -> *mut Summary {
    guard::call(|inside| Ok(Box::into_raw(Box::new(Summary(session::snapshot(inside)?)))))
        .unwrap_or_default()
}

/// Starts the figures of later summaries afresh. The trace keeps all. 0 while profiling is off.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_summary_reset() -> c_int {
    guard::status(session::reset_summary)
}

/// NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_summary_free(summary: *mut Summary) {
    // SAFETY: the module's contract.
    unsafe { guard::free(summary) };
}

/// Fills in `timing` for the scopes and spans with this name. Fails if none has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_summary_scope(
    summary: *const Summary,
    name: *const c_char,
    timing: *mut Timing,
) -> c_int {
    // SAFETY: the module's contract.
    guard::status(|_| unsafe {
        pointers::fill(timing, "timing", || {
            snapshot(summary)?.timing(&named(name, "name")?)
        })
    })
}

/// Fills in `timing` for each name in turn, by falling total time. Fails once `index` is past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_summary_scope_at(
    summary: *const Summary,
    index: usize,
    timing: *mut Timing,
) -> c_int {
    // SAFETY: the module's contract.
    guard::status(|_| unsafe {
        pointers::fill(timing, "timing", || snapshot(summary)?.timing_at(index))
    })
}

/// Fails if the run has no such counter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_summary_counter(
    summary: *const Summary,
    name: *const c_char,
    value: *mut u64,
) -> c_int {
    // SAFETY: the module's contract.
    guard::status(|_| unsafe { store(value, snapshot(summary)?.counter(&named(name, "name")?)?) })
}

/// The most of a resource that any record had in use. `ring` is 0 for a level.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_summary_peak(
    summary: *const Summary,
    resource: *const c_char,
    ring: u32,
    value: *mut u64,
) -> c_int {
    // SAFETY: the module's contract.
    guard::status(|_| unsafe {
        store(
            value,
            snapshot(summary)?.peak(&named(resource, "resource")?, ring)?,
        )
    })
}

/// Copies the tables of `scopestats summary` as `snprintf` would, and returns their length.
/// `view` names one view, or is NULL for the whole. 0 on failure, as for an unavailable view.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_summary_text(
    summary: *const Summary,
    view: *const c_char,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    // SAFETY: the module's contract.
    unsafe { render(Snapshot::text, summary, view, buffer, size) }
}

/// Copies the output of `scopestats summary --json` as `snprintf` would, and returns its length.
/// `view` names one view, or is NULL for the whole. An unavailable view gives its reason.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_summary_json(
    summary: *const Summary,
    view: *const c_char,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    // SAFETY: the module's contract.
    unsafe { render(Snapshot::json, summary, view, buffer, size) }
}

unsafe fn render(
    form: fn(&Snapshot, Option<&str>) -> Result<Vec<u8>>,
    summary: *const Summary,
    view: *const c_char,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    // SAFETY: the contract is the same.
    let text = guard::call(|_| unsafe {
        form(
            snapshot(summary)?,
            pointers::optional_text(view)
                .map(CStr::to_string_lossy)
                .as_deref(),
        )
    });
    // SAFETY: the contract is the same.
    unsafe { pointers::copy_out(&text.unwrap_or_default(), buffer, size) }
}

unsafe fn snapshot<'a>(summary: *const Summary) -> Result<&'a Snapshot> {
    // SAFETY: the contract is the same.
    Ok(&unsafe { summary.as_ref() }
        .ok_or_else(|| pointers::is_null("summary"))?
        .0)
}

unsafe fn named(name: *const c_char, what: &str) -> Result<String> {
    // SAFETY: the contract is the same.
    Ok(unsafe { pointers::text(name, what) }?
        .to_string_lossy()
        .into_owned())
}

unsafe fn store(place: *mut u64, value: u64) -> Result<()> {
    if place.is_null() {
        return Err(pointers::is_null("value"));
    }
    // SAFETY: the contract is the same.
    unsafe { place.write(value) };
    os::sanitizers::mark_bytes_written(place.cast(), size_of::<u64>());
    Ok(())
}
