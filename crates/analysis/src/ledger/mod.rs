//! Matches allocations with frees. Nothing else that reads records keeps a table of blocks.
//!
//! A [`Ledger`] takes one run's pool records in the order of the file, and turns each instance's into
//! [`Change`]s in the order of the calls. A consumer keeps its own value `H` in each block, such as
//! the path of its holder, and its own state `S` in each instance.

mod blocks;
mod order;
#[cfg(test)]
mod tests;

use indexmap::IndexMap;

pub use self::blocks::Block;
use self::blocks::Blocks;
use self::order::Order;
use scopestats_model::{Phase, PoolOp, Record, ResourceId, SiteId};

/// So many calls may wait for earlier ones, which is more than the ring buffers hold by default.
const MOST_WAITING: usize = 1 << 22;
/// The limit once records are known to be lost, since an earlier call may then never come.
const MOST_WAITING_AFTER_LOSS: usize = 1 << 16;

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

#[derive(Clone, Copy, Debug, PartialEq)]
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
    order: Order<H>,
    blocks: Blocks<H>,
}

impl<H: Copy, S> Instance<H, S> {
    /// The blocks that are held, in no order.
    pub fn held(&self) -> impl ExactSizeIterator<Item = &Block<H>> {
        self.blocks.held()
    }

    #[inline]
    fn play(&mut self, call: &Call<H>, handle: &mut impl Handle<H, S>) {
        (self.blocks).play(call, |change| handle(&mut self.state, call, change));
    }

    #[inline]
    fn play_due(&mut self, handle: &mut impl Handle<H, S>) {
        while let Some(call) = self.order.pop() {
            self.play(&call, handle);
        }
    }

    fn skip_lost(&mut self, handle: &mut impl Handle<H, S>) {
        if let Some((count, next)) = self.order.skip() {
            handle(&mut self.state, next, Change::Lost(count));
            self.play_due(handle);
        }
    }
}

/// Takes an instance's state, a call, and one thing that the call did.
pub trait Handle<H, S>: FnMut(&mut S, &Call<H>, Change<'_, H>) {}
impl<H, S, F: FnMut(&mut S, &Call<H>, Change<'_, H>)> Handle<H, S> for F {}

#[derive(Clone)]
pub struct Ledger<H, S> {
    instances: IndexMap<InstanceId, Instance<H, S>, foldhash::fast::FixedState>,
    waiting: usize,
    most_waiting: usize,
}

impl<H, S> Default for Ledger<H, S> {
    fn default() -> Self {
        Self {
            instances: IndexMap::default(),
            waiting: 0,
            most_waiting: MOST_WAITING,
        }
    }
}

impl<H: Copy, S: Default> Ledger<H, S> {
    /// Takes a pool record or a `dropped` one, and ignores any other. `handle` gets the changes
    /// that are now due, all of which are to the record's own instance.
    #[inline]
    pub fn add(&mut self, record: &Record, holder: H, mut handle: impl Handle<H, S>) {
        let op = match record.phase {
            Phase::Pool(op) => op,
            Phase::Dropped => return self.most_waiting = MOST_WAITING_AFTER_LOSS,
            _ => return,
        };
        let call = Call {
            op,
            site: record.site,
            tid: record.tid,
            ts: record.ts,
            seq: record.seq,
            id: record.number,
            new_id: record.parent_id,
            size: record.size,
            waited_ns: record.dur,
            holder,
        };
        let id = (record.resource.into(), record.ring);
        let instance = self.instances.entry(id).or_insert_with(|| Instance {
            state: S::default(),
            order: Order::default(),
            blocks: Blocks::default(),
        });
        let elsewhere = self.waiting - instance.order.len();
        if instance.order.admits(&call) {
            instance.play(&call, &mut handle);
            instance.play_due(&mut handle);
        } else {
            instance.order.hold(call);
            if self.waiting >= self.most_waiting {
                instance.skip_lost(&mut handle);
            }
        }
        self.waiting = elsewhere + instance.order.len();
    }

    /// Plays the calls that still wait for earlier ones, which are then taken as lost.
    pub fn flush(&mut self, mut handle: impl Handle<H, S>) {
        for instance in self.instances.values_mut() {
            while instance.order.len() > 0 {
                instance.skip_lost(&mut handle);
            }
        }
        self.waiting = 0;
    }

    /// In the order of their first records.
    pub fn instances(&self) -> impl Iterator<Item = (InstanceId, &Instance<H, S>)> {
        self.instances.iter().map(|(&id, instance)| (id, instance))
    }

    pub fn into_instances(self) -> impl Iterator<Item = (InstanceId, Instance<H, S>)> {
        self.instances.into_iter()
    }
}
