//! Formulas with their common parts shared. Every formula of a model ends up in one graph.
//!
//! A node is a number with no side effect, and it never fails: a bad index or a division by zero
//! gives NaN or infinity. So `If` may work out both branches, and still behaves as a lazy choice.
//! A boolean is 0 or 1, so `Min` is "and" and `Max` is "or". A reader numbers its strings and
//! literal uuids from 0, and compares them with `Equal`.

use std::collections::BTreeSet;
use std::f64::consts::TAU;
use std::ops::{BitOr, Index};

use indexmap::IndexSet;

use super::{Expression, Op, Term};

/// A node's number. Its arguments have lower ones.
pub type Id = usize;

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Node {
    pub term: Term,
    /// The last is repeated to make three.
    pub padded: [Id; 3],
}

impl Node {
    pub fn arguments(&self) -> &[Id] {
        &self.padded[..self.term.arity()]
    }
}

/// The kinds of [`Term`] that a formula uses, besides numbers and parameters. A reader refuses a
/// formula that uses more than its role allows.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Uses(u8);

impl Uses {
    /// All that a capacity or an initial count may use. Such a formula is called steady.
    pub const NOTHING: Self = Self(0);
    /// `Place` and `Frame`.
    pub const COUNTS: Self = Self(1);
    /// `Picked`.
    pub const PICKS: Self = Self(2);
    /// `Fold`, its terms, and `Lookup`.
    pub const TOKENS: Self = Self(4);
    /// `Draw` and `Unique`.
    pub const DRAWS: Self = Self(8);
    /// `Fired` and `OverTime`.
    pub const HISTORY: Self = Self(16);
    /// `Row`.
    pub const ROW: Self = Self(32);

    pub const RATE: Self = Self(Self::COUNTS.0 | Self::PICKS.0 | Self::TOKENS.0);
    pub const KERNEL: Self = Self(Self::COUNTS.0 | Self::PICKS.0 | Self::DRAWS.0);
    pub const DERIVATIVE: Self = Self(Self::COUNTS.0 | Self::PICKS.0 | Self::ROW.0);
    pub const METRIC: Self = Self(Self::COUNTS.0 | Self::TOKENS.0 | Self::HISTORY.0);
    pub const INITIAL_TOKEN: Self = Self(Self::DRAWS.0 | Self::ROW.0);

    pub fn is_within(self, allowed: Self) -> bool {
        self.0 & !allowed.0 == 0
    }

    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    fn of(term: Term) -> Self {
        use Term::*;
        match term {
            Number(_) | Parameter(_) | Apply(_) | Node(_) => Self::NOTHING,
            Place(_) | Frame => Self::COUNTS,
            Picked { .. } => Self::PICKS,
            Fold(_) | Accumulator(_) | Position(_) | Token { .. } | Lookup { .. } => Self::TOKENS,
            Draw(_) | Unique(_) => Self::DRAWS,
            Fired(_) | OverTime(_) => Self::HISTORY,
            Row => Self::ROW,
        }
    }
}

impl BitOr for Uses {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: IndexSet<Node>,
    /// By node.
    uses: Vec<Uses>,
    /// By node: the folds whose terms it uses without being inside them, in order.
    open_folds: Vec<Box<[usize]>>,
    /// By fold: its place.
    folds: Vec<usize>,
    draws: usize,
}

impl Index<Id> for Graph {
    type Output = Node;

    fn index(&self, id: Id) -> &Node {
        &self.nodes[id]
    }
}

