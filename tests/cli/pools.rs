//! Pools in traces that are read in part, together, or damaged.

use serde_json::{Value, json};

use crate::support::*;

/// Each call is a phase, a scope, an id and a size. They come 1 µs apart, from 1 µs on.
fn trace(rank: u64, calls: &[(&str, &str, u64, u64)]) -> String {
    let first = json!({
        "version": 6, "scopestats": 2, "complete": true, "fatal": false, "dropped": 0,
        "total": calls.len(), "rank": rank, "heap_max": [1000],
        "resources": [{"name": "heap", "kind": "pool", "unit": "bytes"}],
    });
    let lines = (0..).zip(calls).map(|(seq, (phase, name, id, size))| {
        json!({
            "site": "app.c:1", "name": name, "phase": phase, "_resource": "heap", "_seq": seq,
            "_block": id, "_size": size, "ring": 0, "tid": 1, "ts": 1000 * (seq + 1),
        })
    });
    String::from_iter([first].into_iter().chain(lines).map(|it| format!("{it}\n")))
}

const CALLS: [(&str, &str, u64, u64); 7] = [
    ("alloc", "cache", 1, 100),
    ("alloc", "burst", 2, 800),
    ("failed", "send", 0, 200),
    ("free", "burst", 2, 0),
    ("alloc", "reply", 3, 50),
    ("free", "reply", 3, 0),
    ("free", "cache", 1, 0),
];

fn without(line: usize, instead: &str) -> String {
    let trace = trace(0, &CALLS);
    let mut lines = Vec::from_iter(trace.lines());
    lines[line] = instead;
    lines.join("\n")
}

#[test]
fn a_range_starts_with_what_was_held_and_leaves_health_alone() {
    let read = piped(
        "summary - --json --from 4500ns --to 6500ns",
        trace(0, &CALLS),
    )
    .json();
    let pool = &read["pools"][0];
    assert_eq!(
        columns(&pool["holders"], "name size"),
        json!([["cache", 100], ["reply", 50]])
    );
    assert_eq!(columns(&pool["live"], "name size"), json!([["cache", 100]]));
    assert_eq!([&pool["allocations"], &pool["failures"]["count"]], [1, 0]);
    assert_eq!(pool["lifetimes"]["max_ns"], 1000);
    assert_eq!(read["status"]["healthy"], false);
    let text = piped("summary - --from 4500ns --to 6500ns", trace(0, &CALLS)).text();
    assert_has(
        &text,
        "send (app.c:1) asked for 200 B at 3.00 µs, with 100 B of 1,000 B free",
    );
    assert_has(&text, "Held at the end of the range: 1 block (100 B)");
}

#[test]
fn of_several_ranks_the_worst_gives_the_holders_and_all_give_the_leaks() {
    let leaking = [("alloc", "audit", 1, 7)];
    let job = trace(0, &leaking) + &trace(1, &CALLS) + &trace(2, &leaking);
    let pool = &summary(&job)["pools"][0];
    assert_eq!(
        [&pool["peak"], &pool["run"], &pool["ranks"]["min"]],
        [900, 1, 7]
    );
    assert_eq!(
        columns(&pool["holders"], "name"),
        json!([["burst"], ["cache"]])
    );
    assert_eq!(
        columns(&pool["live"], "name count size"),
        json!([["audit", 2, 14]])
    );
    assert_eq!(pool["failures"]["first"]["run"], 1);
    let text = piped("summary -", job).text();
    assert_has(
        text.lines().nth(1).unwrap(),
        "rank 1: heap failed a request",
    );
    assert_has(&text, "rank 2: heap: 1 block (7 B) still held at the end");
}

#[test]
fn a_lost_free_is_no_leak_and_a_lost_allocation_no_wrong_free() {
    for (line, peak, live) in [
        (4, 900, json!([])),
        (2, 100, json!([])),
        (7, 900, Value::Null),
    ] {
        let damaged = without(line, "{\"site\":");
        let pool = &summary(&damaged)["pools"][0];
        assert_eq!(
            (&pool["peak"], &pool["live"]),
            (&json!(peak), &live),
            "{line}"
        );
        assert_eq!(pool["misuse"], json!([]));
        assert!(pool["lower_bounds"]["peak"].is_string());
        let text = piped("summary -", &damaged).text();
        assert_has(&text, &format!("peak at least {peak} B"));
        assert!(
            !text.contains("still held") && !text.contains("no block left"),
            "{text}"
        );
    }
    let first = &summary(without(2, ""))["pools"][0]["failures"]["first"];
    assert_eq!(
        (&first["name"], &first["free"]),
        (&json!("send"), &Value::Null)
    );
    assert_eq!(
        first["unavailable"]["free"],
        "the trace lacks 1 of its calls"
    );
}

#[test]
fn a_hole_that_line_1_does_not_count_is_not_called_healthy() {
    let calls = trace(0, &[CALLS[0], CALLS[6]]).replace("\"_seq\":1", "\"_seq\":2");
    assert_has(&piped("summary -", calls).text(), "Health: no fault seen");
}

#[test]
fn the_gate_does_not_pass_what_it_cannot_judge() {
    let folder = Folder::with(&[("damaged", &without(4, ""))]);
    let gate = folder.scopestats("diff damaged damaged --fail-above 10 --gate leaks");
    gate.fails(
        1,
        "heap can't be judged: in NEW, the trace lacks 1 of its calls",
    );
}

#[test]
fn a_histogram_has_a_pools_use_after_each_change() {
    let options = "histogram - --of heap --frames 1 --json";
    let frame =
        |outcome: Outcome| columns(&outcome.json()["metrics"]["heap"]["frames"], "count mean");
    assert_eq!(frame(piped(options, trace(0, &CALLS))), json!([[6, 225.0]]));
    let damaged = piped(options, without(4, ""));
    assert_has(&damaged.stderr, "lacks a call to heap");
    assert_eq!(frame(damaged), json!([[2, 500.0]]));
}
