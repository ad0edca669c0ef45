//! A model, lowered to what both back ends execute. It holds no name, and no parameter's value.
//!
//! Whatever does not depend on a count is an input: the host works it out in double precision
//! before a trial starts. So one shader serves all values of the parameters.

use std::ops::Range;

use indexmap::IndexSet;

use crate::model::{Arcs, Expression, Model, Op, Term, Transition};
use scopestats_compute::histogram::WINDOW_BINS;

/// A metric that is not whole counts units of `2^-48`, so that sums are exact in any order.
pub const FRACTION_BITS: u32 = 48;
/// A metric's size stays below this.
pub const MAX_METRIC: f32 = (1u64 << 47) as f32;

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub enum Input {
    /// A float.
    Value(Expression),
    /// A float: the draws below it fire this transition.
    Threshold(usize),
    /// An integer, for this place.
    Capacity(usize),
}

#[derive(Clone, Copy)]
pub enum Operand {
    Input(usize),
    /// The result of an earlier step.
    Step(usize),
}

pub enum Step {
    Count(usize),
    Apply(Op, [Operand; 3]),
}

pub struct Code {
    pub steps: Vec<Step>,
    pub result: Operand,
}

impl Code {
    /// The place whose count it uses, if there is exactly one.
    pub fn only_place(&self) -> Option<usize> {
        let mut places = self.steps.iter().filter_map(|step| match *step {
            Step::Count(place) => Some(place),
            Step::Apply(..) => None,
        });
        let first = places.next()?;
        places.all(|place| place == first).then_some(first)
    }

    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        let operands = self.steps.iter().flat_map(|step| match step {
            Step::Count(_) => &[][..],
            Step::Apply(_, operands) => operands,
        });
        operands
            .chain([&self.result])
            .filter_map(|operand| match *operand {
                Operand::Input(input) => Some(input),
                Operand::Step(_) => None,
            })
    }
}

pub enum Guard {
    AtLeast {
        place: usize,
        weight: u32,
    },
    Below {
        place: usize,
        weight: u32,
    },
    /// `capacity` is an input.
    Room {
        place: usize,
        gain: u32,
        capacity: usize,
    },
}

pub enum Chance {
    /// This input is the threshold.
    Steady(usize),
    /// Gives the rate times `dt`.
    Hazard(Code),
}

pub struct Rule {
    pub guards: Vec<Guard>,
    pub chance: Chance,
    pub takes: Arcs,
    pub gives: Arcs,
}

pub enum Reading {
    Count(usize),
    Computed(Code),
}

pub struct Metric {
    pub reading: Reading,
    pub fraction_bits: u32,
    /// A power of two: the bins that the device keeps for it.
    pub slots: usize,
}

pub struct Program {
    pub places: usize,
    /// The places that some rule gives to.
    pub receivers: Vec<usize>,
    pub inputs: IndexSet<Input>,
    pub rules: Vec<Rule>,
    pub metrics: Vec<Metric>,
}

impl Program {
    pub fn compile(model: &Model, is_whole_parameter: impl Fn(usize) -> bool) -> Self {
        let outputs = model.transitions.iter().flat_map(|it| &it.outputs);
        let receivers: IndexSet<_> = outputs.map(|&(place, _)| place).collect();
        let mut program = Self {
            places: model.places.len(),
            receivers: receivers.into_iter().collect(),
            inputs: IndexSet::new(),
            rules: Vec::new(),
            metrics: Vec::new(),
        };
        for transition in &model.transitions {
            let rule = program.rule(model, transition);
            program.rules.push(rule);
        }
        for formula in model.metrics.values() {
            let (reading, capacity) = match formula.expression.0[..] {
                [Term::Place(place)] => {
                    (Reading::Count(place), model.places[place].capacity.as_ref())
                }
                ref terms => (Reading::Computed(program.code(terms)), None),
            };
            let values = match capacity.map(|formula| &formula.expression.0[..]) {
                Some(&[Term::Number(bits)]) => (f64::from_bits(bits) + 1.0) as usize,
                _ => WINDOW_BINS,
            };
            let is_whole = formula.expression.is_whole(&is_whole_parameter);
            program.metrics.push(Metric {
                reading,
                fraction_bits: if is_whole { 0 } else { FRACTION_BITS },
                slots: values.min(WINDOW_BINS).next_power_of_two(),
            });
        }
        program
    }

