//! Merges what is too small to see, so that a timeline fits a budget however long its runs were.
//!
//! Time is cut into stretches whose width is a power of two. A wider one holds whole narrower ones,
//! so merging again gives what merging once would have.

use std::mem;

use super::curves::{Curve, stretch, thin};
use super::{Group, Plot, Slice, Timeline};

/// The narrowest stretch that is worth trying, and the widest.
const WIDTHS: [u64; 2] = [16, 1 << 63];

/// The width of the stretches in which each kind was merged, or 0 where nothing was.
#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Serialize)]
pub struct Merged {
    pub slices: u64,
    pub curves: u64,
}

/// How many of one kind of thing may be held.
#[derive(Clone, Copy)]
pub(super) struct Budget {
    limit: usize,
    /// Of the latest merge, or 0.
    pub width: u64,
}

impl Budget {
    pub const SLICES: Self = Self::new(1_200_000);
    /// Samples, readings and the points of curves.
    pub const POINTS: Self = Self::new(8_000_000);
    /// For a run with more records than [`Self::LONG_RUN`]. Its slices fill most of a page, so more
    /// points would take memory only to be merged in the end.
    pub const POINTS_OF_LONG_RUN: Self = Self::new(2_500_000);
    pub const LONG_RUN: u64 = 4_000_000;

    pub const fn new(limit: usize) -> Self {
        Self { limit, width: 0 }
    }

    /// If `size` is over the limit, brings it down to half of that.
    /// `merge` takes a width, and returns the size that is left.
    pub fn enforce(&mut self, size: usize, merge: impl FnMut(u64) -> usize) {
        if let Some(target) = self.target_for(size) {
            let left = widen(&mut self.width, target, merge);
            // What can't be merged must not start another attempt at once.
            self.limit = self.limit.max(2 * left);
        }
    }

    /// What a merge aims at, if `size` calls for one.
    pub fn target_for(&self, size: usize) -> Option<usize> {
        (size > self.limit).then_some(self.limit / 2)
    }

    pub fn limit(&self) -> usize {
        self.limit
    }
}

/// About how many points thinning would leave at each width. That spares trying each in turn.
pub(super) struct Forecast {
    /// By the logarithm of the widest stretch in which they would stay.
    staying: [f64; 64],
}

impl Forecast {
    /// At most one point in so many is looked at, and at most so many of one series.
    const SAMPLING: usize = 5;
    const MOST_SAMPLED: usize = 8 << 10;

    pub fn new() -> Self {
        Self { staying: [0.0; 64] }
    }

    /// `points` are in order of time, and each counts for `weight`. A stretch keeps at least two,
    /// so a point is taken to stay unless it shares one with the two before it.
    pub fn add<T>(&mut self, points: &[T], time: impl Fn(&T) -> u64, weight: f64) {
        // Odd, so that it does not keep meeting begins.
        let stride = Self::SAMPLING.max(points.len() / Self::MOST_SAMPLED) | 1;
        for three in points.windows(3).step_by(stride) {
            let apart = time(&three[0]) ^ time(&three[2]);
            self.staying[(apart | 1).ilog2() as usize] += weight * stride as f64;
        }
    }

    /// The narrowest that may leave no more than `target`.
    pub fn width_for(&self, target: usize) -> u64 {
        let leaves = |bits: &usize| self.staying[*bits..].iter().sum::<f64>();
        1 << (0..63)
            .find(|bits| leaves(bits) <= target as f64)
            .unwrap_or(63)
    }
}

/// Doubles `width` until no more than `target` are left, or nothing more can merge.
fn widen(width: &mut u64, target: usize, mut merge: impl FnMut(u64) -> usize) -> usize {
    *width = WIDTHS[0].max(*width);
    loop {
        let left = merge(*width);
        if left <= target || *width == WIDTHS[1] {
            return left;
        }
        *width *= 2;
    }
}

/// Joins the neighbours that start in one stretch, and are each shorter than it.
pub(super) fn merge_row(slices: &mut Vec<Slice>, width: u64) {
    slices.dedup_by(|next, block| {
        let joins = next.longest.max(block.longest) < width
            && stretch(next.start, width) == stretch(block.start, width);
        if joins {
            block.absorb(next);
        }
        joins
    });
    slices.shrink_to(2 * slices.len());
}

pub(super) fn thin_curve(curve: &mut Curve, width: u64) {
    let points = mem::take(&mut curve.points).into_iter();
    curve.points.extend(thin(points, width, |point| *point));
}

impl Group {
    fn rows(&mut self) -> impl Iterator<Item = &mut Vec<Slice>> {
        let sets = self.tracks.iter_mut().filter_map(|it| match &mut it.plot {
            Plot::Lanes(set) => Some(&mut set.rows),
            _ => None,
        });
        sets.flatten().map(|row| &mut row.slices)
    }

    fn curves(&mut self) -> impl Iterator<Item = &mut Curve> {
        let charts = self.tracks.iter_mut().filter_map(|it| match &mut it.plot {
            Plot::Chart(chart) => Some(&mut chart.curves),
            _ => None,
        });
        charts.flatten()
    }

    pub(super) fn slice_count(&mut self) -> usize {
        self.rows().map(|row| row.len()).sum()
    }

    pub(super) fn point_count(&mut self) -> usize {
        let curves: usize = self.curves().map(|it| it.points.len()).sum();
        self.resources.size() + self.pools.size() + curves
    }

    /// Returns how many slices are left.
    pub(super) fn merge_slices(&mut self, width: u64) -> usize {
        let before = self.slice_count();
        self.rows().for_each(|row| merge_row(row, width));
        let left = self.slice_count();
        if left < before {
            self.merged.slices = self.merged.slices.max(width);
        }
        left
    }

    /// Returns how many points are left.
    pub(super) fn merge_points(&mut self, width: u64) -> usize {
        let before = self.point_count();
        self.resources.thin(width);
        self.resources.shrink();
        self.pools.thin(width);
        self.curves().for_each(|curve| thin_curve(curve, width));
        let left = self.point_count();
        if left < before {
            self.merged.curves = self.merged.curves.max(width);
        }
        left
    }
}

impl Timeline {
    pub(super) fn sum(&mut self, each: impl FnMut(&mut Group) -> usize) -> usize {
        self.groups.iter_mut().map(each).sum()
    }

    /// Merges until about `share` of the timeline is left, if it can. Points go first, since a
    /// thinned curve still looks the same. Returns whether anything went.
    pub fn coarsen(&mut self, share: f64) -> bool {
        /// A slice takes about as much room as this many points.
        const WEIGHT: usize = 6;
        let (slices, points) = (self.sum(Group::slice_count), self.sum(Group::point_count));
        let room = ((WEIGHT * slices + points) as f64 * share) as usize;
        let point_room = room.saturating_sub(WEIGHT * slices).max(room / 3);
        let mut left = (slices, points);
        if points > point_room {
            let mut forecast = Forecast::new();
            for group in &mut self.groups {
                group.resources.forecast(&mut forecast);
                group.pools.forecast(&mut forecast);
                (group.curves()).for_each(|curve| forecast.add(&curve.points, |it| it.0, 1.0));
            }
            let mut width = forecast.width_for(point_room);
            left.1 = widen(&mut width, point_room, |to| {
                self.sum(|it| it.merge_points(to))
            });
        }
        let slice_room = room.saturating_sub(left.1) / WEIGHT;
        if slices > slice_room {
            left.0 = widen(&mut 0, slice_room, |to| self.sum(|it| it.merge_slices(to)));
        }
        left != (slices, points)
    }
}
