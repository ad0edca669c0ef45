//! Joins a selection of records with its run's totals, while those are in a file of their own.

use std::io;

use crate::error::Error;
use crate::extent::Extent;
use crate::input::Input;
use crate::jsonl::read;
use crate::visitor::{Entry, Visitor};
use scopestats_model::{Catalog, Phase, Run, Writer};

/// Reads the input as if its totals had been appended already.
pub fn read_joined(
    input: &Input,
    totals: &Input,
    catalog: &mut Catalog,
    visitor: &mut dyn Visitor,
    progress: &mut dyn FnMut(u64),
) -> Result<(), Error> {
    let mut part = Part {
        visitor,
        is_totals: false,
        run: None,
    };
    read(input, catalog, &mut part, progress)?;
    let Some(mut run) = part.run.take() else {
        return Ok(());
    };
    part.is_totals = true;
    read(totals, catalog, &mut part, progress)?;
    if let Some(totals) = part.run {
        run.skipped_lines += totals.skipped_lines;
        // The trace's line 1 may count records that came after the save.
        if run.writer == Writer::Alive && run.text("error").is_none() {
            run.meta = totals.meta;
        }
    }
    Ok(part.visitor.finish_run(run, catalog)?)
}

/// Passes on the records of one of the two files, and holds back the end of its run.
struct Part<'a> {
    visitor: &'a mut dyn Visitor,
    is_totals: bool,
    run: Option<Run>,
}

impl Visitor for Part<'_> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        match self.is_totals {
            true => Ok(()),
            false => self.visitor.start_run(run),
        }
    }

    fn start_extent(&mut self, extent: &Extent) {
        self.visitor.start_extent(extent);
    }

    /// The trace may have the totals too by now, or a part of them.
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        match self.is_totals || entry.record.phase != Phase::Aggregate {
            true => self.visitor.record(entry),
            false => Ok(()),
        }
    }

    fn finish_run(&mut self, run: Run, _: &Catalog) -> io::Result<()> {
        self.run = Some(run);
        Ok(())
    }
}
