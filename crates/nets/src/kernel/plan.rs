//! A model with its parameters settled: all that decides a trial, given its number.

use std::ops::Range;

use super::draws::{DRAWS, SequenceAxis};
use super::program::{Input, Program};
use crate::model::{Expression, Formula, MAX_COUNT, Model, Term, unknown};
use scopestats_compute::options::{Options, Source};
use scopestats_compute::random;
use scopestats_model::error::{Error, Result};

/// About the operations that one core does in a second, as `Program::cost` counts them.
const CORE_SPEED: f64 = 3e10;

pub struct Plan<'a> {
    pub model: &'a Model,
    pub program: Program,
    /// The frames that have samples. Stepping starts at 0 all the same.
    pub sampled: Range<u32>,
    seed: u64,
    /// By parameter.
    sources: Vec<Source>,
    /// One for each range, in order.
    axes: Vec<SequenceAxis>,
}

/// What stops a sweep in the middle of a trial, with the index of the culprit.
#[derive(Clone, Copy)]
pub enum TrialError {
    Rate(usize),
    Overflow(usize),
    Metric(usize),
}

/// Where each of the model's parameters takes its values from.
pub fn sources(model: &Model, options: &Options) -> Result<Vec<Source>> {
    let mut sources: Vec<_> = model
        .parameters
        .values()
        .map(|&it| Source::Fixed(it))
        .collect();
    for (name, source) in &options.parameters {
        let known = model.parameters.keys().map(String::as_str);
        let index = (model.parameters.get_index_of(name))
            .ok_or_else(|| Error::refused(unknown("parameter", name, known)))?;
        sources[index] = source.clone();
    }
    for (name, source) in model.parameters.keys().zip(&sources) {
        if let Source::Listed(values) = source
            && (values.len() as u64) < options.trials
        {
            let (given, trials) = (values.len(), options.trials);
            return Err(Error::refused(format!(
                "{name:?} has {given} values for {trials} runs"
            )));
        }
    }
    Ok(sources)
}

impl<'a> Plan<'a> {
    pub fn new(model: &'a Model, sources: Vec<Source>, seed: u64) -> Self {
        let is_whole = |index| matches!(sources[index], Source::Fixed(it) if it.fract() == 0.0);
        let ranges = sources.iter().filter(|it| matches!(it, Source::Range(..)));
        Self {
            model,
            program: Program::compile(model, is_whole),
            sampled: 0..model.last_frame + u32::from(model.samples_all),
            seed,
            axes: SequenceAxis::all(seed, ranges.count()).collect(),
            sources,
        }
    }

    pub fn work_of_a_trial(&self) -> u64 {
        u64::from(self.sampled.end) * self.program.cost()
    }

    pub fn cpu_seconds(&self, trials: u64, options: &Options) -> f64 {
        trials as f64 * self.work_of_a_trial() as f64 / CORE_SPEED / options.threads as f64
    }

    /// Trials that can do nothing in this frame have deadlocked. In the next they would complete.
    pub fn deadlock_frame(&self) -> u32 {
        self.model.last_frame - 1
    }

    /// A hash that is equal for two plans that give equal trials.
    pub fn fingerprint(&self) -> u64 {
        let model = self.model;
        let mut hash = self.seed;
        let mut add = |word: u64| hash = random::scramble(hash ^ word).wrapping_add(1);
        format!("{model:?}")
            .bytes()
            .for_each(|byte| add(byte.into()));
        for source in &self.sources {
            match source {
                Source::Fixed(value) => add(value.to_bits()),
                Source::Range(low, high) => [low, high].iter().for_each(|it| add(it.to_bits())),
                Source::Listed(values) => values.iter().for_each(|it| add(it.to_bits())),
            }
        }
        hash
    }

    /// Writes the state in which `trials` start. Word `w` of the `t`th goes to `w * stride + t`.
    pub fn start(&self, trials: Range<u64>, state: &mut [u32], stride: usize) -> Result<()> {
        let program = &self.program;
        let mut evaluator = Evaluator::default();
        let mut varying: Vec<_> = (0..program.places).collect();
        varying.extend(program.first_input()..program.words());
        let count = (trials.end - trials.start) as usize;
        for (lane, trial) in trials.enumerate() {
            self.draw_parameters(trial, &mut evaluator.parameters);
            let word = |index, evaluator: &mut Evaluator| {
                (self.word(index, evaluator)).map_err(|error| self.in_trial(error, trial))
            };
            if lane == 0 {
                for &index in &varying {
                    state[index * stride..][..count].fill(word(index, &mut evaluator)?);
                }
                varying.retain(|&index| self.varies(index));
            }
            for &index in &varying {
                state[index * stride + lane] = word(index, &mut evaluator)?;
            }
            for (index, half) in (program.places..).zip(random::key(self.seed, trial)) {
                state[index * stride + lane] = half;
            }
        }
        Ok(())
    }

    /// Trials that stand for all. The first ones fill a range evenly, but listed values may be sorted.
    pub fn typical_trials<const N: usize>(&self) -> [u64; N] {
        let listed = self.sources.iter().filter_map(|source| match source {
            Source::Listed(values) => Some(values.len()),
            _ => None,
        });
        let all = listed.min().unwrap_or(N);
        std::array::from_fn(|index| ((2 * index + 1) * all / (2 * N)) as u64)
    }

