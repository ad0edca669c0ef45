//! The formats that have something for each record.

use std::io::Write;
use std::path::Path;

use super::lines;
use crate::Range;
use crate::inputs::stream;
use crate::warnings::warn_of_selection;
use scopestats_analysis::{Accumulator, Job};
use scopestats_console::{self as console, messages, output};
use scopestats_model::Catalog;
use scopestats_model::error::{Error, Failure};
use scopestats_reader::{self as reader, Input};
use scopestats_views::export::{
    Csv, Parquet, Perfetto, TableFormat, Tabular, Within, with_distinct_columns,
};

#[derive(Clone, Copy, PartialEq)]
pub enum Records {
    Perfetto,
    Parquet,
    Csv,
    Jsonl,
}

impl Records {
    pub fn export(self, mut inputs: Vec<Input>, range: &Range, path: &Path) -> Result<(), Failure> {
        // A first pass finds the columns, and when each run started.
        inputs.iter_mut().try_for_each(Input::make_rereadable)?;
        let catalog = &mut Catalog::default();
        let job = crate::job(&inputs, catalog, &Accumulator::default)?;
        check_for_records(&job, self)?;
        range.check(&job)?;
        output::write(path, |out: &mut (dyn Write + Send)| {
            let is_empty = match self {
                Self::Csv => table::<Csv<_>>(out, &inputs, catalog, &job, range)?,
                Self::Parquet => table::<Parquet<_>>(out, &inputs, catalog, &job, range)?,
                Self::Jsonl => lines::write(out, &inputs, &job, range.bounds.clone())?,
                Self::Perfetto => {
                    let mut perfetto = Perfetto::new(out, &job, range.bounds.clone());
                    stream(&inputs, catalog, &mut perfetto)?;
                    perfetto.is_empty()
                }
            };
            if is_empty && !range.is_all() {
                console::warn("there is nothing in that range");
            }
            Ok(())
        })
    }
}

/// Returns whether the table has no rows.
fn table<F: TableFormat>(
    out: F::Output,
    inputs: &[Input],
    catalog: &mut Catalog,
    job: &Job,
    range: &Range,
) -> Result<bool, reader::Error> {
    let resources = with_distinct_columns(catalog.resources());
    for (old, new) in catalog.resources().iter().zip(&resources) {
        if old.name != new.name {
            console::warn(&format!(
                "the resource {} is written as {}, since its name clashes with another column",
                old.name, new.name
            ));
        }
    }
    let table = Tabular::<F>::new(out, &resources, job)?;
    let mut rows = Within::new(table, job, range.bounds.clone());
    stream(inputs, catalog, &mut rows)?;
    rows.visitor.finish()?;
    Ok(rows.positions.passed == 0)
}

fn check_for_records(job: &Job, format: Records) -> Result<(), Failure> {
    for member in &job.members {
        let source = &member.run.source;
        // Its totals can be copied as lines, but the Python package would take those for records.
        if member.run.is_summary_mode() && (format != Records::Jsonl || messages::are_wanted()) {
            let advice = "use --format folded, or record with --scope-stats-mode trace";
            let text = format!("{source}: summary mode keeps no records; {advice}");
            return Err(Error::unavailable(text).into());
        }
        warn_of_selection(&member.run);
        if format == Records::Perfetto && member.lacks_times() {
            console::warn(&format!(
                "{source}: it has no timestamps, so each record counts as 1 µs"
            ));
        }
    }
    Ok(())
}
