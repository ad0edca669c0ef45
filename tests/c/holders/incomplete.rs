//! Pools after drops, damage, kills and limits.

use std::fs;

use serde_json::{Value, json};

use super::{MODES, held, parse, record, scripted, summary};
use crate::harness::{Folder, assert_contains, skips_when_emulated};

#[test]
fn dropped_calls_give_bounds_and_blame_nobody() {
    for mode in MODES {
        let folder = Folder::new();
        let launch = (folder.profiled("holders.c", "threads 50000"))
            .args("--scope-stats-overflow drop --scope-stats-ring-size 4K");
        let printed = launch.env("SCOPESTATS_MODE", mode).succeed().stdout;
        let lines = Vec::from_iter(printed.lines().map(parse));
        for pool in [&summary(&folder, "")["pools"][0], &lines[2]["pools"][0]] {
            assert!(pool["lower_bounds"]["peak"].is_string(), "{pool}");
            assert!(pool["peak"].as_u64() <= lines[0].as_u64());
            assert!(pool["live"][0]["size"].as_u64() <= lines[1].as_u64());
            assert_eq!(pool["misuse"], json!([]));
        }
    }
}

#[test]
fn the_processs_own_summary_goes_on_after_a_lost_call() {
    for mode in MODES {
        let folder = Folder::new();
        let script = "start; a 1 8 early; lose; a 2 99 late; json";
        let own = parse(&scripted(&folder, script, mode).succeed().stdout);
        assert_eq!(held(&own["pools"][0]["live"]), json!([["late", 1, 99]]));
        assert_eq!(own["pools"], summary(&folder, "")["pools"]);
    }
}

#[test]
fn a_thread_may_free_blocks_until_its_very_end() {
    let folder = Folder::new();
    folder.profiled("holders.c", "exits").succeed();
    let pool = &summary(&folder, "")["pools"][0];
    assert_eq!(
        [&pool["peak"], &pool["live"], &pool["lower_bounds"]],
        [&json!(30), &json!([]), &Value::Null]
    );
}

#[test]
fn a_damaged_line_of_the_totals_hides_no_failure() {
    let folder = record("start; a 1 8; x 8; f 1", "summary");
    let whole = fs::read_to_string(folder.trace_path()).unwrap();
    for part in [
        "\"_pool\":",
        "\"holder\":",
        "\"requests\":",
        "\"first_failure\":",
    ] {
        fs::write(folder.trace_path(), whole.replace(part, "?")).unwrap();
        let read = summary(&folder, "");
        assert_eq!(read["status"]["healthy"], false, "{part}");
        assert!(read["pools"][0]["lower_bounds"]["counts"].is_string());
    }
}

fn killed_and_recovered(script: &str, mode: &str) -> Value {
    let folder = Folder::new();
    assert!(!scripted(&folder, script, mode).run().status.success());
    assert_eq!(summary(&folder, "")["pools"][0]["live"], Value::Null);
    folder.cli("recover .").succeed();
    summary(&folder, "")["pools"][0].clone()
}

#[test]
fn calls_after_the_last_save_are_matched_with_its_blocks() {
    let script = "capacity 100; start; begin main; a 1 60 hog; a 2 10 brief; a 3 5 ack; f 3; flush; \
        park; f 2; a 4 30 late; f 3; x 20; kill";
    for mode in MODES {
        let pool = killed_and_recovered(script, mode);
        let holders = json!([["hog", 1, 60], ["late", 1, 30]]);
        assert_eq!(
            [held(&pool["holders"]), held(&pool["live"])],
            [holders.clone(), holders]
        );
        assert_eq!(pool["holders"][1]["paths"][0]["path"][0]["name"], "main");
        assert_eq!(pool["failures"]["first"]["free"], 10);
        assert_eq!(pool["misuse"][0]["kind"], "double_free");
        assert_eq!(pool["lower_bounds"], Value::Null);
    }
}

#[test]
fn more_blocks_than_a_save_holds_give_bounds_after_a_kill() {
    let many = String::from_iter((1..=10_001).map(|id| format!("a {id} 1; ")));
    let pool = killed_and_recovered(
        &format!("start; {many}flush; park; f 1; f 2; a 0 1 late; kill"),
        "summary",
    );
    assert_eq!(
        (&pool["peak"], &pool["misuse"]),
        (&json!(10_001), &json!([]))
    );
    let live = pool["live"].as_array().unwrap().iter();
    let live: u64 = live.map(|it| it["size"].as_u64().unwrap()).sum();
    assert!(pool["lower_bounds"]["live"].is_string(), "{pool}");
    assert!(live <= 10_000);
}

#[test]
fn the_process_keeps_a_bounded_number_of_blocks() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let launch = folder.profiled("holders.c", "hoard 1050000");
    let printed = launch.env("SCOPESTATS_MODE", "summary").succeed().stdout;
    assert_contains(&printed, "is at least 1048576");
    let pool = &summary(&folder, "")["pools"][0];
    assert_eq!(
        [&pool["allocations"], &pool["live"][0]["count"]],
        [1_050_000, 1 << 20]
    );
    assert_contains(
        pool["lower_bounds"]["live"].as_str().unwrap(),
        "1,424 allocations came",
    );
}

#[test]
fn many_instances_share_the_room_for_remembered_frees() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let launch = folder.profiled("holders.c", "instances --scope-stats-mode summary");
    let grown_kb: u64 = launch.succeed().stdout.trim().parse().unwrap();
    // On its own, each of the 128 would take more than half a MiB.
    assert!(grown_kb < 60 << 10, "{grown_kb}");
}
