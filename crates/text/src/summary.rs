//! A summary as text.

use std::io::{self, Write};

use crate::health;
use crate::part;
use crate::site::describe;
use crate::table::{Style, Table, Tone};
use scopestats_analysis::{PeakRow, Rows, Spread, Summary, TimingRow, UsageRow, View, fullness};
use scopestats_model::units::{amount, count, duration, usage};
use scopestats_model::{Phase, present};

/// A resource this near its capacity is highlighted.
const TIGHT_SHARE: f64 = 0.9;
/// Deeper rows of the call tree give their depth as a number.
const MAX_INDENT: u32 = 20;

pub fn write_summary(out: &mut dyn Write, summary: &Summary<'_>, style: Style) -> io::Result<()> {
    health::write(out, &summary.status, style)?;
    if let Some(chosen) = summary.status.part {
        style.note(out, Tone::Warning, &part::caveat(chosen))?;
    }
    crate::triggers::write_triggers(out, summary, style)?;
    let mut printer = Printer {
        out,
        summary,
        style,
    };
    printer.peaks()?;
    crate::pools::write(printer.out, summary, style)?;
    printer.timings("Scopes", &summary.scopes, summary.scopes_cut)?;
    printer.timings("Spans", &summary.spans, summary.spans_cut)?;
    printer.outlasting()?;
    if let Some(reason) = &summary.views["timing"].reason {
        printer.remark(&format!("timing is unavailable: {reason}"))?;
    }
    printer.counters()?;
    let mut named = summary
        .views
        .iter()
        .filter(|(name, _)| !["timing", "capacity"].contains(&&name[..]));
    named.try_for_each(|(name, view)| {
        style.heading(printer.out, &format!("View {name}"))?;
        printer.view(view)
    })
}

/// One of the summary's views alone.
pub fn write_view(
    out: &mut dyn Write,
    summary: &Summary<'_>,
    view: &View<'_>,
    style: Style,
) -> io::Result<()> {
    Printer {
        out,
        summary,
        style,
    }
    .view(view)
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    summary: &'a Summary<'a>,
    style: Style,
}

impl<'a> Printer<'a> {
    fn remark(&mut self, text: &str) -> io::Result<()> {
        self.style.note(self.out, Tone::Faint, text)
    }

