//! `scopestats merge`.

use std::io::BufReader;
use std::path::{Path, PathBuf};

use crate::results::Results;
use crate::{Failure, sweep};
use scopestats_analysis::text::units::counted;
use scopestats_nets::{Merger, SavedShard};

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
        let added = add(&mut merger, &mut title, path);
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

/// `title` becomes the first that a shard has.
fn add(merger: &mut Merger, title: &mut Option<String>, path: &Path) -> Result<(), Failure> {
    let text = serde_json::Deserializer::from_reader(BufReader::new(sweep::open(path)?));
    for shard in text.into_iter() {
        let not_a_shard = |error| format!("not the output of `sweep --shard I/N --json`: {error}");
        let mut shard: SavedShard = shard.map_err(not_a_shard)?;
        *title = title.take().or(shard.title.take());
        merger.add(shard)?;
    }
    Ok(())
}
