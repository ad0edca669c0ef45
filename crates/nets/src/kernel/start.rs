//! The state in which a trial starts. The host works it out in double precision.

use std::ops::Range;

use super::draws::DRAWS;
use super::plan::Plan;
use super::program::{Input, Store};
use crate::model::{Formula, Graph, Id, MAX_COUNT, MAX_TOKENS, Model, Rows, Term, Uses};
use scopestats_compute::random;
use scopestats_model::error::Result;

/// The bits of the first uuid of an initial token: the least normal float. Kernels make negative ones.
const FIRST_INITIAL_UNIQUE: u32 = 0x0080_0000;

/// A count's formula, and its node.
type Count<'a> = (&'a Formula, Id);

/// The formulas that the host works out.
pub struct Start<'a> {
    /// By transition.
    pub rates: Vec<Id>,
    /// By place: the counts that add up to its initial one.
    initial: Vec<Vec<Count<'a>>>,
    /// By place.
    capacities: Vec<Option<Count<'a>>>,
    /// The steady nodes, and those of them that use a swept parameter.
    steady: Vec<Id>,
    swept: Vec<Id>,
    /// By node: whether it can differ from trial to trial.
    varies: Vec<bool>,
}

impl<'a> Start<'a> {
    /// Adds the formulas to `graph`.
    pub fn new(model: &'a Model, graph: &mut Graph) -> Self {
        let mut count = |formula: &'a Formula| (formula, graph.intern(&formula.expression));
        let (mut initial, mut capacities) = (Vec::new(), Vec::new());
        for place in &model.places {
            initial.push(match &place.tokens {
                Some(tokens) => tokens.initial.iter().map(|it| count(&it.count)).collect(),
                None => vec![count(&place.initial)],
            });
            capacities.push(place.capacity.as_ref().map(&mut count));
        }
        let rates = model.transitions.iter().map(|it| &it.rate.expression);
        Self {
            rates: rates.map(|it| graph.intern(it)).collect(),
            initial,
            capacities,
            steady: Vec::new(),
            swept: Vec::new(),
            varies: Vec::new(),
        }
    }

    /// `graph` must be complete by now.
    pub fn sort_nodes(&mut self, graph: &Graph, is_swept: impl Fn(usize) -> bool) {
        for id in 0..graph.size() {
            let varies = match graph[id].term {
                Term::Parameter(index) => is_swept(index),
                Term::Draw(_) => true,
                _ => graph[id].arguments().iter().any(|&it| self.varies[it]),
            };
            self.varies.push(varies);
            if graph.is_steady(id) {
                self.steady.push(id);
                self.swept.extend(varies.then_some(id));
            }
        }
    }
}

impl Plan<'_> {
    /// Writes the state in which `trials` start. Word `w` of the `t`th goes to `w * stride + t`.
    pub fn start(&self, trials: Range<u64>, state: &mut [u32], stride: usize) -> Result<()> {
        let program = &self.program;
        let mut evaluator = Evaluator::new(self);
        let mut varying: Vec<_> = (0..program.places).collect();
        varying.extend(program.first_input()..program.words());
        let count = (trials.end - trials.start) as usize;
        for (lane, trial) in trials.enumerate() {
            evaluator.turn_to(trial);
            let word = |index| (evaluator.word(index)).map_err(|error| self.in_trial(error, trial));
            if lane == 0 {
                for &index in &varying {
                    state[index * stride..][..count].fill(word(index)?);
                }
                varying.retain(|&index| self.varies(index));
            }
            for &index in &varying {
                state[index * stride + lane] = word(index)?;
            }
            for (index, half) in (program.places..).zip(random::key(self.seed, trial)) {
                state[index * stride + lane] = half;
            }
        }
        Ok(())
    }

    /// Gives `visit` the index of each of `trials` among them, and its initial tokens in `store`: the
    /// attributes of the first, then those of the second, and so on. [`Self::start`] must have
    /// accepted these trials.
    pub fn start_tokens(
        &self,
        trials: Range<u64>,
        store: &Store,
        mut visit: impl FnMut(usize, &[f32]),
    ) -> Result<()> {
        let (graph, place) = (&self.program.graph, &self.model.places[store.place]);
        let group = |(rows, &count): (&Rows, _)| {
            let roots: Vec<_> = store.attributes.iter().map(|&it| rows.values[it]).collect();
            let mut by_row = graph.needed(roots.iter().copied(), |id| graph.is_steady(id));
            by_row.retain(|&id| graph.uses(id).has(Uses::INITIAL_TOKEN));
            (count, roots, by_row)
        };
        let all_rows = place.tokens.iter().flat_map(|it| &it.initial);
        let groups = all_rows.zip(&self.formulas.initial[store.place]);
        let groups: Vec<(Count, _, _)> = groups.map(group).collect();
        let varies = (groups
            .iter()
            .flat_map(|(count, roots, _)| roots.iter().chain([&count.1])))
        .any(|&id| self.formulas.varies[id]);

        let (mut evaluator, mut tokens) = (Evaluator::new(self), Vec::new());
        for (lane, trial) in trials.enumerate() {
            if lane == 0 || varies {
                evaluator.turn_to(trial);
                tokens.clear();
                for (count, roots, by_row) in &groups {
                    for row in 0..evaluator.count(*count)? {
                        let serial = store.place * MAX_TOKENS as usize + tokens.len() / roots.len();
                        let leaf = |term| initial_leaf(term, self.seed, trial, row, serial);
                        graph.evaluate(by_row, &mut evaluator.values, leaf);
                        tokens.extend(roots.iter().map(|&id| evaluator.values[id] as f32));
                    }
                }
            }
            visit(lane, &tokens);
        }
        Ok(())
    }

    /// By transition: `rate * dt` in `trial`, or 0 if it has no steady rate.
    pub fn steady_hazards(&self, trial: u64) -> Vec<f32> {
        let mut evaluator = Evaluator::new(self);
        evaluator.turn_to(trial);
        let transitions = self.model.transitions.iter().zip(&self.formulas.rates);
        let hazards = transitions.map(|(transition, &rate)| {
            match self.program.graph.is_steady(rate) && !transition.is_predicate {
                true => (evaluator.values[rate] * self.model.dt) as f32,
                false => 0.0,
            }
        });
        hazards.collect()
    }

    /// Whether a word of the initial state can differ between trials.
    pub fn varies(&self, word: usize) -> bool {
        let formulas = &self.formulas;
        let place = match word.checked_sub(self.program.first_input()) {
            None => word,
            Some(input) => match self.program.inputs[input] {
                Input::Value(id) => return formulas.varies[id],
                Input::Threshold(it) => return formulas.varies[formulas.rates[it]],
                Input::Capacity(place) => place,
            },
        };
        (formulas.initial[place].iter())
            .chain(&formulas.capacities[place])
            .any(|&(_, id)| formulas.varies[id])
    }
}

