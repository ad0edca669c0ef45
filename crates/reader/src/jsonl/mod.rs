//! Traces with a JSON object on each line: this project's, and simpler's from version 4 on.
//!
//! `chunks` cuts the stream, and the threads of `pipeline` parse each into a `batch`, by `fast`
//! where that can and by `general` where not. `runs` takes the batches in order.

mod again;
pub(crate) mod batch;
mod chunks;
mod fast;
pub(crate) mod general;
mod layout;
mod lines;
mod pipeline;
mod runs;
mod tail;

use std::sync::atomic::Ordering;

pub use self::again::read_again;
pub use self::lines::{Line, read_lines};
pub use self::tail::{Reached, Tail};
use crate::error::{Error, Problem};
use crate::input::Input;
use crate::visitor::Visitor;
use scopestats_model::Catalog;

/// Streams `input` into `visitor`. `progress` hears how many of the input's bytes have been read.
pub fn read(
    input: &Input,
    catalog: &mut Catalog,
    visitor: &mut impl Visitor,
    progress: &mut dyn FnMut(u64),
) -> Result<(), Error> {
    let (text, bytes_read) = input.open().map_err(|problem| problem.of(&input.name))?;
    let mut runs = runs::Runs::new(input, catalog, visitor);
    let batches = pipeline::Batches::start(text).map_err(|e| Problem::Io(e).of(&input.name))?;
    while let Some(mut batch) = batches.next() {
        if let Some(extent) = input.extent(batch.bytes.clone()) {
            runs.start_extent(&extent);
        }
        runs.take(&mut batch)?;
        batches.recycle(batch);
        progress(bytes_read.load(Ordering::Relaxed));
    }
    runs.finish()
}
