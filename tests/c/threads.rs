use crate::harness::{Folder, assert_contains, record, skips_when_emulated};
use crate::trace::show;

#[test]
fn a_hundred_thousand_brief_threads_run_in_flat_memory() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let outcome = folder
        .profiled("threads.c", "churn 100000 --scope-stats-ring-size 64K")
        .succeed();
    // Keeping even 32 bytes for each thread would show.
    assert!(
        outcome.numbers()[0] < 2048,
        "it grew by {} KiB",
        outcome.stdout
    );
    let trace = folder.trace();
    trace.assert_whole();
    assert_eq!(
        (trace.threads().len(), trace.counter("threads", "sum")),
        (100_000, 100_000)
    );
}

#[test]
fn a_thousand_live_threads_fit_the_default_budget() {
    let folder = Folder::new();
    let outcome = folder.profiled("threads.c", "crowd 1000").succeed();
    assert_eq!(outcome.numbers(), [64 * (4 << 20) + 936 * (256 << 10)]);
    folder.trace().assert_whole();
    assert_eq!(folder.trace().threads().len(), 1001);
}

#[test]
fn past_the_budget_records_are_counted_and_counters_still_add_up() {
    let folder = Folder::new();
    let launch = folder.profiled(
        "threads.c",
        "crowd 10 --scope-stats-ring-size 64K --scope-stats-ring-budget 256K",
    );
    assert_eq!(launch.succeed().numbers(), [256 << 10]);
    let trace = folder.trace();
    assert_eq!(
        (trace.threads().len(), trace.dropped("no_ring")),
        (4 + 1, 6 * 2)
    );
    assert_eq!(trace.counter("threads", "sum"), 11);
}

#[test]
fn restarts_among_busy_threads_leave_sound_files() {
    let folder = Folder::new();
    let outcome = folder
        .profiled(
            "threads.c",
            "restarts_among_writers --scope-stats-ring-size 4K",
        )
        .succeed();
    assert_eq!(outcome.stderr, "");
    let traces = folder.traces("scope_stats");
    assert_eq!((traces.len(), folder.list("scope_stats").len()), (20, 20));
    assert!(traces.iter().all(|trace| trace.meta["complete"] == true));
}

#[test]
fn the_collector_does_not_keep_a_finished_process_alive() {
    if skips_when_emulated() {
        return;
    }
    let trace = record("threads.c", "main_leaves_first");
    trace.assert_whole();
    assert_eq!(trace.show("name"), ["brief", "brief", "at exit", "at exit"]);
}

#[test]
fn no_call_is_a_cancellation_point() {
    assert_eq!(
        record("threads.c", "cancellation").show("phase"),
        ["begin", "end"]
    );
}

#[test]
fn scopes_skipped_by_longjmp_are_unwound() {
    let expected = "begin outer 0,begin skipped 1,begin skipped 2,end skipped 2 true,end skipped 1 true,\
                    end outer 0,begin after 0,end after 0";
    assert_eq!(
        record("threads.c", "jumps")
            .show("phase name depth unwound")
            .join(","),
        expected
    );
}

#[test]
fn exceptions_close_automatic_scopes_and_unwind_manual_ones() {
    let trace = record("wrapper.cpp", "exceptions");
    let ends: Vec<_> = trace
        .phase("end")
        .map(|line| show(line, "name depth unwound"))
        .collect();
    assert_eq!(
        ends,
        ["manual 2 true", "automatic 1", "handler 1", "outer 0"]
    );
}

#[test]
fn a_fiber_is_followed_by_a_span_and_a_scope_that_crosses_threads_harms_nothing() {
    let folder = Folder::new();
    let outcome = folder.profiled("threads.c", "fibers").succeed();
    assert_contains(
        &outcome.stderr,
        "ends without an open scope on their thread: 1",
    );
    let closed: Vec<_> = folder
        .trace()
        .show("phase tid name unwound")
        .into_iter()
        .filter(|line| !line.contains("begin"))
        .collect();
    let expected = "end 1 first slice,end 1 across the switch true,end 1 worker,\
                    end 2 second slice,span_end 2,end 2 worker";
    assert_eq!(closed.join(","), expected);
}

#[test]
fn hooks_in_signal_handlers_are_recorded_or_counted() {
    let folder = Folder::new();
    let outcome = folder
        .profiled("threads.c", "signal_storm --scope-stats-ring-size 4K")
        .succeed();
    let [scopes, handled] = [0, 1].map(|place| outcome.numbers()[place] as u64);
    let trace = folder.trace();
    assert_eq!(trace.sequence_lengths(), [2 * scopes]);
    let recorded = trace
        .records()
        .filter(|record| record["name"] == "handler")
        .count() as u64;
    assert_eq!(recorded + trace.dropped("reentered"), 2 * handled);
    assert_eq!(trace.counter("signals", "sum"), handled);
}

#[test]
fn a_hook_inside_a_hook_is_dropped_and_counted() {
    let folder = Folder::new();
    folder.profiled("threads.c", "signal_inside_hook").succeed();
    let trace = folder.trace();
    assert_eq!(trace.show("name"), ["interrupted"; 2]);
    assert_eq!(
        (trace.dropped("reentered"), trace.counter("signals", "sum")),
        (4, 2)
    );
}

#[test]
fn the_collector_takes_none_of_the_hosts_signals() {
    record("threads.c", "signals_stay_the_hosts").assert_whole();
}

#[test]
fn the_default_budget_grows_with_the_ring_size() {
    let outcome = Folder::new()
        .profiled("threads.c", "crowd 2 --scope-stats-ring-size 512M")
        .succeed();
    assert_eq!((outcome.numbers(), &*outcome.stderr), (vec![1 << 30], ""));
}
