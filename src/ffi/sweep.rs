//! Histogram sweeps. They run on the calling thread, which keeps its signals and its hooks.

use std::ffi::{CString, OsStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{ptr, slice};

use super::{guard, pointers};
use crate::sweep::{FrameCallback, Handle};
use scopestats_compute::options::MAX_TRIALS;
use scopestats_compute::{self as sweep, Scale};
use scopestats_model::error::{Error, Result};
use scopestats_samples::Samples;

/// A sweep's settings and its last result. A library of the recorder alone has no sweeps.
pub struct Sweep(Handle);

/// One metric's histogram in one frame. It and its arrays last until the callback returns.
#[repr(C)]
pub struct SweepFrame {
    /// `sizeof(scopestats_sweep_frame)` in the library, which may append members.
    pub size: u32,
    /// Counted from 0, in the order of the model.
    pub metric: u32,
    pub name: *const c_char,
    /// For a surface, the cell: `y * grid + x`.
    pub frame: u64,
    pub time: f64,
    /// The runs or samples behind this delivery.
    pub runs: u64,
    /// Of the whole sweep, from 0 to 1. It never falls.
    pub progress: f64,
    pub count: u64,
    pub mean: f64,
    /// Bin i starts at `lo + i * stride`. The stride of log bins is 0.
    pub lo: f64,
    pub stride: f64,
    /// For samples, exactly where each bin starts. NULL for a model.
    pub edges: *const u64,
    pub bins: *const u64,
    pub bin_count: usize,
}

/// Takes a frame, which supersedes its earlier deliveries. Anything but 0 cancels the sweep.
/// It must return: no throw, `longjmp` or `fork`.
pub type SweepCallback =
    Option<unsafe extern "C" fn(context: *mut c_void, frame: *const SweepFrame) -> c_int>;

/// NULL on failure. Free it with `scopestats_sweep_free`.
#[unsafe(no_mangle)]
pub extern "C" fn scopestats_sweep_new() -> *mut Sweep {
    guard::open(|| Ok(Box::into_raw(Box::new(Sweep(Handle::default()))))).unwrap_or_default()
}

/// NULL is allowed. The sweep must not be running.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_sweep_free(sweep: *mut Sweep) {
    if !sweep.is_null() {
        // SAFETY: it came from `scopestats_sweep_new`, and the host is done with it.
        drop(unsafe { Box::from_raw(sweep) });
    }
}

/// The keys are flags of the command line without their dashes, such as runs, seed, range, backend,
/// bins and sizes. docs/sweeps.md lists them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_sweep_set(
    sweep: *mut Sweep,
    key: *const c_char,
    value: *const c_char,
) -> c_int {
    // SAFETY: the module's contract.
    status(|| unsafe { handle(sweep)?.set(&text(key, "key")?, &text(value, "value")?) })
}

/// Sets the number of runs, and gives parameter `names[p]` of run r the value
/// `values[r * name_count + p]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_sweep_set_values(
    sweep: *mut Sweep,
    names: *const *const c_char,
    name_count: usize,
    values: *const f64,
    runs: usize,
) -> c_int {
    status(|| {
        let count = (name_count.checked_mul(runs))
            .filter(|&count| (1..=MAX_TRIALS).contains(&(count as u64)))
            .ok_or_else(|| {
                Error::refused(format!("name_count * runs must be from 1 to {MAX_TRIALS}"))
            })?;
        // SAFETY: the module's contract.
        unsafe {
            let names = array(names, name_count, "names")?.iter();
            let names: Result<Vec<_>> = names.map(|&name| text(name, "a name")).collect();
            handle(sweep)?.set_values(&names?, array(values, count, "values")?)
        }
    })
}

/// Simulates the model whose text is `model`, and returns when that is done or cancelled. The text
/// is TOML, or Petrinaut's JSON or YAML.
/// `callback`, which may be NULL, is called on this thread.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_sweep_model(
    sweep: *mut Sweep,
    model: *const c_char,
    callback: SweepCallback,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    status(|| unsafe {
        let (handle, model) = (handle(sweep)?, text(model, "model")?);
        listen(callback, context, false, |it| handle.simulate(&model, it))
    })
}

