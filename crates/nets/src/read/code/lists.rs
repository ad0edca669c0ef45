//! Arrays: their length, items, `map`, `reduce` and `range`.

use super::syntax::Function;
use super::{Compiled, Compiler, Part, Role, Type, Value};
use crate::model::{Id, Op, Term, Uses};
use crate::read::MAX_LOOPS;

/// A longer range is described by one formula, like a range whose length is swept.
const MAX_WRITTEN_OUT: f64 = 1024.0;

fn only_mapped<T>(part: &Part, what: &str) -> Compiled<T> {
    let array = match part {
        Part::Rows(..) => format!("an array whose length is swept or above {MAX_WRITTEN_OUT}"),
        _ => "the tokens of dynamics".to_owned(),
    };
    Err(format!("{what} is not supported on {array}"))
}

impl Compiler {
    fn part_length(&mut self, part: &Part) -> Id {
        match *part {
            Part::One(_) => self.graph.number(1.0),
            Part::Rows(count, _) => count,
            Part::Tokens(place) | Part::Moving(place, _) => self.graph.leaf(Term::Place(place)),
        }
    }

    fn after(&mut self, offset: Id, length: Id) -> Id {
        match self.graph.as_number(offset) {
            Some(0.0) => length,
            _ => self.graph.apply(Op::Add, &[offset, length]),
        }
    }

    /// The index at which each part starts, and lastly the length.
    fn offsets(&mut self, parts: &[Part]) -> Compiled<Vec<Id>> {
        self.spend(parts.len())?;
        let mut offsets = vec![self.graph.number(0.0)];
        for (index, part) in parts.iter().enumerate() {
            let length = self.part_length(part);
            offsets.push(self.after(offsets[index], length));
        }
        Ok(offsets)
    }

    pub fn length(&mut self, parts: &[Part]) -> Compiled<Id> {
        Ok(self.offsets(parts)?[parts.len()])
    }

    /// An index that turns out to be out of range gives NaN.
    pub(super) fn item(&mut self, parts: &[Part], index: Id) -> Compiled<Value> {
        self.spend(parts.len() / 64)?;
        let is_fixed = parts.iter().all(|it| matches!(it, Part::One(_)));
        if let Some(index) = self.constant(index).filter(|_| is_fixed) {
            let is_valid = index >= 0.0 && index.fract() == 0.0;
            let item = parts
                .get(index as usize)
                .filter(|_| is_valid)
                .and_then(Part::item);
            let length = parts.len();
            return (item.cloned())
                .ok_or_else(|| format!("there is no item {index} in an array of {length}"));
        }
        let mut found = None;
        for (part, offset) in parts.iter().zip(self.offsets(parts)?) {
            let (item, test) = match part {
                Part::One(Value::Record { .. } | Value::List { .. })
                    if !self.can_choose_records() =>
                {
                    return Err("a computed index into tokens is not supported".to_owned());
                }
                Part::One(item) => (item.clone(), Op::Equal),
                &Part::Tokens(place) => {
                    let position = self.graph.apply(Op::Subtract, &[index, offset]);
                    let token = self.token(place, |graph, attribute| {
                        graph.add(Term::Lookup { place, attribute }, &[position])
                    });
                    (token?, Op::AtLeast)
                }
                _ => return only_mapped(part, "an index"),
            };
            let otherwise = match found {
                Some(earlier) => earlier,
                None => self.filled(&item, f64::NAN)?,
            };
            let is_here = self.graph.apply(test, &[index, offset]);
            found = Some(self.choose(is_here, &item, &otherwise)?);
        }
        found.ok_or_else(|| "an empty array has no items".to_owned())
    }

    pub(super) fn choose_list(
        &mut self,
        condition: Id,
        then: &[Part],
        otherwise: &[Part],
    ) -> Compiled<Value> {
        self.spend(then.len() + otherwise.len())?;
        let mut parts = Vec::new();
        let is_fixed = then
            .iter()
            .chain(otherwise)
            .all(|it| matches!(it, Part::One(_)));
        if is_fixed && then.len() == otherwise.len() {
            for (a, b) in
                (then.iter().filter_map(Part::item)).zip(otherwise.iter().filter_map(Part::item))
            {
                parts.push(Part::One(self.choose(condition, a, b)?));
            }
            return Value::list(parts);
        }
        let opposite = self.with_number(Op::Equal, condition, 0.0);
        for (side, is_chosen) in [(then, condition), (otherwise, opposite)] {
            for part in side {
                let (Some(item), Role::Scenario) = (part.item(), self.role) else {
                    return Err("a conditional between these arrays is not supported".to_owned());
                };
                let counts = [is_chosen, self.part_length(part), self.graph.number(0.0)];
                parts.push(Part::Rows(self.graph.apply(Op::If, &counts), item.clone()));
            }
        }
        Value::list(parts)
    }

    /// `count` items, which `item` makes from their index. `count` is whole and not negative.
    pub fn repeated(
        &mut self,
        count: Id,
        mut item: impl FnMut(&mut Self, Id) -> Compiled<Value>,
    ) -> Compiled<Vec<Part>> {
        let Some(count) = self.known(count).filter(|&it| it <= MAX_WRITTEN_OUT) else {
            let row = self.graph.leaf(Term::Row);
            return Ok(vec![Part::Rows(
                count,
                self.for_each_row(|it| item(it, row))?,
            )]);
        };
        let one = |index: u32| {
            self.spend(1)?;
            let index = self.graph.number(index.into());
            item(self, index).map(Part::One)
        };
        (0..count as u32).map(one).collect()
    }

