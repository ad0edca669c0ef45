//! Finds the files that a RUN argument means.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;
use std::{fs, io};

use crate::aiperf;
use crate::error::{Error, Problem};
use crate::input::{Found, Input, uncompressed_name};
use scopestats_model::{Format, Meta, STEM, SortRows, is_trace_name};

/// `run` is a file, a folder or `-`.
pub fn find(run: &Path) -> Result<Found, Error> {
    let only = |input| {
        Ok(Found {
            inputs: vec![input],
            left_out: Vec::new(),
        })
    };
    if run == Path::new("-") {
        return only(Input::stdin());
    }
    let failed = |error| Problem::Io(error).of(run.display());
    if !fs::metadata(run).map_err(failed)?.is_dir() {
        return only(Input::file(run.to_owned()));
    }
    let mut candidates = traces_in(run).map_err(failed)?;
    let inner = run.join(STEM);
    if inner.is_dir() {
        // First, so that of a trace and its copy outside, the one beside the rings is read.
        let traces = traces_in(&inner).map_err(|error| Problem::Io(error).of(inner.display()))?;
        candidates.splice(..0, traces);
    }
    let Some(mut found) = newest_job(candidates) else {
        return aiperf::runs_under(run);
    };
    let exports = aiperf::exports_in(run).map_err(failed)?;
    (found.left_out).extend(exports.into_iter().map(|input| input.name));
    Ok(found)
}

/// Of a trace and its compressed copies, one is taken. The plainest name comes first.
fn traces_in(folder: &Path) -> io::Result<Vec<Candidate>> {
    let mut traces = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let plain = uncompressed_name(&name);
        let is_trace = plain.starts_with(STEM) && Format::split(plain).is_some();
        if is_trace && entry.path().is_file() {
            traces.push((plain.len(), plain.to_owned(), entry.path()));
        }
    }
    traces.sort();
    traces.dedup_by(|copy, first| copy.1 == first.1);
    let candidate = |(_, plain, path): (_, String, _)| Candidate::new(path, &plain);
    Ok(traces.into_iter().map(candidate).collect())
}

struct Candidate {
    input: Input,
    /// It has a name that the recorder gives.
    is_original: bool,
    job: String,
    process: Option<String>,
    rank: Option<u64>,
    /// When it started. A file with no metadata counts as older than any that has some.
    age: (bool, Option<u128>),
}

impl Candidate {
    fn new(path: PathBuf, plain_name: &str) -> Self {
        let modified = fs::metadata(&path).and_then(|file| file.modified()).ok();
        let modified = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok());
        let input = Input::file(path);
        let meta = input.meta();
        let number = |key| meta.as_ref()?.number(key);
        let started = number("start_unix_ns").map(u128::from);
        let rank = number("rank");
        let job = match meta.as_ref().and_then(|meta| meta.text("job")) {
            Some(job) => format!("job {job}"),
            None if rank.is_some() => "ranks".to_owned(),
            None => format!("file {}", input.name),
        };
        let age = (
            meta.is_some(),
            started.or(modified.map(|time| time.as_nanos())),
        );
        Self {
            input,
            is_original: is_trace_name(plain_name),
            job,
            process: meta.as_ref().and_then(Meta::process),
            rank,
            age,
        }
    }
}

/// A renamed file is read only if it is one more process of the job, or if all are renamed.
fn newest_job(mut candidates: Vec<Candidate>) -> Option<Found> {
    let newest = candidates
        .iter()
        .max_by_key(|candidate| (candidate.is_original, candidate.age))?
        .job
        .clone();
    candidates.sort_rows_by_key(|it| (it.rank, it.age, !it.is_original));
    let (mut found, mut seen) = (Found::default(), HashSet::new());
    for candidate in candidates {
        if candidate.job == newest && candidate.process.is_none_or(|it| seen.insert(it)) {
            found.inputs.push(candidate.input);
        } else {
            found.left_out.push(candidate.input.name);
        }
    }
    Some(found)
}