    /// By transition: `rate * dt` in `trial`, or 0 if the rate uses a count.
    pub fn steady_hazards(&self, trial: u64) -> Vec<f32> {
        let mut evaluator = Evaluator::default();
        self.draw_parameters(trial, &mut evaluator.parameters);
        let rates = self.model.transitions.iter().map(|it| &it.rate.expression);
        let hazard = |rate: &Expression| match rate.has_counts() {
            true => 0.0,
            false => (evaluator.value(rate) * self.model.dt) as f32,
        };
        rates.map(hazard).collect()
    }

    fn draw_parameters(&self, trial: u64, values: &mut Vec<f64>) {
        let mut axes = self.axes.iter();
        values.clear();
        values.extend(self.sources.iter().map(|source| match source {
            Source::Fixed(value) => *value,
            Source::Listed(values) => values[trial as usize],
            Source::Range(low, high) => {
                let share = axes.next().map_or(0.0, |axis| axis.at(trial));
                low * (1.0 - share) + high * share
            }
        }));
    }

    fn is_swept(&self, parameter: usize) -> bool {
        !matches!(self.sources[parameter], Source::Fixed(_))
    }

    /// Whether a word of the initial state can differ between trials.
    pub fn varies(&self, word: usize) -> bool {
        let varies = |expression: &Expression| {
            (expression.0.iter())
                .any(|term| matches!(*term, Term::Parameter(it) if self.is_swept(it)))
        };
        let place = match word.checked_sub(self.program.first_input()) {
            None => &self.model.places[word],
            Some(input) => match &self.program.inputs[input] {
                Input::Value(expression) => return varies(expression),
                Input::Threshold(it) => {
                    return varies(&self.model.transitions[*it].rate.expression);
                }
                Input::Capacity(place) => &self.model.places[*place],
            },
        };
        (place.capacity.iter().chain([&place.initial])).any(|it| varies(&it.expression))
    }

    fn word(&self, word: usize, evaluator: &mut Evaluator) -> Result<u32> {
        let capacity = |place: usize, evaluator: &mut Evaluator| {
            (self.model.places[place].capacity.as_ref())
                .map_or(Ok(MAX_COUNT), |it| evaluator.count(it))
        };
        let Some(input) = word.checked_sub(self.program.first_input()) else {
            let initial = &self.model.places[word].initial;
            return match (evaluator.count(initial)?, capacity(word, evaluator)?) {
                (count, most) if count <= most => Ok(count),
                (count, most) => {
                    Err(initial.blame(format!("is {count}, above its capacity of {most}")))
                }
            };
        };
        match &self.program.inputs[input] {
            Input::Value(expression) => Ok((evaluator.value(expression) as f32).to_bits()),
            Input::Capacity(place) => capacity(*place, evaluator),
            Input::Threshold(transition) => {
                let formula = &self.model.transitions[*transition].rate;
                match evaluator.value(&formula.expression) {
                    rate @ 0.0.. => {
                        Ok((-(-rate * self.model.dt).exp_m1() as f32 * DRAWS).to_bits())
                    }
                    rate if rate.is_nan() => Err(formula.blame("is NaN")),
                    rate => Err(formula.blame(format!("is negative: {rate}"))),
                }
            }
        }
    }

    /// Adds the trial's swept values, with which the user can repeat it.
    fn in_trial(&self, error: Error, trial: u64) -> Error {
        let mut values = Vec::new();
        self.draw_parameters(trial, &mut values);
        let swept: Vec<_> = (self.model.parameters.keys().zip(values).enumerate())
            .filter(|(index, _)| self.is_swept(*index))
            .map(|(_, (name, value))| format!("{name} = {value}"))
            .collect();
        if swept.is_empty() {
            return error;
        }
        Error::refused(format!("{error} (with {})", swept.join(", ")))
    }

    pub fn explain(&self, failure: TrialError, trial: u64, frame: u32) -> Error {
        let when = format!("in frame {frame} of run {trial}");
        let error = match failure {
            TrialError::Rate(index) => {
                (self.model.transitions[index].rate).blame(format!("is negative or NaN {when}"))
            }
            TrialError::Metric(index) => {
                self.model.metrics[index].blame(format!("is NaN, infinite or beyond ±2^47 {when}"))
            }
            TrialError::Overflow(index) => {
                let place = &self.model.places[index];
                Error::refused(format!(
                    "line {}: {:?} would overflow the limit of {MAX_COUNT} tokens {when}",
                    place.initial.line, place.name
                ))
            }
        };
        self.in_trial(error, trial)
    }
}

/// Evaluates expressions with one trial's parameters.
#[derive(Default)]
struct Evaluator {
    parameters: Vec<f64>,
    stack: Vec<f64>,
}

impl Evaluator {
    fn value(&mut self, expression: &Expression) -> f64 {
        expression.evaluate(&self.parameters, &mut self.stack)
    }

    fn count(&mut self, formula: &Formula) -> Result<u32> {
        match self.value(&formula.expression).round() {
            count if (0.0..=f64::from(MAX_COUNT)).contains(&count) => Ok(count as u32),
            count => Err(formula.blame(format!("is {count}, not from 0 to {MAX_COUNT}"))),
        }
    }
}
