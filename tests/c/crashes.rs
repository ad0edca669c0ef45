use std::fs;
use std::os::unix::process::ExitStatusExt;

use crate::harness::{Folder, assert_contains, record, skips_when_emulated, wait_until};
use crate::kills::{random_pauses, returned};
use crate::trace::{Trace, number, show};

#[test]
fn a_writer_killed_at_200_random_instants_loses_and_doubles_nothing() {
    let mut pause = random_pauses();
    let mut rounds_with_records_in_rings = 0;
    for round in 0..200 {
        let folder = Folder::new();
        let ring_size = ["4K", "16K"][round % 2];
        let format = ["jsonl", "compact"][round / 2 % 2];
        let host = folder
            .profiled("crash.c", "until_killed --scope-stats-ring-size")
            .arg(ring_size)
            .env("SCOPESTATS_FORMAT", format)
            .spawn_ready();
        // A busy machine might not have started the writers by the time of any kill.
        wait_until(|| round % 5 == 0 || returned(&folder) != [0; 4]);
        pause(3000);
        drop(host);
        for _ in 0..round % 3 {
            let _killed_too = folder.cli("recover .").spawn();
            pause(12_000);
        }
        let outcome = folder.cli("recover .").succeed();
        assert_eq!(outcome.stderr, "");
        rounds_with_records_in_rings += usize::from(
            outcome.stdout.contains("recovered") && !outcome.stdout.contains("recovered 0 "),
        );

        let trace = folder.trace();
        assert_eq!(
            show(&trace.meta, "complete recovered dropped"),
            "false true 0"
        );
        let mut written = [0; 4];
        for (records, length) in trace.threads().values().zip(trace.sequence_lengths()) {
            written[show(records[0], "thread")[1..].parse::<usize>().unwrap()] = length;
        }
        let returned = returned(&folder);
        // A record may be whole just before its hook returns.
        let is_covered =
            |(written, returned): (&u64, &u64)| (*returned..=returned + 1).contains(written);
        assert!(
            written.iter().zip(&returned).all(is_covered),
            "round {round}: {written:?} {returned:?}"
        );
        let (begins, ends) = (
            trace.phase("begin").count() as u64,
            trace.phase("end").count() as u64,
        );
        assert!(ends == 0 || (ends..=begins).contains(&trace.counter("steps", "sum")));
        assert_eq!(
            folder.list("scope_stats"),
            [format!("scope_stats.{format}")]
        );
    }
    assert!(
        rounds_with_records_in_rings >= 20,
        "only {rounds_with_records_in_rings} rounds tested recovery"
    );
}

/// What the scenario `dies` recorded.
pub fn assert_all_is_there(trace: &Trace) {
    assert_eq!(
        (trace.sequence_lengths(), trace.counter("kernels", "sum")),
        (vec![4000], 3)
    );
    assert!(trace.phase("counter").all(|line| line["ts"].is_u64()));
    assert_eq!(trace.show("name depth late").last().unwrap(), "last 1 42");
    assert_eq!(
        show(&trace.meta, "complete recovered error"),
        "false true null"
    );
}

#[test]
fn each_kind_of_death_is_recovered_and_a_second_recovery_changes_nothing() {
    for signal in [libc::SIGKILL, libc::SIGSEGV, libc::SIGABRT, 0] {
        let folder = Folder::new();
        let status = folder
            .profiled("crash.c", &format!("dies {signal}"))
            .run()
            .status;
        assert_eq!(status.signal().unwrap_or(0), signal);
        assert_contains(
            &folder.cli("summary .").succeed().stderr,
            "scopestats recover",
        );

        let outcome = folder
            .cli("recover scope_stats/scope_stats.jsonl")
            .succeed();
        assert_contains(&outcome.stdout, "recovered 2,001 records");
        assert_all_is_there(&folder.trace());
        let once = fs::read(folder.trace_path()).unwrap();
        assert_contains(
            &folder.cli("recover .").succeed().stdout,
            "Nothing to recover",
        );
        assert!(fs::read(folder.trace_path()).unwrap() == once);
    }
}

