//! The table of a flight recording's triggers.

use std::io::{self, Write};

use crate::table::{Style, Table, Tone};
use scopestats_analysis::Summary;
use scopestats_model::units::{count, duration};

/// The text shows so many of the latest triggers.
const MOST_TRIGGER_ROWS: usize = 20;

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
