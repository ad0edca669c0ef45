//! Reads the files of Petrinaut, an editor for typed nets.
//!
//! `document` parses the text, and `net` flattens its subnets. Then `parameters`, `scenario`,
//! `dynamics` and `transition` compile their parts, and this file the places and metrics.

mod ad_hoc;
mod document;
mod dynamics;
mod net;
mod parameters;
mod scenario;
mod transition;

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};

use super::code::{self, Compiled, Compiler, Fields, Part, Problem, Role, Type, Value};
use super::{MAX_ITEMS, last_frame, within_limit};
use crate::model::{
    Attribute, Expression, Formula, Id, MAX_COUNT, Model, Place, Term, Tokens, Uses,
};
use crate::read::Result;
use document::Node;
use net::{FlatPlace, Net};
use scopestats_compute::Options;
use scopestats_model::error::Error;

/// A file holds neither. These are the defaults of Petrinaut's experiments.
const DEFAULT_DT: f64 = 0.1;
const DEFAULT_TIME: f64 = 180.0;
const MODEL: &str = "the model";

pub fn read(text: &str, options: &Options) -> Result<Model> {
    let file = Node::parse(text)?;
    if let Some(version) = file.get("version") {
        let number = file.number("version", MODEL)?;
        if number != 1.0 {
            return Err(version.error(format!(
                "version {number} of Petrinaut's format is not supported"
            )));
        }
    }
    let root = file.get("petriNetDefinition").unwrap_or(&file);
    for key in ["places", "transitions"] {
        root.need(
            key,
            "this JSON or YAML is not one of Petrinaut's models: it",
        )?;
    }
    let net = Net::flatten(root)?;
    // The string that an attribute has by default must be number 0.
    let mut strings = IndexSet::from([Rc::from("")]);
    loop {
        let mut reader = Reader::new(&net, options, strings.clone());
        let model = reader.model()?;
        let compiler = reader.compiler;
        if !compiler.has_listed_strings || compiler.strings.len() == strings.len() {
            return Ok(model);
        }
        strings = compiler.strings;
    }
}

/// A piece of code in the file, or a value that stands in for one.
struct Source<'a> {
    node: &'a Node,
    /// Such as `the rate of "Launch"`.
    role: String,
}

impl Source<'_> {
    fn text(&self) -> Result<Rc<str>> {
        self.node.as_text(&self.role)
    }

    fn is_blank(&self) -> Result<bool> {
        Ok(self.text()?.trim().is_empty())
    }

    fn parse<T>(&self, parse: impl FnOnce(&str) -> Result<T, Problem>) -> Result<T> {
        parse(&self.text()?).map_err(|problem| self.error(problem.line, &problem.message))
    }

    fn error(&self, line: usize, message: &str) -> Error {
        let role = &self.role;
        self.node.error(match self.text() {
            Ok(code) if code.contains('\n') => {
                format!("{role}, in line {line} of its code: {message}")
            }
            _ => format!("{role}: {message}"),
        })
    }

    fn formula(&self, id: Id) -> Formula {
        Formula {
            expression: Expression::node(id),
            line: self.node.line,
            role: self.role.clone(),
        }
    }
}

struct Reader<'a> {
    net: &'a Net<'a>,
    options: &'a Options,
    compiler: Compiler,
    parameters: IndexMap<String, f64>,
    whole_parameters: Vec<usize>,
    /// By instance: what its code sees as `parameters`.
    arguments: Vec<Value>,
}

impl<'a> Reader<'a> {
    fn new(net: &'a Net<'a>, options: &'a Options, strings: IndexSet<Rc<str>>) -> Self {
        let mut compiler = Compiler::default();
        compiler.attributes = net
            .places
            .values()
            .map(|it| it.attributes.clone())
            .collect();
        compiler.strings = strings;
        Self {
            net,
            options,
            compiler,
            parameters: IndexMap::new(),
            whole_parameters: Vec::new(),
            arguments: Vec::new(),
        }
    }

    /// Blames `source` for whatever goes wrong in `compile`.
    fn compile<T>(
        &mut self,
        source: &Source,
        compile: impl FnOnce(&mut Compiler) -> Compiled<T>,
    ) -> Result<T> {
        self.compiler.line = 1;
        // Instances and places share code, and each of them has parsed it again.
        let parsed = source.text().map_or(0, |code| code.len() / 8);
        (self.compiler.spend(parsed))
            .and_then(|()| self.compiler.scoped(compile))
            .map_err(|message| source.error(self.compiler.line, &message))
    }

