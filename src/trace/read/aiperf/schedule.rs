//! The ramp and the benchmark's end, from the file beside an export.

use std::io::{self, BufReader};
use std::path::Path;

use serde_json::Value;

use super::line::amount;
use crate::trace::read::{Input, Problem};
use crate::trace::{Meta, Schedule};

const NAME: &str = "profile_export_aiperf.json";

pub fn beside(export: &Path) -> Schedule {
    let path = export.with_file_name(NAME);
    if !path.is_file() {
        return Schedule::default();
    }
    let input = Input::file(path);
    read(&input).unwrap_or_else(|problem| Schedule {
        problem: Some(problem.of(&input.name).to_string()),
        ..Schedule::default()
    })
}

fn read(input: &Input) -> Result<Schedule, Problem> {
    let text = BufReader::new(input.open()?.0);
    let results: Value = serde_json::from_reader(text).map_err(io::Error::from)?;
    let config = &results["input_config"];
    let ramp = (config["phases"].as_array().into_iter().flatten())
        .filter(|phase| Meta::truth(&phase["exclude_from_results"]) != Some(true))
        .find_map(|phase| amount(&phase["concurrency_ramp"]["duration"]))
        .or(amount(&config["loadgen"]["concurrency_ramp_duration"]));
    let duration = &results["benchmark_duration"];
    let duration = [
        duration,
        &duration["avg"],
        &config["loadgen"]["benchmark_duration"],
    ];
    let nanoseconds = |seconds: f64| (seconds * 1e9).round() as u64;
    Ok(Schedule {
        ramp_end: ramp.map(nanoseconds),
        benchmark_end: duration.into_iter().find_map(amount).map(nanoseconds),
        problem: None,
    })
}
