//! Finds the few lanes of a block in which something happens, without a branch for each of the others.

use std::hint::black_box;

use super::block::LANES;

const WORDS: usize = LANES / u32::BITS as usize;

/// Lanes are listed this many at a time, so that the loop's end is easy to predict.
const BATCH: usize = 8;

/// Room for a list of lanes.
pub struct Lanes([u16; LANES + BATCH]);

impl Lanes {
    #[inline(always)]
    pub fn new() -> Self {
        Self([0; LANES + BATCH])
    }

    /// In no particular order.
    #[inline(always)]
    pub fn find(&mut self, has: impl Fn(usize) -> bool) -> &[u16] {
        // In one step, the compiler would gather along the wrong axis.
        let bytes: [_; 4 * WORDS] = stack(8, 1, |lane| has(lane).into());
        // Without the box, it would keep the words as the pairs in which they are read.
        let words: [_; WORDS] = black_box(stack(4, 8, |index| bytes[index]));
        let mut found = 0;
        for (pair, &[low, high]) in (0..).zip(words.as_chunks().0) {
            let mut bits = u64::from(high) << 32 | u64::from(low);
            let mut next = found;
            found += bits.count_ones() as usize;
            while bits != 0 {
                for lane in &mut self.0[next..next + BATCH] {
                    *lane = 2 * pair + OFFSETS[bits.trailing_zeros() as usize];
                    bits &= bits.wrapping_sub(1);
                }
                next += BATCH;
            }
        }
        &self.0[..found]
    }
}

/// By bit of the first pair of words: its lane. The last is for a pair with no bit left.
const OFFSETS: [u16; 65] = {
    let (mut lanes, mut bit) = ([0; 65], 0);
    while bit < 64 {
        lanes[bit] = ((bit % 8 * 4 + bit % 32 / 8) * WORDS + bit / 32) as u16;
        bit += 1;
    }
    lanes
};

/// Cuts values of `bits` bits into `rows` rows, and gives each column as one word.
#[inline(always)]
fn stack<const N: usize>(rows: usize, bits: usize, value: impl Fn(usize) -> u32) -> [u32; N] {
    let mut words = [0; N];
    for (column, word) in words.iter_mut().enumerate() {
        for row in 0..rows {
            *word |= value(row * N + column) << (row * bits);
        }
    }
    words
}
