use crate::harness::{Build, Folder, Link, record, skips_when_emulated};

#[test]
fn a_forked_child_is_off_until_it_starts_a_run_of_its_own() {
    // qemu aborts when the forked child of a threaded process starts a thread.
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    assert_eq!(folder.profiled("processes.c", "forks").succeed().stderr, "");
    let traces = folder.traces("scope_stats");
    let lengths: Vec<_> = traces
        .iter()
        .flat_map(|trace| trace.sequence_lengths())
        .collect();
    assert_eq!(lengths, [4, 4, 4, 12]);
    for trace in &traces {
        trace.assert_whole();
        assert_eq!(trace.meta["job"], traces[0].meta["job"]);
    }
}

#[test]
fn the_hosts_own_fork_handlers_may_call_in() {
    if skips_when_emulated() {
        return;
    }
    let folder = Folder::new();
    folder
        .profiled("processes.c", "own_fork_handlers")
        .succeed();
    let lengths: Vec<_> = folder
        .traces("scope_stats")
        .iter()
        .flat_map(|trace| trace.sequence_lengths())
        .collect();
    assert_eq!(lengths, [4, 4]);
}

#[test]
fn a_child_of_a_raw_clone_leaves_the_parents_run_alone() {
    if !skips_when_emulated() {
        let trace = record("processes.c", "raw_clone");
        trace.assert_whole();
        assert_eq!(trace.sequence_lengths(), [4]);
    }
}

#[test]
fn a_daemon_may_change_folder_and_close_and_reuse_descriptors() {
    let trace = record("processes.c", "daemon_habits");
    trace.assert_whole();
    assert_eq!(trace.sequence_lengths(), [20, 10]);
}

#[test]
fn a_plugin_may_be_loaded_late_and_closed_with_either_library() {
    let host = Build::of("plugin_host.c").link(Link::Nothing);
    for link in [Link::Shared, Link::Static] {
        // With no spare static thread-local storage, the slot is allocated on first use.
        for spare in [512, 0] {
            let plugin = Build::of("plugin.c")
                .flags(&["-shared", "-fPIC"])
                .link(link);
            let folder = Folder::new();
            let launch = folder
                .program(&host, "")
                .arg(plugin.path())
                .env("SCOPESTATS", "1");
            launch
                .env(
                    "GLIBC_TUNABLES",
                    format!("glibc.rtld.optional_static_tls={spare}"),
                )
                .succeed();
            let trace = folder.trace();
            trace.assert_whole();
            assert_eq!(trace.show("name"), ["in the plugin"; 12], "{link:?}");
        }
    }
}

#[test]
fn hooks_work_in_static_constructors_and_destructors() {
    for link in [Link::Shared, Link::Static] {
        let folder = Folder::new();
        folder
            .program(&Build::of("statics.cpp").link(link), "")
            .env("SCOPESTATS", "1")
            .succeed();
        let trace = folder.trace();
        trace.assert_whole();
        let mut names = trace.show("tid name");
        names.dedup();
        let expected =
            "1 constructor,1 destructor,1 destructor function,2 constructor,2 destructor";
        assert_eq!(
            (names.join(","), trace.records().count()),
            (expected.into(), 12),
            "{link:?}"
        );
    }
}

#[test]
fn hooks_work_inside_malloc() {
    let folder = Folder::new();
    folder
        .profiled("malloc_hooks.c", "allocations --scope-stats-ring-size 16K")
        .succeed();
    let trace = folder.trace();
    for records in trace.threads().into_values().take(2) {
        assert_eq!(
            records
                .iter()
                .filter(|record| record["bytes"] == 12345)
                .count(),
            1000
        );
    }
    // libc frees a thread's last blocks after every destructor has run.
    let scopes = trace.phase("begin").count() as u64 + trace.dropped("no_ring") / 2;
    assert_eq!(
        (
            trace.counter("allocations", "sum"),
            trace.dropped("reentered")
        ),
        (scopes, 0)
    );
}

#[test]
fn threads_whose_first_hook_comes_after_their_destructors_do_not_keep_their_rings() {
    let folder = Folder::new();
    let rings = folder
        .profiled("malloc_hooks.c", "empty_threads")
        .succeed()
        .numbers()[0];
    assert!(
        rings < 20 && folder.trace().threads().len() >= 100,
        "{rings} rings"
    );
}

