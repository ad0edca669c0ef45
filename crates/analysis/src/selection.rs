//! What is said of a run that has left records out on purpose.

use scopestats_model::Run;
use scopestats_model::units::{count, counted, duration};

/// `None` unless the trace has only a selection of the run's records.
pub fn selection_note(run: &Run) -> Option<String> {
    let meta = run.meta.as_ref().filter(|it| it.is_selection())?;
    let causes = Vec::from_iter(meta.left_out().map(|(reason, records)| {
        let cause = match reason {
            "flight" => "flight mode".to_owned(),
            flag => format!("--scope-stats-{}", flag.replace('_', "-")),
        };
        let kept_from = run.kept_from_ns().filter(|_| reason == "max_size");
        let span =
            kept_from.map(|ns| format!(", all from before {} after the start", duration(ns)));
        format!(
            "{cause} left out {}{}",
            count(records),
            span.unwrap_or_default()
        )
    }));
    let total = counted(run.number("total").unwrap_or(0), "record");
    Some(match causes.is_empty() {
        true => "flight mode keeps only a selection of records".to_owned(),
        false => format!(
            "the trace has only a selection of the {total}, as {}",
            causes.join(" and ")
        ),
    })
}
