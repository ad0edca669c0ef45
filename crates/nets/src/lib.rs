//! Stochastic nets: their files, and the sweeps that simulate them.

mod kernel;
mod model;
#[cfg(test)]
#[path = "../../../tests/common/skip.rs"]
mod skip;
mod surface;

pub use kernel::simulate;
pub use model::Model;
