//! The reader of traces and of aiperf's exports.

use std::io;
use std::path::Path;

use scopestats_compact::MAGIC;
use scopestats_model::{Catalog, Record, Run};
use scopestats_reader::{self as reader, Entry};

use crate::{Target, fixture};

pub const TARGET: Target = Target { seeds, check };

fn seeds() -> Vec<Vec<u8>> {
    let paths = [
        "tests/fixtures/aiperf/sub_agents.jsonl",
        "tests/fixtures/scope_stats.jsonl",
        "tests/release/format-1/expected/recovered.jsonl.gz",
        "tests/release/format-1/totals/scope_stats/scope_stats.jsonl.gz",
        "tests/release/format-1/trace/scope_stats/scope_stats.jsonl.gz",
        "tests/release/format-2/expected/recovered.jsonl.gz",
        "tests/release/format-2/totals/scope_stats/scope_stats.jsonl.gz",
        "tests/release/format-2/trace/scope_stats/scope_stats.jsonl.gz",
    ];
    // Line 1's padding would take most of the edits.
    let trimmed = |text: Vec<u8>| {
        let lines = text
            .split(|&byte| byte == b'\n')
            .map(<[u8]>::trim_ascii_end);
        Vec::from_iter(lines).join(&b'\n')
    };
    paths.map(fixture).map(trimmed).into()
}

/// All that the reader delivered, with names in place of ids.
#[derive(Debug, Default, PartialEq)]
pub struct Reading {
    pub records: Vec<String>,
    pub skipped_lines: u64,
    unknown_phases: u64,
    metadata_lines: u64,
    is_export: bool,
}

impl reader::Visitor for Reading {
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let (catalog, sample, rare_keys) = (entry.catalog, entry.sample, entry.rare_keys);
        let values = Vec::from_iter(sample.slots.iter().filter_map(|slot| {
            Some((
                &catalog.resource(slot.resource).name,
                slot.read(sample.values)?,
            ))
        }));
        let site = catalog.site(entry.record.site);
        let record = Record {
            site: 0,
            ..*entry.record
        };
        self.records
            .push(format!("{site:?} {record:?} {values:?} {rare_keys:?}"));
        Ok(())
    }

    fn finish_run(&mut self, run: Run, _: &Catalog) -> io::Result<()> {
        self.skipped_lines += run.skipped_lines;
        self.unknown_phases += run.unknown_phase_records;
        self.metadata_lines += u64::from(run.meta.is_some());
        self.is_export |= run.requests.is_some();
        Ok(())
    }
}

pub fn read(path: &Path) -> Option<Reading> {
    let (mut catalog, mut reading) = (Catalog::default(), Reading::default());
    for input in reader::find(path).ok()?.inputs {
        reader::read(&input, &mut catalog, &mut reading, |_| {}).ok()?;
    }
    Some(reading)
}

pub fn read_bytes(bytes: &[u8]) -> Option<Reading> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path())
}

/// No line goes uncounted, and the fast parser agrees with the general one.
fn check(input: &[u8]) -> bool {
    let Some(reading) = read_bytes(input) else {
        return false;
    };
    // The lines of a compressed, UTF-16 or compact input are not those of its bytes.
    let has_blocks = input.windows(MAGIC.len()).any(|it| it == MAGIC);
    if !input.starts_with(b"{\"") || input[..4].contains(&0) || has_blocks || reading.is_export {
        return true;
    }
    let lines = || input.split_inclusive(|&byte| byte == b'\n');
    let counted = reading.records.len() as u64
        + reading.skipped_lines
        + reading.unknown_phases
        + reading.metadata_lines;
    let objects = lines().filter(|line| line.starts_with(b"{")).count() as u64;
    assert!(
        counted >= objects,
        "{counted} of {objects} lines are counted"
    );

    // An array makes the fast parser leave a line to the general one, which ignores the unknown key.
    let nested = lines().map(|line| match line.strip_prefix(br#"{"site":"#) {
        Some(rest) => [br#"{"unknown to all":[],"site":"#, rest].concat(),
        None => line.to_vec(),
    });
    assert_eq!(read_bytes(&Vec::from_iter(nested.flatten())), Some(reading));
    true
}
