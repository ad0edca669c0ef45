//! A stochastic Petri net, as its file describes it.

mod expression;
mod parser;
mod read;

use indexmap::IndexMap;

pub use expression::{Expression, Op, Term};

use scopestats_model::error::Error;

/// No place holds more tokens.
pub const MAX_COUNT: u32 = i32::MAX as u32;

#[derive(Clone, Debug)]
pub struct Model {
    pub dt: f64,
    pub last_frame: u32,
    /// Whether a trial's final state goes on being sampled.
    pub samples_all: bool,
    pub parameters: IndexMap<String, f64>,
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    pub metrics: IndexMap<String, Formula>,
}

/// An expression, with the means to blame it.
#[derive(Clone, Debug)]
pub struct Formula {
    pub expression: Expression,
    pub line: usize,
    /// Such as `the rate of "infection"`.
    pub role: String,
}

impl Formula {
    pub fn blame(&self, problem: impl std::fmt::Display) -> Error {
        Error::refused(format!("line {}: {} {problem}", self.line, self.role))
    }
}

#[derive(Clone, Debug)]
pub struct Place {
    pub name: String,
    pub initial: Formula,
    pub capacity: Option<Formula>,
}

/// Places, each with a weight.
pub type Arcs = Vec<(usize, u32)>;

#[derive(Clone)]
pub struct Transition {
    pub name: Option<String>,
    pub inputs: Arcs,
    pub outputs: Arcs,
    pub reads: Arcs,
    pub inhibitors: Arcs,
    pub rate: Formula,
}

/// A shard's fingerprint hashes this text, so it must not change. The rate's role has the name.
impl std::fmt::Debug for Transition {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (out.debug_struct("Transition"))
            .field("inputs", &self.inputs)
            .field("outputs", &self.outputs)
            .field("reads", &self.reads)
            .field("inhibitors", &self.inhibitors)
            .field("rate", &self.rate)
            .finish()
    }
}

/// Says that `name` is none of `known`, and which one it may have meant.
pub fn unknown<'a>(kind: &str, name: &str, known: impl Iterator<Item = &'a str>) -> String {
    let start: String = name.to_lowercase().chars().take(100).collect();
    let nearest = known
        .map(|known| {
            (
                strsim::damerau_levenshtein(&start, &known.to_lowercase()),
                known,
            )
        })
        .filter(|(distance, _)| *distance <= start.len().div_ceil(3))
        .min();
    match nearest {
        Some((_, nearest)) => format!("unknown {kind} {name:?}; did you mean {nearest:?}?"),
        None => format!("unknown {kind} {name:?}"),
    }
}
