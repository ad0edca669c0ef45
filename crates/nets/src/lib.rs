//! Stochastic Petri nets: their files, and the sweeps that simulate them.
//!
//! - `read` makes a `model` of a file. `kernel` lowers that to a typed program and runs it on either back end.
//! - `sweep` is the way in. It runs the kernel once, or through `surface` for each cell of a grid.
//! - `refiner` does a sweep in batches, for a page that shows it as it grows.
//! - `shards` joins the results of a sweep that was split among processes.

mod kernel;
mod model;
mod read;
mod refiner;
mod shards;
#[cfg(test)]
#[path = "../../../tests/common/skip.rs"]
mod skip;
mod surface;
mod sweep;

pub use model::Model;
pub use refiner::{Refined, Refiner};
pub use shards::{Merger, SavedShard};
pub use surface::Mapper;
pub use sweep::simulate;
