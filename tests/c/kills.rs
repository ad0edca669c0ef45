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
    let choices: [&[&str]; 5] = [
        &["until_killed", "allocates_until_killed"],
        &["", "--scope-stats-mode summary", flight],
        &["", "--scope-stats-format compact"],
        &["", "--scope-stats-max-size 256K"],
        &["", "--scope-stats-min-duration 40ns"],
    ];
    let start = vec![String::new()];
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
        let host = folder.profiled("crash.c", flags);
        let host = host.args("--scope-stats-ring-size 16K").spawn_ready();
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
        let has_pool = flags.contains("allocates");
        let steps = summary["scopes"][0]["count"].as_u64().unwrap_or(0);
        // A pool's calls may be kept where their scope is lost.
        let (per_step, counted) = match has_pool {
            true => (5, number(status, "records")),
            false => (2, 2 * steps),
        };
        assert!(per_step * steps <= hooks.iter().sum::<u64>() + 4, "{flags}");
        let accounted = counted + number(status, "dropped") + number(status, "missing");
        // Each writer may be inside a scope at the save, where its kept records start, and at the kill.
        assert!(
            accounted.abs_diff(hooks.iter().sum()) <= 8 * per_step,
            "round {round}, {flags}: {accounted} of {hooks:?} in {status}"
        );
        if has_pool {
            check_pool(&summary, &format!("round {round}, {flags}: {summary}"));
        }
    }
}

/// One block of 1,000 bytes is never freed, and each writer holds at most one of 10.
fn check_pool(summary: &Value, context: &str) {
    let (pool, list) = (&summary["pools"][0], |it: &Value| it.as_array().cloned());
    let live = list(&pool["live"]).map(|it| it.iter().map(|it| number(it, "size")).sum());
    for (key, bytes) in [("peak", pool["peak"].as_u64()), ("live", live)] {
        let least = if pool["lower_bounds"][key].is_null() {
            1000
        } else {
            0
        };
        assert!(
            bytes.is_none_or(|it| (least..=1040).contains(&it)),
            "{key} in {context}"
        );
    }
    assert!(pool["misuse"][0].is_null(), "{context}");
    for slow in list(&summary["scopes"][0]["slowest"]).unwrap_or_default() {
        assert!(slow["tag"] == "key" || slow["tag"].is_null(), "{context}");
    }
}
