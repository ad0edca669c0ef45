//! The counters' values. One name may have both a sum and a largest value.

use std::borrow::Cow;
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub enum Op {
    Sum,
    Max,
}

impl Op {
    /// From a record's `op`.
    pub fn named(name: Option<&str>) -> Self {
        if name == Some("max") {
            Self::Max
        } else {
            Self::Sum
        }
    }
}

#[derive(Clone, Default)]
pub struct Counters {
    /// By [`Op`].
    values: [BTreeMap<String, u64>; 2],
}

impl Counters {
    pub fn get(&self, name: &str, op: Op) -> Option<u64> {
        self.values[op as usize].get(name).copied()
    }

    pub fn set(&mut self, name: &str, op: Op, value: u64) {
        let values = &mut self.values[op as usize];
        match values.get_mut(name) {
            Some(known) => *known = value,
            None => _ = values.insert(name.to_owned(), value),
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Op, u64)> {
        [Op::Sum, Op::Max].into_iter().flat_map(|op| {
            let values = self.values[op as usize].iter();
            values.map(move |(name, &value)| (&name[..], op, value))
        })
    }

    /// What a counter is shown as: its name, unless another counter has that.
    pub fn label<'a>(&self, name: &'a str, op: Op) -> Cow<'a, str> {
        let has = |name: &str, op| self.get(name, op).is_some();
        let mut label = Cow::from(name);
        while op == Op::Max && (has(&label, Op::Sum) || label != name && has(&label, Op::Max)) {
            label += " (max)";
        }
        label
    }

    pub fn merge(&mut self, other: &Self) {
        for (name, op, theirs) in other.iter() {
            let ours = self.get(name, op).unwrap_or(0);
            let merged = match op {
                Op::Sum => ours.saturating_add(theirs),
                Op::Max => ours.max(theirs),
            };
            self.set(name, op, merged);
        }
    }
}
