//! `scopestats capacity --replay`, with allocators that work and with ones that misbehave.

use serde_json::{Value, json};

use crate::capacity::{bounds, verdicts};
use crate::capacity_pools::{Recorder, lwip_outcomes};
use crate::support::{Folder, assert_has, columns, in_checkout};

/// With c_tests/replay_library.c it needs 980, but 1,010 once the header has grown.
const SCRIPT: &str = "a 1 900,a 2 30,a 3 20,f 2,f 1";

fn build(folder: &Folder, flags: &str) {
    let root = in_checkout("");
    let sources = format!("-I{root:?}include {root:?}c_tests/replay_library.c");
    let command = format!("cc -shared -fPIC -Wall -Werror {flags} {sources} -o own.so");
    folder.shell(&command).text();
}

fn replayed(folder: &Folder, flags: &str) -> Value {
    let command = format!("capacity --json --replay own.so {flags}");
    folder.scopestats(&command).json()
}

#[test]
fn the_search_finds_a_failure_above_the_minimum_whatever_the_library_prints() {
    let recorder = Recorder::new();
    let folder = recorder.record("run", "bytes 2000", SCRIPT);
    build(folder, r#"'-DFAULT=puts("noise"), fflush(stdout)'"#);
    let answer = replayed(folder, "run");
    let pool = &answer["resources"][0];
    assert_eq!(bounds(pool), json!([true, 980, 980, 1010]));
    let failing = columns(&pool["failing"], "from to allocation");
    assert_eq!(failing, json!([[1000, 1008, 3]]));
    assert_eq!(answer["advice"][0]["recommended"], 1280);
    assert_eq!(pool["checked_to"], 1280);
    let asked = replayed(folder, "run --align 10 --sizes 900,981,5000");
    let expected = [Some(false), Some(false), Some(true)];
    assert_eq!(verdicts(&asked["resources"][0]), expected);
}

#[test]
fn advice_for_several_runs_has_been_replayed_for_each() {
    let recorder = Recorder::new();
    recorder.record("one", "bytes 2000", SCRIPT);
    let folder = recorder.record("two", "bytes 2000", "a 1 982");
    build(folder, "");
    let answer = replayed(folder, "one two --headroom 0 --align 2");
    let sizes = columns(&answer["resources"], "minimum safe_from");
    assert_eq!(sizes, json!([[980, 1010], [992, 1002]]));
    assert_eq!(answer["advice"][0]["recommended"], 1010);
}

#[test]
fn without_a_resize_function_a_block_moves() {
    let recorder = Recorder::new();
    let folder = recorder.record("run", "bytes 2000", "a 1 30,r 1 50");
    for (flags, minimum) in [("", 100), ("-DWITH_RESIZE", 60)] {
        build(folder, flags);
        assert_eq!(replayed(folder, "run")["resources"][0]["minimum"], minimum);
    }
}

#[test]
fn a_library_that_misbehaves_gets_a_clear_error() {
    let recorder = Recorder::new();
    let folder = recorder.record("run", "bytes 2000", SCRIPT);
    let replay = |path: &str| folder.scopestats(&format!("capacity run --replay {path}"));
    for (fault, message) in [
        ("raise(SIGSEGV)", "crashed (Segmentation fault) at size"),
        ("assert(!left)", "Assertion `!left' failed"),
        ("exit(0)", "exited at size"),
        (
            "if (left > 500) pause()",
            "did not return within 5 s at size",
        ),
    ] {
        build(folder, &format!("'-DFAULT={fault}'"));
        let outcome = replay("own.so");
        assert_has(
            &outcome.stderr,
            "while making allocation 3 from pool_script.c:",
        );
        outcome.fails(1, message);
    }
    build(folder, "-DWITHOUT_FREE");
    replay("own.so").fails(1, "undefined symbol: scopestats_replay_free");
    build(folder, "'-DFAULT=void absent(void); absent()'");
    replay("own.so").fails(1, "absent; it must be a shared library that is linked");
    replay("script").fails(1, "file too short");
    replay("missing.so").fails(1, "No such file");
}

#[test]
fn a_program_gets_the_same_answer_from_the_library_and_its_exit_handlers_run_once() {
    let recorder = Recorder::new();
    let folder = recorder.record("run", "bytes 2000", SCRIPT);
    let program = r#"#include <scopestats.h>
        #include <stdio.h>
        #include <stdlib.h>
        static void leave(void) { fputs("left\n", fopen("exits", "a")); }
        int main(void) {
            static char json[1 << 16];
            scopestats_sweep *sweep = scopestats_sweep_new();
            if (atexit(leave) || scopestats_sweep_set(sweep, "replay", "own.so") ||
                scopestats_sweep_capacity(sweep, "run", NULL, NULL))
                return fputs(scopestats_last_error(), stderr), 1;
            scopestats_sweep_json(sweep, json, sizeof json);
            puts(json);
        }"#;
    std::fs::write(folder.path("ask.c"), program).unwrap();
    let include = in_checkout("include");
    let link = format!("cc -I{include:?} ask.c libscopestats.so.0 -Wl,-rpath,\"$PWD\" -o ask");
    folder.shell(&link).text();
    build(folder, "");
    let answer = folder.shell("./ask").json();
    assert_eq!(answer["resources"], replayed(folder, "run")["resources"]);
    build(folder, "'-DFAULT=exit(0)'");
    folder.shell("./ask").fails(1, "exited at size");
    assert_eq!(folder.shell("cat exits").text(), "left\nleft\n");
}

#[test]
fn lwips_own_code_reproduces_every_outcome_including_the_failure_at_64004() {
    let (recorder, root) = (Recorder::new(), in_checkout(""));
    let has_source = recorder.0.has(&format!("test -d {root:?}build/lwip"));
    let outcomes = lwip_outcomes("heap-web18.log", u64::MAX).filter(|_| has_source);
    let Some((script, sizes, outcomes)) = outcomes else {
        return;
    };
    let folder = recorder.record("run", "bytes 1000000", &script);
    let command = format!(
        "out=$PWD/own.so; cd {root:?}; cc -O2 -shared -fPIC -Iinclude -Ibenches/pools/lwip \
         -isystem build/lwip/src/include -isystem build/lwip/src benches/pools/lwip_replay*.c -o $out"
    );
    folder.shell(&command).text();
    let pool = &replayed(folder, &format!("run --align 1000 {sizes}"))["resources"][0];
    let keys = "size fits allocation";
    assert_eq!(columns(&pool["sizes"], keys), columns(&outcomes, keys));
}
