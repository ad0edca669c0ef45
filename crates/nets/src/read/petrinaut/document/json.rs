//! From JSON to the tree.

use std::cell::Cell;
use std::{fmt, io};

use indexmap::IndexMap;
use serde::de::{self, DeserializeSeed, MapAccess, SeqAccess, Visitor};

use super::{MAX_NESTING, Node, Value, too_deep};
use crate::read::{Result, at_line};

pub fn parse(text: &str) -> Result<Node> {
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
