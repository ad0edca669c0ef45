use std::fs;

use serde_json::json;

use crate::harness::{Build, Folder, Link, assert_contains, record};
use crate::trace::{number, show};

const SCOPES: [&str; 4] = [
    r#"{"site":"lines.c:12","name":"outer","phase":"begin","task_id":0,"depth":0,"ring":0,"tid":1,"heap_start":0,"heap_end":0,"handles":0}"#,
    r#"{"site":"lines.c:40","name":"inner","phase":"begin","task_id":0,"depth":2,"ring":1,"tid":1,"heap_start":0,"heap_end":2048,"handles":2}"#,
    r#"{"site":"lines.c:40","name":"inner","phase":"end","task_id":0,"depth":2,"ring":1,"tid":1,"heap_start":1024,"heap_end":3072,"handles":3}"#,
    r#"{"site":"lines.c:12","name":"outer","phase":"end","task_id":0,"depth":0,"ring":0,"tid":1,"heap_start":1024,"heap_end":3072,"handles":3}"#,
];
const TASKS: [&str; 2] = [
    r#"{"site":"lines.c:12","name":"outer","phase":"task","task_id":1,"depth":0,"ring":0,"tid":1,"heap_start":0,"heap_end":1024,"handles":1}"#,
    r#"{"site":"lines.c:40","name":"inner","phase":"task","task_id":3,"depth":2,"ring":1,"tid":1,"heap_start":0,"heap_end":3072,"handles":3}"#,
];

#[test]
fn a_line_filter_gives_exactly_these_records() {
    let with_tasks = [
        SCOPES[0], TASKS[0], SCOPES[1], TASKS[1], SCOPES[2], SCOPES[3],
    ];
    let c = Build::of("lines.c");
    for build in [c.clone(), c.clone().cpp(), c.link(Link::Static)] {
        for (flag, expected) in [("", &SCOPES[..]), ("--scope-stats-task", &with_tasks[..])] {
            let folder = Folder::new();
            let launch = folder.program(
                &build,
                "a --enable-scope-stats 12,40 b --scope-stats-clock none",
            );
            let outcome = launch.args(flag).succeed();
            assert_eq!((&*outcome.stdout, &*outcome.stderr), ("a\nb\n", ""));
            let text = fs::read_to_string(folder.trace_path()).unwrap();
            assert_eq!(text.lines().skip(1).collect::<Vec<_>>(), expected);
            assert_eq!(number(&folder.trace().meta, "total"), expected.len() as u64);
            assert_eq!(folder.list("scope_stats"), ["scope_stats.jsonl"]);
        }
    }
}

#[test]
fn line_one_describes_the_run() {
    let meta = record(
        "lines.c",
        "--enable-scope-stats=12,node:* --scope-stats-task=2 --scope-stats-ring-size 100K",
    )
    .meta;
    assert_eq!(
        show(
            &meta,
            "version scopestats complete fatal recovered rank waited_ns"
        ),
        "6 1 true false false null 0"
    );
    assert_eq!(
        (&meta["heap_max"], &meta["handles_max"]),
        (&json!([null, 65536]), &json!(512))
    );
    let resources = json!([
        {"name": "heap", "kind": "ring", "unit": "bytes"},
        {"name": "handles", "kind": "level", "unit": ""},
    ]);
    let settings = json!({
        "filter": "12,node:*", "task": 2, "level": "advanced", "mode": "trace", "overflow": "wait",
        "ring_size": 131072,
    });
    assert_eq!(
        (&meta["resources"], &meta["settings"]),
        (&resources, &settings)
    );
    let now = std::time::UNIX_EPOCH.elapsed().unwrap().as_secs();
    assert!(now.abs_diff(number(&meta, "start_unix_ns") / 1_000_000_000) < 600);
}

