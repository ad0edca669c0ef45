//! The kernel that bins given samples. All frames share one window, which one pass over the samples
//! settles, so nothing can escape it.

mod cpu;
mod gpu;

use super::backend::Backend;
use super::outcome::Series;
use super::{Histogram, Options, Outcome, Scale, Watcher, check_memory};
use crate::error::Result;

/// As many as the smallest workgroup memory holds.
pub const MAX_BINS: u64 = 4096;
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
    fn pieces(self, length: usize) -> impl ExactSizeIterator<Item = Samples<'a>> {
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
    fn of(bounds: cpu::Bounds, options: &Options) -> Self {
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
        Self {
            frames: bounds.last_frame as usize + 1,
            bins: (scale.key(most) - scale.key(least)) as usize + 1,
            scale,
            first_key: scale.key(least),
        }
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

/// `dt` is the time from one frame to the next.
pub fn bin(
    name: &str,
    samples: Samples,
    dt: f64,
    options: &Options,
    watcher: &mut dyn Watcher,
) -> Result<Outcome> {
    let layout = Layout::of(cpu::bounds(samples, options.threads), options);
    // The totals, their histograms, and the counts on their way to them.
    let bytes = 24 * layout.cells() + 2 * size_of::<Histogram>() * layout.frames;
    check_memory(bytes as u64, "use fewer frames or bins")?;
    // Copying a sample to a GPU takes longer than binning it, so `auto` has nothing to gain.
    let mut backend = Backend::choose(options.backend, 0.0)?;
    let mut outcome = Outcome {
        choice: backend.choice.clone(),
        runs: 0,
        complete: false,
        deadlocked: None,
        dt,
        series: vec![Series {
            name: name.to_owned(),
            fraction_bits: 0,
            frames: Vec::new(),
        }],
        part: None,
        surface: None,
    };
    let (mut bins, mut sums) = (vec![0; layout.cells()], vec![0; layout.frames]);
    let histograms = |bins: &[u64], sums: &[u128]| {
        let frames = bins.chunks(layout.bins).zip(sums);
        let first = layout.first_key.into();
        (frames.map(|(bins, &sum)| Histogram::trimmed(layout.scale, first, bins, sum as i128)))
            .collect()
    };

    let (mut done, all) = (0, samples.values.len());
    while done < all && watcher.should_go_on(done as f64 / all as f64) {
        let length = (3 * done)
            .max(layout.cells())
            .clamp(FIRST_BATCH, LARGEST_BATCH);
        let span = done..all.min(done + (length as u64).min(options.tile) as usize);
        done = span.end;
        let batch = Samples {
            frames: &samples.frames[span.clone()],
            values: &samples.values[span],
        };
        let parts = backend.attempt(|device| match device {
            Some(device) => Ok(vec![gpu::count(device, batch, layout)?]),
            None => Ok(cpu::count(batch, layout, options.threads)),
        })?;
        for part in parts {
            (bins.iter_mut().zip(part.bins)).for_each(|(total, it)| *total += u64::from(it));
            (sums.iter_mut().zip(part.sums)).for_each(|(total, it)| *total += it);
        }
        if watcher.wants_frames() {
            outcome.series[0].frames = histograms(&bins, &sums);
            for frame in outcome.frames(0) {
                watcher.frame(frame, done as u64, done as f64 / all as f64);
            }
        }
    }
    outcome.series[0].frames = histograms(&bins, &sums);
    (outcome.runs, outcome.complete) = (done as u64, done == all);
    Ok(outcome)
}
