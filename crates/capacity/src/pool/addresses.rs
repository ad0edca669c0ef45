//! Checks a heap's rules against its blocks' ids, where those are addresses or offsets in it.
//!
//! An id may be any number, so it is taken for an address only if the blocks behave as a heap's do.

use std::collections::BTreeMap;

use super::log::{Call, PoolLog, RequestId};
use super::rules::PoolRules;
use scopestats_allocators::{AnyArena, Arena, Block, Shape};
use scopestats_model::AllocatorKind::{BestFit, FirstFit};

/// So many blocks don't lie where the rules put them by chance.
const ENOUGH_AGREEING: usize = 4;

#[derive(Clone, Copy)]
pub enum Mismatch {
    /// Every block has at least so many more units around it than the rules give it.
    Spaced(u64),
    /// This request's block is the first that lies elsewhere. If enough agreed before it, it
    /// `is_proven` that the ids are places in this very heap, and not in one that stands in for it.
    Misplaced { request: RequestId, is_proven: bool },
}

pub fn check(log: &PoolLog, rules: &PoolRules, capacity: u64) -> Option<Mismatch> {
    match least_gap(log, rules.shape(), capacity)? {
        0 => first_misplaced(log, rules, capacity),
        gap => Some(Mismatch::Spaced(gap)),
    }
}

/// `None` unless the ids are addresses: blocks never overlap, lie within the capacity, and go into
/// room that others have left.
fn least_gap(log: &PoolLog, shape: Shape, capacity: u64) -> Option<u64> {
    let (mut ids, mut held) = (vec![0; log.slots], BTreeMap::<u64, u64>::new());
    let (mut lowest, mut highest) = (u64::MAX, 0);
    let (mut least, mut is_reused) = (None::<u64>, false);
    for (_, call, id) in log.first_calls() {
        let (slot, size) = match call {
            Call::Alloc { slot, size } => (slot, size),
            Call::Resize { slot, size, .. } => {
                held.remove(&ids[slot as usize]);
                (slot, size)
            }
            Call::Free { slot } => {
                held.remove(&ids[slot as usize]);
                continue;
            }
            Call::Failed { .. } | Call::Waited { .. } => continue,
        };
        let before = (held.range(..id).next_back()).map(|(&start, &size)| (id - start, size));
        let after = held
            .range(id..)
            .next()
            .map(|(&start, _)| (start - id, size));
        for (distance, size) in before.into_iter().chain(after) {
            if distance < size {
                return None;
            }
            let gap = distance.saturating_sub(shape.units(size));
            least = Some(least.map_or(gap, |it| it.min(gap)));
        }
        is_reused |= matches!(call, Call::Alloc { .. }) && (lowest..highest).contains(&id);
        (lowest, highest) = (lowest.min(id), highest.max(id.checked_add(size)?));
        ids[slot as usize] = id;
        held.insert(id, size);
    }
    least.filter(|_| is_reused && highest - lowest <= capacity)
}

fn first_misplaced(log: &PoolLog, rules: &PoolRules, capacity: u64) -> Option<Mismatch> {
    let kind = (rules.allocator).filter(|it| matches!(it, FirstFit | BestFit))?;
    // Equal blocks need the same room in whichever order they are handed out.
    if log.has_equal_sizes() {
        return None;
    }
    let mut arena = AnyArena::new(kind, rules.shape(), rules.of_ring().room_in(capacity));
    let (mut blocks, mut base) = (vec![Block::default(); log.slots], None);
    let mut agreeing = 0;
    for (request, call, id) in log.first_calls() {
        let (slot, block) = match call {
            Call::Alloc { slot, size } => (slot, arena.allocate(size)?),
            Call::Resize { slot, size, moves } => {
                (slot, arena.resize(blocks[slot as usize], size, moves)?)
            }
            Call::Free { slot } => {
                arena.free(blocks[slot as usize]);
                continue;
            }
            Call::Failed { .. } | Call::Waited { .. } => continue,
        };
        let start = id.wrapping_sub(block.place);
        if *base.get_or_insert(start) != start {
            let is_proven = agreeing >= ENOUGH_AGREEING;
            return Some(Mismatch::Misplaced { request, is_proven });
        }
        agreeing += usize::from(block.place > 0);
        blocks[slot as usize] = block;
    }
    None
}
