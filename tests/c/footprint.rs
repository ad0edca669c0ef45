use std::process::Command;

use crate::harness::{Build, Folder, libraries, record, skips_when_emulated, succeed};
use crate::skip;

#[test]
fn the_librarys_threads_have_room_beside_large_thread_locals() {
    for bytes in [0, 1 << 17, (2 << 20) - 8192, 20 << 20] {
        let build = Build::of("footprint.c").flags(&[&format!("-DTHREAD_LOCAL_BYTES={bytes}+1")]);
        let folder = Folder::new();
        let launch = folder.program(&build, "small_default_stack --enable-scope-stats");
        assert_eq!(launch.succeed().stderr, "");
        assert_eq!(folder.trace().sequence_lengths(), [40_000]);
    }
}

#[test]
fn the_librarys_threads_take_neither_a_pinned_core_nor_a_priority() {
    let has_cores = std::thread::available_parallelism().is_ok_and(|cores| cores.get() > 1);
    if skips_when_emulated() || skip::unless(has_cores, "a second core") {
        return;
    }
    for policy in [libc::SCHED_OTHER, libc::SCHED_BATCH, libc::SCHED_FIFO] {
        let folder = Folder::new();
        let launch = folder.profiled("footprint.c", &format!("pinned {policy}"));
        let threads = launch.succeed().numbers();
        if threads.is_empty() && policy == libc::SCHED_FIFO {
            return skip::report("this user may not take a real-time priority");
        }
        let is_separate =
            |thread: &[i64]| thread[0] > 1 && thread[1] == i64::from(libc::SCHED_OTHER);
        assert!(
            !threads.is_empty() && threads.chunks(2).all(is_separate),
            "{threads:?}"
        );
    }
}

#[test]
fn with_profiling_off_the_library_maps_little_beside_its_code() {
    if skips_when_emulated() {
        return;
    }
    let sizes = succeed(Command::new("size").arg(libraries().join("libscopestats.so.0")));
    let bss = sizes.lines().nth(1).unwrap().split_whitespace().nth(2);
    assert!(bss.unwrap().parse::<u64>().unwrap() < 192 << 10, "{sizes}");
    let folder = Folder::new();
    let launch = folder.program(&Build::of("footprint.c"), "never_on");
    assert_eq!(launch.succeed().numbers(), [0]);
}

#[test]
fn leaked_spans_take_bounded_memory_and_other_spans_are_still_timed() {
    if skips_when_emulated() {
        return;
    }
    // Ids that rise, that fall and that scatter.
    for factor in [1, u64::MAX, 0x9e37_79b9_7f4a_7c15] {
        let folder = Folder::new();
        let arguments = format!("leaked_spans {factor} --scope-stats-mode summary");
        let kib = folder.profiled("footprint.c", &arguments).succeed();
        assert!(kib.numbers()[0] < 30 << 10, "{factor}: {}", kib.stdout);

        let json = folder.cli("summary . --json").succeed().stdout;
        let summary: serde_json::Value = serde_json::from_str(&json).unwrap();
        let spans = summary["spans"].as_array().unwrap().iter();
        let mut timed = Vec::from_iter(spans.map(|it| crate::trace::show(it, "name count")));
        timed.sort();
        assert_eq!(timed, ["brief 12000", "long 1"]);
        let run = &summary["status"]["runs"][0];
        assert_eq!(run["unpaired_spans"], 1_188_000);
        assert!(run["evicted_spans"].as_u64() >= Some(1_188_000 - 500_000));
        let text = folder.cli("summary .").succeed().stdout;
        crate::harness::assert_contains(&text, "more than 500,000 spans were open at once");
    }
}

#[test]
fn counters_are_exact_after_a_flush_however_seldom_their_cells_are_read() {
    let trace = record(
        "footprint.c",
        "many_counters 300 --scope-stats-ring-size 4K",
    );
    assert_eq!(trace.counter("c1023", "sum"), 1023 * 302);
}

/// One function that is not inlined can cost a hook half as much again.
#[test]
fn the_hooks_fast_forms_make_no_call() {
    if skips_when_emulated() {
        return;
    }
    if !cfg!(target_arch = "x86_64") {
        return skip::report("it reads x86-64 code");
    }
    let library = libraries().join("libscopestats.so.0");
    let code = succeed(Command::new("objdump").arg("-dC").arg(library));
    for name in [
        "_task", "several", "with_any", "_alloc", "_free", "_resize", "_failed", "_waited",
    ] {
        let is_hook =
            |title: &str| title.contains("<scopestats") && title.ends_with(&format!("{name}>:"));
        let is_fast = |title: &str| title.contains("forms::") || !title.contains("::");
        let functions = Vec::from_iter(code.split("\n\n").filter(|function| {
            let title = function.lines().next().unwrap_or_default();
            is_hook(title)
                && is_fast(title)
                && !title.contains("config")
                && !title.contains("summary")
        }));
        assert!(!functions.is_empty(), "{name}");
        for function in functions {
            assert!(!function.contains("\tcall"), "{function}");
        }
    }
}
