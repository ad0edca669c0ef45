//! From TOML to a model. Every error names its line.

use std::fmt::Display;

use indexmap::{IndexMap, IndexSet};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::{MAX_ITEMS, last_frame};
use crate::model::{Arcs, Expression, Formula, MAX_COUNT, Model, Place, Term, Transition, unknown};
use scopestats_compute::Options;
use scopestats_model::error::{Error, Result};

mod parser;

type Value<'a> = Spanned<DeValue<'a>>;

pub fn read(text: &str, options: &Options) -> Result<Model> {
    if let Some(name) = &options.scenario {
        return Err(super::unknown_scenario(name, &[]));
    }
    let mut reader = Reader {
        line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect(),
        parameters: IndexMap::new(),
        places: IndexSet::new(),
    };
    let root = DeTable::parse(text).map_err(|error| {
        let line = reader.line(error.span().unwrap_or_default().start);
        // Quoted with escapes, which shows a character that only looks like a space.
        let written = text.lines().nth(line - 1).unwrap_or_default();
        let start: String = written.chars().take(60).collect();
        let more = if start.len() < written.len() {
            "..."
        } else {
            ""
        };
        let problem = error.message();
        Error::refused(format!("line {line}: {problem}, in {start:?}{more}"))
    })?;
    reader.model(
        &Spanned::new(0..0, DeValue::Table(root.into_inner())),
        options,
    )
}

struct Reader {
    line_ends: Vec<usize>,
    parameters: IndexMap<String, f64>,
    places: IndexSet<String>,
}

impl Reader {
    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    fn error(&self, at: &Value, problem: impl Display) -> Error {
        Error::refused(format!("line {}: {problem}", self.line(at.span().start)))
    }

