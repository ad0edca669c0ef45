//! How many tokens each store has needed so far. No result depends on it.
//!
//! The processor's lists grow as they must, and tell of it here. A GPU's can't, so a probe on the
//! processor comes first, and a tile in which a trial outgrows a size is repeated with a larger one.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// By store. Pending tokens count too.
pub struct Sizes(Vec<AtomicU32>);

impl Sizes {
    pub fn new(stores: usize) -> Self {
        Self((0..stores).map(|_| AtomicU32::new(1)).collect())
    }

    pub fn of(&self, store: usize) -> u32 {
        self.0[store].load(Relaxed)
    }

    pub fn raise(&self, store: usize, tokens: u32) {
        self.0[store].fetch_max(tokens, Relaxed);
    }
}
