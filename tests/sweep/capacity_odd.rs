//! `scopestats capacity` on traces that could mislead it into calling a size safe.

use serde_json::{Value, json};

use crate::capacity::{bounds, verdicts};
use crate::support::{Folder, assert_has, columns, piped};

/// `records` are such as `task 0 9`: the phase, the tail and the head, and a thread if not the first.
/// A phase alone is a record without values.
pub fn trace(meta: &Value, records: &str) -> String {
    let line = |(index, record): (usize, &str)| {
        let words: Vec<_> = record.split_whitespace().collect();
        let number = |at: usize| words.get(at).map_or(1, |it| it.parse::<u64>().unwrap());
        let mut record = json!({"site": "a.c:1", "phase": words[0], "ring": 0, "task_id": index,
            "ts": index, "tid": number(3)});
        if words.len() > 1 {
            (record["heap_start"], record["heap_end"]) = (number(1).into(), number(2).into());
        }
        format!("{record}\n")
    };
    let records = records.split_terminator(',').enumerate();
    format!("{meta}\n{}", records.map(line).collect::<String>())
}

pub fn declaring(capacity: u64, rules: &Value) -> Value {
    json!({"version": 6, "scopestats": 1, "complete": true, "heap_max": [capacity],
        "resources": [{"name": "heap", "kind": "ring", "rules": rules}]})
}

fn roomy() -> Value {
    declaring(1 << 40, &json!({"allocator": "contiguous"}))
}

/// A scope for each list of blocks, released as it closes.
pub fn scopes(scopes: &[&[u64]]) -> String {
    let (mut records, mut head) = (String::new(), 0);
    for blocks in scopes {
        let tail = head;
        records += &format!("begin {tail} {head},");
        for block in *blocks {
            head += block;
            records += &format!("task {tail} {head},");
        }
        records += &format!("end {tail} {head},");
    }
    records
}

pub fn finding(meta: &Value, records: &str, flags: &str) -> Value {
    let command = format!("capacity - --json {flags}");
    piped(command.trim(), trace(meta, records)).json()["resources"][0].take()
}

#[test]
fn what_may_hide_demand_gets_no_safe_size() {
    let offsets = json!({"version": 4, "fatal": false, "dropped": 0, "heap_max": [8]});
    for (meta, records, cause) in [
        (&roomy(), "begin 0 0, task 0 9", "stopped inside"),
        (
            &roomy(),
            "begin 0 0, task 0 9, end 0 9, begin 9 9",
            "stopped inside",
        ),
        (&roomy(), "begin 0 0, task 9 0, end 9 0", "tail first"),
        (
            &roomy(),
            "begin 0 0, task 0 9, end 0 9, begin 0 0, end 0 0",
            "never reset",
        ),
        // The second thread allocates 3 with no task record.
        (
            &roomy(),
            "begin 0 0, task 0 9, begin 0 9 2, end 0 12 2, task 0 14, end 0 14",
            "several threads",
        ),
        // The second scope restarts the ring with a block of 5, and so holds 7.
        (
            &offsets,
            "begin 0 0, task 0 5, end 0 5, begin 5 5, task 0 5, task 0 7, end 0 7",
            "don't show a restart",
        ),
    ] {
        let found = finding(meta, records, "--sizes 6,1M");
        assert_eq!(found["safe_from"], Value::Null, "{records}");
        assert!(!verdicts(&found).contains(&Some(true)), "{records}");
        let text = piped("capacity -", trace(meta, records)).text();
        assert_has(&text, cause);
        assert_has(&text, "none: this trace shows no size to be safe");
    }
}

#[test]
fn a_thread_that_only_looks_does_no_harm() {
    let records = "begin 0 0, task 0 9, begin 0 9 2, task 0 14, end 0 14 2, end 0 14";
    assert_eq!(
        bounds(&finding(&roomy(), records, "")),
        json!([true, 14, 14, 14])
    );
}

#[test]
fn a_tail_frees_slots_one_by_one() {
    let rules = json!({"allocator": "slots", "release": "tail"});
    let found = finding(&declaring(9, &rules), "task 0 4, task 3 8", "");
    assert_eq!(bounds(&found), json!([true, 5, 5, 5]));
}

