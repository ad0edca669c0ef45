//! The summary inside the process, and summary mode, against the command line on a full trace.

use std::fs;
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{Folder, assert_contains, libraries, skips_when_emulated, wait_until};
use crate::kills::returned;

const MODES: [&str; 2] = ["trace", "summary"];

fn read(folder: &Folder) -> Value {
    let outcome = folder.cli("summary . --json").succeed();
    let summary: Value = serde_json::from_str(&outcome.stdout).unwrap();
    assert_eq!(summary["status"]["skipped_lines"], 0, "{}", outcome.stderr);
    summary
}

/// Runs a scenario that prints its own summary. Returns that, and the command line's.
fn run(folder: &Folder, arguments: &str, mode: &str) -> (Value, Value) {
    let outcome = folder
        .profiled("summary.c", arguments)
        .env("SCOPESTATS_MODE", mode)
        .succeed();
    assert_eq!(outcome.stderr, "");
    (serde_json::from_str(&outcome.stdout).unwrap(), read(folder))
}

#[track_caller]
fn assert_same_figures(one: &Value, other: &Value) {
    for part in [
        "/peaks",
        "/scopes",
        "/spans",
        "/counters",
        "/views",
        "/status/healthy",
        "/status/open_scopes",
        "/status/runs/0/last_levels",
        "/status/runs/0/duration_ns",
    ] {
        assert_eq!(
            one.pointer(part).unwrap(),
            other.pointer(part).unwrap(),
            "{part}"
        );
    }
}

fn scope<'a>(summary: &'a Value, name: &str) -> &'a Value {
    let mut scopes = summary["scopes"].as_array().unwrap().iter();
    scopes
        .find(|scope| scope["name"] == name)
        .unwrap_or(&Value::Null)
}

#[test]
fn the_process_and_the_command_line_agree_to_the_nanosecond_in_both_modes() {
    for mode in MODES {
        let (own, read) = run(&Folder::new(), "everything 2000 --scope-stats-task", mode);
        assert_same_figures(&own, &read);
        assert_eq!(
            (
                &read["status"]["healthy"],
                &scope(&read, "descend")["count"]
            ),
            (&json!(true), &json!(10_000))
        );
    }
}

#[test]
fn summary_mode_gives_a_full_traces_numbers_from_a_small_file() {
    let [(full, _), (small, bytes)] = MODES.map(|mode| {
        let folder = Folder::new();
        let (_, read) = run(
            &folder,
            "everything 5000 --scope-stats-task --scope-stats-clock none",
            mode,
        );
        assert_eq!(folder.list("scope_stats"), ["scope_stats.jsonl"]);
        (read, fs::metadata(folder.trace_path()).unwrap().len())
    });
    assert_same_figures(&full, &small);
    assert!(bytes < 40_000, "{bytes}");
}

#[test]
fn figures_are_looked_up_from_c_and_cpp() {
    Folder::new().profiled("summary.c", "lookups").succeed();
    Folder::new()
        .profiled("summary_object.cpp", "handed_back")
        .succeed();
}

#[test]
fn a_reset_starts_the_processs_figures_afresh_and_leaves_the_file_whole() {
    let figures = |summary: &Value| {
        let counts =
            ["before", "node:allocate", "across"].map(|name| &scope(summary, name)["count"]);
        json!([
            counts,
            summary["counters"],
            summary["peaks"][0]["observed"]["peak"]
        ])
    };
    for mode in MODES {
        let (own, read) = run(&Folder::new(), "reset", mode);
        assert_eq!(
            figures(&own),
            json!([[null, 1, 1], {"bytes": 20, "largest": 20}, 20])
        );
        assert_eq!(
            figures(&read),
            json!([[1, 3, 1], {"bytes": 921, "largest": 900}, 900])
        );
        assert_eq!(read["status"]["healthy"], true);
    }
}

#[test]
fn swapped_values_are_counted_in_both_modes() {
    for mode in MODES {
        let summaries: [Value; 2] = run(&Folder::new(), "swapped", mode).into();
        for summary in summaries {
            let heap = &summary["status"]["runs"][0]["last_levels"][0];
            assert_eq!(
                (&heap["resource"], &heap["reversed"]),
                (&json!("heap"), &json!(60))
            );
        }
    }
}

#[test]
fn a_hung_process_shows_where_it_is_and_a_dead_one_asks_for_recovery() {
    for mode in MODES {
        let folder = Folder::new();
        let host = folder
            .profiled("summary.c", "hangs")
            .env("SCOPESTATS_MODE", mode)
            .spawn_ready();
        wait_until(|| read(&folder)["status"]["open_scopes"][1]["name"] == "stuck");
        assert_contains(
            &folder.cli("summary .").succeed().stdout,
            "thread 1 (main) is inside stuck (summary.c:",
        );
        drop(host);
        for command in ["summary .", "diff . .", "export . --format folded -o -"] {
            assert_contains(
                &folder.cli(command).succeed().stderr,
                "run `scopestats recover ",
            );
        }
        folder.cli("recover .").succeed();
        let outcome = folder.cli("summary .").succeed();
        assert_contains(&outcome.stdout, "stopped inside stuck");
        assert_eq!(outcome.stderr, "");
    }
}

