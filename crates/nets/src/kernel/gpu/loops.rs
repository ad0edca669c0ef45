//! Bounds the turns that a shader's loops over tokens take, so that no dispatch runs for too long.

use indexmap::IndexSet;

use crate::kernel::program::{Program, Step};

pub struct Loops<'a> {
    program: &'a Program,
    /// Those whose counts end a loop. The stores' places come first, in order.
    pub places: IndexSet<usize>,
    /// As in `places`: the most tokens that a frame can bring.
    gains: Vec<f64>,
}

impl<'a> Loops<'a> {
    pub fn of(program: &'a Program) -> Self {
        let folded = (program.codes().flat_map(|it| &it.steps)).filter_map(|step| match *step {
            Step::Fold { place, .. } => Some(place),
            _ => None,
        });
        let places = IndexSet::from_iter(program.stores.iter().map(|it| it.place).chain(folded));
        let mut gains = vec![0.0; places.len()];
        for (place, weight) in program.rules.iter().flat_map(|it| &it.gives) {
            if let Some(index) = places.get_index_of(place) {
                gains[index] += f64::from(*weight);
            }
        }
        Self {
            program,
            places,
            gains,
        }
    }

    /// The most turns that a trial takes in `frames` frames. It starts with `counts` at most, which is
    /// ordered as `places`, and its stores hold no more than their `sizes`.
    pub fn turns(&self, counts: &[u32], sizes: &[u32], frames: u32) -> f64 {
        let program = self.program;
        let tokens = |index: usize| {
            let reached = f64::from(counts[index]) + self.gains[index] * f64::from(frames);
            sizes
                .get(index)
                .map_or(reached, |&size| reached.min(size.into()))
        };
        // Each loop takes one more turn to end.
        let over = |index: usize| tokens(index) + 1.0;
        let of_steps = |steps: &[Step]| {
            let (mut repeats, mut turns) = (vec![1.0], 0.0);
            for step in steps {
                if let Step::Fold { place, .. } = step {
                    let index = self.places.get_index_of(place).unwrap_or_default();
                    repeats.push(repeats[repeats.len() - 1] * over(index));
                    turns += repeats[repeats.len() - 1];
                } else if let Step::End { .. } = step {
                    repeats.pop();
                }
            }
            turns
        };

        let mut frame: f64 = program.codes().map(|code| of_steps(&code.steps)).sum();
        for rule in &program.rules {
            let mut candidates = None;
            for pick in &rule.picks {
                if pick.is_searched {
                    let (left, ordinal) = (
                        tokens(pick.store).max(pick.weight.into()),
                        f64::from(pick.ordinal),
                    );
                    *candidates.get_or_insert(1.0) *= (left - ordinal) / (ordinal + 1.0);
                }
                if pick.is_taken && pick.ordinal == 0 {
                    frame += over(pick.store) + self.gains[pick.store];
                }
            }
            if let Some((candidates, code)) = candidates.zip(rule.code()) {
                frame += 1.0 + candidates * (1.0 + of_steps(&code.steps));
            }
        }
        let stores = || program.stores.iter().enumerate();
        let moving = stores().filter(|(_, it)| !it.dynamics.result.is_empty());
        frame += moving.map(|(index, _)| over(index)).sum::<f64>();
        let copying: f64 = stores().map(|(index, _)| over(index)).sum();
        copying + frame * f64::from(frames)
    }
}
