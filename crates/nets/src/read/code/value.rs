//! What an expression stands for while it is compiled.

use std::rc::Rc;

use indexmap::IndexMap;

use super::{Compiled, Name};
use crate::model::{Id, unknown};

/// It bounds the recursion that compares or drops a value.
const MAX_DEPTH: usize = 64;

#[derive(Clone, Copy, PartialEq)]
pub enum Type {
    Real,
    /// An attribute or a parameter that is rounded. Code reads it as a `Real`.
    Integer,
    Boolean,
    Text,
    Uuid,
    /// A draw, which only `map` can look at.
    Distribution,
}

impl Type {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Real | Self::Integer => "a number",
            Self::Boolean => "a boolean",
            Self::Text => "a string",
            Self::Uuid => "a uuid",
            Self::Distribution => "a distribution",
        }
    }
}

pub type Fields = IndexMap<Name, Value>;

#[derive(Clone)]
pub enum Value {
    Scalar(Type, Id),
    Record {
        /// What a field is called in errors, such as "attribute".
        noun: &'static str,
        fields: Rc<Fields>,
        depth: usize,
    },
    List {
        parts: Rc<[Part]>,
        depth: usize,
    },
}

/// A stretch of a list.
#[derive(Clone)]
pub enum Part {
    One(Value),
    /// A number of items that only a trial knows. The value has `Term::Row` for an item's index.
    Rows(Id, Value),
    /// The tokens of a place, as a metric sees them.
    Tokens(usize),
    /// The tokens of a place, as its dynamics see them: the value stands for each in turn.
    Moving(usize, Value),
}

impl Part {
    pub fn item(&self) -> Option<&Value> {
        match self {
            Self::One(item) | Self::Rows(_, item) | Self::Moving(_, item) => Some(item),
            Self::Tokens(_) => None,
        }
    }
}

fn depth_around<'a>(items: impl Iterator<Item = &'a Value>) -> Compiled<usize> {
    let depths = items.map(|item| match item {
        Value::Scalar(..) => 0,
        Value::Record { depth, .. } | Value::List { depth, .. } => *depth,
    });
    Some(depths.max().unwrap_or(0) + 1)
        .filter(|&depth| depth <= MAX_DEPTH)
        .ok_or_else(|| format!("a value nests deeper than the limit of {MAX_DEPTH}"))
}

impl Value {
    pub fn of(kind: Type, id: Id) -> Self {
        match kind {
            Type::Integer => Self::Scalar(Type::Real, id),
            _ => Self::Scalar(kind, id),
        }
    }

    pub fn real(id: Id) -> Self {
        Self::Scalar(Type::Real, id)
    }

    pub fn boolean(id: Id) -> Self {
        Self::Scalar(Type::Boolean, id)
    }

    pub fn record(noun: &'static str, fields: Fields) -> Compiled<Self> {
        Ok(Self::Record {
            noun,
            depth: depth_around(fields.values())?,
            fields: fields.into(),
        })
    }

    pub fn list(parts: Vec<Part>) -> Compiled<Self> {
        Ok(Self::List {
            depth: depth_around(parts.iter().filter_map(Part::item))?,
            parts: parts.into(),
        })
    }

    pub fn noun(&self) -> &'static str {
        match self {
            Self::Scalar(kind, _) => kind.noun(),
            Self::Record { .. } => "a record",
            Self::List { .. } => "an array",
        }
    }

    pub fn is_not<T>(&self, wanted: &str) -> Compiled<T> {
        let advice = match self {
            Self::Scalar(Type::Distribution, _) => "; compute with its draw inside .map(...)",
            _ => "",
        };
        Err(format!("expected {wanted}, not {}{advice}", self.noun()))
    }

    /// As in JavaScript, a boolean counts as 0 or 1.
    pub fn as_number(&self) -> Compiled<Id> {
        match self {
            Self::Scalar(Type::Real | Type::Boolean, id) => Ok(*id),
            _ => self.is_not("a number"),
        }
    }

    pub fn as_boolean(&self) -> Compiled<Id> {
        match self {
            Self::Scalar(Type::Boolean, id) => Ok(*id),
            _ => self.is_not("a boolean"),
        }
    }

    pub fn as_text(&self) -> Compiled<Id> {
        match self {
            Self::Scalar(Type::Text, id) => Ok(*id),
            _ => self.is_not("a string"),
        }
    }

    pub fn as_fields(&self) -> Compiled<&Fields> {
        match self {
            Self::Record { fields, .. } => Ok(fields),
            _ => self.is_not("a record"),
        }
    }

    pub fn as_parts(&self) -> Compiled<&[Part]> {
        match self {
            Self::List { parts, .. } => Ok(parts),
            _ => self.is_not("an array"),
        }
    }

    pub fn field(&self, name: &str) -> Compiled<Self> {
        let Self::Record { noun, fields, .. } = self else {
            return Err(format!("{} has no field {name:?}", self.noun()));
        };
        (fields.get(name).cloned())
            .ok_or_else(|| unknown(noun, name, fields.keys().map(|it| &**it)))
    }
}
