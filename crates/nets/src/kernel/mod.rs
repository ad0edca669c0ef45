//! The kernel that simulates a model.
//!
//! - `program` lowers a model, and `plan` settles its parameters. `draws` has its randomness.
//! - `schedule` cuts the work into pieces for a `tile`, which `cpu` and `gpu` implement. The GPU's
//!   shader comes from `wgsl`, with the program compiled in or as `bytecode`.
//! - `bias` finds the rates that are too high for the model's `dt`.

pub mod bias;
mod bytecode;
mod cpu;
mod draws;
mod gpu;
mod plan;
mod program;
mod schedule;
mod tile;
mod wgsl;

pub use plan::{Plan, sources};
pub use schedule::run;
