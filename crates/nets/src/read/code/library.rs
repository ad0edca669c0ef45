//! The functions and methods that code may call, and how a value is stored in an attribute.

use std::f64::consts;

use super::syntax::{Access, Form, Function, Suffix};
use super::{Compiled, Compiler, Role, Syntax, Type, Value};
use crate::model::{Graph, Id, Op};

const NIL_UUID: &str = "00000000-0000-0000-0000-000000000000";

fn exactly<'a, T, const N: usize>(name: &str, arguments: &'a [T]) -> Compiled<&'a [T; N]> {
    let (plural, given) = (if N == 1 { "" } else { "s" }, arguments.len());
    (arguments.try_into()).map_err(|_| format!("{name} takes {N} argument{plural}, not {given}"))
}

fn as_function(syntax: &Syntax) -> Compiled<&Function> {
    match &syntax.form {
        Form::Function(function) => Ok(function),
        _ => Err("a callback must be written in place, as in `(x) => ...`".to_owned()),
    }
}

/// The name in `Math.name`.
fn math_name(syntax: &Syntax) -> Option<&str> {
    let Form::Suffixed(first, suffixes) = &syntax.form else {
        return None;
    };
    match (&first.form, &suffixes[..]) {
        (
            Form::Name(object),
            [
                Suffix {
                    access: Access::Field(name),
                    ..
                },
            ],
        ) if &**object == "Math" => Some(name),
        _ => None,
    }
}

impl Compiler {
    /// `Math.PI`, `range(3)` and the like. `None` if `object` is no such name.
    pub(super) fn global(&mut self, object: &str, access: &Access) -> Compiled<Option<Value>> {
        let value = match (object, access) {
            ("Math" | "Number", Access::Field(name)) => {
                Value::real(self.graph.number(match (object, &**name) {
                    ("Math", "PI") => consts::PI,
                    ("Math", "E") => consts::E,
                    ("Number", "POSITIVE_INFINITY") => f64::INFINITY,
                    ("Number", "NEGATIVE_INFINITY") => f64::NEG_INFINITY,
                    ("Number", "NaN") => f64::NAN,
                    _ => return Err(format!("`{object}.{name}` is not supported as a value")),
                }))
            }
            ("range", Access::Call(None, arguments)) => {
                self.only_in(Role::Scenario, "range")?;
                let arguments = self.numbers(arguments)?;
                self.range(&arguments)?
            }
            (_, Access::Call(None, _)) => return Err(format!("`{object}(...)` is not supported")),
            (_, Access::Call(Some(name), arguments)) => match (object, &**name) {
                ("Math", _) => {
                    let arguments = self.numbers(arguments)?;
                    Value::real(self.math(name, &arguments)?)
                }
                ("Distribution", _) => self.distribution(name, arguments)?,
                ("Uuid", "generate") => {
                    self.only_in(Role::Kernel, "Uuid.generate")?;
                    exactly::<_, 0>(name, arguments)?;
                    Value::Scalar(Type::Uuid, self.graph.unique())
                }
                ("Uuid", "from") => {
                    let source = self.value(&exactly::<_, 1>(name, arguments)?[0])?;
                    Value::Scalar(Type::Uuid, self.uuid(&source)?)
                }
                ("Array", "from") => self.array_from(arguments)?,
                ("Uuid" | "Array" | "Number" | "Object" | "JSON" | "Date" | "console", _) => {
                    return Err(format!("`{object}.{name}` is not supported"));
                }
                _ => return Ok(None),
            },
            _ => return Ok(None),
        };
        Ok(Some(value))
    }

    fn only_in(&self, role: Role, what: &str) -> Compiled<()> {
        let place = if role == Role::Kernel {
            "kernel"
        } else {
            "scenario"
        };
        (self.role == role)
            .then_some(())
            .ok_or_else(|| format!("`{what}` is supported only in a {place}"))
    }

    fn numbers(&mut self, arguments: &[Syntax]) -> Compiled<Vec<Id>> {
        arguments.iter().map(|it| self.number(it)).collect()
    }

