//! Reads some extents of a run again.

use super::pipeline::Batches;
use super::runs::{Paused, Runs};
use crate::error::{Error, Problem};
use crate::extent::{Bytes, Extent};
use crate::input::Input;
use crate::visitor::Visitor;
use scopestats_model::{Catalog, Run};

/// Gives `visitor` the records that the first reading gave, and tells it of no run. `catalog` must
/// be the one that that reading left.
pub fn read_again(
    run: &Run,
    extents: Vec<Extent>,
    catalog: &mut Catalog,
    visitor: &mut impl Visitor,
) -> Result<(), Error> {
    let failed = |problem: Problem| problem.of(&run.source);
    let input = Input::file(run.source.clone().into());
    let mut paused = Paused::after_first_line(run.clone());
    paused.declare(catalog).map_err(failed)?;
    let mut runs = Runs::resume(&input, catalog, visitor, paused);
    let batches = Batches::start(Box::new(Bytes::of(extents))).map_err(|e| failed(e.into()))?;
    while let Some(mut batch) = batches.next() {
        batch.other_lines.clear();
        runs.take(&mut batch)?;
        batches.recycle(batch);
    }
    Ok(())
}
