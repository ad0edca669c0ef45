//! Reads the project's own format.
//!
//! `document` parses the text, and `parser` the expressions in it, with the names of `scope`. `places`
//! and `transitions` read those parts, and this file the rest.

mod document;
mod parser;
mod places;
mod scope;
mod transitions;

use indexmap::IndexMap;
use toml::de::DeValue;

use super::{Result, last_frame, unknown_scenario};
use crate::model::{Expression, Formula, Id, Model, Term, Uses};
use document::{Document, Value};
use scope::Scope;
use scopestats_compute::Options;
use scopestats_model::error::Error;

/// What a formula is told if it uses more than its role allows.
const MISUSES: [(Uses, &str); 5] = [
    (
        Uses::DRAWS,
        "may not draw a number; only an output or an initial token may",
    ),
    (
        Uses::HISTORY,
        "may not use firings or values over time; only a metric may",
    ),
    (
        Uses::ROW,
        "may not use index; only dynamics or an initial token may",
    ),
    (
        Uses::TOKENS,
        "may not go through a place's tokens; only a rate, a condition or a metric may",
    ),
    (Uses::COUNTS, "may use parameters, but not places or time"),
];

pub fn read(text: &str, options: &Options) -> Result<Model> {
    let (file, root) = Document::parse(text)?;
    #[rustfmt::skip]
    let keys = ["dt", "time", "sample", "parameters", "types", "places", "transitions", "metrics", "scenarios"];
    let [
        dt,
        time,
        sample,
        parameters,
        types,
        places,
        transitions,
        metrics,
        scenarios,
    ] = file.fields(&root, "the model", keys)?;
    let dt = options.dt.map_or_else(|| file.positive(dt, "dt"), Ok)?;
    let length = options
        .time
        .map_or_else(|| file.positive(time, "time"), Ok)?;
    let last_frame = last_frame(dt, length).map_err(|it| file.error(time.unwrap_or(&root), it))?;
    let samples_all = match sample.map(|value| (value, value.get_ref().as_str())) {
        None | Some((_, Some("active"))) => false,
        Some((_, Some("all"))) => true,
        Some((value, _)) => return Err(file.error(value, r#"sample must be "active" or "all""#)),
    };
    let [overrides, starts] = scenario(&file, scenarios, options.scenario.as_deref())?;

    let mut reader = Reader {
        file: &file,
        scope: Scope {
            dt,
            ..Scope::default()
        },
    };
    let parameters = reader.parameters(parameters, overrides, options)?;
    let transitions = reader.name_transitions(transitions)?;
    let places = reader.places(types, places, starts)?;
    let transitions = (1..)
        .zip(transitions)
        .map(|(number, it)| reader.transition(number, it));
    let transitions = transitions.collect::<Result<_>>()?;
    let metric = |(name, value): (&str, &Value)| {
        let formula = reader.formula(value, format!("metric {name:?}"), Uses::METRIC)?;
        Ok((name.to_owned(), formula))
    };
    let metrics = file.entries(metrics, "metrics")?.into_iter().map(metric);
    let model = Model {
        dt,
        last_frame,
        samples_all: options.samples_all.unwrap_or(samples_all),
        scenario: options.scenario.clone(),
        parameters,
        whole_parameters: Vec::new(),
        places,
        transitions,
        metrics: metrics.collect::<Result<_>>()?,
        graph: reader.scope.graph,
    };
    match (model.places.len(), model.metrics.len()) {
        (0, _) => Err(Error::refused("the model has no places")),
        (_, 0) => Err(Error::refused("the model has no metrics")),
        _ => Ok(model),
    }
}

/// The `parameters` and the `places` of the scenario called `wanted`.
fn scenario<'a>(
    file: &Document,
    all: Option<&'a Value<'a>>,
    wanted: Option<&str>,
) -> Result<[Option<&'a Value<'a>>; 2]> {
    let mut scenarios = IndexMap::new();
    for (name, value) in file.entries(all, "scenarios")? {
        scenarios.insert(
            name,
            file.fields(value, "a scenario", ["parameters", "places"])?,
        );
    }
    wanted.map_or(Ok([None; 2]), |name| {
        (scenarios.get(name).copied())
            .ok_or_else(|| unknown_scenario(name, &Vec::from_iter(scenarios.keys().copied())))
    })
}

struct Reader<'a> {
    file: &'a Document,
    scope: Scope,
}

impl Reader<'_> {
    fn define(&mut self, at: &Value, name: &str, term: Term, noun: &'static str) -> Result<()> {
        (self.scope.define(name, term, noun)).map_err(|problem| self.file.error(at, problem))
    }

    fn formula(&mut self, value: &Value, role: String, allowed: Uses) -> Result<Formula> {
        let expression = match value.get_ref() {
            DeValue::String(text) => parser::parse(text, &mut self.scope)
                .map_err(|problem| self.file.error(value, format!("{role}: {problem}")))?,
            _ => Expression::number(self.file.number(value, &role)?),
        };
        // This adds no node, since the graph is part of the fingerprint of a net of plain counts.
        let uses = self.scope.graph.uses_of(&expression);
        let formula = Formula {
            expression,
            line: self.file.line(value),
            role,
        };
        match MISUSES
            .iter()
            .find(|(kind, _)| uses.has(*kind) && !allowed.has(*kind))
        {
            Some((_, problem)) => Err(formula.blame(problem)),
            None => Ok(formula),
        }
    }

    /// A formula as a node of the graph. It may also be `true` or `false`.
    fn node(&mut self, value: &Value, role: String, allowed: Uses) -> Result<Id> {
        let expression = match value.get_ref().as_bool() {
            Some(truth) => Expression::number(truth.into()),
            None => self.formula(value, role, allowed)?.expression,
        };
        Ok(self.scope.graph.intern(&expression))
    }

    /// An override sees the earlier ones, and gives way to a value from the user.
    fn parameters(
        &mut self,
        table: Option<&Value>,
        overrides: Option<&Value>,
        options: &Options,
    ) -> Result<IndexMap<String, f64>> {
        let (file, mut parameters) = (self.file, IndexMap::new());
        for (name, value) in file.entries(table, "parameters")? {
            self.define(
                value,
                name,
                Term::Parameter(parameters.len()),
                "a parameter",
            )?;
            parameters.insert(
                name.to_owned(),
                file.number(value, &format!("parameter {name:?}"))?,
            );
        }
        for (name, value) in file.entries(overrides, "a scenario's parameters")? {
            let index = file.position(
                value,
                "parameter",
                name,
                parameters.keys().map(String::as_str),
            )?;
            let id = self.node(value, format!("the scenario's {name:?}"), Uses::NOTHING)?;
            if options.parameters.iter().all(|(given, _)| given != name) {
                self.scope.values[index].0 = Term::Node(id);
            }
        }
        Ok(parameters)
    }
}
