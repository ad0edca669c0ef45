//! The samples to bin, and their bounds.

use std::ops::Range;

/// Each sample's frame and value, in two slices of one length.
#[derive(Clone, Copy)]
pub struct Samples<'a> {
    pub frames: &'a [u32],
    pub values: &'a [u64],
}

impl<'a> Samples<'a> {
    pub fn part(self, span: Range<usize>) -> Self {
        Self {
            frames: &self.frames[span.clone()],
            values: &self.values[span],
        }
    }

    pub(crate) fn pieces(self, length: usize) -> impl ExactSizeIterator<Item = Self> {
        let pairs = self.frames.chunks(length).zip(self.values.chunks(length));
        pairs.map(|(frames, values)| Self { frames, values })
    }
}

#[derive(Clone, Copy)]
pub struct Bounds {
    pub least: u64,
    pub most: u64,
    pub last_frame: u32,
}

impl Bounds {
    pub const EMPTY: Self = Self {
        least: u64::MAX,
        most: 0,
        last_frame: 0,
    };

    #[inline(always)]
    pub fn join(self, other: Self) -> Self {
        Self {
            least: self.least.min(other.least),
            most: self.most.max(other.most),
            last_frame: self.last_frame.max(other.last_frame),
        }
    }

    #[inline(always)]
    pub fn with(mut self, samples: Samples) -> Self {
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
