//! `--functions`.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use super::{Summary, depths, instrumented, run, run_with};
use crate::harness::{Build, Folder, assert_contains, skips_when_emulated, skips_without, succeed};

fn program() -> Build {
    instrumented("run/functions.c")
}

fn site_of_leaf() -> String {
    let source = fs::read_to_string("c_tests/run/functions.c").unwrap();
    let line = source
        .lines()
        .position(|it| it.contains("the line of leaf"));
    format!("functions.c:{}", line.unwrap() + 1)
}

#[test]
fn each_call_is_a_scope_with_its_name_and_line() {
    if skips_when_emulated() {
        return;
    }
    for flags in [&[][..], &["-O0", "-no-pie", "-gdwarf-4", "-gz"]] {
        let folder = Folder::new();
        let outcome = run(&folder, "--functions", &program().flags(flags), "calls").succeed();
        assert_eq!(outcome.stdout, "done\n");
        let summary = Summary::of(&folder);
        assert_eq!(summary.scopes(["main", "branch", "leaf"]), [1, 2, 6]);
        let leaf = summary.rows("scopes", "leaf").next().unwrap();
        assert_eq!(leaf["site"], site_of_leaf());
        assert_eq!(depths(&folder, "leaf"), [4]);
        summary.assert_healthy();
    }
}

#[test]
fn a_stripped_program_has_addresses_unless_its_debug_file_is_at_hand() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let split = r#"objcopy --only-keep-debug "$0" app.debug
        objcopy --strip-all --add-gnu-debuglink=app.debug "$0" app"#;
    let split = folder.command("sh").arg("-ec").arg(split);
    split.arg(program().path()).succeed();
    let launch = || run_with(&folder, "--functions").args("./app calls");
    assert_contains(&launch().succeed().stderr, &site_of_leaf());

    fs::remove_file(folder.join("app.debug")).unwrap();
    assert_contains(&launch().succeed().stderr, "build it with -g");
    let symbols = succeed(Command::new("nm").arg(program().path()));
    let address = symbols.lines().find_map(|it| it.strip_suffix(" t leaf"));
    let name = format!("app+0x{}", address.unwrap().trim_start_matches('0'));
    assert_eq!(Summary::of(&folder).scopes([&name]), [6]);
}

#[test]
fn filters_go_by_name_and_by_file() {
    if skips_when_emulated() {
        return;
    }
    for (flag, counts) in [
        ("--scope-stats-exclude bran*", [1, 0, 6]),
        ("--scope-stats-exclude scenario.h:*,leaf", [0, 2, 0]),
        ("--enable-scope-stats=run/functions.c:*", [0, 2, 6]),
    ] {
        let summary = Summary::after(&format!("--functions {flag}"), &program(), "calls");
        assert_eq!(summary.scopes(["run_named", "branch", "leaf"]), counts);
    }
}

#[test]
fn short_calls_are_counted_and_not_written() {
    if skips_when_emulated() {
        return;
    }
    let (folder, flags) = (Folder::new(), "--functions --scope-stats-min-duration 20ms");
    run(&folder, flags, &program(), "slow_and_quick").succeed();
    assert_eq!(Summary::of(&folder).scopes(["leaf", "slow"]), [1000, 1]);
    assert_eq!(depths(&folder, "slow"), [3]);
    assert!(folder.trace().phase("begin").count() < 500);
}

#[test]
fn a_plugin_at_the_address_of_a_closed_one_has_its_own_names() {
    if skips_when_emulated() {
        return;
    }
    let [first, other] = ["-DINNER=first", "-DINNER=other"]
        .map(|name| instrumented("run/plugin.c").flags(&["-shared", "-fPIC", name]));
    let folder = Folder::new();
    fs::copy(other.path(), folder.join("other.so")).unwrap();
    (run(&folder, "--functions", &program(), "plugins").arg(first.path()))
        .arg("./other.so")
        .arg(first.path())
        .succeed();
    let counts = Summary::of(&folder).scopes(["plugin_entry", "first", "other"]);
    assert_eq!(counts, [3, 2, 1]);
}

#[test]
fn a_jump_ends_the_calls_that_it_leaves() {
    if skips_when_emulated() {
        return;
    }
    for build in [program(), program().flags(&["-D_FORTIFY_SOURCE=2"])] {
        let folder = Folder::new();
        run(&folder, "--functions", &build, "jumps").succeed();
        let counts = Summary::of(&folder).scopes(["leaf", "jumper", "inlined_jumper"]);
        assert_eq!(counts, [5000, 2500, 5000]);
        assert_eq!(depths(&folder, "leaf"), [3]);
    }
}

#[test]
fn an_exception_does_so_with_either_compiler() {
    if skips_when_emulated() || skips_without(&["clang++", "--version"]) {
        return;
    }
    let build = instrumented("run/exceptions.cpp").flags(&["-std=c++17"]);
    for build in [build.clone(), build.compiler("clang++")] {
        let folder = Folder::new();
        run(&folder, "--functions", &build, "").succeed();
        let summary = Summary::of(&folder);
        let counts = summary.scopes(["shapes::area", "shapes::checked<int>"]);
        assert_eq!(counts, [10_000, 5000]);
        assert_eq!(summary.rows("scopes", "shapes::area").count(), 2);
        assert_eq!(depths(&folder, "shapes::area"), [1]);
    }
}

#[test]
fn calls_past_the_depth_limit_are_counted_as_dropped() {
    if skips_when_emulated() {
        return;
    }
    // The second is past the adapter's own limit too.
    for levels in [5000, 1_100_000] {
        let folder = Folder::new();
        let script = format!(r#"ulimit -s 200000; exec "$0" recursion {levels}"#);
        let launch = run_with(&folder, "--functions").args("sh -c").arg(script);
        launch.arg(program().path()).succeed();
        let recorded = 4096 - 3;
        assert_eq!(Summary::of(&folder).scopes(["descend"]), [recorded]);
        assert_eq!(folder.trace().meta["dropped"], 2 * (levels - recorded));
        assert_eq!(depths(&folder, "branch"), [3]);
    }
}

#[test]
fn calls_end_with_their_thread_or_process() {
    if skips_when_emulated() {
        return;
    }
    let summary = Summary::after("--functions", &program(), "threads");
    let counts = summary.scopes(["worker", "leave_thread", "leaf"]);
    assert_eq!(counts, [8, 8, 2400]);
    summary.assert_healthy();

    let folder = Folder::new();
    let outcome = run(&folder, "--functions", &program(), "exits").run();
    assert_eq!(outcome.status.code(), Some(3));
    assert_eq!(Summary::of(&folder).scopes(["main", "give_up"]), [1, 1]);
}

#[test]
fn a_killed_program_keeps_its_names_and_shows_where_it_was() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    let outcome = run(&folder, "--functions", &program(), "killed").run();
    assert_eq!(outcome.status.signal(), Some(libc::SIGKILL));
    assert_contains(&outcome.stderr, "crash (functions.c:");
    assert_eq!(Summary::of(&folder).scopes(["leaf", "crash"]), [3, 0]);
}
