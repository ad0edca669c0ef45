//! A track under an allocator's rules: each allocation's size, and what must stay while it is made.
//!
//! Where the trace leaves room, both readings are kept. The generous one decides what is enough, and
//! the sparing one what is too little.

use serde::Serialize;

use super::fullness::Recorded;
use super::{Doubt, Step, Track};
use scopestats_model::{Allocator, Release, Resource, Rules, Wrap, is_bytes};

/// [`Rules`], with none left open.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Behaviour {
    pub allocator: Allocator,
    pub release: Release,
    pub reserved: u64,
    pub align: u64,
    pub power_of_two: bool,
    pub smallest: u64,
    /// Neither the host nor the user gave the allocator, or the release.
    pub assumed: bool,
}

/// What a resource's tracks show of its rules. It is gathered from all rings and runs, so that the
/// same rules are assumed for each.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    has_large_blocks: bool,
    releases_early: bool,
}

impl Evidence {
    pub fn add(&mut self, track: &Track) {
        self.has_large_blocks |= advances(track).any(|(it, size)| it.is_one_block() && size > 1);
        self.releases_early |= track.releases_early;
    }
}

impl Behaviour {
    /// Takes the likely rules for those that are not given.
    pub fn of(rules: Rules, resource: &Resource, evidence: Evidence) -> Self {
        let has_blocks = is_bytes(resource.unit.as_deref())
            || resource.name == "heap"
            || evidence.has_large_blocks;
        Self {
            allocator: rules.allocator.unwrap_or(match has_blocks {
                true => Allocator::Contiguous,
                false => Allocator::Slots,
            }),
            release: rules.release.unwrap_or(match evidence.releases_early {
                true => Release::Tail,
                false => Release::Scope,
            }),
            reserved: rules.reserved.unwrap_or(0).into(),
            align: rules.align.unwrap_or(1).clamp(1, 1 << 30).into(),
            power_of_two: rules.power_of_two.unwrap_or(false),
            smallest: rules.smallest.unwrap_or(0).into(),
            assumed: rules.allocator.is_none() || rules.release.is_none(),
        }
    }

    /// Takes the most demanding rules that `track` allows, for those that are not `given`.
    pub fn cautious(self, given: Rules, track: &Track) -> Self {
        let may_have_blocks = advances(track).any(|(_, size)| size > 1);
        Self {
            allocator: given.allocator.unwrap_or(match may_have_blocks {
                true => Allocator::Contiguous,
                false => self.allocator,
            }),
            release: given.release.unwrap_or(Release::Tail),
            ..self
        }
    }

    pub fn is_contiguous(&self) -> bool {
        self.allocator == Allocator::Contiguous
    }

    /// The first size from `size` up that the host accepts.
    pub fn allowed_from(&self, size: u64) -> u64 {
        let size = size.max(self.smallest);
        match self.power_of_two {
            true => size.checked_next_power_of_two().unwrap_or(u64::MAX),
            false => size,
        }
    }

    pub fn accepts(&self, size: u64) -> bool {
        size >= self.smallest.max(self.reserved) && (!self.power_of_two || size.is_power_of_two())
    }

    /// The smallest ring in which allocations have `room`.
    pub fn size_for(&self, room: u64) -> u64 {
        self.allowed_from(room + self.reserved)
    }

    pub fn room_in(&self, size: u64) -> u64 {
        size.saturating_sub(self.reserved)
    }
}

/// Each list has an entry for each of the track's steps.
#[derive(PartialEq)]
pub struct Demand {
    /// Generously. The sum of the sizes before each step, and last that of all.
    pub starts: Vec<u64>,
    /// Generously. The oldest step that can't be released while this one is made.
    pub pinned: Vec<u32>,
    /// Generously. The sum from that step through this one.
    pub held: Vec<u64>,
    /// The same, sparingly.
    pub surely_held: Vec<u64>,
    /// Why the readings differ, or blocks are unknown.
    pub doubts: Vec<Doubt>,
}

