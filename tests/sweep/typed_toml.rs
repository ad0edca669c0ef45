//! Typed tokens, firings, values over time and scenarios in the project's own format.

use crate::nets::{frames, means, number, on_both, shares, shipped, sweep, try_sweep};
use crate::support::assert_has;

/// Jobs of sizes 1, 2 and 3 grow. Once it is time, each moves on when it reaches 4.
const MODEL: &str = r#"dt = 1
time = 4
sample = "all"
[parameters]
growth = 1
jobs = 3
[types]
job = { size = "real", tries = "integer", urgent = "boolean", kind = ["read", "write"] }
[places]
queue = { type = "job", dynamics = { size = "growth" }, initial = { count = "jobs", size = "index + 1" } }
done = { type = "job" }
slots = 1
[[transitions]]
name = "move on"
inputs = { queue = 1 }
when = "time >= 2 && queue.size >= 4"
outputs.done = { tries = "queue.tries + 0.5", kind = "write" }
[scenarios.odd]
parameters = { growth = "growth / 2", jobs = "growth * 4" }
places = { done = [{ size = 9, urgent = true }, {}], slots = "jobs" }
[metrics]
m = "queue.sum(size)"
"#;

#[track_caller]
fn edited(old: &str, new: &str) -> String {
    assert_has(MODEL, old);
    MODEL.replacen(old, new, 1)
}

/// Each case is a metric, and its value in each frame.
#[track_caller]
fn assert_metrics(model: &str, flags: &str, cases: &[(&str, &[f64])]) {
    let metrics = cases.iter().map(|(it, _)| format!("{it:?} = {it:?}\n"));
    let result = on_both(&(model.to_owned() + &metrics.collect::<String>()), flags);
    for (metric, expected) in cases {
        assert_eq!(means(&result, metric), *expected, "{metric}");
    }
}

#[test]
fn metrics_see_tokens_firings_and_the_past() {
    #[rustfmt::skip]
    assert_metrics(MODEL, "--runs 2", &[
        ("queue.sum(size)", &[6.0, 9.0, 8.0, 6.0, 0.0]),
        ("queue.mean(size)", &[2.0, 3.0, 4.0, 6.0, 0.0]),
        ("queue.min(size)", &[1.0, 2.0, 3.0, 6.0, 0.0]),
        ("done.max(-size)", &[0.0, 0.0, -4.0, -4.0, -4.0]),
        ("queue.count(size > queue.mean(size))", &[1.0, 1.0, 1.0, 0.0, 0.0]),
        ("done.count(kind == write && !urgent) + done.sum(tries)", &[0.0, 0.0, 2.0, 4.0, 6.0]),
        ("queue.count(kind == read)", &[3.0, 3.0, 2.0, 1.0, 0.0]),
        ("fired(move on)", &[0.0, 0.0, 1.0, 1.0, 1.0]),
        ("firings(move on)", &[0.0, 0.0, 1.0, 2.0, 3.0]),
        ("max_over_time(queue.sum(size))", &[6.0, 9.0, 9.0, 9.0, 9.0]),
        ("min_over_time(queue.sum(size))", &[6.0, 6.0, 6.0, 6.0, 0.0]),
        ("sum_over_time(queue)", &[3.0, 6.0, 8.0, 9.0, 9.0]),
        ("round(mean_over_time(time) * 2)", &[0.0, 1.0, 2.0, 3.0, 4.0]),
    ]);
}

