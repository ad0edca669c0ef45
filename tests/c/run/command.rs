//! Flags, streams, signals, the exit status, other processes, and the reasons for no events.

use std::fs;
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, chown, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use super::{Summary, installed, instrumented, plain, run, run_with};
use crate::harness::{
    Build, Folder, Link, assert_contains, libraries, skips_when_emulated, succeed, wait_until,
};
use crate::skip;

fn functions() -> Build {
    instrumented("run/functions.c")
}

fn linked() -> Build {
    Build::of("run/linked.c")
}

#[test]
fn a_program_that_links_the_library_is_profiled_however_it_does() {
    if skips_when_emulated() {
        return;
    }
    let whole = linked().link(Link::Static).flags(&["-static"]);
    for build in [linked(), linked().link(Link::Static), whole] {
        let folder = Folder::new();
        let outcome = run(&folder, "--scope-stats-out=out", &build, "hooks").succeed();
        assert_eq!(outcome.stdout, "2\n");
        assert_contains(&outcome.stderr, "filling");
        assert_contains(&outcome.stderr, "is ./out/scope_stats/scope_stats.jsonl");
        assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    }
}

#[test]
fn its_own_scopes_nest_with_the_adapters_events() {
    if skips_when_emulated() {
        return;
    }
    let (folder, build) = (Folder::new(), linked().flags(&["-finstrument-functions"]));
    let arguments = "hooks --enable-scope-stats";
    let outcome = run(&folder, "--functions --malloc", &build, arguments).succeed();
    assert_eq!(outcome.stdout, "2\n");
    let (summary, trace) = (Summary::of(&folder), folder.trace());
    assert_eq!(summary.scopes(["main", "fill", "filling"]), [1, 1, 1]);
    assert_eq!(summary.held("live", Some("filling")), 777);
    assert_eq!(trace.meta["misuse"]["unmatched_ends"], 0);
    assert!(trace.lines.iter().all(|it| it["unwound"].is_null()));

    for flags in [&[][..], &["-rdynamic"]] {
        let (folder, build) = (Folder::new(), linked().link(Link::Static).flags(flags));
        let outcome = run(&folder, "--malloc", &build, "hooks").succeed();
        assert_contains(&outcome.stderr, "has its own copy of the library");
        let summary = Summary::of(&folder);
        assert_eq!(summary.scopes(["filling"]), [1]);
        assert!(summary.held("live", None) >= 777);
    }
}

#[test]
fn the_streams_the_arguments_and_the_status_are_the_programs() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let mut running = (folder.command(installed()).args("run --functions sh -c"))
        .arg(r#"cat; echo "$0" "$@"; exit 42"#)
        .args("--malloc -- --scope-stats-task")
        .spawn();
    let input = running.child.stdin.as_mut().unwrap();
    input.write_all(b"input\n").unwrap();
    let outcome = running.finish();
    assert_eq!(outcome.stdout, "input\n--malloc -- --scope-stats-task\n");
    assert_eq!(outcome.status.code(), Some(42));

    fs::write(folder.join("text"), "").unwrap();
    for (program, status) in [("./missing", 127), ("./text", 126)] {
        let outcome = run_with(&folder, "").arg(program).run();
        assert_eq!(outcome.status.code(), Some(status));
        assert_contains(&outcome.stderr, &format!("cannot start {program}"));
    }
}

#[test]
fn the_recorders_flags_are_checked_first_and_win_over_variables() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let outcome = run(&folder, "--scope-stats-ring-size 1", &linked(), "hooks").run();
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(2), ""));
    assert_contains(&outcome.stderr, "--scope-stats-ring-size: \"1\" is not");
    fs::write(folder.join("file"), "").unwrap();
    let outcome = run(&folder, "--scope-stats-out file/out", &linked(), "hooks").run();
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(1), ""));
    assert_contains(&outcome.stderr, "cannot write a trace in");

    let flags = "--scope-stats-task --enable-scope-stats=filling --scope-stats-clock monotonic";
    (run(&folder, flags, &linked(), "hooks").env("SCOPESTATS", "0"))
        .env("SCOPESTATS_CLOCK", "none")
        .env("SCOPESTATS_OVERFLOW", "drop")
        .succeed();
    let meta = folder.trace().meta;
    let settings = crate::trace::show(&meta["settings"], "task filter overflow");
    assert_eq!(
        (&*settings, &meta["clock"]),
        ("1 filling drop", &"monotonic".into())
    );
}

#[test]
fn a_signal_reaches_the_program_whose_trace_is_recovered() {
    if skips_when_emulated() {
        return;
    }
    for signal in [libc::SIGTERM, libc::SIGUSR2] {
        let folder = Folder::new();
        let mut running = run(&folder, "--functions", &functions(), "stuck").spawn_ready();
        // SAFETY: it takes integers, and the child has not been reaped.
        unsafe { libc::kill(running.child.id() as i32, signal) };
        let outcome = running.finish();
        assert_eq!(outcome.status.signal(), Some(signal));
        assert_contains(&outcome.stderr, &format!("died of signal {signal}"));
        assert_contains(&outcome.stderr, "stuck (functions.c:");
        assert_eq!(folder.trace().meta["recovered"], true);
    }
}

