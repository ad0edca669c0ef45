//! What the schedule knows of a back end.

use std::ops::Range;

use scopestats_compute::outcome::Series;
use scopestats_compute::{Fault, Histogram};

/// What a tile's trials did in some frames.
#[derive(Default)]
pub struct Chunk {
    /// By frame, then by metric.
    pub histograms: Vec<Histogram>,
    /// Counted if the chunk has the plan's deadlock frame.
    pub deadlocked: u64,
    /// The stores for which some trial needed more room than the tile has. If there are any, the rest
    /// is void: the schedule doubles their `Plan::sizes`, and starts the tile again.
    pub outgrown: Vec<usize>,
}

/// Some trials on one back end, stopped between two frames.
pub trait Tile {
    /// `known` has the earlier tiles' histograms, whose strides are a first guess.
    fn advance(&mut self, frames: Range<u32>, known: &[Series]) -> Result<Chunk, Fault>;

    /// How many of `frames` it can step at once, with the tokens that its trials now have.
    fn fitting_frames(&self, frames: u32) -> u32 {
        frames
    }
}

/// How much a back end takes on at once.
pub struct TileLimits {
    pub trials: u64,
    /// Operations between two chances to cancel.
    pub work: u64,
    /// Histograms in a chunk.
    pub cells: u64,
}