#[test]
fn each_way_of_choosing_scopes_chooses_them() {
    for (flags, begun) in [
        ("", "outer 0,node:middle 1,inner 2"),
        ("--scope-stats-level basic", "outer 0,inner 2"),
        ("--enable-scope-stats 13-40", "node:middle 1,inner 2"),
        ("--enable-scope-stats c_tests/lines.c:20", "node:middle 1"),
        (
            "--enable-scope-stats lines.c:*",
            "outer 0,node:middle 1,inner 2",
        ),
        ("--enable-scope-stats=node:*,outer", "outer 0,node:middle 1"),
    ] {
        let trace = record("lines.c", flags);
        let found: Vec<_> = trace
            .phase("begin")
            .map(|line| show(line, "name depth"))
            .collect();
        assert_eq!(found.join(","), begun, "{flags}");
    }
}

#[test]
fn tasks_alone_turn_it_on_and_one_outside_any_scope_is_the_roots() {
    let folder = Folder::new();
    folder
        .program(&Build::of("lines.c"), "--scope-stats-task")
        .succeed();
    let tasks: Vec<_> = folder
        .trace()
        .phase("task")
        .map(|line| show(line, "task_id site depth"))
        .collect();
    assert_eq!(
        tasks,
        [
            "1 lines.c:12 0",
            "2 lines.c:20 1",
            "3 lines.c:40 2",
            "4 <root>:0 0"
        ]
    );
}

#[test]
fn flags_win_over_variables_and_the_folder_expands() {
    let folder = Folder::new();
    let launch = folder.program(
        &Build::of("lines.c"),
        "--scope-stats-out=out/%r -- --scope-stats-task",
    );
    let launch = launch
        .env("SCOPESTATS_FILTER", "40")
        .env("SCOPESTATS_OUT", "other");
    assert_eq!(launch.succeed().stdout, "--\n--scope-stats-task\n");
    assert_eq!(folder.list("."), ["out"]);
    assert_eq!(
        folder.traces("out/0/scope_stats")[0].show("name"),
        ["inner", "inner"]
    );
}

#[test]
fn a_filter_entry_that_misses_gets_the_nearest_sites() {
    let outcome = Folder::new()
        .profiled("lines.c", "--enable-scope-stats=12,39,outr")
        .succeed();
    let warnings: Vec<_> = outcome.stderr.lines().collect();
    assert_eq!(warnings.len(), 2);
    assert_contains(
        warnings[0],
        r#""39" matched no scope that ran; the nearest are lines.c:40 "inner", lines.c:20"#,
    );
    assert_contains(
        warnings[1],
        r#""outr" matched no scope that ran; the nearest are lines.c:12 "outer""#,
    );
}

#[test]
fn after_a_bad_setting_the_host_runs_on_unprofiled() {
    for (flag, named) in [
        (
            "--scope-stats-overflow spill",
            r#"--scope-stats-overflow: "spill" is not one of wait, drop"#,
        ),
        ("--scope-stats-ring-size=lots", r#""lots" is not a size"#),
        (
            "--enable-scope-stats 12,40-10",
            r#""40-10", which is a range that runs backwards"#,
        ),
        (
            "--scope-stats-out /dev/null/out",
            r#""/dev/null/out/scope_stats": Not a directory"#,
        ),
        (
            "--scope-stats-out out --scope-stats-ring-dir /dev/null/r",
            r#""/dev/null/r": Not a directory"#,
        ),
    ] {
        let folder = Folder::new();
        let outcome = folder.profiled("lines.c", flag).arg("kept").succeed();
        assert_contains(&outcome.stdout, named);
        assert_eq!(outcome.stdout.lines().skip(1).collect::<Vec<_>>(), ["kept"]);
        assert!(folder.list(".").is_empty() || folder.list("out/scope_stats").is_empty());
    }
}

#[test]
fn a_filter_that_matches_only_what_the_level_leaves_out_gets_a_warning() {
    let outcome = Folder::new()
        .profiled(
            "lines.c",
            "--enable-scope-stats 20 --scope-stats-level basic",
        )
        .succeed();
    assert_contains(&outcome.stderr, "matched no scope that ran at level basic");
}
