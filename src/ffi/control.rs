//! Starting, stopping and asking about a run.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::ptr;

use super::{guard, last_error, pointers};
use scopestats_model::error::{Error, ErrorCode, Result};
use scopestats_recorder::abi::Stats;
use scopestats_recorder::config::{self, Options};
use scopestats_recorder::session;

/// Options for a host that has no `argv`.
pub struct Config(Options);

/// Reads the environment, then the flags, and starts profiling if they ask for it. It removes its
/// own flags from `argv`, even when it fails. With NULL for both it reads the environment alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_init(argc: *mut c_int, argv: *mut *mut c_char) -> c_int {
    guard::status(|inside| {
        // SAFETY: the module's contract.
        let options = match (unsafe { argc.as_mut() }, argv.is_null()) {
            (None | Some(0), true) | (Some(0), false) => Options::default(),
            (None, false) => return Err(pointers::is_null("argc")),
            (Some(_), true) => return Err(pointers::is_null("argv")),
            // SAFETY: `argv` holds `argc` strings.
            (Some(argc), false) => unsafe { take_flags(argc, argv) }?,
        };
        session::start(&options, inside)
    })
}

unsafe fn take_flags(argc: &mut c_int, argv: *mut *mut c_char) -> Result<Options> {
    let count = usize::try_from(*argc).map_err(|_| Error::refused(format!("argc is {argc}")))?;
    // SAFETY: `argv` holds `argc` pointers, and nothing else uses it during the call.
    let argv = unsafe { std::slice::from_raw_parts_mut(argv, count) };
    // SAFETY: each is NULL or a string.
    let words = argv
        .iter()
        .map(|&word| unsafe { pointers::text(word, "an entry of argv") });
    let words = words
        .map(|word| word.map(as_os_str))
        .collect::<Result<Vec<_>>>()?;
    let (kept, options) = config::take_flags(&words);
    if kept.len() < count {
        for (to, &from) in kept.iter().enumerate() {
            argv[to] = argv[from];
        }
        argv[kept.len()] = ptr::null_mut();
        *argc = kept.len() as c_int;
    }
    options
}

/// Reads the environment, then `config`, and starts profiling.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_init_config(config: *const Config) -> c_int {
    // SAFETY: the module's contract.
    let config = unsafe { config.as_ref() };
    guard::status(|inside| {
        session::start(
            &config.ok_or_else(|| pointers::is_null("config"))?.0,
            inside,
        )
    })
}

/// Private, for the Python package. What the environment asks for: 0 for no run,
/// `SCOPESTATS_BASIC` or `SCOPESTATS_ADVANCED`. -1 if a variable is wrong.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_env_level_() -> c_int {
    guard::call(|_| session::environment_level()).map_or(-1, |level| level as c_int)
}

/// A configuration with nothing set. Free it with `scopestats_config_free`.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_config_new() -> *mut Config {
    let mut options = Options::default();
    options.turn_on();
    guard::call(|_| Ok(Box::into_raw(Box::new(Config(options))))).unwrap_or_default()
}

/// Sets an option. The key is "filter", or a flag's name without `--scope-stats-`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_config_set(
    config: *mut Config,
    key: *const c_char,
    value: *const c_char,
) -> c_int {
    guard::status(|_| {
        // SAFETY: the module's contract.
        let (config, key, value) = unsafe {
            let config = config.as_mut().ok_or_else(|| pointers::is_null("config"))?;
            (
                config,
                pointers::text(key, "key")?,
                pointers::text(value, "value")?,
            )
        };
        let key = key.to_string_lossy();
        config.0.set(&key, as_os_str(value), &key)
    })
}

/// NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_config_free(config: *mut Config) {
    // SAFETY: the module's contract.
    unsafe { guard::free(config) };
}

/// Returns once all that any thread has recorded is in the file.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_flush() -> c_int {
    guard::status(session::flush)
}

/// Finishes the file and turns profiling off, as exit also does. 0 if it is off already.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_stop() -> c_int {
    guard::status(session::stop)
}

/// Marks the run as fatal; the first reason stands, and may be NULL. Async-signal-safe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_fatal(reason: *const c_char) {
    // SAFETY: the module's contract.
    guard::hook(|| session::fatal(unsafe { pointers::text_or_empty(reason) }.to_bytes()));
}

/// In flight mode, has the history written, and does not wait for that. The reason may be NULL.
/// Async-signal-safe.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_trigger(reason: *const c_char) {
    // SAFETY: the module's contract.
    guard::hook(|| session::trigger(unsafe { pointers::text_or_empty(reason) }.to_bytes()));
}

/// Why this thread's last failed call failed, or "". It stays valid until the next one fails.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_last_error() -> *const c_char {
    session::note_error_read();
    last_error::get()
}

/// The kind of the failure that `scopestats_last_error` describes.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_last_error_code() -> ErrorCode {
    last_error::code()
}

/// The library's version, such as "1.2.3".
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Fills in `stats`, whose `size` the caller has set. Fails while profiling is off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_get_stats(stats: *mut Stats) -> c_int {
    // SAFETY: the module's contract.
    guard::status(|inside| unsafe { pointers::fill(stats, "stats", || session::stats(inside)) })
}

/// Copies the trace's path as `snprintf` would, and returns its length: 0 while profiling is off.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_get_path(buffer: *mut c_char, size: usize) -> usize {
    let copy = |inside: &_| {
        let path = session::trace_path(inside).unwrap_or_default();
        // SAFETY: the module's contract.
        Ok(unsafe { pointers::copy_out(path.as_os_str().as_bytes(), buffer, size) })
    };
    guard::call(copy).unwrap_or(0)
}

fn as_os_str(text: &CStr) -> &OsStr {
    OsStr::from_bytes(text.to_bytes())
}
