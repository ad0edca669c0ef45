//! Each export, loaded by a real consumer.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

/// The rows of each query, by Perfetto's own trace processor.
fn perfetto(trace: &str, queries: &[&str]) -> Option<Value> {
    let folder = Folder::with(&[("run", trace), ("queries", &queries.join("\n"))]);
    let script = in_checkout("tests/cli/consumers/perfetto_query.py");
    let script = format!(
        "scopestats export run --format perfetto -o out; python '{}' out <queries",
        script.display()
    );
    folder
        .has("node --version; python -c 'import perfetto, viztracer'")
        .then(|| folder.shell(&script).json())
}

const PROBLEMS: &str = "select name from stats where value > 0 and severity != 'info'";

#[test]
fn perfetto_has_threads_span_lanes_and_counters_for_each_rank() {
    let rank = |rank| edited("\"rank\":null", &format!("\"rank\":{rank}"));
    let trace = rank(0) + &rank(1).replace("1700000000000000000", "1700000000000500000");
    let of_rank_0 = "join process p using (upid) where p.name = 'app rank 0'";
    let queries = [
        PROBLEMS,
        "select p.name, min(ts) from slice join thread_track t on t.id = track_id join thread using (utid) join process p using (upid) group by 1",
        &format!(
            "select thread.name, s.name, ts, dur, depth from slice s join thread_track t on t.id = track_id join thread using (utid) {of_rank_0} order by ts limit 5"
        ),
        &format!(
            "select t.name, ts, dur from slice join process_track t on t.id = track_id {of_rank_0} order by ts"
        ),
        &format!(
            "select t.name, cast(max(value) as int) from counter join process_counter_track t on t.id = track_id {of_rank_0} group by 1"
        ),
        "select max(int_value) from args where key = 'debug.task_id'",
    ];
    let Some(found) = perfetto(&trace, &queries) else {
        return;
    };
    assert_eq!(
        found,
        json!([
            [],
            [["app rank 0", 1000], ["app rank 1", 501000]],
            [
                ["main", "step", 1000, 10000, 0],
                ["worker", "walk 🌳", 1500, 6000, 0],
                ["worker", "walk 🌳", 1600, 300, 1],
                ["main", "node:conv", 2000, 2000, 1],
                ["main", "task", 2500, 0, 2],
            ],
            [["spans 1", 2600, 3400], ["spans 2", 3500, 3500]],
            [
                ["batch", 8],
                ["handles", 5],
                ["heap ring 0", 512],
                ["heap ring 1", 3072],
                ["kernels", 3]
            ],
            [[9007199254740993u64]],
        ])
    );
}

#[test]
fn perfetto_draws_a_trace_without_times_in_record_order() {
    let line = |site, phase, depth| {
        format!("{{\"site\":\"{site}\",\"phase\":\"{phase}\",\"depth\":{depth}}}\n")
    };
    let trace = [
        line("a:1", "begin", 0),
        line("b:2", "begin", 1),
        line("c:3", "begin", 1),
        line("c:3", "end", 1),
    ];
    let Some(found) = perfetto(
        &trace.concat(),
        &[PROBLEMS, "select name, ts, dur, depth from slice"],
    ) else {
        return;
    };
    assert_eq!(
        found,
        json!([
            [],
            [
                ["a:1", 1000, -1, 0],
                ["b:2", 2000, 1000, 1],
                ["c:3", 3000, 1000, 1]
            ]
        ])
    );
}

#[test]
fn parquet_and_csv_hold_every_value_of_every_record() {
    let (meta, records) = TRACE.split_once('\n').unwrap();
    // Long enough for a second row group.
    let filler =
        "{\"site\":\"a.c:1\",\"phase\":\"span_end\",\"ring\":0,\"span_id\":18446744073709551615}\n"
            .repeat(123_000);
    let folder = Folder::with(&[("run", &format!("{meta}\n{filler}{records}"))]);
    if folder.has("python -c 'import duckdb'") {
        let script = format!(
            "scopestats export run --format parquet -o out.parquet; scopestats export - --format csv -o out.csv <run
             python '{}' run out.parquet out.csv",
            in_checkout("tests/cli/consumers/compare_tables.py").display()
        );
        assert_eq!(folder.shell(&script).text(), "123021 rows agree\n");
    }
}

#[test]
fn csv_holds_no_formula() {
    let trace = TRACE
        .replace("step", "=SUM(1,\\\"2\\\")")
        .replace("main", "@x")
        .replace("kernels", "a;=1");
    let csv = piped("export - --format csv -o -", trace).text();
    assert_has(&csv, "\r\napp.c:10,\"'=SUM(1,\"\"2\"\")\",begin,");
    assert_has(&csv, ",\"'@x\",");
    assert_has(&csv, ",\"a;=1\",");
}

#[test]
fn folded_stacks_weigh_self_time() {
    let folder = Folder::with(&[("run", &TRACE.replace("step", "a;b\\nc"))]);
    let folded = folder.scopestats("export run --format folded -o -").text();
    assert_eq!(
        folded,
        "a:b\\nc 6500\na:b\\nc;node:conv 3000\na:b\\nc;node:relu 500\nwalk 🌳 5700\nwalk 🌳;walk 🌳 300\n"
    );
    let mut svg = Vec::new();
    inferno::flamegraph::from_lines(&mut Default::default(), folded.lines(), &mut svg).unwrap();
    assert_has(&String::from_utf8(svg).unwrap(), "(10,000 samples, 62.50%)");
}

#[test]
fn a_failed_export_loses_no_file() {
    let folder = Folder::with(&[("run", TRACE), ("notes", "hello"), ("out", "earlier")]);
    folder
        .scopestats("export run notes --format csv -o out")
        .fails(1, "notes: not a scopestats trace");
    folder
        .scopestats("export run --format csv -o ./run")
        .fails(1, "it is an input");
    folder
        .scopestats("export run --format csv -o no/out")
        .fails(1, "cannot write no/out");
    folder
        .shell("trap '' XFSZ; ulimit -f 1; scopestats export run --format parquet -o out")
        .fails(1, "cannot write out");
    assert_eq!(
        ["out", "run"].map(|name| fs::read_to_string(folder.path(name)).unwrap()),
        ["earlier", TRACE]
    );
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 3);
}

#[test]
fn folded_stacks_of_no_scopes_are_refused() {
    let spans: String = TRACE
        .split_inclusive('\n')
        .filter(|it| it.contains("span_id"))
        .collect();
    piped("export - --format folded -o -", spans).fails(1, "no scope begins");
}
