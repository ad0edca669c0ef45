//! Who holds each pool, who leaked from it, and who ran out.
//!
//! Every figure is exact or a lower bound. A call that the trace lacks may have freed any block, so
//! all blocks are forgotten there, and those that are counted afterwards are certainly held.

mod certainty;
mod diff;
mod figures;
mod holders;
mod instance;
mod levels;
mod room;
mod rows;
mod saved;
mod status;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;

pub use self::diff::{HolderChange, PoolChange};
use self::figures::Figures;
pub use self::figures::Held;
pub(crate) use self::figures::{Holder, site_in};
pub use self::holders::{HolderRow, Holders, PathRow};
use self::instance::{Gaps, Instance, Shared};
pub use self::levels::{Level, levels};
pub use self::room::Declared;
pub(crate) use self::rows::rows;
pub use self::rows::{PoolRow, SiteRow, Timed, peak};
pub(crate) use self::saved::PoolPart;
use self::saved::{MOST_SAVED_BLOCKS, SavedBlocks};
pub(crate) use self::status::statuses;
pub use self::status::{FailureRow, Failures, LeftHeld, MisuseRow, PoolStatus};
use crate::grown;
use crate::ledger::{InstanceId, Sequencer};
use crate::peaks::Gauges;
use crate::tree::TreePosition;
use scopestats_model::{Record, ResourceId};

/// In the host's process, so many blocks are kept over all pools, and so many calls may wait.
const MOST_BLOCKS_IN_HOST: usize = 1 << 20;
const MOST_WAITING_IN_HOST: usize = 1 << 20;
/// There the instances also share so many remembered frees, which is all that 16 would keep.
const MOST_FREES_IN_HOST: u64 = 1 << 18;

/// What one run did with one instance of a resource.
#[derive(Clone, Default)]
pub struct PoolTotals {
    id: InstanceId,
    /// Health rests on these, and summary mode saves them.
    whole: Figures,
    /// Inside the window, or since the reset.
    part: Option<Figures>,
    /// Whether a call came after the window.
    is_part_over: bool,
    gaps: Gaps,
    /// How many calls have had their turn, or been given up.
    calls: u64,
    blocks: SavedBlocks,
}

impl PoolTotals {
    fn asked_for(&self) -> &Figures {
        self.part.as_ref().unwrap_or(&self.whole)
    }

    /// `positions` says where each node of its call tree has gone in another.
    pub(crate) fn move_paths(&mut self, positions: &[TreePosition]) {
        for figures in self.part.iter_mut().chain([&mut self.whole]) {
            figures.move_paths(positions);
        }
    }
}

/// How much of an instance has been held since it was last asked about.
pub struct PoolLevel {
    pub resource: ResourceId,
    pub ring: u32,
    pub highest: u64,
    pub highest_ts: u64,
    pub now: u64,
}

pub(crate) struct Pools {
    calls: Sequencer<Holder, Instance>,
    shared: Shared,
    /// Whether this is the host's process, and more calls may come.
    may_be_recovered: bool,
}

impl Pools {
    pub fn within(window: RangeInclusive<u64>) -> Self {
        Self {
            calls: Sequencer::default(),
            shared: Shared::within(window),
            may_be_recovered: false,
        }
    }

    pub fn bound(&mut self) {
        self.shared.most_blocks = MOST_BLOCKS_IN_HOST;
        self.shared.most_frees = MOST_FREES_IN_HOST;
        self.calls.limit_waiting(MOST_WAITING_IN_HOST);
        self.may_be_recovered = true;
    }

    pub fn declare(&mut self, resource: ResourceId, declared: Declared) {
        *grown(&mut self.shared.declared, resource as usize) = declared;
    }

    #[inline]
    pub fn add(&mut self, record: &Record, holder: Holder, gauges: &Gauges) {
        let instances = self.calls.instance_count() as u64;
        self.calls.add(record, holder, |id, instance, call, turn| {
            instance.play(id, call, turn, &mut self.shared, gauges);
            (instance.blocks).limit_frees(self.shared.most_frees, instances);
        });
    }

    pub fn expect_losses(&mut self) {
        self.calls.expect_losses();
    }

    pub fn waiting(&self) -> usize {
        self.calls.waiting()
    }

    pub fn mark_overdue(&mut self) -> bool {
        self.calls.mark_overdue()
    }

    pub fn skip_overdue(&mut self, gauges: &Gauges) {
        self.calls.skip_overdue(|id, instance, call, turn| {
            instance.play(id, call, turn, &mut self.shared, gauges);
        });
    }

    pub fn flush(&mut self, gauges: &Gauges) {
        self.may_be_recovered = false;
        self.calls.flush(|id, instance, call, turn| {
            instance.play(id, call, turn, &mut self.shared, gauges);
        });
    }

    pub fn reset(&mut self) {
        self.calls.states().for_each(|(_, it)| it.start_part());
    }

    pub fn take_levels(&mut self) -> Vec<PoolLevel> {
        let level = |((resource, ring), instance): (InstanceId, &mut Instance)| {
            let (highest, highest_ts) = instance.highest.take()?;
            let now = instance.figures.whole.held.size;
            Some(PoolLevel {
                resource,
                ring,
                highest,
                highest_ts,
                now,
            })
        };
        self.calls.states().filter_map(level).collect()
    }

    pub fn totals(&self) -> Vec<PoolTotals> {
        let has_blocks = self.may_be_recovered && self.shared.blocks <= MOST_SAVED_BLOCKS;
        Vec::from_iter(
            self.calls
                .instances()
                .map(|(id, order, instance)| PoolTotals {
                    id,
                    calls: order.next,
                    blocks: if has_blocks {
                        SavedBlocks::of(&instance.blocks)
                    } else {
                        SavedBlocks::default()
                    },
                    ..instance.totals(order.waiting(), &self.shared)
                }),
        )
    }
}
