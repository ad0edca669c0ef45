//! Arithmetic over parameters and counts, kept in postfix order so that no use of it recurses.

const MAX_NESTING: usize = 64;
const MAX_TERMS: usize = 4096;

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

/// From the loosest binding to the tightest. A sign comes before any that it starts with.
const OPERATORS: [&[(&str, Op)]; 3] = [
    &[
        ("<=", Op::AtMost),
        (">=", Op::AtLeast),
        ("==", Op::Equal),
        ("!=", Op::Unequal),
        ("<", Op::Less),
        (">", Op::Greater),
    ],
    &[("+", Op::Add), ("-", Op::Subtract)],
    &[("*", Op::Multiply), ("/", Op::Divide)],
];

const FUNCTIONS: [(&str, Op); 7] = [
    ("if", Op::If),
    ("min", Op::Min),
    ("max", Op::Max),
    ("exp", Op::Exp),
    ("log", Op::Log),
    ("sqrt", Op::Sqrt),
    ("pow", Op::Pow),
];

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

    pub fn parse(
        text: &str,
        lookup: &dyn Fn(&str) -> Result<Term, String>,
    ) -> Result<Self, String> {
        let mut parser = Parser {
            rest: text.trim_start(),
            lookup,
            terms: Vec::new(),
            nesting: 0,
        };
        parser.operators(0)?;
        match parser.rest {
            "" => Ok(Self(parser.terms)),
            _ => Err(parser.expected("an operator")),
        }
    }

    pub fn has_counts(&self) -> bool {
        self.0.iter().any(|term| matches!(term, Term::Place(_)))
    }

    /// For an expression without counts. `stack` is scratch space.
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

struct Parser<'a> {
    rest: &'a str,
    lookup: &'a dyn Fn(&str) -> Result<Term, String>,
    terms: Vec<Term>,
    nesting: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(length);
        self.rest = rest.trim_start();
        taken
    }

    fn accept(&mut self, sign: &str) -> bool {
        self.rest.starts_with(sign) && !self.take(sign.len()).is_empty()
    }

    fn expected(&self, what: &str) -> String {
        match self.rest.chars().take(20).collect::<String>() {
            next if next.is_empty() => format!("expected {what} at the end"),
            next if next.starts_with('^') => "for a power, write pow(a, b)".to_owned(),
            next => format!("expected {what} at {next:?}"),
        }
    }

    fn close(&mut self) -> Result<(), String> {
        (self.accept(")").then_some(())).ok_or_else(|| self.expected("\")\""))
    }

    fn push(&mut self, term: Term) -> Result<(), String> {
        self.terms.push(term);
        (self.terms.len() <= MAX_TERMS)
            .then_some(())
            .ok_or_else(|| format!("it has more than the limit of {MAX_TERMS} terms"))
    }

    fn operators(&mut self, level: usize) -> Result<(), String> {
        let Some(signs) = OPERATORS.get(level) else {
            self.nesting += 1;
            if self.nesting > MAX_NESTING {
                return Err(format!("it nests deeper than the limit of {MAX_NESTING}"));
            }
            self.operand()?;
            self.nesting -= 1;
            return Ok(());
        };
        self.operators(level + 1)?;
        let mut is_chain = false;
        while let Some(&(_, op)) = signs.iter().find(|(sign, _)| self.accept(sign)) {
            if is_chain && level == 0 {
                return Err("comparisons don't chain; write (a < b) * (b < c)".to_owned());
            }
            is_chain = true;
            self.operators(level + 1)?;
            self.push(Term::Apply(op))?;
        }
        Ok(())
    }

    fn operand(&mut self) -> Result<(), String> {
        if self.accept("-") {
            self.operators(OPERATORS.len())?;
            return self.push(Term::Apply(Op::Negate));
        }
        if self.accept("+") {
            return self.operators(OPERATORS.len());
        }
        if self.accept("(") {
            self.operators(0)?;
            return self.close();
        }
        let is_number = (self.rest).starts_with(|it: char| it.is_ascii_digit() || it == '.');
        let mut previous = ' ';
        let ends_word = |next: char| {
            let is_exponent = matches!(std::mem::replace(&mut previous, next), 'e' | 'E');
            let is_numeric = next == '.' || is_exponent && matches!(next, '+' | '-');
            !(next.is_alphanumeric() || next == '_' || is_number && is_numeric)
        };
        match self.take(self.rest.find(ends_word).unwrap_or(self.rest.len())) {
            "" => Err(self.expected("a number or a name")),
            word if is_number => match word.replace('_', "").parse::<f64>() {
                Ok(value) if value.is_finite() => self.push(Term::Number(value.to_bits())),
                _ => Err(format!("{word:?} is not a number")),
            },
            name if self.accept("(") => self.call(name),
            name => self.push((self.lookup)(name)?),
        }
    }

    fn call(&mut self, name: &str) -> Result<(), String> {
        let Some(&(_, op)) = FUNCTIONS.iter().find(|(known, _)| *known == name) else {
            let known = FUNCTIONS.map(|(known, _)| known).join(", ");
            return Err(format!("unknown function {name:?}; there are {known}"));
        };
        let mut given = 0;
        while given == 0 || self.accept(",") {
            self.operators(0)?;
            given += 1;
        }
        self.close()?;
        match op.arity() {
            wanted if wanted == given => self.push(Term::Apply(op)),
            1 => Err(format!("{name} takes 1 argument, not {given}")),
            wanted => Err(format!("{name} takes {wanted} arguments, not {given}")),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn value(text: &str) -> Result<f64, String> {
        let expression = Expression::parse(text, &|_| Ok(Term::Parameter(0)))?;
        let mut stack = Vec::new();
        let value = expression.evaluate(&[3.0], &mut stack);
        assert!(stack.is_empty());
        Ok(value)
    }

    #[test]
    fn operators_bind_as_in_c() {
        for (text, expected) in [
            ("1 + 2 * x", 7.0),
            ("10 - 4 - x", 3.0),
            ("12 / x / 2", 2.0),
            ("-x * -2 + 1e-1*10", 7.0),
            ("1 + 2 >= x", 1.0),
            ("if(x != 3, 1, pow(2, min(x, 5)))", 8.0),
            (" sqrt(max(9, log(exp(1))))\n", 3.0),
        ] {
            assert_eq!(value(text), Ok(expected), "{text}");
        }
    }

    #[test]
    fn size_and_depth_are_bounded() {
        for opening in ["(", "-", "exp("] {
            assert!(
                value(&opening.repeat(99_999))
                    .unwrap_err()
                    .contains("nests")
            );
        }
        assert!(value(&"1+".repeat(99_999)).unwrap_err().contains("terms"));
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 5000, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn any_text_is_evaluated_or_refused(
            pieces in prop::collection::vec(prop::sample::select(&[
                "x", "x", "1", "2.5", "1e", "é", "٣", ".", "(", ")", ")", ",", "+", "-", "*", "/",
                "<", "=", "!", " ", "\u{a0}", "\0", "if(", "min(", "exp(",
            ][..]), 0..9),
        ) {
            if let Err(reason) = value(&pieces.concat()) {
                prop_assert!(!reason.is_empty());
            }
        }
    }
}
