//! What is said of a run that has left records out on purpose.

use std::io::{self, Write};

use super::table::{Style, Table, Tone};
use super::units::{count, counted, duration};
use crate::summary::Summary;
use scopestats_model::Run;

/// The text shows so many of the latest triggers.
const MOST_TRIGGER_ROWS: usize = 20;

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

pub fn write_triggers(out: &mut dyn Write, summary: &Summary<'_>, style: Style) -> io::Result<()> {
    let Some(triggers) = &summary.triggers else {
        return Ok(());
    };
    style.heading(out, "Triggers")?;
    let rows = &triggers.rows[triggers.rows.len().saturating_sub(MOST_TRIGGER_ROWS)..];
    if rows.is_empty() {
        return style.note(out, Tone::Faint, "none");
    }
    Table::of(rows)
        .text("run", |row| Some(&summary.status.runs[row.run?].label[..]))
        .number("at", |row| row.trigger.ts.map(duration))
        .number("took", |row| row.trigger.dur.map(duration))
        .text("reason", |row| Some(&row.trigger.reason[..]))
        .write(out, style)?;
    let counts = [
        (triggers.fired.saturating_sub(rows.len() as u64), "earlier"),
        (triggers.suppressed, "more held back by the rate limit"),
    ];
    (counts.into_iter().filter(|it| it.0 > 0)).try_for_each(|(number, what)| {
        style.note(out, Tone::Faint, &format!("and {} {what}", count(number)))
    })
}
