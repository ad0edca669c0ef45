//! How much of a pool was free when a request failed, by the rules that its host declared.
//!
//! Ids need not be addresses, so the largest free block comes from a replay of the calls through
//! the declared allocator. It is given only if that replay did all that the host's allocator did.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use crate::ledger::Call;
use scopestats_allocators::{self as allocators, AnyArena, Arena, Block, Shape};
use scopestats_model::units::count;
use scopestats_model::{AllocatorKind, Meta, PoolOp, Rules};

/// A ring's model remembers each freed block until its tail gets there.
const MOST_RING_BLOCKS: u64 = 1 << 20;

/// What the host has said of a resource.
#[derive(Clone, Default)]
pub struct Declared {
    /// By ring.
    pub capacities: Vec<Option<u64>>,
    pub rules: Rules,
    /// A capacity has changed during the run.
    pub resized: bool,
}

impl Declared {
    pub fn in_meta(meta: &Meta, resource: &str) -> Self {
        Self {
            capacities: meta.capacities(resource),
            rules: meta.rules(resource),
            resized: meta.was_resized(resource),
        }
    }

    fn capacity(&self, ring: u32) -> Result<u64, &'static str> {
        match self.capacities.get(ring as usize).copied().flatten() {
            None => Err("the host set no capacity"),
            Some(_) if self.resized => Err("the capacity changed during the run"),
            Some(capacity) => Ok(capacity),
        }
    }
}

/// The state of a pool at a failure.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Room {
    /// What the blocks took, with their headers and rounding. `None` if not all are known.
    pub taken: Option<u64>,
    pub replay: Replayed,
    /// Of a ring or a level, how much an earlier record had in use.
    pub last_level: Option<u64>,
}

/// What the declared allocator made of the calls before a failure.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replayed {
    Agrees {
        free: u64,
        largest_free: u64,
    },
    /// It would have granted the request that failed.
    Grants {
        largest_free: u64,
    },
    /// It refused a request that the host granted.
    Refuses,
    /// The rules or the capacity were not known from the first block on.
    Undeclared,
    Unsaved,
    TooLong,
}

impl Room {
    pub const UNKNOWN: Self = Self {
        taken: None,
        replay: Replayed::Undeclared,
        last_level: None,
    };

    /// How much was free, and the largest request that would have been granted.
    pub fn free(&self, declared: &Declared, ring: u32) -> [Result<u64, String>; 2] {
        let rules = &declared.rules;
        let left = declared.capacity(ring).and_then(|capacity| {
            let usable = capacity.saturating_sub(rules.reserved.unwrap_or(0).into());
            (self.taken.and_then(|taken| usable.checked_sub(taken)))
                .ok_or("the blocks took more than the capacity")
        });
        let left = match left {
            Ok(left) => left,
            Err(reason) => return [Err(reason.into()), Err(reason.into())],
        };
        let reason = match (rules.allocator, self.replay) {
            (None, _) => "the host declared no allocator".into(),
            (Some(kind @ AllocatorKind::Slots), _) => {
                let largest = AnyArena::new(kind, Shape::of(rules), left).largest_free();
                return [Ok(left), Ok(largest)];
            }
            (_, Replayed::Agrees { free, largest_free }) => return [Ok(free), Ok(largest_free)],
            (_, Replayed::Grants { largest_free }) => format!(
                "the declared allocator would have granted the request, and any up to {}",
                count(largest_free)
            ),
            (_, Replayed::Refuses) => {
                "the declared allocator would have refused an earlier request".into()
            }
            (_, Replayed::Undeclared) => {
                "the rules or the capacity were declared after the first block".into()
            }
            (_, Replayed::Unsaved) => "summary mode does not save where blocks lie".into(),
            (_, Replayed::TooLong) => format!(
                "more than {} freed blocks waited for the tail of the ring",
                count(MOST_RING_BLOCKS)
            ),
        };
        [Ok(left), Err(reason)]
    }
}

#[derive(Default)]
pub enum Replay {
    #[default]
    Unstarted,
    Running(Box<Model>),
    Ended(Replayed),
}

pub struct Model {
    started_with: (Rules, u64),
    arena: AnyArena,
    /// By id.
    blocks: HashMap<u64, Block>,
}

impl Model {
    /// Slots need none, since any free units will do.
    fn start(declared: &Declared, ring: u32) -> Option<Self> {
        let (rules, capacity) = (declared.rules, declared.capacity(ring).ok()?);
        rules.allocator.filter(|&it| it != AllocatorKind::Slots)?;
        Some(Self {
            started_with: (rules, capacity),
            arena: allocators::start(&rules, capacity)?,
            blocks: HashMap::default(),
        })
    }

    /// Reads a wrong call as the ledger does.
    fn play(&mut self, call: &Call<u32>) -> Result<(), Replayed> {
        let mut old = self.blocks.remove(&call.id);
        let id = if call.op == PoolOp::Resize {
            call.new_id
        } else {
            call.id
        };
        let gone = match call.op {
            PoolOp::Resize => self.blocks.remove(&id),
            _ => old.take(),
        };
        gone.into_iter().for_each(|it| self.arena.free(it));
        let new = match old {
            _ if call.op == PoolOp::Free => return Ok(()),
            Some(old) => self.arena.resize(old, call.size, id != call.id),
            None => self.arena.allocate(call.size),
        };
        self.blocks.insert(id, new.ok_or(Replayed::Refuses)?);
        match &self.arena {
            AnyArena::Contiguous(ring) if ring.freed_early() as u64 > MOST_RING_BLOCKS => {
                Err(Replayed::TooLong)
            }
            _ => Ok(()),
        }
    }

    fn refusing(&self, request: u64) -> Replayed {
        let (free, largest_free) = (self.arena.free_units(), self.arena.largest_free());
        match largest_free >= request.max(1) {
            true => Replayed::Grants { largest_free },
            false => Replayed::Agrees { free, largest_free },
        }
    }
}

impl Replay {
    /// Takes an allocation, a free or a resize.
    #[inline]
    pub fn play(&mut self, call: &Call<u32>, declared: &Declared, ring: u32) {
        if let Self::Unstarted = self {
            self.start(declared, ring);
        }
        if let Self::Running(model) = self
            && let Err(end) = model.play(call)
        {
            *self = Self::Ended(end);
        }
    }

    #[cold]
    fn start(&mut self, declared: &Declared, ring: u32) {
        let model = Model::start(declared, ring).map(Box::new);
        *self = model.map_or(Self::Ended(Replayed::Undeclared), Self::Running);
    }

    /// `sizes` are those of all the blocks that were held when `request` failed.
    pub fn room(
        &self,
        (declared, ring): (&Declared, u32),
        sizes: impl Iterator<Item = u64>,
        request: u64,
    ) -> Room {
        let shape = match (Shape::of(&declared.rules), declared.rules.allocator) {
            (shape, None | Some(AllocatorKind::Slots)) => shape,
            (shape, Some(AllocatorKind::Buddy)) => shape.in_powers_of_two(),
            (shape, Some(_)) => shape.placed(),
        };
        let now = declared.capacity(ring).map(|it| (declared.rules, it));
        let replay = match self {
            Self::Unstarted => Model::start(declared, ring).map(|it| it.refusing(request)),
            Self::Running(it) => (now == Ok(it.started_with)).then(|| it.refusing(request)),
            Self::Ended(end) => Some(*end),
        };
        Room {
            taken: Some(sizes.fold(0, |sum, size| shape.units(size).saturating_add(sum))),
            replay: replay.unwrap_or(Replayed::Undeclared),
            last_level: None,
        }
    }
}
