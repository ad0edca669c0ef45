//! `scopestats merge`.

use std::path::PathBuf;

use crate::Failure;
use crate::load::model_file::add_shards;
use crate::results::Results;
use scopestats_model::units::counted;
use scopestats_nets::Merger;

/// Join the shards of a sweep
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  scopestats merge shard*.json --json > whole.json")]
pub struct Args {
    /// What `sweep --shard I/N --json` printed, or - for stdin. A file may hold several
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,
    #[command(flatten)]
    results: Results,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (mut merger, mut title) = (Merger::default(), None);
    for path in &args.shards {
        let added = add_shards(&mut merger, &mut title, path);
        added.map_err(|error| format!("{}: {error}", path.display()))?;
    }
    let shards = counted(merger.shards() as u64, "shard");
    let title = format!(
        "{}, merged from {shards}",
        title.as_deref().unwrap_or("A sweep")
    );
    let outcome = merger.finish()?;
    args.results.introduce(&title)?;
    args.results.show(&title, &outcome)
}
