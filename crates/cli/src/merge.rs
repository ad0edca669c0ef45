//! `scopestats merge`.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use crate::results::Results;
use crate::{Failure, sweep};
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
    let mut merger = Merger::default();
    for path in &args.shards {
        add(&mut merger, path).map_err(|error| format!("{}: {error}", path.display()))?;
    }
    args.results.show("Merged shards", &merger.finish()?, None)
}

fn add(merger: &mut Merger, path: &Path) -> Result<(), Failure> {
    let text = serde_json::Deserializer::from_reader(BufReader::new(sweep::open(path)?));
    for shard in text.into_iter() {
        let not_a_shard = |error| format!("not the output of `sweep --shard I/N --json`: {error}");
        merger.add(shard.map_err(not_a_shard)?)?;
    }
    Ok(())
}
