//! Folders that several nodes or containers share, and processes that die while they hold one.

use std::fs;

use crate::crashes::assert_all_is_there;
use crate::harness::{
    Build, Folder, Launch, assert_contains, skips_when_emulated, skips_without, wait_until,
};
use crate::jobs::{jobs, totals};
use crate::trace::{Trace, show};

const TRACE: &str = "nfs/scope_stats/scope_stats.jsonl";

fn on_nfs(folder: &Folder, scenario: &str) -> Launch {
    let launch = folder.profiled("nodes.c", scenario);
    launch.args("--scope-stats-out nfs --scope-stats-ring-dir local")
}

#[test]
fn ranks_that_start_together_on_nfs_keep_their_traces_and_the_last_runs() {
    for ids in [["a", "b", "c", "d"], ["same"; 4]] {
        let folder = Folder::new();
        for (launch, id) in (1..).zip(ids) {
            let start = |rank: u32| {
                let launch = on_nfs(&folder, &format!("plain {launch}")).env("PMI_JOBID", id);
                launch.env("PMI_RANK", rank.to_string()).spawn()
            };
            for mut rank in Vec::from_iter((0..8).map(start)) {
                let outcome = rank.finish();
                assert!(outcome.status.success() && outcome.stderr.is_empty());
            }
            let names = (0..8).map(|rank| format!("scope_stats.rank{rank}.jsonl"));
            assert_eq!(folder.list("nfs/scope_stats"), Vec::from_iter(names));
            assert_eq!(totals(&folder, "nfs/scope_stats"), [2 * launch; 8]);
            assert_eq!(jobs(&folder.traces("nfs/scope_stats")).len(), 1);
            if launch > 1 {
                assert_eq!(totals(&folder, "nfs/scope_stats.old"), [2 * launch - 2; 8]);
            }
        }
        assert_eq!(folder.list("nfs").len(), 2);
    }
}

