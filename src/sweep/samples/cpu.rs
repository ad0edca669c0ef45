//! Samples on the processor. Each thread counts into a table of its own.

use super::{Counts, Layout, Samples};
use crate::sweep::{Scale, cores};

/// What a thread takes at a time.
const PIECE: usize = 1 << 16;
/// Enough to meet every bin of a window that is evenly filled.
const PROBED: usize = 1 << 14;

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

/// The bounds of a few samples from all over, and of the last, whose frame is often the last.
pub fn probe(samples: Samples) -> Bounds {
    let all = samples.values.len();
    let some = (0..all)
        .step_by((all / PROBED) | 1)
        .chain(all.checked_sub(1));
    some.fold(Bounds::EMPTY, |bounds, at| {
        bounds.with(samples.part(at..at + 1))
    })
}

/// `None` if a sample lies outside `layout`.
pub fn count(samples: Samples, layout: Layout, threads: usize) -> Option<Vec<Counts>> {
    // A thread is worth its table only if it has as many samples as that has cells.
    let threads = threads.min(samples.values.len() / layout.cells());
    let parts = cores::share(threads, samples.pieces(PIECE), |pieces| {
        let mut table = Table {
            low_bins: vec![0; layout.cells()],
            low_sums: vec![0; layout.frames],
            carried: Counts::zeros(layout),
        };
        for piece in pieces {
            // Each arm is compiled knowing its scale.
            cores::vectorised(
                #[inline(always)]
                || match layout.scale {
                    Scale::Linear { shift } => table.add(piece, layout, Scale::Linear { shift }),
                    Scale::Log { precision } => table.add(piece, layout, Scale::Log { precision }),
                },
            )?;
        }
        Some(table.into_counts())
    });
    parts.into_iter().collect()
}

/// Counts whose low bits are kept apart, so that they stay in a nearer cache.
struct Table {
    low_bins: Vec<u8>,
    low_sums: Vec<u64>,
    carried: Counts,
}

impl Table {
    #[inline(always)]
    fn add(&mut self, samples: Samples, layout: Layout, scale: Scale) -> Option<()> {
        let (bins, sums) = (&mut self.low_bins[..], &mut self.low_sums[..]);
        for (&frame, &value) in samples.frames.iter().zip(samples.values) {
            let bin = scale.key(value).wrapping_sub(layout.first_key);
            let frame = frame as usize;
            if bin >= layout.bins as u64 || frame >= sums.len() {
                return None;
            }
            let cell = frame * layout.bins + bin as usize;
            let mut carries;
            (bins[cell], carries) = bins[cell].overflowing_add(1);
            if carries {
                self.carried.bins[cell] += 1 << u8::BITS;
            }
            (sums[frame], carries) = sums[frame].overflowing_add(value);
            if carries {
                self.carried.sums[frame] += 1 << u64::BITS;
            }
        }
        Some(())
    }

    fn into_counts(mut self) -> Counts {
        let Counts { bins, sums } = &mut self.carried;
        (bins.iter_mut().zip(self.low_bins)).for_each(|(total, it)| *total += u32::from(it));
        (sums.iter_mut().zip(self.low_sums)).for_each(|(total, it)| *total += u128::from(it));
        self.carried
    }
}
