//! What typed tokens add to a net. The top of `kernel/program.rs` says how a frame is stepped.
//!
//! A typed place is an ordered list of tokens, and a token is a row of numbers: its attributes.
//! Every [`Id`] here is a node of the model's graph, and [`super::Uses`] says what each may use.
//!
//! Scenarios need nothing of their own. A reader makes a scenario's parameters into parameters of the
//! model, and writes an override in the place of the parameter that it overrides. To let `--set` win
//! over an override, give the parameter `p` a default of NaN and write `If(p == p, p, override)`.

use super::{Formula, Id, Model};

/// No typed place holds more tokens, unless nothing ever reads their attributes.
pub const MAX_TOKENS: u32 = 1 << 16;
/// The most attributes of all of a trial's tokens together. A block of trials then takes 2 GiB.
pub const MAX_TOKEN_WORDS: usize = 1 << 20;
/// The most candidates that a transition may try in one frame.
pub const MAX_CANDIDATES: u32 = 1 << 24;
/// The most tokens that all folds together may go through to step a frame, and likewise to sample it.
/// Nothing can cancel a frame.
pub const MAX_TURNS: u32 = 1 << 24;
/// The most tokens that a transition may pick from typed places, and likewise make for them.
pub const MAX_PICKS: usize = 256;

/// What makes a place typed.
#[derive(Clone, Debug, Default)]
pub struct Tokens {
    pub attributes: Vec<Attribute>,
    /// The initial tokens, in order. The place's own `initial` then only names a line in errors.
    pub initial: Vec<Rows>,
}

#[derive(Clone, Debug)]
pub struct Attribute {
    /// True for integers, booleans and strings. The reader rounds what it stores in an integer.
    pub is_whole: bool,
    /// Its change in a unit of time. The token itself is `Term::Picked` with `pick` 0.
    pub derivative: Option<Id>,
}

/// Some initial tokens that one formula describes. `Term::Row` numbers them from 0.
#[derive(Clone, Debug)]
pub struct Rows {
    /// It is steady, and is rounded. A negative count is an error.
    pub count: Formula,
    /// By attribute.
    pub values: Vec<Id>,
}

/// What a transition does with typed places. Their arcs are among its other arcs as well.
#[derive(Clone, Debug, Default)]
pub struct TokenRule {
    /// Its input and read arcs from typed places, in the order that ranks the candidates.
    /// `Term::Picked` numbers their tokens from 0, across all arcs. No place is taken from twice.
    pub arcs: Vec<TokenArc>,
    /// Each token that it gives to a typed place, in order: the place, and the attributes.
    pub made: Vec<(usize, Vec<Id>)>,
}

#[derive(Clone, Copy, Debug)]
pub struct TokenArc {
    pub place: usize,
    pub weight: u32,
    /// False for a read arc.
    pub is_taken: bool,
}

impl Model {
    pub fn attribute(&self, place: usize, attribute: usize) -> &Attribute {
        let tokens = self.places[place].tokens.as_ref();
        &tokens.map_or(&[][..], |it| &it.attributes)[attribute]
    }
}
