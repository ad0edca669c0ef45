//! Folded stacks, weighed by their time.

use std::io;
use std::ops::RangeInclusive;
use std::path::Path;

use crate::inputs::stream;
use crate::{Loader, Range, refuse_selections};
use scopestats_analysis::Accumulator;
use scopestats_console::{self as console, output};
use scopestats_model::error::Failure;
use scopestats_model::{Catalog, Run};
use scopestats_reader::{Entry, Input, Visitor};
use scopestats_views::export::write_folded;

pub fn folded(inputs: &[Input], range: &Range, path: &Path) -> Result<(), Failure> {
    let (times, records) = match range.by_record {
        true => (0..=u64::MAX, range.bounds.clone()),
        false => (range.bounds.clone(), 0..=u64::MAX),
    };
    let fresh = || Accumulator::within(times.clone()).with_every_path();
    let mut visitor = ByRecord {
        loader: Loader::new(&fresh),
        records,
        next: 0,
    };
    let mut catalog = Catalog::default();
    stream(inputs, &mut catalog, &mut visitor)?;
    let job = visitor.loader.finish();
    range.check(&job)?;
    if !range.is_all() {
        refuse_selections(&job)?;
    }
    let stacks = job.totals.tree.walk();
    if !range.is_all() && stacks.iter().all(|(_, stack)| stack.count == 0) {
        console::warn("no scope ends in that range");
    } else if stacks.is_empty() {
        return Err(
            "no scope begins in the input, and without --held, folded stacks hold only scopes"
                .into(),
        );
    } else if !job.totals.has_self_times() {
        console::warn("the input has no timed scopes, so stacks are weighed by count");
    }
    output::write(path, |out| Ok(write_folded(out, &job, &catalog)?))
}

/// Counts the scopes that end in a range of each run's records. The earlier records give their paths.
struct ByRecord<'a> {
    loader: Loader<'a>,
    records: RangeInclusive<u64>,
    next: u64,
}

impl Visitor for ByRecord<'_> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.loader.start_run(run)
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let number = self.next;
        self.next += 1;
        if number <= *self.records.end() {
            self.loader.record(entry)?;
        }
        if self.next == *self.records.start() {
            self.loader.reset();
        }
        Ok(())
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        if std::mem::take(&mut self.next) < *self.records.start() {
            self.loader.reset();
        }
        self.loader.finish_run(run, catalog)
    }
}
