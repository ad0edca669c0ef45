//! The installed adapter for simpler, driven by the calls that its runtime would make.

use crate::skip;
use crate::support::{CHECKOUT, Shell, Trace, number};
use serde_json::{Value, json};
use std::fmt::Write;
use std::path::Path;

const START: &str = "set_scope_stats_enabled(true); set_platform_scope_stats_base(1);\n";

/// Compiles the adapter as `language`.
fn shell_with_adapter(language: &str) -> Shell {
    let shell = Shell::with_installed_copy();
    shell.run(&format!(
        "cc -x {language} -Wall -Wextra -Wpedantic -Wshadow -Werror -Iprefix/include \
            -c prefix/share/scopestats/simpler/scopestats_simpler.c"
    ));
    shell
}

fn build(shell: &Shell, calls: &str) {
    let source = format!("#include \"simpler_runtime.h\"\nint main(void) {{\n{calls}}}\n");
    shell.write("runtime.c", &source);
    shell.run(
        r#"cc runtime.c simpler_stubs.c scopestats_simpler.o -pthread -o runtime \
              -Lprefix/lib -lscopestats -Wl,-rpath,"$PREFIX/lib""#,
    );
}

/// The calls that gave `trace`, with its cumulative heap values wrapped again.
fn calls_behind(trace: &Trace) -> String {
    let mut calls = START.to_owned();
    let mut call = |text: String| writeln!(calls, "{text};").unwrap();
    let capacity = |key: &str, ring: usize| trace.header[key][ring].as_u64().unwrap();
    for ring in 0..4 {
        let [window, heap, deps] =
            ["task_window_max", "heap_max", "dep_pool_max"].map(|key| capacity(key, ring));
        call(format!(
            "scope_stats_set_ring_capacity({ring}, {window}, {heap}, {deps})"
        ));
    }
    let tensormap = &trace.header["tensormap_max"];
    call(format!("scope_stats_set_tensormap_capacity({tensormap})"));

    let mut unrolled = [[0; 2]; 4];
    for record in &trace.records {
        let ring = number(record, "ring") as usize;
        let heap = capacity("heap_max", ring);
        let [head, tail] = [(0, "heap_end"), (1, "heap_start")].map(|(side, key)| {
            while number(record, key) - unrolled[ring][side] > heap {
                unrolled[ring][side] += heap;
                call(format!("scope_stats_note_heap_wrap({side})"));
            }
            number(record, key) - unrolled[ring][side]
        });
        let phase = record["phase"].as_str().unwrap();
        let (file, line) = record["site"].as_str().unwrap().split_once(':').unwrap();
        if phase == "begin" && line != "0" {
            call(format!(
                "scope_stats_set_pending_site(\"src/{file}\", {line})"
            ));
        }
        let pair = |name: &str| {
            let [start, end] = ["start", "end"].map(|s| number(record, &format!("{name}_{s}")));
            format!("{start}, {end}")
        };
        let (tasks, deps, tensors) = (pair("task_window"), pair("dep_pool"), &record["tensormap"]);
        call(format!(
            "scope_stats_{phase}({ring}, {tasks}, {tail}, {head}, {deps}, {tensors})"
        ));
    }
    calls
}

fn assert_has_fields(actual: &Value, expected: &Value, context: &str) {
    for (key, value) in expected.as_object().unwrap() {
        let root = json!("<root>:0");
        let value = if value == "(unknown):0" { &root } else { value };
        assert_eq!(&actual[key], value, "{context}: {key} of {actual}");
    }
}

#[test]
fn version_6_traces_replay_to_the_same_fields() {
    let folder = Path::new(CHECKOUT).join("../shared/data/simpler");
    if skip::unless(folder.is_dir(), "../shared/data/simpler") {
        return;
    }
    let shell = shell_with_adapter("c");
    let (mut replayed, mut wraps) = (0, 0);
    for path in folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path())
    {
        if path
            .extension()
            .is_none_or(|extension| extension != "jsonl")
        {
            continue;
        }
        let (name, original) = (path.display().to_string(), Trace::read(&path));
        if original.header["version"] != 6 {
            continue;
        }
        let calls = calls_behind(&original);
        build(&shell, &calls);
        shell.run("./runtime");
        let replay = shell.trace();
        assert_has_fields(&replay.header, &original.header, &name);
        assert_eq!(replay.records.len(), original.records.len(), "{name}");
        for (actual, expected) in replay.records.iter().zip(&original.records) {
            assert_has_fields(actual, expected, &name);
        }
        replayed += 1;
        wraps += calls.matches("heap_wrap").count();
    }
    assert!(
        replayed >= 8 && wraps > 100,
        "{replayed} files, {wraps} wraps"
    );
}

#[test]
fn tasks_wraps_and_fatal_errors_pass_through_a_cpp_build() {
    let shell = shell_with_adapter("c++");
    let calls = "
        scope_stats_set_ring_capacity(1, 8, 1000, 8);
        scope_stats_aicpu_set_orch_thread_idx(3);
        scope_stats_begin(1, INT32_MAX - 1, INT32_MAX, 900, 950, 1, 2, 0);
        scope_stats_note_heap_wrap(0);
        if (is_scope_stats_task_enabled())
            scope_stats_record_task(1ull << 33, 1, INT32_MAX, INT32_MIN + 1, 950, 100, 4);
        scope_stats_on_fatal();";
    build(&shell, &format!("{START}{calls}"));

    shell.run("./runtime");
    assert_eq!(shell.trace().phase("task").count(), 0);

    shell.run("SCOPESTATS_TASK=1 ./runtime");
    let trace = shell.trace();
    assert_eq!(trace.header["fatal"], true);
    assert_eq!(trace.records[0]["thread"], "orchestrator 3");
    let expected = json!({
        "phase": "task", "task_id": 1u64 << 33, "ring": 1, "tensormap": 4,
        "task_window_start": i32::MAX, "task_window_end": (1u64 << 31) + 1,
        "heap_start": 950, "heap_end": 1100, "dep_pool_start": null, "dep_pool_end": null,
    });
    assert_has_fields(&trace.records[1], &expected, "task");
}

#[test]
fn the_environment_alone_turns_it_on_and_each_run_has_its_own_file() {
    let shell = shell_with_adapter("c");
    let run = "
        set_scope_stats_enabled(false); set_platform_scope_stats_base(0);
        set_platform_scope_stats_run_terminal(0); scope_stats_aicpu_begin_run();
        if (is_scope_stats_enabled()) {
            scope_stats_set_ring_capacity(0, 8, 1000, 8);
            scope_stats_begin(0, 0, 0, 0, 0, 0, 0, 0);
            scope_stats_note_heap_wrap(0);
            scope_stats_end(0, 0, 2, 0, 100, 0, 0, 0);
        }
        scope_stats_aicpu_flush_buffers(); scope_stats_aicpu_close_run();";
    build(&shell, &run.repeat(2));

    shell.run("./runtime");
    assert!(!shell.path("scope_stats").exists());

    let files = shell.run("SCOPESTATS=1 SCOPESTATS_OUT=out ./runtime; ls out/scope_stats/*");
    assert_eq!(files.lines().count(), 2, "{files}");
    for file in files.lines() {
        let trace = Trace::read(&shell.path(file));
        assert_eq!(trace.header["complete"], true);
        let heads: Vec<_> = trace.records.iter().map(|r| &r["heap_end"]).collect();
        assert_eq!(heads, [0, 1100]);
    }
}
