//! What the hooks for pools record.

use serde_json::Value;

use crate::harness::{Folder, assert_contains, record, skips_when_emulated};
use crate::trace::{Trace, number, show};

/// The numbers of the records that the C program's `borrow` made, given that their ids agree.
#[track_caller]
fn numbers(trace: &Trace) -> Vec<u64> {
    let records = trace.records().filter(|line| line["_seq"].is_u64());
    let numbers = records.map(|line| {
        let call = number(line, "_block") + u64::from(line["phase"] == "free");
        assert_eq!(number(line, "_seq"), call, "{line}");
        call
    });
    let mut numbers = Vec::from_iter(numbers);
    numbers.sort_unstable();
    numbers
}

#[test]
fn each_hook_keeps_its_arguments_and_each_instance_counts_alone() {
    for clock in ["auto", "monotonic", "none"] {
        let flags = format!("--scope-stats-ring-size 4K --scope-stats-clock {clock}");
        let trace = record("pools.c", &format!("each_hook {flags}"));
        let wanted = (0..100).flat_map(|round| {
            let (heap, other, id) = (4 * round, 2 * round, u64::MAX - 1);
            [
                format!("alloc heap 0 {heap} {id} 2"),
                format!("resize heap 0 {} {id} 3 4", heap + 1),
                format!("alloc heap 255 {other} 5 6"),
                format!("failed queue 0 {round} 7"),
                format!("waited heap 0 {} 8 9", heap + 2),
                format!("free heap 255 {} 5", other + 1),
                format!("free heap 0 {} 3", heap + 3),
            ]
        });
        let keys = "phase _resource ring _seq _block _new_block _size _waited_ns";
        assert_eq!(trace.show(keys), Vec::from_iter(wanted));
        assert!((trace.records()).all(|line| line["ts"].is_u64() == (clock != "none")));
    }
}

#[test]
fn a_block_belongs_to_its_scope_even_if_that_is_left_out() {
    let all = record("pools.c", "holders");
    let holders =
        |trace: &Trace, keys| Vec::from_iter(trace.phase("alloc").map(|it| show(it, keys)));
    let names = ["heap", "kept", "filtered", "advanced", "kept"];
    assert_eq!(holders(&all, "name"), names.repeat(3));

    let flags = "--scope-stats-filter kept --scope-stats-level basic --scope-stats-task=1000";
    let few = record("pools.c", &format!("holders {flags}"));
    assert_eq!(few.phase("begin").count(), 3);
    assert_eq!(
        holders(&few, "site name _seq"),
        holders(&all, "site name _seq")
    );
}

#[test]
fn a_refused_rule_is_warned_of_unless_the_program_asked_why() {
    let stderr = |arguments| {
        Folder::new()
            .profiled("pools.c", arguments)
            .succeed()
            .stderr
    };
    let warning = stderr("misspelt_rule");
    assert_contains(&warning, "scopestats_set_rule failed");
    assert_contains(&warning, "first_fit");
    assert_eq!(stderr("misspelt_rule asks"), "");
}

#[test]
fn a_pool_may_be_declared_late_and_wrong_calls_are_counted() {
    let folder = Folder::new();
    let outcome = folder.profiled("pools.c", "declared_late").succeed();
    assert_contains(&outcome.stderr, "\"heap\"");
    let trace = folder.trace();
    assert_eq!(trace.dropped("refused"), 8);
    assert_eq!(trace.show("_seq _block"), ["0 4", "1 4", "2 6", "3 6"]);
}

#[test]
fn calls_under_the_hosts_lock_keep_their_order_without_a_clock() {
    let flags = "--scope-stats-clock none --scope-stats-ring-size 16K";
    let trace = record("pools.c", &format!("four_threads {flags}"));
    assert_eq!(trace.threads().len(), 4);
    assert_eq!(numbers(&trace), Vec::from_iter(0..20_000));
}

/// Whoever adds them up has to keep the calls that come before their turn.
#[test]
fn a_backlog_is_read_in_the_order_of_time() {
    let folder = Folder::new();
    let flags = "backlog --scope-stats-ring-size 4M";
    assert!(!folder.profiled("pools.c", flags).run().status.success());
    folder.cli("recover .").succeed();
    let trace = folder.trace();
    let calls = Vec::from_iter(trace.records().map(|line| number(line, "_seq")));
    let early = (0..).zip(&calls).map(|(at, seq)| seq.saturating_sub(at));
    assert_eq!(calls.len(), 120_000);
    assert!(early.max() < Some(30_000));
}

#[test]
fn each_lost_record_leaves_a_hole_in_the_numbers() {
    let folder = Folder::new();
    let flags =
        "--scope-stats-ring-size 4K --scope-stats-ring-budget 4K --scope-stats-overflow drop";
    (folder.profiled("pools.c", &format!("losses {flags}"))).succeed();
    let trace = folder.trace();
    let numbers = numbers(&trace);
    let (flood, rest) = numbers.split_at(numbers.len() - 4);
    assert_eq!(rest, [2004, 2005, 2008, 2009]);
    let lost = ["ring_full", "reentered", "no_ring"].map(|reason| trace.dropped(reason));
    assert_eq!(lost, [2000 - flood.len() as u64, 4, 2]);
    assert!(lost[0] > 1000);
}

#[test]
fn a_forked_child_takes_none_of_its_parents_numbers() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    folder.profiled("pools.c", "forks").succeed();
    let mut runs = Vec::from_iter(folder.traces("scope_stats").iter().map(numbers));
    runs.sort_by_key(Vec::len);
    assert_eq!(runs, [0..6, 0..60].map(Vec::from_iter));
}

#[test]
fn pool_records_survive_a_kill() {
    let folder = Folder::new();
    let launch = folder.profiled("pools.c", "killed --scope-stats-filter other");
    assert!(!launch.run().status.success());
    folder.cli("recover .").succeed();
    let trace = folder.trace();
    assert_eq!(numbers(&trace), Vec::from_iter(0..2000));
    assert_eq!(
        trace.show("name"),
        [["heap"; 1000], ["last"; 1000]].concat()
    );
    assert_eq!(
        show(&trace.meta, "scopestats recovered dropped"),
        "2 true 0"
    );
}

#[test]
fn malloc_itself_may_be_a_pool() {
    let folder = Folder::new();
    (folder.profiled("malloc_hooks.c", "blocks --scope-stats-ring-size 16K")).succeed();
    let trace = folder.trace();
    assert_eq!(trace.dropped("reentered") + trace.dropped("refused"), 0);
    for mut records in trace.threads().into_values().take(2) {
        records.retain(|line| line["_resource"] == "malloc");
        let is_matched = |pair: &&[&Value]| {
            let freed = format!("free allocate {}", pair[0]["_block"]);
            pair[0]["_size"] == 12345 && show(pair[1], "phase name _block") == freed
        };
        assert_eq!(records.windows(2).filter(is_matched).count(), 1000);
    }
}
