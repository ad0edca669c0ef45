//! Real traces of hw-native-sys/simpler, against the figures of its own report tool.

use serde_json::{Value, json};

use crate::support::*;

fn data(name: &str) -> Option<String> {
    shared(&format!("simpler/{name}"))
}

#[test]
fn every_peak_matches_in_value_and_site() {
    let Some(expected) = data("expected_peaks.json") else {
        return;
    };
    let expected: serde_json::Map<String, Value> = serde_json::from_str(&expected).unwrap();
    assert!(expected.len() >= 12);
    let keys = "resource ring capacity scope_high_water/peak scope_high_water/site \
                real_occupancy/peak real_occupancy/site scope_alloc/peak scope_alloc/site";
    for (name, expected) in expected {
        let mut found = summary(data(&name).unwrap());
        found["peaks"]
            .as_array_mut()
            .unwrap()
            .retain(|peak| peak.get("real_occupancy").is_some());
        assert_eq!(
            columns(&found["peaks"], keys),
            columns(&expected["peaks"], keys),
            "{name}"
        );
        assert_eq!(found["status"]["records"], expected["records"], "{name}");
        assert_eq!(
            found["status"]["healthy"],
            !name.contains("fatal"),
            "{name}"
        );
        let scopes = found["scopes"].as_array().unwrap().iter();
        assert_eq!(
            scopes.map(|it| it["count"].as_u64().unwrap()).sum::<u64>(),
            expected["paired_scopes"]
        );
    }
}

#[test]
fn a_deadlock_is_found_where_it_happened() {
    let Some(trace) = data("pa_heap5120_fatal.jsonl") else {
        return;
    };
    let found = summary(&trace);
    assert_eq!(found["status"]["fatal"], false);
    assert_eq!(
        found["status"]["open_scopes"][2],
        json!({"site": "paged_attention_orch.cpp:177", "depth": 2, "ring": 2})
    );
    assert_eq!(
        found["scopes"],
        json!([{"site": "paged_attention_orch.cpp:177", "count": 1}])
    );
    assert_eq!(
        found["views"]["timing"],
        json!({"available": false, "reason": "simpler's traces have no timestamps"})
    );
    let text = piped("summary -", &trace).text();
    assert_has(&text, "UNHEALTHY");
    assert_has(&text, "stopped inside paged_attention_orch.cpp:177");
    assert_has(&text, "heap            2  5.00 KiB  5.00 KiB   100%  full");
}

#[test]
fn offsets_and_32_bit_counts_wrap() {
    let trace = r#"{"version":5,"fatal":false,"dropped":0,"total":2,"task_window_max":[64],"heap_max":[1000]}
{"site":"a.c:1","phase":"begin","depth":0,"ring":0,"task_window_start":2147483640,"task_window_end":2147483646,"heap_start":700,"heap_end":900}
{"site":"a.c:1","phase":"end","depth":0,"ring":0,"task_window_start":-2147483648,"task_window_end":-2147483645,"heap_start":900,"heap_end":100}"#;
    let keys = "resource is_lower_bound scope_high_water/peak real_occupancy/peak scope_alloc/peak";
    assert_eq!(
        columns(&summary(trace)["peaks"], keys),
        json!([
            ["task_window", null, 11, 3, 5],
            ["heap", true, 400, 200, 200]
        ])
    );
}

/// `trace` as simpler writes it today: with no version, and with two stamps on each record.
fn without_version(trace: &str) -> String {
    let (meta, records) = trace.split_once('\n').unwrap();
    let records = records.replace("}\n", ", \"run_epoch\": 41, \"buf_seq\": 3}\n");
    format!("{{{}\n{records}", meta.split_once(", ").unwrap().1)
}

#[test]
fn a_trace_without_a_version_reads_as_version_6() {
    for name in ["pa_heap8192.jsonl", "pa_heap5120_fatal.jsonl"] {
        let Some(old) = data(name) else {
            return;
        };
        let new = without_version(&old);
        assert!(!new.contains("version") && new.contains("buf_seq"));
        for command in ["summary - --json", "export - --format csv -o -"] {
            assert_eq!(piped(command, &new).text(), piped(command, &old).text());
        }
    }
}

const RECORDS: &str = r#"{"site": "a.cpp:1", "phase": "begin", "depth": 0, "ring": 0, "heap_start": 0, "heap_end": 0, "run_epoch": 7, "buf_seq": 0}
{"site": "a.cpp:1", "phase": "end", "depth": 0, "ring": 0, "heap_start": 0, "heap_end": 600, "run_epoch": 7, "buf_seq": 1}
"#;

#[test]
fn the_stamps_are_no_resources_even_in_an_excerpt() {
    assert_eq!(
        columns(&summary(RECORDS)["peaks"], "resource"),
        json!([["heap"]])
    );
}

#[test]
fn a_run_without_a_version_is_found_after_a_torn_one() {
    let whole = format!(
        "{{\"fatal\": false, \"dropped\": 0, \"total\": 2, \"heap_max\": [1000]}}\n{RECORDS}"
    );
    let found = summary(format!("{}{whole}", &whole[..whole.len() - 20]));
    assert_eq!(
        columns(&found["status"]["runs"], "healthy records"),
        json!([[false, 1], [true, 2]])
    );
}

#[test]
fn counts_that_simpler_could_not_read_are_unknown_and_not_zero() {
    let nulls = r#""fatal": null, "dropped": null, "total": null"#;
    let zeros = r#""fatal": false, "dropped": 0, "total": 0, "counts_unknown": true"#;
    for (counts, sizes, capacity) in [
        (nulls, "[1000]", json!(1000)),
        (nulls, "null", json!(null)),
        (zeros, "[0]", json!(null)),
        (
            r#""fatal": false, "dropped": "n/a", "total": 2"#,
            "[1000]",
            json!(1000),
        ),
    ] {
        let trace = format!("{{{counts}, \"heap_max\": {sizes}}}\n{RECORDS}");
        let found = summary(&trace);
        let status = &found["status"];
        let each = json!([status, status["runs"][0]]);
        for row in columns(&each, "healthy fatal dropped skipped_lines")
            .as_array()
            .unwrap()
        {
            assert_eq!(*row, json!([false, null, null, 0]), "{trace}");
        }
        assert_eq!(
            columns(&found["peaks"], "resource capacity observed/peak"),
            json!([["heap", capacity, 600]])
        );
        assert_has(
            &piped("summary -", &trace).text(),
            "UNHEALTHY (2 records)\n  line 1 has no final counts",
        );
        let advice = piped("capacity - --resource heap --json", &trace).json();
        assert_eq!(advice["resources"][0]["safe_from"], Value::Null);
    }
}

#[test]
fn records_that_simplers_host_did_not_keep_are_missing() {
    let meta = r#"{"fatal": null, "dropped": null, "total": null, "host_received_records": 5, "host_retained_records": 2}"#;
    let found = summary(format!("{meta}\n{RECORDS}"));
    assert_eq!(found["status"]["runs"][0]["missing"], 3);
}
