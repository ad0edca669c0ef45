//! The ramp and the benchmark's end, from the file beside an export.

use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::line::amount;
use crate::error::Problem;
use crate::input::{Input, uncompressed_name};
use scopestats_model::{Meta, Schedule};

/// aiperf names the file `profile_export_aiperf.json`, or `PREFIX.json` if it was given a prefix.
/// One with another stem is another run's.
fn path_beside(export: &Path) -> Option<PathBuf> {
    let name = export.file_name()?.to_str()?;
    let stem = Path::new(uncompressed_name(name)).file_stem()?.to_str()?;
    let paths = ["_aiperf.json", ".json"].map(|end| export.with_file_name(format!("{stem}{end}")));
    // An export that was itself saved as `STEM.json` holds no settings.
    let is_export = |path: &Path| path.ends_with(uncompressed_name(name));
    paths.into_iter().find(|it| !is_export(it) && it.is_file())
}

pub fn beside(export: &Path) -> Schedule {
    let Some(path) = path_beside(export) else {
        return Schedule::default();
    };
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