impl Graph {
    /// The node for `term` over its [arguments](Term::arity), exactly as written.
    pub fn add(&mut self, term: Term, arguments: &[Id]) -> Id {
        assert_eq!(arguments.len(), term.arity());
        if let Term::Node(id) = term {
            return id;
        }
        let argument = |index| arguments.get(index).or(arguments.last()).copied();
        let padded = [0, 1, 2].map(|index| argument(index).unwrap_or(0));
        let (id, is_new) = self.nodes.insert_full(Node { term, padded });
        if is_new {
            let uses = arguments.iter().map(|&it| self.uses[it]);
            self.uses.push(uses.fold(Uses::of(term), Uses::bitor));
            let open = arguments.iter().flat_map(|&it| &self.open_folds[it]);
            let mut open: BTreeSet<_> = open.copied().collect();
            match term {
                Term::Accumulator(fold) | Term::Position(fold) | Term::Token { fold, .. } => {
                    open.insert(fold)
                }
                Term::Fold(fold) => open.remove(&fold),
                _ => false,
            };
            self.open_folds.push(open.into_iter().collect());
        }
        id
    }

    pub fn intern(&mut self, expression: &Expression) -> Id {
        let mut stack = Vec::new();
        for &term in &expression.0 {
            let first = stack.len() - term.arity();
            let id = self.add(term, &stack[first..]);
            stack.truncate(first);
            stack.push(id);
        }
        stack[0]
    }

    pub fn leaf(&mut self, term: Term) -> Id {
        self.add(term, &[])
    }

    pub fn number(&mut self, value: f64) -> Id {
        self.leaf(Term::Number(value.to_bits()))
    }

    pub fn as_number(&self, id: Id) -> Option<f64> {
        match self[id].term {
            Term::Number(bits) => Some(f64::from_bits(bits)),
            _ => None,
        }
    }

    /// Like [`Self::add`], but it works out what is already known.
    pub fn apply(&mut self, op: Op, arguments: &[Id]) -> Id {
        let last = arguments.len() - 1;
        let known = [0, 1, 2].map(|index| self.as_number(arguments[index.min(last)]));
        let first = arguments[0];
        match (op, known) {
            (_, [Some(a), Some(b), Some(c)]) => self.number(op.double(a, b, c)),
            (Op::If, [Some(condition), ..]) => arguments[if condition != 0.0 { 1 } else { 2 }],
            (Op::Multiply, [Some(1.0), ..]) => arguments[1],
            (Op::Multiply | Op::Divide | Op::Pow, [_, Some(1.0), _]) => first,
            // Dividing is slow, and by a power of two the product is the same.
            (Op::Divide, [_, Some(by @ 1e-9..1e9), _]) if by.to_bits() << 12 == 0 => {
                let inverse = self.number(1.0 / by);
                self.apply(Op::Multiply, &[first, inverse])
            }
            (Op::Pow, [_, Some(2.0), _]) => self.apply(Op::Multiply, &[first, first]),
            (Op::Pow, [_, Some(3.0), _]) => {
                let square = self.apply(Op::Multiply, &[first, first]);
                self.apply(Op::Multiply, &[square, first])
            }
            _ => self.add(Term::Apply(op), arguments),
        }
    }

    /// Starts a loop over a place's tokens, and gives the number for its `Accumulator`, `Position`
    /// and `Token` terms and for the one `Fold` that ends it. An outer loop must be started first.
    pub fn begin_fold(&mut self, place: usize) -> usize {
        self.folds.push(place);
        self.folds.len() - 1
    }

    /// A new draw between 0 and 1. All uses of the node in one firing see the same value.
    pub fn draw(&mut self) -> Id {
        self.draws += 1;
        self.leaf(Term::Draw(self.draws - 1))
    }

    /// A new uuid.
    pub fn unique(&mut self) -> Id {
        self.draws += 1;
        self.leaf(Term::Unique(self.draws - 1))
    }

    pub fn uniform(&mut self, low: Id, high: Id) -> Id {
        let (width, share) = (self.apply(Op::Subtract, &[high, low]), self.draw());
        self.scaled(low, width, share)
    }

