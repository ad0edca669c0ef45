//! What every sweep needs, whatever it computes. Many trials or samples go in, and one histogram for
//! each frame and metric streams out.
//!
//! A kernel has a form for the processor and one in WGSL, which give the same result. The kernels are
//! in the crates `nets`, `samples` and `capacity`.
//!
//! - `cores` offers threads and vectors, and `device` the GPU. `backend` chooses between them, and
//!   falls back to the processor after a `fault`.
//! - `options` go in, a `watcher` follows the work, and an `outcome` made of `histogram`s comes out.
//! - `check` runs both back ends, and gives the `distance` between their outcomes.
//! - `random` gives each trial its own stream, and `memory` bounds what a sweep allocates.

pub mod backend;
mod bins;
pub mod check;
pub mod cores;
pub mod device;
pub mod distance;
mod fault;
pub mod histogram;
mod memory;
pub mod options;
pub mod outcome;
pub mod random;
#[cfg(test)]
#[path = "../../../tests/common/skip.rs"]
mod skip;
mod watcher;

pub use bins::Bins;
pub use fault::Fault;
pub use histogram::{Histogram, Scale};
pub use memory::check_memory;
pub use options::Options;
pub use outcome::{Bias, Frame, Outcome};
pub use watcher::{Subtask, Unwatched, Watcher, next_checkpoint};
