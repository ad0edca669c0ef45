//! aiperf's exports, as `summary` reads them.

use serde_json::{Value, json};

use crate::support::*;

/// Starts `start_ms` after a time that no double holds.
pub fn request(start_ms: u64, end_ms: u64) -> Value {
    let at = |ms| 1_770_000_000_000_000_001 + ms * 1_000_000;
    json!({
        "metadata": {"request_start_ns": at(start_ms), "request_end_ns": at(end_ms) + 1},
        "metrics": {
            "time_to_first_token": {"value": 2.5, "unit": "ms"},
            "input_sequence_length": {"value": 100, "unit": "tokens"},
        },
    })
}

pub fn with(mut line: Value, path: &str, value: Value) -> Value {
    *path.split('/').fold(&mut line, |it, key| &mut it[key]) = value;
    line
}

pub fn export(lines: &[Value]) -> String {
    lines.iter().map(|line| format!("{line}\n")).collect()
}

#[test]
fn the_current_schema_reads() {
    let Some(text) = shared("aiperf/single_turn_c4.jsonl") else {
        return;
    };
    let found = summary(text);
    assert_eq!(found["status"]["records"], 10);
    assert_eq!(
        columns(&found["spans"], "name count min_ns max_ns"),
        json!([
            ["request", 10, 3_679_786_686_u64, 3_783_095_508_u64],
            ["decode", 10, 3_645_520_611_u64, 3_729_578_128_u64],
            ["time to first token", 10, 34_266_075_u64, 70_740_763_u64],
        ])
    );
    assert_eq!(
        found["counters"],
        json!({"cancelled requests": 0, "failed requests": 0, "input tokens": 1000, "output tokens": 2000})
    );
}

#[test]
fn the_old_schema_reads_and_its_cancelled_requests_are_counted() {
    let Some(text) = shared("aiperf/cancellations_old_schema.jsonl") else {
        return;
    };
    let found = summary(&text);
    assert_eq!(
        columns(&found["spans"], "name count min_ns max_ns"),
        json!([
            ["request", 89, 7_936_968_269_u64, 9_299_772_642_u64],
            ["decode", 89, 4_873_658_357_u64, 8_366_538_327_u64],
            [
                "time to first token",
                89,
                464_664_101_u64,
                3_853_857_423_u64
            ],
        ])
    );
    assert_eq!(found["counters"]["cancelled requests"], 11);
    assert_has(
        &piped("summary -", text).text(),
        "11 of 100 requests cancelled",
    );
}

#[test]
fn each_kind_of_request_has_its_own_timings() {
    let text = export(&[
        with(request(5, 25), "metadata/agent_depth", json!(1)),
        request(0, 10),
        with(request(1, 31), "error", json!({"code": 500})),
        with(
            request(2, 42),
            "metadata/context_overflow_skip",
            json!(true),
        ),
        with(request(3, 53), "metadata/benchmark_phase", json!("warmup")),
        with(request(4, 99), "metadata/was_cancelled", json!(true)),
        failed(with(request(6, 7), "metadata/request_end_ns", json!(null))),
    ]);
    let found = piped("summary - --json --sort name", &text).json();
    assert_eq!(
        columns(&found["spans"], "name count total_ns"),
        json!([
            ["decode", 2, 25_000_002],
            ["failed request", 1, 30_000_001],
            ["overflowed request", 1, 40_000_001],
            ["request", 1, 10_000_001],
            ["sub-agent request", 1, 20_000_001],
            ["time to first token", 2, 5_000_000],
            ["warm-up request", 1, 50_000_001],
        ])
    );
    // No request has output tokens, so there is no such counter.
    assert_eq!(
        found["counters"],
        json!({"cancelled requests": 1, "failed requests": 2, "input tokens": 200})
    );
    assert_has(
        &piped("summary -", &text).text(),
        "Health: requests failed (7 records, 25.0 ms)\n  2 of 5 requests failed\n",
    );
    let late = piped("summary - --json --from 20ms", &text).json();
    assert_eq!(late["counters"]["input tokens"], 100);
}