    fn model(&mut self) -> Result<Model> {
        let (net, options) = (self.net, self.options);
        let scenario = self.chosen_scenario()?;
        let settings = self.declare_parameters(scenario.as_ref())?;
        let places = net.places.values().enumerate();
        let mut places: Vec<_> = places
            .map(|(index, it)| self.place(index, it))
            .collect::<Result<_>>()?;
        if let Some(scenario) = &scenario {
            self.fill_places(scenario, settings, &mut places)?;
        }
        let transitions = net.transitions.iter().map(|it| self.transition(it));
        let dt = options.dt.unwrap_or(DEFAULT_DT);
        Ok(Model {
            transitions: transitions.collect::<Result<_>>()?,
            metrics: self.metrics()?,
            dt,
            last_frame: last_frame(dt, options.time.unwrap_or(DEFAULT_TIME))
                .map_err(Error::refused)?,
            samples_all: options.samples_all.unwrap_or(false),
            scenario: scenario.map(|it| it.name.to_string()),
            parameters: std::mem::take(&mut self.parameters),
            whole_parameters: std::mem::take(&mut self.whole_parameters),
            places,
            graph: std::mem::take(&mut self.compiler.graph),
        })
    }

    /// It starts empty.
    fn place(&mut self, index: usize, place: &FlatPlace) -> Result<Place> {
        let (node, name) = (place.node, &place.full_name);
        let owner = format!("the place {name:?}");
        let count = |node: &Node, what, count| Formula {
            expression: Expression::number(count),
            line: node.line,
            role: format!("the {what} of {name:?}"),
        };
        let capacity = node
            .get("capacity")
            .map(|given| match node.number("capacity", &owner)? {
                it if it.fract() == 0.0 && it >= 0.0 => {
                    Ok(count(given, "capacity", it.min(MAX_COUNT.into())))
                }
                _ => Err(given.error(format!(
                    "the capacity of {name:?} must be a whole number from 0"
                ))),
            });
        let derivatives = self.derivatives(index, place)?;
        let attributes =
            (place.attributes.iter().zip(derivatives)).map(|((_, kind), derivative)| Attribute {
                is_whole: !matches!(kind, Type::Real | Type::Uuid),
                derivative,
            });
        Ok(Place {
            name: name.clone(),
            initial: count(node, "initial count", 0.0),
            capacity: capacity.transpose()?,
            tokens: (!place.attributes.is_empty()).then(|| Tokens {
                attributes: attributes.collect(),
                initial: Vec::new(),
            }),
        })
    }

    /// What a metric sees as `state`.
    fn state(&mut self) -> Compiled<Value> {
        let mut places = Fields::new();
        for (index, place) in self.net.places.values().enumerate() {
            let count = Value::real(self.compiler.graph.leaf(Term::Place(index)));
            let tokens = Value::list(vec![Part::Tokens(index)])?;
            let fields = Fields::from([("count".into(), count), ("tokens".into(), tokens)]);
            places.insert((*place.full_name).into(), Value::record("field", fields)?);
        }
        Value::record(
            "field",
            Fields::from([("places".into(), Value::record("place", places)?)]),
        )
    }

    fn metrics(&mut self) -> Result<IndexMap<String, Formula>> {
        let root = self.net.root();
        let (state, mut metrics) = (self.state().map_err(|it| root.error(it))?, IndexMap::new());
        for metric in root.list("metrics", MODEL)? {
            let name = metric.text("name", "a metric")?;
            let Some(node) = metric.get("code") else {
                continue;
            };
            let role = format!("metric {name:?}");
            let source = Source { node, role };
            if source.is_blank()? {
                continue;
            }
            let (body, parameters) = (source.parse(code::body)?, self.arguments[0].clone());
            let id = self.compile(&source, |compiler| {
                compiler.role = Role::Metric;
                compiler.bind("state".into(), state.clone());
                compiler.bind("parameters".into(), parameters);
                let id = compiler.value(&body)?.as_number()?;
                allowed(compiler, id, Uses::METRIC)
            })?;
            if metrics
                .insert(name.to_string(), source.formula(id))
                .is_some()
            {
                return Err(metric.error(format!("two metrics are named {name:?}")));
            }
            within_limit(metrics.len(), MAX_ITEMS, "metrics").map_err(|it| metric.error(it))?;
        }
        Ok(if metrics.is_empty() {
            self.counts()
        } else {
            metrics
        })
    }

    /// A metric for each place. Places may share a name, and then the later ones get a number.
    fn counts(&mut self) -> IndexMap<String, Formula> {
        let mut metrics = IndexMap::new();
        for (index, place) in self.net.places.values().enumerate() {
            let mut name = place.full_name.clone();
            while metrics.contains_key(&name) {
                name += &format!(" ({})", index + 1);
            }
            let (node, role) = (place.node, format!("metric {name:?}"));
            let count = self.compiler.graph.leaf(Term::Place(index));
            metrics.insert(name, Source { node, role }.formula(count));
        }
        metrics
    }
}

/// A draw is all that code can name in a role that does not allow it.
fn allowed(compiler: &Compiler, id: Id, allowed: Uses) -> Compiled<Id> {
    match compiler.graph.uses(id).is_within(allowed) {
        true => Ok(id),
        false => Err("`Math.random` is not supported here".to_owned()),
    }
}
