//! What a picture of some runs shows: groups of tracks on one axis.
//!
//! `trace` fills it from records. `packing` gives spans their rows, `curves` makes every curve, and
//! `merge` thins all of it to a budget. Whatever draws it needs to know no input format.

pub mod curves;
mod merge;
pub mod packing;
pub mod pools;
mod resources;
mod slices;
#[cfg(test)]
mod tests;
mod trace;

use std::ops::RangeInclusive;

use self::curves::{Band, Curve, Heatmap};
pub use self::merge::Merged;
pub use self::pools::{Pool, Pools};
pub use self::resources::{Gauge, Resources};
pub use self::slices::{Detail, Ending, LaneSet, Role, Row, Slice, Trees, Values};
pub use self::trace::{Builder, Growing, Index, Indexed, Stretch, Targets, Unavailable, Window};

/// How far apart the records of a trace without timestamps are drawn, in nanoseconds.
pub const RECORD_STEP: u64 = 1000;

/// In a partial group, a resource's sample says nothing of a longer time until the next.
pub const LONGEST_STEP: u64 = 100_000_000;

#[derive(Default)]
pub struct Timeline {
    pub groups: Vec<Group>,
}

impl Timeline {
    /// From the earliest group's start to the latest one's end, with their offsets.
    pub fn range(&self) -> RangeInclusive<u64> {
        let drawn = || self.groups.iter().filter(|it| !it.tracks.is_empty());
        let start = drawn().map(|it| it.offset.saturating_add(it.start)).min();
        let end = drawn().map(|it| it.offset.saturating_add(it.end)).max();
        start.unwrap_or(0)..=end.unwrap_or(0)
    }
}

/// One run. Its times are nanoseconds from its own start, which a double must hold exactly.
#[derive(Default)]
pub struct Group {
    pub title: String,
    /// Where its time 0 lies on the axis.
    pub offset: u64,
    pub start: u64,
    pub end: u64,
    /// It has no timestamps, so each record takes [`RECORD_STEP`].
    pub untimed: bool,
    /// Records were left out between those that it has, so its curves have gaps.
    pub is_partial: bool,
    /// From top to bottom.
    pub tracks: Vec<Track>,
    /// The index of the chart that a target concurrency belongs on.
    pub concurrency: Option<usize>,
    pub markers: Vec<Marker>,
    pub resources: Resources,
    pub pools: Pools,
    /// What is left out, and why.
    pub notes: Vec<String>,
    pub merged: Merged,
}

/// A line down all of a group's tracks.
pub struct Marker {
    pub time: u64,
    pub name: String,
}

pub struct Track {
    pub name: String,
    pub plot: Plot,
}

impl Track {
    pub fn new(name: impl Into<String>, plot: Plot) -> Self {
        let name = name.into();
        Self { name, plot }
    }
}

pub enum Plot {
    Lanes(LaneSet),
    /// An index into the group's [`Resources::gauges`].
    Gauge(usize),
    /// An index into the group's [`Pools::instances`].
    Pool(usize),
    Chart(Chart),
    Band(Band),
    Heatmap(Heatmap),
}

/// Curves that share a scale. The first is filled, and its peak is the one that is stated.
#[derive(Default)]
pub struct Chart {
    /// It follows the number.
    pub unit: Option<String>,
    pub curves: Vec<Curve>,
    /// A named level to compare them with.
    pub limit: Option<(String, f64)>,
    /// It counts only the records that were kept, so a 0 is a gap.
    pub is_lower_bound: bool,
}

impl Chart {
    pub fn of(curve: Curve, unit: Option<&str>) -> Self {
        Self {
            unit: unit.map(str::to_owned),
            curves: vec![curve],
            ..Self::default()
        }
    }
}