#[test]
fn each_of_several_exports_has_its_own_rows() {
    let (fast, slow) = (export(&in_turn(3, 10)), export(&in_turn(2, 50)));
    let folder = Folder::with(&[("fast", &fast), ("slow", &slow), ("trace", TRACE)]);
    let found = folder.scopestats("summary fast slow --json").json();
    assert_eq!(found["spans"][0]["count"], 5);
    assert_eq!(
        columns(&found["spans"][0]["exports"], "name run count max_ns"),
        json!([["request", 0, 3, 10_000_001], ["request", 1, 2, 50_000_001]])
    );
    assert_eq!(found["counter_exports"]["input tokens"], json!([300, 200]));

    for runs in ["fast slow", "fast trace slow"] {
        let text = folder.scopestats(&format!("summary {runs}")).text();
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        assert_has(&text, "3 30.0 ms 10.0 ms");
        assert_has(&text, "2 100 ms 50.0 ms");
        assert_has(&text, "input tokens fast 300 ");
        assert_has(&text, "input tokens slow 200");
        assert!(!text.contains("130 ms"), "{text}");
    }
    let alone = folder.scopestats("summary fast");
    assert_has(&alone.text(), "Health: no request failed (3 records");
}

#[test]
fn a_metric_is_read_in_its_unit() {
    for (value, unit) in [
        (json!(2500), "us"),
        (json!(0.0025), "sec"),
        (json!("2.5"), "ms"),
    ] {
        let metric = json!({"value": value, "unit": unit});
        let line = with(request(0, 10), "metrics/time_to_first_token", metric);
        assert_eq!(summary(export(&[line]))["spans"][2]["total_ns"], 2_500_000);
    }
}

