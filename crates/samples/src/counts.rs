//! The window that all frames share, and the counts in it.

use crate::input::Bounds;
use scopestats_compute::options::MAX_BINS;
use scopestats_compute::{Histogram, Options, Scale, check_memory};
use scopestats_model::error::Result;

#[derive(Clone, Copy)]
pub struct Layout {
    pub frames: usize,
    pub bins: usize,
    pub scale: Scale,
    pub first_key: u64,
}

impl Layout {
    /// The finest scale at which the samples fit. A log scale keeps a bin for each doubling.
    pub fn of(bounds: Bounds, options: &Options) -> Result<Self> {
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

    #[inline]
    pub fn cells(self) -> usize {
        self.frames * self.bins
    }
}

/// What some of the samples add up to.
pub struct Counts {
    /// By frame, then by bin.
    pub bins: Vec<u32>,
    /// By frame.
    pub sums: Vec<u128>,
}

impl Counts {
    pub fn zeros(layout: Layout) -> Self {
        Self {
            bins: vec![0; layout.cells()],
            sums: vec![0; layout.frames],
        }
    }
}

/// The sum of all [`Counts`] so far.
pub struct Totals {
    pub layout: Layout,
    pub bins: Vec<u64>,
    pub sums: Vec<u128>,
}

impl Totals {
    pub fn zeros(layout: Layout) -> Self {
        Self {
            layout,
            bins: vec![0; layout.cells()],
            sums: vec![0; layout.frames],
        }
    }

    pub fn add(&mut self, part: Counts) {
        (self.bins.iter_mut().zip(part.bins)).for_each(|(total, it)| *total += u64::from(it));
        (self.sums.iter_mut().zip(part.sums)).for_each(|(total, it)| *total += it);
    }

    /// `layout` is that of wider bounds, so each of the present bins lies within one of its own.
    pub fn widen(&mut self, layout: Layout) {
        let old = std::mem::replace(self, Self::zeros(layout));
        self.sums[..old.sums.len()].copy_from_slice(&old.sums);
        for (cell, &count) in old.bins.iter().enumerate().filter(|(_, it)| **it > 0) {
            let (frame, bin) = (cell / old.layout.bins, cell % old.layout.bins);
            let edge = (old.layout.scale).edge(i128::from(old.layout.first_key) + bin as i128);
            let bin = layout.scale.key(edge as u64) - layout.first_key;
            self.bins[frame * layout.bins + bin as usize] += count;
        }
    }

    pub fn histograms(&self) -> Vec<Histogram> {
        let (scale, first) = (self.layout.scale, self.layout.first_key.into());
        let frames = self.bins.chunks(self.layout.bins).zip(&self.sums);
        (frames.map(|(bins, &sum)| Histogram::trimmed(scale, first, bins, sum as i128))).collect()
    }
}
