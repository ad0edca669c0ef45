//! Reads a run's pool records into a log for each instance.

use super::log::{Call, PoolLog, RequestId, Slot};
use crate::allocations::Caveat;
use scopestats_analysis::ledger::{self, Change, Ledger, Misuse};
use scopestats_model::{Record, SortRows};

/// What the ledger keeps with each block.
#[derive(Clone, Copy, Default)]
struct Held {
    slot: Slot,
    /// The request that allocated it.
    request: RequestId,
}

#[derive(Default)]
pub struct PoolReading(Ledger<Held, Writer>);

impl PoolReading {
    /// Takes a pool's record, or a `dropped` one.
    #[inline]
    pub fn add(&mut self, record: &Record) {
        self.0.add(record, Held::default(), Writer::write);
    }

    /// By resource, then by ring. `caveat` is what holds for the whole run.
    pub fn finish(mut self, caveat: Option<Caveat>) -> Vec<PoolLog> {
        self.0.flush(Writer::write);
        let finish = |((resource, ring), it): (_, ledger::Instance<Held, Writer>)| {
            let mut log = it.state.log;
            (log.resource, log.ring) = (resource, ring);
            log.caveats.extend(caveat);
            log
        };
        let mut logs: Vec<_> = self.0.into_instances().map(finish).collect();
        logs.sort_rows_by_key(|it| (it.resource, it.ring));
        logs
    }
}

#[derive(Default)]
struct Writer {
    log: PoolLog,
    free_slots: Vec<Slot>,
    first_tid: Option<u64>,
    held: u128,
    has_resizes: bool,
    /// The next free has no record, and came at some time after its block's allocation.
    is_next_free_guessed: bool,
}

impl Writer {
    #[inline]
    fn write(&mut self, call: &ledger::Call<Held>, change: Change<'_, Held>) {
        let (request, size) = (self.log.requests(), call.size);
        let (mut number, mut id) = (self.log.allocations() + 1, call.id);
        let logged = match change {
            Change::Allocated(block) => {
                let slot = self.free_slots.pop().unwrap_or(self.log.slots as Slot);
                self.log.slots = self.log.slots.max(slot as usize + 1);
                block.holder = Held { slot, request };
                self.change_held(0, size);
                Call::Alloc { slot, size }
            }
            Change::Freed(block) => {
                let Held { slot, request } = block.holder;
                if std::mem::take(&mut self.is_next_free_guessed) {
                    self.doubt(Caveat::IdInUse, request + 1);
                }
                self.free_slots.push(slot);
                self.change_held(block.size, 0);
                Call::Free { slot }
            }
            Change::Resized { old, .. } => {
                let (slot, moves) = (old.holder.slot, call.id != call.new_id);
                (number, self.has_resizes) = (self.log.number(old.holder.request), true);
                id = call.new_id;
                self.change_held(old.size, size);
                Call::Resize { slot, size, moves }
            }
            Change::Failed => {
                // What failed may have been a resize, which needs less than a new block does.
                self.doubt(Caveat::Failed, request + u32::from(!self.has_resizes));
                self.log.first_refusal.get_or_insert(request);
                Call::Failed { size }
            }
            Change::Waited => {
                self.doubt(Caveat::Waited, request);
                self.log.first_refusal.get_or_insert(request);
                Call::Waited { size }
            }
            Change::Misused(Misuse::IdInUse) => return self.is_next_free_guessed = true,
            // The record that was lost explains it.
            Change::Misused(_) if self.log.caveats.contains(&Caveat::Lost) => return,
            Change::Misused(Misuse::DoubleFree) => return self.note(Caveat::DoubleFree),
            Change::Misused(Misuse::UnknownFree) => return self.note(Caveat::EarlyBlocks),
            Change::Lost(_) => return self.doubt(Caveat::Lost, request),
        };
        self.log.push(logged, call.site, number, id);
        self.log.is_shared |= *self.first_tid.get_or_insert(call.tid) != call.tid;
    }

    #[inline]
    fn change_held(&mut self, old: u64, new: u64) {
        self.held = self.held - u128::from(old) + u128::from(new);
        let held = self.held.try_into().unwrap_or(u64::MAX);
        self.log.observed = self.log.observed.max(held);
    }

    fn note(&mut self, caveat: Caveat) {
        if !self.log.caveats.contains(&caveat) {
            self.log.caveats.push(caveat);
        }
    }

    fn doubt(&mut self, caveat: Caveat, from: RequestId) {
        self.note(caveat);
        let earliest = self.log.doubtful_from.get_or_insert(from);
        *earliest = from.min(*earliest);
    }
}
