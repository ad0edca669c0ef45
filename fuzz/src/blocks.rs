//! The reader of compact traces, and the writer of their lines.

use std::fs;

use scopestats_compact::{Block, MAGIC, seal};
use scopestats_reader as reader;
use scopestats_recorder::collect::{Transcriber, recover};
use serde::de::IgnoredAny;

use crate::{Target, fixture, lines};

pub const TARGET: Target = Target { seeds, check };

/// The records that killed runs have left in their buffers.
fn seeds() -> Vec<Vec<u8>> {
    let recovered = |version| {
        let stem = format!("tests/release/format-{version}/killed/scope_stats/scope_stats");
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("scope_stats.compact");
        fs::write(&path, fixture(&format!("{stem}.jsonl.gz"))).unwrap();
        let rings = fixture(&format!("{stem}.rings.gz"));
        fs::write(path.with_extension("rings"), rings).unwrap();
        recover(&path, &|_, _, _| None).unwrap();
        let trace = fs::read(path).unwrap();
        trace[starts(&trace)[0]..].to_vec()
    };
    [1, 2].map(recovered).into()
}

fn starts(bytes: &[u8]) -> Vec<usize> {
    Vec::from_iter((0..bytes.len()).filter(|&at| bytes[at..].starts_with(MAGIC)))
}

/// Gives each block the length and the checksum that let its damage reach the decoder.
fn resealed(input: &[u8]) -> Vec<u8> {
    let (mut bytes, mut end) = (input.to_vec(), input.len());
    for start in starts(input).into_iter().rev() {
        if end - start >= 12 {
            seal(&mut bytes[start..end]);
        }
        end = start;
    }
    bytes
}

fn check(input: &[u8]) -> bool {
    lines::read_bytes(input);
    let sealed = resealed(input);
    let Some(reading) = lines::read_bytes(&sealed) else {
        return false;
    };
    let (mut transcriber, mut text, mut len) = (Transcriber::default(), Vec::new(), 0);
    for block in Block::all(&sealed) {
        transcriber.expand(&block, &mut text);
        len += block.bytes.len();
    }
    if len < sealed.len() {
        return false;
    }
    // Blocks give as many records as their lines do, and an export has only whole lines.
    let of_lines = lines::read_bytes(&text).map_or(0, |it| it.records.len());
    assert_eq!(reading.records.len(), of_lines);
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, &sealed).unwrap();
    let input = &reader::find(file.path()).unwrap().inputs[0];
    let expand = |block: &Block, text: &mut Vec<u8>| transcriber.expand(block, text);
    let check_line = |line: &[u8], _: reader::Line| {
        let mut objects = serde_json::Deserializer::from_slice(line).into_iter::<IgnoredAny>();
        objects.next().unwrap().map(drop).map_err(Into::into)
    };
    reader::read_lines(input, expand, check_line).unwrap();
    reading.skipped_lines == 0
}
