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
