//! The figures of `summary`, worked out by hand from the fixture.

use serde_json::json;

use crate::support::*;

#[test]
fn peaks_follow_the_four_formulas() {
    let keys = "resource ring capacity scope_high_water/peak real_occupancy/peak scope_alloc/peak \
                observed/peak observed/site observed/task_id observed/share";
    assert_eq!(
        columns(&summary(TRACE)["peaks"], keys),
        json!([
            ["heap", 0, 8192, 512, 512, 512, 512, "app.c:10", 0, 0.0625],
            [
                "heap",
                1,
                4096,
                3584,
                2048,
                3072,
                3072,
                "app.c:20",
                9007199254740993u64,
                0.75
            ],
            [
                "handles",
                null,
                16,
                null,
                3,
                null,
                5,
                "app.c:20",
                9007199254740993u64,
                0.3125
            ],
        ])
    );
}

#[test]
fn scopes_pair_by_thread_and_through_recursion() {
    let found = summary(TRACE);
    let keys = "name count total_ns self_ns mean_ns min_ns p50_ns p99_ns max_ns";
    assert_eq!(
        columns(&found["scopes"], keys),
        json!([
            ["step", 1, 10000, 6500, 10000, 10000, 10000, 10000, 10000],
            ["walk 🌳", 2, 6300, 6000, 3150, 300, 300, 6000, 6000],
            ["node:conv", 2, 3000, 3000, 1500, 1000, 1000, 2000, 2000],
            ["node:relu", 1, 500, 500, 500, 500, 500, 500, 500],
        ])
    );
    assert_eq!(
        columns(&found["spans"], "name count total_ns"),
        json!([["request", 2, 6900]])
    );
    assert_eq!(found["counters"], json!({"batch": 8, "kernels": 3}));
}

#[test]
fn views_cut_the_same_totals() {
    let views = &piped("summary - --json --view node: --view op:", TRACE).json()["views"];
    let rows = |view: &str, keys| columns(&views[view]["rows"], keys);
    assert_eq!(
        rows("tree", "depth name total_ns self_ns"),
        json!([
            [0, "step", 10000, 6500],
            [1, "node:conv", 3000, 3000],
            [1, "node:relu", 500, 500],
            [0, "walk 🌳", 6000, 5700],
            [1, "walk 🌳", 300, 300],
        ])
    );
    assert_eq!(
        rows("thread", "tid thread scopes tasks busy_ns"),
        json!([[1, "main", 4, 2, 10000], [2, "worker", 2, 0, 6000]])
    );
    assert_eq!(
        rows("task", "resource count total largest task_id"),
        json!([
            ["heap", 2, 3072, 2048, 9007199254740993u64],
            ["handles", 2, 4, 3, 9007199254740993u64]
        ])
    );
    assert_eq!(
        rows("memory", "resource name total largest"),
        json!([
            ["heap", "node:conv", 4608, 3072],
            ["heap", "step", 512, 512],
            ["handles", "node:conv", 2, 2]
        ])
    );
    assert_eq!(
        rows("node:", "name total_ns"),
        json!([["conv", 3000], ["relu", 500]])
    );
    for absent in ["rank", "op:"] {
        assert_eq!(views[absent]["available"], false);
        assert!(views[absent]["reason"].is_string() && views[absent].get("rows").is_none());
    }
}

#[test]
fn rows_are_sorted_filtered_and_limited() {
    let names = |options| {
        columns(
            &piped(&format!("summary - --json {options}"), TRACE).json()["scopes"],
            "name",
        )
    };
    assert_eq!(
        names("--sort count --limit 2"),
        json!([["walk 🌳"], ["node:conv"]])
    );
    assert_eq!(names("--sort name --limit 1"), json!([["node:conv"]]));
    assert_eq!(names("--filter no*lu"), json!([["node:relu"]]));
    assert_eq!(names("--filter io.c"), json!([["walk 🌳"]]));
    let tree = &piped("summary - --json --filter relu", TRACE).json()["views"]["tree"];
    assert_eq!(
        columns(&tree["rows"], "name"),
        json!([["step"], ["node:relu"]])
    );
    assert_has(
        &piped("summary - --limit 1", TRACE).text(),
        "and 3 more rows",
    );
}

