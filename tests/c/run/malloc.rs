//! `--malloc`.

use std::fs;

use serde_json::json;

use super::{Summary, instrumented, plain, run, run_with};
use crate::harness::{Folder, skips_when_emulated, skips_without};
use crate::skip;

const LEAKED: u64 = 7_654_321;

#[test]
fn each_form_is_held_by_the_function_that_called_it() {
    if skips_when_emulated() {
        return;
    }
    let summary = Summary::after("--malloc --functions", &instrumented("run/heap.c"), "forms");
    assert_eq!(summary.heap()["peak"], 80_000_000 + LEAKED);
    assert_eq!(summary.held("holders", Some("hold_briefly")), 80_000_000);
    assert_eq!(summary.held("live", Some("leak_each_form")), LEAKED);
    assert_eq!(summary.held("live", None), LEAKED);
    assert_eq!(summary.heap()["misuse"], json!([]));
    assert!(summary.heap()["lower_bounds"].is_null());
}

#[test]
fn new_is_counted_and_the_runtimes_reserve_is_no_leak() {
    if skips_when_emulated() {
        return;
    }
    let build = instrumented("run/exceptions.cpp").flags(&["-std=c++17"]);
    let summary = Summary::after("--malloc --functions", &build, "");
    assert_eq!(summary.held("live", Some("shapes::leak")), 1512);
    assert_eq!(summary.held("live", None), 1512);
}

#[test]
fn a_wrapper_adds_nothing() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let launch = run_with(&folder, "--malloc").args("env A=b sh -c");
    let launch = launch.arg(r#"cd "$(dirname .)"; "$0" forms; true"#);
    launch.arg(plain("run/heap.c").path()).succeed();
    assert_eq!(Summary::of(&folder).held("live", None), LEAKED);
    assert_eq!(folder.list("scope_stats"), ["scope_stats.jsonl"]);
}

#[test]
fn a_failed_exec_a_quick_exit_and_a_daemon_leave_a_healthy_run() {
    if skips_when_emulated() {
        return;
    }
    for scenario in ["searches", "quits", "detaches"] {
        Summary::after("--malloc", &plain("run/heap.c"), scenario).assert_healthy();
    }
}

#[test]
fn the_librarys_threads_hinder_no_change_of_privilege() {
    if skips_when_emulated() {
        return;
    }
    for line in [
        "unshare --user true",
        "nsenter --mount=/proc/self/ns/mnt true",
        "setpriv --reuid=65534 --regid=65534 --clear-groups true",
    ] {
        let folder = Folder::new();
        if folder.command("env").args(line).run().status.success() {
            run_with(&folder, "--malloc").args(line).succeed();
        } else {
            skip::report(&format!("`{line}` is not allowed here"));
        }
    }
}

#[test]
fn a_refused_request_is_a_failure_that_leaves_its_block() {
    if skips_when_emulated() {
        return;
    }
    let summary = Summary::after("--malloc", &plain("run/heap.c"), "refused");
    assert_eq!(summary.heap()["failures"]["count"], 3);
    assert_eq!(summary.held("live", None), 100);
}

#[test]
fn threads_that_reuse_addresses_are_in_order() {
    if skips_when_emulated() {
        return;
    }
    let allocator = plain("run/slow_realloc.c").flags(&["-shared", "-fPIC"]);
    let (folder, flags) = (Folder::new(), "--malloc --scope-stats-mode summary");
    let launch = run(&folder, flags, &plain("run/heap.c"), "threads");
    launch.env("LD_PRELOAD", allocator.path()).succeed();
    let summary = Summary::of(&folder);
    assert_eq!(summary.heap()["misuse"], json!([]));
    assert!(summary.heap()["lower_bounds"].is_null());
    assert!(summary.heap()["allocations"].as_u64() >= Some(80_000));
}

#[test]
fn the_peak_and_the_leaks_of_sqlite_are_heaptracks() {
    if skips_when_emulated()
        || skips_without(&["heaptrack_print", "--version"])
        || skips_without(&["sqlite3", "--version"])
    {
        return;
    }
    let folder = Folder::new();
    let query = "create table t as select value, printf('%.*c', value % 90, 'x') as text
        from generate_series(1, 5000); create index i on t(text); select max(text) from t;";
    let sqlite = ["sqlite3", ":memory:", query];
    let heaptrack = folder.command("heaptrack").args("--output peer");
    (sqlite.iter().fold(heaptrack, |it, word| it.arg(word))).succeed();
    let [peak, leaked] = ["peak", "leaked"].map(|cost| {
        let print = format!(
            "heaptrack_print --disable-builtin-suppressions --merge-backtraces 0 \
             --flamegraph-cost-type {cost} --print-flamegraph stacks peer.*"
        );
        folder.command("sh").arg("-c").arg(print).succeed();
        let stacks = fs::read_to_string(folder.join("stacks")).unwrap();
        let bytes = |line: &str| line.rsplit(' ').next().unwrap().parse::<u64>().unwrap();
        stacks.lines().map(bytes).sum::<u64>()
    });

    // heaptrack brings this library into the program, and counts its reserve in the peak.
    let ours = run_with(&folder, "--malloc").env("LD_PRELOAD", "libstdc++.so.6");
    (sqlite.iter().fold(ours, |it, word| it.arg(word))).succeed();
    let summary = Summary::of(&folder);
    assert!(peak > 500_000 && leaked > 0, "{peak} {leaked}");
    assert_eq!(summary.heap()["peak"], peak);
    assert_eq!(summary.held("live", None), leaked);
}
