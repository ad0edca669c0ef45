//! Kills at random instants, of `crash.c`'s four writers and of their recovery.
//!
//! `SCOPESTATS_TEST_KILLS` sets how many rounds go through the combinations of flags.

use std::fs;
use std::time::Duration;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use serde_json::Value;

use crate::harness::{Folder, setting};
use crate::trace::number;

pub fn seeded() -> TestRng {
    TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32])
}

/// Each call sleeps for a random time below so many microseconds.
pub fn random_pauses() -> impl FnMut(u32) {
    let mut random = seeded();
    move |most_us| std::thread::sleep(Duration::from_micros((random.next_u32() % most_us).into()))
}

/// For each writer, how many of its hooks had returned. One more record may be whole.
pub fn returned(folder: &Folder) -> Vec<u64> {
    let bytes = fs::read(folder.join("returned")).unwrap();
    let words = bytes.as_chunks().0.iter().copied();
    words.map(u64::from_ne_bytes).collect()
}

fn combinations() -> Vec<String> {
    let flight = "--scope-stats-mode flight --scope-stats-keep 64K --scope-stats-trigger step>0";
    let choices: [&[&str]; 4] = [
        &["", "--scope-stats-mode summary", flight],
        &["", "--scope-stats-format compact"],
        &["", "--scope-stats-max-size 256K"],
        &["", "--scope-stats-min-duration 40ns"],
    ];
    let start = vec!["until_killed --scope-stats-ring-size 16K".to_owned()];
    choices.iter().fold(start, |earlier, flags| {
        let with = |it: &String| Vec::from_iter(flags.iter().map(|flag| format!("{it} {flag}")));
        earlier.iter().flat_map(with).collect()
    })
}

#[test]
fn in_every_mode_and_format_each_record_is_counted_or_declared_lost() {
    let (all, mut pause) = (combinations(), random_pauses());
    let rounds = setting("KILLS").map_or(all.len(), |it| it.parse().unwrap());
    for (round, flags) in all.iter().cycle().take(rounds).enumerate() {
        let folder = Folder::new();
        let host = folder.profiled("crash.c", flags).spawn_ready();
        pause([2000, 20_000][round % 5 / 4]);
        drop(host);
        if round % 7 < 2 {
            let _killed_too = folder.cli("recover .").spawn();
            pause(20_000);
        }
        assert_eq!(folder.cli("recover .").succeed().stderr, "", "{flags}");
        assert_eq!(folder.list("scope_stats").len(), 1, "{flags}");

        let summary = folder.cli("summary . --json").succeed().stdout;
        let summary: Value = serde_json::from_str(&summary).unwrap();
        let (status, hooks) = (&summary["status"]["runs"][0], returned(&folder));
        let counted = 2 * summary["scopes"][0]["count"].as_u64().unwrap_or(0);
        let accounted = counted + number(status, "dropped") + number(status, "missing");
        // Each writer may be inside a scope at the save, where its kept records start, and at the kill.
        assert!(
            accounted.abs_diff(hooks.iter().sum()) <= 16,
            "round {round}, {flags}: {accounted} of {hooks:?} in {status}"
        );
    }
}
