//! Samples on the processor. Each thread counts into a table of its own.

use super::{Counts, Layout, Samples};
use crate::sweep::{Scale, cores};

/// What a thread takes at a time.
const PIECE: usize = 1 << 16;
/// Cells are worked out in vectors for this many samples, and then counted one by one.
const STRIP: usize = 64;

#[derive(Clone, Copy)]
pub struct Bounds {
    pub least: u64,
    pub most: u64,
    pub last_frame: u32,
}

impl Bounds {
    const EMPTY: Self = Self {
        least: u64::MAX,
        most: 0,
        last_frame: 0,
    };

    #[inline(always)]
    fn join(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            last_frame: self.last_frame.max(other.last_frame),
        }
    }

    #[inline(always)]
    fn with(mut self, samples: Samples) -> Self {
        for (&last_frame, &value) in samples.frames.iter().zip(samples.values) {
            self = self.join(Self {
                least: value,
                most: value,
                last_frame,
            });
        }
        self
    }
}

pub fn bounds(samples: Samples, threads: usize) -> Bounds {
    let parts = cores::share(threads, samples.pieces(PIECE), |pieces| {
        pieces.fold(Bounds::EMPTY, |bounds, piece| {
            cores::vectorised(
                #[inline(always)]
                || bounds.with(piece),
            )
        })
    });
    parts.into_iter().fold(Bounds::EMPTY, Bounds::join)
}

pub fn count(samples: Samples, layout: Layout, threads: usize) -> Vec<Counts> {
    // A thread is worth its table only if it has as many samples as that has cells.
    let threads = threads.min(samples.values.len() / layout.cells());
    cores::share(threads, samples.pieces(PIECE), |pieces| {
        let mut counts = Counts {
            bins: vec![0; layout.cells()],
            sums: vec![0; layout.frames],
        };
        for piece in pieces {
            // Each arm is compiled knowing its scale.
            cores::vectorised(
                #[inline(always)]
                || match layout.scale {
                    Scale::Linear { shift } => {
                        add(&mut counts, piece, layout, Scale::Linear { shift })
                    }
                    Scale::Log { precision } => {
                        add(&mut counts, piece, layout, Scale::Log { precision })
                    }
                },
            );
        }
        counts
    })
}

#[inline(always)]
fn add(counts: &mut Counts, samples: Samples, layout: Layout, scale: Scale) {
    let (bins, sums) = (&mut counts.bins[..], &mut counts.sums[..]);
    let mut cells = [0; STRIP];
    for strip in samples.pieces(STRIP) {
        let pairs = || strip.frames.iter().zip(strip.values);
        for (cell, (&frame, &value)) in cells.iter_mut().zip(pairs()) {
            *cell = frame * layout.bins as u32 + (scale.key(value) - layout.first_key) as u32;
        }
        for (&cell, (&frame, &value)) in cells.iter().zip(pairs()) {
            bins[cell as usize] += 1;
            sums[frame as usize] += u128::from(value);
        }
    }
}
