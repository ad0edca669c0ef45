//! Makes nets that use every kind of term. Their one parameter is a whole number from 0 to 4.

use scopestats_compute::random::picker;

use crate::model::{
    Attribute, Expression, Formula, Graph, Id, Model, Op, Place, Rows, Term, TokenArc, TokenRule,
    Tokens, Transition,
};

/// The last place is a plain count.
const PLACES: usize = 4;
/// The last is whole.
const ATTRIBUTES: usize = 3;
const TRANSITIONS: usize = 5;

pub fn model(seed: u64) -> Model {
    let mut maker = Maker {
        below: Box::new(picker(seed, 0)),
        graph: Graph::default(),
    };
    Model {
        dt: 0.25,
        last_frame: 14,
        samples_all: maker.one_in(2),
        scenario: None,
        parameters: [("size".to_owned(), 0.0)].into(),
        whole_parameters: Vec::new(),
        places: (0..PLACES).map(|place| maker.place(place)).collect(),
        transitions: (0..TRANSITIONS).map(|_| maker.transition()).collect(),
        metrics: (0..3)
            .map(|it| (format!("m{it}"), maker.metric()))
            .collect(),
        graph: maker.graph,
    }
}

fn formula(id: Id) -> Formula {
    Formula {
        expression: Expression::node(id),
        line: 1,
        role: String::new(),
    }
}

struct Maker {
    below: Box<dyn FnMut(usize) -> usize>,
    graph: Graph,
}

impl Maker {
    fn one_in(&mut self, count: usize) -> bool {
        (self.below)(count) == 0
    }

