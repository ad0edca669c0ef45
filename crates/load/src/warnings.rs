//! What is said of the records that a reading lacks or repeats.

use std::collections::HashMap;

use scopestats_analysis::{Job, selection_note};
use scopestats_console::warn;
use scopestats_model::units::counted;
use scopestats_model::{Meta, MissingRanks, Run, Writer};

pub fn warn_of_repeats(job: &Job) {
    let mut seen = HashMap::new();
    for run in job.members.iter().map(|member| &member.run) {
        let process = run.meta.as_ref().and_then(Meta::process);
        if let Some(first) = process.and_then(|process| seen.insert(process, &run.source)) {
            let source = &run.source;
            warn(&format!(
                "{source}: this run is in {first} too, and is counted twice"
            ));
        }
    }
}

pub fn warn_of_missing_ranks<'a>(runs: impl IntoIterator<Item = &'a Run>) {
    if let Some(missing) = MissingRanks::among(runs) {
        warn(&format!(
            "{missing}; peaks and sizes hold only for the ranks that were read"
        ));
    }
}

pub fn warn_of_losses(run: &Run) {
    if run.writer == Writer::Died && run.flag("complete") != Some(true) {
        let source = &run.source;
        warn(&format!(
            "a process died, and may have left records in its rings; run `scopestats recover {source}` to add them"
        ));
    }
    for damage in &run.damage {
        warn(&format!(
            "{}: line {} {}; skipped",
            run.source, damage.line, damage.reason
        ));
    }
    let unlocated = run.skipped_lines - run.damage.len() as u64;
    if unlocated > 0 {
        warn(&format!(
            "{}: {} skipped",
            run.source,
            counted(unlocated, "more line")
        ));
    }
    if let Some((line, phase)) = &run.first_unknown_phase {
        warn(&format!(
            "{}: {} of an unknown phase skipped; the first is \"{phase}\" on line {line}",
            run.source,
            counted(run.unknown_phase_records, "record")
        ));
    }
    if run.has_unknown_counts() {
        warn(&format!(
            "{}: line 1 has no final counts, so records may be missing",
            run.source
        ));
    }
    if let Some(problem) = (run.requests.iter()).find_map(|it| it.schedule.problem.as_ref()) {
        warn(&format!("{problem}; ignored"));
    }
    if run.truncated {
        warn(&format!(
            "{}: the compressed stream is cut short or damaged; read up to there",
            run.source
        ));
    }
}

pub fn warn_of_selection(run: &Run) {
    if let Some(note) = selection_note(run) {
        warn(&format!("{}: {note}", run.source));
    }
}

/// For a result that has no place of its own for the run's health.
pub fn warn_of_missing_samples(run: &Run) {
    warn_of_losses(run);
    warn_of_selection(run);
    if let Some(dropped @ 1..) = run.number("dropped") {
        let records = counted(dropped, "dropped record");
        warn(&format!("{}: it lacks {records}", run.source));
    }
}