    /// By the method of Box and Muller.
    pub fn gaussian(&mut self, mean: Id, deviation: Id) -> Id {
        let [size, turn] = [self.draw(), self.draw()];
        let [minus_two, tau] = [-2.0, TAU].map(|it| self.number(it));
        let log = self.apply(Op::Log, &[size]);
        let square = self.apply(Op::Multiply, &[minus_two, log]);
        let radius = self.apply(Op::Sqrt, &[square]);
        let angle = self.apply(Op::Multiply, &[tau, turn]);
        let cosine = self.apply(Op::Cos, &[angle]);
        let normal = self.apply(Op::Multiply, &[radius, cosine]);
        self.scaled(mean, deviation, normal)
    }

    /// The arguments describe the logarithm.
    pub fn lognormal(&mut self, mean: Id, deviation: Id) -> Id {
        let log = self.gaussian(mean, deviation);
        self.apply(Op::Exp, &[log])
    }

    fn scaled(&mut self, offset: Id, scale: Id, value: Id) -> Id {
        let product = self.apply(Op::Multiply, &[scale, value]);
        self.apply(Op::Add, &[offset, product])
    }

    /// The mean of `value` over the frames from 0 to this one.
    pub fn mean_over_time(&mut self, value: Id) -> Id {
        let sum = self.add(Term::OverTime(Op::Add), &[value]);
        let (frame, one) = (self.leaf(Term::Frame), self.number(1.0));
        let frames = self.apply(Op::Add, &[frame, one]);
        self.apply(Op::Divide, &[sum, frames])
    }

    pub fn is_used(&self) -> bool {
        !self.nodes.is_empty() || !self.folds.is_empty()
    }

    /// How many nodes there are.
    pub fn size(&self) -> usize {
        self.nodes.len()
    }

    /// How many `Draw` and `Unique` terms there are.
    pub fn draws(&self) -> usize {
        self.draws
    }

    pub fn uses(&self, id: Id) -> Uses {
        self.uses[id]
    }

    pub fn uses_of(&self, expression: &Expression) -> Uses {
        let uses = expression.0.iter().map(|&term| match term {
            Term::Node(id) => self.uses[id],
            _ => Uses::of(term),
        });
        uses.fold(Uses::NOTHING, Uses::bitor)
    }

    pub fn is_steady(&self, id: Id) -> bool {
        self.uses[id] == Uses::NOTHING
    }

    pub fn place_of(&self, fold: usize) -> usize {
        self.folds[fold]
    }

    /// The place and the attribute, if the node itself reads one.
    pub fn attribute_read_by(&self, id: Id) -> Option<(usize, usize)> {
        match self[id].term {
            Term::Picked {
                place, attribute, ..
            }
            | Term::Lookup { place, attribute } => Some((place, attribute)),
            Term::Token { fold, attribute } => Some((self.folds[fold], attribute)),
            _ => None,
        }
    }

    /// The innermost fold in whose every turn the node must be worked out again.
    pub fn fold_around(&self, id: Id) -> Option<usize> {
        self.open_folds[id].last().copied()
    }

    /// `roots` and all that they use, in order. It does not look into a node for which `is_given`.
    pub fn needed(
        &self,
        roots: impl IntoIterator<Item = Id>,
        is_given: impl Fn(Id) -> bool,
    ) -> Vec<Id> {
        let (mut waiting, mut found) = (BTreeSet::from_iter(roots), Vec::new());
        while let Some(id) = waiting.pop_last() {
            found.push(id);
            if !is_given(id) {
                waiting.extend(self[id].arguments());
            }
        }
        found.reverse();
        found
    }

    /// Works out `ids` in double precision, into `values`, which is indexed by node. `leaf` gives the
    /// terms that are neither numbers nor operations.
    pub fn evaluate(&self, ids: &[Id], values: &mut [f64], leaf: impl Fn(Term) -> f64) {
        for &id in ids {
            let Node { term, padded } = self[id];
            values[id] = match term {
                Term::Number(bits) => f64::from_bits(bits),
                Term::Apply(op) => {
                    op.double(values[padded[0]], values[padded[1]], values[padded[2]])
                }
                _ => leaf(term),
            };
        }
    }
}
