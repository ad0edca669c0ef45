//! `scopestats export`.

use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use crate::held::{self, Held};
use crate::load::{self, Loader};
use crate::range::{Bound, Range, bound};
use crate::{Failure, console, export_lines, messages, output};
use scopestats_analysis::text::selection_note;
use scopestats_analysis::{Accumulator, Job};
use scopestats_model::error::Error;
use scopestats_model::{Catalog, Run};
use scopestats_reader::{self as reader, Entry, Input, Visitor};
use scopestats_views::export::{
    Csv, Parquet, Perfetto, TableFormat, Tabular, Within, with_distinct_columns, write_folded,
};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A timeline for ui.perfetto.dev
    Perfetto,
    /// One row for each record, for DuckDB, Spark or pandas
    Parquet,
    /// Stacks with their self times, or with what they hold, for flame graphs
    Folded,
    /// One row for each record, safe to open in a spreadsheet
    Csv,
    /// The lines of a trace, as the recorder writes them by default
    Jsonl,
}

/// Write runs in another tool's format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats export . --format perfetto -o run.pftrace
  scopestats export . --format perfetto --from 2s --to 2.5s -o part.pftrace
  scopestats export . --format parquet -o run.parquet
  scopestats export . --format jsonl -o - | jq .dur
  scopestats export . --format folded -o - | flamegraph.pl > run.svg
  scopestats export . --format folded --held heap:end -o leaks.folded")]
pub struct Args {
    /// A trace, a folder that holds a run, or - for stdin
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    #[arg(long)]
    format: Format,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Export from this time after the run's start, such as 1.5s; without timestamps, from this record
    #[arg(long, value_name = "TIME", value_parser = bound)]
    from: Option<Bound>,
    /// Export up to this time or record
    #[arg(long, value_name = "TIME", value_parser = bound)]
    to: Option<Bound>,
    /// Weigh folded stacks by what they hold of this pool at its peak, or at POOL:failure or POOL:end
    #[arg(long, value_name = "POOL", value_parser = held::parse)]
    held: Option<Held>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let range = Range::new(args.from, args.to);
    if args.held.is_some() && args.format != Format::Folded {
        super::usage_error("--held needs --format folded");
    }
    let mut inputs = load::inputs(&args.runs)?;
    load::refuse_to_overwrite(&inputs, &args.output)?;
    if let Some(held) = &args.held {
        return held.export(&inputs, &range, &args.output);
    } else if args.format == Format::Folded {
        return folded(&inputs, &range, &args.output);
    }

    // A first pass finds the columns, and when each run started.
    inputs.iter_mut().try_for_each(Input::make_rereadable)?;
    let (job, mut catalog) = load::job(&inputs, Accumulator::default)?;
    check_for_records(&job, args.format)?;
    range.check(&job)?;
    output::write(&args.output, |out: &mut (dyn Write + Send)| {
        let catalog = &mut catalog;
        let is_empty = match args.format {
            Format::Csv => table::<Csv<_>>(out, &inputs, catalog, &job, &range)?,
            Format::Parquet => table::<Parquet<_>>(out, &inputs, catalog, &job, &range)?,
            Format::Jsonl => export_lines::write(out, &inputs, &job, range.bounds.clone())?,
            _ => {
                let mut perfetto = Perfetto::new(out, &job, range.bounds.clone());
                load::stream(&inputs, catalog, &mut perfetto)?;
                perfetto.is_empty()
            }
        };
        if is_empty && !range.is_all() {
            console::warn("there is nothing in that range");
        }
        Ok(())
    })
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
    load::stream(inputs, catalog, &mut rows)?;
    rows.visitor.finish()?;
    Ok(rows.positions.passed == 0)
}

fn folded(inputs: &[Input], range: &Range, path: &Path) -> Result<(), Failure> {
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
    load::stream(inputs, &mut catalog, &mut visitor)?;
    let job = visitor.loader.finish();
    range.check(&job)?;
    if !range.is_all() {
        load::refuse_selections(&job)?;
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

fn check_for_records(job: &Job, format: Format) -> Result<(), Failure> {
    for member in &job.members {
        let source = &member.run.source;
        // Its totals can be copied as lines, but the Python package would take those for records.
        if member.run.is_summary_mode() && (format != Format::Jsonl || messages::are_wanted()) {
            let advice = "use --format folded, or record with --scope-stats-mode trace";
            let text = format!("{source}: summary mode keeps no records; {advice}");
            return Err(Error::unavailable(text).into());
        }
        if let Some(note) = selection_note(&member.run) {
            console::warn(&format!("{source}: {note}"));
        }
        if format == Format::Perfetto && member.lacks_times() {
            console::warn(&format!(
                "{source}: it has no timestamps, so each record counts as 1 µs"
            ));
        }
    }
    Ok(())
}
