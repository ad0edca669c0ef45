//! Hands on each instance's calls in their order, and bounds how many may wait for their turn.

use indexmap::IndexMap;

use super::order::Order;
use super::{Call, InstanceId};
use scopestats_model::{Phase, Record};

/// So many calls may wait for earlier ones, which is more than the ring buffers hold by default.
const MOST_WAITING: usize = 1 << 22;
/// The limit once records are known to be lost, since an earlier call may then never come.
const MOST_WAITING_AFTER_LOSS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Turn {
    Due,
    /// So many calls just before this one were given up.
    AfterLoss(u64),
    /// Later calls have been played already.
    Late,
}

impl Turn {
    /// Whether all blocks must be forgotten before this call, since one that was not played in its
    /// turn may have freed any. `missing` counts the calls that were given up and have not come since.
    #[inline]
    pub fn forgets_blocks(self, missing: &mut u64) -> bool {
        match self {
            Self::Due => false,
            Self::AfterLoss(count) => {
                *missing = missing.saturating_add(count);
                true
            }
            // The blocks that it could change were forgotten when it was given up.
            Self::Late if *missing > 0 => {
                *missing -= 1;
                false
            }
            Self::Late => true,
        }
    }
}

pub trait Play<H, S>: FnMut(InstanceId, &mut S, &Call<H>, Turn) {}
impl<H, S, F: FnMut(InstanceId, &mut S, &Call<H>, Turn)> Play<H, S> for F {}

#[derive(Clone)]
pub struct Sequencer<H, S> {
    instances: IndexMap<InstanceId, (Order<H>, S), foldhash::fast::FixedState>,
    /// The index of the instance that the latest record was for.
    recent: usize,
    waiting: usize,
    most_waiting: usize,
    has_losses: bool,
}

impl<H, S> Default for Sequencer<H, S> {
    fn default() -> Self {
        Self {
            instances: IndexMap::default(),
            recent: 0,
            waiting: 0,
            most_waiting: MOST_WAITING,
            has_losses: false,
        }
    }
}

impl<H: Copy, S: Default> Sequencer<H, S> {
    /// Takes a pool record or a `dropped` one, and ignores any other.
    #[inline]
    pub fn add(&mut self, record: &Record, holder: H, mut play: impl Play<H, S>) {
        let op = match record.phase {
            Phase::Pool(op) => op,
            Phase::Dropped => return self.expect_losses(),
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
        if (self.instances.get_index(self.recent)).is_none_or(|(&recent, _)| recent != id) {
            self.recent = self.index_of(id);
        }
        let count = self.instances.len();
        let (order, state) = &mut self.instances[self.recent];
        let elsewhere = self.waiting - order.len();
        let mut due = match order.admit(call.seq) {
            Some(turn) => Some((call, turn)),
            None => {
                order.hold(call);
                // One instance's long wait is no reason to give up on another's short one.
                let is_over =
                    self.waiting >= self.most_waiting && order.len() * count >= self.most_waiting;
                is_over.then(|| order.skip()).flatten()
            }
        };
        while let Some((call, turn)) = &due {
            play(id, state, call, *turn);
            due = order.pop();
        }
        order.shrink(count);
        self.waiting = elsewhere + order.len();
    }

    fn index_of(&mut self, id: InstanceId) -> usize {
        let entry = self.instances.entry(id);
        let index = entry.index();
        entry.or_default();
        index
    }

    pub fn expect_losses(&mut self) {
        self.has_losses = true;
        self.limit_waiting(MOST_WAITING_AFTER_LOSS);
    }

    pub fn limit_waiting(&mut self, most: usize) {
        self.most_waiting = self.most_waiting.min(most);
    }

    pub fn waiting(&self) -> usize {
        self.waiting
    }

    pub fn instance_count(&self) -> usize {
        self.instances.len()
    }

    /// Marks the calls that are missing now, if they may be lost. Returns whether there are any.
    pub fn mark_overdue(&mut self) -> bool {
        let has_any = self.has_losses && self.waiting > 0;
        if has_any {
            (self.instances.values_mut()).for_each(|(order, _)| order.mark_overdue());
        }
        has_any
    }

    /// Takes the marked calls that are still missing as lost.
    pub fn skip_overdue(&mut self, play: impl Play<H, S>) {
        self.skip_with(Order::skip_overdue, play);
    }

    /// Plays the calls that still wait for earlier ones, which are then taken as lost.
    pub fn flush(&mut self, play: impl Play<H, S>) {
        self.skip_with(Order::skip, play);
    }

    fn skip_with(
        &mut self,
        skip: impl Fn(&mut Order<H>) -> Option<(Call<H>, Turn)>,
        mut play: impl Play<H, S>,
    ) {
        let count = self.instances.len();
        self.waiting = 0;
        for (&id, (order, state)) in &mut self.instances {
            while let Some((call, turn)) = order.pop().or_else(|| skip(order)) {
                play(id, state, &call, turn);
            }
            order.shrink(count);
            self.waiting += order.len();
        }
    }

    /// In the order of their first records.
    pub fn instances(&self) -> impl Iterator<Item = (InstanceId, &Order<H>, &S)> {
        (self.instances.iter()).map(|(&id, (order, state))| (id, order, state))
    }

    pub fn instance(&mut self, id: InstanceId) -> &mut (Order<H>, S) {
        self.instances.entry(id).or_default()
    }

    pub fn states(&mut self) -> impl Iterator<Item = (InstanceId, &mut S)> {
        self.instances
            .iter_mut()
            .map(|(&id, (_, state))| (id, state))
    }

    pub fn into_instances(self) -> impl Iterator<Item = (InstanceId, S)> {
        (self.instances.into_iter()).map(|(id, (_, state))| (id, state))
    }
}
