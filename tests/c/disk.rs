use crate::harness::{Build, Folder, Outcome, assert_contains, skips_when_emulated, skips_without};
use crate::trace::{Trace, number, show};

fn assert_reported_once(outcome: &Outcome, cause: &str) {
    assert_contains(&outcome.stdout, cause);
    let reports: Vec<_> = outcome
        .stderr
        .lines()
        .filter(|line| line.contains("cannot write"))
        .collect();
    assert_eq!(reports.len(), 1, "{}", outcome.stderr);
    assert_contains(reports[0], cause);
}

fn assert_start_is_kept_and_rest_counted(trace: &Trace, cause: &str) {
    assert_contains(&show(&trace.meta, "error"), cause);
    assert_eq!(show(&trace.meta, "complete total"), "false 40000");
    assert!(trace.sequence_lengths()[0] > 0 && number(&trace.meta, "dropped") > 0);
}

#[test]
fn a_file_size_limit_turns_records_into_counted_drops() {
    let folder = Folder::new();
    let outcome = folder.profiled("disk.c", "size_limit 300000").succeed();
    assert_reported_once(&outcome, "File too large");
    assert_contains(&outcome.stderr, "cannot grow");
    assert_start_is_kept_and_rest_counted(&folder.trace(), "File too large");
}

#[test]
fn a_compact_trace_keeps_its_whole_blocks() {
    let folder = Folder::new();
    let arguments = "size_limit 100000 --scope-stats-format compact --scope-stats-ring-size 4K";
    let outcome = folder.profiled("disk.c", arguments).succeed();
    assert_reported_once(&outcome, "File too large");
    assert_start_is_kept_and_rest_counted(&folder.trace(), "File too large");
}

#[test]
fn a_full_disk_does_the_same() {
    if skips_when_emulated()
        || skips_without(&["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/tmp"])
    {
        return;
    }
    let folder = Folder::new();
    let script = "mkdir small && mount -t tmpfs -o size=512k none small && \
                  \"$0\" fills_up --scope-stats-out small --scope-stats-ring-size 64K && cp -r small/* .";
    let launch = folder
        .command("unshare")
        .args("-rm sh -c")
        .arg(script)
        .arg(Build::of("disk.c").path());
    assert_reported_once(&launch.env("SCOPESTATS", "1").succeed(), "No space left");
    assert_start_is_kept_and_rest_counted(&folder.trace(), "No space left");
}

#[test]
fn a_trace_of_long_lines_is_whole() {
    let folder = Folder::new();
    folder.profiled("disk.c", "long_trace 100000000").succeed();
    let trace = folder.trace();
    trace.assert_whole();
    assert_eq!(trace.records().count(), 12_000);
}

#[test]
fn a_long_trace_keeps_its_whole_lines_at_a_limit() {
    let folder = Folder::new();
    let outcome = folder.profiled("disk.c", "long_trace 40000000").succeed();
    assert_reported_once(&outcome, "File too large");
    let (trace, len) = (
        folder.trace(),
        folder.trace_path().metadata().unwrap().len(),
    );
    assert!(len > 40_000_000 - 5000, "{len}");
    let written = trace.records().count() as u64;
    assert_eq!(written + number(&trace.meta, "dropped"), 12_000);
}

#[test]
fn with_no_room_to_start_nothing_is_left_behind() {
    let folder = Folder::new();
    folder.profiled("disk.c", "no_room_to_start 1000").succeed();
    assert!(folder.list("scope_stats").is_empty());
}

#[test]
fn a_removed_folder_is_reported() {
    let outcome = Folder::new()
        .profiled("disk.c", "removed_folder --scope-stats-ring-size 64K")
        .succeed();
    assert_reported_once(&outcome, "has been removed");
}

#[test]
fn a_warning_to_a_closed_pipe_raises_no_signal() {
    let outcome = Folder::new()
        .profiled(
            "disk.c",
            "closed_stderr 300000 --enable-scope-stats=step,nothing",
        )
        .succeed();
    assert_contains(&outcome.stdout, "File too large");
}
