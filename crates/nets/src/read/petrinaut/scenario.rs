//! A scenario's initial tokens, from each of its three forms.

use std::rc::Rc;

use super::document::Value as Json;
use super::transition::attribute_values;
use super::{MODEL, Node, Reader, Source, allowed};
use crate::model::{Id, Op, Place, Rows, Uses, unknown};
use crate::read::code::{self, Compiled, Compiler, Fields, Name, Part, Role, Syntax, Type, Value};
use crate::read::{MAX_ITEMS, unknown_scenario, within_limit};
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

fn rounded_count(compiler: &mut Compiler, count: &Value) -> Compiled<Id> {
    let rounded = compiler.graph.apply(Op::Round, &[count.as_number()?]);
    let count = compiler.with_number(Op::Max, rounded, 0.0);
    steady(compiler, count)
}

/// Puts a count or an array of tokens in the place whose number is `index`.
fn fill(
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
struct Entry<'a> {
    source: Source<'a>,
    syntax: Option<Syntax>,
}

impl<'a> Entry<'a> {
    fn new(holder: &'a Node, role: String) -> Result<Self> {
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

    fn value(&self, compiler: &mut Compiler) -> Compiled<Value> {
        match &self.syntax {
            Some(syntax) => compiler.value(syntax),
            None => Ok(Value::real(compiler.graph.number(0.0))),
        }
    }
}

/// The identifier of the scenario parameter for an exposed variable: `baseLoad` becomes `base_load`.
fn snake_case(name: &str) -> String {
    let (mut words, mut previous) = (String::new(), '_');
    for next in name.chars() {
        if next.is_ascii_uppercase() && (previous.is_ascii_lowercase() || previous.is_ascii_digit())
        {
            words.push('_');
        }
        words.push(if next == '$' {
            '_'
        } else {
            next.to_ascii_lowercase()
        });
        previous = next;
    }
    words.trim_start_matches('_').to_owned()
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
        self.compiler
            .bind("parameters".into(), self.arguments[0].clone());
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
        self.compiler.keep_bindings(0);
        Ok(())
    }

    fn bind_scenario(&mut self, fields: &Fields) -> Result<()> {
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

    fn fill_count(&mut self, count: &Entry, index: usize, place: &mut Place) -> Result<()> {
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

    /// The form's own `netParameters` are not read, since the scenario has them as overrides.
    fn ad_hoc(
        &mut self,
        form: &Node,
        owner: &str,
        settings: Fields,
        places: &mut [Place],
    ) -> Result<()> {
        let mut visible = settings.clone();
        for (name, entry, node) in variables(form, owner)? {
            let value = match settings.get(&*snake_case(&name)) {
                Some(value) if node.flag("exposed", &entry.source.role)? => value.clone(),
                _ => self.compile(&entry.source, |compiler| entry.value(compiler))?,
            };
            visible.insert(name, value);
            self.bind_scenario(&visible)?;
        }
        for (id, node) in form.entries("places", owner)? {
            let index = (self.net.places.get_index_of(id))
                .ok_or_else(|| node.error(format!("{owner} has the unknown place {id:?}")))?;
            let (role, place) = (
                format!("{:?} in {owner}", places[index].name),
                &mut places[index],
            );
            match &*node.text("kind", &role)? {
                "uncoloured" => {
                    self.fill_count(&Entry::new(node.need("count", &role)?, role)?, index, place)?
                }
                "coloured" => self.ad_hoc_rows(node, &role, index, place)?,
                other => return Err(node.error(format!("{role} has the unknown kind {other:?}"))),
            }
        }
        Ok(())
    }

    fn ad_hoc_rows(
        &mut self,
        table: &Node,
        owner: &str,
        index: usize,
        place: &mut Place,
    ) -> Result<()> {
        let (variables, attributes) =
            (variables(table, owner)?, &self.net.places[index].attributes);
        let column = |name: &str| format!("the {name:?} of {owner}");
        let shared = attributes.iter().map(|(name, _)| {
            let node = table.get("sharedColumns").and_then(|it| it.get(name));
            node.map(|it| Entry::new(it, column(name))).transpose()
        });
        let shared = shared.collect::<Result<Vec<_>>>()?;
        for (position, row) in table.list("rows", owner)?.iter().enumerate() {
            let cells = row.list("cells", owner)?;
            if cells.len() > attributes.len() {
                return Err(row.error(format!(
                    "a row of {owner} has more cells than its type has elements"
                )));
            }
            let mut own = Vec::new();
            for (node, ((name, _), shared)) in cells.iter().zip(attributes.iter().zip(&shared)) {
                own.push(
                    shared
                        .is_none()
                        .then(|| Entry::new(node, column(name)))
                        .transpose()?,
                );
            }
            let count = match &*row.text("kind", &format!("a row of {owner}"))? {
                "fixed" => None,
                "template" => Some(Entry::new(
                    row.need("count", owner)?,
                    format!("a count of {owner}"),
                )?),
                other => {
                    return Err(
                        row.error(format!("a row of {owner} has the unknown kind {other:?}"))
                    );
                }
            };

            let whole_row = Source {
                node: row,
                role: format!("a row of {owner}"),
            };
            // The entry that is being compiled takes the blame.
            let mut culprit = count.as_ref().map_or(&whole_row, |it| &it.source);
            let compiler = &mut self.compiler;
            let mut tokens = || {
                let one = Value::real(compiler.graph.number(1.0));
                let given = count.as_ref().map_or(Ok(one), |it| it.value(compiler))?;
                let amount = rounded_count(compiler, &given)?;
                let parts = compiler.repeated(amount, |compiler, i| {
                    let i = if count.is_some() {
                        i
                    } else {
                        compiler.graph.number(position as f64)
                    };
                    compiler.scoped(|compiler| {
                        compiler.bind("i".into(), Value::real(i));
                        compiler.bind("count".into(), Value::real(amount));
                        for (name, entry, _) in &variables {
                            culprit = &entry.source;
                            compiler.spend(1)?;
                            let value = entry.value(compiler)?;
                            compiler.bind(name.clone(), value);
                        }
                        let mut fields = Fields::new();
                        for (column, (name, _)) in attributes.iter().enumerate() {
                            let entry = shared[column]
                                .as_ref()
                                .or_else(|| own.get(column)?.as_ref());
                            if let Some(entry) = entry.filter(|it| it.syntax.is_some()) {
                                culprit = &entry.source;
                                fields.insert(name.clone(), entry.value(compiler)?);
                            }
                        }
                        Value::record("attribute", fields)
                    })
                })?;
                culprit = &whole_row;
                fill(compiler, &whole_row, index, place, &Value::list(parts)?)
            };
            tokens().map_err(|message| culprit.error(self.compiler.line, &message))?;
        }
        Ok(())
    }
}

fn variables<'a>(holder: &'a Node, owner: &str) -> Result<Vec<(Name, Entry<'a>, &'a Node)>> {
    let nodes = holder.list("variables", owner)?;
    within_limit(nodes.len(), MAX_ITEMS, "variables").map_err(|it| holder.error(it))?;
    let variable = |node: &'a Node| {
        let name = node.text("name", &format!("a variable of {owner}"))?;
        let entry = Entry::new(node, format!("the variable {name:?} of {owner}"))?;
        Ok((name, entry, node))
    };
    nodes.iter().map(variable).collect()
}
