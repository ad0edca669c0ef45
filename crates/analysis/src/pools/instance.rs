//! Plays one instance's calls into its figures.

use std::ops::RangeInclusive;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::PoolTotals;
use super::figures::{Figures, Holder, OTHER_SITE};
use super::room::{Declared, Replay, Room};
use crate::ledger::{Blocks, Call, Change, InstanceId, Misuse, Turn};
use crate::peaks::Gauges;
use crate::tree::ROOT;
use scopestats_model::{ABSENT, PoolOp, SiteId, present};

/// Past so many holders over all pools, a new one is known by its site alone. Past twice as many,
/// it is not known at all.
pub const MOST_HOLDERS: usize = 100_000;

/// What all of a run's instances have in common.
pub struct Shared {
    window: RangeInclusive<u64>,
    /// By resource.
    pub declared: Vec<Declared>,
    undeclared: Declared,
    pub blocks: usize,
    pub most_blocks: usize,
    /// How many frees are remembered, over all instances.
    pub most_frees: u64,
    pub holders: usize,
}

impl Shared {
    pub fn within(window: RangeInclusive<u64>) -> Self {
        Self {
            window,
            declared: Vec::new(),
            undeclared: Declared::default(),
            blocks: 0,
            most_blocks: usize::MAX,
            most_frees: u64::MAX,
            holders: 0,
        }
    }

    #[inline]
    fn declared(&self, (resource, _): InstanceId) -> &Declared {
        self.declared
            .get(resource as usize)
            .unwrap_or(&self.undeclared)
    }

    fn has_window(&self) -> bool {
        self.window != (0..=ABSENT)
    }
}

/// What an instance's figures lack.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Gaps {
    /// The calls that later ones show to be missing.
    pub lost: u64,
    /// How often all blocks had to be forgotten.
    pub restarts: u64,
    /// The allocations that came while the most blocks were being kept.
    pub untracked: u64,
    /// The calls that still wait for an earlier one.
    pub pending: u64,
    /// The calls whose holder was past the limit.
    pub merged: u64,
    /// Calls were recovered, and the blocks from before them had not been saved.
    #[serde(skip)]
    pub unsaved_blocks: bool,
}

impl Gaps {
    /// Whether blocks may be held that the figures don't know.
    #[inline]
    pub fn hide_blocks(&self) -> bool {
        self.restarts > 0 || self.untracked > 0 || self.unsaved_blocks
    }
}

/// The figures that calls go into. Both have the same holders at the same places.
#[derive(Clone, Default)]
pub struct Stretches {
    pub whole: Figures,
    part: Option<Figures>,
    is_part_over: bool,
    holder_indices: HashMap<Holder, u32>,
    site_indices: HashMap<SiteId, u32>,
    recent: Option<(Holder, u32)>,
}

impl Stretches {
    #[inline(always)]
    fn each(&mut self, mut change: impl FnMut(&mut Figures)) {
        change(&mut self.whole);
        if let Some(part) = self.part.as_mut().filter(|_| !self.is_part_over) {
            change(part);
        }
    }

    fn move_window(&mut self, ts: u64, window: &RangeInclusive<u64>) {
        if self.part.is_none() && ts >= *window.start() {
            self.part = Some(self.whole.afresh());
        }
        self.is_part_over |= ts > *window.end();
    }

    /// `holders` counts those of all pools.
    #[inline]
    pub fn index_of(&mut self, holder: Holder, holders: &mut usize, gaps: &mut Gaps) -> u32 {
        match self.recent {
            Some((recent, index)) if recent == holder => index,
            _ => match self.holder_indices.get(&holder) {
                Some(&index) => self.recent.insert((holder, index)).1,
                None => self.add_holder(holder, holders, gaps),
            },
        }
    }

