//! The equations that move a place's tokens.

use super::net::FlatPlace;
use super::{Node, Reader, Source, allowed};
use crate::model::{Id, Op, Term, Uses, unknown};
use crate::read::Result;
use crate::read::code::{self, Compiled, Compiler, Fields, Part, Role, Type, Value};

impl Reader<'_> {
    /// By attribute, for the place whose number is `index`.
    pub(super) fn derivatives(
        &mut self,
        index: usize,
        place: &FlatPlace,
    ) -> Result<Vec<Option<Id>>> {
        let mut sums = vec![None; place.attributes.len()];
        for equation in &place.equations {
            let role = format!("the equation {:?}", equation.text("name", "an equation")?);
            let is_for_one_token = is_for_one_token(equation, &role)?;
            let node = equation.need("code", &role)?;
            let source = Source { node, role };
            let function =
                source.parse(|it| code::function(it, "Dynamics", ["tokens", "parameters"]))?;
            let parameters = self.arguments[place.instance].clone();
            self.compile(&source, |compiler| {
                compiler.role = Role::Dynamics;
                let token = compiler.token(index, |graph, attribute| {
                    graph.leaf(Term::Picked {
                        place: index,
                        pick: 0,
                        attribute,
                    })
                })?;
                let argument = match is_for_one_token {
                    false => Value::list(vec![Part::Moving(index, token)])?,
                    true if function.is_bare => Value::list(vec![Part::One(token)])?,
                    true => token,
                };
                let result = compiler.call(&function, &[argument, parameters])?;
                let changes = match result.as_parts() {
                    _ if is_for_one_token => &result,
                    Ok([Part::Moving(_, changes)]) => changes,
                    _ => return Err("dynamics must return tokens.map(...)".to_owned()),
                };
                add(compiler, place, changes.as_fields()?, &mut sums)
            })?;
        }
        Ok(sums)
    }
}

/// In the revisions that have an `arity`, an equation is given that many tokens and not the place.
fn is_for_one_token(equation: &Node, role: &str) -> Result<bool> {
    match equation.get("arity") {
        Some(arity) if equation.number("arity", role)? != 1.0 => {
            Err(arity.error(format!("{role}: an `arity` other than 1 is not supported")))
        }
        arity => Ok(arity.is_some()),
    }
}

fn add(
    compiler: &mut Compiler,
    place: &FlatPlace,
    changes: &Fields,
    sums: &mut [Option<Id>],
) -> Compiled<()> {
    for (name, change) in changes {
        let names = place.attributes.iter().map(|(name, _)| &**name);
        let attribute = (names.clone().position(|it| it == &**name))
            .ok_or_else(|| unknown("attribute", name, names))?;
        let change = allowed(compiler, change.as_number()?, Uses::DERIVATIVE)?;
        if place.attributes[attribute].1 == Type::Real {
            let sum = sums[attribute].map(|it| compiler.graph.apply(Op::Add, &[it, change]));
            sums[attribute] = sum.or(Some(change));
        } else if compiler.graph.as_number(change) != Some(0.0) {
            return Err(format!("{name:?} is not real, so it can't have dynamics"));
        }
    }
    Ok(())
}
