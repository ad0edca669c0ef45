use crate::harness::{Build, Folder, Link, record, skips_when_emulated};

#[test]
fn a_forked_child_is_off_until_it_starts_a_run_of_its_own() {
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