    #[cold]
    fn add_holder(&mut self, mut holder: Holder, holders: &mut usize, gaps: &mut Gaps) -> u32 {
        if *holders >= MOST_HOLDERS {
            gaps.merged = gaps.merged.saturating_add(1);
            holder.node = ROOT;
            if *holders >= 2 * MOST_HOLDERS && !self.holder_indices.contains_key(&holder) {
                holder.site = OTHER_SITE;
            }
        }
        self.intern(holder, holders)
    }

    /// As [`Self::index_of`], with no limit.
    pub fn intern(&mut self, holder: Holder, holders: &mut usize) -> u32 {
        let next = self.whole.holdings.len() as u32;
        let index = *self.holder_indices.entry(holder).or_insert(next);
        if index == next {
            *holders += 1;
            let next = self.whole.sites.len() as u32;
            let site_index = *self.site_indices.entry(holder.site).or_insert(next);
            self.each(|it| it.add_holder(holder, site_index));
        }
        index
    }

    /// Counts a call that is out of its turn, without its effect on the blocks.
    fn count(&mut self, call: &Call<u32>) {
        match call.op {
            PoolOp::Alloc => self.each(|it| it.pass_over(call.holder, call.size)),
            PoolOp::Failed => self.each(|it| it.fail(call, || None)),
            PoolOp::Waited => self.each(|it| it.wait(call)),
            PoolOp::Free | PoolOp::Resize => {}
        }
    }
}

#[derive(Default)]
pub struct Instance {
    pub figures: Stretches,
    /// Each knows its holder's place in the figures.
    pub blocks: Blocks<u32>,
    pub gaps: Gaps,
    pub replay: Replay,
    /// The figures were restored without all of their blocks.
    pub lacks_blocks: bool,
    /// The most that has been held since this was last taken, and when.
    pub highest: Option<(u64, u64)>,
}

impl Instance {
    #[inline]
    pub fn play(
        &mut self,
        id: InstanceId,
        call: &Call<Holder>,
        turn: Turn,
        shared: &mut Shared,
        gauges: &Gauges,
    ) {
        if turn != Turn::Due || self.lacks_blocks {
            self.note_turn(turn, shared);
        }
        if shared.has_window() {
            self.figures.move_window(call.ts, &shared.window);
        }
        let needs_holder = call.op != PoolOp::Free || !self.blocks.holds(call.id);
        let call = &call.held_by(match needs_holder {
            true => (self.figures).index_of(call.holder, &mut shared.holders, &mut self.gaps),
            false => 0,
        });
        match call.op {
            _ if turn == Turn::Late => self.figures.count(call),
            PoolOp::Waited => self.figures.count(call),
            PoolOp::Failed => self.fail(id, call, shared, gauges),
            PoolOp::Alloc | PoolOp::Resize if self.passes_over(call, shared) => {}
            _ => self.change_blocks(id, call, shared),
        }
    }

    #[cold]
    fn note_turn(&mut self, turn: Turn, shared: &mut Shared) {
        if std::mem::take(&mut self.lacks_blocks) {
            self.gaps.unsaved_blocks = true;
            self.forget_blocks(shared);
            self.figures.each(Figures::give_all_back);
        }
        if turn.forgets_blocks(&mut self.gaps.lost) {
            self.gaps.restarts = self.gaps.restarts.saturating_add(1);
            self.forget_blocks(shared);
        }
    }

    fn forget_blocks(&mut self, shared: &mut Shared) {
        self.replay = Replay::default();
        for block in std::mem::take(&mut self.blocks).held() {
            self.figures
                .each(|it| it.give_back(block.holder, block.size));
            shared.blocks -= 1;
        }
    }

