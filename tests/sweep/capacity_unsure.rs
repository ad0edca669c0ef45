//! `scopestats capacity` on rings that were full, records without values, and rules that nobody gave.

use serde_json::{Value, json};

use crate::c_api::built;
use crate::capacity::{bounds, verdicts};
use crate::capacity_odd::{declaring, finding, scopes, trace};
use crate::support::{Folder, assert_has, columns, piped};

fn slots(capacity: u64, release: Option<&str>) -> Value {
    declaring(capacity, &json!({"allocator": "slots", "release": release}))
}

fn heap() -> Value {
    declaring(
        1 << 20,
        &json!({"allocator": "contiguous", "release": "scope"}),
    )
}

#[test]
fn a_queue_that_overflowed_gets_a_lower_bound_until_it_has_room() {
    let folder = built("c_tests/capacity.c");
    for (capacity, policy, expected, cause) in [
        (400, "overwrites", json!([false, 400, null, null]), "full"),
        (400, "refuses", json!([false, 400, null, null]), "full"),
        (400, "spares", json!([false, 399, null, null]), "full"),
        (400, "grows", json!([false, 400, null, null]), "change"),
        (1024, "overwrites", json!([true, 800, 800, 800]), ""),
    ] {
        let answer = (folder.shell(&format!("./program queue {capacity} {policy}"))).json();
        let found = &answer["resources"][0];
        assert_eq!(bounds(found), expected, "{policy}");
        assert_has(found["reason"].as_str().unwrap_or(""), cause);
        assert_eq!(answer["advice"][0]["safe_from"], found["safe_from"]);
    }
}

#[test]
fn a_ring_is_full_when_its_largest_block_might_not_fit() {
    let rules = |allocator, reserved: u64| json!({"allocator": allocator, "release": "tail", "reserved": reserved});
    let records = "task 0 4, task 0 8, task 4 12";
    for (capacity, rules, is_full) in [
        (11, rules("slots", 0), true),
        (12, rules("slots", 0), false),
        (14, rules("slots", 3), true),
        (15, rules("contiguous", 0), true),
        (16, rules("contiguous", 0), false),
        // The ring held more than this, so its true capacity is unknown.
        (5, rules("slots", 0), true),
    ] {
        let found = finding(&declaring(capacity, &rules), records, "");
        assert_eq!(found["safe_from"].is_null(), is_full, "{capacity} {rules}");
        assert!(found["lower_bound"].as_u64() >= Some(8));
    }
    let mut unbounded = declaring(0, &rules("slots", 0));
    unbounded["heap_max"] = Value::Null;
    let found = finding(&unbounded, records, "");
    assert_eq!(bounds(&found), json!([false, 8, null, null]));
}

#[test]
fn a_full_ring_is_exact_only_if_it_is_declared_to_wait_for_scopes() {
    let records = scopes(&[&[1, 1, 1], &[1]]);
    let exact = json!([true, 3, 3, 3]);
    let declared = finding(&slots(3, Some("scope")), &records, "");
    assert_eq!(bounds(&declared), exact);
    let given = finding(&slots(3, None), &records, "--release scope");
    assert_eq!(bounds(&given), exact);

    let assumed = finding(&slots(3, None), &records, "--sizes 2,3,99");
    assert_eq!(bounds(&assumed), json!([false, 3, null, null]));
    assert_eq!(verdicts(&assumed), [Some(false), None, None]);
    assert_eq!(assumed["conditional"]["safe_from"], 3);
}

#[test]
fn a_task_without_values_is_not_taken_for_part_of_the_next() {
    // The blocks are 2, then 5 and 5, which deadlock at 10 and 11.
    let records = "begin 0 0, task 0 2, end 0 2, begin 2 2, task, task 2 12, end 2 12";
    let found = finding(&heap(), records, "--sizes 9..11:1");
    assert_eq!(verdicts(&found), [Some(false), None, None]);
    assert!(found["safe_from"].as_u64() >= Some(12));
    assert_has(found["reason"].as_str().unwrap(), "pass values");
}

