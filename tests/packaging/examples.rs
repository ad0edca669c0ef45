//! The example task runtime, the C++ example and `make demo`.

use crate::support::{Shell, Trace, number};
use serde_json::{Value, json};

const DEADLOCK: i32 = 3;
const KIB: u64 = 1024;

/// The words of "T tasks, S stalls, checksum C".
fn totals(stdout: &str) -> (u64, u64, String) {
    let words: Vec<_> = stdout.split_whitespace().collect();
    let count = |index: usize| words[index].parse().unwrap();
    (count(0), count(2), words[5].to_owned())
}

fn counter(trace: &Trace, name: &str) -> Option<u64> {
    let lines = trace.phase("counter").filter(|line| line["name"] == name);
    lines.last().map(|line| number(line, "value"))
}

fn in_use(record: &Value, resource: &str) -> u64 {
    number(record, &format!("{resource}_end")) - number(record, &format!("{resource}_start"))
}

#[test]
fn the_runtime_records_every_allocation() {
    let shell = Shell::with_example("runtime");
    let (tasks, ..) = totals(&shell.run("./runtime --passes 1 --scope-stats-task --heap 96K"));
    let trace = shell.trace();
    assert_eq!(trace.header["complete"], true);
    assert_eq!(trace.header["fatal"], false);
    assert_eq!(trace.header["dropped"], 0);
    assert_eq!(trace.header["heap_max"], json!(vec![96 * KIB; 4]));
    assert_eq!(trace.header["task_window_max"], json!(vec![64; 4]));

    let ids: Vec<_> = trace.phase("task").map(|t| number(t, "task_id")).collect();
    assert_eq!(ids, (1..=tasks).collect::<Vec<_>>());
    let mut submitted = [0; 4];
    for task in trace.phase("task") {
        assert_eq!(task["ring"], task["depth"]);
        let count = &mut submitted[number(task, "ring") as usize];
        *count += 1;
        assert_eq!(number(task, "task_window_end"), *count);
        assert!((1..64).contains(&in_use(task, "task_window")), "{task}");
        assert!((KIB..=96 * KIB).contains(&in_use(task, "heap")), "{task}");
    }
    let kernels = trace.phase("end").filter(|end| end["name"] == "kernel");
    assert_eq!(kernels.count() as u64, tasks);
    assert_eq!(trace.phase("span_end").count() as u64, tasks);
    assert_eq!(counter(&trace, "tasks"), Some(tasks));
    assert_eq!(counter(&trace, "largest_buffer"), Some(9 * KIB));
}

#[test]
fn small_rings_stall_and_give_the_same_result() {
    let shell = Shell::with_example("runtime");
    let (tasks, stalls, checksum) = totals(&shell.run("./runtime --window 1K --heap 4M"));
    assert_eq!(stalls, 0);
    assert!(!shell.path("scope_stats").exists());

    for sizes in ["--window 16 --heap 4M", "--window 1K --heap 72K"] {
        let small = totals(&shell.run(&format!("./runtime {sizes} --enable-scope-stats")));
        assert_eq!((small.0, &small.2), (tasks, &checksum), "{sizes}");
        assert!(small.1 > 0, "{sizes} never stalled");
        assert_eq!(counter(&shell.trace(), "stalls"), Some(small.1));
    }
}

/// These are the outcomes of simpler's own runtime on this workload.
#[test]
fn a_larger_heap_can_deadlock_where_a_smaller_one_runs() {
    let shell = Shell::with_example("runtime");
    for kib in [14, 15, 16, 17, 18, 19, 21] {
        let expected = if [14, 17, 18].contains(&kib) {
            DEADLOCK
        } else {
            0
        };
        // Whether the workers lag or keep up must make no difference.
        for pace in ["--workers 1 --passes 200", "--workers 4 --passes 1"] {
            let line = format!("./runtime --plan 9K/8K/7K/3K,9K --heap {kib}K {pace}");
            assert_eq!(shell.try_run(&line).status.code(), Some(expected), "{line}");
        }
    }
}

