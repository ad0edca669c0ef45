//! JSON or YAML as one tree, in which every value knows its line.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::{self, Display};
use std::io;
use std::rc::Rc;

use indexmap::IndexMap;
use saphyr_parser::{Event, Parser, ScalarStyle};
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use crate::read::{Result, at_line};
use scopestats_model::error::Error;

const MAX_NESTING: usize = 64;
const MAX_NAME_BYTES: usize = 1024;
/// The most that a file may come to with its aliases written out, counting values and their bytes.
const MAX_EXPANSION: usize = 4 << 20;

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
        json(text).or_else(|error| match text.trim_start().starts_with('{') {
            true => yaml(text).map_err(|_| error),
            false => yaml(text),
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

fn json(text: &str) -> Result<Node> {
    let line = Cell::new(1);
    let mut parser = serde_json::Deserializer::from_reader(LineCounter {
        rest: text.as_bytes(),
        line: &line,
        is_after_break: false,
    });
    let root = JsonNode {
        line: &line,
        depth: 0,
    };
    (root.deserialize(&mut parser))
        .and_then(|node| parser.end().map(|()| node))
        .map_err(|error| {
            let message = error.to_string();
            let problem = message.split(" at line ").next().unwrap_or_default();
            at_line(line.get(), format!("{problem}, in JSON"))
        })
}

/// Hands over a byte at a time, so that `line` is the line that the parser has reached.
struct LineCounter<'a> {
    rest: &'a [u8],
    line: &'a Cell<usize>,
    is_after_break: bool,
}

impl io::Read for LineCounter<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let (Some(out), Some(&byte)) = (out.first_mut(), self.rest.split_off_first()) else {
            return Ok(0);
        };
        (self.line).set(self.line.get() + usize::from(self.is_after_break));
        (*out, self.is_after_break) = (byte, byte == b'\n');
        Ok(1)
    }
}

#[derive(Clone, Copy)]
struct JsonNode<'a> {
    line: &'a Cell<usize>,
    depth: usize,
}

impl JsonNode<'_> {
    fn here<E>(self, value: Value) -> Result<Node, E> {
        let line = self.line.get();
        Ok(Node { line, value })
    }
}

impl<'de> DeserializeSeed<'de> for JsonNode<'_> {
    type Value = Node;

    fn deserialize<D: de::Deserializer<'de>>(mut self, parser: D) -> Result<Node, D::Error> {
        self.depth += 1;
        match self.depth > MAX_NESTING {
            true => Err(de::Error::custom(too_deep())),
            false => parser.deserialize_any(self),
        }
    }
}

