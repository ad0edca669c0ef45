//! A comparison of two runs as text.

use std::io::{self, Write};

use crate::health::verdict;
use crate::pool_notes::{exact, instance};
use crate::site::describe;
use crate::table::{Style, Table, Tone};
use scopestats_analysis::pools::PoolChange;
use scopestats_analysis::{Change, Diff, FailedShare, Status, TimingChange};
use scopestats_model::units::{amount, count, duration};

/// `+12.5%`, or a word where there is no percentage.
pub fn percent(change: &Change) -> Option<String> {
    Some(match (change.old, change.new, change.percent) {
        (None, None, _) => return None,
        _ if change.is_of_both && !change.is_comparable() => return None,
        (None, ..) => "new".to_owned(),
        (_, None, _) => "gone".to_owned(),
        (old, new, _) if old == new => "same".to_owned(),
        (.., None) => "from 0".to_owned(),
        (.., Some(percent)) => format!("{percent:+.1}%"),
    })
}

/// `0.00% to 2.50%`.
pub fn shares(share: &FailedShare) -> String {
    // With enough digits that one failure in a long run does not read as none.
    let show = |share: f64| match share * 100.0 {
        small if small > 0.0 && small < 0.01 => format!("{small:.5}%"),
        percent => format!("{percent:.2}%"),
    };
    format!("{} to {}", show(share.old), show(share.new))
}

/// Adds the old figure, the new one and the change.
fn compared<'a, R>(
    table: Table<'a, R>,
    title: &str,
    change: impl Fn(&R) -> Change,
    show: impl Fn(&R, u64) -> String,
) -> Table<'a, R> {
    table
        .number(&format!("old {title}"), |row| {
            Some(show(row, change(row).old?))
        })
        .number(&format!("new {title}"), |row| {
            Some(show(row, change(row).new?))
        })
        .number("change", |row| percent(&change(row)))
}

pub fn write_diff(
    out: &mut dyn Write,
    diff: &Diff<'_>,
    statuses: [&Status<'_>; 2],
    limit: usize,
    style: Style,
) -> io::Result<()> {
    let [old, new] = statuses
        .map(verdict)
        .map(|(tone, text)| style.paint(tone, text));
    let title = style.paint(Tone::Strong, "Health:");
    writeln!(out, "{title} old {old}, new {new}")?;
    if let Some(share) = &diff.failed_share {
        let title = style.paint(Tone::Strong, "Failed or cancelled:");
        writeln!(out, "{title} from {}", shares(share))?;
    }
    if !diff.peaks.is_empty() {
        let table = Table::of(&diff.peaks)
            .text("resource", |row| Some(row.resource))
            .number("ring", |row| row.ring.map(|ring| ring.to_string()));
        style.heading(out, "Peaks")?;
        compared(
            table,
            "peak",
            |row| row.observed,
            |row, peak| amount(peak, row.unit),
        )
        .number("high water", |row| percent(&row.scope_high_water))
        .number("scope alloc", |row| percent(&row.scope_alloc))
        .number("capacity", |row| percent(&row.capacity))
        .write(out, style)?;
    }
    (diff.pools.iter()).try_for_each(|pool| write_pool(out, pool, limit, style))?;
    for (title, rows) in [("Scopes", &diff.scopes), ("Spans", &diff.spans)] {
        if !rows.is_empty() {
            style.heading(out, title)?;
            write_timings(out, &rows[..rows.len().min(limit)], style)?;
            style.more(out, rows.len().saturating_sub(limit))?;
        }
    }
    let counters: Vec<_> = diff.counters.iter().collect();
    if !counters.is_empty() {
        let table = Table::of(&counters).text("name", |row| Some(row.0));
        style.heading(out, "Counters")?;
        compared(table, "value", |row| *row.1, |_, value| count(value)).write(out, style)?;
    }
    Ok(())
}

fn write_pool(
    out: &mut dyn Write,
    pool: &PoolChange<'_>,
    limit: usize,
    style: Style,
) -> io::Result<()> {
    let size = |number| exact(number, pool.unit);
    let figures: [(_, _, &dyn Fn(u64) -> String); _] = [
        ("capacity", pool.capacity, &size),
        ("peak", pool.peak, &size),
        ("held at the end", pool.live_size, &size),
        ("blocks held at the end", pool.live_count, &count),
        ("failures", pool.failures, &count),
        ("wrong calls", pool.misuse, &count),
        ("time waited", pool.waited_ns, &duration),
    ];
    let is_any = |it: &Change| it.old.max(it.new) > Some(0);
    let figures = Vec::from_iter(figures.into_iter().filter(|it| is_any(&it.1)));
    style.heading(out, &format!("Pool {}", instance(pool.resource, pool.ring)))?;
    Table::of(&figures)
        .text("figure", |row| Some(row.0))
        .number("old", |row| row.1.old.map(row.2))
        .number("new", |row| row.1.new.map(row.2))
        .number("change", |row| percent(&row.1))
        .write(out, style)?;
    if let Some(reason) = &pool.incomplete {
        style.note(
            out,
            Tone::Warning,
            &format!("these may be too low: {reason}"),
        )?;
    }
    if pool.holders.is_empty() {
        return Ok(());
    }
    writeln!(out)?;
    let shown = &pool.holders[..pool.holders.len().min(limit)];
    let table = Table::of(shown).text("holder", |row| Some(describe(row.site)));
    let table = compared(table, "at peak", |row| row.at_peak, |_, it| size(it));
    compared(table, "at end", |row| row.live, |_, it| size(it)).write(out, style)?;
    style.more(out, pool.holders.len() - shown.len())
}

fn write_timings(out: &mut dyn Write, rows: &[TimingChange<'_>], style: Style) -> io::Result<()> {
    let table = Table::of(rows).text("scope", |row| Some(describe(row.site)));
    let table = compared(table, "total", |row| row.total_ns, |_, ns| duration(ns))
        .number("mean", |row| percent(&row.mean_ns))
        .number("p99", |row| percent(&row.p99_ns));
    compared(table, "count", |row| row.count, |_, number| count(number))
        .text("moved from", |row| row.old_site)
        .write(out, style)
}
