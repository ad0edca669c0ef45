//! Tells one run's state from that of the runs before it.

/// A run's number, from 1, in the high half of a word. The low half is for what is stamped with it.
pub type Epoch = u64;

#[inline]
pub fn epoch_of(stamped: u64) -> Epoch {
    stamped >> 32 << 32
}
