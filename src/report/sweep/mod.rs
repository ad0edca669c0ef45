//! A sweep's outcome for people: as tables, and as a figure that a picture or a page draws.

mod contours;
mod figure;
mod heatmap;
mod picture;
mod rows;
mod tables;

pub use figure::Figure;
pub use picture::draw;
pub use tables::write_sweep;

use super::table::Tone;
use super::units::counted;
use crate::sweep::{Outcome, Scale};
use crate::trace::Resource;

/// What the samples of a trace measure. A model has none.
#[derive(Clone, Copy)]
pub struct Units<'a> {
    pub is_timed: bool,
    /// `None` for durations.
    pub resource: Option<&'a Resource>,
}

/// Whether most samples are so small beside their even bins that their quantiles say little, as
/// when a few durations are far longer than the rest.
pub fn is_squeezed(outcome: &Outcome) -> bool {
    /// From this bin on, a lower edge is within an eighth of its samples.
    const FIRST_TELLING: i128 = 8;
    let histograms = outcome.series.iter().flat_map(|series| &series.frames);
    let wide = histograms.filter(|it| matches!(it.scale, Scale::Linear { shift: 1.. }));
    let low = wide.flat_map(|it| it.bins.iter().zip(it.first..FIRST_TELLING));
    2 * low.map(|(count, _)| count).sum::<u64>() > outcome.runs
}

/// What ran, where and why.
fn preamble(outcome: &Outcome, units: Option<Units>) -> Vec<(Tone, String)> {
    let (backend, reason) = (&outcome.choice.backend, &outcome.choice.reason);
    let size = counted(outcome.runs, if units.is_some() { "sample" } else { "run" });
    let each = outcome.surface.as_ref().map_or("", |_| " in each cell");
    let mut lines = vec![(
        Tone::Plain,
        format!("{size}{each}. Back end: {backend} ({reason})."),
    )];
    if let Some(deadlocked @ 1..) = outcome.deadlocked {
        let runs = counted(deadlocked, "run");
        let line = format!("{runs} deadlocked before the last frame.");
        lines.push((Tone::Warning, line));
    }
    if units.is_some() && is_squeezed(outcome) {
        let line = "Most samples share the lowest few bins; --log tells them apart.";
        lines.push((Tone::Warning, line.to_owned()));
    }
    lines
}
