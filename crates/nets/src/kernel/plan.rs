//! A model with its parameters settled: all that decides a trial, given its number.

use std::ops::Range;

use super::cpu::probe_sizes;
use super::draws::SequenceAxis;
use super::gpu::least_compile_seconds;
use super::lower::lower;
use super::program::Program;
use super::sizes::Sizes;
use super::start::Start;
use crate::model::{
    MAX_CANDIDATES, MAX_COUNT, MAX_TOKEN_WORDS, MAX_TOKENS, MAX_TURNS, Model, unknown,
};
use scopestats_compute::options::{Options, Source};
use scopestats_compute::random;
use scopestats_model::error::{Error, Result};

/// About the operations that one core does in a second, as `Plan::cost` counts them.
const CORE_SPEED: f64 = 3e10;

pub struct Plan<'a> {
    pub model: &'a Model,
    pub program: Program,
    /// The frames that have samples. Stepping starts at 0 all the same.
    pub sampled: Range<u32>,
    pub sizes: Sizes,
    pub(super) formulas: Start<'a>,
    pub(super) seed: u64,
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
    /// This place would pass [`MAX_TOKENS`].
    Tokens(usize),
    /// With this place's next token, all tokens together would pass [`MAX_TOKEN_WORDS`].
    Attributes(usize),
    /// This transition would pass [`MAX_CANDIDATES`].
    Candidates(usize),
    /// A fold over this place would pass [`MAX_TURNS`].
    Turns(usize),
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
        let mut graph = model.graph.clone();
        let mut formulas = Start::new(model, &mut graph);
        let metrics = model.metrics.values();
        let metrics: Vec<_> = metrics.map(|it| graph.intern(&it.expression)).collect();
        let program = lower(model, graph, &formulas.rates, &metrics, is_whole);
        formulas.sort_nodes(&program.graph, |it| {
            !matches!(sources[it], Source::Fixed(_))
        });
        Self {
            model,
            sizes: Sizes::new(program.stores.len()),
            program,
            formulas,
            sampled: 0..model.last_frame + u32::from(model.samples_all),
            seed,
            axes: SequenceAxis::all(seed, ranges.count()).collect(),
            sources,
        }
    }

    /// Roughly, the simple operations in one frame of one trial, with the tokens that are known so far.
    pub fn cost(&self) -> u64 {
        self.sizes.cost(&self.program)
    }

    pub fn work_of_a_trial(&self) -> u64 {
        u64::from(self.sampled.end) * self.cost()
    }

    /// Less the time that a large shader would take to compile.
    pub fn cpu_seconds(&self, trials: u64, options: &Options) -> f64 {
        // The start of a probe tells enough about the number of tokens.
        probe_sizes(self, &mut || false);
        let work = trials as f64 * self.work_of_a_trial() as f64;
        work / CORE_SPEED / options.threads as f64 - least_compile_seconds(&self.program)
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

    /// Trials that stand for all. The first ones fill a range evenly, but listed values may be sorted.
    pub fn typical_trials<const N: usize>(&self) -> [u64; N] {
        let listed = self.sources.iter().filter_map(|source| match source {
            Source::Listed(values) => Some(values.len()),
            _ => None,
        });
        let all = listed.min().unwrap_or(N);
        std::array::from_fn(|index| ((2 * index + 1) * all / (2 * N)) as u64)
    }

    pub(super) fn draw_parameters(&self, trial: u64, values: &mut Vec<f64>) {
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

    /// Adds the trial's swept values, with which the user can repeat it.
    pub(super) fn in_trial(&self, error: Error, trial: u64) -> Error {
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
        let blame = |place: usize, problem: String| {
            let place = &self.model.places[place];
            let (line, name) = (place.initial.line, &place.name);
            Error::refused(format!("line {line}: {name:?} {problem} {when}"))
        };
        let overflow = |place, limit| blame(place, format!("would overflow the limit of {limit}"));
        let error = match failure {
            TrialError::Rate(index) => {
                (self.model.transitions[index].rate).blame(format!("is negative or NaN {when}"))
            }
            TrialError::Metric(index) => {
                self.model.metrics[index].blame(format!("is NaN, infinite or beyond ±2^47 {when}"))
            }
            TrialError::Candidates(index) => (self.model.transitions[index].rate).blame(format!(
                "would be tried on more than the limit of {MAX_CANDIDATES} choices of tokens {when}"
            )),
            TrialError::Turns(place) => blame(
                place,
                format!("would take sums and the like past the limit of {MAX_TURNS} tokens"),
            ),
            TrialError::Overflow(place) => overflow(place, format!("{MAX_COUNT} tokens")),
            TrialError::Tokens(place) => overflow(place, format!("{MAX_TOKENS} typed tokens")),
            TrialError::Attributes(place) => overflow(
                place,
                format!("{MAX_TOKEN_WORDS} attributes in all typed places together"),
            ),
        };
        self.in_trial(error, trial)
    }
}
