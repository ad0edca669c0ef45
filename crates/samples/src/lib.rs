//! The kernel that makes histograms of given samples.
//!
//! The `input` comes from a host's arrays, or from a `field` of a trace. `binning` hands it in batches
//! to `cpu` or `gpu`, which fill the `counts`.

mod binning;
mod counts;
mod cpu;
pub mod field;
mod gpu;
mod input;

pub use binning::bin;
pub use input::Samples;
