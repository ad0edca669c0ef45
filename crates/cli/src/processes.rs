//! From a RUN argument to the processes that are recording it.

use std::path::Path;

use crate::Failure;
use scopestats_model::Writer;
use scopestats_reader as reader;
use scopestats_recorder::collect::control::{LiveRun, Unanswered};
use scopestats_recorder::collect::writer_of;

/// Each with the name of its trace. Of a job's processes, those that have ended are left out.
pub fn runs(run: &Path) -> Result<Vec<(String, LiveRun)>, Failure> {
    let (mut runs, mut has_died) = (Vec::new(), false);
    for input in reader::find(run)?.inputs {
        let trace = input
            .path()
            .ok_or("a live run is reached through its files, and not on standard input")?;
        match LiveRun::open(trace) {
            Ok(live) => runs.push((input.name, live)),
            Err(Unanswered::Ended) => has_died |= writer_of(trace) == Writer::Died,
            Err(error) => return Err(format!("{}: {error}", input.name).into()),
        }
    }
    match (runs.is_empty(), has_died) {
        (false, _) => Ok(runs),
        (true, true) => Err(format!(
            "{}: its process has died; `scopestats recover` finishes the trace",
            run.display()
        )
        .into()),
        (true, false) => Err(format!(
            "{}: its run has ended; `scopestats summary` reads it",
            run.display()
        )
        .into()),
    }
}