    fn any<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[(self.below)(choices.len())]
    }

    fn with(&mut self, op: Op, id: Id, number: f64) -> Id {
        let number = self.graph.number(number);
        self.graph.apply(op, &[id, number])
    }

    /// A value from -8 to 8.
    fn value(&mut self, leaves: &[Id], may_fold: bool) -> Id {
        let value = self.tree(leaves, may_fold, 2);
        let value = self.with(Op::Min, value, 8.0);
        self.with(Op::Max, value, -8.0)
    }

    fn tree(&mut self, leaves: &[Id], may_fold: bool, depth: u32) -> Id {
        use Op::*;
        if depth == 0 || self.one_in(6) {
            let term = match (self.below)(8) {
                0 => Term::Number(self.any(&[0.5f64, 1.0, -1.25, 3.0]).to_bits()),
                1 => Term::Parameter(0),
                _ => Term::Node(self.any(leaves)),
            };
            return self.graph.leaf(term);
        }
        if may_fold && self.one_in(3) {
            return self.over_tokens(leaves, depth - 1);
        }
        let op = self.any(&[Add, Add, Subtract, Multiply, Min, Max, Less, If, Abs, Round]);
        let arguments = (0..op.arity()).map(|_| self.tree(leaves, may_fold, depth - 1));
        let arguments = Vec::from_iter(arguments);
        self.graph.apply(op, &arguments)
    }

    fn over_tokens(&mut self, leaves: &[Id], depth: u32) -> Id {
        let (place, attribute) = ((self.below)(PLACES - 1), (self.below)(ATTRIBUTES));
        let first = self.tree(leaves, true, depth);
        if self.one_in(4) {
            let found = self.graph.add(Term::Lookup { place, attribute }, &[first]);
            let is_there = self.graph.apply(Op::Equal, &[found, found]);
            return self.graph.apply(Op::If, &[is_there, found, first]);
        }
        let fold = self.graph.begin_fold(place);
        let token = Term::Token { fold, attribute };
        let own = [Term::Accumulator(fold), Term::Position(fold), token, token];
        let own = own.map(|term| self.graph.leaf(term));
        let outer = self.any(leaves);
        let term = self.tree(&[&own[..], &[outer]].concat(), true, depth);
        let term = self.with(Op::Remainder, term, 16.0);
        let op = self.any(&[Op::Add, Op::Add, Op::Max, Op::Min]);
        let next = self.graph.apply(op, &[own[0], term]);
        self.graph.add(Term::Fold(fold), &[first, next])
    }

    fn token(&mut self, leaves: &[Id]) -> Vec<Id> {
        let mut values: Vec<_> = (0..ATTRIBUTES).map(|_| self.value(leaves, false)).collect();
        values[ATTRIBUTES - 1] = self.graph.apply(Op::Round, &values[ATTRIBUTES - 1..]);
        values
    }

    /// One count, the frame, and the attributes of tokens from these places.
    fn leaves(&mut self, picked: &[usize]) -> Vec<Id> {
        let mut terms = vec![Term::Place((self.below)(PLACES)), Term::Frame];
        for (pick, &place) in picked.iter().enumerate() {
            terms.extend((0..ATTRIBUTES).map(|attribute| Term::Picked {
                place,
                pick,
                attribute,
            }));
        }
        terms.into_iter().map(|it| self.graph.leaf(it)).collect()
    }

    fn place(&mut self, place: usize) -> Place {
        let [size, row] = [Term::Parameter(0), Term::Row].map(|it| self.graph.leaf(it));
        let [one, two, room] = [1.0, 2.0, 7.0].map(|it| self.graph.number(it));
        let leaves = self.leaves(&[place.min(PLACES - 2)]);
        let attributes = (1..=ATTRIBUTES).map(|number| Attribute {
            is_whole: number == ATTRIBUTES,
            derivative: (number < ATTRIBUTES && self.one_in(2)).then(|| self.value(&leaves, false)),
        });
        let attributes = attributes.collect();
        let initial = [self.any(&[size, two]), one].map(|count| Rows {
            count: formula(count),
            values: self.token(&[row]),
        });
        Place {
            name: format!("p{place}"),
            initial: formula(size),
            capacity: self.one_in(3).then(|| formula(room)),
            tokens: (place < PLACES - 1).then(|| Tokens {
                attributes,
                initial: initial.into(),
            }),
        }
    }

    fn transition(&mut self) -> Transition {
        let ([mut inputs, mut reads, mut inhibitors, mut outputs], mut picked) =
            ([0; 4].map(|_| Vec::new()), Vec::new());
        let (first, mut tokens) = ((self.below)(PLACES), TokenRule::default());
        for place in (0..PLACES).map(|it| (first + it) % PLACES) {
            let (weight, kind) = (self.any(&[1, 1, 2]), (self.below)(9));
            match kind {
                0..3 if picked.len() < 3 => {
                    let is_taken = kind > 0;
                    if is_taken { &mut inputs } else { &mut reads }.push((place, weight));
                    if place < PLACES - 1 {
                        tokens.arcs.push(TokenArc {
                            place,
                            weight,
                            is_taken,
                        });
                        picked.extend((0..weight).map(|_| place));
                    }
                }
                3 => inhibitors.push((place, 3 * weight)),
                _ => {}
            }
            if self.one_in(4) {
                outputs.push((place, self.any(&[1, 1, 2])));
            }
        }
        let mut leaves = self.leaves(&picked);
        let value = self.value(&leaves, true);
        let is_predicate = self.one_in(3);
        let rate = self.with(if is_predicate { Op::Greater } else { Op::Max }, value, 0.0);
        leaves.extend([self.graph.draw(), self.graph.draw()]);
        for &(place, weight) in outputs.iter().filter(|(place, _)| *place < PLACES - 1) {
            (tokens.made).extend((0..weight).map(|_| (place, self.token(&leaves))));
        }
        Transition {
            name: None,
            inputs,
            outputs,
            reads,
            inhibitors,
            rate: formula(rate),
            is_predicate,
            tokens,
        }
    }

    fn metric(&mut self) -> Formula {
        let mut leaves = self.leaves(&[]);
        leaves.push(self.graph.leaf(Term::Fired((self.below)(TRANSITIONS))));
        let mut value = self.over_tokens(&leaves, 1);
        while self.one_in(3) {
            let op = self.any(&[Op::Add, Op::Min, Op::Max]);
            value = self.graph.add(Term::OverTime(op), &[value]);
        }
        leaves.push(value);
        let other = self.value(&leaves, true);
        formula(self.graph.apply(Op::Add, &[value, other]))
    }
}
