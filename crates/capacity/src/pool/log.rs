//! One pool's calls, in order. An allocation and its free take 20 bytes.

use scopestats_model::{ResourceId, SiteId};

use crate::allocations::Caveat;

/// Stands for a block while it is held. Slots are used again, so a replay's table stays small.
pub type Slot = u32;
/// Counts a log's calls from 0, leaving out the frees.
pub type RequestId = u32;

const SLOT_BITS: u32 = 29;
/// Only so many requests keep their ids. Rules that are wrong show it early.
const MOST_IDS: usize = 1 << 16;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    Alloc {
        slot: Slot,
        size: u64,
    },
    Free {
        slot: Slot,
    },
    /// It `moves` if the block's id changed.
    Resize {
        slot: Slot,
        size: u64,
        moves: bool,
    },
    Failed {
        size: u64,
    },
    Waited {
        size: u64,
    },
}

#[derive(Default)]
pub struct PoolLog {
    pub resource: ResourceId,
    pub ring: u32,
    /// For each call, its kind and its slot.
    words: Vec<u32>,
    /// Several threads made the calls.
    pub is_shared: bool,
    /// For each request.
    sizes: Vec<u64>,
    pub sites: Vec<SiteId>,
    /// For each of the first requests, the id that its block then had.
    ids: Vec<u64>,
    /// The requests that are no allocations, each with the number that it is reported under.
    others: Vec<(RequestId, u32)>,
    /// One more than the largest slot.
    pub slots: usize,
    /// The most that was held, in the sizes asked for.
    pub observed: u64,
    /// From this request on, the log may not be what a run with room to spare would have done.
    pub doubtful_from: Option<RequestId>,
    /// The first request that failed or waited.
    pub first_refusal: Option<RequestId>,
    pub caveats: Vec<Caveat>,
}

impl PoolLog {
    /// `number` is what [`Self::number`] is to give, if the call is a request and no allocation.
    #[inline]
    pub(super) fn push(&mut self, call: Call, site: SiteId, number: u32, id: u64) {
        let (kind, slot, size) = match call {
            Call::Alloc { slot, size } => (0, slot, size),
            Call::Free { slot } => return self.words.push(1 << SLOT_BITS | slot),
            Call::Resize { slot, size, moves } => (2 + u32::from(moves), slot, size),
            Call::Failed { size } => (4, 0, size),
            Call::Waited { size } => (5, 0, size),
        };
        if kind != 0 {
            self.others.push((self.requests(), number));
        }
        self.words.push(kind << SLOT_BITS | slot);
        self.sizes.push(size);
        self.sites.push(site);
        if self.ids.len() < MOST_IDS {
            self.ids.push(id);
        }
    }

    /// Each call, with the id of the request that it is, or else of the next one.
    #[inline]
    pub fn calls(&self) -> impl Iterator<Item = (RequestId, Call)> {
        let mut next = 0;
        self.words.iter().map(move |word| {
            let (kind, slot, request) = (word >> SLOT_BITS, word & ((1 << SLOT_BITS) - 1), next);
            if kind == 1 {
                return (request, Call::Free { slot });
            }
            next += 1;
            let (size, moves) = (self.sizes[request as usize], kind == 3);
            let call = match kind {
                0 => Call::Alloc { slot, size },
                2 | 3 => Call::Resize { slot, size, moves },
                4 => Call::Failed { size },
                _ => Call::Waited { size },
            };
            (request, call)
        })
    }

    /// The calls that any run of the program would make. Only the last can be one that failed.
    #[inline]
    pub fn sure_calls(&self) -> impl Iterator<Item = (RequestId, Call)> {
        let end = self.doubtful_from.unwrap_or(RequestId::MAX);
        self.calls().take_while(move |it| it.0 < end)
    }

    /// The first of [`Self::sure_calls`]. Each request comes with its block's id.
    pub fn first_calls(&self) -> impl Iterator<Item = (RequestId, Call, u64)> {
        (self.sure_calls())
            .map_while(|(request, call)| Some((request, call, *self.ids.get(request as usize)?)))
    }

    pub fn has_equal_sizes(&self) -> bool {
        self.sure_sizes().windows(2).all(|it| it[0] == it[1])
    }

    /// The sizes that [`Self::sure_calls`] ask for.
    pub fn sure_sizes(&self) -> &[u64] {
        &self.sizes[..self.doubtful_from.unwrap_or(self.requests()) as usize]
    }

    pub fn len(&self) -> usize {
        self.words.len()
    }

    #[inline]
    pub fn requests(&self) -> RequestId {
        self.sizes.len() as RequestId
    }

    pub fn allocations(&self) -> u32 {
        self.requests() - self.others.len() as u32
    }

    /// Counts allocations from 1. A resize has its block's number, and a refusal the next one.
    pub fn number(&self, request: RequestId) -> u32 {
        match self.others.binary_search_by_key(&request, |it| it.0) {
            Ok(index) => self.others[index].1,
            Err(before) => request + 1 - before as u32,
        }
    }

    pub fn is_resize(&self, request: RequestId) -> bool {
        let is_other = self
            .others
            .binary_search_by_key(&request, |it| it.0)
            .is_ok();
        is_other && Some(request) != self.first_refusal
    }

    /// Whether blocks that are never freed were allocated all through the run: in three of its
    /// quarters. Those of a start-up are in the first alone, and those in flight in the last.
    pub fn keeps_growing(&self) -> bool {
        let mut quarters = vec![0_u8; self.slots];
        for (request, call) in self.calls() {
            match call {
                Call::Alloc { slot, .. } => {
                    let quarter = 4 * u64::from(request) / u64::from(self.requests());
                    quarters[slot as usize] = 1 << quarter;
                }
                Call::Free { slot } => quarters[slot as usize] = 0,
                Call::Resize { .. } | Call::Failed { .. } | Call::Waited { .. } => {}
            }
        }
        quarters.iter().fold(0, |all, it| all | it).count_ones() >= 3
    }

    /// Whether blocks were freed in the order of their allocation, as a ring's are.
    pub fn frees_in_order(&self) -> bool {
        let mut held = std::collections::VecDeque::new();
        self.calls().all(|(_, call)| match call {
            Call::Alloc { slot, .. } => {
                held.push_back(slot);
                true
            }
            Call::Free { slot } => held.pop_front() == Some(slot),
            Call::Resize { .. } => false,
            Call::Failed { .. } | Call::Waited { .. } => true,
        })
    }
}