#[test]
fn a_process_that_stalls_while_moving_holds_nobody_up_and_costs_no_live_trace() {
    for is_in_sight in [true, false] {
        let folder = Folder::new();
        on_nfs(&folder, "plain 1").succeed();
        let mut stalled = on_nfs(&folder, "stalls_while_moving 2").spawn_ready();
        if !is_in_sight {
            let lock = folder.join("nfs/scope_stats/scope_stats.lock");
            fs::write(lock, r#"{"boot":"another","pid":1,"started":1}"#).unwrap();
        }
        let mut live = on_nfs(&folder, "waits 3").spawn_ready();
        assert!(stalled.finish().status.success() && live.finish().status.success());
        let mut found = totals(&folder, "nfs/scope_stats");
        found.sort();
        assert_eq!(found, [4, 12]);
        assert!(!is_in_sight || totals(&folder, "nfs/scope_stats.old") == [2]);
    }
}

#[test]
fn an_append_does_not_ask_for_the_files_times() {
    if skips_when_emulated() || skips_without(&["strace", "true"]) {
        return;
    }
    let calls_with_times = |flushes: &str| {
        let folder = Folder::new();
        let launch = folder
            .command("strace")
            .args("-fy -o calls -e trace=%%stat");
        let launch = launch.arg(Build::of("nodes.c").path()).arg("flushes");
        launch.arg(flushes).arg("--enable-scope-stats").succeed();
        let calls = fs::read_to_string(folder.join("calls")).unwrap();
        let is_narrow = |call: &&str| call.contains("STATX_INO,") || call.contains("STATX_SIZE,");
        let on_trace = calls.lines().filter(|call| call.contains(".jsonl>"));
        let (narrow, others): (Vec<_>, Vec<_>) = on_trace.partition(is_narrow);
        assert!(!narrow.is_empty(), "{calls}");
        others.len()
    };
    assert_eq!(calls_with_times("1"), calls_with_times("20"));
}

const CONTAINER: &str = "-rmpf --mount-proc --kill-child";

fn skips_without_containers() -> bool {
    let probe = format!("unshare {CONTAINER} mount -t tmpfs none /tmp");
    skips_when_emulated() || skips_without(&Vec::from_iter(probe.split(' ')))
}

/// Runs `command` with this host's name, but with pids and a folder `local` of its own. `$0` is
/// the host, and `$1` the command line.
fn in_container(folder: &Folder, command: &str) -> Launch {
    let script = format!("mkdir -p local && mount -t tmpfs none local && {command}");
    let launch = folder.command("unshare").args(CONTAINER).args("sh -c");
    (launch.arg(script).arg(Build::of("nodes.c").path()))
        .arg(env!("CARGO_BIN_EXE_scopestats"))
        .env("SCOPESTATS", "1")
        .env("SCOPESTATS_OUT", "nfs")
        .env("SCOPESTATS_RING_DIR", "local")
}

#[test]
fn a_live_process_in_a_container_is_left_alone_from_outside_and_from_another() {
    if skips_without_containers() {
        return;
    }
    let folder = Folder::new();
    let mut host = in_container(&folder, "exec \"$0\" waits 5").spawn_ready();
    let outside = folder.cli("recover nfs").run();
    assert_contains(&outside.stderr, "process 1 is alive");
    let other = in_container(&folder, "\"$1\" recover nfs").run();
    assert_contains(&other.stderr, "process 1 may still be running");
    assert!(!outside.status.success() && !other.status.success());
    for _ in 0..3 {
        in_container(&folder, "exec \"$0\" plain 1").succeed();
    }
    let outcome = host.finish();
    assert!(outcome.status.success(), "{}", outcome.stderr);
    assert_contains(&outcome.stderr, "won't outlive this container");
    let trace = Trace::read(&folder.join(TRACE));
    trace.assert_whole();
    assert_eq!(show(&trace.meta, "total"), "20");
    assert_eq!(jobs(&folder.traces("nfs/scope_stats")).len(), 2);
}

#[test]
fn rings_that_died_with_their_container_are_given_up_once_that_is_certain() {
    if skips_without_containers() {
        return;
    }
    let folder = Folder::new();
    drop(in_container(&folder, "exec \"$0\" waits 5").spawn_ready());
    let mut said = String::new();
    wait_until(|| {
        said = folder.cli("recover nfs").run().stderr;
        !said.contains("is alive")
    });
    // From inside a container, as some test machines are, another one is out of sight.
    if said.contains("remove that link") {
        fs::remove_file(folder.join(TRACE).with_extension("rings")).unwrap();
    } else {
        assert_contains(&said, "is gone");
    }
    folder.cli("recover nfs").succeed();
    on_nfs(&folder, "plain 1").succeed();
    assert_eq!(totals(&folder, "nfs/scope_stats.old"), [10]);
}

#[test]
fn a_kill_anywhere_in_init_loses_no_earlier_run_and_blocks_no_later_one() {
    if skips_when_emulated() {
        return;
    }
    for calls in 0.. {
        let folder = Folder::new();
        // Init has a run to delete, and one with rings to move.
        folder.profiled("nodes.c", "plain 1").succeed();
        folder.profiled("crash.c", "dies 0").run();
        let flags = ["", "--scope-stats-ring-dir local"][calls / 2 % 2];
        let scenario = format!("killed_in_init {} {flags}", calls / 4);
        let got_through = folder.profiled("nodes.c", &scenario).succeed().numbers() == [1];

        let recover = || assert_eq!(folder.cli("recover .").succeed().stderr, "", "{scenario}");
        if calls % 2 == 0 {
            recover();
        }
        let outcome = folder.profiled("nodes.c", "plain 3").succeed();
        recover();
        assert_eq!(outcome.stderr, "", "{scenario}");
        assert_eq!(
            folder.list("scope_stats"),
            ["scope_stats.jsonl"],
            "{scenario}"
        );
        assert_eq!(totals(&folder, "scope_stats"), [6], "{scenario}");

        let mut paths = folder.list(".");
        paths.retain(|path| path.starts_with("scope_stats.old"));
        let traces = paths.iter().flat_map(|path| folder.traces(path));
        let crashed = Vec::from_iter(traces.filter(|it| it.meta["total"] == 4002));
        crashed.iter().for_each(assert_all_is_there);
        // Once recovered, it goes as any run does when two more have come.
        assert!(crashed.len() == 1 || calls % 2 == 0, "{scenario}");
        if got_through {
            return assert!(calls > 30, "init made only {} calls", calls / 4);
        }
    }
}

#[test]
fn a_first_run_that_is_killed_in_init_has_nothing_to_recover() {
    for (trace, rings) in [(false, 0), (true, 0), (true, 4096)] {
        let folder = Folder::new();
        fs::create_dir(folder.join("scope_stats")).unwrap();
        if trace {
            fs::write(folder.trace_path(), "").unwrap();
            fs::write(folder.rings_path(), vec![0; rings]).unwrap();
        }
        for run in [".", "scope_stats"] {
            let outcome = folder.cli("recover").arg(run).succeed();
            assert_contains(&outcome.stdout, "Nothing to recover");
        }
        assert!(folder.list("scope_stats").is_empty());
    }
}
