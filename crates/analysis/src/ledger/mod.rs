//! Matches allocations with frees. Nothing else that reads records keeps a table of blocks.
//!
//! A [`Ledger`] takes one run's pool records in the order of the file, and turns each instance's into
//! [`Change`]s in the order of the calls. A consumer keeps its own value `H` in each block, such as
//! the path of its holder, and its own state `S` in each instance.

mod blocks;
mod certain;
mod order;
mod sequencer;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

pub use self::blocks::Block;
pub(crate) use self::blocks::Blocks;
pub use self::certain::CertainLedger;
pub(crate) use self::sequencer::{Sequencer, Turn};
use scopestats_model::{PoolOp, Record, ResourceId, SiteId};

/// A pool record, as [`Record`] describes it.
#[derive(Clone, Copy, Debug)]
pub struct Call<H> {
    pub op: PoolOp,
    pub site: SiteId,
    pub tid: u64,
    pub ts: u64,
    pub seq: u64,
    pub id: u64,
    pub new_id: u64,
    pub size: u64,
    pub waited_ns: u64,
    pub holder: H,
}

impl<H> Call<H> {
    /// A resize of id 0 is an allocation.
    #[inline]
    pub(crate) fn resizes_a_block(&self) -> bool {
        self.op == PoolOp::Resize && self.id != 0
    }

    /// The id that its block has afterwards.
    #[inline]
    pub(crate) fn taken_id(&self) -> u64 {
        match self.op {
            PoolOp::Resize => self.new_id,
            _ => self.id,
        }
    }

    #[inline]
    pub(crate) fn held_by<T>(&self, holder: T) -> Call<T> {
        Call {
            op: self.op,
            site: self.site,
            tid: self.tid,
            ts: self.ts,
            seq: self.seq,
            id: self.id,
            new_id: self.new_id,
            size: self.size,
            waited_ns: self.waited_ns,
            holder,
        }
    }
}

/// What a call did. One call may give several.
pub enum Change<'a, H> {
    Allocated(&'a mut Block<H>),
    Freed(&'a Block<H>),
    /// In place if the call's two ids are equal.
    Resized {
        old: &'a Block<H>,
        new: &'a mut Block<H>,
    },
    Failed,
    Waited,
    Misused(Misuse),
    /// The trace lacks so many calls before this one. From here on, the blocks may be wrong.
    Lost(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Misuse {
    DoubleFree,
    /// The block is from before the run, or was never allocated.
    UnknownFree,
    /// An allocation has the id of a block that is held. That block is taken as freed.
    IdInUse,
}

/// A resource, and the ring number that tells its instances apart.
pub type InstanceId = (ResourceId, u32);

#[derive(Clone)]
pub struct Instance<H, S> {
    pub state: S,
    blocks: Blocks<H>,
}

impl<H, S: Default> Default for Instance<H, S> {
    fn default() -> Self {
        Self {
            state: S::default(),
            blocks: Blocks::default(),
        }
    }
}

impl<H: Copy, S> Instance<H, S> {
    /// The blocks that are held, in no order.
    pub fn held(&self) -> impl ExactSizeIterator<Item = &Block<H>> {
        self.blocks.held()
    }

    #[inline]
    fn play(&mut self, call: &Call<H>, turn: Turn, handle: &mut impl Handle<H, S>) {
        if let Turn::AfterLoss(count) = turn {
            handle(&mut self.state, call, Change::Lost(count));
        }
        (self.blocks).play(call, |change| handle(&mut self.state, call, change));
    }
}

/// Takes an instance's state, a call, and one thing that the call did.
pub trait Handle<H, S>: FnMut(&mut S, &Call<H>, Change<'_, H>) {}
impl<H, S, F: FnMut(&mut S, &Call<H>, Change<'_, H>)> Handle<H, S> for F {}

#[derive(Clone)]
pub struct Ledger<H, S>(Sequencer<H, Instance<H, S>>);

impl<H, S> Default for Ledger<H, S> {
    fn default() -> Self {
        Self(Sequencer::default())
    }
}

impl<H: Copy, S: Default> Ledger<H, S> {
    /// Takes a pool record or a `dropped` one, and ignores any other. `handle` gets the changes
    /// that are now due, all of which are to the record's own instance.
    #[inline]
    pub fn add(&mut self, record: &Record, holder: H, mut handle: impl Handle<H, S>) {
        (self.0).add(record, holder, |_, it, call, turn| {
            it.play(call, turn, &mut handle)
        });
    }

    /// Plays the calls that still wait for earlier ones, which are then taken as lost.
    pub fn flush(&mut self, mut handle: impl Handle<H, S>) {
        (self.0).flush(|_, it, call, turn| it.play(call, turn, &mut handle));
    }

    /// In the order of their first records.
    pub fn instances(&self) -> impl Iterator<Item = (InstanceId, &Instance<H, S>)> {
        self.0.instances().map(|(id, _, instance)| (id, instance))
    }

    pub fn into_instances(self) -> impl Iterator<Item = (InstanceId, Instance<H, S>)> {
        self.0.into_instances()
    }
}
