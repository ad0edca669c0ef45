//! A scenario's initial tokens. The kinds `per_place` and `code` are here, and `ad_hoc` has the third.

use std::rc::Rc;

use super::document::Value as Json;
use super::transition::attribute_values;
use super::{MODEL, Node, Reader, Source, allowed};
use crate::model::{Id, Op, Place, Rows, Uses, unknown};
use crate::read::code::{self, Compiled, Compiler, Fields, Name, Part, Role, Syntax, Type, Value};
use crate::read::unknown_scenario;
use scopestats_model::error::{Error, Result};

pub struct Scenario<'a> {
    pub node: &'a Node,
    pub name: Rc<str>,
}

impl Scenario<'_> {
    pub fn owner(&self) -> String {
        format!("the scenario {:?}", self.name)
    }
}

/// Refuses a value that is not a finite number, or that the parameters do not settle.
pub fn steady(compiler: &mut Compiler, id: Id) -> Compiled<Id> {
    check_finite(compiler, id)?;
    allowed(compiler, id, Uses::NOTHING)
}

fn check_finite(compiler: &mut Compiler, id: Id) -> Compiled<()> {
    match compiler.known(id) {
        Some(value) if !value.is_finite() => Err(format!("expected a finite number, not {value}")),
        _ => Ok(()),
    }
}

pub fn rounded_count(compiler: &mut Compiler, count: &Value) -> Compiled<Id> {
    let rounded = compiler.graph.apply(Op::Round, &[count.as_number()?]);
    let count = compiler.with_number(Op::Max, rounded, 0.0);
    steady(compiler, count)
}

/// Puts a count or an array of tokens in the place whose number is `index`.
pub fn fill(
    compiler: &mut Compiler,
    source: &Source,
    index: usize,
    place: &mut Place,
    content: &Value,
) -> Compiled<()> {
    let (line, role) = (source.node.line, place.initial.role.clone());
    let formula = |id| {
        Source {
            node: source.node,
            role: role.clone(),
        }
        .formula(id)
    };
    place.initial.line = line;
    let Some(tokens) = &mut place.tokens else {
        let count = match content {
            Value::List { parts, .. } => &Value::real(compiler.length(parts)?),
            _ => content,
        };
        place.initial = formula(rounded_count(compiler, count)?);
        return Ok(());
    };
    if content
        .as_number()
        .is_ok_and(|id| compiler.known(id) == Some(0.0))
    {
        return Ok(());
    }
    for part in content.as_parts()? {
        let Some(token) = part.item() else { continue };
        // Each keeps a copy of the role.
        compiler.spend(role.len() / 8)?;
        let values = attribute_values(compiler, index, token, |it, _| Some(it.graph.number(0.0)))?;
        for &id in &values {
            check_finite(compiler, id)?;
        }
        let count = match *part {
            Part::Rows(count, _) => compiler
                .check_rows(&values)
                .and_then(|()| steady(compiler, count))?,
            _ => compiler.graph.number(1.0),
        };
        tokens.initial.push(Rows {
            count: formula(count),
            values,
        });
    }
    Ok(())
}

/// A cell of a row of `per_place`. Like Petrinaut, this converts between strings and the rest.
fn cell(compiler: &mut Compiler, node: &Node, kind: Type) -> Compiled<Value> {
    let text = node
        .as_text("")
        .map_err(|_| "a cell must be a number, a boolean or a string")?;
    let number = match (kind, &*text.trim().to_lowercase()) {
        (Type::Text, _) => return Ok(compiler.text(text)),
        (Type::Uuid, _) if !matches!(node.value, Json::Number(_)) => return Ok(compiler.text(text)),
        (_, "true") => 1.0,
        (_, "false" | "") => 0.0,
        (_, number) => number
            .parse()
            .map_err(|_| format!("expected {}, not {text:?}", kind.noun()))?,
    };
    Ok(Value::real(compiler.graph.number(number)))
}

fn row(compiler: &mut Compiler, place: usize, row: &Node) -> Compiled<Part> {
    let attributes = Rc::clone(&compiler.attributes[place]);
    let Json::List(cells) = &row.value else {
        return Err("a token must be a list of its attributes".to_owned());
    };
    if cells.len() > attributes.len() {
        let (given, wanted) = (cells.len(), attributes.len());
        return Err(format!(
            "a token has {given} values, but its type has {wanted} elements"
        ));
    }
    let field =
        |((name, kind), node): (&(Name, Type), _)| Ok((name.clone(), cell(compiler, node, *kind)?));
    let fields = attributes.iter().zip(cells.iter()).map(field);
    Value::record("attribute", fields.collect::<Compiled<_>>()?).map(Part::One)
}

/// An expression of the ad hoc form. It has no syntax if it is blank.
pub struct Entry<'a> {
    pub source: Source<'a>,
    pub syntax: Option<Syntax>,
}

impl<'a> Entry<'a> {
    pub fn new(holder: &'a Node, role: String) -> Result<Self> {
        Self::written(holder.need("expression", &role)?, role)
    }

