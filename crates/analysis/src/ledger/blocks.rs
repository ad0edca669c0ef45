//! One instance's blocks, by id.

use foldhash::HashMap;

use super::{Call, Change, Misuse};
use scopestats_model::PoolOp;

/// At least so many of the latest frees are remembered, to tell a double free from an early block's.
const REMEMBERED_FREES: u64 = 1 << 14;

#[derive(Clone, Copy, Debug)]
pub struct Block<H> {
    pub size: u64,
    /// When it was allocated.
    pub ts: u64,
    /// That of the call that allocated it. A resize keeps it.
    pub holder: H,
}

#[derive(Clone)]
pub struct Blocks<H> {
    held: HashMap<u64, Block<H>>,
    /// The ids of the latest frees, each with the count of frees at that time.
    freed: HashMap<u64, u64>,
    frees: u64,
}

impl<H> Default for Blocks<H> {
    fn default() -> Self {
        Self {
            held: HashMap::default(),
            freed: HashMap::default(),
            frees: 0,
        }
    }
}

impl<H: Copy> Blocks<H> {
    pub fn held(&self) -> impl ExactSizeIterator<Item = &Block<H>> {
        self.held.values()
    }

    pub fn by_id(&self) -> impl Iterator<Item = (u64, &Block<H>)> {
        self.held.iter().map(|(&id, block)| (id, block))
    }

    /// The ids of the last `count` frees, in no order.
    pub fn latest_frees(&self, count: u64) -> impl Iterator<Item = u64> {
        let latest = self
            .freed
            .iter()
            .filter(move |(_, at)| self.frees - **at < count);
        latest.map(|(&id, _)| id)
    }

    /// Returns whether the id was not in use.
    pub fn restore(&mut self, id: u64, block: Block<H>) -> bool {
        self.held.insert(id, block).is_none()
    }

    pub fn note_free(&mut self, id: u64) {
        self.freed.insert(id, self.frees);
    }

    /// Remembers the latest frees, at least one share of `most` and at most two.
    #[inline]
    pub fn limit_frees(&mut self, most: u64, shares: u64) {
        if self.freed.len() as u64 * shares > most.saturating_mul(2) {
            let share = most / shares;
            self.freed.retain(|_, at| self.frees - *at < share);
        }
    }

    #[inline]
    pub fn holds(&self, id: u64) -> bool {
        self.held.contains_key(&id)
    }

    /// Notes that a block which is not kept has taken `id`, so that its free is no second one.
    /// Returns the block that still had that id.
    pub fn pass_over(&mut self, id: u64) -> Option<Block<H>> {
        self.freed.remove(&id);
        self.held.remove(&id)
    }

    #[inline]
    pub fn play(&mut self, call: &Call<H>, mut tell: impl FnMut(Change<'_, H>)) {
        match call.op {
            PoolOp::Alloc => self.allocate(call.id, call, tell),
            PoolOp::Free => match self.take(call.id) {
                Ok(block) => tell(Change::Freed(&block)),
                Err(misuse) => tell(Change::Misused(misuse)),
            },
            PoolOp::Resize => self.resize(call, tell),
            PoolOp::Failed => tell(Change::Failed),
            PoolOp::Waited => tell(Change::Waited),
        }
    }

    #[inline]
    fn allocate(&mut self, id: u64, call: &Call<H>, mut tell: impl FnMut(Change<'_, H>)) {
        let (size, ts, holder) = (call.size, call.ts, call.holder);
        let block = self.insert(id, Block { size, ts, holder }, &mut tell);
        tell(Change::Allocated(block));
    }

    fn resize(&mut self, call: &Call<H>, mut tell: impl FnMut(Change<'_, H>)) {
        // As with realloc, a null pointer asks for a new block.
        if call.id == 0 && !self.held.contains_key(&0) {
            return self.allocate(call.new_id, call, tell);
        }
        match self.take(call.id) {
            Ok(old) => {
                let size = call.size;
                let new = self.insert(call.new_id, Block { size, ..old }, &mut tell);
                tell(Change::Resized { old: &old, new });
            }
            Err(misuse) => {
                tell(Change::Misused(misuse));
                self.allocate(call.new_id, call, tell);
            }
        }
    }

    /// If the id is in use, its block must have gone without a record, at the latest now.
    #[inline]
    fn insert(
        &mut self,
        id: u64,
        block: Block<H>,
        tell: &mut impl FnMut(Change<'_, H>),
    ) -> &mut Block<H> {
        let entry = self.held.entry(id).and_modify(|old| {
            tell(Change::Misused(Misuse::IdInUse));
            tell(Change::Freed(old));
            *old = block;
        });
        entry.or_insert(block)
    }

    #[inline]
    fn take(&mut self, id: u64) -> Result<Block<H>, Misuse> {
        self.frees += 1;
        let was_freed = self.freed.insert(id, self.frees).is_some();
        self.limit_frees(REMEMBERED_FREES, 1);
        self.held.remove(&id).ok_or(match was_freed {
            true => Misuse::DoubleFree,
            false => Misuse::UnknownFree,
        })
    }
}
