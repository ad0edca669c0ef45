//! Samples on the processor. Each thread counts into a table of its own.

use std::ops::AddAssign;

use crate::counts::{Counts, Layout};
use crate::input::{Bounds, Samples};
use scopestats_compute::{Scale, cores};

/// What a thread takes at a time.
const PIECE: usize = 1 << 16;
/// Enough to meet every bin of a window that is evenly filled.
const PROBED: usize = 1 << 14;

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
            // Each arm is a function of its own, compiled knowing its scale.
            match layout.scale {
                Scale::Linear { shift } => cores::vectorised(
                    #[inline(always)]
                    || table.add(piece, layout, Scale::Linear { shift }),
                ),
                Scale::Log { precision } => cores::vectorised(
                    #[inline(always)]
                    || table.add(piece, layout, Scale::Log { precision }),
                ),
            }?;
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
        assert_eq!(Some(bins.len()), sums.len().checked_mul(layout.bins));
        let carried = &mut self.carried;
        let mut add_one = {
            #[inline(always)]
            |frame: u32, value: u64| {
                let bin = scale.key(value).wrapping_sub(layout.first_key);
                let frame = frame as usize;
                if bin >= layout.bins as u64 || frame >= sums.len() {
                    return None;
                }
                let cell = frame * layout.bins + bin as usize;
                // SAFETY: there is a cell for each frame and bin, and both are in range.
                let count = unsafe { bins.get_unchecked_mut(cell) };
                let mut carries;
                (*count, carries) = count.overflowing_add(1);
                if carries {
                    carry(&mut carried.bins, cell, 1 << u8::BITS);
                }
                (sums[frame], carries) = sums[frame].overflowing_add(value);
                if carries {
                    carry(&mut carried.sums, frame, 1 << u64::BITS);
                }
                Some(())
            }
        };
        // The compiler does not unroll a loop with so many exits.
        let (frames, last_frames) = samples.frames.as_chunks::<4>();
        let (values, last_values) = samples.values.as_chunks::<4>();
        for (frames, values) in frames.iter().zip(values) {
            for at in 0..4 {
                add_one(frames[at], values[at])?;
            }
        }
        (last_frames.iter().zip(last_values)).try_for_each(|(&frame, &value)| add_one(frame, value))
    }

    fn into_counts(mut self) -> Counts {
        let Counts { bins, sums } = &mut self.carried;
        (bins.iter_mut().zip(self.low_bins)).for_each(|(total, it)| *total += u32::from(it));
        (sums.iter_mut().zip(self.low_sums)).for_each(|(total, it)| *total += u128::from(it));
        self.carried
    }
}

/// Out of line, so that the usual sample takes no jump.
#[cold]
#[inline(never)]
fn carry<T: AddAssign>(totals: &mut [T], at: usize, amount: T) {
    totals[at] += amount;
}