#[test]
fn a_time_range_counts_the_scopes_that_end_in_it() {
    let found = piped("summary - --json --from 5.5us --to 7us", TRACE).json();
    assert_eq!(
        columns(&found["scopes"], "name count total_ns"),
        json!([["node:conv", 1, 1000]])
    );
    assert_eq!(
        columns(&found["peaks"], "observed/peak scope_alloc/peak"),
        json!([[1536, 1536], [2, null]])
    );
    assert_eq!(
        piped("summary - --json --from 3us", TRACE).json()["counters"]["kernels"],
        2
    );
    assert_eq!(found["status"]["healthy"], true);
    piped("summary - --from 5", TRACE).fails(2, "a number and a unit");
    piped("summary - --from 2s --to 1s", TRACE).fails(2, "later than");
    piped("summary - --to 1s", r#"{"site":"a.c:1","phase":"begin"}"#).fails(1, "no timestamps");
}

#[test]
fn files_with_one_basename_stay_apart() {
    let end = |file| format!("{{\"site\":\"a.c:1\",{file}\"phase\":\"end\",\"dur\":5}}\n");
    let trace = end("") + &end("\"file\":\"lib/a.c\",");
    assert_eq!(
        columns(&summary(&trace)["scopes"], "file count"),
        json!([[null, 1], ["lib/a.c", 1]])
    );
    assert_has(&piped("summary -", trace).text(), "lib/a.c:1");
}

#[test]
fn a_reused_span_id_pairs_in_order() {
    let span = |phase, ts| {
        format!("{{\"site\":\"a.c:1\",\"phase\":\"span_{phase}\",\"span_id\":1,\"ts\":{ts}}}\n")
    };
    let trace = [
        span("begin", 0),
        span("begin", 100),
        span("end", 10),
        span("end", 130),
    ]
    .concat();
    assert_eq!(
        columns(&summary(trace)["spans"], "min_ns max_ns"),
        json!([[10, 30]])
    );
}

#[test]
fn short_lived_threads_share_a_row() {
    let line = |phase, tid| {
        format!(
            "{{\"site\":\"a.c:1\",\"phase\":\"{phase}\",\"depth\":0,\"tid\":{tid},\"ts\":1,\"dur\":2}}\n"
        )
    };
    let pairs = (1..3000).step_by(2).map(|tid| {
        [
            ("begin", tid),
            ("begin", tid + 1),
            ("end", tid),
            ("end", tid + 1),
        ]
    });
    let found = summary(
        pairs
            .flatten()
            .map(|(phase, tid)| line(phase, tid))
            .collect::<String>(),
    );
    assert_eq!(
        columns(&found["scopes"], "count self_ns"),
        json!([[3000, 6000]])
    );
    assert_eq!(
        found["views"]["thread"]["rows"][1024],
        json!({"scopes": 1976, "tasks": 0, "busy_ns": 3952})
    );
}

#[test]
fn the_table_is_as_the_manual_shows_it() {
    let text = piped("summary -", TRACE).text();
    assert_has(
        include_str!("../../docs/cli.md"),
        &format!("```text\n{text}```"),
    );
}

#[test]
fn one_name_may_have_a_sum_and_a_largest_value() {
    let trace = edited("\"batch\"", "\"kernels\"");
    assert_eq!(
        summary(&trace)["counters"],
        json!({"kernels": 3, "kernels (max)": 8})
    );
    let twice = summary(trace.repeat(2));
    assert_eq!(twice["counters"], json!({"kernels": 6, "kernels (max)": 8}));
    assert_eq!(twice["counter_ranks"]["kernels (max)"]["min"], 8);
}

#[test]
fn a_largest_value_from_before_a_time_range_is_not_in_it() {
    let later =
        r#"{"site":"app.c:61","name":"batch","phase":"counter","ts":20000,"op":"max","value":9}"#;
    let batch = |range: &str| {
        let found = piped(
            &format!("summary - --json {range}"),
            format!("{TRACE}{later}"),
        );
        found.json()["counters"]["batch"].as_u64()
    };
    assert_eq!(
        ["--to 15us", "--from 12us --to 15us", "--from 12us"].map(batch),
        [Some(8), None, Some(9)]
    );
}

#[test]
fn a_lost_half_does_not_shift_the_later_spans_of_its_id() {
    // Phase, thread and time in µs. Each whole span lasts 5 µs.
    let cases: [&[(&str, u32, u32)]; 5] = [
        &[
            ("end", 1, 5),
            ("begin", 1, 10),
            ("end", 1, 15),
            ("begin", 1, 20),
            ("end", 1, 25),
        ],
        &[
            ("begin", 1, 0),
            ("begin", 1, 10),
            ("end", 1, 15),
            ("begin", 1, 20),
            ("end", 1, 25),
        ],
        &[
            ("begin", 1, 0),
            ("begin", 1, 10),
            ("begin", 1, 20),
            ("end", 2, 15),
            ("end", 2, 25),
        ],
        &[
            ("end", 2, 5),
            ("end", 2, 15),
            ("end", 2, 25),
            ("begin", 1, 10),
            ("begin", 1, 20),
        ],
        &[
            ("end", 2, 15),
            ("begin", 2, 20),
            ("begin", 1, 10),
            ("end", 1, 25),
            ("end", 1, 35),
        ],
    ];
    for halves in cases {
        let line = |&(phase, tid, us): &(&str, u32, u32)| {
            let phase = format!("span_{phase}");
            json!({"site": "a.c:1", "phase": phase, "tid": tid, "ts": us * 1000, "span_id": 7})
                .to_string()
                + "\n"
        };
        let found = summary(halves.iter().map(line).collect::<String>());
        assert_eq!(
            columns(&found["spans"], "count min_ns max_ns"),
            json!([[2, 5000, 5000]]),
            "{halves:?}"
        );
        assert_eq!(found["status"]["runs"][0]["unpaired_spans"], 1);
    }
}

#[test]
fn an_empty_choice_is_pointed_out() {
    for (options, warning) in [
        (
            "--filter conv2",
            "no scope, span or counter matches \"conv2\"",
        ),
        ("--from 1h", "no scope or span ends in that range"),
    ] {
        assert_has(
            &piped(&format!("summary - {options}"), TRACE).stderr,
            warning,
        );
    }
    assert_eq!(piped("summary - --filter kernels", TRACE).stderr, "");
}
