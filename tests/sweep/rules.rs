//! The stepping rule. With a rate of 1e9, what is enabled always fires.

use serde_json::Value;

use crate::nets::{
    backends, distance, frames, has_gpu, means, number, on_both, shares, shipped, sweep,
};
use crate::support::shared;

#[test]
fn inputs_leave_at_once_and_outputs_arrive_at_the_end_of_the_frame() {
    let model = "dt = 1\ntime = 5\nplaces = { a = 3, b = 0, c = 0, d = 0 }
        transitions = [{ inputs = { a = 2 }, outputs = { b = 1 }, rate = 1e9 },
                       { inputs = { a = 2 }, outputs = { d = 1 }, rate = 1e9 },
                       { inputs = { b = 1 }, outputs = { c = 5 }, rate = '1e9 * (a == 1)' }]
        metrics = { all = 'a * 1000 + b * 100 + c * 10 + d' }";
    let active = on_both(model, "--runs 3");
    assert_eq!(means(&active, "all"), [3000.0, 1100.0, 1050.0]);
    assert_eq!(active["deadlocked"], 3);
    let all = on_both(&format!("sample = 'all'\n{model}"), "--runs 3");
    assert_eq!(
        means(&all, "all"),
        [3000.0, 1100.0, 1050.0, 1050.0, 1050.0, 1050.0]
    );
}

#[test]
fn capacities_count_pending_outputs_and_only_what_is_added_on_balance() {
    let model = "dt = 1\ntime = 4\nplaces = { a = { capacity = 3 }, turns = 0 }
        transitions = [{ outputs = { a = 1 }, rate = 1e9 }, { outputs = { a = 1 }, rate = 1e9 },
                       { inputs = { a = 3 }, outputs = { a = 3, turns = 1 }, rate = 1e9 }]
        metrics = { a = 'a', turns = 'turns' }";
    let result = on_both(model, "--runs 2");
    assert_eq!(means(&result, "a"), [0.0, 2.0, 3.0, 3.0]);
    assert_eq!(means(&result, "turns"), [0.0, 0.0, 0.0, 1.0]);
    assert_eq!(result["deadlocked"], 0);
}

#[test]
fn reads_take_nothing_and_inhibitors_stop_at_their_weight() {
    let model = "dt = 1\ntime = 9\nplaces = { key = 2, a = 0 }
        transitions = [{ reads = { key = 2 }, inhibitors = { a = 3 }, outputs = { a = 1 }, rate = 1e9 },
                       { reads = { key = 3 }, outputs = { a = 9 }, rate = 'sqrt(-key)' }]
        metrics = { a = 'a + 10 * key' }";
    assert_eq!(
        means(&on_both(model, "--runs 1"), "a"),
        [20.0, 21.0, 22.0, 23.0]
    );
}

#[test]
fn the_last_frame_forgives_rounding_error_and_else_rounds_up() {
    for (dt, time, last) in [(0.1, 0.3, 3), (0.01, 0.07, 7), (0.4, 1.0, 3), (5.0, 1.0, 1)] {
        let model =
            format!("dt = {dt}\ntime = {time}\nsample = 'all'\nplaces.a = 1\nmetrics.a = 'a'");
        assert_eq!(frames(&sweep(&model, "--runs 1"), "a").len(), last + 1);
    }
}

#[test]
fn every_operation_means_the_same_on_both_back_ends() {
    let cases = [
        ("a + b * a - a / b", -6.0 + -6.0 * 4.0 + 1.5),
        (
            "(a < b) + 2 * (a <= a) + 4 * (a > b) + 8 * (a >= b) + 16 * (a != b)",
            19.0,
        ),
        ("if(a == b, 1, min(a, b) * max(a, b))", -24.0),
        (
            "pow(a, 3) + pow(b, 0.5) + pow(b - 4, 2) + pow(a, 0)",
            -213.0,
        ),
        ("sqrt(b) + log(b) + exp(b)", 2.0 + 4f64.ln() + 4f64.exp()),
        ("a * 1e12", -6e12),
        ("b * 1e-6", 4e-6),
    ];
    let mut model = "dt = 1\ntime = 1\nplaces = { n = 6, b = 4 }\n[metrics]\n".to_owned();
    for (index, (text, _)) in cases.iter().enumerate() {
        let text = text
            .replace("max", "MAX")
            .replace('a', "(-n)")
            .replace("MAX", "max");
        model += &format!("m{index} = '{text}'\n");
    }
    for backend in backends() {
        let result = sweep(&model, &format!("--runs 300 --backend {backend}"));
        for (index, (text, expected)) in cases.iter().enumerate() {
            let frame = &frames(&result, &format!("m{index}"))[0];
            let [mean, lo, stride] = ["mean", "lo", "stride"].map(|key| number(&frame[key]));
            assert!(
                (mean / expected - 1.0).abs() < 1e-5,
                "{text} is {mean} on the {backend}"
            );
            assert!((lo..lo + stride).contains(&mean), "{frame}");
        }
    }
}

#[test]
fn both_back_ends_match_the_exact_epidemic() {
    let (Some(model), Some(exact)) = (shared("nets/sir.toml"), shared("nets/sir_exact.json"))
    else {
        return;
    };
    let exact: Value = serde_json::from_str(&exact).unwrap();
    let result = on_both(&model, "--runs 4000");
    let (frames, exact_means) = (
        frames(&result, "infected"),
        exact["frame_means"].as_array().unwrap(),
    );
    assert_eq!(frames.len(), exact_means.len());
    for (frame, exact) in frames.iter().zip(exact_means) {
        let mean = number(&frame["mean"]);
        let variance: f64 = shares(frame)
            .iter()
            .map(|(at, share)| share * (at - mean).powi(2))
            .sum();
        let error = (variance / number(&frame["count"])).sqrt();
        assert!((mean - number(exact)).abs() <= 4.0 * error, "{frame}");
    }
    let last = exact["final_distribution"].as_array().unwrap().iter();
    let last: Vec<_> = (0..).map(f64::from).zip(last.map(number)).collect();
    // Chance exceeds this once in a thousand seeds.
    assert!(distance(&shares(&frames[299]), &last) < 1.95 / 4000f64.sqrt());
}

#[test]
fn the_back_ends_agree_on_each_shipped_model() {
    if !has_gpu() {
        return;
    }
    for model in ["epidemic", "cafe", "task_window"].map(shipped) {
        let [cpu, gpu] =
            ["cpu", "gpu"].map(|it| sweep(&model, &format!("--runs 2000 --backend {it}")));
        for metric in cpu["metrics"].as_object().unwrap().keys() {
            assert_eq!(frames(&cpu, metric).len(), frames(&gpu, metric).len());
            for (ours, theirs) in frames(&cpu, metric).iter().zip(frames(&gpu, metric)) {
                let apart = distance(&shares(ours), &shares(theirs));
                assert!(
                    apart <= 0.002,
                    "{metric} in frame {}: {apart}",
                    ours["frame"]
                );
            }
        }
    }
}
