//! Recovery from files that are not as their process left them.

use std::collections::BTreeSet;
use std::fs;

use proptest::prelude::Rng;
use serde_json::Value;

use crate::crashes::assert_all_is_there;
use crate::harness::{Folder, assert_contains};
use crate::kills::seeded;
use crate::trace::show;

/// A dead run's trace and rings.
struct Remains {
    trace: Vec<u8>,
    rings: Vec<u8>,
}

impl Remains {
    fn new() -> Self {
        let folder = Folder::new();
        folder
            .profiled("crash.c", "dies 0 --scope-stats-ring-size 128K")
            .run();
        Self {
            trace: fs::read(folder.trace_path()).unwrap(),
            rings: fs::read(folder.rings_path()).unwrap(),
        }
    }

    fn changed(&self, change: impl FnOnce(&mut Vec<u8>, &mut Vec<u8>)) -> Folder {
        let (folder, mut trace, mut rings) =
            (Folder::new(), self.trace.clone(), self.rings.clone());
        change(&mut trace, &mut rings);
        fs::create_dir(folder.join("scope_stats")).unwrap();
        fs::write(folder.trace_path(), trace).unwrap();
        fs::write(folder.rings_path(), rings).unwrap();
        folder
    }

    /// Where the record with this number has its value.
    fn place_of(&self, seq: u64) -> usize {
        let words = self.rings.as_chunks::<8>().0;
        8 * words
            .iter()
            .rposition(|&word| word == seq.to_ne_bytes())
            .unwrap()
    }
}

fn numbers_in(folder: &Folder) -> Vec<u64> {
    let text = fs::read_to_string(folder.trace_path()).unwrap();
    let lines = text
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    lines.filter_map(|line| line["seq"].as_u64()).collect()
}

#[test]
fn records_on_both_sides_of_a_hole_are_saved() {
    let remains = Remains::new();
    let hole = remains.place_of(2999) + 8..remains.place_of(3099) + 8;
    let folder = remains.changed(|_, rings| rings[hole].fill(0));
    let outcome = folder.cli("recover .").succeed();
    assert_contains(&outcome.stderr, "2800 bytes of records are unreadable");
    assert_eq!(
        numbers_in(&folder),
        (0..3000).chain(3100..4000).collect::<Vec<_>>()
    );
    assert_contains(&show(&folder.trace().meta, "error"), "damaged");
    assert_eq!(
        folder.list("scope_stats"),
        ["scope_stats.jsonl", "scope_stats.rings.damaged"]
    );
}

#[test]
fn a_thread_name_that_damage_made_too_long_is_cut() {
    const THREAD_WITH_65_WORDS: u64 = 0xA << 60 | 65 << 32 | 7 << 28;
    let remains = Remains::new();
    let hole = remains.place_of(2999) + 8..remains.place_of(3099) + 8;
    let folder = remains.changed(|_, rings| {
        let start = [THREAD_WITH_65_WORDS, 1].map(u64::to_ne_bytes).concat();
        rings[hole.clone()].fill(1);
        rings[hole][..16].copy_from_slice(&start);
    });
    folder.cli("recover .").succeed();
    let text = fs::read_to_string(folder.trace_path()).unwrap();
    assert_contains(&text, &format!(r#""thread":"{}""#, r"\u0001".repeat(64)));
    assert_eq!(numbers_in(&folder).last(), Some(&3999));
}

#[test]
fn a_ring_file_that_is_cut_short_gives_what_it_has() {
    let remains = Remains::new();
    let folder = remains.changed(|_, rings| rings.truncate(remains.place_of(2999) + 8));
    assert_contains(&folder.cli("recover .").succeed().stderr, "cut short");
    assert_eq!(numbers_in(&folder), (0..3000).collect::<Vec<_>>());
}

#[test]
fn a_torn_line_one_and_a_torn_last_line_are_mended() {
    let folder = Remains::new().changed(|trace, _| {
        trace[20..40].fill(b'}');
        trace.extend(br#"{"site":"half a li"#);
    });
    folder.cli("recover .").succeed();
    assert_all_is_there(&folder.trace());
}

#[test]
fn a_trace_that_lost_its_end_counts_it_as_dropped() {
    let folder = Remains::new().changed(|trace, _| trace.truncate(trace.len() - 5));
    folder.cli("recover .").succeed();
    assert_eq!(show(&folder.trace().meta, "total dropped"), "4002 1");
}

#[test]
fn rings_that_are_not_this_traces_are_refused_and_nothing_changes() {
    let (remains, other) = (Remains::new(), Remains::new());
    let newer = [
        &remains.rings[..8],
        &3u64.to_ne_bytes(),
        &remains.rings[16..],
    ]
    .concat();
    for (rings, cause) in [
        (other.rings, "another run"),
        (newer, "version 3"),
        (b"text".to_vec(), "not a ring file"),
    ] {
        let folder = remains.changed(|_, old| *old = rings);
        let outcome = folder.cli("recover .").run();
        assert_eq!(outcome.status.code(), Some(1));
        assert_contains(&outcome.stderr, cause);
        assert!(
            fs::read(folder.trace_path()).unwrap() == remains.trace && folder.rings_path().exists()
        );
    }
}

#[test]
fn random_damage_never_crashes_recovery_or_costs_the_trace_a_line() {
    let remains = Remains::new();
    let mut random = seeded();
    let mut below = |limit: usize| random.next_u32() as usize % limit;
    // Each stretch of words in use is as likely a target as any other, however short it is.
    let words = remains.rings.as_chunks::<8>().0;
    let is_start = |&word: &usize| {
        words[word] != [0; 8]
            && words[word.saturating_sub(8)..word]
                .iter()
                .all(|word| *word == [0; 8])
    };
    let starts: Vec<_> = (0..words.len()).filter(is_start).collect();
    let old_lines = remains
        .trace
        .splitn(2, |&byte| byte == b'\n')
        .nth(1)
        .unwrap();
    let mut statuses = BTreeSet::new();
    for round in 0..300 {
        let folder = remains.changed(|_, rings| {
            for _ in 0..1 + below(4) {
                let reach = [4, 32, 16_000][below(3)];
                let at = (8 * (starts[below(starts.len())] + below(reach))).min(rings.len() - 4096);
                match below(4) {
                    0 => rings[at + below(8)] ^= 1 << below(8),
                    1 => rings[at..at + 8].fill(0xFF),
                    2 => rings[at..at + below(4096)].fill(0),
                    _ => rings[at..at + below(64)].fill_with(|| below(256) as u8),
                }
            }
        });
        let outcome = folder.cli("recover .").run();
        assert!(
            matches!(outcome.status.code(), Some(0 | 1)),
            "round {round}: {}",
            outcome.stderr
        );
        statuses.insert(outcome.status.code());
        let trace = fs::read_to_string(folder.trace_path()).unwrap();
        let (first, lines) = trace.split_once('\n').unwrap();
        assert!(lines.as_bytes().starts_with(old_lines), "round {round}");
        for line in lines[old_lines.len()..].lines().chain([first]) {
            serde_json::from_str::<serde::de::IgnoredAny>(line).unwrap();
        }
    }
    assert!(statuses.contains(&Some(0)));
}
