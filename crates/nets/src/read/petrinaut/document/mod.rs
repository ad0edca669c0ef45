//! JSON or YAML as one tree, in which every value knows its line.

mod json;
mod yaml;

use std::fmt::Display;
use std::rc::Rc;

use indexmap::IndexMap;

use crate::read::{MAX_NAME_BYTES, Result, at_line};
use scopestats_model::error::Error;

const MAX_NESTING: usize = 64;

#[derive(Clone)]
pub struct Node {
    pub line: usize,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    Null,
    Boolean(bool),
    Number(f64),
    Text(Rc<str>),
    List(Rc<[Node]>),
    Map(Rc<IndexMap<String, Node>>),
}

impl Node {
    /// As Petrinaut does, this tries JSON and then YAML.
    pub fn parse(text: &str) -> Result<Self> {
        json::parse(text).or_else(|error| match text.trim_start().starts_with('{') {
            true => yaml::parse(text).map_err(|_| error),
            false => yaml::parse(text),
        })
    }

    pub fn error(&self, problem: impl Display) -> Error {
        at_line(self.line, problem)
    }

    /// A key that is null counts as left out.
    pub fn get(&self, key: &str) -> Option<&Self> {
        let Value::Map(map) = &self.value else {
            return None;
        };
        map.get(key).filter(|it| !matches!(it.value, Value::Null))
    }

    pub fn need(&self, key: &str, owner: &str) -> Result<&Self> {
        (self.get(key)).ok_or_else(|| self.error(format!("{owner} has no {key}")))
    }

    /// YAML that was written by hand may leave the quotes off a text such as `0.5`.
    pub fn as_text(&self, what: &str) -> Result<Rc<str>> {
        match &self.value {
            Value::Text(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string().into()),
            Value::Boolean(truth) => Ok(truth.to_string().into()),
            _ => Err(self.error(format!("{what} must be a string"))),
        }
    }

    /// A name, an id or the like.
    pub fn text(&self, key: &str, owner: &str) -> Result<Rc<str>> {
        let (node, what) = (self.need(key, owner)?, format!("the {key} of {owner}"));
        Some(node.as_text(&what)?)
            .filter(|text| text.len() <= MAX_NAME_BYTES)
            .ok_or_else(|| {
                node.error(format!(
                    "{what} is past the limit of {MAX_NAME_BYTES} bytes"
                ))
            })
    }

    pub fn text_or(&self, key: &str, owner: &str, default: &str) -> Result<Rc<str>> {
        (self.get(key)).map_or(Ok(default.into()), |_| self.text(key, owner))
    }

    pub fn number(&self, key: &str, owner: &str) -> Result<f64> {
        let node = self.need(key, owner)?;
        match node.value {
            Value::Number(number) if number.is_finite() => Ok(number),
            _ => Err(node.error(format!("the {key} of {owner} must be a number"))),
        }
    }

    /// It is false if it is left out.
    pub fn flag(&self, key: &str, owner: &str) -> Result<bool> {
        self.get(key).map_or(Ok(false), |node| match node.value {
            Value::Boolean(truth) => Ok(truth),
            _ => Err(node.error(format!("the {key} of {owner} must be true or false"))),
        })
    }

    /// It is empty if it is left out.
    pub fn list(&self, key: &str, owner: &str) -> Result<&[Self]> {
        self.get(key).map_or(Ok(&[]), |node| match &node.value {
            Value::List(list) => Ok(list),
            _ => Err(node.error(format!("the {key} of {owner} must be a list"))),
        })
    }

    /// It is empty if it is left out.
    pub fn entries(&self, key: &str, owner: &str) -> Result<Vec<(&str, &Self)>> {
        (self.get(key)).map_or(Ok(Vec::new()), |node| match &node.value {
            Value::Map(map) => Ok(map.iter().map(|(key, it)| (&**key, it)).collect()),
            _ => Err(node.error(format!("the {key} of {owner} must be an object"))),
        })
    }
}

fn too_deep() -> String {
    format!("the file nests deeper than the limit of {MAX_NESTING}")
}