    fn written(node: &'a Node, role: String) -> Result<Self> {
        let source = Source { node, role };
        let syntax = (!source.is_blank()?).then(|| source.parse(code::expression));
        Ok(Self {
            syntax: syntax.transpose()?,
            source,
        })
    }

    pub fn value(&self, compiler: &mut Compiler) -> Compiled<Value> {
        match &self.syntax {
            Some(syntax) => compiler.value(syntax),
            None => Ok(Value::real(compiler.graph.number(0.0))),
        }
    }
}

impl<'a> Reader<'a> {
    /// The first one, unless the options name another. Without one, every place would be empty.
    pub(super) fn chosen_scenario(&self) -> Result<Option<Scenario<'a>>> {
        let nodes = self.net.root().list("scenarios", MODEL)?;
        let names = nodes.iter().map(|it| it.text("name", "a scenario"));
        let names = names.collect::<Result<Vec<_>>>()?;
        let index = self.options.scenario.as_deref().map_or(Ok(0), |wanted| {
            let has_id = |node: &Node| node.text("id", "").is_ok_and(|id| &*id == wanted);
            (names.iter().position(|name| &**name == wanted))
                .or_else(|| nodes.iter().position(has_id))
                .ok_or_else(|| {
                    unknown_scenario(wanted, &Vec::from_iter(names.iter().map(|it| &**it)))
                })
        })?;
        Ok(nodes
            .iter()
            .zip(names)
            .nth(index)
            .map(|(node, name)| Scenario { node, name }))
    }

    pub(super) fn fill_places(
        &mut self,
        scenario: &Scenario,
        settings: Fields,
        places: &mut [Place],
    ) -> Result<()> {
        let (owner, Some(state)) = (scenario.owner(), scenario.node.get("initialState")) else {
            return Ok(());
        };
        self.compiler.role = Role::Scenario;
        self.bind_scenario(&settings)?;
        match (
            &*state.text("type", &format!("the initialState of {owner}"))?,
            state.get("content"),
        ) {
            ("per_place", _) => self.per_place(state, &owner, places),
            ("code", Some(node)) => self.code(&Source { node, role: owner }, places),
            ("adhoc", Some(content)) => self.ad_hoc(content, &owner, settings, places),
            ("code" | "adhoc", None) => Ok(()),
            (other, _) => Err(state.error(format!(
                "{owner} has the unknown type of initialState {other:?}"
            ))),
        }?;
        self.compiler.unbind_all();
        Ok(())
    }

    /// Gives code the names `parameters` and `scenario`, and no others.
    pub(super) fn bind_scenario(&mut self, fields: &Fields) -> Result<()> {
        self.compiler.unbind_all();
        (self.compiler).bind("parameters".into(), self.arguments[0].clone());
        let record = Value::record("scenario parameter", fields.clone()).map_err(Error::refused)?;
        self.compiler.bind("scenario".into(), record);
        Ok(())
    }

    fn per_place(&mut self, state: &Node, owner: &str, places: &mut [Place]) -> Result<()> {
        for (id, node) in state.entries("content", owner)? {
            let Some(index) = self.net.places.get_index_of(id) else {
                // Petrinaut leaves the count of a deleted place behind, but refuses its tokens.
                match &node.value {
                    Json::List(rows) if !rows.is_empty() => {
                        return Err(
                            node.error(format!("{owner} has tokens for the unknown place {id:?}"))
                        );
                    }
                    _ => continue,
                }
            };
            let (role, place) = (
                format!("{:?} in {owner}", places[index].name),
                &mut places[index],
            );
            let Json::List(rows) = &node.value else {
                self.fill_count(&Entry::written(node, role)?, index, place)?;
                continue;
            };
            for node in rows.iter() {
                let source = Source {
                    node,
                    role: role.clone(),
                };
                self.compile(&source, |compiler| {
                    if place.tokens.is_none() {
                        return Err("a place without a type takes a count, not tokens".to_owned());
                    }
                    let token = Value::list(vec![row(compiler, index, node)?])?;
                    fill(compiler, &source, index, place, &token)
                })?;
            }
        }
        Ok(())
    }

    pub(super) fn fill_count(
        &mut self,
        count: &Entry,
        index: usize,
        place: &mut Place,
    ) -> Result<()> {
        self.compile(&count.source, |compiler| {
            let value = count.value(compiler)?;
            fill(compiler, &count.source, index, place, &value)
        })
    }

    fn code(&mut self, source: &Source, places: &mut [Place]) -> Result<()> {
        if source.is_blank()? {
            return Ok(());
        }
        let body = source.parse(code::body)?;
        self.compile(source, |compiler| {
            for (name, content) in compiler.value(&body)?.as_fields()? {
                let names = places.iter().map(|it| &*it.name);
                let index = (names.clone().rposition(|it| it == &**name))
                    .ok_or_else(|| unknown("place", name, names))?;
                fill(compiler, source, index, &mut places[index], content)
                    .map_err(|problem| format!("{name:?}: {problem}"))?;
            }
            Ok(())
        })
    }
}
