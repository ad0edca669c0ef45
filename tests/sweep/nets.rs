//! Runs models, and reads their histograms.

use std::fs;

use serde_json::Value;

use crate::skip;
use crate::support::{Outcome, in_checkout, piped};

pub fn has_gpu() -> bool {
    let has_driver =
        fs::read_dir("/usr/share/vulkan/icd.d").is_ok_and(|mut it| it.next().is_some());
    !skip::unless(has_driver, "a Vulkan driver; run tools/setup.sh test")
}

pub fn backends() -> &'static [&'static str] {
    if has_gpu() { &["cpu", "gpu"] } else { &["cpu"] }
}

pub fn shipped(name: &str) -> String {
    fs::read_to_string(in_checkout(&format!("examples/sweep/{name}.toml"))).unwrap()
}

pub fn try_sweep(model: &str, flags: &str) -> Outcome {
    piped(&format!("sweep - --json {flags}"), model)
}

#[track_caller]
pub fn sweep(model: &str, flags: &str) -> Value {
    try_sweep(model, flags).json()
}

/// The result, which each back end must give to the bit.
#[track_caller]
pub fn on_both(model: &str, flags: &str) -> Value {
    let on = |backend: &&str| sweep(model, &format!("{flags} --backend {backend}"));
    let results: Vec<_> = backends().iter().map(on).collect();
    for (result, backend) in results.iter().zip(backends()) {
        assert_eq!(result["backend"], *backend);
        for key in ["metrics", "deadlocked", "surface"] {
            assert!(
                result[key] == results[0][key],
                "the back ends differ in {key}"
            );
        }
    }
    results.into_iter().next().unwrap()
}

pub fn frames<'a>(result: &'a Value, metric: &str) -> &'a [Value] {
    result["metrics"][metric]["frames"].as_array().unwrap()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

pub fn means(result: &Value, metric: &str) -> Vec<f64> {
    frames(result, metric)
        .iter()
        .map(|it| number(&it["mean"]))
        .collect()
}

/// Each bin's lower edge and share of the samples.
pub fn shares(frame: &Value) -> Vec<(f64, f64)> {
    let [lo, stride, count] = ["lo", "stride", "count"].map(|key| number(&frame[key]));
    let bins = frame["bins"].as_array().unwrap().iter().enumerate();
    bins.map(|(index, bin)| (lo + index as f64 * stride, number(bin) / count))
        .collect()
}

/// The Kolmogorov-Smirnov distance.
pub fn distance(ours: &[(f64, f64)], theirs: &[(f64, f64)]) -> f64 {
    let mut steps = ours.to_vec();
    steps.extend(theirs.iter().map(|&(at, share)| (at, -share)));
    steps.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut gap, mut widest) = (0.0, 0.0f64);
    for together in steps.chunk_by(|a, b| a.0 == b.0) {
        gap += together.iter().map(|(_, share)| share).sum::<f64>();
        widest = widest.max(gap.abs());
    }
    widest
}