#[test]
fn what_no_value_ever_shows_gets_no_safe_size() {
    let whole = trace(&heap(), &scopes(&[&[2]]));
    let bare = |phase, tid| json!({"site": "b.c:1", "phase": phase, "ring": 0, "tid": tid});
    let bare_scope = |tid| {
        ["begin", "task", "end"]
            .map(|phase| format!("{}\n", bare(phase, tid)))
            .concat()
    };
    for tid in [1, 2] {
        let answer = piped("capacity - --json", whole.clone() + &bare_scope(tid)).json();
        assert_eq!(answer["resources"][0]["safe_from"], Value::Null, "{tid}");
    }
    let folder = Folder::with(&[
        ("whole.jsonl", &whole),
        ("bare.jsonl", &(trace(&heap(), "") + &bare_scope(1))),
    ]);
    let both = folder.scopestats("capacity whole.jsonl bare.jsonl").text();
    assert_has(&both, "has records without values");
}

#[test]
fn a_scope_that_was_ended_after_its_parent_gets_no_safe_size() {
    // The inner scope is unwound, but may hold its 10 slots until after the next scope.
    let records = "begin 0 0, begin 0 0, task 0 10, end, end 0 10, begin 0 10, task 0 20, end 0 20";
    let safe_from = |release, unmatched_ends: u64| {
        let mut meta = slots(1000, Some(release));
        meta["misuse"] = json!({"unmatched_ends": unmatched_ends});
        let end = r#""phase":"end""#;
        let text = trace(&meta, records).replacen(end, &format!(r#"{end},"unwound":true"#), 1);
        piped("capacity - --json", text).json()["resources"][0]["safe_from"].as_u64()
    };
    assert_eq!(safe_from("scope", 1), None);
    assert_eq!(safe_from("scope", 0), Some(10));
    assert_eq!(safe_from("tail", 1), Some(20));
}

#[test]
fn threads_that_come_and_go_leave_the_answer_alone() {
    let look = |tid| format!("begin 0 9 {tid}, end 0 9 {tid},");
    let looks: String = (2..50).chain(2..50).map(look).collect();
    let records = format!("begin 0 0, task 0 9, {looks} end 0 9");
    assert_eq!(
        bounds(&finding(&heap(), &records, "")),
        json!([true, 9, 9, 9])
    );
    // One of them allocates later, and what it saw first still counts.
    let records = format!("{records}, begin 0 9 7, end 0 12 7");
    let found = finding(&heap(), &records, "");
    assert_has(found["reason"].as_str().unwrap(), "several threads");
    assert_eq!(found["observed"], 12);
}

#[test]
fn an_assumed_release_gives_the_safe_size_and_offers_the_smaller() {
    let folder = built("c_tests/capacity.c");
    // Whether or not a release is seen inside a scope, the advice is the same.
    for (when, conditional) in [
        (
            "later",
            json!({"release": "scope", "safe_from": 2, "needed": 2, "recommended": 3}),
        ),
        ("inside", Value::Null),
    ] {
        let answer = folder.shell(&format!("./program pool {when}")).json();
        assert_eq!(answer, folder.scopestats("capacity . --json").json());
        for line in answer["advice"].as_array().unwrap() {
            assert_eq!(
                columns(&json!([line]), "safe_from needed recommended assumed"),
                json!([[24, 24, 30, true]])
            );
            assert_eq!(line["conditional"], conditional);
        }
    }

    folder.shell("./program pool later").text();
    let text = folder.scopestats("capacity .").text();
    assert_has(&text, "pool=30  # now 100; needs at most 24 under any rule");
    assert_has(&text, "pool at 3: only if a scope's end frees");
    let asked = folder.scopestats("capacity . --json --sizes 1,2,23,24");
    assert_eq!(
        verdicts(&asked.json()["resources"][0]),
        [Some(false), None, None, Some(true)]
    );
    let declared = folder.scopestats("capacity . --release scope").text();
    assert_has(&declared, "pool=3  #");
    assert!(!declared.contains("Conditional"));
}

#[test]
fn the_advice_needs_what_the_table_calls_safe() {
    let trace = trace(&slots(64, Some("scope")), &scopes(&[&[1; 9]]));
    let answer = piped("capacity - --power-of-two --json", &trace).json();
    assert_eq!(answer["resources"][0]["minimum"], 16);
    assert_has(
        &piped("capacity - --power-of-two", trace).text(),
        "heap=16  # now 64; needs 16, as the host accepts no smaller size that holds 9;",
    );
}
