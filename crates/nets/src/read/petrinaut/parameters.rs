//! The parameters of the nets and of the scenario, and what the scenario and the user make of them.

use super::scenario::Scenario;
use super::{MODEL, Node, Reader, Source};
use crate::model::{Op, Term};
use crate::read::Result;
use crate::read::code::{self, Fields, Type, Value};
use crate::read::{MAX_ITEMS, within_limit};
use scopestats_compute::options::Source as Setting;
use scopestats_model::error::Error;

/// A parameter as the file declares it.
struct Declared<'a> {
    node: &'a Node,
    /// What the user calls it.
    key: String,
    kind: &'a str,
    default: f64,
}

impl Declared<'_> {
    /// A range is rounded, so its bounds need not be whole.
    fn check(&self, value: f64, is_rounded: bool) -> Result<(), String> {
        let is_whole = is_rounded || value.fract() == 0.0;
        let wanted = match self.kind {
            "integer" if !is_whole => "a whole number",
            "boolean" if !is_whole || !(0.0..=1.0).contains(&value) => "true or false",
            "ratio" if !(0.0..=1.0).contains(&value) => "from 0 to 1",
            _ => return Ok(()),
        };
        Err(format!(
            "the parameter {:?} must be {wanted}, not {value}",
            self.key
        ))
    }
}

/// A number, `true` or `false`, with quotes or without.
fn literal(node: &Node, what: &str) -> Result<f64> {
    match node.as_text(what)?.trim() {
        "true" => Ok(1.0),
        "false" => Ok(0.0),
        text => (text.parse().ok().filter(|it: &f64| it.is_finite())).ok_or_else(|| {
            node.error(format!(
                "{what} must be a finite number, true or false, not {text:?}"
            ))
        }),
    }
}

