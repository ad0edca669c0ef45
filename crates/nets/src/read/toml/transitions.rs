//! Transitions: their arcs, when they fire, and the tokens that they make.

use super::scope::Kind;
use super::{Reader, Value};
use crate::model::{
    Arcs, Expression, Formula, Id, Op, Term, TokenArc, TokenRule, Transition, Uses,
};
use crate::read::{Result, check_typed_weights, whole_weight};

impl Reader<'_> {
    /// Gives their tables.
    pub(super) fn name_transitions<'a>(
        &mut self,
        value: Option<&'a Value<'a>>,
    ) -> Result<&'a [Value<'a>]> {
        let (file, Some(value)) = (self.file, value) else {
            return Ok(&[]);
        };
        let list = (value.get_ref().as_array())
            .ok_or_else(|| file.error(value, "start each transition with [[transitions]]"))?;
        file.limit(value, list.len(), "transitions")?;
        for value in list.iter() {
            let name = value.get_ref().get("name").map(|it| file.text(it, "name"));
            self.scope
                .transitions
                .push(name.transpose()?.map(str::to_owned));
        }
        Ok(list)
    }

    pub(super) fn transition(&mut self, number: usize, value: &Value) -> Result<Transition> {
        let keys = [
            "name",
            "inputs",
            "outputs",
            "reads",
            "inhibitors",
            "rate",
            "when",
            "let",
        ];
        let [_, inputs, outputs, reads, inhibitors, rate, when, shared] =
            self.file.fields(value, "a transition", keys)?;
        let name = self.scope.transitions[number - 1].clone();
        let title = name
            .as_ref()
            .map_or(format!("transition {number}"), |it| format!("{it:?}"));
        let (inputs, reads) = (self.arcs(inputs, "inputs")?, self.arcs(reads, "reads")?);
        let picked = [self.typed(&inputs, true), self.typed(&reads, false)].concat();
        check_typed_weights(&picked, &title).map_err(|it| self.file.error(value, it))?;
        self.scope.picked = picked;

        let outer_names = self.scope.values.len();
        for (name, value) in self.file.entries(shared, "let")? {
            let id = self.node(
                value,
                format!("{name:?} in {title}"),
                Uses::RATE | Uses::KERNEL,
            )?;
            self.define(value, name, Term::Node(id), "a value of let")?;
        }
        let is_predicate = rate.is_none();
        let rate = (self.rate(rate, when, &title)?)
            .ok_or_else(|| self.file.error(value, format!("{title} has no rate")))?;
        let mut made = Vec::new();
        let outputs = self.outputs(outputs, &title, &mut made)?;
        self.scope.values.truncate(outer_names);
        let arcs = std::mem::take(&mut self.scope.picked);
        Ok(Transition {
            name,
            inputs,
            outputs,
            reads,
            inhibitors: self.arcs(inhibitors, "inhibitors")?,
            rate,
            is_predicate,
            tokens: TokenRule { arcs, made },
        })
    }

    fn weight(&self, name: &str, value: &Value) -> Result<u32> {
        let weight = self
            .file
            .number(value, &format!("the weight of {name:?}"))?;
        whole_weight(weight, name).map_err(|problem| self.file.error(value, problem))
    }

    fn arcs(&self, table: Option<&Value>, what: &str) -> Result<Arcs> {
        let arc = |(name, value)| Ok((self.place_number(value, name)?, self.weight(name, value)?));
        self.file
            .entries(table, what)?
            .into_iter()
            .map(arc)
            .collect()
    }

    fn typed(&self, arcs: &[(usize, u32)], is_taken: bool) -> Vec<TokenArc> {
        let typed = arcs
            .iter()
            .filter(|&&(place, _)| !self.scope.places[place].is_empty());
        typed
            .map(|&(place, weight)| TokenArc {
                place,
                weight,
                is_taken,
            })
            .collect()
    }

    /// The rate where the condition holds, or whichever of the two there is.
    fn rate(
        &mut self,
        rate: Option<&Value>,
        when: Option<&Value>,
        title: &str,
    ) -> Result<Option<Formula>> {
        let rate = rate
            .map(|it| self.formula(it, format!("the rate of {title}"), Uses::RATE))
            .transpose()?;
        let Some(when) = when else { return Ok(rate) };
        let role = format!("the condition of {title}");
        let condition = Term::Node(self.node(when, role.clone(), Uses::RATE)?);
        Ok(Some(match rate {
            Some(mut rate) => {
                let otherwise = [Term::Number(0), Term::Apply(Op::If)];
                rate.expression.0 = [&[condition], &rate.expression.0[..], &otherwise].concat();
                rate
            }
            None => Formula {
                expression: Expression(vec![condition]),
                line: self.file.line(when),
                role,
            },
        }))
    }

    /// For a typed place an output may be a token or a list of them, in place of a weight.
    fn outputs(
        &mut self,
        table: Option<&Value>,
        title: &str,
        made: &mut Vec<(usize, Vec<Id>)>,
    ) -> Result<Arcs> {
        let (file, mut arcs) = (self.file, Arcs::new());
        for (name, value) in file.entries(table, "outputs")? {
            let place = self.place_number(value, name)?;
            let is_typed = !self.scope.places[place].is_empty();
            let tables = file.tables(value, "an output")?;
            let weight = match tables {
                Some(_) if !is_typed => {
                    return Err(file.error(
                        value,
                        format!("{name:?} has no type, so its output is a weight"),
                    ));
                }
                Some(tables) => {
                    whole_weight(tables.len() as f64, name).map_err(|it| file.error(value, it))?
                }
                None => self.weight(name, value)?,
            };
            arcs.push((place, weight));
            if !is_typed {
                continue;
            }
            check_typed_weights(&self.typed(&arcs, false), title)
                .map_err(|it| file.error(value, it))?;
            for ordinal in 0..weight as usize {
                let entries = file.entries(tables.map(|it| &it[ordinal]), "a token")?;
                let given = self.attribute_values(place, &entries, "new", Uses::KERNEL)?;
                let attributes = self.scope.places[place].clone();
                let values =
                    attributes
                        .iter()
                        .zip(given)
                        .map(|((name, &kind), given)| match given {
                            Some(_) => Ok(self.scope.stored(kind, given)),
                            None => (self.inherited(place, name, kind, ordinal, weight as usize))
                                .map_err(|problem| {
                                    file.error(value, format!("{title}: {problem}"))
                                }),
                        });
                made.push((place, values.collect::<Result<_>>()?));
            }
        }
        Ok(arcs)
    }

    /// An attribute that an output leaves out, for token `ordinal` of the `count` that go to `target`.
    fn inherited(
        &mut self,
        target: usize,
        name: &str,
        kind: Kind,
        ordinal: usize,
        count: usize,
    ) -> Result<Id, String> {
        let (scope, mut sources, mut first) = (&mut self.scope, Vec::new(), 0);
        let is_returned = scope
            .picked
            .iter()
            .any(|arc| arc.is_taken && arc.place == target);
        for &TokenArc {
            place,
            weight,
            is_taken,
        } in &scope.picked
        {
            let picks = first..first + weight as usize;
            first = picks.end;
            if let Some((attribute, _, &kind)) = scope.places[place].get_full(name)
                && is_taken
                && (place == target || !is_returned)
            {
                sources.extend(picks.map(|pick| {
                    (
                        Term::Picked {
                            place,
                            pick,
                            attribute,
                        },
                        kind,
                    )
                }));
            }
        }
        let (source, source_kind) = match sources[..] {
            [] => return Ok(scope.stored(kind, None)),
            [only] => only,
            _ if sources.len() == count => sources[ordinal],
            _ => {
                let target = scope.place_name(target);
                return Err(format!(
                    "several inputs have {name:?}, so the output to {target:?} must give it"
                ));
            }
        };
        let id = scope.graph.leaf(source);
        Ok(if source_kind == kind {
            id
        } else {
            scope.stored(kind, Some(id))
        })
    }
}
