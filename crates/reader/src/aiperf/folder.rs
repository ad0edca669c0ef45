//! Finds the exports in a folder, whatever their prefix, or in the folders below it.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::fs;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::line::{is_request, parse};
use crate::error::{Error, MAX_LINE_BYTES, Problem};
use crate::first_line;
use crate::input::{Found, Input, uncompressed_name};
use scopestats_model::{STEM, SortRows};

const FILE_NAME: &str = "profile_export.jsonl";
/// A sweep with trials lies this far below `artifacts/`: `NAME/SETTING/profile_runs/trial_0001`.
const MAX_FOLDER_DEPTH: usize = 4;
/// Where aiperf puts the runs of a benchmark that it repeats.
const TRIALS: &str = "profile_runs";
/// A file with no request among so many first lines is no export.
const LINES_TRIED: usize = 10;

/// One export from `top`, or else one from each of the folders below it that has any.
pub fn runs_under(top: &Path) -> Result<Found, Error> {
    let mut found = Found::default();
    let failed = |error| Problem::Io(error).of(top.display());
    search(top, 0, &mut HashSet::new(), &mut found).map_err(failed)?;
    if found.inputs.is_empty() {
        let (export, depth) = (FILE_NAME, MAX_FOLDER_DEPTH);
        return Err(Problem::NoTraceInFolder { export, depth }.of(top.display()));
    }
    Ok(found)
}

/// `seen` keeps a link such as `latest` from adding its run a second time.
fn search(
    folder: &Path,
    depth: usize,
    seen: &mut HashSet<PathBuf>,
    found: &mut Found,
) -> io::Result<()> {
    let mut exports = exports_in(folder)?.into_iter();
    if let Some(first) = exports.next() {
        if seen.insert(folder.canonicalize()?) {
            found.inputs.push(first);
            found.left_out.extend(exports.map(|it| it.name));
            let trials = Some(folder.join(TRIALS)).filter(|it| it.is_dir());
            (found.left_out).extend(trials.map(|it| it.display().to_string()));
        }
    } else if depth < MAX_FOLDER_DEPTH {
        for (name, path) in entries(folder)? {
            if !name.starts_with('.')
                && path.is_dir()
                && let Err(error) = search(&path, depth + 1, seen, found)
            {
                found.left_out.push(format!("{} ({error})", path.display()));
            }
        }
    }
    Ok(())
}

/// The one with aiperf's default name comes first, and then the newest. Of an export and its
/// compressed copies, one is taken.
pub fn exports_in(folder: &Path) -> io::Result<Vec<Input>> {
    let (mut exports, mut names) = (Vec::new(), HashSet::new());
    for (name, path) in entries(folder)? {
        let name = uncompressed_name(&name);
        let may_be_one = name.ends_with(".jsonl") && !name.starts_with(STEM);
        if may_be_one && path.is_file() && names.insert(name.to_owned()) {
            let input = Input::file(path);
            let (is_default, start) = (name == FILE_NAME, first_start(&input));
            if is_default || start.is_some() {
                exports.push((Reverse((is_default, start)), input));
            }
        }
    }
    exports.sort_rows_by_key(|(order, _)| *order);
    Ok(exports.into_iter().map(|(_, input)| input).collect())
}

/// In order of name.
fn entries(folder: &Path) -> io::Result<Vec<(String, PathBuf)>> {
    let named = |entry: fs::DirEntry| (entry.file_name().to_string_lossy().into(), entry.path());
    let entries = fs::read_dir(folder)?.map(|entry| entry.map(named));
    let mut entries = entries.collect::<io::Result<Vec<_>>>()?;
    entries.sort();
    Ok(entries)
}

/// When the first request in the file started, if the file is an export.
fn first_start(input: &Input) -> Option<u64> {
    let text = BufReader::new(input.open().ok()?.0.take(MAX_LINE_BYTES as u64));
    text.split(b'\n').take(LINES_TRIED).find_map(|line| {
        let line: Value = serde_json::from_slice(first_line::trim(&line.ok()?)).ok()?;
        // `PREFIX_raw.jsonl` has the same requests again, with their responses.
        let is_export = is_request(&line["metadata"]) && line.get("responses").is_none();
        Some(parse(&line).ok().filter(|_| is_export)?.request.start)
    })
}
