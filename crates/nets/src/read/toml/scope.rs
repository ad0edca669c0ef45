//! What the names in an expression mean.

use std::rc::Rc;

use indexmap::IndexMap;

use crate::model::{Graph, Id, Op, Term, TokenArc, unknown};
use crate::read::MAX_LOOPS;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Real,
    Integer,
    Boolean,
    /// One of a list of labels. This has the number of the first.
    Label(usize),
}

/// The attributes of a type. A plain count has none.
pub type Attributes = Rc<IndexMap<String, Kind>>;

#[derive(Default)]
pub struct Scope {
    pub graph: Graph,
    pub dt: f64,
    /// Parameters, places, labels and the values of `let`, each with a noun for its kind.
    pub values: IndexMap<String, (Term, &'static str)>,
    pub places: IndexMap<String, Attributes>,
    pub transitions: Vec<Option<String>>,
    /// The arcs by which the transition at hand picks tokens.
    pub picked: Vec<TokenArc>,
    /// The places whose attributes are bare names, innermost last. Each has its fold, or else these
    /// are its dynamics.
    pub tokens: Vec<(usize, Option<usize>)>,
}

impl Scope {
    /// The token of `place` that is number `ordinal` among those that are picked from it.
    fn pick(&self, place: usize, ordinal: usize) -> Result<usize, String> {
        let (name, mut first) = (self.place_name(place), 0);
        for arc in &self.picked {
            match arc.weight as usize {
                weight if arc.place != place => first += weight,
                weight if ordinal < weight => return Ok(first + ordinal),
                weight => {
                    return Err(format!(
                        "{name}[{ordinal}] is past its arc's weight of {weight}"
                    ));
                }
            }
        }
        Err(format!(
            "no token is taken or read from {name:?} here; for all of its tokens use {name}.sum(...) or the like"
        ))
    }

    pub fn place_name(&self, place: usize) -> &str {
        self.places.get_index(place).map_or("", |(name, _)| name)
    }

    pub fn define(&mut self, name: &str, term: Term, noun: &'static str) -> Result<(), String> {
        match self.values.insert(name.to_owned(), (term, noun)) {
            Some((_, earlier)) => Err(format!("{name:?} is both {earlier} and {noun}")),
            None => Ok(()),
        }
    }

    /// The built-in names give way to the model's own.
    pub fn lookup(&mut self, name: &str) -> Result<Term, String> {
        for &(place, fold) in self.tokens.iter().rev() {
            if let Some(attribute) = self.places[place].get_index_of(name) {
                return Ok(match fold {
                    Some(fold) => Term::Token { fold, attribute },
                    None => Term::Picked {
                        place,
                        pick: 0,
                        attribute,
                    },
                });
            }
        }
        match (self.values.get(name), name) {
            (Some(&(term, _)), _) => Ok(term),
            (_, "true" | "false") => Ok(Term::Number(f64::from(name == "true").to_bits())),
            (_, "index") => Ok(Term::Row),
            (_, "time") => {
                let factors = [self.graph.leaf(Term::Frame), self.graph.number(self.dt)];
                Ok(Term::Node(self.graph.apply(Op::Multiply, &factors)))
            }
            _ => {
                let mut picked = self.picked.iter().map(|arc| arc.place);
                if let Some(place) = picked.find(|&it| self.places[it].contains_key(name)) {
                    let place = self.place_name(place);
                    return Err(format!(
                        "unknown name {name:?}; did you mean \"{}.{name}\"?",
                        place.escape_debug()
                    ));
                }
                let attributes = self
                    .tokens
                    .iter()
                    .flat_map(|&(place, _)| self.places[place].keys());
                Err(unknown(
                    "name",
                    name,
                    self.values.keys().chain(attributes).map(String::as_str),
                ))
            }
        }
    }

    pub fn typed_place(&self, name: &str) -> Result<usize, String> {
        match self.places.get_full(name) {
            Some((_, _, attributes)) if attributes.is_empty() => {
                Err(format!("{name:?} has no type"))
            }
            Some((place, ..)) => Ok(place),
            None => Err(unknown(
                "place",
                name,
                self.places.keys().map(String::as_str),
            )),
        }
    }

    /// `place[ordinal].name`.
    pub fn attribute(&self, place: usize, ordinal: usize, name: &str) -> Result<Term, String> {
        let attributes = &self.places[place];
        let attribute = (attributes.get_index_of(name))
            .ok_or_else(|| unknown("attribute", name, attributes.keys().map(String::as_str)))?;
        let pick = self.pick(place, ordinal)?;
        Ok(Term::Picked {
            place,
            pick,
            attribute,
        })
    }

    pub fn fired(&self, name: &str) -> Result<Term, String> {
        let all = self.transitions.iter().enumerate();
        let mut named = all.filter(|(_, it)| it.as_deref() == Some(name));
        match (named.next(), named.next()) {
            (Some((index, _)), None) => Ok(Term::Fired(index)),
            (Some(_), _) => Err(format!("several transitions are named {name:?}")),
            _ => Err(unknown(
                "transition",
                name,
                self.transitions.iter().flatten().map(String::as_str),
            )),
        }
    }

    /// Until [`Self::end_aggregate`], the attributes of `place` are names.
    pub fn begin_aggregate(&mut self, place: usize) -> Result<usize, String> {
        if self.tokens.len() == MAX_LOOPS {
            return Err(format!(
                "it goes through tokens more than the limit of {MAX_LOOPS} deep"
            ));
        }
        let fold = self.graph.begin_fold(place);
        self.tokens.push((place, Some(fold)));
        Ok(fold)
    }

    /// Each gives 0 for an empty place.
    pub fn end_aggregate(&mut self, fold: usize, name: &str, value: Id) -> Result<Id, String> {
        self.tokens.pop();
        let graph = &mut self.graph;
        let (zero, count) = (
            graph.number(0.0),
            graph.leaf(Term::Place(graph.place_of(fold))),
        );
        let (op, initial, value) = match name {
            "sum" | "mean" => (Op::Add, 0.0, value),
            "count" => (Op::Add, 0.0, graph.apply(Op::Unequal, &[value, zero])),
            "min" => (Op::Min, f64::INFINITY, value),
            "max" => (Op::Max, f64::NEG_INFINITY, value),
            _ => {
                return Err(format!(
                    "unknown function {name:?} of a place; there are sum, mean, min, max, count"
                ));
            }
        };
        let (initial, so_far) = (graph.number(initial), graph.leaf(Term::Accumulator(fold)));
        let next = graph.apply(op, &[so_far, value]);
        let total = graph.add(Term::Fold(fold), &[initial, next]);
        let result = match name {
            "sum" | "count" => return Ok(total),
            "mean" => graph.apply(Op::Divide, &[total, count]),
            _ => total,
        };
        Ok(graph.apply(Op::If, &[count, result, zero]))
    }

    /// What an attribute holds when it is given `value`.
    pub fn stored(&mut self, kind: Kind, value: Option<Id>) -> Id {
        let zero = self.graph.number(0.0);
        match (kind, value) {
            (Kind::Label(first), None) => self.graph.number(first as f64),
            (_, None) => zero,
            (Kind::Real, Some(value)) => value,
            (Kind::Boolean, Some(value)) => self.graph.apply(Op::Unequal, &[value, zero]),
            (_, Some(value)) => self.graph.apply(Op::Round, &[value]),
        }
    }
}
