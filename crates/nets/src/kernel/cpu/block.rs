//! The state of a block of trials, laid out so that a vector holds one word of many trials.
//! A mask has all bits set in the lanes where it holds.

use std::ops::Range;

use super::lanes::Lanes;
use super::list::List;
use crate::kernel::draws;
use crate::kernel::plan::{Plan, TrialError};
use crate::kernel::program::Program;
use crate::model::{MAX_TOKEN_WORDS, MAX_TOKENS};
use scopestats_model::error::Result;

/// A small model's columns then fit the first-level cache.
pub const LANES: usize = 512;

#[inline(always)]
pub fn mask(holds: bool) -> u32 {
    u32::from(holds).wrapping_neg()
}

/// The first lane with a mask that is not 0. It is quick when there is none.
#[inline(always)]
pub fn find(lanes: usize, mask: impl Fn(usize) -> u32) -> Option<usize> {
    let mut any = 0;
    for lane in 0..lanes.min(LANES) {
        any |= mask(lane);
    }
    (any != 0).then(|| (0..lanes).find(|&lane| mask(lane) != 0))?
}

/// One word of each trial in a block.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Column(pub [u32; LANES]);

// SAFETY: it is an array of integers.
unsafe impl bytemuck::Zeroable for Column {}
// SAFETY: it is an array of integers, whose size is a multiple of the alignment.
unsafe impl bytemuck::Pod for Column {}

impl Column {
    pub const ZERO: Self = Self([0; LANES]);

    /// Sets each of the first `lanes` words from its lane and its old value.
    #[inline(always)]
    pub fn update(&mut self, lanes: usize, word: impl Fn(usize, u32) -> u32) {
        for lane in 0..lanes.min(LANES) {
            self.0[lane] = word(lane, self.0[lane]);
        }
    }

    #[inline(always)]
    pub fn float(&self, lane: usize) -> f32 {
        f32::from_bits(self.0[lane])
    }

    #[inline(always)]
    pub fn fill(&mut self, lanes: usize, word: u32) {
        self.update(lanes, |_, _| word);
    }

    /// Takes `new`'s words where the mask `is_new` holds.
    #[inline(always)]
    pub fn blend(&mut self, lanes: usize, new: &Self, is_new: impl Fn(usize) -> u32) {
        self.update(lanes, |lane, old| {
            old ^ ((old ^ new.0[lane]) & is_new(lane))
        });
    }

    #[inline(always)]
    pub fn largest(&self, lanes: usize) -> u32 {
        self.0[..lanes].iter().fold(0, |most, &word| word.max(most))
    }

    /// Replaces `found` with the lanes in which this mask holds, in no particular order.
    #[inline(always)]
    pub fn list_lanes(&self, lanes: usize, found: &mut Vec<usize>) {
        found.clear();
        let holds = |lane: usize| (self.0[lane] != 0) & ((lane as u32) < lanes as u32);
        found.extend(Lanes::new().find(holds).iter().map(|&it| usize::from(it)));
    }
}

pub struct TrialBlock {
    pub first_trial: u64,
    pub lanes: usize,
    /// The frame that is being stepped or sampled.
    pub frame: u32,
    /// The words that `Plan::start` writes.
    pub state: Vec<Column>,
    /// By store.
    pub lists: Vec<List>,
    pub variables: Vec<Column>,
    /// A mask: the lane has a trial, and some rule was enabled in its latest frame.
    pub live: Column,
}

impl TrialBlock {
    pub fn empty(program: &Program, first_trial: u64, lanes: usize) -> Self {
        let lists = (program.stores.iter()).map(|it| List::new(it.attributes.len()));
        let variables = (program.variables.iter()).map(|it| Column([it.to_bits(); LANES]));
        let mut live = Column::ZERO;
        live.fill(lanes, u32::MAX);
        Self {
            first_trial,
            lanes,
            frame: 0,
            state: vec![Column::ZERO; program.words()],
            lists: lists.collect(),
            variables: variables.collect(),
            live,
        }
    }

    /// Puts `trials` into the lanes from `first_lane` on.
    pub fn start(&mut self, plan: &Plan, trials: Range<u64>, first_lane: usize) -> Result<()> {
        let words: &mut [u32] = bytemuck::cast_slice_mut(&mut self.state);
        plan.start(trials.clone(), &mut words[first_lane..], LANES)?;
        for (index, store) in plan.program.stores.iter().enumerate() {
            let counts = &self.state[store.place].0;
            let most = self.state[store.place].largest(self.lanes);
            let lane = counts.iter().take_while(|&&count| count < most).count();
            let trial = trials.start + lane.saturating_sub(first_lane) as u64;
            (self.grow(plan, index, most)).map_err(|why| plan.explain(why, trial, 0))?;
            let columns = &mut self.lists[index].columns;
            plan.start_tokens(trials.clone(), store, |lane, values| {
                for (column, value) in columns.iter_mut().zip(values) {
                    column.0[first_lane + lane] = value.to_bits();
                }
            })?;
        }
        Ok(())
    }

    /// Makes room for this many tokens in each lane.
    #[inline(never)]
    pub fn grow(
        &mut self,
        plan: &Plan,
        store: usize,
        tokens: u32,
    ) -> std::result::Result<(), TrialError> {
        let (place, list) = (plan.program.stores[store].place, &self.lists[store]);
        if tokens > MAX_TOKENS {
            return Err(TrialError::Tokens(place));
        }
        let all: usize = self.lists.iter().map(|it| it.columns.len()).sum();
        if all - list.columns.len() + list.index(tokens, 0) > MAX_TOKEN_WORDS {
            return Err(TrialError::Attributes(place));
        }
        self.lists[store].make_room(tokens);
        plan.sizes.raise(store, tokens);
        Ok(())
    }

    /// Fills `draws` with floats: each trial's draw that has this counter.
    #[inline(always)]
    pub fn draw(&self, program: &Program, counter: u32, lanes: usize, draws: &mut Column) {
        let (low, high) = (
            &self.state[program.places].0,
            &self.state[program.places + 1].0,
        );
        draws.update(lanes, |lane, _| draws::begin_draw(low[lane], counter));
        draws.update(lanes, |lane, it| {
            draws::finish_draw(it, high[lane]).to_bits()
        });
    }
}
