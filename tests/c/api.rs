use std::fs;
use std::path::Path;

use crate::harness::{Build, Folder, clock_slack_ns, record, wait_until};
use crate::trace::{Trace, number, show};

#[test]
fn off_means_no_thread_no_file_and_no_evaluation() {
    let folder = Folder::new();
    folder.program(&Build::of("api.c"), "off").succeed();
    folder
        .program(&Build::of("api.c"), "off")
        .env("SCOPESTATS", "off")
        .env("SCOPESTATS_TASK", "1")
        .succeed();
    assert!(folder.list(".").is_empty());
}

#[test]
fn each_failure_has_the_code_of_its_kind() {
    Folder::new()
        .program(&Build::of("api.c"), "error_codes")
        .env("SCOPESTATS", "1")
        .succeed();
}

#[test]
fn counters_add_up_across_threads_and_spans_end_anywhere() {
    let trace = record("api.c", "counters_and_spans");
    assert_eq!(
        (
            trace.counter("kernels", "sum"),
            trace.counter("widest", "max")
        ),
        (300_000, 9)
    );
    let expected = [
        "1 span_begin request 1 0 main \"thread\"",
        "1 span_begin child 18446744073709551615 1",
        "1 span_end 18446744073709551615 renamed",
        "2 span_end 1 by-pthread",
    ];
    assert_eq!(
        trace.show("tid phase name span_id parent_id thread"),
        expected
    );
}

#[test]
fn each_clock_agrees_with_the_systems() {
    for clock in ["auto", "monotonic"] {
        let trace = record(
            "api.c",
            &format!("clocks_agree --scope-stats-clock {clock}"),
        );
        assert_eq!(trace.lines.len(), 18);
        for round in trace.lines.chunks(6) {
            let ts = [2, 0, 3, 4, 1, 5].map(|place| number(&round[place], "ts"));
            let slack = if clock == "auto" { clock_slack_ns() } else { 0 };
            assert!(
                ts.is_sorted_by(|earlier, later| *earlier <= later + slack),
                "{ts:?}"
            );
            assert_eq!(number(&round[1], "dur"), ts[4] - ts[1]);
        }
    }
    assert_eq!(
        record("api.c", "clocks_agree --scope-stats-clock none").show("ts dur"),
        [""; 18]
    );
}

#[test]
fn a_sampler_serves_the_hooks_that_pass_no_values() {
    let expected = [
        "begin outer 1 1",
        "begin inner 2 2",
        "task inner 2 3",
        "end inner 2 70 80",
        "end outer 1",
    ];
    assert_eq!(
        record("api.c", "sampler --scope-stats-task").show("phase name ring calls spare"),
        expected
    );
}

#[test]
fn each_group_keeps_its_own_order() {
    let trace = record("api.c", "groups --scope-stats-task");
    let values = trace.records().map(|record| {
        ["pool", "heap_start", "heap_end"].map(|key| record[key].as_u64().unwrap_or(0))
    });
    let expected = [
        [0, 1, 2],
        [1, 2, 3],
        [1, 2, 3],
        [1, 0, 0],
        [0, 0, 0],
        [0, 1, 0],
    ];
    assert_eq!(values.collect::<Vec<_>>(), expected);
}

#[test]
fn run_time_sites_are_copied_and_told_apart() {
    let trace = record("api.c", "run_time_sites");
    let begun: Vec<_> = trace
        .phase("begin")
        .map(|line| show(line, "site name file"))
        .collect();
    let expected = [
        "util.lua:3 temporary",
        "util.lua:4 same file",
        "util.lua:3 other file b/util.lua",
        "<root>:0 nowhere",
    ];
    assert_eq!(begun, expected);
    assert_eq!(
        (
            trace.counter("temporary", "sum"),
            trace.counter("temporary", "max")
        ),
        (3, 2)
    );
    assert_eq!(
        trace
            .phase("span_begin")
            .filter(|line| line["name"] == "temporary")
            .count(),
        2
    );
}