#[test]
fn the_program_does_not_outlive_a_killed_command() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let launch = run(&folder, "--functions", &functions(), "stuck");
    let mut running = launch.env("TMPDIR", folder.join("")).spawn_ready();
    running.child.kill().unwrap();
    wait_until(|| folder.cli("recover .").run().status.success());
    assert_eq!(folder.trace().meta["recovered"], true);
}

#[test]
fn all_that_a_script_starts_is_one_job_without_earlier_runs() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    run(&folder, "--functions", &functions(), "signalled").succeed();
    let script = r#""$0" calls; mkdir -p inner; cd inner; "$0" calls & wait; exec env "$0" calls"#;
    for (out, place) in [(".", "./scope_stats\n"), ("by/%p", "./by\n")] {
        let outcome = run_with(&folder, &format!("--functions --scope-stats-out {out}"))
            .args("sh -c")
            .arg(script)
            .arg(functions().path())
            .succeed();
        assert_contains(&outcome.stderr, &format!("the 3 traces are in {place}"));
        assert!(!outcome.stderr.contains("handler"), "{}", outcome.stderr);
    }
    let summary = Summary::of(&folder);
    assert_eq!(summary.scopes(["main", "leaf"]), [3, 18]);
    summary.assert_healthy();
}

#[test]
fn under_a_launcher_each_rank_summarises_itself() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    for rank in ["0", "1"] {
        let launch = run(
            &folder,
            "--functions --scope-stats-job j",
            &functions(),
            "calls",
        );
        let outcome = launch.env("RANK", rank).env("WORLD_SIZE", "2").succeed();
        let place = format!("the trace is ./scope_stats/scope_stats.rank{rank}.jsonl");
        assert_contains(&outcome.stderr, &place);
    }
    assert_eq!(Summary::of(&folder).scopes(["main"]), [2]);
}

#[test]
fn children_that_fork_and_exec_finish_their_traces() {
    if skips_when_emulated() {
        return;
    }
    let summary = Summary::after("--functions", &functions(), "children");
    assert_eq!(summary.scopes(["main", "children", "leaf"]), [2, 1, 11]);
    summary.assert_healthy();
}

#[test]
fn the_adapter_is_found_through_a_link_and_in_a_path_with_spaces() {
    if skips_when_emulated() {
        return;
    }
    let tree = tempfile::tempdir_in(libraries().parent().unwrap()).unwrap();
    let (folder, prefix) = (Folder::new(), tree.path().join("my tools"));
    fs::create_dir_all(prefix.join("bin")).unwrap();
    fs::hard_link(installed(), prefix.join("bin/scopestats")).unwrap();
    symlink(prefix.join("bin/scopestats"), folder.join("link")).unwrap();
    let launch = || {
        let launch = folder.command(folder.join("link")).args("run --functions");
        launch.arg(functions().path()).arg("calls").run()
    };
    let outcome = launch();
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(1), ""));
    assert_contains(&outcome.stderr, "lib/libscopestats-run.so is missing");

    symlink(libraries(), prefix.join("lib")).unwrap();
    assert_contains(&launch().stderr, "branch");
}

#[test]
fn no_events_come_with_their_reason() {
    if skips_when_emulated() {
        return;
    }
    let (heap, whole) = (plain("run/heap.c"), plain("run/heap.c").flags(&["-static"]));
    for (flags, build, scenario, reason) in [
        ("", &heap, "forms", "add --functions, --nvtx or --malloc"),
        ("", &heap, "forms", "`with scopestats.profile():`"),
        ("", &functions(), "calls", "add --functions to record"),
        ("", &linked(), "no_init", "it must call scopestats_init"),
        ("", &linked(), "no_hooks", "no hook ran"),
        ("", &whole, "forms", "statically linked"),
        ("--malloc", &whole, "forms", "statically linked"),
        ("--functions", &heap, "forms", "with -finstrument-functions"),
        ("--functions --malloc", &heap, "forms", "for --functions"),
        ("--nvtx", &heap, "forms", "no NVTX range"),
    ] {
        let outcome = run(&Folder::new(), flags, build, scenario).succeed();
        assert_contains(&outcome.stderr, reason);
    }
}

#[test]
fn a_set_user_id_program_is_explained() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let copy = folder.join("privileged");
    succeed(
        Command::new("cp")
            .arg(plain("run/heap.c").path())
            .arg(&copy),
    );
    if chown(&copy, Some(65534), None).is_err() {
        return skip::report("only root can give a file to another user");
    }
    fs::set_permissions(&copy, fs::Permissions::from_mode(0o4755)).unwrap();
    let launch = run_with(&folder, "--malloc").args("./privileged forms");
    assert_contains(&launch.succeed().stderr, "./privileged is set-user-ID");
}
