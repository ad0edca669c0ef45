//! Arithmetic over parameters and counts, kept in postfix order so that no use of it recurses.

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
            }
        }
    };
}

impl Op {
    meaning!(single, f32);
    meaning!(double, f64);

    pub fn arity(self) -> usize {
        match self {
            Self::Negate | Self::Exp | Self::Log | Self::Sqrt => 1,
            Self::If => 3,
            _ => 2,
        }
    }

    /// Takes its arguments off `stack`, and repeats the last to make three.
    pub fn pop_arguments<T: Clone>(self, stack: &mut Vec<T>) -> [T; 3] {
        let first = stack.len() - self.arity();
        let arguments = [0, 1, 2].map(|index| stack[first + index.min(self.arity() - 1)].clone());
        stack.truncate(first);
        arguments
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Term {
    /// The bits of an `f64`.
    Number(u64),
    Parameter(usize),
    Place(usize),
    Apply(Op),
}

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub struct Expression(pub Vec<Term>);

impl Expression {
    pub fn number(value: f64) -> Self {
        Self(vec![Term::Number(value.to_bits())])
    }

    pub fn has_counts(&self) -> bool {
        self.0.iter().any(|term| matches!(term, Term::Place(_)))
    }

    /// Evaluates an expression that uses no count. `stack` is scratch space.
    pub fn evaluate(&self, parameters: &[f64], stack: &mut Vec<f64>) -> f64 {
        for term in &self.0 {
            let value = match *term {
                Term::Number(bits) => f64::from_bits(bits),
                Term::Parameter(index) => parameters[index],
                Term::Place(_) => f64::NAN,
                Term::Apply(op) => {
                    let [a, b, c] = op.pop_arguments(stack);
                    op.double(a, b, c)
                }
            };
            stack.push(value);
        }
        stack.pop().unwrap_or(f64::NAN)
    }

    /// Whether its form shows that every value is a whole number.
    pub fn is_whole(&self, is_whole_parameter: impl Fn(usize) -> bool) -> bool {
        use Op::*;
        let mut stack = Vec::new();
        for term in &self.0 {
            let is_whole = match *term {
                Term::Number(bits) => f64::from_bits(bits).fract() == 0.0,
                Term::Parameter(index) => is_whole_parameter(index),
                Term::Place(_) => true,
                Term::Apply(op) => match (op, op.pop_arguments(&mut stack)) {
                    (Add | Subtract | Multiply | Min | Max | Negate, [a, b, _]) => a && b,
                    (If, [_, b, c]) => b && c,
                    (Less | AtMost | Greater | AtLeast | Equal | Unequal, _) => true,
                    (Divide | Pow | Exp | Log | Sqrt, _) => false,
                },
            };
            stack.push(is_whole);
        }
        stack == [true]
    }
}
