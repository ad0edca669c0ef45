//! How many tokens each store has needed so far, and what that makes a frame cost. No result depends
//! on either.
//!
//! The processor's lists grow as they must, and tell of it here. A GPU's can't, so a probe on the
//! processor comes first, and a tile in which a trial outgrows a size is repeated with a larger one.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::program::{Program, Reading, Step};

/// By store. Pending tokens count too.
pub struct Sizes(Vec<AtomicU32>);

impl Sizes {
    pub fn new(stores: usize) -> Self {
        Self((0..stores).map(|_| AtomicU32::new(1)).collect())
    }

    pub fn of(&self, store: usize) -> u32 {
        self.0[store].load(Relaxed)
    }

    pub fn raise(&self, store: usize, tokens: u32) {
        self.0[store].fetch_max(tokens, Relaxed);
    }

    /// Allows for trials that need more than those of a probe did.
    pub fn add_headroom(&self, program: &Program) {
        for (index, store) in program.stores.iter().enumerate() {
            self.raise(index, store.most.min(self.of(index) * 3 / 2 + 2));
        }
    }

    /// False if the store already has the most that it may.
    pub fn double(&self, program: &Program, store: usize) -> bool {
        let (size, most) = (self.of(store), program.stores[store].most);
        self.raise(store, most.min(2 * size));
        size < most
    }

    /// The words of one trial's tokens.
    pub fn words(&self, program: &Program) -> usize {
        let stores = program.stores.iter().enumerate();
        (stores.map(|(index, it)| self.of(index) as usize * it.attributes.len())).sum()
    }

    /// Roughly, the simple operations in one frame of one trial.
    pub fn cost(&self, program: &Program) -> u64 {
        let size = |store| f64::from(self.of(store));
        let mut cost = 16.0 * program.metrics.len() as f64;
        for (index, store) in program.stores.iter().enumerate() {
            cost += size(index) * (store.dynamics.steps.len() + 2 * store.attributes.len()) as f64;
        }
        for rule in &program.rules {
            let searched = rule.picks.iter().filter(|it| it.is_searched);
            let candidates: f64 = searched
                .map(|it| size(it.store) / f64::from(it.ordinal + 1))
                .product();
            let (once, repeated) = rule
                .code()
                .map_or((&[][..], &[][..]), |it| it.steps.split_at(it.repeated_from));
            cost += self.steps(program, once)
                + candidates.max(1.0) * (8.0 + self.steps(program, repeated));
            cost += (rule.guards.len() + rule.takes.len() + rule.gives.len()) as f64;
        }
        let readings = program.metrics.iter().filter_map(|it| match &it.reading {
            Reading::Computed(code) => Some(code),
            Reading::Count(_) => None,
        });
        let codes = readings.chain(program.aggregates.iter().map(|it| &it.code));
        cost += codes.map(|it| self.steps(program, &it.steps)).sum::<f64>();
        // Its products with frames and with trials must fit too.
        (cost as u64).min(1 << 36)
    }

    fn steps(&self, program: &Program, steps: &[Step]) -> f64 {
        let (mut turns, mut outer, mut sum) = (1.0, Vec::new(), 0.0);
        for step in steps {
            sum += turns;
            match *step {
                Step::Fold { place, .. } => {
                    outer.push(turns);
                    let store = program.stores.binary_search_by_key(&place, |it| it.place);
                    turns *= f64::from(store.map_or(1, |it| self.of(it)));
                }
                Step::End { .. } => turns = outer.pop().unwrap_or(1.0),
                _ => {}
            }
        }
        sum
    }
}