impl Demand {
    /// `host` has the rules that the host declared, which say how the recorded sizes came about.
    /// `capacity` is the one that the ring had throughout.
    pub fn of(track: &Track, rules: &Behaviour, capacity: Option<u64>, host: Rules) -> Self {
        let mut doubts = Vec::new();
        let mut doubt = |doubt, applies| {
            if applies && !doubts.contains(&doubt) {
                doubts.push(doubt);
            }
        };
        let is_padded = host.allocator.unwrap_or(rules.allocator) == Allocator::Contiguous;
        // A ring that held more than its capacity has not told where it ends.
        let room = (capacity.and_then(|it| it.checked_sub(host.reserved.unwrap_or(0).into())))
            .filter(|&room| room >= track.observed.max(1));
        let mut sizes: Vec<_> = match (is_padded, room) {
            (false, _) => advances(track).map(|(_, size)| (size, size)).collect(),
            (true, Some(room)) => without_padding(track, room, host.allocator.is_some()),
            (true, None) => with_unknown_padding(track),
        };
        let padding = room.map_or(Doubt::UnknownCapacity, |_| Doubt::Padding);
        let has_sums = !track.steps.iter().all(Step::is_one_block);
        let counts_blocks = rules.is_contiguous() || rules.release == Release::Tail;
        doubt(Doubt::Boundaries, has_sums && counts_blocks);
        doubt(padding, sizes.iter().any(|(least, most)| least != most));
        doubt(Doubt::LateStart, rules.is_contiguous() && track.origin != 0);
        doubt(Doubt::LateRelease, rules.release == Release::Late);
        let has_overlap = track.may_overlap && rules.release != Release::Tail;
        doubt(Doubt::Overlap, has_overlap);
        let is_outside = |step: &Step| step.oldest_open.is_none();
        let has_outsiders = rules.release != Release::Tail && track.steps.iter().any(is_outside);
        doubt(Doubt::OutsideScopes, has_outsiders);
        // A sum can be aligned though its blocks are not.
        let is_hosts_own = u64::from(host.align.unwrap_or(1)).is_multiple_of(rules.align);
        if !is_hosts_own || (sizes.iter()).any(|(_, most)| !most.is_multiple_of(rules.align)) {
            doubt(Doubt::Unaligned, has_sums);
            let aligned = |size: u64| size.next_multiple_of(rules.align);
            (sizes.iter_mut()).for_each(|it| *it = (aligned(it.0), aligned(it.1)));
        }

        // Only a release at a scope's end says that a full ring waits, and loses nothing.
        let follows_tail = rules.release == Release::Tail || has_outsiders;
        if let Some(largest) = (sizes.iter().map(|size| size.1).max()).filter(|_| follows_tail) {
            let reserved = rules.reserved.max(host.reserved.unwrap_or(0).into());
            let recorded = capacity.map(|capacity| Recorded {
                room: capacity.saturating_sub(reserved),
                is_contiguous: is_padded,
                is_reserve_known: reserved > 0 || host.reserved.is_some(),
            });
            match recorded {
                Some(it) => doubt(Doubt::Full, it.may_have_been_full(track, largest)),
                None => doubt(Doubt::MaybeFull, true),
            }
        }

        let sparing = Sums::of(track, sizes.iter().map(|size| size.0));
        let generous = Sums::of(track, sizes.iter().map(|size| size.1));
        let (pinned, held) = generous.held(rules, true).unzip();
        Self {
            surely_held: sparing.held(rules, false).map(|it| it.1).collect(),
            starts: generous.starts,
            pinned,
            held,
            doubts,
        }
    }

    pub fn size(&self, step: usize) -> u64 {
        self.starts[step + 1] - self.starts[step]
    }