    fn run(&self, index: usize) -> &'a str {
        &self.summary.status.runs[index].label
    }

    /// Adds the columns that compare runs.
    fn with_spread<'r, R>(
        &self,
        table: Table<'r, R>,
        spread: impl Fn(&R) -> Option<&Spread>,
        show: impl Fn(&R, u64) -> String,
    ) -> Table<'r, R> {
        table
            .number("run min", |row| Some(show(row, spread(row)?.min)))
            .number("run mean", |row| {
                Some(show(row, spread(row)?.mean.round() as u64))
            })
            .number("run max", |row| Some(show(row, spread(row)?.max)))
            .text("worst", |row| Some(self.run(spread(row)?.worst_run)))
    }

    fn peaks(&mut self) -> io::Result<()> {
        let peaks = &self.summary.peaks;
        if peaks.is_empty() {
            return Ok(());
        }
        let bound = |row: &PeakRow| if row.is_lower_bound { "≥" } else { "" };
        let scoped = |row: &PeakRow, peak: u64| format!("{}{}", bound(row), amount(peak, row.unit));
        let table = Table::of(peaks)
            .text("resource", |row| Some(row.resource))
            .number("ring", |row| row.ring.map(|ring| ring.to_string()))
            .number("peak", |row| Some(amount(row.observed.peak, row.unit)))
            .number("capacity", |row| Some(amount(row.capacity?, row.unit)))
            .number("share", |row| {
                let capacity = row.capacity.filter(|&it| it > 0)?;
                Some(usage(row.observed.peak, capacity, row.reserved))
            })
            .text("scope", |row| Some(describe(row.observed.site)))
            .number("task", |row| {
                (row.observed.phase == Phase::Task).then(|| row.observed.task_id.to_string())
            })
            .number("high water", |row| {
                Some(scoped(row, row.scope_high_water.as_ref()?.peak))
            })
            .number("max at scope end", |row| {
                Some(amount(row.real_occupancy.as_ref()?.peak, row.unit))
            })
            .number("scope alloc", |row| {
                Some(scoped(row, row.scope_alloc.as_ref()?.peak))
            });
        let table = self.with_spread(
            table,
            |row| row.ranks.as_ref(),
            |row, it| amount(it, row.unit),
        );
        self.style.heading(self.out, "Peaks")?;
        let fullness = |row: &PeakRow| fullness(row.observed.peak, row.capacity, row.reserved);
        table.write_toned(self.out, self.style, |row| tone_of_share(fullness(row)))?;
        if peaks.iter().any(|row| row.is_lower_bound) {
            self.remark(
                "≥ marks lower bounds: this trace's offsets hide a second wrap in one scope",
            )?;
        }
        match &self.summary.views["capacity"].reason {
            Some(reason) => self.remark(&format!("capacities are unavailable: {reason}")),
            None => Ok(()),
        }
    }

    fn timings(&mut self, title: &str, rows: &[TimingRow<'_>], cut: usize) -> io::Result<()> {
        if rows.is_empty() {
            return Ok(());
        }
        self.style.heading(self.out, title)?;
        self.timing_table(rows)?;
        self.style.more(self.out, cut)
    }

    fn timing_table(&mut self, rows: &[TimingRow<'_>]) -> io::Result<()> {
        let rows: Vec<_> = rows.iter().flat_map(TimingRow::shown).collect();
        let table = Table::of(&rows)
            .text("name", |row| row.name)
            .text("run", |row| Some(self.run(row.run?)))
            .text("site", |row| {
                let top = row.name.is_none().then(|| row.source.title().to_owned());
                row.source.source().or(top)
            })
            .number("count", |row| Some(count(row.count)))
            .number("total", |row| Some(duration(row.times?.total_ns)))
            .number("self", |row| row.times?.self_ns.map(duration))
            .number("mean", |row| Some(duration(row.times?.mean_ns)))
            .number("min", |row| Some(duration(row.times?.min_ns)))
            .number("p50", |row| Some(duration(row.times?.p50_ns)))
            .number("p90", |row| Some(duration(row.times?.p90_ns)))
            .number("p99", |row| Some(duration(row.times?.p99_ns)))
            .number("max", |row| Some(duration(row.times?.max_ns)));
        self.with_spread(table, |row| row.ranks.as_deref(), |_, ns| duration(ns))
            .text("tag of max", |row| row.slowest.first()?.tag.as_deref())
            .write(self.out, self.style)
    }

    fn outlasting(&mut self) -> io::Result<()> {
        let rows = &self.summary.outlasting;
        if rows.is_empty() {
            return Ok(());
        }
        self.style.heading(self.out, part::OUTLASTING)?;
        Table::of(rows)
            .text("scope or span", |row| Some(describe(row.site)))
            .number("count", |row| Some(count(row.count)))
            .number("max", |row| Some(duration(row.max_ns)))
            .write(self.out, self.style)
    }

    fn counters(&mut self) -> io::Result<()> {
        let Summary {
            counters,
            counter_ranks,
            counter_exports,
            ..
        } = self.summary;
        let mut rows = Vec::new();
        for (name, &value) in counters {
            match counter_exports.get(name) {
                Some(values) => {
                    let own =
                        |(run, value): (_, &Option<_>)| Some((name, (*value)?, None, Some(run)));
                    rows.extend(values.iter().enumerate().filter_map(own));
                }
                None => rows.push((name, value, counter_ranks.get(name), None)),
            }
        }
        if rows.is_empty() {
            return Ok(());
        }
        let table = Table::of(&rows)
            .text("name", |row| Some(row.0))
            .text("run", |row| Some(self.run(row.3?)))
            .number("value", |row| Some(count(row.1)));
        self.style.heading(self.out, "Counters")?;
        self.with_spread(table, |row| row.2, |_, value| count(value))
            .write(self.out, self.style)
    }

    fn view(&mut self, view: &View<'_>) -> io::Result<()> {
        match &view.rows {
            None => self.remark(&format!(
                "unavailable: {}",
                view.reason.as_deref().unwrap_or("")
            ))?,
            Some(Rows::Prefix(rows)) => self.timing_table(rows)?,
            Some(Rows::Task(rows)) => self.usage("tasks", rows)?,
            Some(Rows::Memory(rows)) => self.usage("scopes", rows)?,
            Some(Rows::Slowest(rows)) => Table::of(rows)
                .text("scope", |row| Some(describe(row.site)))
                .number("took", |row| Some(duration(row.scope.dur)))
                .number("began at", |row| present(row.scope.ts).map(duration))
                .text("run", |row| Some(self.run(row.scope.run? as usize)))
                .number("tid", |row| {
                    (row.scope.tid != 0).then(|| row.scope.tid.to_string())
                })
                .text("tag", |row| row.scope.tag.as_deref())
                .write(self.out, self.style)?,
            Some(Rows::Tree(rows)) => Table::of(rows)
                .text("scope", |row| Some(indent(row.depth) + &describe(row.site)))
                .number("count", |row| Some(count(row.count)))
                .number("total", |row| row.total_ns.map(duration))
                .number("self", |row| row.self_ns.map(duration))
                .write(self.out, self.style)?,
            Some(Rows::Thread(rows) | Rows::Rank(rows)) => Table::of(rows)
                .text("run", |row| {
                    Some(self.run(row.run.or(row.rank.map(|_| 0))?))
                })
                .number("tid", |row| row.tid.map(|tid| tid.to_string()))
                .text("thread", |row| row.thread)
                .number("scopes", |row| Some(count(row.scopes)))
                .number("tasks", |row| Some(count(row.tasks)))
                .number("busy", |row| row.busy_ns.map(duration))
                .write(self.out, self.style)?,
        }
        self.style.more(self.out, view.cut)?;
        view.note.as_ref().map_or(Ok(()), |note| self.remark(note))
    }

    fn usage(&mut self, counted: &str, rows: &[UsageRow<'_>]) -> io::Result<()> {
        Table::of(rows)
            .text("resource", |row| Some(row.allocated.as_ref()?.resource))
            .text("scope", |row| Some(describe(row.site)))
            .number(counted, |row| Some(count(row.count)))
            .number("allocated", |row| {
                row.allocated.as_ref().map(|it| amount(it.total, it.unit))
            })
            .number("largest", |row| {
                row.allocated.as_ref().map(|it| amount(it.largest, it.unit))
            })
            .number("by task", |row| {
                Some(row.allocated.as_ref()?.task_id?.to_string())
            })
            .write(self.out, self.style)
    }
}

pub(crate) fn tone_of_share(share: Option<f64>) -> Tone {
    match share {
        Some(1.0..) => Tone::Bad,
        Some(TIGHT_SHARE..) => Tone::Warning,
        _ => Tone::Plain,
    }
}

fn indent(depth: u32) -> String {
    let spaces = "  ".repeat(depth.min(MAX_INDENT) as usize);
    if depth > MAX_INDENT {
        format!("{spaces}[{depth}] ")
    } else {
        spaces
    }
}
