//! Turns syntax into values: names, operators and choices.

use std::collections::HashMap;
use std::rc::Rc;

use indexmap::IndexSet;

use super::syntax::{Access, Form, Function, Pattern, Statement, Suffix};
use super::{Compiled, Fields, Name, Part, Syntax, Type, Value};
use crate::model::{Graph, Id, Op, Term, unknown};

/// The work of compiling a whole model, with each callback counted as often as it is written out.
const MAX_STEPS: usize = 2_000_000;
const MAX_NODES: usize = 200_000;

/// What the code at hand is for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Role {
    #[default]
    Scenario,
    Dynamics,
    Rate,
    Kernel,
    Metric,
}

#[derive(Default)]
pub struct Compiler {
    pub graph: Graph,
    pub role: Role,
    /// The line of the code that has been reached.
    pub line: usize,
    /// By place.
    pub attributes: Vec<Rc<[(Name, Type)]>>,
    /// A string's value is its index.
    pub strings: IndexSet<Rc<str>>,
    /// Whether some code went through all of `strings`, and so is wrong if more came later.
    pub has_listed_strings: bool,
    /// By parameter: its value, unless it is swept.
    pub settings: Vec<Option<f64>>,
    /// How many loops over tokens or rows are open.
    pub(super) loops: usize,
    /// By node, as far as it has been asked for: its value if that is the same in every trial.
    known: Vec<Option<f64>>,
    /// The last value of a name hides the others.
    scope: HashMap<Name, Vec<Value>>,
    bound: Vec<Name>,
    steps: usize,
}

impl Compiler {
    pub fn spend(&mut self, steps: usize) -> Compiled<()> {
        self.steps += steps;
        let limit = match (self.steps > MAX_STEPS, self.graph.size() > MAX_NODES) {
            (true, _) => format!("{MAX_STEPS} steps"),
            (_, true) => format!("{MAX_NODES} operations"),
            _ => return Ok(()),
        };
        Err(format!(
            "the model's code expands past the limit of {limit}"
        ))
    }

    pub fn known(&mut self, id: Id) -> Option<f64> {
        for next in self.known.len()..=id {
            let node = self.graph[next];
            self.known.push(match node.term {
                Term::Parameter(index) => self.settings[index],
                Term::Apply(op) => match node.padded.map(|it| self.known[it]) {
                    [Some(a), Some(b), Some(c)] => Some(op.double(a, b, c)),
                    _ => None,
                },
                _ => self.graph.as_number(next),
            });
        }
        self.known[id]
    }

    /// Only a scenario relies on the parameters' values, so that one shader serves them all.
    pub(super) fn constant(&mut self, id: Id) -> Option<f64> {
        match self.role {
            Role::Scenario => self.known(id),
            _ => self.graph.as_number(id),
        }
    }

    /// `op` over a node and a number.
    pub fn with_number(&mut self, op: Op, id: Id, number: f64) -> Id {
        let number = self.graph.number(number);
        self.graph.apply(op, &[id, number])
    }

    pub fn text(&mut self, text: Rc<str>) -> Value {
        let index = self.strings.insert_full(text).0;
        Value::Scalar(Type::Text, self.graph.number(index as f64))
    }

    /// A token of `place`, whose attributes `read` gives by their index.
    pub fn token(
        &mut self,
        place: usize,
        read: impl Fn(&mut Graph, usize) -> Id,
    ) -> Compiled<Value> {
        self.spend(self.attributes[place].len())?;
        let attributes = self.attributes[place].iter().enumerate();
        let field = |(index, (name, kind)): (usize, &(Name, Type))| {
            (name.clone(), Value::of(*kind, read(&mut self.graph, index)))
        };
        Value::record("attribute", attributes.map(field).collect())
    }

    pub fn bind(&mut self, name: Name, value: Value) {
        self.scope.entry(name.clone()).or_default().push(value);
        self.bound.push(name);
    }

    /// What `compile` binds is gone afterwards.
    pub fn scoped<T>(&mut self, compile: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.bound.len();
        let result = compile(self);
        self.keep_bindings(outer);
        result
    }

