//! What flight mode's triggers need to know that no single record shows.

use super::Accumulator;
use crate::pools::PoolLevel;
use crate::triggers::Triggers;
use scopestats_model::SiteId;

impl Accumulator {
    /// From now on, longer spans are kept for [`Self::take_long_spans`].
    pub fn list_spans_over(&mut self, ns: u64) {
        self.long_span_ns = ns;
    }

    /// The site, the end and the duration of each since the last call.
    pub fn take_long_spans(&mut self) -> Vec<(SiteId, u64, u64)> {
        std::mem::take(&mut self.long_spans)
    }

    /// Of the pools that have changed since the last call.
    pub fn take_pool_levels(&mut self) -> Vec<PoolLevel> {
        self.pools.take_levels()
    }

    pub fn set_triggers(&mut self, triggers: Triggers) {
        self.triggers = triggers;
    }
}