#[test]
fn many_sites_each_keep_their_name() {
    let trace = record("api.c", "many_sites");
    let expected = (0..20_000).map(|n| format!("gen.py:{n} site {n}"));
    assert!(
        trace
            .phase("end")
            .map(|line| show(line, "site name"))
            .eq(expected)
    );
}

#[test]
fn every_nth_task_is_sampled() {
    for (flag, ids) in [
        ("", ""),
        ("--scope-stats-task=4", "0 4 8"),
        ("--scope-stats-task", "0 1 2 3 4 5 6 7 8 9"),
    ] {
        let trace = record("api.c", &format!("sampled_tasks {flag}"));
        let found: Vec<_> = trace
            .phase("task")
            .map(|line| show(line, "task_id"))
            .collect();
        assert_eq!(found.join(" "), ids);
    }
}

#[test]
fn a_restart_gets_a_new_file_and_ignores_old_tokens() {
    let folder = Folder::new();
    let outcome = folder.program(&Build::of("api.c"), "restart").succeed();
    assert_eq!(outcome.stderr, "");
    let first = folder.trace();
    assert_eq!(
        first.show("phase name depth"),
        ["begin across 0", "begin step 1", "end step 1"]
    );
    let pid = &first.meta["pid"];
    let names = [
        format!("scope_stats.{pid}.jsonl"),
        format!("scope_stats.{pid}.2.jsonl"),
    ];
    assert!(
        outcome
            .stdout
            .lines()
            .map(|path| Path::new(path).file_name().unwrap())
            .eq(names.iter().map(|name| &**name))
    );
    for later in outcome
        .stdout
        .lines()
        .map(|path| Trace::read(path.as_ref()))
    {
        assert_eq!(
            later.show("tid depth seq"),
            ["1 0 0", "1 0 1", "1 0 2", "1 0 3"]
        );
        assert_eq!(later.meta["job"], first.meta["job"]);
    }
}

#[test]
fn after_a_flush_all_is_in_the_file() {
    let folder = Folder::new();
    let outcome = folder.profiled("api.c", "flush_and_stats").succeed();
    assert_eq!(outcome.stdout.trim(), env!("CARGO_PKG_VERSION"));
    let trace = folder.trace();
    assert_eq!(
        (trace.sequence_lengths(), trace.counter("count", "sum")),
        (vec![2000], 3)
    );
    assert_eq!(trace.meta["complete"], false);
}

#[test]
fn the_first_fatal_reason_reaches_the_file_before_the_host_dies() {
    let trace = record("api.c", "fatal");
    assert_eq!(
        show(&trace.meta, "fatal fatal_reason"),
        "true heap \"2\" is full\n"
    );
    assert_eq!(trace.show("name"), ["doomed"]);
}

#[test]
fn a_hung_hosts_records_reach_the_file_unasked() {
    let folder = Folder::new();
    let _host = folder.profiled("api.c", "stuck").spawn_ready();
    wait_until(|| {
        fs::read_to_string(folder.trace_path())
            .unwrap()
            .contains("waiting for ever")
    });
}

#[test]
fn the_cpp_guard_profiles_its_block() {
    let folder = Folder::new();
    folder.program(&Build::of("wrapper.cpp"), "guard").succeed();
    let trace = folder.trace();
    trace.assert_whole();
    let expected = [
        "model.py:7 plain begin 2 0 10",
        "model.py:7 plain end 2 10 30",
    ];
    assert_eq!(
        trace.show("site name phase ring heap_start heap_end"),
        expected
    );
}

#[test]
fn one_site_serves_all_hooks_without_being_settled_again() {
    assert_eq!(
        record("api.c", "one_site_many_uses --scope-stats-task").meta["total"],
        10_000
    );
}

#[test]
fn an_idle_collector_sleeps() {
    // One that spun would take all 500, or its share of a busy machine.
    assert!(
        Folder::new()
            .profiled("strained.c", "idle")
            .succeed()
            .numbers()[0]
            < 50
    );
}