#[test]
fn with_the_static_library_the_destructors_of_shared_ones_are_recorded() {
    let library = Build::of("late_library.c")
        .flags(&["-shared", "-fPIC"])
        .link(Link::Nothing)
        .path();
    let host = Build::of("processes.c")
        .flags(&["-Wl,--no-as-needed", &format!("-Wl,{}", library.display())]);
    let folder = Folder::new();
    folder
        .program(&host.link(Link::Static), "plain 0 --enable-scope-stats")
        .succeed();
    assert_eq!(folder.trace().show("name"), ["library destructor"; 2]);
}

#[test]
fn a_fork_handler_may_wait_for_a_thread_that_calls_in() {
    record("strained.c", "fork_with_own_lock").assert_whole();
}

#[test]
fn a_child_forked_by_a_signal_handler_may_return_into_a_hook() {
    if !skips_when_emulated() {
        let trace = record("strained.c", "fork_inside_hook --scope-stats-ring-size 4K");
        trace.assert_whole();
        assert_eq!(
            (trace.sequence_lengths(), trace.records().count()),
            (vec![6002], 6004)
        );
    }
}

#[test]
fn a_signal_handler_may_exit_from_inside_malloc() {
    for _ in 0..10 {
        let trace = record("strained.c", "exit_inside_malloc");
        trace.assert_whole();
        assert_eq!(trace.sequence_lengths(), [200]);
    }
}

#[test]
fn a_host_that_runs_out_of_memory_still_gets_its_trace() {
    if !skips_when_emulated() {
        let trace = record("strained.c", "out_of_memory");
        assert_eq!(
            (trace.sequence_lengths(), &trace.meta["fatal_reason"]),
            (vec![20_000], &"out of memory".into())
        );
    }
}

#[test]
fn descriptors_may_be_closed_while_the_collector_is_writing() {
    let trace = record("strained.c", "closes_while_busy");
    trace.assert_whole();
    assert_eq!(trace.sequence_lengths(), [20_000]);
}

#[test]
fn no_warning_goes_into_a_file_that_took_the_number_of_stderr() {
    let folder = Folder::new();
    folder
        .profiled("strained.c", "reuses_stderr --enable-scope-stats=unmatched")
        .succeed();
    assert_eq!(std::fs::read_to_string(folder.join("data")).unwrap(), "");
}

/// Runs a scenario of `stepping.c`, unless this machine can't.
fn step_through(folder: &Folder, arguments: &str) -> Option<Vec<i64>> {
    if skips_when_emulated() {
        return None;
    }
    if !cfg!(target_arch = "x86_64") {
        crate::skip::report("only x86-64 lets a program step through itself");
        return None;
    }
    let build = Build::of("stepping.c").flags(&["-Wl,-z,now"]);
    let flags = "--scope-stats-ring-size 4K --scope-stats-task --scope-stats-level basic";
    let launch = folder.program(&build, arguments).args(flags);
    Some(launch.env("SCOPESTATS", "1").succeed().numbers())
}

#[test]
fn a_signal_handler_may_call_hooks_at_any_instruction_of_a_hook() {
    for clock in ["auto", "monotonic"] {
        let folder = Folder::new();
        let arguments = format!("hooks_in_handler --scope-stats-clock {clock}");
        let Some(steps) = step_through(&folder, &arguments) else {
            return;
        };
        let trace = folder.trace();
        let (written, lost) = (trace.phase("failed").count(), trace.dropped("reentered"));
        assert!(written > 10 && lost > 100);
        assert_eq!(3 * written as u64 + lost, 3 * steps[0] as u64);
        assert_eq!(trace.meta["total"], 16 + 3 * steps[0]);
        let mut own = trace.show("name phase a_start");
        own.retain(|record| !record.starts_with("handler"));
        assert_eq!((own.len(), &own[..8]), (16, &own[8..]));
    }
}

#[test]
fn a_signal_handler_may_fork_at_any_instruction_of_a_hook() {
    for (scenario, records) in [
        ("first_scope", 2),
        ("first_count", 0),
        ("new_site", 4),
        ("fatal_call", 0),
        ("fast_forms", 16),
    ] {
        let folder = Folder::new();
        if step_through(&folder, scenario).is_none() {
            return;
        }
        let trace = folder.trace();
        trace.assert_whole();
        assert_eq!(trace.records().count(), records, "{scenario}");
    }
}