    pub fn unbind_all(&mut self) {
        self.keep_bindings(0);
    }

    /// Undoes all but the first `count` calls of `bind`.
    fn keep_bindings(&mut self, count: usize) {
        for name in self.bound.drain(count..) {
            self.scope.get_mut(&name).and_then(Vec::pop);
        }
    }

    pub(super) fn lookup(&self, name: &str) -> Option<&Value> {
        self.scope.get(name)?.last()
    }

    fn destructure(&mut self, pattern: &Pattern, value: &Value) -> Compiled<()> {
        match pattern {
            Pattern::Name(name) => self.bind(name.clone(), value.clone()),
            Pattern::Record(fields) => {
                self.spend(fields.len())?;
                for (field, name) in fields {
                    let value = self.field(value, field)?;
                    self.bind(name.clone(), value);
                }
            }
            Pattern::Array(names) => {
                self.spend(names.len())?;
                for (index, name) in names.iter().enumerate() {
                    let Some(name) = name else { continue };
                    let index = self.graph.number(index as f64);
                    let item = self.item(value.as_parts()?, index)?;
                    self.bind(name.clone(), item);
                }
            }
        }
        Ok(())
    }

    pub fn call(&mut self, function: &Function, arguments: &[Value]) -> Compiled<Value> {
        if function.parameters.len() > arguments.len() {
            return Err(format!(
                "this function gets only {} arguments",
                arguments.len()
            ));
        }
        self.scoped(|compiler| {
            for (pattern, argument) in function.parameters.iter().zip(arguments) {
                compiler.destructure(pattern, argument)?;
            }
            compiler.value(&function.body)
        })
    }

    pub fn value(&mut self, syntax: &Syntax) -> Compiled<Value> {
        self.line = syntax.line;
        self.spend(1)?;
        match &syntax.form {
            Form::Number(number) => Ok(Value::real(self.graph.number(*number))),
            Form::Boolean(truth) => Ok(Value::boolean(self.graph.number((*truth).into()))),
            Form::Text(text) => Ok(self.text(text.clone())),
            Form::Name(name) => self.named(name),
            Form::Array(items) => {
                let items = items.iter().map(|it| self.value(it).map(Part::One));
                Value::list(items.collect::<Compiled<_>>()?)
            }
            Form::Record(entries) => {
                let fields = entries
                    .iter()
                    .map(|(key, it)| Ok((key.clone(), self.value(it)?)));
                Value::record("field", fields.collect::<Compiled<_>>()?)
            }
            Form::Prefix(sign, operand) => self.prefix(sign, operand),
            Form::Infix(first, rest) => (rest.iter())
                .try_fold(self.value(first)?, |left, (sign, right)| {
                    self.infix(&left, sign, right)
                }),
            Form::Suffixed(first, suffixes) => self.suffixed(first, suffixes),
            Form::Block(statements, last) => self.scoped(|it| it.block(statements, last)),
            Form::Function(_) => Err("a function is not supported as this argument".to_owned()),
        }
    }

    pub(super) fn number(&mut self, syntax: &Syntax) -> Compiled<Id> {
        self.value(syntax)?.as_number()
    }

    fn named(&mut self, name: &str) -> Compiled<Value> {
        match (self.lookup(name), name) {
            (Some(value), _) => Ok(value.clone()),
            (_, "Infinity") => Ok(Value::real(self.graph.number(f64::INFINITY))),
            (_, "NaN") => Ok(Value::real(self.graph.number(f64::NAN))),
            _ => Err(unknown("name", name, self.bound.iter().map(|it| &**it))),
        }
    }

    fn prefix(&mut self, sign: &str, operand: &Syntax) -> Compiled<Value> {
        let operand = self.value(operand)?;
        Ok(match sign {
            "!" => Value::boolean(self.with_number(Op::Equal, operand.as_boolean()?, 0.0)),
            "-" => Value::real(self.graph.apply(Op::Negate, &[operand.as_number()?])),
            _ => Value::real(operand.as_number()?),
        })
    }

