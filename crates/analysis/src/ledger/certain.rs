//! A ledger of the blocks that are certainly held, for what shows a pool over time.

use super::{Blocks, Call, Change, Handle, InstanceId, Misuse, Sequencer, Turn};
use scopestats_model::{PoolOp, Record};

struct Instance<H, S> {
    state: S,
    blocks: Blocks<H>,
    missing: u64,
    has_lost_calls: bool,
}

impl<H, S: Default> Default for Instance<H, S> {
    fn default() -> Self {
        Self {
            state: S::default(),
            blocks: Blocks::default(),
            missing: 0,
            has_lost_calls: false,
        }
    }
}

impl<H: Copy, S> Instance<H, S> {
    #[inline]
    fn play(&mut self, call: &Call<H>, turn: Turn, handle: &mut impl Handle<H, S>) {
        if turn.forgets_blocks(&mut self.missing) {
            let count = match turn {
                Turn::AfterLoss(count) => count,
                _ => 0,
            };
            (self.blocks, self.has_lost_calls) = (Blocks::default(), true);
            handle(&mut self.state, call, Change::Lost(count));
        }
        match call.op {
            PoolOp::Alloc | PoolOp::Free | PoolOp::Resize if turn == Turn::Late => {}
            _ if call.resizes_a_block() && self.has_lost_calls && !self.blocks.holds(call.id) => {
                if let Some(old) = self.blocks.pass_over(call.new_id) {
                    handle(&mut self.state, call, Change::Misused(Misuse::IdInUse));
                    handle(&mut self.state, call, Change::Freed(&old));
                }
            }
            _ => self.blocks.play(call, |change| match change {
                Change::Misused(Misuse::UnknownFree) if self.has_lost_calls => {}
                change => handle(&mut self.state, call, change),
            }),
        }
    }
}

/// Like a [`super::Ledger`], but a [`Change::Lost`] means that all blocks are forgotten, since a
/// lost call may have freed any. So what is held is a lower bound from there on, as in a summary.
pub struct CertainLedger<H, S>(Sequencer<H, Instance<H, S>>);

impl<H, S> Default for CertainLedger<H, S> {
    fn default() -> Self {
        Self(Sequencer::default())
    }
}

impl<H: Copy, S: Default> CertainLedger<H, S> {
    #[inline]
    pub fn add(&mut self, record: &Record, holder: H, mut handle: impl Handle<H, S>) {
        (self.0).add(record, holder, |_, it, call, turn| {
            it.play(call, turn, &mut handle)
        });
    }

    /// For a run that lacks some calls and goes on. Those that were awaited at the last such call,
    /// and have still not come, are taken as lost.
    pub fn skip_overdue(&mut self, mut handle: impl Handle<H, S>) {
        self.0.expect_losses();
        (self.0).skip_overdue(|_, it, call, turn| it.play(call, turn, &mut handle));
        self.0.mark_overdue();
    }

    /// Plays the calls that still wait for earlier ones.
    pub fn flush(&mut self, mut handle: impl Handle<H, S>) {
        (self.0).flush(|_, it, call, turn| it.play(call, turn, &mut handle));
    }

    pub fn states(&self) -> impl Iterator<Item = (InstanceId, &S)> {
        self.0.instances().map(|(id, _, it)| (id, &it.state))
    }

    /// Flushes, and gives each instance's state.
    pub fn finish(mut self, handle: impl Handle<H, S>) -> Vec<(InstanceId, S)> {
        self.flush(handle);
        Vec::from_iter(self.0.into_instances().map(|(id, it)| (id, it.state)))
    }
}