#[test]
fn recovery_goes_on_from_the_saved_aggregates() {
    let [full, small] = MODES.map(|mode| {
        let folder = Folder::new();
        folder
            .profiled("summary.c", "dies --scope-stats-clock none")
            .env("SCOPESTATS_MODE", mode)
            .succeed();
        folder.cli("recover .").succeed();
        read(&folder)
    });
    assert_same_figures(&full, &small);
    assert_eq!(
        (
            &scope(&small, "node:allocate")["count"],
            &small["status"]["dropped"]
        ),
        (&json!(11), &json!(0))
    );
    assert_eq!(small["peaks"][1]["scope_alloc"]["peak"], 55);
}

#[test]
fn the_file_is_whole_at_any_instant_and_a_kill_loses_nothing_silently() {
    for round in 0..12 {
        let folder = Folder::new();
        let host = folder
            .profiled(
                "crash.c",
                "until_killed --scope-stats-mode summary --scope-stats-ring-size 16K",
            )
            .spawn_ready();
        for _ in 0..round {
            assert_eq!(read(&folder)["status"]["runs"][0]["missing"], 0);
            std::thread::sleep(Duration::from_millis(7));
        }
        drop(host);
        drop(folder.cli("recover .").spawn());
        folder.cli("recover .").succeed();
        assert_eq!(folder.list("scope_stats"), ["scope_stats.jsonl"]);

        let returned: u64 = returned(&folder).iter().sum();
        let (summary, meta) = (read(&folder), first_line(&folder));
        // Each thread's last record may be whole just before its hook returns.
        assert!(
            (returned..=returned + 4).contains(&meta["total"].as_u64().unwrap()),
            "{returned}: {meta}"
        );
        assert_eq!(summary["status"]["dropped"], meta["dropped"]);
        assert_eq!(summary["status"]["runs"][0]["missing"], 0);
        assert_eq!(summary["status"]["runs"][0]["state"], "recovered");
    }
}

fn first_line(folder: &Folder) -> Value {
    serde_json::from_str(
        fs::read_to_string(folder.trace_path())
            .unwrap()
            .lines()
            .next()
            .unwrap(),
    )
    .unwrap()
}

#[test]
fn summary_mode_says_where_records_were_dropped() {
    let folder = Folder::new();
    folder.profiled("summary.c", "drops --scope-stats-mode summary --scope-stats-overflow drop --scope-stats-ring-size 4K").succeed();
    let summary = read(&folder);
    let (dropped, kept) = (
        summary["status"]["dropped"].as_u64().unwrap(),
        scope(&summary, "step")["count"].as_u64().unwrap(),
    );
    assert!(
        dropped > 0 && dropped + 2 * kept == 6000,
        "{dropped} {kept}"
    );
    let text = fs::read_to_string(folder.trace_path()).unwrap();
    assert_contains(
        &text,
        &format!(r#""name":"step","phase":"dropped","reason":"ring_full","count":{dropped},"#),
    );
    assert_contains(
        &folder.cli("export . --format csv -o -").run().stderr,
        "summary mode keeps no records",
    );
}

#[test]
fn a_failed_save_is_reported_and_keeps_the_last_version() {
    let folder = Folder::new();
    let outcome = folder
        .profiled("summary.c", "cannot_save --scope-stats-mode summary")
        .succeed();
    assert_eq!(outcome.stderr.lines().count(), 1, "{}", outcome.stderr);
    let summary = read(&folder);
    assert_eq!(
        (
            &scope(&summary, "step")["count"],
            &summary["status"]["healthy"]
        ),
        (&json!(20), &json!(false))
    );
    assert_eq!(folder.list("scope_stats"), ["scope_stats.jsonl"]);
}

#[test]
fn the_manuals_example_runs() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let (_, rest) = include_str!("../../docs/summary.md")
        .split_once("```cpp")
        .unwrap();
    fs::write(folder.join("main.cpp"), rest.split_once("```").unwrap().0).unwrap();
    let compiler = folder
        .command("c++")
        .args("-std=c++11 main.cpp -lscopestats -L")
        .arg(libraries());
    compiler
        .arg(concat!("-I", env!("CARGO_MANIFEST_DIR"), "/include"))
        .succeed();
    let outcome = folder
        .command(folder.join("a.out"))
        .env("LD_LIBRARY_PATH", libraries())
        .succeed();
    assert_contains(&outcome.stdout, "6 kernels\nconv: ");
}

#[test]
fn a_save_holds_up_neither_the_hooks_nor_a_summary() {
    let folder = Folder::new();
    let arguments = "slow_disk --scope-stats-mode summary --scope-stats-ring-size 64K";
    assert_eq!(folder.profiled("summary.c", arguments).succeed().stderr, "");
    assert_contains(&folder.cli("summary .").succeed().stdout, "200,000 records");
}
