//! `diff` and its gate.

use serde_json::json;

use crate::support::*;

fn diff(new: &str, options: &str) -> Outcome {
    Folder::with(&[("old", TRACE), ("new", new)])
        .scopestats(format!("diff old new {options}").trim_end())
}

#[test]
fn scopes_match_by_name_when_lines_have_moved() {
    let new = edited("\"dur\":10000", "\"dur\":12000")
        .replace("app.c:10", "app.c:20")
        .replace("io.c:5", "tree.c:8")
        .replace("node:relu", "node:gelu");
    assert_eq!(
        columns(
            &diff(&new, "--json").json()["scopes"],
            "name old_site total_ns/old total_ns/new total_ns/percent"
        ),
        json!([
            ["step", "app.c:10", 10000, 12000, 20.0],
            ["node:relu", null, 500, null, null],
            ["node:gelu", null, null, 500, null],
            ["node:conv", null, 3000, 3000, 0.0],
            ["walk 🌳", "io.c:5", 6300, 6300, 0.0],
        ])
    );
    assert_has(&diff(&new, "").text(), "10.0 µs    12.0 µs  +20.0%");
}

#[test]
fn the_gate_fails_only_above_its_limit() {
    let slower = edited("\"dur\":10000", "\"dur\":12000");
    diff(&slower, "--fail-above 19.9%").fails(1, "total time of step (app.c:10) grew: +20.0%");
    for options in [
        "20",
        "5 --noise 2us",
        "5 --gate peaks,counters",
        "5 --filter node:",
    ] {
        assert_eq!(
            diff(&slower, &format!("--fail-above {options}")).code,
            Some(0),
            "{options}"
        );
    }
    assert_eq!(
        diff(&edited("\"dur\":10000", "\"dur\":5000"), "--fail-above 0").code,
        Some(0)
    );
    diff(&edited("\"handles\":5", "\"handles\":9"), "--fail-above 50").fails(1, "peak of handles");
    diff(&edited("\"value\":3", "\"value\":6"), "--fail-above 50").fails(1, "counter kernels");
    diff(&TRACE.replace("kernels", "stalls"), "--fail-above 50").fails(1, "counter stalls");
    diff(TRACE, "--fail-above nan").fails(2, "a percentage");
}

#[test]
fn the_gate_does_not_pass_a_run_that_died_or_that_it_cannot_judge() {
    diff(
        &edited("\"fatal\":false", "\"fatal\":true"),
        "--fail-above 50",
    )
    .fails(1, "NEW is unhealthy");
    diff(
        r#"{"site":"z.c:1","phase":"end","dur":1}"#,
        "--fail-above 50",
    )
    .fails(1, "no figure in common");
}

#[test]
fn one_more_site_of_a_name_does_not_hide_its_growth() {
    let new = TRACE.replace("app.c:10", "app.c:11")
        + r#"{"site":"app.c:90","name":"step","phase":"end","dur":5000}"#;
    assert_eq!(
        columns(
            &diff(&new, "--json").json()["scopes"],
            "name count/new total_ns/old total_ns/new mean_ns/new p99_ns/new"
        )[0],
        json!(["step", 2, 10000, 15000, 7500, null])
    );
    diff(&new, "--fail-above 40").fails(1, "step (app.c:11) grew: +50.0%");
}

#[test]
fn a_figure_that_was_not_measured_is_not_called_gone() {
    let bare = TRACE
        .replace("\"dur\"", "\"_dur\"")
        .replace("\"ts\"", "\"_ts\"");
    let text = diff(&bare.replace("_max", "_unset"), "").text();
    assert!(!text.contains("gone"), "{text}");
    assert_has(&diff(&TRACE.replace("relu", "gelu"), "").text(), "gone");
}

#[test]
fn health_is_worded_as_in_the_summary() {
    let text = diff(TRACE.split_once('\n').unwrap().1, "").text();
    assert_has(&text, "Health: old healthy, new no fault seen\n");
}

#[test]
fn the_mean_and_the_p99_are_judged_only_by_name() {
    let run = |durations: &[u64]| -> String {
        let end = |dur| format!("{{\"site\":\"a.c:1\",\"phase\":\"end\",\"dur\":{dur}}}\n");
        durations.iter().map(end).collect()
    };
    let folder = Folder::with(&[
        ("old", &run(&[100; 4])),
        ("fewer", &run(&[200; 2])),
        ("uneven", &run(&[50, 50, 50, 250])),
    ]);
    let gate = |options| folder.scopestats(&format!("diff old {options} --fail-above 10"));
    for options in ["fewer", "fewer --gate timings", "uneven --gate mean"] {
        gate(options).text();
    }
    gate("fewer --gate mean").fails(1, "mean time of a.c:1 grew: +100.0%");
    gate("uneven --gate p99").fails(1, "p99 of a.c:1 grew: +150.0%");
    gate("uneven --gate p99 --noise 150ns").text();
}
