//! Arithmetic over parameters and counts, kept in postfix order so that no use of it recurses.

use super::Id;

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Op {
    Add,
    Subtract,
    Multiply,
    Divide,
    Less,
    AtMost,
    Greater,
    AtLeast,
    Equal,
    Unequal,
    Min,
    Max,
    Pow,
    Negate,
    Exp,
    Log,
    Sqrt,
    If,
    /// It has the sign of its first argument, as in C and JavaScript.
    Remainder,
    Abs,
    Floor,
    Ceil,
    Trunc,
    /// Halves go upward, as in JavaScript.
    Round,
    Log2,
    Log10,
    Cbrt,
    Sin,
    Cos,
    Tan,
    Asin,
    Acos,
    Atan,
    /// Of `y` and `x`, in that order.
    Atan2,
    Sinh,
    Cosh,
    Tanh,
}

/// What each operation means, in either width of float. `min` and `max` pass a NaN on.
macro_rules! meaning {
    ($name:ident, $float:ty) => {
        #[inline(always)]
        pub fn $name(self, a: $float, b: $float, c: $float) -> $float {
            let pick = |is_first: bool, first, second| if is_first { first } else { second };
            match self {
                Self::Add => a + b,
                Self::Subtract => a - b,
                Self::Multiply => a * b,
                Self::Divide => a / b,
                Self::Less => pick(a < b, 1.0, 0.0),
                Self::AtMost => pick(a <= b, 1.0, 0.0),
                Self::Greater => pick(a > b, 1.0, 0.0),
                Self::AtLeast => pick(a >= b, 1.0, 0.0),
                Self::Equal => pick(a == b, 1.0, 0.0),
                Self::Unequal => pick(a != b, 1.0, 0.0),
                Self::Min => pick((a < b) | a.is_nan(), a, b),
                Self::Max => pick((a > b) | a.is_nan(), a, b),
                Self::Pow => a.powf(b),
                Self::Negate => -a,
                Self::Exp => a.exp(),
                Self::Log => a.ln(),
                Self::Sqrt => a.sqrt(),
                Self::If => pick(a != 0.0, b, c),
                Self::Remainder => a % b,
                Self::Abs => a.abs(),
                Self::Floor => a.floor(),
                Self::Ceil => a.ceil(),
                Self::Trunc => a.trunc(),
                Self::Round => a.floor() + pick(a - a.floor() >= 0.5, 1.0, 0.0),
                Self::Log2 => a.log2(),
                Self::Log10 => a.log10(),
                Self::Cbrt => a.cbrt(),
                Self::Sin => a.sin(),
                Self::Cos => a.cos(),
                Self::Tan => a.tan(),
                Self::Asin => a.asin(),
                Self::Acos => a.acos(),
                Self::Atan => a.atan(),
                Self::Atan2 => a.atan2(b),
                Self::Sinh => a.sinh(),
                Self::Cosh => a.cosh(),
                Self::Tanh => a.tanh(),
            }
        }
    };
}

impl Op {
    meaning!(single, f32);
    meaning!(double, f64);

    /// The functions, by the names that both file formats give them.
    #[rustfmt::skip]
    pub const FUNCTIONS: [(&str, Self); 25] = [
        ("if", Self::If), ("min", Self::Min), ("max", Self::Max), ("exp", Self::Exp),
        ("log", Self::Log), ("sqrt", Self::Sqrt), ("pow", Self::Pow), ("abs", Self::Abs),
        ("floor", Self::Floor), ("ceil", Self::Ceil), ("trunc", Self::Trunc), ("round", Self::Round),
        ("log2", Self::Log2), ("log10", Self::Log10), ("cbrt", Self::Cbrt), ("sin", Self::Sin),
        ("cos", Self::Cos), ("tan", Self::Tan), ("asin", Self::Asin), ("acos", Self::Acos),
        ("atan", Self::Atan), ("atan2", Self::Atan2), ("sinh", Self::Sinh), ("cosh", Self::Cosh),
        ("tanh", Self::Tanh),
    ];

    pub fn named(name: &str) -> Option<Self> {
        (Self::FUNCTIONS.iter()).find_map(|&(known, op)| (known == name).then_some(op))
    }

    pub fn arity(self) -> usize {
        use Op::*;
        match self {
            If => 3,
            Add | Subtract | Multiply | Divide | Remainder | Min | Max | Pow | Atan2 => 2,
            Less | AtMost | Greater | AtLeast | Equal | Unequal => 2,
            _ => 1,
        }
    }

    /// Whether its result is sure to be a whole number, given which of its arguments are.
    pub fn is_whole(self, [a, b, c]: [bool; 3]) -> bool {
        use Op::*;
        match self {
            Add | Subtract | Multiply | Remainder | Min | Max | Negate | Abs => a && b,
            If => b && c,
            Less | AtMost | Greater | AtLeast | Equal | Unequal => true,
            Floor | Ceil | Trunc | Round => true,
            _ => false,
        }
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Term {
    /// The bits of an `f64`.
    Number(u64),
    Parameter(usize),
    /// Its count, without the outputs that have yet to arrive.
    Place(usize),
    Apply(Op),
    /// Stands for a node of the model's graph.
    Node(Id),
    /// The number of the frame that is being stepped or sampled.
    Frame,
    /// An attribute of a transition's `pick`th token, which is from `place`.
    Picked {
        place: usize,
        pick: usize,
        attribute: usize,
    },
    /// Its arguments are `initial` and `next`. The accumulator starts as `initial`, and becomes `next`
    /// for each token in order. The result is its last value. See `Graph::begin_fold`.
    Fold(usize),
    Accumulator(usize),
    /// Of the token that this fold has reached, from 0.
    Position(usize),
    /// An attribute of the token that `fold` has reached.
    Token {
        fold: usize,
        attribute: usize,
    },
    /// An attribute of the token whose position is the argument, or NaN if there is no such token.
    Lookup {
        place: usize,
        attribute: usize,
    },
    /// See `Graph::draw`.
    Draw(usize),
    /// See `Graph::unique`. It differs from every other such value, and from every whole number
    /// that is not negative.
    Unique(usize),
    /// 1 if this transition fired in this frame, and else 0.
    Fired(usize),
    /// Joins its argument's values in the frames from 0 to this one, by `Add`, `Min` or `Max`. The
    /// argument has no term of a fold that lies around it. Over `Fired`, `Add` counts the firings so far.
    OverTime(Op),
    /// Numbers the initial tokens of one `Rows` from 0, and in dynamics the tokens of the place.
    Row,
}

impl Term {
    /// How many arguments it has.
    pub fn arity(self) -> usize {
        match self {
            Self::Apply(op) => op.arity(),
            Self::Fold(_) => 2,
            Self::Lookup { .. } | Self::OverTime(_) => 1,
            _ => 0,
        }
    }
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Expression(pub Vec<Term>);

impl Expression {
    pub fn number(value: f64) -> Self {
        Self(vec![Term::Number(value.to_bits())])
    }

    pub fn node(id: Id) -> Self {
        Self(vec![Term::Node(id)])
    }
}