#[test]
fn a_request_that_makes_no_sense_is_skipped_and_located() {
    for (path, value, reason) in [
        ("metadata/request_end_ns", json!(5), "ends before it starts"),
        (
            "metadata/request_end_ns",
            json!(null),
            "has no \"request_end_ns\"",
        ),
        (
            "metadata/request_start_ns",
            json!("noon"),
            "not an unsigned integer",
        ),
        (
            "metrics/time_to_first_token/unit",
            json!("ticks"),
            "whose unit is not",
        ),
        (
            "metrics/input_sequence_length/value",
            json!(-1),
            "not a number of 0 or more",
        ),
    ] {
        let text = export(&[request(0, 10), with(request(1, 9), path, value)]);
        let outcome = piped("summary - --json", text);
        assert_has(&outcome.stderr, "line 2 ");
        assert_has(&outcome.stderr, reason);
        assert_eq!(outcome.json()["status"]["records"], 1);
    }
    piped("summary -", r#"{"metadata":{"name":"pod"}}"#).fails(1, "not a scopestats trace");
}

#[test]
fn an_export_is_found_in_its_folder_however_it_was_saved() {
    let lines = [request(0, 10), request(5, 9)];
    let indented = format!("\u{feff}{:#}", json!(lines)).replace('\n', "\r\n");
    let folder = Folder::with(&[("a/profile_export.jsonl", &indented)]);
    let found = folder.shell("gzip a/*; scopestats summary a --json").json();
    assert_eq!(found["spans"], summary(export(&lines))["spans"]);
}

#[test]
fn settings_that_cannot_be_read_are_named_and_cost_no_request() {
    let folder = Folder::with(&[
        ("profile_export.jsonl", &export(&[request(0, 10)])),
        ("profile_export_aiperf.json", "{\"input_config\":"),
    ]);
    let outcome = folder.scopestats("summary . --json");
    assert_has(&outcome.stderr, "profile_export_aiperf.json: EOF");
    assert_eq!(outcome.json()["status"]["records"], 1);
}

fn in_warm_up(line: Value) -> Value {
    with(line, "metadata/benchmark_phase", json!("warmup"))
}

fn failed(line: Value) -> Value {
    with(line, "error", json!({"code": 503}))
}

fn cancelled(line: Value) -> Value {
    with(line, "metadata/was_cancelled", json!(true))
}

/// `count` requests, one after another, from 1 s on.
fn in_turn(count: u64, length_ms: u64) -> Vec<Value> {
    let start = |index| 1000 + index * length_ms;
    (0..count)
        .map(|it| request(start(it), start(it + 1)))
        .collect()
}

#[test]
fn the_warm_up_is_in_no_total() {
    let mut lines = in_turn(3, 10);
    let clean = summary(export(&lines));
    let early = || in_warm_up(request(0, 900));
    lines.extend([early(), failed(early()), cancelled(early())]);
    let found = summary(export(&lines));
    assert_eq!(found["counters"], clean["counters"]);
    assert_eq!(found["status"]["runs"][0]["duration_ns"], 30_000_001);
    let [spans, clean] =
        [found, clean].map(|it| columns(&it["spans"], "name count total_ns p99_ns"));
    assert_eq!(spans[0][0], "warm-up request");
    assert_eq!(
        spans.as_array().unwrap()[1..],
        clean.as_array().unwrap()[..]
    );
}

fn gate(old: &[Value], new: &[Value], options: &str) -> Outcome {
    Folder::with(&[("old", &export(old)), ("new", &export(new))])
        .scopestats(&format!("diff old new --fail-above 10 --gate {options}"))
}

#[test]
fn the_gate_judges_the_speed_of_a_server_and_not_the_length_of_a_benchmark() {
    let base = in_turn(100, 10);
    gate(&base, &in_turn(50, 20), "timings").fails(1, "mean time of request grew: +100.0%");
    gate(&base, &in_turn(50, 20), "timings --noise 11ms").text();
    gate(&base, &in_turn(300, 10), "timings").text();

    let mut long_tail = base.clone();
    long_tail[..2].fill(request(1000, 1030));
    gate(&base, &long_tail, "timings").fails(1, "p99 of request grew");
    gate(&base, &long_tail, "mean").text();

    let after = |ms| [&base[..], &[in_warm_up(request(0, ms))]].concat();
    gate(&after(10), &after(900), "timings").text();
}

#[test]
fn a_diff_says_when_it_adds_benchmarks_up() {
    let lines = export(&in_turn(3, 10));
    let names = ["all/a/profile_export.jsonl", "all/b/profile_export.jsonl"];
    let folder = Folder::with(&names.map(|name| (name, &lines[..])));
    let warnings = folder.scopestats("diff all/a all").stderr;
    assert!(
        warnings.contains("NEW has 2 benchmarks") && !warnings.contains("OLD has"),
        "{warnings}"
    );
}

#[test]
fn the_gate_judges_the_share_of_requests_that_failed() {
    let spoiled = |count, spoil: fn(Value) -> Value, of| {
        let mut lines = in_turn(of, 10);
        lines[..count].fill(spoil(request(1000, 1001)));
        lines
    };
    let (clean, tenth) = (in_turn(10, 10), spoiled(1, failed, 10));
    gate(&clean, &tenth, "timings").fails(1, "failed grew from 0.00% to 10.00%");
    gate(&clean, &spoiled(10, failed, 10), "timings").fails(1, "to 100.00%");
    gate(&tenth, &spoiled(2, cancelled, 10), "timings").fails(1, "from 10.00% to 20.00%");
    gate(&tenth, &spoiled(11, failed, 100), "timings").text();
    gate(&tenth, &clean, "timings").text();
    assert_eq!(
        gate(&clean, &tenth, "mean,p99 --json").json()["failed_share"],
        json!({"old": 0.0, "new": 0.1, "percent": null})
    );
}

#[test]
fn an_export_with_a_prefix_is_told_from_the_files_beside_it() {
    let raw = with(request(5000, 5001), "responses", json!([]));
    let folder = Folder::with(&[
        ("nightly.jsonl", &export(&in_turn(3, 10))),
        ("earlier.jsonl", &export(&[request(0, 1)])),
        ("nightly_raw.jsonl", &export(&[raw])),
        ("nightly_gpu_telemetry.jsonl", "{\"timestamp_ns\":1}\n"),
        ("nightly.json", "torn"),
        ("profile_export_aiperf.json", "torn"),
    ]);
    let outcome = folder.scopestats("summary . --json");
    assert_has(&outcome.stderr, "left out: ./earlier.jsonl\n");
    assert_has(&outcome.stderr, "nightly.json: expected");
    assert!(!outcome.stderr.contains("profile_export"));
    assert_eq!(outcome.json()["status"]["records"], 3);
}

#[test]
fn a_parent_folder_gives_each_run_below_it_once() {
    let folder = Folder::with(&[
        ("top/a/profile_export.jsonl", &export(&in_turn(1, 10))),
        (
            "top/b/profile_runs/run_0001/own.jsonl",
            &export(&in_turn(2, 10)),
        ),
        ("top/b/logs/aiperf.jsonl", "{\"level\":\"info\"}\n"),
    ]);
    let found = folder.shell("ln -s a top/latest; ln -s .. top/up; scopestats summary top --json");
    assert_eq!(
        columns(&found.json()["status"]["runs"], "source records"),
        json!([
            ["top/a/profile_export.jsonl", 1],
            ["top/b/profile_runs/run_0001/own.jsonl", 2]
        ])
    );
    (folder.scopestats("summary top/b/logs")).fails(1, "no aiperf export");
}
