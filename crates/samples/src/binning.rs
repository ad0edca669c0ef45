//! Bins samples a batch at a time. All frames share one window, which a probe guesses. If a sample
//! escapes it, one pass over all of them settles it, and what is counted is folded into that.

use crate::counts::{Layout, Totals};
use crate::input::Samples;
use crate::{cpu, gpu};
use scopestats_compute::backend::Backend;
use scopestats_compute::outcome::Series;
use scopestats_compute::{Options, Outcome, Watcher};
use scopestats_model::error::Result;

const FIRST_BATCH: usize = 1 << 16;
/// Few enough for a prompt cancel, for 32-bit counts, and for any device's buffers.
const LARGEST_BATCH: usize = 1 << 24;

/// `dt` is the time from one frame to the next.
pub fn bin(
    name: &str,
    samples: Samples,
    dt: f64,
    options: &Options,
    watcher: &mut dyn Watcher,
) -> Result<Outcome> {
    // Copying a sample to a GPU takes longer than binning it, so `auto` has nothing to gain.
    let mut backend = Backend::choose(options, 0.0)?;
    let settled = || Layout::of(cpu::bounds(samples, options.threads), options);
    let mut totals = Totals::zeros(match backend.device {
        // The shader trusts its window.
        Some(_) => settled()?,
        None => Layout::of(cpu::probe(samples), options)?,
    });
    let series = Series {
        name: name.to_owned(),
        fraction_bits: 0,
        frames: Vec::new(),
    };
    let mut outcome = Outcome::new(backend.choice.clone(), dt, vec![series]);
    let (mut done, all) = (0, samples.values.len());
    while done < all && watcher.should_go_on(done as f64 / all as f64) {
        let layout = totals.layout;
        let length = if watcher.wants_frames() {
            (3 * done)
                .max(layout.cells())
                .clamp(FIRST_BATCH, LARGEST_BATCH)
        } else {
            LARGEST_BATCH
        };
        let span = done..all.min(done + (length as u64).min(options.tile) as usize);
        let batch = samples.part(span.clone());
        let parts = backend.attempt(|device| match device {
            Some(device) => Ok(Some(vec![gpu::count(device, batch, layout)?])),
            None => Ok(cpu::count(batch, layout, options.threads)),
        })?;
        let Some(parts) = parts else {
            totals.widen(settled()?);
            continue;
        };
        parts.into_iter().for_each(|part| totals.add(part));
        done = span.end;
        if watcher.wants_frames() {
            outcome.series[0].frames = totals.histograms();
            for frame in outcome.frames(0) {
                watcher.frame(frame, done as u64, done as f64 / all as f64);
            }
        }
    }
    outcome.series[0].frames = totals.histograms();
    outcome.choice = backend.choice;
    (outcome.trials, outcome.complete) = (done as u64, done == all);
    Ok(outcome)
}

#[cfg(test)]
mod tests {
    use scopestats_compute::Unwatched;

    use super::*;

    /// The probe skips the stray's place, and a batch is counted before it is met.
    #[test]
    fn a_sample_that_escapes_the_probe_is_binned_as_if_it_had_been_seen() {
        const LATE: usize = 100_000;
        for (base, frame, stray) in [
            (5000, 0, 0),
            (5000, 1, 5701),
            (5000, 9, 5000),
            (5000, 2, u64::MAX),
            (u64::MAX - 700, 2, 3),
        ] {
            let mut frames: Vec<_> = (0..110_000).map(|it| it % 4).collect();
            let mut values: Vec<_> = (0..110_000).map(|it| base + it % 701).collect();
            (frames[LATE], values[LATE]) = (frame, stray);
            for log in [false, true] {
                let options = Options {
                    log,
                    tile: 60_000,
                    ..Options::default()
                };
                let samples = Samples {
                    frames: &frames,
                    values: &values,
                };
                let guess = cpu::probe(samples);
                assert_eq!(
                    (guess.least, guess.most, guess.last_frame),
                    (base, base + 700, 3)
                );

                let mut expected =
                    Totals::zeros(Layout::of(cpu::bounds(samples, 1), &options).unwrap());
                let layout = expected.layout;
                for (&frame, &value) in frames.iter().zip(&values) {
                    let bin = (layout.scale.key(value) - layout.first_key) as usize;
                    expected.bins[frame as usize * layout.bins + bin] += 1;
                    expected.sums[frame as usize] += u128::from(value);
                }
                let outcome = bin("", samples, 1.0, &options, &mut Unwatched).unwrap();
                assert!(outcome.series[0].frames == expected.histograms());
            }
        }
    }
}
