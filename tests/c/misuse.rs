use serde_json::json;

use crate::harness::{Folder, assert_contains, record};
use crate::trace::show;

#[test]
fn refused_calls_name_their_cause_and_change_nothing() {
    assert_eq!(record("misuse.c", "refused_calls").sequence_lengths(), [4]);
}

#[test]
fn wrong_hooks_are_counted_and_later_records_stay_right() {
    let folder = Folder::new();
    let outcome = folder
        .profiled("misuse.c", "wrong_hooks --scope-stats-task")
        .succeed();
    let trace = folder.trace();
    let misuse =
        json!({"excess_values": 2, "unmatched_ends": 3, "too_deep": 0, "bad_arguments": 8});
    assert_eq!(
        (&trace.meta["misuse"], trace.dropped("refused")),
        (&misuse, 8)
    );
    assert_contains(&outcome.stderr, "more values than are declared: 2");
    assert_contains(
        &outcome.stderr,
        "ends without an open scope on their thread: 3",
    );
    let expected = "begin wide 0 5,end wide 0,begin wide 0 5,end wide 0,begin closed 0,end closed 0,\
                    begin at the same depth 0,task at the same depth 0,end at the same depth 0";
    assert_eq!(trace.show("phase name depth seq").join(","), expected);
}

#[test]
fn nesting_to_the_limit_is_whole_even_in_the_smallest_ring() {
    let trace = record(
        "misuse.c",
        "nesting 4096 --scope-stats-task --scope-stats-ring-size 4K",
    );
    trace.assert_whole();
    assert_eq!(show(trace.phase("task").next().unwrap(), "depth"), "4095");
}

#[test]
fn nesting_past_the_limit_is_counted() {
    let folder = Folder::new();
    let outcome = folder
        .profiled("misuse.c", "nesting 4100 --scope-stats-task")
        .succeed();
    assert_contains(&outcome.stderr, "nested more than 4096 deep: 4");
    let trace = folder.trace();
    assert_eq!(
        (trace.dropped("refused"), trace.phase("end").count()),
        (4 * 2 + 1, 4097)
    );
    assert_eq!(trace.show("name depth").last().unwrap(), "after 0");
}

#[test]
fn any_bytes_give_valid_json() {
    let trace = record("misuse.c", "any_bytes");
    let bytes: Vec<u8> = (1..=255).collect();
    let names: Vec<_> = trace
        .phase("begin")
        .map(|line| show(line, "name"))
        .collect();
    assert_eq!(
        names,
        [
            String::from_utf8_lossy(&bytes).into(),
            "\"".repeat(4096) + "…"
        ]
    );
    assert_eq!(trace.lines[0]["thread"], "\"\\\n\u{FFFD}");
    assert_eq!(trace.meta["resources"][0]["unit"], "\"\\\n\u{FFFD}");
    assert!(show(&trace.meta, "fatal_reason").ends_with("\"\"…"));
}
