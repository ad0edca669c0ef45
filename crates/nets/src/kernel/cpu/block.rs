//! The state of a block of trials, laid out so that a vector holds one word of many trials.

/// A small model's columns then fit the first-level cache.
pub const LANES: usize = 512;

/// One word of each trial in a block.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Column(pub [u32; LANES]);

// SAFETY: it is an array of integers.
unsafe impl bytemuck::Zeroable for Column {}
// SAFETY: it is an array of integers, whose size is a multiple of the alignment.
unsafe impl bytemuck::Pod for Column {}

impl Column {
    pub const ZERO: Self = Self([0; LANES]);

    /// Sets each of the first `lanes` words from its lane and its old value.
    #[inline(always)]
    pub fn update(&mut self, lanes: usize, word: impl Fn(usize, u32) -> u32) {
        for lane in 0..lanes.min(LANES) {
            self.0[lane] = word(lane, self.0[lane]);
        }
    }

    #[inline(always)]
    pub fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self.0[lane])
    }
}

pub struct TrialBlock {
    pub first_trial: u64,
    pub lanes: usize,
    pub state: Vec<Column>,
}
