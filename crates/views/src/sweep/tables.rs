//! A sweep's histograms as tables of quantiles.

use std::io::{self, Write};

use super::notes::{Units, preamble};
use scopestats_analysis::text::table::{Style, Table, Tone};
use scopestats_analysis::text::units::{amount, count, duration, number};
use scopestats_compute::outcome::Surface;
use scopestats_compute::{Frame, Outcome};

/// Tables show the first and last frame or cell, and this many steps between them.
const STEPS: usize = 10;
const QUANTILES: [(&str, f64); 8] = [
    ("min", 0.0),
    ("p5", 0.05),
    ("p25", 0.25),
    ("p50", 0.5),
    ("p75", 0.75),
    ("p95", 0.95),
    ("p99", 0.99),
    ("max", 1.0),
];

/// `units` is `None` for a model.
pub fn write_sweep(
    out: &mut dyn Write,
    outcome: &Outcome,
    units: Option<Units>,
    style: Style,
) -> io::Result<()> {
    for (tone, line) in preamble(outcome, units) {
        writeln!(out, "{}", style.paint(tone, &line))?;
    }
    for (metric, series) in outcome.series.iter().enumerate() {
        style.heading(out, &series.name)?;
        let frames: Vec<_> = outcome.frames(metric).collect();
        write_frames(out, &frames, units, style)?;
    }
    (outcome.surface.as_ref()).map_or(Ok(()), |surface| write_surface(out, surface, style))
}

/// Evenly spaced indices below `length`.
fn spread(length: usize, steps: usize) -> Vec<usize> {
    let index = |step: usize| (step * length / steps).min(length.saturating_sub(1));
    let mut indices: Vec<_> = (0..=steps).map(index).collect();
    indices.dedup();
    indices.truncate(length);
    indices
}

fn write_frames(
    out: &mut dyn Write,
    all: &[Frame],
    units: Option<Units>,
    style: Style,
) -> io::Result<()> {
    let value = |value: f64| match units.map(|units| units.resource) {
        None => number(value),
        Some(None) => duration(value.round() as u64),
        Some(Some(resource)) => amount(value.round() as u64, resource.unit.as_deref()),
    };
    let time = |frame: &Frame| match units {
        None => Some(number(frame.time)),
        Some(units) => (units.is_timed).then(|| duration((frame.time * 1e9).round() as u64)),
    };
    let rows: Vec<_> = spread(all.len(), STEPS).iter().map(|&it| all[it]).collect();
    let mut table = Table::of(&rows)
        .number("frame", |frame| Some(count(frame.index as u64)))
        .number("time", time)
        .number("samples", |frame| Some(count(frame.histogram.count())))
        .number("mean", |frame| Some(value(frame.mean())));
    for (title, fraction) in QUANTILES {
        table = table.number(title, |frame| Some(value(frame.quantile(fraction))));
    }
    table.write(out, style)?;
    if rows.len() < all.len() {
        let (shown, frames) = (rows.len(), count(all.len() as u64));
        let note = format!("{shown} of {frames} frames; --json has all");
        style.note(out, Tone::Faint, &note)?;
    }
    let is_rounded = |frame: &Frame| {
        let (histogram, bins) = (frame.histogram, frame.histogram.bins.len());
        histogram.edge(bins) - histogram.edge(0) > bins as i128
    };
    if rows.iter().any(is_rounded) {
        style.note(out, Tone::Faint, "min to max are the lower edges of bins")?;
    }
    Ok(())
}

fn write_surface(out: &mut dyn Write, surface: &Surface, style: Style) -> io::Result<()> {
    let (x, y, means) = (&surface.x, &surface.y, &surface.means);
    let (metric, across, down) = (&surface.metric, &x.parameter, &y.parameter);
    let heading = format!("The final mean of {metric}, with {across} across");
    style.heading(out, &heading)?;
    let shown = spread(means.len(), 8);
    let mut table = Table::of(&shown).number(down, |&row| Some(number(y.values[row])));
    for &column in &shown {
        table = table.number(&number(x.values[column]), |&row| {
            means[row][column].map(number)
        });
    }
    table.write(out, style)
}