#[test]
fn blocks_wrap_by_the_contiguous_rules() {
    let shell = Shell::with_example("runtime");
    let heads = |plan: &str| {
        shell.run(&format!(
            "./runtime --heap 10 --plan {plan} --scope-stats-task"
        ));
        let trace = shell.trace();
        let heads = trace.phase("task").map(|task| number(task, "heap_end"));
        heads.collect::<Vec<_>>()
    };
    // A block that just fits before the end goes there, even when the ring is empty.
    assert_eq!(heads("4/6"), [4, 10]);
    // A wrap counts the bytes that it skips.
    assert_eq!(heads("7/4"), [7, 14]);
    // A block as large as the tail offset restarts the empty ring, which frees all of it.
    assert_eq!(heads("6/6,4"), [6, 16, 20]);
    // A smaller block leaves the tail where it was, and the next must stay short of it.
    assert_eq!(heads("7/4,2"), [7, 14, 16]);
    shell.fail("./runtime --heap 10 --plan 7/4,3", DEADLOCK);
    shell.fail("./runtime --heap 10 --plan 11", DEADLOCK);
}

#[test]
fn a_deadlock_is_fatal_and_leaves_its_scopes_open() {
    let shell = Shell::with_example("runtime");
    shell.run("./runtime --window 4 --plan 1,1,1/1,1,1");
    for (sizes, resource) in [("--window 4", "task_window"), ("--heap 12K", "heap")] {
        let error = shell.fail(&format!("./runtime {sizes} --scope-stats-task"), DEADLOCK);
        let trace = shell.trace();
        assert_eq!(trace.header["fatal"], true);
        let reason = trace.header["fatal_reason"].as_str().unwrap();
        let blocked = trace.phase("task").count() + 1;
        let expected = format!("deadlock: ring 2's {resource} can never fit task {blocked}");
        assert_eq!(reason, expected);
        assert!(error.contains(reason), "{error}");

        let open = |name: &str| {
            let count = |phase| trace.phase(phase).filter(|r| r["name"] == name).count();
            count("begin") - count("end")
        };
        let names = ["serve", "request", "prefill", "decode", "kernel"];
        assert_eq!(names.map(open), [1, 1, 1, 0, 0]);
    }
}

#[test]
fn the_runtime_names_a_bad_option() {
    let shell = Shell::with_example("runtime");
    for (arguments, expected) in [
        ("--window 12", "12 is not a power of two"),
        ("--heap 0", "--heap: expected a number"),
        ("--heap -1", "--heap: expected a number"),
        ("--heap 99999999999999G", "--heap: expected a number"),
        ("--heap 4Q", "--heap: unexpected \"Q\""),
        ("--plan 1K/", "--plan: expected a number"),
        ("--plan 1K+2K", "--plan: unexpected \"+2K\""),
        ("extra", "unexpected argument \"extra\""),
    ] {
        let error = shell.fail(&format!("./runtime {arguments}"), 2);
        assert!(error.contains(expected), "{arguments}: {error}");
    }
}

#[test]
fn the_cpp_example_profiles_its_rounds() {
    let shell = Shell::with_example("hello");
    shell.run("./hello --enable-scope-stats");
    let trace = shell.trace();
    assert_eq!(trace.header["complete"], true);
    assert_eq!(trace.outline(), ["+round +sort -sort -round"; 10].join(" "));
}

#[test]
fn the_demo_names_the_scopes_behind_the_peaks() {
    let shell = Shell::new();
    if shell.lacks("pkg-config --exists lua5.4") {
        return;
    }
    let stdout = shell.make(r#"--silent demo DEMO="$PWD""#);
    let (lua, runtime) = stdout.split_once("task runtime").unwrap();
    for word in ["lua_heap", "huffman.lua:", "decode_byte"] {
        assert!(lua.contains(word), "no {word} in {lua}");
    }
    for word in [
        "task_window",
        "heap",
        "main.c:",
        "prefill",
        "Advice",
        "heap=",
    ] {
        assert!(runtime.contains(word), "no {word} in {runtime}");
    }
    let report = std::fs::read_to_string(stdout.lines().last().unwrap()).unwrap();
    assert!(report.starts_with("<!DOCTYPE html>"));
}
