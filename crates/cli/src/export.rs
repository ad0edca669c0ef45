//! `scopestats export`.

use std::path::PathBuf;

use crate::load::export::{self, Held, Records};
use crate::load::{self, Bound, Range, bound};
use crate::{Failure, usage_error};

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
    #[arg(long, value_name = "POOL", value_parser = Held::parse)]
    held: Option<Held>,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let range = Range::new(args.from, args.to).unwrap_or_else(|why| usage_error(why));
    if args.held.is_some() && args.format != Format::Folded {
        usage_error("--held needs --format folded");
    }
    let (inputs, path) = (load::inputs(&args.runs)?, &args.output);
    load::refuse_to_overwrite(&inputs, path)?;
    let format = match (args.format, &args.held) {
        (Format::Folded, Some(held)) => return held.export(&inputs, &range, path),
        (Format::Folded, None) => return export::folded(&inputs, &range, path),
        (Format::Perfetto, _) => Records::Perfetto,
        (Format::Parquet, _) => Records::Parquet,
        (Format::Csv, _) => Records::Csv,
        (Format::Jsonl, _) => Records::Jsonl,
    };
    format.export(inputs, &range, path)
}