impl Reader<'_> {
    fn setting(&self, key: &str) -> Option<&Setting> {
        (self.options.parameters.iter())
            .find_map(|(name, setting)| (name == key).then_some(setting))
    }

    /// The user may always say `scenario.name` or `parameters.name`, and must for a name that is taken.
    fn key(&self, object: &str, name: &str) -> String {
        let full = format!("{object}.{name}");
        match self.setting(&full).is_some() || self.parameters.contains_key(name) {
            true => full,
            false => name.to_owned(),
        }
    }

    fn declare(&mut self, declared: &Declared) -> Result<Value> {
        let Declared {
            node,
            key,
            kind,
            default,
        } = declared;
        let kind = match *kind {
            "real" | "ratio" => Type::Real,
            "integer" => Type::Integer,
            "boolean" => Type::Boolean,
            _ => {
                return Err(node.error(format!(
                    "the parameter {key:?} has the unknown type {kind:?}"
                )));
            }
        };
        let (index, earlier) = self.parameters.insert_full(key.clone(), *default);
        if earlier.is_some() {
            return Err(node.error(format!("two parameters are named {key:?}")));
        }
        within_limit(index + 1, MAX_ITEMS, "parameters").map_err(|it| node.error(it))?;
        let value = match self.setting(key) {
            None => Ok(Some(*default)),
            Some(&Setting::Fixed(value)) => declared.check(value, false).map(|()| Some(value)),
            Some(&Setting::Range(low, high)) => declared
                .check(low, true)
                .and(declared.check(high, true))
                .map(|()| None),
            Some(Setting::Listed(values)) => values
                .iter()
                .try_for_each(|&it| declared.check(it, true))
                .map(|()| None),
        };
        self.compiler.settings.push(value.map_err(Error::refused)?);
        let mut id = self.compiler.graph.leaf(Term::Parameter(index));
        if kind != Type::Real {
            self.whole_parameters.push(index);
            id = self.compiler.graph.apply(Op::Round, &[id]);
        }
        Ok(Value::of(kind, id))
    }

    /// Sets `self.arguments`, and gives what the scenario's code sees as `scenario`.
    pub(super) fn declare_parameters(&mut self, scenario: Option<&Scenario>) -> Result<Fields> {
        let settings = scenario.map_or(Ok(Fields::new()), |it| self.scenario_parameters(it))?;
        for instance in &self.net.instances {
            let (mut fields, mut keys) = (Fields::new(), Vec::new());
            for node in instance.definition.list("parameters", MODEL)? {
                let name = node.text("variableName", "a parameter")?;
                let owner = format!("the parameter {name:?}");
                let id = node.text_or("id", &owner, &name)?;
                let given = instance
                    .usage
                    .and_then(|it| it.get("parameterValues")?.get(&id));
                let value = given.map_or_else(|| node.need("defaultValue", &owner), Ok)?;
                let declared = Declared {
                    node,
                    key: self.key("parameters", &format!("{}{name}", instance.name_prefix)),
                    kind: &node.text_or("type", &owner, "real")?,
                    default: literal(value, &format!("the value of {name:?}"))?,
                };
                declared
                    .check(declared.default, false)
                    .map_err(|it| value.error(it))?;
                if fields
                    .insert(name.clone(), self.declare(&declared)?)
                    .is_some()
                {
                    return Err(node.error(format!("two parameters are named {name:?}")));
                }
                keys.push((id, declared.key, declared.kind == "integer"));
            }
            if let Some(scenario) = scenario.filter(|_| instance.usage.is_none()) {
                for (id, node) in scenario
                    .node
                    .entries("parameterOverrides", &scenario.owner())?
                {
                    // Petrinaut skips the override of a parameter that has been deleted.
                    let Some(index) = keys.iter().position(|(known, ..)| &**known == id) else {
                        continue;
                    };
                    let (_, key, is_integer) = &keys[index];
                    if self.setting(key).is_none() {
                        let role = format!("the override of {key:?} in {}", scenario.owner());
                        self.replace(
                            &Source { node, role },
                            &mut fields,
                            index,
                            *is_integer,
                            &settings,
                        )?;
                    }
                }
            }
            self.arguments
                .push(Value::record("parameter", fields).map_err(Error::refused)?);
        }
        Ok(settings)
    }

    fn scenario_parameters(&mut self, scenario: &Scenario) -> Result<Fields> {
        let mut fields = Fields::new();
        for node in scenario
            .node
            .list("scenarioParameters", &scenario.owner())?
        {
            let name = node.text("identifier", "a scenario parameter")?;
            if name.trim().is_empty() {
                continue;
            }
            let owner = format!("the scenario parameter {name:?}");
            let kind = node.text_or("type", &owner, "real")?;
            let default = literal(
                node.need("default", &owner)?,
                &format!("the default of {name:?}"),
            )?;
            let declared = Declared {
                node,
                key: self.key("scenario", &name),
                kind: &kind,
                default: if &*kind == "boolean" {
                    (default != 0.0).into()
                } else {
                    default
                },
            };
            fields.insert(name, self.declare(&declared)?);
        }
        Ok(fields)
    }

    /// Overrides one of `parameters`. Later overrides see the result.
    fn replace(
        &mut self,
        source: &Source,
        parameters: &mut Fields,
        index: usize,
        is_integer: bool,
        settings: &Fields,
    ) -> Result<()> {
        if source.is_blank()? {
            return Ok(());
        }
        let syntax = source.parse(code::expression)?;
        let kind = match parameters[index] {
            Value::Scalar(kind, _) if !is_integer => kind,
            _ => Type::Integer,
        };
        parameters[index] = self.compile(source, |compiler| {
            compiler.bind(
                "parameters".into(),
                Value::record("parameter", parameters.clone())?,
            );
            compiler.bind(
                "scenario".into(),
                Value::record("scenario parameter", settings.clone())?,
            );
            let value = compiler.value(&syntax)?;
            let id = compiler.stored(kind, &value)?;
            Ok(Value::of(kind, super::scenario::steady(compiler, id)?))
        })?;
        Ok(())
    }
}
