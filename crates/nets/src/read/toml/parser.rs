//! From the text of an expression to its terms.

use crate::model::{Expression, Op, Term};

const MAX_NESTING: usize = 64;
const MAX_TERMS: usize = 4096;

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

impl Expression {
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
            next if next.starts_with(['^', '*']) => {
                format!("expected {what} at {next:?}; a power is pow(a, b)")
            }
            next if next.starts_with(['&', '|']) => {
                "there is no && or ||; use min and max on comparisons".to_owned()
            }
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
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn value(text: &str) -> Result<f64, String> {
        let expression = Expression::parse(text, &|_| Ok(Term::Parameter(0)))?;
        let mut graph = crate::model::Graph::default();
        let root = graph.intern(&expression);
        let mut values = vec![0.0; graph.size()];
        graph.evaluate(&graph.needed([root], |_| false), &mut values, |_| 3.0);
        Ok(values[root])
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

    /// Text with no more parentheses than it needs, how tightly it binds, and its value.
    fn written() -> impl Strategy<Value = (String, usize, f64)> {
        const TIGHTEST: usize = OPERATORS.len();
        let number = (0..40u8).prop_map(|it| f64::from(it) / 4.0);
        let leaf = prop_oneof![
            number.prop_map(|it| (it.to_string(), TIGHTEST, it)),
            Just(("x".to_owned(), TIGHTEST, 3.0)),
        ];
        leaf.prop_recursive(5, 30, 3, |part| {
            let parts = [part.clone(), part.clone(), part];
            (0..=TIGHTEST, any::<Index>(), parts).prop_map(|(level, choice, parts)| {
                let &(name, op) = choice.get(OPERATORS.get(level).unwrap_or(&&FUNCTIONS[..]));
                let text = |index: usize, loosest| match &parts[index] {
                    (text, binding, _) if *binding < loosest => format!("({text})"),
                    (text, ..) => text.clone(),
                };
                let whole = if level == TIGHTEST {
                    let arguments: Vec<_> = (0..op.arity()).map(|it| text(it, 0)).collect();
                    format!("{name}({})", arguments.join(", "))
                } else {
                    format!("{}{name} {}", text(0, level.max(1)), text(1, level + 1))
                };
                (whole, level, op.double(parts[0].2, parts[1].2, parts[2].2))
            })
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 2000, rng_seed: RngSeed::Fixed(1), ..Default::default()
        })]

        #[test]
        fn an_expression_keeps_its_value_and_survives_any_edit(
            (mut text, _, expected) in written(), at: Index, stray: char,
        ) {
            let found = value(&text).unwrap();
            prop_assert!(found == expected || found.is_nan() && expected.is_nan());
            let at = at.index(text.len());
            text.replace_range(at..=at, &stray.to_string());
            prop_assert!(value(&text).err().is_none_or(|reason| !reason.is_empty()));
        }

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
