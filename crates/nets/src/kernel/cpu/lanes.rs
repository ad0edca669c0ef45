//! Finds the few lanes of a block in which something happens, without a branch for each of the others.

use std::hint::black_box;

use super::block::LANES;

const WORDS: usize = LANES / u32::BITS as usize;

/// A bit for each lane, in the order in which vectors gather them.
pub struct LaneSet([u32; WORDS]);

impl LaneSet {
    #[inline(always)]
    pub fn of(has: impl Fn(usize) -> bool) -> Self {
        // In one step, the compiler would gather along the wrong axis.
        let bytes: [_; 4 * WORDS] = stack(8, 1, |lane| has(lane).into());
        // Without the box, it would keep the words as the pairs in which they are read.
        Self(black_box(stack(4, 8, |index| bytes[index])))
    }

    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// In no particular order.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (pair, &[low, high]) in self.0.as_chunks().0.iter().enumerate() {
            let mut bits = u64::from(high) << 32 | u64::from(low);
            while bits != 0 {
                let bit = bits.trailing_zeros() as usize;
                visit((2 * pair + OFFSETS[bit] as usize) % LANES);
                bits &= bits - 1;
            }
        }
    }
}

/// By bit of the first pair of words: its lane.
const OFFSETS: [u16; 64] = {
    let (mut lanes, mut bit) = ([0; 64], 0);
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