#[test]
fn recovery_leaves_a_finished_trace_as_it_is() {
    for mode in ["trace", "summary"] {
        let folder = Folder::new();
        let arguments = format!("stops_and_leaves_rings --scope-stats-mode {mode}");
        folder.profiled("crash.c", &arguments).succeed();
        let finished = fs::read_to_string(folder.trace_path()).unwrap();
        folder.cli("recover .").succeed();
        assert!(fs::read_to_string(folder.trace_path()).unwrap() == finished);
        assert!(!folder.rings_path().exists());
    }
}

#[test]
fn rings_on_other_storage_are_recovered_and_removed() {
    let folder = Folder::new();
    folder
        .profiled("crash.c", "dies 0 --scope-stats-ring-dir local")
        .run();
    folder.cli("recover .").succeed();
    assert_all_is_there(&folder.trace());
    assert_eq!(
        (folder.list("local").len(), folder.list("scope_stats").len()),
        (0, 1)
    );
}

#[test]
fn rings_that_a_reboot_has_cleared_are_reported_once() {
    let folder = Folder::new();
    folder
        .profiled("crash.c", "dies 0 --scope-stats-ring-dir local")
        .run();
    fs::remove_dir_all(folder.join("local")).unwrap();
    assert_contains(&folder.cli("recover .").run().stderr, "is gone");
    assert_contains(
        &folder.cli("recover .").succeed().stdout,
        "Nothing to recover",
    );
    assert_eq!(folder.trace().sequence_lengths(), [2000]);
}

#[test]
fn fatal_in_a_handler_returns_though_the_collector_is_stuck() {
    let folder = Folder::new();
    assert_eq!(
        folder
            .profiled("crash.c", "fatal_in_handler")
            .run()
            .status
            .code(),
        Some(libc::SIGSEGV)
    );
    folder.cli("recover .").succeed();
    assert_eq!(
        show(&folder.trace().meta, "fatal fatal_reason _fatal_tid total"),
        "true caught a signal 1 20"
    );
}

#[test]
fn a_live_run_is_refused_and_its_summary_says_where_it_hangs() {
    let folder = Folder::new();
    let host = folder.profiled("api.c", "stuck").spawn_ready();
    let outcome = folder.cli("recover .").run();
    assert_eq!(outcome.status.code(), Some(1));
    assert_contains(
        &outcome.stderr,
        &format!("process {} is alive", host.child.id()),
    );
    wait_until(|| {
        folder
            .cli("summary .")
            .succeed()
            .stdout
            .contains("waiting for ever")
    });
}

#[test]
fn a_child_that_lives_on_does_not_make_its_dead_parent_look_alive() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let mut parent = folder.profiled("processes.c", "orphans").spawn_ready();
    wait_until(|| parent.child.try_wait().unwrap().is_some());
    folder.cli("recover .").succeed();
    assert_eq!(folder.trace().sequence_lengths(), [4]);
}

#[test]
fn exec_keeps_the_job_and_leaves_the_first_programs_records_to_recover() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    folder.profiled("processes.c", "execs").succeed();
    folder.cli("recover .").succeed();
    let traces = folder.traces("scope_stats");
    assert_eq!(
        traces
            .iter()
            .map(|trace| show(&trace.meta, "total complete"))
            .collect::<Vec<_>>(),
        ["4 true", "10 false"]
    );
    assert_eq!(traces[0].meta["job"], traces[1].meta["job"]);
}

#[test]
fn later_runs_never_destroy_one_that_is_not_recovered() {
    let folder = Folder::new();
    folder.profiled("crash.c", "dies 0").run();
    for _ in 0..3 {
        folder.profiled("processes.c", "plain 1").succeed();
    }
    assert_eq!(
        folder.list("."),
        ["scope_stats", "scope_stats.old", "scope_stats.old.1"]
    );
    let _restarted = folder.profiled("processes.c", "waits 1").spawn_ready();
    folder.cli("recover .").succeed();
    assert_all_is_there(&folder.traces("scope_stats.old.1")[0]);
}

#[test]
fn exit_among_busy_threads_finishes_the_file() {
    for _ in 0..10 {
        let trace = record("crash.c", "exit_among_writers --scope-stats-ring-size 4K");
        assert_eq!(
            (
                trace.sequence_lengths().len(),
                number(&trace.meta, "dropped")
            ),
            (4, 0)
        );
        assert_eq!(trace.meta["complete"], true);
    }
}