    fn infix(&mut self, left: &Value, sign: &str, right: &Syntax) -> Compiled<Value> {
        let (op, kind) = match sign {
            "&&" => return self.logical(false, left, right),
            "||" => return self.logical(true, left, right),
            "==" | "===" => return self.equality(Op::Equal, left, right),
            "!=" | "!==" => return self.equality(Op::Unequal, left, right),
            "<" => (Op::Less, Type::Boolean),
            "<=" => (Op::AtMost, Type::Boolean),
            ">" => (Op::Greater, Type::Boolean),
            ">=" => (Op::AtLeast, Type::Boolean),
            "+" => (Op::Add, Type::Real),
            "-" => (Op::Subtract, Type::Real),
            "*" => (Op::Multiply, Type::Real),
            "/" => (Op::Divide, Type::Real),
            "%" => (Op::Remainder, Type::Real),
            _ => (Op::Pow, Type::Real),
        };
        let operands = [left.as_number()?, self.number(right)?];
        Ok(Value::Scalar(kind, self.graph.apply(op, &operands)))
    }

    /// `decisive` is the value of `left` that settles it. `right` may then be NaN, from a bad index.
    fn logical(&mut self, decisive: bool, left: &Value, right: &Syntax) -> Compiled<Value> {
        let first = left.as_boolean()?;
        if self.constant(first) == Some(decisive.into()) {
            return Ok(left.clone());
        }
        let second = self.value(right)?.as_boolean()?;
        let [then, otherwise] = if decisive {
            [first, second]
        } else {
            [second, first]
        };
        Ok(Value::boolean(
            self.graph.apply(Op::If, &[first, then, otherwise]),
        ))
    }

    fn equality(&mut self, op: Op, left: &Value, right: &Syntax) -> Compiled<Value> {
        let right = self.value(right)?;
        let operands = match (left, &right) {
            (Value::Scalar(Type::Uuid, _), Value::Scalar(Type::Text, _))
            | (Value::Scalar(Type::Text, _), Value::Scalar(Type::Uuid, _)) => {
                [self.uuid(left)?, self.uuid(&right)?]
            }
            (&Value::Scalar(kind, a), &Value::Scalar(other, b))
                if kind == other && kind != Type::Distribution =>
            {
                [a, b]
            }
            _ => {
                return Err(format!(
                    "can't compare {} with {}",
                    left.noun(),
                    right.noun()
                ));
            }
        };
        Ok(Value::boolean(self.graph.apply(op, &operands)))
    }

    fn suffixed(&mut self, first: &Syntax, suffixes: &[Suffix]) -> Compiled<Value> {
        let (mut value, suffixes) = match (&first.form, suffixes) {
            (Form::Name(name), [suffix, rest @ ..]) if self.lookup(name).is_none() => {
                match self.global(name, &suffix.access)? {
                    Some(value) => (value, rest),
                    None => (self.value(first)?, suffixes),
                }
            }
            _ => (self.value(first)?, suffixes),
        };
        for Suffix { line, access } in suffixes {
            self.line = *line;
            self.spend(1)?;
            value = match access {
                Access::Field(name)
                | Access::Index(Syntax {
                    form: Form::Text(name),
                    ..
                }) => self.field(&value, name)?,
                Access::Index(_) if matches!(value, Value::Record { .. }) => {
                    return Err("a computed key (`[...]`) is not supported".to_owned());
                }
                Access::Index(index) => {
                    let index = self.number(index)?;
                    self.item(value.as_parts()?, index)?
                }
                Access::Call(Some(name), arguments) => self.method(&value, name, arguments)?,
                Access::Call(None, _) => return value.is_not("a function"),
            };
        }
        Ok(value)
    }

    fn field(&mut self, value: &Value, name: &str) -> Compiled<Value> {
        match (value, name) {
            (Value::List { parts, .. }, "length") => Ok(Value::real(self.length(parts)?)),
            (&Value::Scalar(Type::Text, id), "length") => Ok(Value::real(self.text_length(id)?)),
            _ => value.field(name),
        }
    }

