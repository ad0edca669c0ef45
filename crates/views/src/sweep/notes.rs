//! What a reader must know about a sweep before its numbers: what ran, and any warnings.

use super::statistics::Measured;
use scopestats_compute::{Bias, Outcome, Scale};
use scopestats_model::units::{counted, number};
use scopestats_text::table::Tone;

/// Whether most samples are so small beside their even bins that a picture says little, as
/// when a few durations are far longer than the rest.
pub fn is_squeezed(outcome: &Outcome) -> bool {
    /// From this bin on, a lower edge is within an eighth of its samples.
    const FIRST_TELLING: i128 = 8;
    let histograms = outcome.series.iter().flat_map(|series| &series.frames);
    let wide = histograms.filter(|it| matches!(it.scale, Scale::Linear { shift: 1.. }));
    let low = wide.flat_map(|it| it.bins.iter().zip(it.first..FIRST_TELLING));
    2 * low.map(|(count, _)| count).sum::<u64>() > outcome.trials
}

/// Names the transitions that are too fast for `dt`, and one `dt` that suits them all.
pub fn bias_warnings(outcome: &Outcome) -> Vec<String> {
    const NAMED: usize = 3;
    let Some(dt) = outcome.bias.iter().map(|it| it.dt).reduce(f64::min) else {
        return Vec::new();
    };
    let line = |bias: &Bias| {
        let name = bias.transition.as_ref();
        let name = name.map_or("the transition".to_owned(), |it| format!("{it:?}"));
        format!(
            "The results are biased: rate x dt reaches {} for {name} on line {}.",
            number(bias.rate * outcome.dt),
            bias.line,
        )
    };
    let mut lines: Vec<_> = outcome.bias.iter().take(NAMED).map(line).collect();
    if let more @ 1.. = outcome.bias.len().saturating_sub(NAMED) {
        let more = counted(more as u64, "more transition");
        lines.push(format!("The same goes for {more}; --json has all."));
    }
    lines.push(format!(
        "A transition fires at most once in a frame. Use dt = {dt:?} or less."
    ));
    lines
}

/// What ran, where and why.
pub fn preamble(outcome: &Outcome, measured: Option<Measured>) -> Vec<(Tone, String)> {
    let (backend, reason) = (&outcome.choice.backend, &outcome.choice.reason);
    let size = counted(
        outcome.trials,
        if measured.is_some() { "sample" } else { "run" },
    );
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
    lines.extend((bias_warnings(outcome).into_iter()).map(|line| (Tone::Warning, line)));
    if measured.is_some() && is_squeezed(outcome) {
        let line = "Most samples share the lowest few bins; --log tells them apart.";
        lines.push((Tone::Warning, line.to_owned()));
    }
    lines
}
