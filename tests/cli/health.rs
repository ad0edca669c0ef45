//! What makes a run unhealthy, and what does not.

use serde_json::json;

use crate::support::*;

#[test]
fn each_fault_is_named() {
    for (old, new, healthy, message) in [
        (
            r#""fatal":false,"fatal_reason":null"#,
            r#""fatal":true,"fatal_reason":"stuck""#,
            false,
            "fatal: stuck",
        ),
        (
            r#""dropped":0,"total":18"#,
            r#""dropped":4,"total":22"#,
            false,
            "4 records dropped",
        ),
        (
            r#""error":null"#,
            r#""error":"disk full""#,
            false,
            "disk full",
        ),
        (
            r#""complete":true"#,
            r#""complete":false"#,
            false,
            "cut short",
        ),
        // As pandas writes flags back.
        (
            r#""fatal":false"#,
            r#""fatal":1.0"#,
            false,
            "fatal: no reason",
        ),
        (
            r#""complete":true"#,
            r#""complete":0.0"#,
            false,
            "cut short",
        ),
        (
            r#""dur":300"#,
            r#""dur":300,"unwound":1.0"#,
            true,
            "unwound",
        ),
        (r#""total":18"#, r#""total":20"#, false, "lacks 2 records"),
        (r#""job":"#, "", false, "the input is cut short"),
        (
            r#""waited_ns":0"#,
            r#""waited_ns":2500000"#,
            true,
            "waited 2.50 ms",
        ),
        (
            r#""too_deep":0"#,
            r#""too_deep":3"#,
            true,
            "too_deep in 3 calls",
        ),
        (
            r#""dur":300"#,
            r#""dur":300,"unwound":true"#,
            true,
            "1 scope unwound",
        ),
    ] {
        let trace = edited(old, new);
        assert_eq!(summary(&trace)["status"]["healthy"], healthy, "{new}");
        assert_has(&piped("summary -", trace).text(), message);
    }
}

#[test]
fn a_run_cut_short_shows_each_threads_stack_and_the_last_levels() {
    let trace: String = edited(r#""complete":true"#, r#""complete":false"#)
        .split_inclusive('\n')
        .take(6)
        .collect();
    let status = &summary(&trace)["status"];
    assert_eq!(
        columns(&status["open_scopes"], "thread site depth ring"),
        json!([
            ["main", "app.c:10", 0, 0],
            ["main", "app.c:20", 1, 1],
            ["worker", "io.c:5", 0, 0]
        ])
    );
    assert_eq!(
        columns(
            &status["runs"][0]["last_levels"],
            "resource ring level capacity"
        ),
        json!([
            ["heap", 0, 0, 8192],
            ["heap", 1, 1024, 4096],
            ["handles", null, 2, 16]
        ])
    );
    assert_has(
        &piped("summary -", trace).text(),
        "thread 1 (main) stopped inside node:conv (app.c:20)",
    );
}

#[test]
fn an_open_scope_has_its_start_and_how_long_it_was_open() {
    let begin = |ts: u64| json!({"site": "a.c:1", "phase": "begin", "tid": 1, "ts": ts});
    let meta = json!({"version": 6, "scopestats": 1, "complete": false});
    let trace = format!(
        "{meta}\n{}\n{}\n",
        begin(4_610_000_000),
        begin(6_610_000_000)
    );
    let text = piped("summary -", trace).text();
    assert_has(&text, "began at 4.61 s, open for at least 2.00 s");
    assert_has(&text, "began at 6.61 s, open for an unknown time");
}

#[test]
fn a_scope_left_open_by_a_clean_stop_is_healthy() {
    let trace: String = edited(r#""total":18"#, r#""total":1"#)
        .split_inclusive('\n')
        .take(2)
        .collect();
    let status = &summary(trace)["status"];
    assert_eq!(
        (&status["healthy"], &status["open_scopes"][0]["name"]),
        (&json!(true), &json!("step"))
    );
}

#[test]
fn dropped_lines_count_without_line_1() {
    let status = &summary(
        r#"{"site":"a.c:1","phase":"dropped","ring":0,"count":7,"reason":"ring_full"}"#,
    )["status"];
    assert_eq!(
        (&status["healthy"], &status["dropped"]),
        (&json!(false), &json!(7))
    );
}

#[test]
fn a_time_range_leaves_the_last_levels_alone() {
    let trace = edited(r#""fatal":false"#, r#""fatal":true"#);
    let narrow = piped("summary - --json --from 2.4us --to 2.6us", &trace).json();
    assert_eq!(narrow["status"], summary(&trace)["status"]);
    assert_eq!(
        columns(&narrow["status"]["runs"][0]["last_levels"], "level"),
        json!([[512], [0], [1]])
    );
}

#[test]
fn a_head_behind_its_tail_is_pointed_out() {
    let trace = [(64, 0), (128, 64), (128, 128), (u64::MAX - 1, 3)]
        .map(|(tail, head)| {
            format!(
                r#"{{"site":"a.c:1","phase":"task","ring":2,"heap_start":{tail},"heap_end":{head}}}"#
            ) + "\n"
        })
        .concat();
    let levels = &summary(&trace)["status"]["runs"][0]["last_levels"];
    assert_eq!(columns(levels, "level reversed"), json!([[5, 2]]));
    assert_has(
        &piped("summary -", &trace).text(),
        "heap on ring 2 reads as empty in 2 records whose head is behind the tail",
    );
}