    /// A branch that can never be taken is not compiled, so it may hold an index that is out of range.
    fn block(&mut self, statements: &[Statement], last: &Syntax) -> Compiled<Value> {
        let (mut cases, mut last) = (Vec::new(), last);
        for statement in statements {
            match statement {
                Statement::Const(pattern, syntax) => {
                    let value = self.value(syntax)?;
                    self.destructure(pattern, &value)?;
                }
                Statement::Return(condition, result) => {
                    let id = self.value(condition)?.as_boolean()?;
                    match self.constant(id) {
                        None => cases.push((condition.line, id, self.value(result)?)),
                        Some(0.0) => {}
                        Some(_) => {
                            last = result;
                            break;
                        }
                    }
                }
            }
        }
        let last = self.value(last)?;
        (cases.iter().rev()).try_fold(last, |otherwise, (line, condition, then)| {
            self.line = *line;
            self.choose(*condition, then, &otherwise)
        })
    }

    pub(super) fn choose(
        &mut self,
        condition: Id,
        then: &Value,
        otherwise: &Value,
    ) -> Compiled<Value> {
        self.spend(1)?;
        let mismatch = || {
            format!(
                "can't choose between {} and {}",
                then.noun(),
                otherwise.noun()
            )
        };
        match (then, otherwise) {
            (&Value::Scalar(kind, a), &Value::Scalar(other, b)) => {
                let kind = match (kind, other) {
                    _ if kind == other => kind,
                    (Type::Real, Type::Distribution) | (Type::Distribution, Type::Real) => {
                        Type::Distribution
                    }
                    (Type::Text, Type::Uuid) | (Type::Uuid, Type::Text) => {
                        let ids = [condition, self.uuid(then)?, self.uuid(otherwise)?];
                        return Ok(Value::Scalar(Type::Uuid, self.graph.apply(Op::If, &ids)));
                    }
                    _ => return Err(mismatch()),
                };
                Ok(Value::Scalar(
                    kind,
                    self.graph.apply(Op::If, &[condition, a, b]),
                ))
            }
            _ if then.noun() != otherwise.noun() => Err(mismatch()),
            _ if !self.can_choose_records() => Err(
                "a conditional between records or arrays is not supported; choose each attribute"
                    .to_owned(),
            ),
            (Value::List { parts, .. }, _) => {
                self.choose_list(condition, parts, otherwise.as_parts()?)
            }
            _ => self.choose_record(condition, then.as_fields()?, otherwise.as_fields()?),
        }
    }

    pub(super) fn can_choose_records(&self) -> bool {
        matches!(self.role, Role::Scenario | Role::Metric)
    }

    /// In a scenario, a place or an attribute that one side leaves out is empty or zero there.
    fn choose_record(
        &mut self,
        condition: Id,
        then: &Fields,
        otherwise: &Fields,
    ) -> Compiled<Value> {
        let mut fields = Fields::new();
        for (name, either) in then.iter().chain(otherwise) {
            let sides = [then.get(name), otherwise.get(name)];
            if fields.contains_key(name)
                || sides.iter().any(Option::is_none) && self.role != Role::Scenario
            {
                continue;
            }
            let mut side = |it: Option<&Value>| {
                it.map_or_else(|| self.filled(either, 0.0), |it| Ok(it.clone()))
            };
            let [a, b] = [side(sides[0])?, side(sides[1])?];
            fields.insert(name.clone(), self.choose(condition, &a, &b)?);
        }
        Value::record("field", fields)
    }

    /// A value of the same shape in which every scalar is `number`, and every array is empty.
    pub(super) fn filled(&mut self, like: &Value, number: f64) -> Compiled<Value> {
        self.spend(1)?;
        match like {
            Value::Scalar(kind, _) => Ok(Value::Scalar(*kind, self.graph.number(number))),
            Value::List { .. } => Value::list(Vec::new()),
            Value::Record { noun, fields, .. } => {
                let fields = fields
                    .iter()
                    .map(|(name, it)| Ok((name.clone(), self.filled(it, number)?)));
                Value::record(noun, fields.collect::<Compiled<_>>()?)
            }
        }
    }
}