    /// The words of one trial's state: its counts, then its key, then its inputs.
    pub fn words(&self) -> usize {
        self.first_input() + self.inputs.len()
    }

    pub fn first_input(&self) -> usize {
        self.places + 2
    }

    pub fn codes(&self) -> impl Iterator<Item = &Code> {
        let rates = self.rules.iter().filter_map(|rule| match &rule.chance {
            Chance::Hazard(code) => Some(code),
            Chance::Steady(_) => None,
        });
        rates.chain(
            self.metrics
                .iter()
                .filter_map(|metric| match &metric.reading {
                    Reading::Computed(code) => Some(code),
                    Reading::Count(_) => None,
                }),
        )
    }

    /// Roughly, the simple operations in one frame of one trial.
    pub fn cost(&self) -> u64 {
        let rule = |rule: &Rule| 8 + rule.guards.len() + rule.takes.len() + rule.gives.len();
        let rules: usize = self.rules.iter().map(rule).sum();
        let steps: usize = self.codes().map(|code| code.steps.len()).sum();
        (rules + steps + 16 * self.metrics.len()) as u64
    }

    fn input(&mut self, input: Input) -> usize {
        self.inputs.insert_full(input).0
    }

    fn rule(&mut self, model: &Model, transition: &Transition) -> Rule {
        let mut guards = Vec::new();
        for &(place, weight) in transition.inputs.iter().chain(&transition.reads) {
            guards.push(Guard::AtLeast { place, weight });
        }
        for &(place, weight) in &transition.inhibitors {
            guards.push(Guard::Below { place, weight });
        }
        for &(place, given) in &transition.outputs {
            let taken = transition.inputs.iter().find(|(from, _)| *from == place);
            let gain = given.saturating_sub(taken.map_or(0, |&(_, weight)| weight));
            if gain > 0 && model.places[place].capacity.is_some() {
                let capacity = self.input(Input::Capacity(place));
                guards.push(Guard::Room {
                    place,
                    gain,
                    capacity,
                });
            }
        }
        let rate = &transition.rate.expression;
        let chance = if rate.has_counts() {
            let times_dt = [Term::Number(model.dt.to_bits()), Term::Apply(Op::Multiply)];
            Chance::Hazard(self.code(&[&rate.0[..], &times_dt].concat()))
        } else {
            Chance::Steady(self.input(Input::Threshold(self.rules.len())))
        };
        Rule {
            guards,
            chance,
            takes: transition.inputs.clone(),
            gives: transition.outputs.clone(),
        }
    }

    fn code(&mut self, terms: &[Term]) -> Code {
        #[derive(Clone)]
        enum Part {
            /// These terms have no count, and may yet join a larger such part.
            Steady(Range<usize>),
            Step(usize),
        }
        let mut operand = |part| match part {
            Part::Step(step) => Operand::Step(step),
            Part::Steady(span) => {
                Operand::Input(self.input(Input::Value(Expression(terms[span].to_vec()))))
            }
        };
        let (mut steps, mut stack) = (Vec::new(), Vec::new());
        for (index, term) in terms.iter().enumerate() {
            let mut step = |step| {
                steps.push(step);
                Part::Step(steps.len() - 1)
            };
            let part = match *term {
                Term::Number(_) | Term::Parameter(_) => Part::Steady(index..index + 1),
                Term::Place(place) => step(Step::Count(place)),
                Term::Apply(op) => match op.pop_arguments(&mut stack) {
                    [Part::Steady(first), Part::Steady(_), Part::Steady(_)] => {
                        Part::Steady(first.start..index + 1)
                    }
                    parts => step(Step::Apply(op, parts.map(&mut operand))),
                },
            };
            stack.push(part);
        }
        let result = operand(stack.swap_remove(0));
        Code { steps, result }
    }
}
