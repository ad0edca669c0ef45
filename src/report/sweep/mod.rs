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
use crate::sweep::Outcome;
use crate::trace::Resource;

/// What the samples of a trace measure. A model has none.
#[derive(Clone, Copy)]
pub struct Units<'a> {
    pub is_timed: bool,
    /// `None` for durations.
    pub resource: Option<&'a Resource>,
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
    lines
}
