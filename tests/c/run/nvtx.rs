//! `--nvtx`, with the headers that `tools/setup.sh` fetches.

use std::path::Path;

use super::{Summary, depths, plain, run};
use crate::harness::{Build, Folder, skips_when_emulated};
use crate::skip;

const HEADERS: &str = "build/nvtx";

fn program() -> Option<Build> {
    let skips = skips_when_emulated() || skip::unless(Path::new(HEADERS).exists(), HEADERS);
    (!skips).then(|| plain("run/nvtx.c").flags(&["-isystem", HEADERS]))
}

fn thread_names(folder: &Folder) -> Vec<String> {
    let lines = folder.trace().lines;
    let names = lines.iter().filter_map(|it| it["thread"].as_str());
    let mut names = Vec::from_iter(names.map(str::to_owned));
    names.sort();
    names
}

#[test]
fn pushes_and_marks_are_scopes_and_started_ranges_are_spans() {
    let Some(program) = program() else { return };
    let folder = Folder::new();
    let outcome = run(&folder, "--nvtx", &program, "ranges").succeed();
    assert!(!outcome.stderr.contains("warning"), "{}", outcome.stderr);
    let summary = Summary::of(&folder);
    let names = ["outer", "layer 0", "layer 1", "wide é世😀", "mark", "inner"];
    assert_eq!(summary.scopes(names), [1, 2, 2, 1, 3, 1]);
    assert_eq!(summary.count("spans", "request"), 3);
    assert_eq!(depths(&folder, "inner"), [2]);
    assert_eq!(thread_names(&folder), ["finisher é", "first"]);
    summary.assert_healthy();
}

#[test]
fn a_domain_is_a_prefix_and_has_its_own_stack() {
    let Some(program) = program() else { return };
    let summary = Summary::after("--nvtx", &program, "domains");
    let counts = summary.scopes(["net:send", "disk:seek", "net:idle"]);
    assert_eq!(counts, [1, 1, 1]);
    assert_eq!(summary.count("spans", "disk:idle"), 1);
    summary.assert_healthy();
}

#[test]
fn a_thread_may_be_named_by_another() {
    let Some(program) = program() else { return };
    let folder = Folder::new();
    run(&folder, "--nvtx", &program, "other_thread").succeed();
    assert_eq!(thread_names(&folder), ["named by another"]);
}

#[test]
fn ranges_past_the_depth_limit_are_counted_as_dropped() {
    let Some(program) = program() else { return };
    let folder = Folder::new();
    run(&folder, "--nvtx", &program, "deep").succeed();
    assert_eq!(Summary::of(&folder).scopes(["level"]), [4096]);
    assert_eq!(folder.trace().meta["dropped"], 2 * 4);
}

#[test]
fn beside_functions_a_pushed_range_is_a_span() {
    let Some(program) = program() else { return };
    let program = program.flags(&["-finstrument-functions"]);
    let summary = Summary::after("--nvtx --functions", &program, "ranges");
    assert_eq!(summary.count("spans", "layer 0"), 2);
    assert_eq!(summary.scopes(["ranges", "mark"]), [1, 3]);
    summary.assert_healthy();
}
