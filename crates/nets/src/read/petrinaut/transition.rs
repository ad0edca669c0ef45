//! A transition: its arcs, its rate or predicate, and its kernel.

use std::rc::Rc;

use super::{Node, Reader, Source, allowed};
use crate::model::{Arcs, Id, Op, Term, TokenArc, TokenRule, Transition, Uses, unknown};
use crate::read::code::{self, Compiled, Compiler, Fields, Part, Role, Type, Value};
use crate::read::{check_typed_weights, whole_weight};
use scopestats_model::error::Result;

/// An arc at a typed place, and the name by which code knows that place.
type NamedArc<'a> = (&'a str, TokenArc);

impl Reader<'_> {
    pub(super) fn transition(&mut self, &(instance, node): &(usize, &Node)) -> Result<Transition> {
        let net = self.net;
        let prefix = &net.instances[instance].name_prefix;
        let name = format!("{prefix}{}", node.text("name", "a transition")?);
        let (owner, arc_owner) = (
            format!("the transition {name:?}"),
            format!("an arc of {name:?}"),
        );
        let [mut inputs, mut outputs, mut reads, mut inhibitors]: [Arcs; 4] = Default::default();
        let (mut picked, mut given) = (Vec::new(), Vec::new());
        for key in ["inputArcs", "outputArcs"] {
            for arc in node.list(key, &owner)? {
                let (place, place_name) = net.endpoint(instance, arc, &arc_owner)?;
                let weight = whole_weight(arc.number("weight", &arc_owner)?, place_name)
                    .map_err(|problem| arc.error(format!("{owner}: {problem}")))?;
                let kind = arc.text_or("type", &arc_owner, "standard")?;
                let (arcs, typed) = match (key, &*kind) {
                    ("outputArcs", _) => (&mut outputs, Some(&mut given)),
                    (_, "standard") => (&mut inputs, Some(&mut picked)),
                    (_, "read") => (&mut reads, Some(&mut picked)),
                    (_, "inhibitor") => (&mut inhibitors, None),
                    _ => {
                        return Err(arc.error(format!("{arc_owner} has the unknown type {kind:?}")));
                    }
                };
                if arcs.iter().any(|&(earlier, _)| earlier == place) {
                    return Err(arc.error(format!(
                        "{owner} has two arcs of one kind at {place_name:?}"
                    )));
                }
                arcs.push((place, weight));
                if let Some(typed) = typed.filter(|_| !net.places[place].attributes.is_empty()) {
                    let is_taken = &*kind == "standard";
                    typed.push((
                        place_name,
                        TokenArc {
                            place,
                            weight,
                            is_taken,
                        },
                    ));
                    check_typed_weights(typed.iter().map(|(_, it)| it), &owner)
                        .map_err(|it| arc.error(it))?;
                }
            }
        }

        let source = |key, what| Source {
            node: node.get(key).unwrap_or(node),
            role: format!("the {what} of {name:?}"),
        };
        let is_stochastic = match &*node.text_or("lambdaType", &owner, "predicate")? {
            "stochastic" => true,
            "predicate" => false,
            other => {
                return Err(node.error(format!("{owner} has the unknown lambdaType {other:?}")));
            }
        };
        let lambda = source(
            "lambdaCode",
            if is_stochastic { "rate" } else { "predicate" },
        );
        let input = self.compile(&lambda, |compiler| input(compiler, &picked))?;
        let arguments = [input, self.arguments[instance].clone()];
        let is_blank = |key| {
            node.get(key)
                .map_or(Ok(true), |_| source(key, key).is_blank())
        };
        let (rate, is_predicate) = match is_blank("lambdaCode")? {
            true => (self.compiler.graph.number(1.0), true),
            false => self.rate(&lambda, is_stochastic, &arguments)?,
        };
        let made = match given.first() {
            None => Vec::new(),
            Some((place, _)) if is_blank("transitionKernelCode")? => {
                return Err(node.error(format!(
                    "{owner} has no kernel to make the tokens of {place:?}"
                )));
            }
            Some(_) => self.kernel(
                &source("transitionKernelCode", "kernel"),
                &given,
                &arguments,
            )?,
        };
        let arcs = picked.iter().map(|&(_, arc)| arc).collect();
        Ok(Transition {
            rate: lambda.formula(rate),
            name: Some(name),
            inputs,
            outputs,
            reads,
            inhibitors,
            is_predicate,
            tokens: TokenRule { arcs, made },
        })
    }

    /// Also says whether it is a predicate.
    fn rate(
        &mut self,
        source: &Source,
        is_stochastic: bool,
        arguments: &[Value],
    ) -> Result<(Id, bool)> {
        let function = source.parse(|it| code::function(it, "Lambda", ["input", "parameters"]))?;
        self.compile(source, |compiler| {
            compiler.role = Role::Rate;
            let (id, is_predicate) = match compiler.call(&function, arguments)? {
                Value::Scalar(Type::Boolean, id) => (id, true),
                // In Petrinaut a negative rate never fires.
                rate if is_stochastic => {
                    (compiler.with_number(Op::Max, rate.as_number()?, 0.0), false)
                }
                other => return other.is_not("a boolean"),
            };
            // Petrinaut draws anew for each candidate, but here they would share the draw.
            let has_candidates = !arguments[0].as_fields()?.is_empty();
            let uses = if has_candidates {
                Uses::RATE
            } else {
                Uses::RATE | Uses::DRAWS
            };
            Ok((allowed(compiler, id, uses)?, is_predicate))
        })
    }

    fn kernel(
        &mut self,
        source: &Source,
        given: &[NamedArc],
        arguments: &[Value],
    ) -> Result<Vec<(usize, Vec<Id>)>> {
        let function =
            source.parse(|it| code::function(it, "TransitionKernel", ["input", "parameters"]))?;
        self.compile(source, |compiler| {
            compiler.role = Role::Kernel;
            let (result, mut made) = (compiler.call(&function, arguments)?, Vec::new());
            for &(name, TokenArc { place, weight, .. }) in given {
                let tokens = result.as_fields()?.get(name);
                let tokens = tokens
                    .ok_or_else(|| format!("it returns no tokens for {name:?}"))?
                    .as_parts()?;
                if tokens.len() != weight as usize {
                    let count = tokens.len();
                    return Err(format!(
                        "it returns {count} tokens for {name:?}, whose arc has weight {weight}"
                    ));
                }
                for token in tokens.iter().filter_map(Part::item) {
                    let values = attribute_values(compiler, place, token, |compiler, kind| {
                        (kind == Type::Uuid).then(|| compiler.graph.unique())
                    });
                    made.push((
                        place,
                        values.map_err(|problem| format!("a token for {name:?}: {problem}"))?,
                    ));
                }
            }
            Ok(made)
        })
    }
}

