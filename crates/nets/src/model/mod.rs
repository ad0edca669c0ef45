//! A stochastic Petri net, as its file describes it.

mod expression;
mod graph;
mod identity;
mod tokens;

use indexmap::IndexMap;

pub use expression::{Expression, Op, Term};
pub use graph::{Graph, Id, Uses};
pub use tokens::{
    Attribute, MAX_CANDIDATES, MAX_PICKS, MAX_TOKEN_WORDS, MAX_TOKENS, MAX_TURNS, Rows, TokenArc,
    TokenRule, Tokens,
};

use scopestats_model::error::Error;

/// No place holds more tokens.
pub const MAX_COUNT: u32 = i32::MAX as u32;

#[derive(Clone)]
pub struct Model {
    pub dt: f64,
    pub last_frame: u32,
    /// Whether a trial's final state goes on being sampled.
    pub samples_all: bool,
    /// The name of the scenario that the other fields include.
    pub scenario: Option<String>,
    pub parameters: IndexMap<String, f64>,
    /// The parameters that the file declares as integers or booleans.
    pub whole_parameters: Vec<usize>,
    pub places: Vec<Place>,
    pub transitions: Vec<Transition>,
    pub metrics: IndexMap<String, Formula>,
    /// It has the nodes that the other fields refer to.
    pub graph: Graph,
}

impl Model {
    /// Whether only whole values of a parameter make sense: it is declared so, or is a place's count.
    pub fn is_whole(&self, parameter: &str) -> bool {
        self.parameters.get_index_of(parameter).is_some_and(|index| {
            let places = self.places.iter();
            let mut counts = places.flat_map(|it| it.capacity.iter().chain([&it.initial]));
            self.whole_parameters.contains(&index)
                || counts.any(|it| matches!(it.expression.0[..], [Term::Parameter(only)] if only == index))
        })
    }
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

#[derive(Clone)]
pub struct Place {
    pub name: String,
    pub initial: Formula,
    pub capacity: Option<Formula>,
    /// `None` for a plain count.
    pub tokens: Option<Tokens>,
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
    /// A rate that is negative or NaN is an error.
    pub rate: Formula,
    /// `rate` is then a condition, and the transition fires at once where that is not 0.
    pub is_predicate: bool,
    pub tokens: TokenRule,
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
