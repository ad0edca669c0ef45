//! Recovery from a damaged ring file.
//!
//! A ring file is mostly zeros, so an input is a list of changes to the file of a killed run. Each
//! is two bytes that choose one of the words in use, and eight that are combined with it by XOR.
//! Bytes that are left over cut the file short.

use std::fs;
use std::sync::LazyLock;

use scopestats_recorder::collect::recover;
use serde::de::IgnoredAny;

use crate::{Target, fixture, lines};

pub const TARGET: Target = Target { seeds, check };

const CHANGE_BYTES: usize = 10;

struct KilledRun {
    trace: Vec<u8>,
    rings: Vec<u8>,
    /// The offsets of the words that are not zero, and of their neighbours.
    in_use: Vec<usize>,
}

static RUN: LazyLock<KilledRun> = LazyLock::new(|| {
    let stem = "tests/release/format-1/killed/scope_stats/scope_stats";
    let rings = fixture(&format!("{stem}.rings.gz"));
    let is_in_use = |&at: &usize| {
        let around = &rings[at.saturating_sub(16)..rings.len().min(at + 24)];
        around.iter().any(|&byte| byte != 0)
    };
    KilledRun {
        trace: fixture(&format!("{stem}.jsonl.gz")),
        in_use: (0..rings.len()).step_by(8).filter(is_in_use).collect(),
        rings,
    }
});

/// Each changes nothing, at places all over the file.
fn seeds() -> Vec<Vec<u8>> {
    let change = |word: usize| [&(word as u16).to_le_bytes()[..], &[0; 8]].concat();
    let words = (0..RUN.in_use.len()).step_by(RUN.in_use.len() / 40);
    words
        .map(|word| [change(word), change(word + 1)].concat())
        .collect()
}

fn damaged(input: &[u8]) -> Vec<u8> {
    let place =
        |low, high| RUN.in_use[usize::from(u16::from_le_bytes([low, high])) % RUN.in_use.len()];
    let mut rings = RUN.rings.clone();
    let (changes, rest) = input.as_chunks::<CHANGE_BYTES>();
    for [low, high, mask @ ..] in changes {
        for (byte, bits) in rings[place(*low, *high)..].iter_mut().zip(mask) {
            *byte ^= bits;
        }
    }
    if let [low, high, extra] = *rest {
        rings.truncate(place(low, high) + usize::from(extra));
    }
    rings
}

/// A refusal changes nothing. A recovery keeps every record that the trace had, and leaves a
/// trace that is read without a skipped line.
fn check(input: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scope_stats.jsonl");
    fs::write(&path, &RUN.trace).unwrap();
    fs::write(path.with_extension("rings"), damaged(input)).unwrap();

    let outcome = recover(&path, &|_, _, _| None);
    let trace = String::from_utf8(fs::read(&path).unwrap()).unwrap();
    if let Err(error) = outcome {
        assert!(
            trace.as_bytes() == RUN.trace,
            "{error}, yet the trace changed"
        );
        return false;
    }
    let (_, old_lines) = str::from_utf8(&RUN.trace)
        .unwrap()
        .split_once('\n')
        .unwrap();
    assert!(
        trace.split_once('\n').unwrap().1.starts_with(old_lines),
        "{trace}"
    );
    for line in trace.lines() {
        serde_json::from_str::<IgnoredAny>(line).expect(line);
    }
    let reading = lines::read(&path).unwrap();
    assert_eq!(reading.skipped_lines, 0, "{trace}");
    assert_eq!(reading.records.len(), trace.lines().count() - 1, "{trace}");
    assert!(
        recover(&path, &|_, _, _| None).unwrap().is_none(),
        "there was more to recover"
    );
    true
}
