//! From YAML to the tree.

use std::collections::HashMap;

use indexmap::IndexMap;
use saphyr_parser::{Event, Parser, ScalarStyle};

use super::{MAX_NESTING, Node, Value, too_deep};
use crate::read::{Result, at_line};
use scopestats_model::error::Error;

/// The most that a file may come to with its aliases written out, counting values and their bytes.
const MAX_EXPANSION: usize = 4 << 20;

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

pub fn parse(text: &str) -> Result<Node> {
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
