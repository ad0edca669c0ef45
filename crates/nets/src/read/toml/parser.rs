//! From the text of an expression to its terms.

use super::scope::Scope;
use crate::model::{Expression, Graph, Id, Op, Term};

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

/// They bind more loosely still.
const LOGIC: [(&str, Op); 2] = [("||", Op::Max), ("&&", Op::Min)];

type Distribution = fn(&mut Graph, Id, Id) -> Id;

const DISTRIBUTIONS: [(&str, Distribution); 3] = [
    ("uniform", Graph::uniform),
    ("gaussian", Graph::gaussian),
    ("lognormal", Graph::lognormal),
];

/// The mean is the only one that no operation joins.
const OVER_TIME: [(&str, Option<Op>); 4] = [
    ("sum_over_time", Some(Op::Add)),
    ("min_over_time", Some(Op::Min)),
    ("max_over_time", Some(Op::Max)),
    ("mean_over_time", None),
];

pub fn parse(text: &str, scope: &mut Scope) -> Result<Expression, String> {
    let mut parser = Parser {
        rest: text.trim_start(),
        scope,
        terms: Vec::new(),
        pushed: 0,
        nesting: 0,
    };
    parser.logic(0)?;
    match parser.rest {
        "" => Ok(Expression(parser.terms)),
        _ => Err(parser.expected("an operator")),
    }
}