    fn math(&mut self, name: &str, arguments: &[Id]) -> Compiled<Id> {
        let graph = &mut self.graph;
        let mut join = |op, items: &[Id], of_none| {
            let joined = items
                .iter()
                .copied()
                .reduce(|a, b| graph.apply(op, &[a, b]));
            joined.unwrap_or_else(|| graph.number(of_none))
        };
        Ok(match name {
            "min" => join(Op::Min, arguments, f64::INFINITY),
            "max" => join(Op::Max, arguments, f64::NEG_INFINITY),
            "hypot" => {
                let squares = arguments
                    .iter()
                    .map(|&it| join(Op::Multiply, &[it, it], 0.0));
                let squares: Vec<_> = squares.collect();
                let sum = join(Op::Add, &squares, 0.0);
                graph.apply(Op::Sqrt, &[sum])
            }
            "sign" => {
                let &[number] = exactly(name, arguments)?;
                let size = graph.apply(Op::Abs, &[number]);
                let sides = [Op::Greater, Op::Less].map(|op| self.with_number(op, number, 0.0));
                let sign = self.graph.apply(Op::Subtract, &sides);
                // Zero and NaN stay as they are.
                let has_sign = self.with_number(Op::Greater, size, 0.0);
                self.graph.apply(Op::If, &[has_sign, sign, number])
            }
            "random" => {
                exactly::<_, 0>(name, arguments)?;
                graph.draw()
            }
            _ => match Op::named(name).filter(|&op| op != Op::If) {
                Some(op) if op.arity() == 1 => graph.apply(op, exactly::<_, 1>(name, arguments)?),
                Some(op) => graph.apply(op, exactly::<_, 2>(name, arguments)?),
                None => return Err(format!("`Math.{name}` is not supported")),
            },
        })
    }

    fn distribution(&mut self, name: &str, arguments: &[Syntax]) -> Compiled<Value> {
        self.only_in(Role::Kernel, "Distribution")?;
        let draw = match name {
            "Gaussian" => Graph::gaussian,
            "Uniform" => Graph::uniform,
            "Lognormal" => Graph::lognormal,
            _ => {
                let known = "there are Gaussian, Uniform and Lognormal";
                return Err(format!("`Distribution.{name}` is not supported; {known}"));
            }
        };
        let [first, second] = exactly(name, arguments)?;
        let (first, second) = (self.number(first)?, self.number(second)?);
        Ok(Value::Scalar(
            Type::Distribution,
            draw(&mut self.graph, first, second),
        ))
    }

    fn array_from(&mut self, arguments: &[Syntax]) -> Compiled<Value> {
        self.only_in(Role::Scenario, "Array.from")?;
        let ([source] | [source, _]) = arguments else {
            return Err("Array.from takes 1 or 2 arguments".to_owned());
        };
        let mut source = self.value(source)?;
        if let Value::Record { .. } = source {
            let length = self
                .graph
                .apply(Op::Trunc, &[source.field("length")?.as_number()?]);
            let length = self.with_number(Op::Max, length, 0.0);
            let undefined = Value::record("field", Default::default())?;
            source = Value::list(self.repeated(length, |_, _| Ok(undefined.clone()))?)?;
        }
        match arguments {
            [_, callback] => self.map(source.as_parts()?, |it, given| {
                it.call_back(callback, &given)
            }),
            _ => Ok(source),
        }
    }

    fn call_back(&mut self, callback: &Syntax, arguments: &[Value]) -> Compiled<Value> {
        match math_name(callback) {
            Some(name) => Ok(Value::real(self.math(name, &[arguments[0].as_number()?])?)),
            None => self.call(as_function(callback)?, arguments),
        }
    }

