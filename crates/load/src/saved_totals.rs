//! Reads a dead run's totals back, for the recovery of a run with a cap on its size.

use std::io;
use std::path::Path;

use crate::Loader;
use scopestats_analysis::Accumulator;
use scopestats_model::{Catalog, Phase, Run, totals_beside};
use scopestats_reader::{self as reader, Entry, Problem, Visitor};

/// The totals beside `trace`, with its records added but for the first `counted`.
pub fn read(trace: &Path, counted: u64, catalog: &mut Catalog) -> Option<Accumulator> {
    let fresh = || Accumulator::default().with_bounded_pools();
    let mut visitor = Later {
        loader: Loader::new(&fresh),
        to_skip: 0,
    };
    for (path, counted) in [(totals_beside(trace), 0), (trace.into(), counted)] {
        visitor.to_skip = counted;
        let input = reader::find(&path).ok()?.inputs.pop()?;
        match reader::read_without_totals(&input, catalog, &mut visitor, &mut |_| {}) {
            // They had not been saved yet.
            Ok(())
            | Err(reader::Error::Input {
                problem: Problem::Empty,
                ..
            }) => {}
            Err(_) => return None,
        }
    }
    Some(visitor.loader.take_run())
}

struct Later<'a> {
    loader: Loader<'a>,
    to_skip: u64,
}

impl Visitor for Later<'_> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.loader.take_everything_of(run);
        Ok(())
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        match entry.record.phase {
            _ if self.to_skip == 0 => return self.loader.record(entry),
            Phase::Counter | Phase::Dropped | Phase::Aggregate => {}
            _ => {
                self.loader.note_kept(entry);
                self.to_skip -= 1;
            }
        }
        Ok(())
    }

    fn finish_run(&mut self, _: Run, _: &Catalog) -> io::Result<()> {
        Ok(())
    }
}
