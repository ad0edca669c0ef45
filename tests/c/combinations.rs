//! One program's known figures, through each way to record and each command that reads.

use std::fs;
use std::io::{Read, Write};

use serde_json::Value;

use crate::harness::{Folder, assert_contains};
use crate::trace::show;

const NO_RECORDS: Option<&str> = Some("summary mode keeps no");
const SELECTION: Option<&str> = Some("only a selection");

/// The recorder's settings, and why they leave no whole trace.
const WAYS: [(&str, Option<&str>); 8] = [
    ("", None),
    ("format=compact", None),
    ("filter=request exclude=audit", None),
    ("mode=summary", NO_RECORDS),
    ("max-size=256K", SELECTION),
    ("min-duration=1h format=compact", SELECTION),
    ("mode=flight keep=64K", SELECTION),
    (
        "mode=flight keep=64K format=compact max-size=256K",
        SELECTION,
    ),
];

fn recorded(scenario: &str, settings: &str) -> Folder {
    let folder = Folder::new();
    let flags = (settings.split_whitespace()).map(|it| format!("--scope-stats-{it}"));
    (flags.fold(folder.profiled("combined.c", scenario), |launch, flag| {
        launch.arg(flag)
    }))
    .run();
    folder
}

fn json(folder: &Folder, command: &str) -> Value {
    serde_json::from_str(&folder.cli(&format!("{command} . --json")).succeed().stdout).unwrap()
}

#[track_caller]
fn check_totals(summary: &Value, failures: u64, way: &str) {
    let scopes = summary["scopes"].as_array().unwrap();
    let request = scopes.iter().find(|it| it["name"] == "request").unwrap();
    assert_eq!(request["count"], 1200, "{way}");
    assert_eq!(request["slowest"][0]["tag"], "user:42", "{way}");
    let pool = &summary["pools"][0];
    assert_eq!(show(pool, "peak allocations"), "50192 1202", "{way}");
    assert_eq!(pool["failures"]["count"], failures, "{way}");
}

#[track_caller]
fn check_leak(summary: &Value, way: &str) {
    let pool = &summary["pools"][0];
    assert_eq!(show(&pool["live"][0], "name size"), "audit 192", "{way}");
    assert_eq!(pool["lower_bounds"], Value::Null, "{way}");
}

/// A size is called safe only if `is_safe`. `refusal` is a part of the reason to give no answer.
#[track_caller]
fn check_sizes(folder: &Folder, refusal: Option<&str>, is_safe: bool, way: &str) {
    let outcome = folder.cli("capacity . --json").run();
    match serde_json::from_str::<Value>(&outcome.stdout) {
        Ok(answer) => {
            let safe_from = answer["advice"][0]["safe_from"].as_u64();
            assert_eq!(safe_from, is_safe.then_some(50192), "{way}");
        }
        Err(_) => assert_contains(&outcome.stderr, refusal.expect(way)),
    }
}

#[test]
fn after_a_stop_each_command_is_right_or_says_why_not() {
    let plain = recorded("stops", "");
    for (way, lack) in WAYS {
        let folder = recorded("stops", way);
        let summary = json(&folder, "summary");
        check_totals(&summary, 0, way);
        check_leak(&summary, way);
        check_sizes(&folder, lack, lack.is_none(), way);

        let gate = folder.cli("diff --fail-above 0 --gate peaks,leaks,failures .");
        let warnings = gate.arg(plain.trace_path()).succeed().stderr;
        assert_eq!(warnings.contains("with the filter"), way.contains("filter"));
        let leaks = folder.cli("export . --format folded --held heap:end -o -");
        assert_eq!(leaks.succeed().stdout, "audit 192\n", "{way}");
        folder.cli("report .").succeed();
        for command in [
            "export . --format perfetto -o out",
            "export . --format parquet -o out",
            "export . --format csv -o out",
            "histogram . --of heap --json",
        ] {
            match lack {
                None => drop(folder.cli(command).succeed()),
                Some(reason) => assert_contains(&folder.cli(command).run().stderr, reason),
            }
        }
    }
}

#[test]
fn after_a_kill_the_totals_stand_and_no_size_is_safe() {
    for (way, lack) in WAYS {
        let folder = recorded("dies", way);
        for is_recovered in [false, true] {
            let summary = json(&folder, "summary");
            check_totals(&summary, 1, way);
            check_sizes(&folder, lack, false, way);
            if is_recovered {
                check_leak(&summary, way);
            } else {
                assert_eq!(summary["pools"][0]["live"], Value::Null, "{way}");
                folder.cli("recover .").succeed();
            }
            if !way.contains("filter") {
                let open = &summary["status"]["open_scopes"][0];
                assert_eq!(show(open, "name tag"), "stuck job:7", "{way}");
            }
        }
    }
}

#[test]
fn what_the_old_run_could_not_tell_has_not_grown_from_zero() {
    let (died, whole) = (recorded("dies", ""), recorded("stops", ""));
    let gate = died.cli("diff --fail-above 0 --gate leaks .");
    let complaints = gate.arg(whole.trace_path()).run().stderr;
    assert_contains(&complaints, "heap can't be judged");
    assert!(!complaints.contains("grew"), "{complaints}");
}

#[test]
fn summary_mode_names_a_hung_thread_though_a_kill_lost_records() {
    let folder = recorded("dies", "mode=summary");
    folder.cli("recover .").succeed();
    let loss = r#"{"site":"<root>:0","phase":"dropped","count":9,"reason":"unsaved"}"#;
    let text = fs::read_to_string(folder.trace_path()).unwrap();
    fs::write(folder.trace_path(), format!("{text}{loss}\n")).unwrap();
    let summary = folder.cli("summary .").succeed().stdout;
    assert_contains(&summary, "at the last save thread 1 was inside stuck");
    assert!(!summary.contains("stopped inside"), "{summary}");
}

#[test]
fn a_block_that_is_freed_during_a_pause_is_no_leak() {
    let folder = Folder::new();
    let mut host = folder
        .profiled("combined.c", "frees_when_told")
        .spawn_ready();
    folder.cli("control . off").succeed();
    host.child.stdin.as_mut().unwrap().write_all(b".").unwrap();
    (host.child.stdout.as_mut().unwrap().read_exact(&mut [0; 6])).unwrap();
    folder.cli("control . on").succeed();
    host.finish();
    let pool = &json(&folder, "summary")["pools"][0];
    assert_eq!(pool["live"], Value::Null);
    assert_contains(&pool["unavailable"]["live"].to_string(), "was off");
}

#[test]
fn a_missing_rank_is_named_and_fails_the_gate() {
    let folder = Folder::new();
    for (out, rank) in [("all", "0"), ("all", "1"), ("some", "0")] {
        let launch = folder.profiled(
            "combined.c",
            &format!("stops --scope-stats-job 7 --scope-stats-out {out}"),
        );
        launch.env("RANK", rank).env("WORLD_SIZE", "2").succeed();
    }
    let missing = "rank 1 of the job's 2 is missing";
    for command in ["summary", "capacity", "report"] {
        assert!(
            !folder
                .cli(command)
                .arg("all")
                .succeed()
                .stderr
                .contains("missing")
        );
        assert_contains(&folder.cli(command).arg("some").succeed().stderr, missing);
    }
    let gate = |runs| folder.cli("diff --fail-above 0 --gate peaks").args(runs);
    gate("some some").succeed();
    let outcome = gate("all some").run();
    assert!(!outcome.status.success());
    assert_contains(&outcome.stderr, missing);
}
