//! Works out a ring's [`Demand`] from its log under some rules, with the caveats that this raises.

use crate::allocations::{Caveat, RingLog, Step};
use crate::allocator::{self, Allocator, Usage};
use crate::demand::{Demand, PeakIndex};
use crate::rules::ResolvedRules;
use scopestats_model::{Release, Rules};

/// `host` has the rules that the host declared, which say how the recorded sizes came about.
/// `capacity` is the one that the ring had throughout.
pub fn demand(log: &RingLog, rules: &ResolvedRules, capacity: Option<u64>, host: Rules) -> Demand {
    let mut caveats = Vec::new();
    let mut caveat = |caveat, applies: bool| caveats.extend(applies.then_some(caveat));
    let recorded_with = allocator::of(host.allocator.unwrap_or(rules.allocator));
    let places_blocks = rules.allocator().places_blocks();
    // A ring that held more than its capacity has not told where it ends.
    let room = (capacity.and_then(|it| it.checked_sub(host.reserved.unwrap_or(0).into())))
        .filter(|&room| room >= log.observed.max(1));
    let mut sizes = recorded_with.recorded_sizes(log, room, host.allocator.is_some());
    let padding = room.map_or(Caveat::UnknownCapacity, |_| Caveat::Padding);
    let has_sums = !log.steps.iter().all(Step::is_one_block);
    let counts_blocks = places_blocks || rules.release == Release::Tail;
    caveat(Caveat::Boundaries, has_sums && counts_blocks);
    caveat(padding, sizes.iter().any(|(least, most)| least != most));
    caveat(Caveat::LateStart, places_blocks && log.origin != 0);
    caveat(Caveat::LateRelease, rules.release == Release::Late);
    let has_overlap = log.may_overlap && rules.release != Release::Tail;
    caveat(Caveat::Overlap, has_overlap);
    let is_outside = |step: &Step| step.oldest_open.is_none();
    let has_outsiders = rules.release != Release::Tail && log.steps.iter().any(is_outside);
    caveat(Caveat::OutsideScopes, has_outsiders);
    // A sum can be aligned though its blocks are not.
    let is_hosts_own = u64::from(host.align.unwrap_or(1)).is_multiple_of(rules.align);
    if !is_hosts_own || (sizes.iter()).any(|(_, most)| !most.is_multiple_of(rules.align)) {
        caveat(Caveat::Unaligned, has_sums);
        let aligned = |size: u64| size.next_multiple_of(rules.align);
        (sizes.iter_mut()).for_each(|it| *it = (aligned(it.0), aligned(it.1)));
    }

    // Only a release at a scope's end says that a full ring waits, and loses nothing.
    let follows_tail = rules.release == Release::Tail || has_outsiders;
    if let Some(largest) = (sizes.iter().map(|size| size.1).max()).filter(|_| follows_tail) {
        let reserved = rules.reserved.max(host.reserved.unwrap_or(0).into());
        let room = capacity.map(|it| it.saturating_sub(reserved));
        // Unless its reserve is known, a ring may keep one unit free to tell full from empty.
        let spare = u64::from(reserved == 0 && host.reserved.is_none());
        let was_full = |room| {
            log.observed.saturating_add(1 + spare) > room
                || may_have_refused(log, recorded_with, room, largest)
        };
        caveat(Caveat::Full, room.is_some_and(was_full));
        caveat(Caveat::MaybeFull, room.is_none());
    }

    let lower = Sums::of(log, sizes.iter().map(|size| size.0));
    let higher = Sums::of(log, sizes.iter().map(|size| size.1));
    let (pinned, held): (_, Vec<_>) = higher.held(rules, true).unzip();
    Demand {
        surely_held: PeakIndex::new(Vec::from_iter(lower.held(rules, false).map(|it| it.1)).into()),
        starts: higher.starts,
        pinned,
        held: held.into(),
        starts_at_zero: log.origin == 0,
        caveats,
    }
}

/// A request that was refused leaves no record, and an allocation that was overwritten looks like one
/// that was released. So a ring counts as full whenever its largest block might not have fitted.
fn may_have_refused(log: &RingLog, allocator: &dyn Allocator, room: u64, largest: u64) -> bool {
    log.steps.iter().any(|step| {
        // Between two records, releases may have come after all the allocations.
        let tail = match step.is_one_block() {
            true => step.tail,
            false => step.tail_before,
        };
        let (used, head) = (step.head - tail, log.origin.saturating_add(step.head));
        allocator.may_refuse(Usage { room, used, head }, largest)
    })
}

/// The running totals of one extreme of the sizes.
struct Sums<'a> {
    steps: &'a [Step],
    starts: Vec<u64>,
}

impl<'a> Sums<'a> {
    fn of(log: &'a RingLog, sizes: impl Iterator<Item = u64>) -> Self {
        let ends = sizes.scan(0, |sum, size| {
            *sum += size;
            Some(*sum)
        });
        Self {
            steps: &log.steps,
            starts: [0].into_iter().chain(ends).collect(),
        }
    }

    /// For each step, the oldest that stays while it is made, and the sum from there.
    fn held(&self, rules: &ResolvedRules, is_higher: bool) -> impl Iterator<Item = (u32, u64)> {
        let release = rules.release;
        // One task's slots need not go together.
        let is_divisible = !rules.allocator().places_blocks() && rules.align == 1;
        // The oldest step that waits for the tail, which has not passed it.
        let mut waiting = 0;
        let waits = move |step: &Step| {
            release == Release::Tail || (is_higher && step.oldest_open.is_none())
        };
        self.steps.iter().enumerate().map(move |(index, step)| {
            // Between two records, releases may have come before or after the allocations.
            let takes_earlier_tail = is_higher && !step.is_one_block();
            let tail = if takes_earlier_tail {
                step.tail_before
            } else {
                step.tail
            };
            let stays = |step: &Step| waits(step) && step.head > tail;
            while waiting < index && !stays(&self.steps[waiting]) {
                waiting += 1;
            }
            let open = step.oldest_open.filter(|_| release != Release::Tail);
            let oldest = open.map_or(waiting, |open| waiting.min(open as usize));
            let (first, size) = (
                &self.steps[oldest],
                self.starts[oldest + 1] - self.starts[oldest],
            );
            let of_first = match first.is_one_block() {
                true if !is_divisible || oldest == index => size,
                _ if waits(first) => size.min(first.head.saturating_sub(tail)),
                false if first.oldest_open.is_none() => 0,
                _ => size,
            };
            (
                oldest as u32,
                of_first + self.starts[index + 1] - self.starts[oldest + 1],
            )
        })
    }
}
