//! The kernel that simulates a model.
//!
//! - `lower` makes a `program` of a model, `plan` settles its parameters, and `start` gives a trial's
//!   first state. `draws` has its randomness, and `sizes` the room that its tokens need.
//! - `schedule` cuts the work into pieces for a `tile`, which `cpu` and `gpu` implement.
//! - `bias` finds the rates that are too high for the model's `dt`.

pub mod bias;
mod cpu;
mod draws;
mod gpu;
mod lower;
mod plan;
mod program;
mod registers;
mod schedule;
mod sizes;
mod start;
#[cfg(test)]
mod tests;
mod tile;

pub use plan::{Plan, sources};
pub use schedule::{empty_outcome, resume, run};