impl<'de> Visitor<'de> for JsonNode<'_> {
    type Value = Node;

    fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str("any value")
    }

    fn visit_unit<E>(self) -> Result<Node, E> {
        self.here(Value::Null)
    }

    fn visit_bool<E>(self, truth: bool) -> Result<Node, E> {
        self.here(Value::Boolean(truth))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Node, E> {
        self.here(Value::Number(number as f64))
    }

    fn visit_u64<E>(self, number: u64) -> Result<Node, E> {
        self.here(Value::Number(number as f64))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Node, E> {
        self.here(Value::Number(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Node, E> {
        self.here(Value::Text(text.into()))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Node, A::Error> {
        let (line, mut list) = (self.line.get(), Vec::new());
        while let Some(item) = items.next_element_seed(self)? {
            list.push(item);
        }
        let value = Value::List(list.into());
        Ok(Node { line, value })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Node, A::Error> {
        let (line, mut map) = (self.line.get(), IndexMap::new());
        while let Some(key) = entries.next_key()? {
            map.insert(key, entries.next_value_seed(self)?);
        }
        let value = Value::Map(map.into());
        Ok(Node { line, value })
    }
}

/// A YAML value, measured as if its aliases were written out. They share what they name.
#[derive(Clone)]
struct Measured {
    node: Node,
    size: usize,
    height: usize,
}

/// A list or a map that has not ended. A map's keys and values alternate.
struct Open {
    line: usize,
    anchor: usize,
    items: Vec<Measured>,
}

impl Open {
    fn close(self, is_map: bool) -> Result<Measured> {
        let size = 1 + self.items.iter().map(|it| it.size).sum::<usize>();
        let height = 1 + self.items.iter().map(|it| it.height).max().unwrap_or(0);
        let mut items = self.items.into_iter().map(|it| it.node);
        let value = if is_map {
            let mut map = IndexMap::new();
            while let (Some(key), Some(value)) = (items.next(), items.next()) {
                let name = match key.value {
                    Value::Null => "null".into(),
                    _ => key.as_text("a key")?,
                };
                if &*name == "<<" {
                    return Err(key.error("merge keys (<<) are not supported"));
                }
                if map.insert(name.to_string(), value).is_some() {
                    return Err(key.error(format!("the key {name:?} is given twice")));
                }
            }
            Value::Map(map.into())
        } else {
            Value::List(items.collect())
        };
        let line = self.line;
        let node = Node { line, value };
        Ok(Measured { node, size, height })
    }
}

fn yaml(text: &str) -> Result<Node> {
    let last_line = text.lines().count().max(1);
    let mut anchored = HashMap::<usize, Measured>::new();
    let (mut open, mut root, mut expansion) = (Vec::<Open>::new(), None, 0);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            let problem = match error.info() {
                "recursion limit exceeded" => too_deep(),
                problem => format!("{}, in YAML", problem.replace(char::is_control, " ")),
            };
            at_line(error.marker().line().min(last_line), problem)
        })?;
        let line = span.start.line().min(last_line);
        let (item, anchor) = match event {
            Event::SequenceStart(anchor, _) | Event::MappingStart(anchor, _) => {
                if open.len() == MAX_NESTING {
                    return Err(at_line(line, too_deep()));
                }
                open.push(Open {
                    line,
                    anchor,
                    items: Vec::new(),
                });
                continue;
            }
            Event::SequenceEnd | Event::MappingEnd => {
                let Some(ended) = open.pop() else { continue };
                let anchor = ended.anchor;
                (ended.close(event == Event::MappingEnd)?, anchor)
            }
            Event::Scalar(text, style, anchor, tag) => {
                let is_text =
                    style != ScalarStyle::Plain || tag.is_some_and(|it| it.suffix == "str");
                let value = match is_text {
                    true => Value::Text((*text).into()),
                    false => plain_scalar(&text),
                };
                let (node, size, height) = (Node { line, value }, 1 + text.len(), 1);
                expansion += size;
                (Measured { node, size, height }, anchor)
            }
            Event::Alias(anchor) => {
                let item = (anchored.get(&anchor))
                    .ok_or_else(|| at_line(line, "an alias is inside the value that it names"))?;
                expansion += item.size;
                (item.clone(), 0)
            }
            _ => continue,
        };
        if expansion > MAX_EXPANSION {
            return Err(at_line(
                line,
                "aliases expand the file past the limit of 4 MiB",
            ));
        }
        if open.len() + item.height > MAX_NESTING {
            return Err(at_line(line, too_deep()));
        }
        if anchor != 0 {
            anchored.insert(anchor, item.clone());
        }
        match open.last_mut() {
            Some(parent) => parent.items.push(item),
            None if matches!(item.node.value, Value::Null) => {}
            None if root.is_none() => root = Some(item.node),
            None => return Err(item.node.error("the file has a second YAML document")),
        }
    }
    root.ok_or_else(|| Error::refused("the model is empty"))
}

/// The meaning of unquoted text in YAML's core schema.
fn plain_scalar(text: &str) -> Value {
    let in_base = |prefix, base| u64::from_str_radix(text.strip_prefix(prefix)?, base).ok();
    let whole = in_base("0x", 16).or_else(|| in_base("0o", 8));
    let number = (whole.map(|it| it as f64)).or_else(|| text.parse().ok());
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" => Value::Boolean(true),
        "false" | "False" | "FALSE" => Value::Boolean(false),
        _ => (number.filter(|it| it.is_finite()))
            .map_or_else(|| Value::Text(text.into()), Value::Number),
    }
}