#[test]
fn an_aligned_sum_says_nothing_of_its_blocks() {
    let safe_from = |rules| {
        finding(&declaring(99, &rules), "begin 0 0, end 0 8", "--align 8")["safe_from"].take()
    };
    assert_eq!(safe_from(json!({"allocator": "slots"})), Value::Null);
    assert_eq!(safe_from(json!({"allocator": "slots", "align": 16})), 8);
}

#[test]
fn padding_is_found_where_the_ring_really_ends() {
    // In 12 units, the block of 11 follows 2 of padding.
    let records = "begin 0 0, task 0 6, task 0 10, end 0 10, begin 10 10, task 12 23, end 12 23";
    let reserving = json!({"allocator": "contiguous", "release": "scope", "reserved": 2});
    let found = finding(&declaring(14, &reserving), records, "");
    assert_eq!(bounds(&found), json!([true, 13, 13, 13]));

    // Believed, this capacity would make the block of 11 one of 9.
    let too_small = declaring(12, &json!({"allocator": "contiguous", "release": "scope"}));
    let found = finding(&too_small, &scopes(&[&[10], &[11, 3]]), "--sizes 13");
    assert_ne!(verdicts(&found), [Some(true)]);
    assert_has(found["reason"].as_str().unwrap(), "true capacity");
}

#[test]
fn a_run_that_died_before_its_first_record_voids_the_advice() {
    let mut died = roomy();
    died["fatal"] = true.into();
    let folder = Folder::with(&[
        ("whole.jsonl", &trace(&roomy(), &scopes(&[&[9]]))),
        ("died.jsonl", &trace(&died, "")),
    ]);
    assert_has(&folder.scopestats("capacity whole.jsonl").text(), "heap=12");
    let both = folder.scopestats("capacity whole.jsonl died.jsonl").text();
    assert_has(&both, "none: one of the runs is incomplete");
}

#[test]
fn a_ring_that_was_never_used_is_said_to_be() {
    let text = piped("capacity -", trace(&roomy(), &scopes(&[&[]]))).text();
    assert_has(&text, "none: no record shows an allocation");
    let stuck = piped("capacity -", trace(&roomy(), "begin 0 0")).text();
    assert_has(&stuck, "none: the run stopped inside");
}

#[test]
fn a_long_search_lists_only_where_the_verdict_changes() {
    let found = finding(
        &roomy(),
        &scopes(&[&[45001], &[20000, 30000], &[50000]]),
        "",
    );
    assert_eq!(
        columns(&found["sizes"], "size fits"),
        json!([[50000, false], [65001, true]])
    );
}

#[test]
fn many_runs_get_the_answers_that_each_would_alone() {
    let run = |block: u64| {
        (
            format!("{block}.jsonl"),
            trace(&roomy(), &scopes(&[&[block]])),
        )
    };
    let runs: Vec<_> = (10..50).map(run).collect();
    let files: Vec<_> = runs.iter().map(|(name, text)| (&**name, &**text)).collect();
    let answer = Folder::with(&files)
        .shell("scopestats capacity *.jsonl --json")
        .json();
    let expected: Vec<_> = (10..50).map(|block| [block]).collect();
    assert_eq!(columns(&answer["resources"], "safe_from"), json!(expected));
}

#[test]
fn numbers_at_their_limits_are_answered() {
    let (most, huge) = (u64::MAX, 1 << 54);
    let near_the_end = format!("begin {0} {0}, task {0} 7, end {0} 7", most - 2);
    for records in [near_the_end, scopes(&[&[huge, 1], &[huge + 7], &[3]])] {
        for capacity in [0, 1, most] {
            for rules in [
                "--release tail",
                "--align 1G --reserved 1G",
                "--power-of-two",
            ] {
                let flags = format!("{rules} --risk 2 --headroom 1000 --sizes 1,{most}");
                let found = finding(&declaring(capacity, &json!({})), &records, &flags);
                // A ring with the smaller capacities was full.
                let fits = match rules {
                    "--power-of-two" => Some(false),
                    _ => (capacity == most).then_some(true),
                };
                assert_eq!(verdicts(&found), [Some(false), fits], "{flags}");
            }
        }
    }
}
