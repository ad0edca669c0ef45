//! Types, and places with their dynamics and their initial tokens.

use indexmap::{IndexMap, IndexSet};
use toml::de::DeValue;

use super::scope::{Attributes, Kind};
use super::{Reader, Value};
use crate::model::{Attribute, Expression, Formula, Id, Place, Rows, Term, Tokens, Uses};
use crate::read::{MAX_ATTRIBUTES, Result, within_limit};

/// In a table of initial tokens, this key says how many there are.
const COUNT: &str = "count";

impl Reader<'_> {
    /// `starts` is a scenario's table of initial states.
    pub(super) fn places(
        &mut self,
        types: Option<&Value>,
        table: Option<&Value>,
        starts: Option<&Value>,
    ) -> Result<Vec<Place>> {
        let (file, entries) = (self.file, self.file.entries(table, "places")?);
        for (index, (name, value)) in entries.iter().enumerate() {
            self.define(value, name, Term::Place(index), "a place")?;
        }
        let (types, mut all_fields) = (self.types(types)?, Vec::new());
        for &(name, value) in &entries {
            let [initial, capacity, kind, dynamics] = match value.get_ref() {
                DeValue::Table(_) => file.fields(
                    value,
                    "a place",
                    ["initial", "capacity", "type", "dynamics"],
                )?,
                _ => [Some(value), None, None, None],
            };
            let attributes = kind.map(|kind| {
                let known = types.keys().copied();
                file.position(kind, "type", file.text(kind, "type")?, known)
                    .map(|it| types[it].clone())
            });
            (self.scope.places)
                .insert(name.to_owned(), attributes.transpose()?.unwrap_or_default());
            all_fields.push([initial, capacity, dynamics]);
        }
        for (name, value) in file.entries(starts, "a scenario's places")? {
            all_fields[self.place_number(value, name)?][0] = Some(value);
        }
        let places = entries.iter().zip(all_fields).enumerate();
        places
            .map(|(index, (&(name, value), fields))| self.place(index, name, value, fields))
            .collect()
    }

    pub(super) fn place_number(&self, at: &Value, name: &str) -> Result<usize> {
        (self.file).position(
            at,
            "place",
            name,
            self.scope.places.keys().map(String::as_str),
        )
    }

    fn types<'a>(&mut self, table: Option<&'a Value<'a>>) -> Result<IndexMap<&'a str, Attributes>> {
        let (file, mut labels) = (self.file, IndexSet::new());
        let (mut types, mut names) = (IndexMap::new(), Vec::new());
        for (type_name, value) in file.entries(table, "types")? {
            let (what, mut attributes) = (format!("the type {type_name:?}"), IndexMap::new());
            for (name, value) in file.entries(Some(value), &what)? {
                attributes.insert(name.to_owned(), self.kind(name, value, &mut labels)?);
                within_limit(attributes.len(), MAX_ATTRIBUTES, &what)
                    .map_err(|it| file.error(value, it))?;
                names.push((name, value));
            }
            types.insert(type_name, attributes.into());
        }
        for (name, value) in names {
            let taken = self.scope.values.get(name).map(|(_, noun)| *noun);
            if let Some(noun) =
                taken.or((name == COUNT).then_some("the key for a number of tokens"))
            {
                return Err(file.error(value, format!("{name:?} is both {noun} and an attribute")));
            }
        }
        Ok(types)
    }

    /// A label has the same number in every attribute that lists it.
    fn kind<'a>(
        &mut self,
        name: &str,
        value: &'a Value,
        labels: &mut IndexSet<&'a str>,
    ) -> Result<Kind> {
        match (value.get_ref().as_str(), value.get_ref().as_array()) {
            (Some("real"), _) => Ok(Kind::Real),
            (Some("integer"), _) => Ok(Kind::Integer),
            (Some("boolean"), _) => Ok(Kind::Boolean),
            (_, Some(list)) if !list.is_empty() => {
                let mut numbers = Vec::new();
                for value in list.iter() {
                    let label = self.file.text(value, "a label")?;
                    let (number, is_new) = labels.insert_full(label);
                    if is_new {
                        self.define(
                            value,
                            label,
                            Term::Number((number as f64).to_bits()),
                            "a label",
                        )?;
                    }
                    numbers.push(number);
                }
                Ok(Kind::Label(numbers[0]))
            }
            _ => Err((self.file).error(
                value,
                format!(r#"{name:?} must be "real", "integer", "boolean" or a list of labels"#),
            )),
        }
    }

    fn count(&mut self, value: &Value, role: String) -> Result<Formula> {
        let formula = self.formula(value, role, Uses::NOTHING)?;
        match formula.expression.0[..] {
            [Term::Number(bits)] if f64::from_bits(bits).fract() != 0.0 => {
                Err(formula.blame("must be a whole number"))
            }
            _ => Ok(formula),
        }
    }

    fn place(
        &mut self,
        index: usize,
        name: &str,
        value: &Value,
        [initial, capacity, dynamics]: [Option<&Value>; 3],
    ) -> Result<Place> {
        let role = format!("the initial count of {name:?}");
        let tables = initial.map_or(Ok(None), |it| self.file.tables(it, "initial"))?;
        let mut place = Place {
            name: name.to_owned(),
            initial: match initial.filter(|_| tables.is_none()) {
                Some(count) => self.count(count, role)?,
                None => Formula {
                    expression: Expression::number(0.0),
                    line: self.file.line(initial.unwrap_or(value)),
                    role,
                },
            },
            capacity: (capacity.map(|it| self.count(it, format!("the capacity of {name:?}"))))
                .transpose()?,
            tokens: None,
        };
        if self.scope.places[index].is_empty() {
            return match dynamics.or(tables.and(initial)) {
                Some(value) => Err(self.file.error(
                    value,
                    format!("{name:?} has no type, so it holds only a count"),
                )),
                None => Ok(place),
            };
        }
        let initial = match tables {
            Some(tables) => tables
                .iter()
                .map(|it| self.rows(index, &place.initial, Some(it)))
                .collect(),
            None => self.rows(index, &place.initial, None).map(|it| vec![it]),
        };
        place.tokens = Some(Tokens {
            initial: initial?,
            attributes: self.dynamics(index, dynamics)?,
        });
        Ok(place)
    }

    /// Without a table there are `initial` tokens, and they have the default attributes.
    fn rows(&mut self, place: usize, initial: &Formula, table: Option<&Value>) -> Result<Rows> {
        let mut entries = self.file.entries(table, "an initial token")?;
        let count = match entries.iter().position(|(key, _)| *key == COUNT) {
            Some(index) => self.count(entries.remove(index).1, initial.role.clone())?,
            None if table.is_none() => initial.clone(),
            None => Formula {
                expression: Expression::number(1.0),
                ..initial.clone()
            },
        };
        let given = self.attribute_values(place, &entries, "initial", Uses::INITIAL_TOKEN)?;
        let attributes = self.scope.places[place].clone();
        let values = attributes
            .values()
            .zip(given)
            .map(|(&kind, it)| self.scope.stored(kind, it));
        Ok(Rows {
            count,
            values: values.collect(),
        })
    }

    /// By attribute: its formula in `entries`, if it has one.
    pub(super) fn attribute_values(
        &mut self,
        place: usize,
        entries: &[(&str, &Value)],
        adjective: &str,
        allowed: Uses,
    ) -> Result<Vec<Option<Id>>> {
        let attributes = self.scope.places[place].clone();
        let mut values = vec![None; attributes.len()];
        for &(name, value) in entries {
            let index = (self.file).position(
                value,
                "attribute",
                name,
                attributes.keys().map(String::as_str),
            )?;
            let role = format!(
                "the {adjective} {name:?} of {:?}",
                self.scope.place_name(place)
            );
            values[index] = Some(self.node(value, role, allowed)?);
        }
        Ok(values)
    }

    fn dynamics(&mut self, place: usize, table: Option<&Value>) -> Result<Vec<Attribute>> {
        let entries = self.file.entries(table, "dynamics")?;
        self.scope.tokens.push((place, None));
        let derivatives = self.attribute_values(place, &entries, "change in", Uses::DERIVATIVE)?;
        self.scope.tokens.pop();
        let attributes = &self.scope.places[place];
        if let Some((name, value)) = entries
            .iter()
            .find(|(name, _)| attributes[*name] != Kind::Real)
        {
            return Err(self.file.error(
                value,
                format!("{name:?} is not real, so it can't have dynamics"),
            ));
        }
        let attribute = |(&kind, derivative)| Attribute {
            is_whole: kind != Kind::Real,
            derivative,
        };
        Ok(attributes
            .values()
            .zip(derivatives)
            .map(attribute)
            .collect())
    }
}
