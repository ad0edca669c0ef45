//! Traces with a JSON object on each line: this project's, and simpler's from version 4 on.
//!
//! `pipeline` cuts the text into chunks, which its threads parse into a `batch` each, by `fast`
//! where that can and by `general` where not. `runs` takes the batches in order.

mod batch;
mod fast;
mod general;
mod layout;
mod pipeline;
mod runs;

use std::sync::atomic::Ordering;

use crate::error::{Error, Problem};
use crate::input::Input;
use crate::visitor::Visitor;
use scopestats_model::Catalog;

/// Streams `input` into `visitor`. `progress` hears how many of the input's bytes have been read.
pub fn read(
    input: &Input,
    catalog: &mut Catalog,
    visitor: &mut impl Visitor,
    mut progress: impl FnMut(u64),
) -> Result<(), Error> {
    let (text, bytes_read) = input.open().map_err(|problem| problem.of(&input.name))?;
    let mut runs = runs::Runs::new(input, catalog, visitor);
    let batches = pipeline::Batches::start(text).map_err(|e| Problem::Io(e).of(&input.name))?;
    while let Some(mut batch) = batches.next() {
        runs.take(&mut batch)?;
        batches.recycle(batch);
        progress(bytes_read.load(Ordering::Relaxed));
    }
    runs.finish()
}
