//! Histogram sweeps: many runs or samples go in, and one histogram for each frame and metric
//! streams out.
//!
//! A kernel (in the crates `nets`, `samples` and `capacity`) has a form for the processor and one in WGSL, which give
//! the same result. `backend` chooses between them; `cores` and `device` are all that they know of
//! either.

pub mod backend;
pub mod cores;
pub mod device;
pub mod histogram;
pub mod options;
pub mod outcome;
pub mod random;
pub mod shards;

#[cfg(test)]
#[path = "../../../tests/common/skip.rs"]
mod skip;

pub use histogram::{Histogram, Scale};
pub use options::Options;
pub use outcome::{Bias, Frame, Outcome};

use scopestats_model::error::{Error, Result};

/// The most that a sweep's histograms, or the arrays that it copies, may take.
const MEMORY_LIMIT: u64 = 2 << 30;

pub fn check_memory(bytes: u64, advice: &str) -> Result<()> {
    if bytes <= MEMORY_LIMIT {
        return Ok(());
    }
    Err(Error::refused(format!(
        "the sweep needs more than the memory limit of {} GiB; {advice}",
        MEMORY_LIMIT >> 30
    )))
}

/// The next number of runs at which a result is worth showing.
pub fn next_rung(done: u64) -> u64 {
    let decades = (2..19).flat_map(|power| [10u64.pow(power), 5 * 10u64.pow(power)]);
    ([8, 25].into_iter().chain(decades).find(|&rung| rung > done)).unwrap_or(u64::MAX)
}

/// Follows a sweep, on the thread that started it.
pub trait Watcher {
    /// Asked between short pieces of work. `done` rises from 0 to 1.
    fn should_go_on(&mut self, done: f64) -> bool;

    /// Frames cost a copy each, so they are made only if this is true.
    fn wants_frames(&self) -> bool {
        false
    }

    /// `frame` covers `runs` runs or samples, and supersedes its earlier deliveries.
    fn frame(&mut self, _frame: Frame<'_>, _runs: u64, _done: f64) {}
}

pub struct Unwatched;

impl Watcher for Unwatched {
    fn should_go_on(&mut self, _: f64) -> bool {
        true
    }
}