#[test]
fn a_scenario_and_the_flags_take_the_place_of_the_models_values() {
    let flags = "--runs 1 --scenario odd --dt 0.5 --time 1";
    let cases: [(_, &[_]); 3] = [
        ("queue.sum(size)", &[3.0, 3.5, 4.0]),
        ("done.sum(size + urgent) + done", &[12.0; 3]),
        ("slots", &[2.0; 3]),
    ];
    assert_metrics(MODEL, flags, &cases);
    let result = sweep(MODEL, &format!("{flags} --set growth=1 --sample active"));
    assert_eq!(means(&result, "m"), [10.0, 12.0]);
    try_sweep(MODEL, "--scenario even").fails(1, r#"the model has ["odd"]"#);
}

#[test]
fn a_pair_is_picked_in_order_and_passed_on_in_order() {
    let model = edited("inputs = { queue = 1 }", "inputs = { queue = 2 }")
        .replace(
            "time >= 2 && queue.size >= 4",
            "queue[1].size - queue[0].size == 2",
        )
        .replace(
            r#"{ tries = "queue.tries + 0.5", kind = "write" }"#,
            "[{}, { tries = 1 }]",
        );
    let cases: [(_, &[_]); 2] = [
        ("done.sum(size)", &[0.0, 6.0]),
        ("done.sum(size * tries)", &[0.0, 4.0]),
    ];
    assert_metrics(&model, "--runs 1 --time 1", &cases);
}

#[test]
fn each_distribution_has_its_mean_and_its_spread() {
    let lognormal = (
        0.125f64.exp(),
        ((0.25f64.exp() - 1.0) * 0.25f64.exp()).sqrt(),
    );
    for (draw, (mean, deviation)) in [
        ("uniform(2, 8)", (5.0, 3f64.sqrt())),
        ("gaussian(-3, 2)", (-3.0, 2.0)),
        ("lognormal(0, 0.5)", lognormal),
    ] {
        let made =
            format!("let.x = '{draw}'\noutputs.done = [{{ size = 'x' }}, {{ size = '-x' }}]");
        let model = edited(
            r#"outputs.done = { tries = "queue.tries + 0.5", kind = "write" }"#,
            &made,
        )
        .replace("index + 1", draw)
        .replace("time >= 2 && queue.size >= 4", "true");
        let metrics = format!(
            "spread = 'queue.mean(pow(size - {mean}, 2))'\nboth = 'done.sum(size)'\nmade = 'done.sum(size * size)'"
        );
        let result = sweep(&(model + &metrics), "--runs 20k --time 1");
        let near = |found: f64, expected: f64| {
            assert!((found / expected - 1.0).abs() < 0.05, "{draw}: {found}")
        };
        near(means(&result, "m")[0] / 3.0, mean);
        near(means(&result, "spread")[0].sqrt(), deviation);
        near(
            means(&result, "made")[1] / 2.0,
            mean * mean + deviation * deviation,
        );
        assert_eq!(shares(&frames(&result, "both")[1]), [(0.0, 1.0)]);
    }
}

/// A type changes nothing until something reads an attribute.
#[test]
fn a_typed_net_steps_as_a_plain_one_does() {
    let plain = shipped("task_window");
    let typed = plain
        .replace("[places]", "[types]\ntask = { age = 'real' }\n[places]")
        .replace(
            "ready = 0",
            "ready = { type = 'task', dynamics = { age = 1 } }",
        )
        .replace("running = { initial", "running = { type = 'task', initial")
        .replace(
            "running / task_ms",
            "running / task_ms * (running.age >= 0)",
        );
    assert_eq!(
        on_both(&typed, "--runs 200 --time 5")["metrics"],
        sweep(&plain, "--runs 200 --time 5")["metrics"]
    );
}

#[test]
fn patience_shortens_the_longest_wait_of_the_example() {
    let longest = |flags| {
        let result = sweep(
            &shipped("task_heap"),
            &format!("--runs 100 --time 10 --scenario backlog {flags}"),
        );
        assert!(
            frames(&result, "heap_in_use")
                .iter()
                .all(|it| shares(it).last().unwrap().0 <= 512.0)
        );
        number(&frames(&result, "longest_wait").last().unwrap()["mean"])
    };
    assert!(longest("--set patience=0") < longest("--set patience=1000"));
}

#[test]
fn an_error_names_its_line_and_its_cause() {
    let wide: String = (0..65).map(|it| format!("a{it} = 'real', ")).collect();
    let deep = "queue.sum(".repeat(4) + "1))))";
    #[rustfmt::skip]
    let cases = [
        (r#""real""#, "'float'", r#"line 8: "size" must be "real""#),
        ("tries =", "jobs =", r#"line 8: "jobs" is both a parameter and an attribute"#),
        ("tries =", "count =", "line 8: \"count\" is both the key for a number of tokens"),
        (r#""read""#, "'slots'", r#"line 8: "slots" is both a place and a label"#),
        ("job = { ", &format!("job = {{ {wide}"), "more than the limit of 64"),
        (r#"done = { type = "job""#, "done = { type = 'jab'", r#"line 11: unknown type "jab""#),
        ("{ size = \"growth\" }", "{ tries = 1 }", r#"line 10: "tries" is not real"#),
        (r#""growth" }"#, "'uniform(0, 1)' }", r#"line 10: the change in "size" of "queue" may not draw"#),
        ("index + 1", "slots", "may use parameters, but not places"),
        ("slots = 1", "slots = { dynamics = {} }", r#"line 12: "slots" has no type"#),
        ("inputs = { queue = 1 }", "inputs = { queue = 257 }", "the limit of 256 typed tokens"),
        ("inputs = { queue = 1 }", "inputs = { queue = 2 }", r#"line 17: "move on": several inputs have "size""#),
        ("queue.size >=", "size >=", r#"did you mean "queue.size"?"#),
        ("queue.size >=", "queue.sise >=", r#"line 16: the condition of "move on": unknown attribute "sise""#),
        ("queue.size >=", "queue. >=", "expected an attribute"),
        ("queue.size >=", "queue[1].size >=", "past its arc's weight of 1"),
        ("queue.size >=", "done.size >=", r#"no token is taken or read from "done""#),
        ("queue.size >=", "slots.size >=", r#""slots" has no type"#),
        ("queue.size >=", "index >=", "may not use index"),
        ("queue.size >=", "firings(move on) >=", "only a metric may"),
        ("queue.tries + 0.5", "queue.sum(tries)", "may not go through a place's tokens"),
        ("outputs.done", "outputs.slots", r#"line 17: "slots" has no type"#),
        ("when =", "let.jobs = 1\nwhen =", r#""jobs" is both a parameter and a value of let"#),
        ("parameters = {", "parameter = {", r#"line 19: unknown key "parameter""#),
        ("queue.sum(size)", "queue.median(size)", "there are sum, mean, min, max, count"),
        ("queue.sum(size)", "queue.sum(max_over_time(size))", "can't follow a single token"),
        ("queue.sum(size)", "fired(move)", r#"unknown transition "move""#),
        ("queue.sum(size)", &deep, "the limit of 3 deep"),
    ];
    for (old, new, message) in cases {
        try_sweep(&edited(old, new), "--runs 1").fails(1, message);
    }
}
