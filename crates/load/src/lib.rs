//! Reads a command's inputs into what it needs, and warns of all that could not be read.
//!
//! All that the command does for each record is compiled here, since the commands' own crate is
//! barely optimised.

mod advisor;
mod drawing;
pub mod export;
mod inputs;
mod loader;
pub mod model_file;
mod range;
pub mod saved_totals;
mod warnings;

pub use drawing::{Drawing, Drawn};
pub use inputs::{inputs, refuse_to_overwrite};
pub use loader::{Loader, job};
pub use range::{Bound, NO_RECORDS_TO_CHOOSE, Range, bound, refuse_selections};
pub use warnings::warn_of_missing_ranks;

use std::path::PathBuf;

use scopestats_analysis::{Accumulator, Job};
use scopestats_capacity::Allocations;
use scopestats_model::Catalog;
use scopestats_model::error::Failure;
use scopestats_reader::{Error, Input};
use scopestats_samples::field::Field;

/// The totals of all that the RUN arguments hold.
pub fn whole(runs: &[PathBuf]) -> Result<(Job, Catalog), Failure> {
    let mut catalog = Catalog::default();
    let job = job(&inputs(runs)?, &mut catalog, &Accumulator::default)?;
    Ok((job, catalog))
}

/// Fills `allocations` with what the runs allocated.
pub fn allocations(inputs: &[Input], allocations: &mut Allocations) -> Result<Catalog, Error> {
    let mut catalog = Catalog::default();
    inputs::stream(inputs, &mut catalog, allocations)?;
    (allocations.recordings.iter()).for_each(|it| warnings::warn_of_losses(&it.run));
    warn_of_missing_ranks(allocations.recordings.iter().map(|it| &it.run));
    Ok(catalog)
}

/// Fills `field` with its samples.
pub fn samples(inputs: &[Input], field: &mut Field) -> Result<Catalog, Error> {
    let mut catalog = Catalog::default();
    inputs::stream(inputs, &mut catalog, field)?;
    field
        .runs
        .iter()
        .for_each(warnings::warn_of_missing_samples);
    Ok(catalog)
}
