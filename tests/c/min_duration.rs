//! A least duration: what is written, and that the totals still count the rest.

use std::fs;

use serde_json::Value;

use crate::harness::{Folder, assert_contains, wait_until};
use crate::trace::{number, show};

const LEAST: &str = "--scope-stats-min-duration 100ms";

fn lines(text: &str) -> Vec<Value> {
    Vec::from_iter(text.lines().map(|it| serde_json::from_str(it).unwrap()))
}

#[test]
fn short_scopes_are_counted_and_not_written() {
    for flags in [
        "",
        "--scope-stats-ring-size 4K",
        "--scope-stats-format compact",
        "--scope-stats-mode flight --scope-stats-keep 64M",
    ] {
        let folder = Folder::new();
        (folder.profiled(
            "short.c",
            &format!("mixed --scope-stats-task {LEAST} {flags}"),
        ))
        .succeed();
        let all = lines(&folder.cli("export . --format jsonl -o -").succeed().stdout);
        let records = Vec::from_iter(all[1..].iter().filter(|it| it["phase"] != "aggregate"));
        let left_out = all[0]["_left_out"]
            .as_object()
            .unwrap()
            .values()
            .map(|it| it.as_u64().unwrap());
        assert_eq!(number(&all[0], "total"), 2 * (3000 * 6 + 2) + 4, "{flags}");
        assert_eq!(
            records.len() as u64 + left_out.sum::<u64>(),
            number(&all[0], "total"),
            "{flags}"
        );

        // A busy machine may make other scopes long too.
        let short = records
            .iter()
            .filter(|it| it["dur"].as_u64().is_some_and(|ns| ns < 100_000_000));
        assert_eq!(short.count(), 0, "{flags}");
        // It may also have a long scope's begin written early, apart from its end.
        let mut by_thread = records.clone();
        by_thread.retain(|it| it["name"] != "lookup");
        by_thread.sort_by_key(|it| number(it, "tid"));
        let shown = by_thread
            .iter()
            .map(|it| show(it, "name phase _tag task_id"));
        let shown = Vec::from_iter(shown).join(", ");
        let slow = "request begin 0, request tag slow, request task 2000, disk begin 0, disk end 0";
        assert_eq!(shown.matches(slow).count(), 2, "{flags}: {shown}");
        assert_contains(&shown, "borrow alloc");
        assert!(records.iter().any(|it| it["thread"] == "other"), "{flags}");

        let summary = &lines(&folder.cli("summary . --json --sort name").succeed().stdout)[0];
        let counts = summary["scopes"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| show(it, "name count"));
        assert_eq!(
            Vec::from_iter(counts),
            ["borrow 1", "disk 2", "lookup 6000", "request 6000"]
        );
        assert_eq!(show(&summary["status"], "healthy dropped"), "true 0");
        assert_eq!(summary["pools"][0]["peak"], 5);
    }
}

#[test]
fn a_scope_that_hangs_is_written_once_it_is_long_enough() {
    let folder = Folder::new();
    let service = folder
        .profiled("short.c", &format!("hung {LEAST}"))
        .spawn_ready();
    wait_until(|| {
        fs::read_to_string(folder.trace_path())
            .unwrap()
            .contains(r#""stuck","phase":"begin""#)
    });
    drop(service);
    folder.cli("recover .").succeed();
    assert_contains(
        &folder.cli("summary .").succeed().stdout,
        "stopped inside stuck",
    );
}

#[test]
fn it_needs_a_unit_and_a_clock() {
    for (flags, part) in [
        ("5", "\"5\" is wrong"),
        ("5ms --scope-stats-clock none", "needs a clock"),
    ] {
        let folder = Folder::new();
        let launch = folder.profiled(
            "short.c",
            &format!("mixed --scope-stats-min-duration {flags}"),
        );
        assert_contains(&launch.run().stderr, part);
    }
}
