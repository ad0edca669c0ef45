//! Petrinaut's nets against the statistics of an independent simulator, by that file's own rule.

use serde_json::Value;

use crate::nets::{backends, frames, number, shares, sweep};
use crate::support::shared;

/// In standard errors.
const ALLOWED: f64 = 5.0;
const ROUNDING: f64 = 1e-5;

/// `theirs` has the statistics of `count` samples, which is infinite if they are exact.
fn assert_statistics(ours: &Value, theirs: &Value, count: f64, what: &str) {
    let error = (1.0 / count + 1.0 / number(&ours["count"])).sqrt();
    let (found, mean) = (number(&ours["mean"]), number(&theirs["mean"]));
    let allowed = ALLOWED * number(&theirs["sd"]) * error + ROUNDING * mean.abs();
    assert!(
        (found - mean).abs() <= allowed,
        "{what}: mean {found} for {mean}"
    );

    // One of the closed forms has no percentiles.
    if count.is_infinite() && theirs.get("p50").is_none() {
        return;
    }
    let (stride, shares) = (number(&ours["stride"]), shares(ours));
    // From a bin's edge to its highest value.
    let width = if stride < 1.0 { stride } else { stride - 1.0 };
    let share_to =
        |edge: f64| -> f64 { shares.iter().filter(|it| it.0 <= edge).map(|it| it.1).sum() };
    for percent in [5, 25, 50, 75, 95] {
        let (value, rank) = (
            number(&theirs[format!("p{percent}")]),
            f64::from(percent) / 100.0,
        );
        let tie = ROUNDING * value.abs() + f64::EPSILON;
        let (below, at_most) = (share_to(value - tie - width), share_to(value + tie));
        let allowed = ALLOWED * (rank * (1.0 - rank)).sqrt() * error;
        assert!(
            (below - allowed..=at_most + allowed).contains(&rank),
            "{what}: p{percent} is {value}, which ranks from {below} to {at_most}"
        );
    }
}

fn assert_case(index: usize, runs: u32) {
    let Some(expected) = shared("petrinaut/expected.json") else {
        return;
    };
    let expected: Value = serde_json::from_str(&expected).unwrap();
    assert_eq!(
        expected["cases"].as_array().unwrap().len(),
        5,
        "each case needs a test"
    );
    let case = &expected["cases"][index];
    let [model, scenario, sample] =
        ["model", "scenario", "sample"].map(|it| case[it].as_str().unwrap());
    let model = shared(&format!("petrinaut/{model}")).unwrap();
    let (dt, time) = (&case["dt"], &case["max_time"]);
    let flags =
        format!("--scenario {scenario} --sample {sample} --dt {dt} --time {time} --runs {runs}");
    for backend in backends() {
        let result = sweep(&model, &format!("{flags} --backend {backend}"));
        assert_eq!(result["backend"], *backend);
        for (metric, rows) in case["metrics"].as_object().unwrap() {
            let frames = frames(&result, metric);
            assert_eq!(
                frames.len() as f64,
                number(&case["last_frame"]) + f64::from(sample == "all")
            );
            for row in rows.as_array().unwrap() {
                let ours = frames
                    .iter()
                    .find(|it| it["frame"] == row["frame"])
                    .unwrap();
                let what = format!("{metric} in frame {} on the {backend}", row["frame"]);
                assert_statistics(ours, row, number(&row["count"]), &what);
                if let Some(exact) = row.get("exact") {
                    assert_statistics(ours, exact, f64::INFINITY, &what);
                    let (share, runs) = (number(&exact["share_sampled"]), f64::from(runs));
                    let allowed = ALLOWED * (share * (1.0 - share) / runs).sqrt() + ROUNDING;
                    let found = number(&ours["count"]) / runs;
                    assert!(
                        (found - share).abs() <= allowed,
                        "{what}: {found} are sampled"
                    );
                }
            }
        }
    }
}

#[test]
fn couriers() {
    assert_case(0, 1000);
}

#[test]
fn the_workshop_on_a_normal_day() {
    assert_case(1, 1000);
}

#[test]
fn the_workshop_in_a_rush() {
    assert_case(2, 1000);
}

/// With this many runs, a deadlock that is found a frame early shows.
#[test]
fn decay_while_active() {
    assert_case(3, 100_000);
}

#[test]
fn decay_with_ended_runs() {
    assert_case(4, 5000);
}
