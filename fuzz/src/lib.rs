//! Fuzz targets. `tests/seeded.rs` gives each a short run, and `tools/fuzz.sh` a long one.

mod answers;
mod blocks;
mod lines;
mod models;
mod rings;
mod settings;
mod shards;

use std::fs;
use std::io::Read;
use std::path::Path;

pub struct Target {
    /// Good inputs, from which the others are made.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Panics if the product mishandles the input. Returns whether the product accepted it.
    pub check: fn(&[u8]) -> bool,
}

impl Target {
    pub fn named(name: &str) -> Self {
        match name {
            "answers" => answers::TARGET,
            "blocks" => blocks::TARGET,
            "code" => models::CODE_TARGET,
            "lines" => lines::TARGET,
            "models" => models::TARGET,
            "rings" => rings::TARGET,
            "settings" => settings::TARGET,
            "shards" => shards::TARGET,
            _ => panic!("no fuzz target is called {name:?}"),
        }
    }
}

/// Reads a file of the checkout, and unpacks it if its name ends in `.gz`.
fn fixture(path: &str) -> Vec<u8> {
    let bytes = fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)).expect(path);
    if !path.ends_with(".gz") {
        return bytes;
    }
    let (mut decoder, mut unpacked) = (flate2::read::GzDecoder::new(&*bytes), Vec::new());
    decoder.read_to_end(&mut unpacked).expect(path);
    unpacked
}