/// Makes histograms of `count` samples: `values[i]` is counted in frame `frames[i]`. It returns and
/// calls `callback` as `scopestats_sweep_model` does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_sweep_samples(
    sweep: *mut Sweep,
    frames: *const u32,
    values: *const u64,
    count: usize,
    callback: SweepCallback,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    status(|| unsafe {
        let handle = handle(sweep)?;
        let samples = Samples {
            frames: array(frames, count, "frames")?,
            values: array(values, count, "values")?,
        };
        listen(callback, context, true, |it| handle.bin(samples, it))
    })
}

/// Does what `scopestats capacity` does for the file or folder `run`. It returns and calls
/// `callback` as `scopestats_sweep_model` does. With the setting `risk`, frames are
/// named `RESOURCE:RING:deadlock`, `stalls` and `stalled_ns`, and each one's number is a size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_sweep_capacity(
    sweep: *mut Sweep,
    run: *const c_char,
    callback: SweepCallback,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the module's contract.
    status(|| unsafe {
        let (handle, run) = (handle(sweep)?, pointers::text(run, "run")?);
        let run = Path::new(OsStr::from_bytes(run.to_bytes()));
        listen(callback, context, false, |it| handle.size_rings(run, it))
    })
}

/// Ends the running sweep soon, or else the next one, with a partial result. Any thread or signal
/// handler may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_sweep_cancel(sweep: *mut Sweep) {
    // SAFETY: the module's contract.
    if let Some(sweep) = unsafe { sweep.as_ref() } {
        sweep.0.cancel();
    }
}

/// Copies the last result as `snprintf` would, in the form of the command's `--json`, and returns
/// its length. 0 on failure.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scopestats_sweep_json(
    sweep: *const Sweep,
    buffer: *mut c_char,
    size: usize,
) -> usize {
    // SAFETY: the module's contract.
    unsafe {
        let json = guard::open(|| handle(sweep)?.json());
        pointers::copy_out(&json.unwrap_or_default(), buffer, size)
    }
}

fn status(body: impl FnOnce() -> Result<()>) -> c_int {
    guard::open(body).map_or(-1, |()| 0)
}

unsafe fn handle<'a>(sweep: *const Sweep) -> Result<&'a Handle> {
    // SAFETY: the contract is the same.
    let sweep = unsafe { sweep.as_ref() };
    Ok(&sweep.ok_or_else(|| pointers::is_null("sweep"))?.0)
}

unsafe fn text(text: *const c_char, what: &str) -> Result<String> {
    // SAFETY: the contract is the same.
    Ok(unsafe { pointers::text(text, what) }?
        .to_string_lossy()
        .into_owned())
}

unsafe fn array<'a, T>(first: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    match count {
        0 => Ok(&[]),
        _ if first.is_null() => Err(pointers::is_null(what)),
        // SAFETY: the pointer is valid for `count` items.
        _ => Ok(unsafe { slice::from_raw_parts(first, count) }),
    }
}

/// Gives `run` the host's callback in the engine's terms.
unsafe fn listen(
    callback: SweepCallback,
    context: *mut c_void,
    has_edges: bool,
    run: impl FnOnce(Option<FrameCallback>) -> Result<()>,
) -> Result<()> {
    let Some(callback) = callback else {
        return run(None);
    };
    let mut edges = Vec::new();
    run(Some(&mut |frame: sweep::Frame<'_>, runs, progress| {
        let histogram = frame.histogram;
        let name = CString::new(frame.name.replace('\0', "\\0")).unwrap_or_default();
        if has_edges {
            edges.clear();
            edges.extend((0..histogram.bins.len()).map(|index| histogram.edge(index) as u64));
        }
        let bins = histogram.bins.array();
        let frame = SweepFrame {
            size: size_of::<SweepFrame>() as u32,
            metric: frame.metric as u32,
            name: name.as_ptr(),
            frame: frame.index as u64,
            time: frame.time,
            runs,
            progress,
            count: histogram.count(),
            mean: frame.mean(),
            lo: frame.value(histogram.edge(0)),
            stride: match histogram.scale {
                Scale::Linear { shift } => frame.value(1 << shift),
                Scale::Log { .. } => 0.0,
            },
            edges: if has_edges {
                edges.as_ptr()
            } else {
                ptr::null()
            },
            bins: bins.as_ptr(),
            bin_count: bins.len(),
        };
        // SAFETY: the host vouches for its callback and context, and the frame outlives the call.
        unsafe { callback(context, &frame) == 0 }
    }))
}
