//! What is said of a run that has left records out on purpose.

use super::units::{count, counted};
use scopestats_model::Run;

/// `None` unless the trace has only a selection of the run's records.
pub fn selection_note(run: &Run) -> Option<String> {
    let meta = run.meta.as_ref().filter(|it| it.is_selection())?;
    let causes = Vec::from_iter(meta.left_out().map(|(reason, records)| {
        let cause = match reason {
            "flight" => "flight mode".to_owned(),
            flag => format!("--scope-stats-{}", flag.replace('_', "-")),
        };
        format!("{cause} left out {}", count(records))
    }));
    let total = counted(run.number("total").unwrap_or(0), "record");
    Some(match causes.is_empty() {
        true => "flight mode keeps only a selection of records".to_owned(),
        false => format!(
            "the trace has a selection of {total}, as {}",
            causes.join(" and ")
        ),
    })
}
