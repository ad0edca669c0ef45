//! The axis that a run's panels share.

use std::ops::RangeInclusive;

use crate::picture::{Area, Axis, Quantity};
use crate::timeline::{Group, RECORD_STEP};

/// The width of the whole picture.
pub const WIDTH: f32 = 1200.0;
/// A run that would take less of the shared axis gets one of its own.
const LEAST_SHARE: u64 = 8;

/// Runs share an axis, unless one has timestamps and another not, or one would be a sliver.
fn range_of(group: &Group, all: &[&Group]) -> RangeInclusive<u64> {
    let ends = |it: &Group| [it.start, it.end].map(|time| time.saturating_add(it.offset));
    let alike =
        (all.iter().copied()).filter(|it| it.untimed == group.untimed && !it.tracks.is_empty());
    let [start, end] = ends(group);
    let [first, last] = (alike.map(ends)).fold([start, end], |[first, last], [start, end]| {
        [first.min(start), last.max(end)]
    });
    match end - start < (last - first) / LEAST_SHARE {
        true => start..=end,
        false => first..=last,
    }
}

/// Puts one run's times on its axis.
pub struct TimeAxis {
    pub axis: Axis,
    offset: u64,
    /// Nanoseconds for each unit of the axis.
    unit: f64,
    pub title: &'static str,
}

impl TimeAxis {
    /// `all` holds each run of the picture.
    pub fn new(group: &Group, all: &[&Group]) -> Self {
        let range = range_of(group, all);
        let (unit, quantity, title) = match group.untimed {
            true => (RECORD_STEP as f64, Quantity::Whole, "record"),
            false => (1.0, Quantity::Nanoseconds, "time from the start"),
        };
        let [from, to] = [range.start(), range.end()].map(|&it| it as f64 / unit);
        Self {
            axis: Axis::new(from, to, quantity, 12),
            offset: group.offset,
            unit,
            title,
        }
    }

    pub fn at(&self, time: u64) -> f64 {
        time.saturating_add(self.offset) as f64 / self.unit
    }

    pub fn x(&self, area: Area, time: u64) -> f32 {
        area.left + self.axis.share(self.at(time)) * area.width()
    }

    /// A power of two of nanoseconds that takes no more than a pixel.
    pub fn pixel(&self) -> u64 {
        let length = (self.axis.to - self.axis.from) * self.unit;
        1 << ((length / f64::from(2.0 * WIDTH)) as u64).max(1).ilog2()
    }
}
