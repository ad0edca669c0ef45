//! Plays a log against an arena.

use super::log::{Call, PoolLog, RequestId};
use scopestats_allocators::{Arena, Block, MOST_ROOM, Measured, Shape, Slots};

/// Gives the first request that fails. `granted` sees the arena after each of the others.
#[inline]
pub fn play<A: Arena>(
    log: &PoolLog,
    arena: &mut A,
    mut granted: impl FnMut(&A, RequestId),
) -> Option<RequestId> {
    let mut blocks = vec![Block::default(); log.slots + 1];
    for (request, call) in log.sure_calls() {
        let (slot, block) = match call {
            Call::Alloc { slot, size } => (slot as usize, arena.allocate(size)),
            Call::Failed { size } => (log.slots, arena.allocate(size)),
            Call::Resize { slot, size, moves } => {
                let slot = slot as usize;
                (slot, arena.resize(blocks[slot], size, moves))
            }
            Call::Free { slot } => {
                arena.free(blocks[slot as usize]);
                continue;
            }
            Call::Waited { .. } => continue,
        };
        let Some(block) = block else {
            return Some(request);
        };
        blocks[slot] = block;
        granted(arena, request);
    }
    None
}

/// The most that must be held at once.
#[derive(Clone, Copy, Default)]
pub struct Peak {
    pub units: u64,
    pub request: Option<RequestId>,
}

impl Peak {
    /// Unless `counts_moves`, every resize is taken to be in place. `None` if no arena holds it.
    pub fn of(log: &PoolLog, shape: Shape, counts_moves: bool) -> Option<Self> {
        let (mut peak, slots) = (Self::default(), Slots::new(shape, MOST_ROOM));
        let mut note = |slots: &Slots, request| {
            if slots.needs().fits > peak.units {
                (peak.units, peak.request) = (slots.needs().fits, Some(request));
            }
        };
        let failure = match counts_moves {
            true => play(log, &mut { slots }, note),
            false => play(log, &mut InPlace(slots), |it, request| note(&it.0, request)),
        };
        failure.is_none().then_some(peak)
    }
}

/// Slots that never move a block.
struct InPlace(Slots);

impl Arena for InPlace {
    fn allocate(&mut self, size: u64) -> Option<Block> {
        self.0.allocate(size)
    }

    fn free(&mut self, block: Block) {
        self.0.free(block);
    }

    fn resize_in_place(&mut self, block: Block, size: u64) -> Option<Block> {
        self.0.resize_in_place(block, size)
    }

    fn resize(&mut self, block: Block, size: u64, _: bool) -> Option<Block> {
        self.0.resize_in_place(block, size)
    }

    fn free_units(&self) -> u64 {
        self.0.free_units()
    }

    fn largest_free(&self) -> u64 {
        self.0.largest_free()
    }
}