    /// Leaves out a block for which there is no room, or whose holder has been forgotten.
    #[inline]
    fn passes_over(&mut self, call: &Call<u32>, shared: &mut Shared) -> bool {
        let is_full = shared.blocks >= shared.most_blocks;
        let is_of_unknown = call.resizes_a_block() && self.gaps.hide_blocks();
        let new_id = call.taken_id();
        if !(is_full || is_of_unknown) || self.blocks.holds(call.id) {
            return false;
        }
        if let Some(old) = self.blocks.pass_over(new_id) {
            shared.blocks -= 1;
            self.figures.each(|it| {
                it.misuse(call, Misuse::IdInUse, new_id);
                it.give_back(old.holder, old.size);
            });
        }
        if !is_of_unknown {
            self.gaps.untracked = self.gaps.untracked.saturating_add(1);
            self.figures.each(|it| it.pass_over(call.holder, call.size));
        }
        true
    }

    #[inline]
    fn change_blocks(&mut self, id: InstanceId, call: &Call<u32>, shared: &mut Shared) {
        let (figures, replay) = (&mut self.figures, &mut self.replay);
        let hides_blocks = self.gaps.hide_blocks();
        if !hides_blocks {
            replay.play(call, shared.declared(id), id.1);
        }
        self.blocks.play(call, |change| match change {
            Change::Allocated(block) => {
                shared.blocks += 1;
                figures.each(|it| it.allocate(block.holder, block.size, call.ts));
            }
            Change::Freed(block) => {
                shared.blocks -= 1;
                // A block whose id is taken again went at some unknown time.
                let ts = if call.op == PoolOp::Free {
                    call.ts
                } else {
                    ABSENT
                };
                figures.each(|it| it.free(block.holder, block.size, [block.ts, ts]));
            }
            Change::Resized { old, new } => {
                figures.each(|it| it.resize(new.holder, [old.size, new.size], call.ts));
            }
            Change::Misused(Misuse::UnknownFree) if hides_blocks => {}
            Change::Misused(kind) => {
                let id = match kind {
                    Misuse::IdInUse => call.taken_id(),
                    _ => call.id,
                };
                figures.each(|it| it.misuse(call, kind, id));
            }
            Change::Failed | Change::Waited | Change::Lost(_) => {}
        });
        let held = figures.whole.held.size;
        if self.highest.is_none_or(|it| held > it.0) {
            self.highest = Some((held, call.ts));
        }
    }

    #[cold]
    fn fail(&mut self, id: InstanceId, call: &Call<u32>, shared: &Shared, gauges: &Gauges) {
        let sampled = gauges.find(id.0, id.1).filter(|it| it.last_ts <= call.ts);
        let (blocks, replay, gaps) = (&self.blocks, &self.replay, &self.gaps);
        let room = || {
            let sizes = blocks.held().map(|it| it.size);
            let mut room = match gaps.hide_blocks() {
                true => Room::UNKNOWN,
                false => replay.room((shared.declared(id), id.1), sizes, call.size),
            };
            room.last_level = sampled.and_then(|it| present(it.last));
            Some(room)
        };
        self.figures.each(|it| it.fail(call, room));
    }

    pub fn start_part(&mut self) {
        if !self.figures.is_part_over {
            self.figures.part = Some(self.figures.whole.afresh());
        }
    }

    /// `waiting` are the calls that have come and not had their turn.
    pub fn totals<'a>(
        &self,
        waiting: impl Iterator<Item = &'a Call<Holder>>,
        shared: &Shared,
    ) -> PoolTotals {
        let (mut figures, mut gaps, mut holders) =
            (self.figures.clone(), self.gaps, shared.holders);
        if shared.has_window() && figures.part.is_none() {
            figures.part = Some(figures.whole.afresh());
        }
        for call in waiting {
            gaps.pending = gaps.pending.saturating_add(1);
            let holder = figures.index_of(call.holder, &mut holders, &mut gaps);
            let outside = !shared.window.contains(&call.ts);
            let part = figures.part.take_if(|_| outside);
            figures.count(&call.held_by(holder));
            figures.part = figures.part.or(part);
        }
        PoolTotals {
            whole: figures.whole,
            part: figures.part,
            is_part_over: figures.is_part_over,
            gaps,
            ..PoolTotals::default()
        }
    }
}
