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
        json!({"metadata": {"timestamp_ns": 1}, "error": {"code": 503}}),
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
        json!({"cancelled requests": 1, "failed requests": 2, "input tokens": 500})
    );
    assert_has(
        &piped("summary -", &text).text(),
        "Health: requests failed (7 records, 53.0 ms)\n  2 of 7 requests failed\n",
    );
    let late = piped("summary - --json --from 40ms", &text).json();
    assert_eq!(late["counters"]["input tokens"], 200);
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
