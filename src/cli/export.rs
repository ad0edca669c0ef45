//! `scopestats export`.

use std::io::{self, Write};
use std::path::PathBuf;

use super::{Failure, console, load, output};
use crate::analysis::{Accumulator, Job};
use crate::export::{Csv, Parquet, Perfetto, Tabular, write_folded};
use crate::trace::Catalog;
use crate::trace::read::{self, Input, Sink};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Format {
    /// A timeline for ui.perfetto.dev
    Perfetto,
    /// One row for each record, for DuckDB, Spark or pandas
    Parquet,
    /// Stacks with their self times, for flame graphs
    Folded,
    /// One row for each record, safe to open in a spreadsheet
    Csv,
}

/// Write runs in another tool's format
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats export . --format perfetto -o run.pftrace
  scopestats export . --format parquet -o run.parquet
  scopestats export . --format folded -o - | flamegraph.pl > run.svg")]
pub struct Args {
    /// A jsonl file, a folder that holds a run, or - for stdin
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    #[arg(long)]
    format: Format,
    /// The file to write, or - for stdout
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut inputs = load::inputs(&args.runs)?;
    load::refuse_to_overwrite(&inputs, &args.output)?;
    if args.format == Format::Folded {
        let (job, catalog) = load::job(&inputs, Accumulator::with_every_path)?;
        if job.totals.tree.walk().is_empty() {
            return Err("no scope begins in the input, and folded stacks hold only scopes".into());
        } else if !job.totals.has_self_times() {
            console::warn("the input has no timed scopes, so stacks are weighed by count");
        }
        return output::write(&args.output, |out| Ok(write_folded(out, &job, &catalog)?));
    }

    // A first pass finds the columns, and when each run started.
    inputs.iter_mut().try_for_each(Input::make_rereadable)?;
    let (job, mut catalog) = load::job(&inputs, Accumulator::default)?;
    check_for_records(&job, args.format)?;
    let resources = catalog.resources().to_vec();
    output::write(&args.output, |out: &mut (dyn Write + Send)| {
        match args.format {
            Format::Csv => convert(
                &inputs,
                &mut catalog,
                Tabular::<Csv<_>>::new(out, &resources)?,
                Tabular::finish,
            ),
            Format::Parquet => convert(
                &inputs,
                &mut catalog,
                Tabular::<Parquet<_>>::new(out, &resources)?,
                Tabular::finish,
            ),
            _ => convert(&inputs, &mut catalog, Perfetto::new(out, &job), |_| Ok(())),
        }
    })
}

fn convert<S: Sink>(
    inputs: &[Input],
    catalog: &mut Catalog,
    mut sink: S,
    finish: impl FnOnce(S) -> io::Result<()>,
) -> Result<(), read::Error> {
    load::stream(inputs, catalog, &mut sink)?;
    Ok(finish(sink)?)
}

fn check_for_records(job: &Job, format: Format) -> Result<(), Failure> {
    for member in &job.members {
        let source = &member.run.source;
        if member.run.is_summary_mode() {
            let advice = "use --format folded, or record with --scope-stats-mode trace";
            return Err(format!("{source}: summary mode keeps no records; {advice}").into());
        }
        if format == Format::Perfetto && member.lacks_times() {
            console::warn(&format!(
                "{source}: it has no timestamps, so each record counts as 1 µs"
            ));
        }
    }
    Ok(())
}
