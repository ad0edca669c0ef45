//! `scopestats histogram`.

use serde_json::{Value, json};

use crate::nets::{backends, frames};
use crate::support::{TRACE, assert_has, columns, piped};

/// One `step` each microsecond, as long as each of `durations`, with as much heap in use.
pub fn trace(durations: &[u64]) -> String {
    let resources = json!([{"name":"heap","kind":"ring"}]);
    let mut text = format!(
        "{}\n",
        json!({"version":6,"scopestats":1,"resources":resources})
    );
    for (index, dur) in durations.iter().enumerate() {
        let line = json!({"site":"a.c:1","name":"step","phase":"end","ring":index % 2,"depth":0,
            "ts":1000 * index,"dur":dur,"heap_start":7,"heap_end":7 + dur});
        text += &format!("{line}\n");
    }
    text
}

fn binned(trace: &str, flags: &str, keys: &str) -> Value {
    let results = backends().iter().map(|backend| {
        let result = piped(
            &format!("histogram - --json --backend {backend} --of {flags}"),
            trace,
        )
        .json();
        columns(
            &frames(&result, flags.split(' ').next().unwrap()).into(),
            keys,
        )
    });
    (results.reduce(|cpu, gpu| {
        assert_eq!(cpu, gpu);
        cpu
    }))
    .unwrap()
}

#[test]
fn durations_and_resources_bin_exactly_beyond_2_to_the_53() {
    let base = 1 << 60;
    let trace = trace(&[base + 1, base + 2, base + 4, base + 7]);
    let expected = json!([[0, base, 2, [1, 1]], [1, base + 4, 2, [1, 1]]]);
    for field in ["dur", "heap"] {
        let flags = format!("{field} --frames 2 --bins 4");
        assert_eq!(binned(&trace, &flags, "frame lo stride bins"), expected);
    }
    let on_ring = binned(&trace, "heap --ring 1 --frames 1", "lo bins");
    assert_eq!(on_ring, json!([[base + 2, [1, 0, 0, 0, 0, 1]]]));
}

#[test]
fn log_bins_have_their_edges() {
    let found = binned(
        &trace(&[0, 3, 4, 5, 6, 15]),
        "dur --log --frames 1 --bins 8",
        "mean edges bins",
    );
    let edges = [0, 1, 2, 3, 4, 6, 8, 12, 16];
    assert_eq!(found, json!([[5.5, edges, [1, 0, 0, 1, 2, 1, 0, 1]]]));
}

#[test]
fn a_long_tail_gives_people_log_bins_and_programs_what_they_asked_for() {
    let trace = trace(&[1536, 1536, 1536, 1 << 30]);
    let shown = |flags| piped(&format!("histogram - --of dur --frames 1{flags}"), &trace).text();
    assert!(!shown("").contains("--log"));
    assert_has(&shown(" --linear"), "--log tells them apart");
    assert_has(&shown(" --json"), r#""lo":0,"stride":2097152"#);
}

#[test]
fn quantiles_are_exact_whatever_the_bins() {
    let trace = trace(&[3650, 3641, 3777, 1 << 30, 5, 7, 6, 8]);
    let command = "histogram - --of dur --frames 2 --bins 4";
    for scale in ["", " --log", " --linear"] {
        let table = piped(&format!("{command}{scale}"), &trace).text();
        assert_has(
            &table,
            "3.64 µs  3.64 µs  3.64 µs  3.65 µs  3.78 µs  1.07 s",
        );
        let result = piped(&format!("{command}{scale} --json"), &trace).json();
        let frames = columns(&result["quantiles"]["frames"], "frame min p50 max");
        assert_eq!(frames, json!([[0, 3641, 3650, 1 << 30], [1, 5, 6, 8]]));
        assert_eq!(result["quantiles"]["all"]["p75"], 3650);
    }
}

#[test]
fn a_histogram_says_what_it_is_of() {
    let trace = trace(&[1500]).replacen('{', r#"{"program":"app","pid":7,"#, 1);
    let command = "histogram - --of dur --scope step";
    let title = "app pid 7: durations of step";
    assert_eq!(piped(command, &trace).text().lines().next(), Some(title));
    assert_eq!(
        piped(&format!("{command} --json"), &trace).json()["title"],
        title
    );
}

#[test]
fn each_scope_and_span_has_the_count_and_mean_of_the_summary() {
    let summary = piped("summary - --json", TRACE).json();
    for scope in summary["scopes"].as_array().unwrap() {
        let flags = format!("dur --frames 1 --scope {}", scope["site"].as_str().unwrap());
        let [count, total] = ["count", "total_ns"].map(|key| scope[key].as_u64().unwrap());
        let expected = json!([[count, total as f64 / count as f64]]);
        assert_eq!(binned(TRACE, &flags, "count mean"), expected);
    }
}

#[test]
fn what_the_trace_lacks_is_named() {
    let trace = trace(&[1500]);
    assert_has(&piped("histogram - --of dur", &trace).text(), "1.50 µs");
    piped("histogram - --of hep", &trace).fails(1, "this run has dur, heap");
    piped("histogram - --of dur --scope none", &trace).fails(1, "no record of that scope");
    let untimed = trace.replace(r#""ts":0,"dur":1500,"#, "");
    piped("histogram - --of dur", &untimed).fails(1, r#"no record has "dur""#);
    piped("histogram - --of heap", &untimed).fails(0, "order of its records");
}
