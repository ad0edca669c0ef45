//! Folders, jobs and ranks.

use serde_json::json;

use crate::support::*;

fn rank(job: &str, rank: u32, step_ns: u32, started: &str) -> String {
    edited("\"rank\":null", &format!("\"rank\":{rank}"))
        .replace("fixture", job)
        .replace("\"dur\":10000", &format!("\"dur\":{step_ns}"))
        .replace("1700000000000000000", started)
}

#[test]
fn a_run_is_found_from_any_level() {
    let folder = Folder::with(&[
        ("out/scope_stats/scope_stats.jsonl", TRACE),
        ("out/other.jsonl", "x"),
    ]);
    for run in [
        "out",
        "out/scope_stats",
        "out/scope_stats/scope_stats.jsonl",
    ] {
        assert_eq!(
            folder.scopestats(&format!("summary {run} --json")).json()["status"]["records"],
            21
        );
    }
    folder
        .scopestats("summary .")
        .fails(1, "holds no scope_stats*.jsonl");
    (folder.scopestats("capacity .")).fails(1, "with --enable-scope-stats");
}

#[test]
fn a_compressed_copy_is_not_read_twice() {
    let folder = Folder::with(&[("scope_stats.jsonl", TRACE)]);
    for script in ["gzip -k scope_stats.jsonl", "rm scope_stats.jsonl"] {
        assert_eq!(
            folder
                .shell(&format!("{script}; scopestats summary . --json"))
                .json()["status"]["records"],
            21
        );
    }
}

#[test]
fn the_newest_jobs_ranks_merge_and_other_jobs_are_left_out() {
    let folder = Folder::with(&[
        ("scope_stats.rank10.jsonl", &rank("new", 10, 40000, "2000")),
        ("scope_stats.rank0.jsonl", &rank("new", 0, 10000, "2001")),
        ("scope_stats.rank2.jsonl", &rank("new", 2, 70000, "2002")),
        ("scope_stats.rank3.jsonl", &rank("old", 3, 99000, "1000")),
    ]);
    let outcome = folder.scopestats("summary . --json");
    assert_has(&outcome.stderr, "left out: ./scope_stats.rank3.jsonl");
    let found = outcome.json();
    assert_eq!(found["scopes"][0]["total_ns"], 120000);
    assert_eq!(
        found["scopes"][0]["ranks"],
        json!({"runs": 3, "min": 10000, "mean": 40000.0, "max": 70000, "worst_run": 1, "worst_rank": 2})
    );
    assert_eq!(found["counters"], json!({"batch": 8, "kernels": 9}));
    assert_eq!(
        columns(&found["views"]["rank"]["rows"], "rank busy_ns"),
        json!([[0, 16000], [2, 76000], [10, 46000]])
    );
    assert_has(
        &folder.scopestats("summary .").text(),
        "10.0 µs   40.0 µs  70.0 µs  rank 2",
    );
}

#[test]
fn a_users_copy_is_left_out_and_named() {
    for (copy, text) in [
        ("scope_stats/scope_stats.baseline.jsonl", TRACE),
        ("scope_stats/scope_stats.20260102.jsonl", TRACE),
        ("scope_stats.jsonl", TRACE),
        (
            "scope_stats.main.jsonl",
            &rank("later", 0, 1, "1800000000000000000"),
        ),
    ] {
        let folder = Folder::with(&[("scope_stats/scope_stats.jsonl", TRACE), (copy, text)]);
        let outcome = folder.scopestats("summary . --json");
        assert_has(&outcome.stderr, &format!("left out: ./{copy}\n"));
        assert_eq!(
            columns(&outcome.json()["status"]["runs"], "source"),
            json!([["./scope_stats/scope_stats.jsonl"]])
        );
    }
}

#[test]
fn renamed_processes_of_one_job_are_all_read() {
    let folder = Folder::with(&[
        ("scope_stats.a.jsonl", TRACE),
        ("scope_stats.b.jsonl", &edited("\"box\"", "\"other\"")),
    ]);
    let outcome = folder.scopestats("summary . --json");
    assert_eq!(outcome.stderr, "");
    assert_eq!(outcome.json()["status"]["records"], 42);
    assert_has(
        &folder.scopestats("summary . scope_stats.a.jsonl").stderr,
        "this run is in ./scope_stats.a.jsonl too, and is counted twice",
    );
}