    /// There is only one `Term::Row`, so these can't nest.
    fn for_each_row(&mut self, item: impl FnOnce(&mut Self) -> Compiled<Value>) -> Compiled<Value> {
        if self.loops > 0 {
            return Err(format!(
                "arrays whose lengths are swept or above {MAX_WRITTEN_OUT} are not supported inside each other"
            ));
        }
        self.loops += 1;
        let item = item(self);
        self.loops -= 1;
        item
    }

    /// As in Python.
    pub(super) fn range(&mut self, arguments: &[Id]) -> Compiled<Value> {
        let [zero, one] = [0.0, 1.0].map(|it| self.graph.number(it));
        let (start, end, step) = match *arguments {
            [end] => (zero, end, one),
            [start, end] => (start, end, one),
            [start, end, step] => (start, end, step),
            _ => return Err("range takes 1 to 3 arguments".to_owned()),
        };
        if self.known(step) == Some(0.0) {
            return Err("the step of a range must not be 0".to_owned());
        }
        let at = |compiler: &mut Self, index| {
            let distance = compiler.graph.apply(Op::Multiply, &[index, step]);
            compiler.after(start, distance)
        };
        let width = self.graph.apply(Op::Subtract, &[end, start]);
        let steps = self.graph.apply(Op::Divide, &[width, step]);
        let most = self.graph.apply(Op::Ceil, &[steps]);
        // The division may have rounded up, and so let in the end itself.
        let last = self.with_number(Op::Subtract, most, 1.0);
        let last = at(self, last);
        let beyond = self.graph.apply(Op::Subtract, &[last, end]);
        let beyond = self.graph.apply(Op::Multiply, &[beyond, step]);
        let excess = self.with_number(Op::AtLeast, beyond, 0.0);
        let count = self.graph.apply(Op::Subtract, &[most, excess]);
        let count = self.with_number(Op::Max, count, 0.0);
        Value::list(self.repeated(count, |it, index| Ok(Value::real(at(it, index))))?)
    }

    pub(super) fn map(
        &mut self,
        parts: &[Part],
        callback: impl Fn(&mut Self, [Value; 2]) -> Compiled<Value>,
    ) -> Compiled<Value> {
        let mut mapped = Vec::new();
        for (part, offset) in parts.iter().zip(self.offsets(parts)?) {
            let for_each = |compiler: &mut Self, item: &Value| {
                let row = compiler.graph.leaf(Term::Row);
                let index = Value::real(compiler.after(offset, row));
                compiler.for_each_row(|it| callback(it, [item.clone(), index]))
            };
            mapped.push(match part {
                Part::One(item) => Part::One(callback(self, [item.clone(), Value::real(offset)])?),
                Part::Rows(count, item) => Part::Rows(*count, for_each(self, item)?),
                Part::Moving(place, item) => Part::Moving(*place, for_each(self, item)?),
                Part::Tokens(_) => {
                    return Err("`.map` over a place is not supported; use reduce".to_owned());
                }
            });
        }
        Value::list(mapped)
    }

    pub(super) fn reduce(
        &mut self,
        parts: &[Part],
        callback: &Function,
        initial: Value,
    ) -> Compiled<Value> {
        let mut total = initial;
        for (part, offset) in parts.iter().zip(self.offsets(parts)?) {
            total = match part {
                Part::One(item) => {
                    self.call(callback, &[total, item.clone(), Value::real(offset)])?
                }
                Part::Tokens(place) => self.fold(*place, offset, callback, &total)?,
                _ => return only_mapped(part, "`.reduce`"),
            };
        }
        Ok(total)
    }

    fn fold(
        &mut self,
        place: usize,
        offset: Id,
        callback: &Function,
        initial: &Value,
    ) -> Compiled<Value> {
        let &Value::Scalar(kind, first) = initial else {
            return initial.is_not("a number or a boolean as the initial value of reduce");
        };
        if self.loops == MAX_LOOPS {
            return Err(format!("reduce nests deeper than the limit of {MAX_LOOPS}"));
        }
        let fold = self.graph.begin_fold(place);
        let position = self.graph.leaf(Term::Position(fold));
        let arguments = [
            Value::Scalar(kind, self.graph.leaf(Term::Accumulator(fold))),
            self.token(place, |graph, attribute| {
                graph.leaf(Term::Token { fold, attribute })
            })?,
            Value::real(self.after(offset, position)),
        ];
        self.loops += 1;
        let next = self.call(callback, &arguments);
        self.loops -= 1;
        match next? {
            Value::Scalar(other, next) if other == kind && kind != Type::Distribution => Ok(
                Value::Scalar(kind, self.graph.add(Term::Fold(fold), &[first, next])),
            ),
            next => next.is_not(&format!("{} like the initial value of reduce", kind.noun())),
        }
    }

    /// The program draws anew for each row, which is wrong for a draw that the rows should share.
    pub fn check_rows(&self, values: &[Id]) -> Compiled<()> {
        match values
            .iter()
            .any(|&it| self.graph.uses(it).has(Uses::DRAWS))
        {
            true => Err(format!(
                "Math.random is not supported in an array whose length is swept or above {MAX_WRITTEN_OUT}"
            )),
            false => Ok(()),
        }
    }
}