    /// Whether the generous reading is just what happened, so that it can be replayed.
    pub fn is_known(&self) -> bool {
        let is_harmless = |doubt: &Doubt| *doubt == Doubt::LateRelease;
        self.doubts.iter().all(is_harmless)
    }
}

fn advances(track: &Track) -> impl Iterator<Item = (&Step, u64)> {
    let befores = [0].into_iter().chain(track.steps.iter().map(|it| it.head));
    (track.steps.iter().zip(befores)).map(|(step, before)| (step, step.head - before))
}

/// The least and the most that each step allocated. A block that wraps is preceded by padding up to
/// the end of the ring, which is smaller than the block.
fn without_padding(track: &Track, capacity: u64, is_declared: bool) -> Vec<(u64, u64)> {
    let offset = |position: u64| track.origin.wrapping_add(position) % capacity;
    let to_the_end = |step: &Step, size: u64| capacity - offset(step.head - size);
    let is_plausible = |(step, size): (&Step, u64)| {
        let left = to_the_end(step, size);
        !step.is_one_block() || size <= left || size - left > left
    };
    // Where some allocations have no task record, a task's step may hold several blocks.
    let counts_padding = is_declared && !track.lacks_tasks && advances(track).all(is_plausible);
    let sizes = advances(track).enumerate().map(|(index, (step, size))| {
        let left = to_the_end(step, size);
        if size > left && !step.is_one_block() {
            let wraps_once = size - left <= capacity;
            let padding = if wraps_once { left } else { size };
            (size - padding.min((size - 1) / 2), size)
        } else if size > left && is_plausible((step, size)) {
            (size - left, if counts_padding { size - left } else { size })
        } else if matches!(track.wrap, Wrap::Offset(_)) && size <= left {
            // Offsets don't show an empty ring's restart with a block that ends past the old head.
            let end = capacity - left + size;
            let was_empty = step.oldest_open.is_none_or(|it| it as usize == index);
            // A tail that later stops inside the supposed block shows that there was none.
            let next_tail = track
                .releases
                .get(track.releases.partition_point(|it| it.0 <= step.tail));
            let is_refuted = next_tail.is_some_and(|it| it.0 < step.head);
            let may_restart =
                was_empty && step.head - step.tail == end && end > left && !is_refuted;
            (size, if may_restart { end } else { size })
        } else {
            (size, size)
        }
    });
    sizes.collect()
}

fn with_unknown_padding(track: &Track) -> Vec<(u64, u64)> {
    // A ring wraps only into room that was released.
    let least = |step: &Step, size: u64| match step.tail + track.origin.min(1) {
        0 => size,
        _ => size - (size - 1) / 2,
    };
    (advances(track).map(|(step, size)| (least(step, size), size))).collect()
}

struct Sums<'a> {
    steps: &'a [Step],
    starts: Vec<u64>,
}

impl<'a> Sums<'a> {
    fn of(track: &'a Track, sizes: impl Iterator<Item = u64>) -> Self {
        let ends = sizes.scan(0, |sum, size| {
            *sum += size;
            Some(*sum)
        });
        Self {
            steps: &track.steps,
            starts: [0].into_iter().chain(ends).collect(),
        }
    }

    /// For each step, the oldest that stays while it is made, and the sum from there.
    fn held(&self, rules: &Behaviour, is_generous: bool) -> impl Iterator<Item = (u32, u64)> {
        let release = rules.release;
        // One task's slots need not go together.
        let is_divisible = !rules.is_contiguous() && rules.align == 1;
        // The oldest step that waits for the tail, which has not passed it.
        let mut waiting = 0;
        let waits = move |step: &Step| {
            release == Release::Tail || (is_generous && step.oldest_open.is_none())
        };
        self.steps.iter().enumerate().map(move |(index, step)| {
            // Between two records, releases may have come before or after the allocations.
            let is_in_doubt = is_generous && !step.is_one_block();
            let tail = if is_in_doubt {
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
