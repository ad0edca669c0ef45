//! Randomness as pure functions of the seed and the trial's number.

/// SplitMix64's output function.
#[inline]
pub fn scramble(mut bits: u64) -> u64 {
    bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// The key of a trial's stream.
#[inline]
pub fn key(seed: u64, trial: u64) -> [u32; 2] {
    let step = trial.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let key = scramble(scramble(seed).wrapping_add(step));
    [key as u32, (key >> 32) as u32]
}

/// A trial's stream of choices: each call gives a number below its argument.
#[inline]
pub fn picker(seed: u64, trial: u64) -> impl FnMut(usize) -> usize {
    let [low, high] = key(seed, trial).map(u64::from);
    let mut state = high << 32 | low;
    move |count| {
        state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        ((u128::from(scramble(state)) * count as u128) >> 64) as usize
    }
}
