//! The kernel that makes histograms of given samples.
//!
//! The `input` comes from a host's arrays, or from a `field` of a trace. `binning` hands it in batches
//! to `cpu` or `gpu`, which fill the `counts`. A trace's samples also get exact `quantiles`.

mod binning;
mod counts;
mod cpu;
pub mod field;
mod gpu;
mod input;
mod quantiles;

pub use binning::bin;
pub use input::Samples;
pub use quantiles::{QUANTILES, Quantiles};
