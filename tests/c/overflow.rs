use crate::harness::{Folder, assert_contains, record};
use crate::trace::{Trace, number, show};

#[test]
fn four_threads_through_small_rings_lose_repeat_and_reorder_nothing() {
    let trace = record(
        "overflow.c",
        "four_threads 25000 --scope-stats-ring-size 64K",
    );
    trace.assert_whole();
    assert_eq!(trace.sequence_lengths(), [50_000; 4]);
}

#[test]
fn the_default_ring_holds_the_documented_burst() {
    let trace = record("overflow.c", "burst --scope-stats-overflow drop");
    trace.assert_whole();
    assert_eq!(trace.meta["total"], 40_000);
}

/// Each gap in one thread's numbering is told of, with its exact size, at the place where it is.
fn assert_gaps_are_exact(trace: &Trace, attempted: u64) {
    let mut expected = 0;
    for line in trace.lines.iter().filter(|line| line["name"] != "around") {
        if line["phase"] == "dropped" {
            assert_eq!(show(line, "reason tid"), "ring_full 1");
            expected += number(line, "count");
        } else {
            assert_eq!(
                line["seq"].as_u64().or(line["span_id"].as_u64()),
                Some(expected),
                "{line}"
            );
            expected += 1;
        }
    }
    assert_eq!(expected, attempted);
    assert_eq!(trace.phase("begin").count(), trace.phase("end").count());
}

#[test]
fn dropping_keeps_scopes_paired_and_says_where_each_loss_is() {
    for seed in 1..=6 {
        let folder = Folder::new();
        let launch = folder.profiled(
            "overflow.c",
            &format!("random_trees {seed} --scope-stats-task"),
        );
        let size = ["4K", "16K"][seed % 2];
        let outcome = launch
            .args("--scope-stats-overflow drop --scope-stats-ring-size")
            .arg(size)
            .succeed();
        let trace = folder.trace();
        assert_gaps_are_exact(&trace, outcome.numbers()[0] as u64);
        assert!(trace.dropped("ring_full") > 0 && trace.meta["waited_ns"] == 0);
        assert_contains(&outcome.stderr, "records dropped");
    }
}

#[test]
fn a_loss_is_reported_though_the_thread_never_records_again() {
    let trace = record(
        "overflow.c",
        "loss_at_the_end --scope-stats-overflow drop --scope-stats-ring-size 4K",
    );
    assert_gaps_are_exact(&trace, 2000);
    assert_eq!(
        show(trace.lines.last().unwrap(), "phase name"),
        "dropped step"
    );
}

#[test]
fn waiting_turns_into_drops_while_the_collector_is_stuck_and_back_after() {
    let folder = Folder::new();
    folder
        .profiled(
            "overflow.c",
            "stalled_collector --scope-stats-ring-size 64K",
        )
        .succeed();
    let trace = folder.trace();
    assert_gaps_are_exact(&trace, 20_000);
    assert!(trace.dropped("ring_full") > 0 && number(&trace.meta, "waited_ns") >= 3_000_000_000);
    let later = trace
        .records()
        .filter(|record| record["seq"].as_u64() >= Some(10_000));
    assert_eq!(later.count(), 10_000);
}
