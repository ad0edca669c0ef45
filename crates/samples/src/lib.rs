//! The kernel that bins given samples. All frames share one window, which a probe guesses. If a
//! sample escapes it, one pass over all of them settles it, and what is counted is folded into that.

mod cpu;
pub mod field;
mod gpu;

use std::ops::Range;

use scopestats_compute::backend::Backend;
use scopestats_compute::options::MAX_BINS;
use scopestats_compute::outcome::Series;
use scopestats_compute::{Histogram, Options, Outcome, Scale, Watcher, check_memory};
use scopestats_model::error::Result;

const FIRST_BATCH: usize = 1 << 16;
/// Few enough for a prompt cancel, for 32-bit counts, and for any device's buffers.
const LARGEST_BATCH: usize = 1 << 24;

/// Two slices of one length.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub frames: &'a [u32],
    pub values: &'a [u64],
}

impl<'a> Samples<'a> {
    fn part(self, span: Range<usize>) -> Self {
        Self {
            frames: &self.frames[span.clone()],
            values: &self.values[span],
        }
    }

    fn pieces(self, length: usize) -> impl ExactSizeIterator<Item = Self> {
        let pairs = self.frames.chunks(length).zip(self.values.chunks(length));
        pairs.map(|(frames, values)| Self { frames, values })
    }
}

#[derive(Clone, Copy)]
struct Layout {
    frames: usize,
    bins: usize,
    scale: Scale,
    first_key: u64,
}

impl Layout {
    /// The finest scale at which the samples fit. A log scale keeps a bin for each doubling.
    fn of(bounds: cpu::Bounds, options: &Options) -> Result<Self> {
        let (least, most) = (bounds.least.min(bounds.most), bounds.most);
        let fits = |scale: &Scale| scale.key(most) - scale.key(least) < options.bins;
        let scale = if options.log {
            let scales = (1..=MAX_BINS.ilog2())
                .rev()
                .map(|precision| Scale::Log { precision });
            scales
                .into_iter()
                .find(fits)
                .unwrap_or(Scale::Log { precision: 0 })
        } else {
            let mut scales = (0..63).map(|shift| Scale::Linear { shift });
            scales.find(fits).unwrap_or(Scale::Linear { shift: 63 })
        };
        let layout = Self {
            frames: bounds.last_frame as usize + 1,
            bins: (scale.key(most) - scale.key(least)) as usize + 1,
            scale,
            first_key: scale.key(least),
        };
        // The totals, their histograms, and the counts on their way to them.
        let bytes = 24 * layout.cells() + 2 * size_of::<Histogram>() * layout.frames;
        check_memory(bytes as u64, "use fewer frames or bins")?;
        Ok(layout)
    }

    fn cells(self) -> usize {
        self.frames * self.bins
    }
}

/// What some of the samples add up to.
struct Counts {
    /// By frame, then by bin.
    bins: Vec<u32>,
    /// By frame.
    sums: Vec<u128>,
}

impl Counts {
    fn zeros(layout: Layout) -> Self {
        Self {
            bins: vec![0; layout.cells()],
            sums: vec![0; layout.frames],
        }
    }
}

/// The sum of all [`Counts`] so far.
struct Totals {
    layout: Layout,
    bins: Vec<u64>,
    sums: Vec<u128>,
}

impl Totals {
    fn zeros(layout: Layout) -> Self {
        Self {
            layout,
            bins: vec![0; layout.cells()],
            sums: vec![0; layout.frames],
        }
    }

    fn add(&mut self, part: Counts) {
        (self.bins.iter_mut().zip(part.bins)).for_each(|(total, it)| *total += u64::from(it));
        (self.sums.iter_mut().zip(part.sums)).for_each(|(total, it)| *total += it);
    }

    /// `layout` is that of wider bounds, so each of the present bins lies within one of its own.
    fn widen(&mut self, layout: Layout) {
        let old = std::mem::replace(self, Self::zeros(layout));
        self.sums[..old.sums.len()].copy_from_slice(&old.sums);
        for (cell, &count) in old.bins.iter().enumerate().filter(|(_, it)| **it > 0) {
            let (frame, bin) = (cell / old.layout.bins, cell % old.layout.bins);
            let edge = (old.layout.scale).edge(i128::from(old.layout.first_key) + bin as i128);
            let bin = layout.scale.key(edge as u64) - layout.first_key;
            self.bins[frame * layout.bins + bin as usize] += count;
        }
    }

    fn histograms(&self) -> Vec<Histogram> {
        let (scale, first) = (self.layout.scale, self.layout.first_key.into());
        let frames = self.bins.chunks(self.layout.bins).zip(&self.sums);
        (frames.map(|(bins, &sum)| Histogram::trimmed(scale, first, bins, sum as i128))).collect()
    }
}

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
    let mut outcome = Outcome {
        choice: backend.choice.clone(),
        runs: 0,
        complete: false,
        deadlocked: None,
        bias: Vec::new(),
        dt,
        series: vec![Series {
            name: name.to_owned(),
            fraction_bits: 0,
            frames: Vec::new(),
        }],
        part: None,
        surface: None,
    };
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
    (outcome.runs, outcome.complete) = (done as u64, done == all);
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