    /// A table's entries, in the order written. A table that is left out is empty.
    fn entries<'a>(
        &self,
        table: Option<&'a Value<'a>>,
        what: &str,
    ) -> Result<Vec<(&'a str, &'a Value<'a>)>> {
        let Some(value) = table else {
            return Ok(Vec::new());
        };
        let table = (value.get_ref().as_table())
            .ok_or_else(|| self.error(value, format!("{what} must be a table")))?;
        self.limit(value, table.len(), what)?;
        Ok(table
            .iter()
            .map(|(key, it)| (&**key.get_ref(), it))
            .collect())
    }

    fn limit(&self, at: &Value, count: usize, what: &str) -> Result<()> {
        (count <= MAX_ITEMS).then_some(()).ok_or_else(|| {
            self.error(
                at,
                format!("{what} has more than the limit of {MAX_ITEMS} entries"),
            )
        })
    }

    /// The values of `keys`, which are all that the table may have.
    fn fields<'a, const N: usize>(
        &self,
        table: &'a Value<'a>,
        what: &str,
        keys: [&str; N],
    ) -> Result<[Option<&'a Value<'a>>; N]> {
        let mut fields = [None; N];
        for (key, value) in self.entries(Some(table), what)? {
            let index = (keys.iter().position(|known| *known == key))
                .ok_or_else(|| self.error(value, unknown("key", key, keys.into_iter())))?;
            fields[index] = Some(value);
        }
        Ok(fields)
    }

    fn number(&self, value: &Value, what: &str) -> Result<f64> {
        let number = match value.get_ref() {
            DeValue::Integer(it) => {
                (i64::from_str_radix(it.as_str(), it.radix()).ok()).map(|it| it as f64)
            }
            DeValue::Float(it) => it.as_str().parse().ok(),
            DeValue::String(_) => {
                return Err(self.error(value, format!("{what} must be a number, without quotes")));
            }
            _ => None,
        };
        (number.filter(|number| number.is_finite()))
            .ok_or_else(|| self.error(value, format!("{what} must be a finite number")))
    }

    fn positive(&self, value: Option<&Value>, key: &str) -> Result<f64> {
        let value = value.ok_or_else(|| Error::refused(format!("the model has no {key}")))?;
        Some(self.number(value, key)?)
            .filter(|&number| number > 0.0)
            .ok_or_else(|| self.error(value, format!("{key} must be above 0")))
    }

    fn formula(&self, value: &Value, role: String) -> Result<Formula> {
        let lookup = |name: &str| {
            let known = self.parameters.keys().chain(&self.places);
            (self.parameters.get_index_of(name).map(Term::Parameter))
                .or_else(|| self.places.get_index_of(name).map(Term::Place))
                .ok_or_else(|| unknown("name", name, known.map(String::as_str)))
        };
        let expression = match value.get_ref().as_str() {
            Some(text) => Expression::parse(text, &lookup)
                .map_err(|problem| self.error(value, format!("{role}: {problem}")))?,
            None => Expression::number(self.number(value, &role)?),
        };
        Ok(Formula {
            expression,
            line: self.line(value.span().start),
            role,
        })
    }

    fn model(&mut self, root: &Value, options: &Options) -> Result<Model> {
        #[rustfmt::skip]
        let keys = ["dt", "time", "sample", "parameters", "places", "transitions", "metrics"];
        let [dt, time, sample, parameters, places, transitions, metrics] =
            self.fields(root, "the model", keys)?;
        let dt = options.dt.map_or_else(|| self.positive(dt, "dt"), Ok)?;
        let length = options
            .time
            .map_or_else(|| self.positive(time, "time"), Ok)?;
        let last_frame =
            last_frame(dt, length).map_err(|it| self.error(time.unwrap_or(root), it))?;
        let samples_all = match sample.map(|value| (value, value.get_ref().as_str())) {
            None | Some((_, Some("active"))) => false,
            Some((_, Some("all"))) => true,
            Some((value, _)) => {
                return Err(self.error(value, r#"sample must be "active" or "all""#));
            }
        };

        for (name, value) in self.entries(parameters, "parameters")? {
            let value = self.number(value, &format!("parameter {name:?}"))?;
            self.parameters.insert(name.to_owned(), value);
        }
        let places = self.entries(places, "places")?;
        self.places = places.iter().map(|(name, _)| (*name).to_owned()).collect();
        let places = places.iter().map(|(name, value)| self.place(name, value));
        let metric = |(name, value): (&str, &Value)| {
            Ok((
                name.to_owned(),
                self.formula(value, format!("metric {name:?}"))?,
            ))
        };
        let metrics = self.entries(metrics, "metrics")?.into_iter().map(metric);
        let model = Model {
            dt,
            last_frame,
            samples_all: options.samples_all.unwrap_or(samples_all),
            scenario: None,
            parameters: self.parameters.clone(),
            places: places.collect::<Result<_>>()?,
            transitions: transitions.map_or(Ok(Vec::new()), |list| self.transitions(list))?,
            metrics: metrics.collect::<Result<_>>()?,
            graph: Default::default(),
        };
        match (model.places.len(), model.metrics.len()) {
            (0, _) => Err(Error::refused("the model has no places")),
            (_, 0) => Err(Error::refused("the model has no metrics")),
            _ => Ok(model),
        }
    }

    fn place(&self, name: &str, value: &Value) -> Result<Place> {
        if self.parameters.contains_key(name) {
            return Err(self.error(value, format!("{name:?} is both a parameter and a place")));
        }
        let [initial, capacity] = match value.get_ref() {
            DeValue::Table(_) => self.fields(value, "a place", ["initial", "capacity"])?,
            _ => [Some(value), None],
        };
        let count = |value: &Value, what: &str| {
            let formula = self.formula(value, format!("the {what} of {name:?}"))?;
            match formula.expression.0[..] {
                [Term::Number(bits)] if f64::from_bits(bits).fract() != 0.0 => {
                    Err(formula.blame("must be a whole number"))
                }
                _ if formula.expression.has_counts() => {
                    Err(formula.blame("may use parameters, but not places"))
                }
                _ => Ok(formula),
            }
        };
        let empty = Spanned::new(value.span(), DeValue::String("0".into()));
        Ok(Place {
            name: name.to_owned(),
            initial: count(initial.unwrap_or(&empty), "initial count")?,
            capacity: capacity.map(|it| count(it, "capacity")).transpose()?,
            tokens: None,
        })
    }

    fn transitions(&self, value: &Value) -> Result<Vec<Transition>> {
        let list = (value.get_ref().as_array())
            .ok_or_else(|| self.error(value, "start each transition with [[transitions]]"))?;
        self.limit(value, list.len(), "transitions")?;
        let mut arriving = vec![0; self.places.len()];
        let mut transitions = Vec::new();
        for (number, value) in (1..).zip(list.iter()) {
            let transition = self.transition(number, value)?;
            for &(place, weight) in &transition.outputs {
                arriving[place] += weight;
                if arriving[place] > MAX_COUNT {
                    let name = &self.places[place];
                    return Err(self.error(value, format!("one frame could overflow {name:?}")));
                }
            }
            transitions.push(transition);
        }
        Ok(transitions)
    }

    fn transition(&self, number: usize, value: &Value) -> Result<Transition> {
        let keys = ["name", "inputs", "outputs", "reads", "inhibitors", "rate"];
        let [name, inputs, outputs, reads, inhibitors, rate] =
            self.fields(value, "a transition", keys)?;
        let given = name.map(|value| (value, value.get_ref().as_str()));
        let name = match given {
            None => format!("transition {number}"),
            Some((_, Some(name))) => format!("{name:?}"),
            Some((value, None)) => return Err(self.error(value, "name must be a string")),
        };
        let rate = rate.ok_or_else(|| self.error(value, format!("{name} has no rate")))?;
        Ok(Transition {
            name: given.and_then(|(_, name)| name).map(str::to_owned),
            inputs: self.arcs(inputs, "inputs")?,
            outputs: self.arcs(outputs, "outputs")?,
            reads: self.arcs(reads, "reads")?,
            inhibitors: self.arcs(inhibitors, "inhibitors")?,
            rate: self.formula(rate, format!("the rate of {name}"))?,
            is_predicate: false,
            tokens: Default::default(),
        })
    }

    fn arcs(&self, table: Option<&Value>, what: &str) -> Result<Arcs> {
        let arc = |(name, value): (&str, &Value)| {
            let known = self.places.iter().map(String::as_str);
            let place = (self.places.get_index_of(name))
                .ok_or_else(|| self.error(value, unknown("place", name, known)))?;
            let role = format!("the weight of {name:?}");
            let weight = self.number(value, &role)?;
            if weight.fract() != 0.0 || !(1.0..=f64::from(MAX_COUNT)).contains(&weight) {
                let problem = format!("{role} must be a whole number from 1 to {MAX_COUNT}");
                return Err(self.error(value, problem));
            }
            Ok((place, weight as u32))
        };
        self.entries(table, what)?.into_iter().map(arc).collect()
    }
}
