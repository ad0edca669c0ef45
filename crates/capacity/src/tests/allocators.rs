//! Each allocator's shortcuts, against the plain replay that only starts, allocates and frees.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::allocator::{self, Allocator, Bounds, InOrder};
use crate::demand::{Demand, PeakIndex};
use scopestats_compute::backend::Backend;
use scopestats_compute::{Options, Unwatched};
use scopestats_model::AllocatorKind::{Contiguous, Slots};

/// An allocator with no more than the interface demands.
struct Plain(&'static dyn Allocator);

impl Allocator for Plain {
    fn start(&self, room: u64) -> Box<dyn InOrder> {
        self.0.start(room)
    }

    fn bounds(&self, demand: &Demand) -> Bounds {
        self.0.bounds(demand)
    }
}

/// Each step has a size, and says how many more of the oldest allocations may go before it.
fn demand(steps: &[(u64, usize)]) -> Demand {
    let (mut starts, mut pinned, mut held, mut oldest) = (vec![0], Vec::new(), Vec::new(), 0);
    for (step, &(size, released)) in steps.iter().enumerate() {
        oldest = step.min(oldest + released);
        starts.push(starts[step] + size);
        pinned.push(oldest as u32);
        held.push(starts[step + 1] - starts[oldest]);
    }
    Demand {
        starts,
        pinned,
        surely_held: PeakIndex::new(held.clone().into()),
        held: held.into(),
        starts_at_zero: true,
        caveats: Vec::new(),
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn shortcuts_agree_with_the_plain_replay(steps in prop::collection::vec((1..12u64, 0..3usize), 1..30)) {
        let demand = demand(&steps);
        let rooms: Vec<_> = (0..demand.total() + 2).collect();
        let mut backend = Backend::choose(&Options::default(), 0.0).unwrap();
        for allocator in [Slots, Contiguous].map(allocator::of) {
            let [fast, plain] = [allocator, &Plain(allocator)]
                .map(|it| it.replay(&demand, &rooms, &mut backend, 1, &mut Unwatched).unwrap().unwrap());
            let enough = allocator.bounds(&demand).enough;
            for (&room, (fast, plain)) in rooms.iter().zip(fast.into_iter().zip(plain)) {
                let overflow = demand.surely_held.first_above(room, 0);
                prop_assert_eq!(fast.into_iter().chain(overflow).min(), plain, "in {}", room);
                prop_assert!(plain.is_none() || room < enough);
                prop_assert!(allocator.places_blocks() || plain == overflow);
            }
        }
    }
}

#[test]
fn a_free_out_of_order_gives_slots_back_at_once_and_a_ring_its_room_when_the_tail_gets_there() {
    for (kind, is_at_once) in [(Slots, true), (Contiguous, false)] {
        let mut arena = allocator::of(kind).start(12);
        assert!((0..3).all(|_| arena.admits(4)));
        arena.release(1, 4);
        assert_eq!(arena.admits(1), is_at_once);
        arena.release(0, 4);
        assert!(arena.admits(7));
    }
}
