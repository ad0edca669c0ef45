//! TOML's values, and errors that name their line.

use std::fmt::Display;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::model::unknown;
use crate::read::{MAX_ITEMS, Result, at_line, within_limit};
use scopestats_model::error::Error;

pub type Value<'a> = Spanned<DeValue<'a>>;

pub struct Document {
    line_ends: Vec<usize>,
}

impl Document {
    pub fn parse(text: &str) -> Result<(Self, Value<'_>)> {
        let document = Self {
            line_ends: memchr::memchr_iter(b'\n', text.as_bytes()).collect(),
        };
        let root = DeTable::parse(text).map_err(|error| {
            let line = document.line_at(error.span().unwrap_or_default().start);
            // Quoted with escapes, which shows a character that only looks like a space.
            let written = text.lines().nth(line - 1).unwrap_or_default();
            let start: String = written.chars().take(60).collect();
            let more = if start.len() < written.len() {
                "..."
            } else {
                ""
            };
            at_line(line, format!("{}, in {start:?}{more}", error.message()))
        })?;
        Ok((
            document,
            Spanned::new(0..0, DeValue::Table(root.into_inner())),
        ))
    }

    fn line_at(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }

    pub fn line(&self, value: &Value) -> usize {
        self.line_at(value.span().start)
    }

    pub fn error(&self, at: &Value, problem: impl Display) -> Error {
        at_line(self.line(at), problem)
    }

    /// A table's entries, in the order written. A table that is left out is empty.
    pub fn entries<'a>(
        &self,
        table: Option<&'a Value<'a>>,
        what: &str,
    ) -> Result<Vec<(&'a str, &'a Value<'a>)>> {
        let Some(value) = table else {
            return Ok(Vec::new());
        };
        let table = (value.get_ref().as_table())
            .ok_or_else(|| self.error(value, format!("{what} must be a table")))?;
        self.limit(value, table.len(), what)?;
        Ok(table
            .iter()
            .map(|(key, it)| (&**key.get_ref(), it))
            .collect())
    }

    pub fn limit(&self, at: &Value, count: usize, what: &str) -> Result<()> {
        within_limit(count, MAX_ITEMS, what).map_err(|problem| self.error(at, problem))
    }

    /// The values of `keys`, which are all that the table may have.
    pub fn fields<'a, const N: usize>(
        &self,
        table: &'a Value<'a>,
        what: &str,
        keys: [&str; N],
    ) -> Result<[Option<&'a Value<'a>>; N]> {
        let mut fields = [None; N];
        for (key, value) in self.entries(Some(table), what)? {
            fields[self.position(value, "key", key, keys.into_iter())?] = Some(value);
        }
        Ok(fields)
    }

    /// Where `name` is among the `known` names of its `kind`.
    pub fn position<'a>(
        &self,
        at: &Value,
        kind: &str,
        name: &str,
        known: impl Iterator<Item = &'a str> + Clone,
    ) -> Result<usize> {
        (known.clone().position(|it| it == name))
            .ok_or_else(|| self.error(at, unknown(kind, name, known)))
    }

    pub fn text<'a>(&self, value: &'a Value, what: &str) -> Result<&'a str> {
        (value.get_ref().as_str())
            .ok_or_else(|| self.error(value, format!("{what} must be a string")))
    }

    pub fn number(&self, value: &Value, what: &str) -> Result<f64> {
        let number = match value.get_ref() {
            DeValue::Integer(it) => {
                (i64::from_str_radix(it.as_str(), it.radix()).ok()).map(|it| it as f64)
            }
            DeValue::Float(it) => it.as_str().parse().ok(),
            DeValue::String(_) => {
                return Err(self.error(value, format!("{what} must be a number, without quotes")));
            }
            _ => None,
        };
        (number.filter(|number| number.is_finite()))
            .ok_or_else(|| self.error(value, format!("{what} must be a finite number")))
    }

    pub fn positive(&self, value: Option<&Value>, key: &str) -> Result<f64> {
        let value = value.ok_or_else(|| Error::refused(format!("the model has no {key}")))?;
        Some(self.number(value, key)?)
            .filter(|&number| number > 0.0)
            .ok_or_else(|| self.error(value, format!("{key} must be above 0")))
    }

    /// One table or an array of them, as a list. `None` if the value is neither.
    pub fn tables<'a>(&self, value: &'a Value<'a>, what: &str) -> Result<Option<&'a [Value<'a>]>> {
        match value.get_ref() {
            DeValue::Table(_) => Ok(Some(std::slice::from_ref(value))),
            DeValue::Array(list) => self
                .limit(value, list.len(), what)
                .map(|()| Some(&list[..])),
            _ => Ok(None),
        }
    }
}