/// What code sees as `input`.
fn input(compiler: &mut Compiler, arcs: &[NamedArc]) -> Compiled<Value> {
    let (mut places, mut picks) = (Fields::new(), 0..);
    for &(name, TokenArc { place, weight, .. }) in arcs {
        let token = |pick| {
            let token = compiler.token(place, |graph, attribute| {
                graph.leaf(Term::Picked {
                    place,
                    pick,
                    attribute,
                })
            });
            token.map(Part::One)
        };
        let tokens = picks.by_ref().take(weight as usize).map(token);
        places.insert(name.into(), Value::list(tokens.collect::<Compiled<_>>()?)?);
    }
    Value::record("typed input place", places)
}

/// What `place` stores for `token`. `default` may stand in for an attribute that is left out.
pub fn attribute_values(
    compiler: &mut Compiler,
    place: usize,
    token: &Value,
    default: impl Fn(&mut Compiler, Type) -> Option<Id>,
) -> Compiled<Vec<Id>> {
    let (attributes, fields) = (Rc::clone(&compiler.attributes[place]), token.as_fields()?);
    compiler.spend(attributes.len())?;
    // An extra field is harmless, unless it may be a missing one that is misspelt.
    let names = attributes.iter().map(|(name, _)| &**name);
    if names.clone().any(|name| !fields.contains_key(name))
        && let Some(extra) = fields
            .keys()
            .find(|key| names.clone().all(|name| name != &***key))
    {
        return Err(unknown("attribute", extra, names));
    }
    let value = |(name, kind): &(code::Name, Type)| match fields.get(name) {
        Some(value) => {
            (compiler.stored(*kind, value)).map_err(|problem| format!("{name:?}: {problem}"))
        }
        None => default(compiler, *kind).ok_or_else(|| format!("{name:?} is not set")),
    };
    attributes.iter().map(value).collect()
}
