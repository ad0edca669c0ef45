use std::path::{Path, PathBuf};

use crate::Failure;
use crate::console::{self, warn};
use crate::load::saved_totals;
use scopestats_model::units::{count, counted};
use scopestats_model::{STEM, Writer};
use scopestats_recorder::collect::{self, Recovered};
use scopestats_text::escape;

/// Finish the trace of a killed process from its rings
#[derive(clap::Args)]
#[command(after_help = "\
It is safe to repeat and to interrupt, and it refuses a process that is still alive.

Examples:
  scopestats recover .
  scopestats recover out/scope_stats/scope_stats.rank3.jsonl")]
pub struct Args {
    /// A trace, or a folder that holds a run
    run: PathBuf,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let traces = traces_of(&args.run)?;
    let mut failures = Vec::new();
    for trace in &traces {
        match collect::recover(trace, &saved_totals::read) {
            Ok(Some(recovered)) => report(trace, recovered)?,
            Ok(None) => {}
            Err(error) => failures.push(error),
        }
    }
    let last = failures.pop();
    for error in failures {
        console::say("error", &error.to_string());
    }
    last.map_or(Ok(()), |error| Err(error.into()))
}

/// The traces under `run` that have rings beside them.
fn traces_of(run: &Path) -> Result<Vec<PathBuf>, Failure> {
    if run == Path::new("-") {
        return Err("recovery needs the run's own files, and can't read standard input".into());
    }
    let in_context = |error| format!("{}: {error}", run.display());
    let mut traces = vec![run.to_owned()];
    if run.metadata().map_err(in_context)?.is_dir() {
        traces = collect::traces_in(run).map_err(in_context)?;
    }
    if traces.is_empty() {
        // A program that is restarted after a crash moves the crashed run aside.
        let entries = run.read_dir().map_err(in_context)?.flatten();
        let mut folders = Vec::from_iter(entries.map(|entry| entry.path()));
        folders.retain(|folder| is_output_folder(folder));
        // A process that was killed inside init may have made its folder and no more.
        if folders.is_empty() && !run.canonicalize().is_ok_and(|it| is_output_folder(&it)) {
            return Err(format!("{}: the folder holds no trace", run.display()).into());
        }
        let found = folders.iter().flat_map(|folder| collect::traces_in(folder));
        traces = found.flatten().collect();
        traces.sort();
    }
    for empty in traces.extract_if(.., |trace| !collect::prepare_recovery(trace)) {
        let empty = escape(&empty.to_string_lossy()).to_string();
        console::print(|out, _| {
            writeln!(out, "{empty}: its run had not started, and has no records")
        })?;
    }
    traces.retain(|trace| collect::writer_of(trace) != Writer::Gone);
    // Its restart may be running, which is no failure if there is a dead run to recover.
    if traces
        .iter()
        .any(|trace| collect::writer_of(trace) == Writer::Died)
    {
        for live in traces.extract_if(.., |trace| collect::writer_of(trace) == Writer::Alive) {
            warn(&format!(
                "{} is still being written, and is left alone",
                live.display()
            ));
        }
    }
    if traces.is_empty() {
        console::print(|out, _| writeln!(out, "Nothing to recover: no ring file is left."))?;
    }
    Ok(traces)
}

fn is_output_folder(path: &Path) -> bool {
    let rest = (path.file_name()).and_then(|name| name.to_str()?.strip_prefix(STEM));
    rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(".old")) && path.is_dir()
}

pub fn warn_of_damage(recovered: &Recovered) {
    if let Some((damage, kept)) = &recovered.damage {
        warn(&format!(
            "the ring file is damaged: {damage}; what could be read is saved, and the file is kept as {}",
            kept.display()
        ));
    }
}

fn report(trace: &Path, recovered: Recovered) -> Result<(), Failure> {
    warn_of_damage(&recovered);
    let (trace, added) = (trace.to_string_lossy(), counted(recovered.added, "record"));
    console::print(|out, _| {
        writeln!(
            out,
            "{}: recovered {added}, for {} in all",
            escape(&trace),
            count(recovered.total)
        )
    })
}