    pub(super) fn method(
        &mut self,
        value: &Value,
        name: &str,
        arguments: &[Syntax],
    ) -> Compiled<Value> {
        match (value, name) {
            (&Value::Scalar(Type::Distribution, id), "map") => {
                let [callback] = exactly(name, arguments)?;
                match self.call_back(callback, &[Value::real(id)])? {
                    Value::Scalar(Type::Real, id) => Ok(Value::Scalar(Type::Distribution, id)),
                    other => other.is_not("a number from the callback"),
                }
            }
            (Value::List { parts, .. }, "map") => {
                let [callback] = exactly(name, arguments)?;
                self.map(parts, |it, given| it.call_back(callback, &given))
            }
            (Value::List { parts, .. }, "reduce") => {
                let [callback, initial] = exactly(name, arguments)?;
                let initial = self.value(initial)?;
                self.reduce(parts, as_function(callback)?, initial)
            }
            (Value::List { parts, .. }, "concat") => {
                let mut joined = parts.to_vec();
                for argument in arguments {
                    joined.extend_from_slice(self.value(argument)?.as_parts()?);
                    self.spend(joined.len() / 16)?;
                }
                self.spend(joined.len())?;
                Value::list(joined)
            }
            (&Value::Scalar(Type::Text, whole), "startsWith" | "endsWith" | "includes") => {
                let part = self
                    .value(&exactly::<_, 1>(name, arguments)?[0])?
                    .as_text()?;
                let holds = |whole: &str, part: &str| match name {
                    "startsWith" => whole.starts_with(part),
                    "endsWith" => whole.ends_with(part),
                    _ => whole.contains(part),
                };
                let id = self.by_text(whole, &|compiler, whole| {
                    compiler.by_text(part, &|compiler, part| {
                        compiler.spend(whole.len() / 64)?;
                        Ok(compiler.graph.number(holds(whole, part).into()))
                    })
                });
                id.map(Value::boolean)
            }
            _ => Err(format!("`.{name}` is not supported on {}", value.noun())),
        }
    }

    pub(super) fn text_length(&mut self, text: Id) -> Compiled<Id> {
        self.by_text(text, &|it, text| {
            Ok(it.graph.number(text.encode_utf16().count() as f64))
        })
    }

    /// A function of a string, as a table over all of the model's strings.
    fn by_text(
        &mut self,
        text: Id,
        result: &dyn Fn(&mut Self, &str) -> Compiled<Id>,
    ) -> Compiled<Id> {
        let result_of = |compiler: &mut Self, index: usize| {
            let text = compiler.strings[index].clone();
            compiler.spend(1 + text.len() / 64)?;
            result(compiler, &text)
        };
        if let Some(index) = self.graph.as_number(text) {
            return result_of(self, index as usize);
        }
        self.has_listed_strings = true;
        let usual = result_of(self, 0)?;
        let mut table = usual;
        for index in 1..self.strings.len() {
            let result = result_of(self, index)?;
            if result != usual {
                let is_this = self.with_number(Op::Equal, text, index as f64);
                table = self.graph.apply(Op::If, &[is_this, result, table]);
            }
        }
        Ok(table)
    }

    /// Code can only compare uuids, so it is enough that different sources give different numbers.
    pub(super) fn uuid(&mut self, source: &Value) -> Compiled<Id> {
        match *source {
            Value::Scalar(Type::Uuid, id) => Ok(id),
            // Strings have the whole numbers.
            Value::Scalar(Type::Real, id) => Ok(self.with_number(Op::Add, id, 0.25)),
            Value::Scalar(Type::Text, id) => {
                let text = self
                    .graph
                    .as_number(id)
                    .map(|it| self.strings[it as usize].clone());
                match text.filter(|it| it.len() == NIL_UUID.len()) {
                    Some(text) if &*text == NIL_UUID => Ok(self.graph.number(0.0)),
                    Some(text) => self.text(text.to_lowercase().into()).as_text(),
                    None => Ok(id),
                }
            }
            _ => source.is_not("a uuid"),
        }
    }

    /// What an attribute of type `kind` holds when it is given `value`.
    pub fn stored(&mut self, kind: Type, value: &Value) -> Compiled<Id> {
        let number = match *value {
            Value::Scalar(Type::Distribution, id) => Ok(id),
            _ => value.as_number(),
        };
        match kind {
            Type::Real | Type::Distribution => number,
            Type::Integer => Ok(self.graph.apply(Op::Round, &[number?])),
            Type::Boolean => match *value {
                Value::Scalar(Type::Real, id) => Ok(self.with_number(Op::Unequal, id, 0.0)),
                _ => value.as_boolean(),
            },
            Type::Text => value.as_text(),
            Type::Uuid => self.uuid(value),
        }
    }
}