/// The value of a term that only an initial token has. No other token has its `serial`.
fn initial_leaf(term: Term, seed: u64, trial: u64, row: u32, serial: usize) -> f64 {
    match term {
        Term::Draw(number) => {
            let [low, high] = random::key(seed, trial).map(u64::from);
            let which = random::scramble((number as u64) << 32 | u64::from(row));
            let bits = random::scramble((high << 32 | low) ^ which) >> 12;
            (bits as f64 + 0.5) / (1u64 << 52) as f64
        }
        Term::Unique(number) => {
            f32::from_bits(FIRST_INITIAL_UNIQUE + (serial * 8 + number % 8) as u32).into()
        }
        _ => row.into(),
    }
}

/// The values of the steady nodes in one trial.
struct Evaluator<'a> {
    plan: &'a Plan<'a>,
    parameters: Vec<f64>,
    /// By node. It is empty before the first trial.
    values: Vec<f64>,
}

impl<'a> Evaluator<'a> {
    fn new(plan: &'a Plan<'a>) -> Self {
        Self {
            plan,
            parameters: Vec::new(),
            values: Vec::new(),
        }
    }

    fn turn_to(&mut self, trial: u64) {
        let (graph, formulas) = (&self.plan.program.graph, &self.plan.formulas);
        let stale = match self.values.is_empty() {
            true => &formulas.steady,
            false => &formulas.swept,
        };
        if stale.is_empty() {
            return;
        }
        self.values.resize(graph.size(), 0.0);
        self.plan.draw_parameters(trial, &mut self.parameters);
        graph.evaluate(stale, &mut self.values, |term| match term {
            Term::Parameter(index) => self.parameters[index],
            _ => f64::NAN,
        });
    }

    fn count(&self, (formula, id): Count) -> Result<u32> {
        match self.values[id].round() {
            count if (0.0..=f64::from(MAX_COUNT)).contains(&count) => Ok(count as u32),
            count => Err(formula.blame(format!("is {count}, not from 0 to {MAX_COUNT}"))),
        }
    }

    fn initial(&self, place: usize) -> Result<u32> {
        let mut counts = self.plan.formulas.initial[place].iter();
        counts.try_fold(0u32, |sum, &it| Ok(sum.saturating_add(self.count(it)?)))
    }

    fn capacity(&self, place: usize) -> Result<u32> {
        self.plan.formulas.capacities[place].map_or(Ok(MAX_COUNT), |it| self.count(it))
    }

    fn word(&self, word: usize) -> Result<u32> {
        let (model, program) = (self.plan.model, &self.plan.program);
        let Some(input) = word.checked_sub(program.first_input()) else {
            let is_stored = program
                .stores
                .binary_search_by_key(&word, |it| it.place)
                .is_ok();
            let problem = match (self.initial(word)?, self.capacity(word)?) {
                (count, most) if count > most => {
                    format!("is {count}, above its capacity of {most}")
                }
                (count, _) if is_stored && count > MAX_TOKENS => {
                    format!("is {count}, past the limit of {MAX_TOKENS} typed tokens")
                }
                (count, _) => return Ok(count),
            };
            return Err(model.places[word].initial.blame(problem));
        };
        match program.inputs[input] {
            Input::Value(id) => Ok((self.values[id] as f32).to_bits()),
            Input::Capacity(place) => self.capacity(place),
            Input::Threshold(index) => {
                let transition = &model.transitions[index];
                let chance = match self.values[self.plan.formulas.rates[index]] {
                    condition if transition.is_predicate => f64::from(condition != 0.0),
                    rate @ 0.0.. => -(-rate * model.dt).exp_m1(),
                    rate if rate.is_nan() => return Err(transition.rate.blame("is NaN")),
                    rate => return Err(transition.rate.blame(format!("is negative: {rate}"))),
                };
                Ok((chance as f32 * DRAWS).to_bits())
            }
        }
    }
}
