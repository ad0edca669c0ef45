//! The file of a model, and those of a sweep's shards.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use scopestats_compute::Options;
use scopestats_compute::options::Source;
use scopestats_console as console;
use scopestats_model::error::Failure;
use scopestats_nets::{Merger, Model, SavedShard};
use scopestats_reader::decode_text;

pub fn mention_scenario(model: &Model, options: &Options) {
    if let (Some(name), None) = (&model.scenario, &options.scenario) {
        console::say(
            "note",
            &format!("using the model's first scenario, {name:?}; --scenario chooses one"),
        );
    }
}

/// The model's name, its scenario, and the parameters that differ from its own.
pub fn title(model: &Path, scenario: Option<&str>, options: &Options) -> String {
    let name = model.file_name().filter(|name| *name != "-");
    let mut title = name.map_or("Sweep".into(), |name| name.display().to_string());
    title.extend(scenario.map(|name| format!(", {name}")));
    for (name, source) in &options.parameters {
        match source {
            Source::Fixed(value) => title += &format!(", {name} = {value}"),
            Source::Range(low, high) => title += &format!(", {name} from {low} to {high}"),
            Source::Listed(_) => {}
        }
    }
    title
}

/// `-` is stdin. Compression and UTF-16 are undone, as for a trace.
fn open(path: &Path) -> Result<impl Read + use<>, Failure> {
    Ok(if path == Path::new("-") {
        decode_text(Box::new(io::stdin()))?
    } else {
        decode_text(Box::new(File::open(path)?))?
    })
}

/// Enough of a model's file to tell whether it is past the limit.
pub fn text_of(path: &Path) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    (open(path)?.take(Model::MAX_BYTES as u64 + 1)).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn read(path: &Path, options: &Options) -> Result<Model, Failure> {
    Ok(Model::parse(&text_of(path)?, options)?)
}

/// `title` becomes the first that a shard has.
pub fn add_shards(
    merger: &mut Merger,
    title: &mut Option<String>,
    path: &Path,
) -> Result<(), Failure> {
    let text = serde_json::Deserializer::from_reader(BufReader::new(open(path)?));
    for shard in text.into_iter() {
        let not_a_shard = |error| format!("not the output of `sweep --shard I/N --json`: {error}");
        let mut shard: SavedShard = shard.map_err(not_a_shard)?;
        *title = title.take().or(shard.title.take());
        merger.add(shard)?;
    }
    Ok(())
}
