//! A sweep's histograms as tables of quantiles.

use std::io::{self, Write};

use super::notes::preamble;
use super::statistics::{Measured, Statistics, name_of, time_of};
use scopestats_compute::outcome::Surface;
use scopestats_compute::{Frame, Outcome};
use scopestats_model::units::{count, number};
use scopestats_samples::QUANTILES;
use scopestats_text::table::{Style, Table, Tone};

/// Tables show the first and last frame or cell, and this many steps between them.
const STEPS: usize = 10;

/// `measured` is `None` for a model.
pub fn write_sweep(
    out: &mut dyn Write,
    outcome: &Outcome,
    measured: Option<Measured>,
    style: Style,
) -> io::Result<()> {
    for (tone, line) in preamble(outcome, measured) {
        writeln!(out, "{}", style.paint(tone, &line))?;
    }
    for (metric, series) in outcome.series.iter().enumerate() {
        style.heading(out, name_of(series, measured))?;
        let frames: Vec<_> = outcome.frames(metric).collect();
        write_frames(out, &frames, measured, style)?;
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

/// Which of so many frames a table has.
pub(super) fn shown_frames(frames: usize) -> Vec<usize> {
    spread(frames, STEPS)
}

fn write_frames(
    out: &mut dyn Write,
    all: &[Frame],
    measured: Option<Measured>,
    style: Style,
) -> io::Result<()> {
    let row = |index: usize| (&all[index], Statistics::of(&all[index], measured));
    let rows: Vec<_> = shown_frames(all.len()).into_iter().map(row).collect();
    let mut table = Table::of(&rows)
        .number("frame", |(frame, _)| Some(count(frame.index as u64)))
        .number("time", |(frame, _)| time_of(frame, measured))
        .number("samples", |(_, it)| Some(count(it.count)))
        .number("mean", |(_, it)| Some(it.mean.clone()));
    for (index, (title, _)) in QUANTILES.iter().enumerate() {
        table = table.number(title, |(_, it)| Some(it.quantiles[index].1.clone()));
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
    if measured.is_none() && rows.iter().any(|(frame, _)| is_rounded(frame)) {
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
