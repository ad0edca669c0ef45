//! Pools as `aggregate` lines, and back.
//!
//! While a run lasts, its lines also have the blocks, if those are few. The calls that
//! `scopestats recover` appends can then be matched with them.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::figures::{Failure, Held, Holder, SiteFigures};
use super::instance::Gaps;
use super::room::{Replay, Replayed};
use super::{PoolTotals, Pools};
use crate::ledger::{Block, Blocks, InstanceId};
use crate::tree::{NodeId, ROOT};
use scopestats_model::{ABSENT, SiteId, absent_as_null, present};

/// Over all pools.
pub const MOST_SAVED_BLOCKS: usize = 10_000;
/// For each instance, to tell a double free from that of an early block.
const SAVED_FREES: u64 = 1024;

/// A block's id, its size, and when it was allocated.
type SavedBlock = (u64, u64, Option<u64>);

#[derive(Clone, Default)]
pub struct SavedBlocks {
    /// Each with its holder's place, in rising order.
    held: Vec<(u32, SavedBlock)>,
    freed: Vec<u64>,
}

impl SavedBlocks {
    pub fn of(blocks: &Blocks<u32>) -> Self {
        let held = blocks
            .by_id()
            .map(|(id, it)| (it.holder, (id, it.size, present(it.ts))));
        let mut held = Vec::from_iter(held);
        held.sort_unstable();
        let freed = blocks.latest_frees(SAVED_FREES).collect();
        Self { held, freed }
    }
}

/// What one line says of the instance that its resource and ring name.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PoolPart<'a> {
    Totals {
        calls: u64,
        peak: u64,
        #[serde(with = "absent_as_null")]
        ts: u64,
        #[serde(flatten)]
        gaps: Gaps,
        #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
        freed: Cow<'a, [u64]>,
    },
    Holder {
        path: NodeId,
        live: Held,
        at_peak: Held,
        at_failure: Held,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        blocks: Vec<SavedBlock>,
    },
    Requests(Cow<'a, SiteFigures>),
    FirstFailure {
        path: NodeId,
        #[serde(flatten)]
        failure: Failure,
    },
}

impl PoolPart<'_> {
    pub fn path_mut(&mut self) -> Option<&mut NodeId> {
        match self {
            Self::Holder { path, .. } | Self::FirstFailure { path, .. } => Some(path),
            Self::Totals { .. } | Self::Requests(_) => None,
        }
    }
}

impl PoolTotals {
    pub(crate) fn instance(&self) -> InstanceId {
        self.id
    }

    /// The whole run's figures, each with its site.
    pub(crate) fn parts(&self) -> impl Iterator<Item = (Option<SiteId>, PoolPart<'_>)> {
        let figures = &self.whole;
        let totals = PoolPart::Totals {
            calls: self.calls,
            peak: figures.peak,
            ts: figures.peak_ts,
            gaps: self.gaps,
            freed: Cow::from(&self.blocks.freed),
        };
        let mut blocks = &self.blocks.held[..];
        let holders = (0..).zip(&figures.holdings).filter_map(move |(index, it)| {
            let own;
            (own, blocks) = blocks.split_at(blocks.partition_point(|block| block.0 == index));
            let at_peak = figures.at_peak(it);
            let part = PoolPart::Holder {
                path: it.holder.node,
                live: it.now,
                at_peak,
                at_failure: it.at_failure,
                blocks: own.iter().map(|block| block.1).collect(),
            };
            ([it.now, at_peak, it.at_failure] != [Held::default(); 3])
                .then_some((it.holder.site, part))
        });
        let sites = figures.sites.iter().filter(|it| !it.is_empty());
        let sites = sites.map(|it| (it.site, PoolPart::Requests(Cow::Borrowed(it))));
        let failure = figures.first_failure.map(|failure| {
            let path = failure.holder.node;
            (
                failure.holder.site,
                PoolPart::FirstFailure { path, failure },
            )
        });
        let sited = holders.chain(sites).chain(failure);
        [(None, totals)]
            .into_iter()
            .chain(sited.map(|(site, part)| (Some(site), part)))
    }
}

impl Pools {
    /// The part's path must be a node of this accumulator's tree.
    pub fn restore(&mut self, id: InstanceId, site: SiteId, part: PoolPart<'_>) {
        let (order, instance) = self.calls.instance(id);
        instance.replay = Replay::Ended(Replayed::Unsaved);
        let (figures, holders) = (&mut instance.figures, &mut self.shared.holders);
        match part {
            PoolPart::Totals {
                calls,
                peak,
                ts,
                gaps,
                freed,
            } => {
                order.next = order.next.max(calls);
                (figures.whole.peak, figures.whole.peak_ts) = (peak, ts);
                instance.gaps = gaps;
                freed.iter().for_each(|&id| instance.blocks.note_free(id));
            }
            PoolPart::Holder {
                path,
                live,
                at_peak,
                at_failure,
                blocks,
            } => {
                let holder = figures.intern(Holder { node: path, site }, holders);
                figures.whole.restore(holder, live, at_peak, at_failure);
                instance.lacks_blocks |= blocks.len() as u64 != live.count;
                for (id, size, ts) in blocks {
                    let ts = ts.unwrap_or(ABSENT);
                    let is_new = instance.blocks.restore(id, Block { size, ts, holder });
                    self.shared.blocks += usize::from(is_new);
                }
            }
            PoolPart::Requests(requests) => {
                let holder = figures.intern(Holder { node: ROOT, site }, holders);
                figures.whole.site_of(holder).merge(&requests);
            }
            PoolPart::FirstFailure { path, failure } => {
                let holder = Holder { node: path, site };
                figures.whole.first_failure = Some(Failure { holder, ..failure });
            }
        }
    }
}