struct Parser<'a> {
    rest: &'a str,
    scope: &'a mut Scope,
    terms: Vec<Term>,
    /// It also counts the terms that have become nodes.
    pushed: usize,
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
            next => format!("expected {what} at {next:?}"),
        }
    }

    fn expect(&mut self, sign: &str) -> Result<(), String> {
        (self.accept(sign).then_some(())).ok_or_else(|| self.expected(&format!("{sign:?}")))
    }

    fn push(&mut self, term: Term) -> Result<(), String> {
        self.terms.push(term);
        self.pushed += 1;
        (self.pushed <= MAX_TERMS)
            .then_some(())
            .ok_or_else(|| format!("it has more than the limit of {MAX_TERMS} terms"))
    }

    /// Compares the last value with zero.
    fn push_test(&mut self, op: Op) -> Result<(), String> {
        self.push(Term::Number(0))?;
        self.push(Term::Apply(op))
    }

    fn logic(&mut self, level: usize) -> Result<(), String> {
        let Some(&(sign, op)) = LOGIC.get(level) else {
            return self.operators(0);
        };
        self.logic(level + 1)?;
        while self.accept(sign) {
            self.push_test(Op::Unequal)?;
            self.logic(level + 1)?;
            self.push_test(Op::Unequal)?;
            self.push(Term::Apply(op))?;
        }
        Ok(())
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
                return Err("comparisons don't chain; write a < b && b < c".to_owned());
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
        if self.accept("!") {
            self.operators(OPERATORS.len())?;
            return self.push_test(Op::Equal);
        }
        if self.accept("(") {
            self.logic(0)?;
            return self.expect(")");
        }
        let is_number = self.starts_number();
        match self.word() {
            "" => Err(self.expected("a number or a name")),
            word if is_number => match word.replace('_', "").parse::<f64>() {
                Ok(value) if value.is_finite() => self.push(Term::Number(value.to_bits())),
                _ => Err(format!("{word:?} is not a number")),
            },
            name if self.accept("(") => self.call(name),
            name if self.rest.starts_with(['.', '[']) => self.member(name),
            name => {
                let term = self.scope.lookup(name)?;
                self.push(term)
            }
        }
    }

    fn starts_number(&self) -> bool {
        (self.rest).starts_with(|it: char| it.is_ascii_digit() || it == '.')
    }

    /// A name or a number.
    fn word(&mut self) -> &'a str {
        let is_number = self.starts_number();
        let mut previous = ' ';
        let ends_word = |next: char| {
            let is_exponent = matches!(std::mem::replace(&mut previous, next), 'e' | 'E');
            let is_numeric = next == '.' || is_exponent && matches!(next, '+' | '-');
            !(next.is_alphanumeric() || next == '_' || is_number && is_numeric)
        };
        self.take(self.rest.find(ends_word).unwrap_or(self.rest.len()))
    }

    /// An expression, which becomes a node and leaves no terms.
    fn node(&mut self) -> Result<Id, String> {
        let first = self.terms.len();
        self.logic(0)?;
        Ok((self.scope.graph).intern(&Expression(self.terms.split_off(first))))
    }

    /// `place.attribute`, `place[1].attribute` or `place.sum(...)`.
    fn member(&mut self, name: &str) -> Result<(), String> {
        let (place, mut ordinal) = (self.scope.typed_place(name)?, None);
        if self.accept("[") {
            ordinal = Some(
                self.word()
                    .parse()
                    .map_err(|_| "the number in [...] must be written out")?,
            );
            self.expect("]")?;
        }
        self.expect(".")?;
        let member = self.word();
        if member.is_empty() {
            return Err(self.expected("an attribute"));
        }
        if ordinal.is_some() || !self.accept("(") {
            return self.push(self.scope.attribute(place, ordinal.unwrap_or(0), member)?);
        }
        let fold = self.scope.begin_aggregate(place)?;
        let value = self.node()?;
        self.expect(")")?;
        let id = self.scope.end_aggregate(fold, member, value)?;
        self.push(Term::Node(id))
    }

    /// Leaves them as terms, and gives the index of the first term of each.
    fn arguments(&mut self, name: &str, wanted: usize) -> Result<Vec<usize>, String> {
        let mut starts = Vec::new();
        while starts.is_empty() || self.accept(",") {
            starts.push(self.terms.len());
            self.logic(0)?;
        }
        self.expect(")")?;
        match (wanted, starts.len()) {
            (_, given) if wanted == given => Ok(starts),
            (1, given) => Err(format!("{name} takes 1 argument, not {given}")),
            (_, given) => Err(format!("{name} takes {wanted} arguments, not {given}")),
        }
    }

    fn argument_nodes<const N: usize>(&mut self, name: &str) -> Result<[Id; N], String> {
        let mut nodes = [0; N];
        for (index, start) in self.arguments(name, N)?.into_iter().enumerate().rev() {
            nodes[index] = (self.scope.graph).intern(&Expression(self.terms.split_off(start)));
        }
        Ok(nodes)
    }

    fn call(&mut self, name: &str) -> Result<(), String> {
        if let Some(op) = Op::named(name) {
            self.arguments(name, op.arity())?;
            return self.push(Term::Apply(op));
        }
        if let "fired" | "firings" = name {
            return self.firings(name == "firings");
        }
        let id = if let Some((_, draw)) = DISTRIBUTIONS.iter().find(|(known, _)| *known == name) {
            let [first, second] = self.argument_nodes(name)?;
            draw(&mut self.scope.graph, first, second)
        } else if let Some((_, op)) = OVER_TIME.iter().find(|(known, _)| *known == name) {
            let [value] = self.argument_nodes(name)?;
            let graph = &mut self.scope.graph;
            match op {
                _ if graph.fold_around(value).is_some() => {
                    return Err(format!("{name} can't follow a single token"));
                }
                Some(op) => graph.add(Term::OverTime(*op), &[value]),
                None => graph.mean_over_time(value),
            }
        } else {
            let known = (Op::FUNCTIONS.map(|it| it.0).into_iter())
                .chain(DISTRIBUTIONS.map(|it| it.0))
                .chain(OVER_TIME.map(|it| it.0))
                .chain(["fired", "firings"]);
            let known = Vec::from_iter(known).join(", ");
            return Err(format!("unknown function {name:?}; there are {known}"));
        };
        self.push(Term::Node(id))
    }

    /// A transition's name may have spaces, so it is all that comes before the parenthesis.
    fn firings(&mut self, is_total: bool) -> Result<(), String> {
        let name = self.take(self.rest.find(')').unwrap_or(self.rest.len()));
        self.expect(")")?;
        self.push(self.scope.fired(name.trim_end())?)?;
        match is_total {
            true => self.push(Term::OverTime(Op::Add)),
            false => Ok(()),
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
        let mut scope = Scope::default();
        scope.define("x", Term::Parameter(0), "a parameter")?;
        let expression = parse(text, &mut scope)?;
        let mut graph = scope.graph;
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
            ("x || 0 && 0", 1.0),
            ("-x && x > 2", 1.0),
            ("!x == 0 && !true", 0.0),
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
                let &(name, op) = choice.get(OPERATORS.get(level).unwrap_or(&&Op::FUNCTIONS[..]));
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
