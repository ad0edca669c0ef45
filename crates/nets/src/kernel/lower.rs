//! From a model to its program.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;

use super::program::{
    Aggregate, Chance, Code, FRACTION_BITS, Guard, Input, Made, Metric, Operand, Pick, Program,
    Reading, Rule, Step, Store,
};
use super::registers;
use crate::model::{Graph, Id, MAX_TOKENS, Model, Op, Term, Transition, Uses};
use scopestats_compute::histogram::WINDOW_BINS;

/// `graph` is the model's, with `rates` and `metrics` added.
pub fn lower(
    model: &Model,
    graph: Graph,
    rates: &[Id],
    metrics: &[Id],
    is_whole_parameter: impl Fn(usize) -> bool,
) -> Program {
    let (needed, kept) = needed(model, &graph, [rates, metrics].concat());
    let is_whole = whole_nodes(model, &graph, is_whole_parameter);
    let is_variable = |id: &&Id| matches!(graph[**id].term, Term::Fired(_) | Term::OverTime(_));
    let stored = (0..kept.len()).filter(|&place| !kept[place].is_empty());
    let mut lowering = Lowering {
        model,
        variables: needed.iter().filter(is_variable).copied().collect(),
        stored: stored.collect(),
        graph,
        kept,
        inputs: IndexSet::new(),
        picks: Vec::new(),
    };
    let rules = rates.iter().enumerate();
    let rules: Vec<_> = rules.map(|(it, &rate)| lowering.rule(it, rate)).collect();
    let metrics = metrics.iter().map(|&it| lowering.metric(it, is_whole[it]));
    let metrics = metrics.collect();
    let stores = (0..lowering.stored.len()).map(|it| lowering.store(it));
    let stores = stores.collect();
    let (variables, aggregates) = lowering.variables();
    let outputs = model.transitions.iter().flat_map(|it| &it.outputs);
    let receivers: IndexSet<_> = outputs.map(|&(place, _)| place).collect();
    let mut program = Program {
        places: model.places.len(),
        receivers: receivers.into_iter().collect(),
        inputs: lowering.inputs,
        draws: (rules.len() + lowering.graph.draws()) as u32,
        rules,
        metrics,
        stores,
        variables,
        aggregates,
        is_plain: false,
        graph: lowering.graph,
    };
    program.is_plain = program.graph.draws() == 0
        && !(program.rules.iter()).any(|it| matches!(it.chance, Chance::Predicate(_)))
        && (program.codes().flat_map(|it| &it.steps))
            .all(|it| matches!(it, Step::Count(_) | Step::Apply(..)));
    program
}

/// The nodes that `roots` depend on in any frame, and by place the attributes that those read.
fn needed(model: &Model, graph: &Graph, mut waiting: Vec<Id>) -> (BTreeSet<Id>, Vec<Vec<usize>>) {
    let mut made = vec![Vec::new(); model.places.len()];
    for (place, values) in model.transitions.iter().flat_map(|it| &it.tokens.made) {
        made[*place].push(values);
    }
    let (mut found, mut kept) = (BTreeSet::new(), vec![BTreeSet::new(); made.len()]);
    while let Some(id) = waiting.pop() {
        if !found.insert(id) {
            continue;
        }
        waiting.extend(graph[id].arguments());
        if let Some((place, attribute)) = graph.attribute_read_by(id)
            && kept[place].insert(attribute)
        {
            waiting.extend(model.attribute(place, attribute).derivative);
            waiting.extend(made[place].iter().map(|values| values[attribute]));
        }
    }
    (found, kept.into_iter().map(Vec::from_iter).collect())
}

/// By node: whether its form shows that every value is a whole number.
fn whole_nodes(model: &Model, graph: &Graph, parameter: impl Fn(usize) -> bool) -> Vec<bool> {
    let mut is_whole = vec![false; graph.size()];
    for id in 0..graph.size() {
        let [a, b, c] = graph[id].padded.map(|it| is_whole[it]);
        is_whole[id] = match (graph[id].term, graph.attribute_read_by(id)) {
            (_, Some((place, attribute))) => model.attribute(place, attribute).is_whole,
            (Term::Number(bits), _) => f64::from_bits(bits).fract() == 0.0,
            (Term::Parameter(index), _) => parameter(index),
            (Term::Apply(op), _) => op.is_whole([a, b, c]),
            (Term::Fold(_) | Term::OverTime(_), _) => a && b,
            (Term::Draw(_) | Term::Unique(_), _) => false,
            // An accumulator is whole if its fold turns out to be, and only the fold is asked about.
            _ => true,
        };
    }
    is_whole
}

struct Lowering<'a> {
    model: &'a Model,
    graph: Graph,
    /// By place: the attributes that its store keeps.
    kept: Vec<Vec<usize>>,
    /// By store: its place.
    stored: IndexSet<usize>,
    /// By variable: its node.
    variables: IndexSet<Id>,
    inputs: IndexSet<Input>,
    /// For the code at hand, by the model's number for a pick: the program's.
    picks: Vec<usize>,
}

/// A code in the making.
#[derive(Default)]
struct Listing {
    steps: Vec<Step>,
    /// By the fold that they lie in: the nodes that have yet to become steps.
    waiting: HashMap<Option<usize>, Vec<Id>>,
    operands: HashMap<Id, Operand>,
}

impl Lowering<'_> {
    fn input(&mut self, input: Input) -> usize {
        self.inputs.insert_full(input).0
    }

    fn times_dt(&mut self, id: Id) -> Id {
        let dt = self.graph.number(self.model.dt);
        self.graph.add(Term::Apply(Op::Multiply), &[id, dt])
    }

    fn guards(&mut self, transition: &Transition) -> Vec<Guard> {
        let mut guards = Vec::new();
        for &(place, weight) in transition.inputs.iter().chain(&transition.reads) {
            guards.push(Guard::AtLeast { place, weight });
        }
        for &(place, weight) in &transition.inhibitors {
            guards.push(Guard::Below { place, weight });
        }
        for &(place, given) in &transition.outputs {
            let taken = transition.inputs.iter().find(|(from, _)| *from == place);
            let gain = given.saturating_sub(taken.map_or(0, |&(_, weight)| weight));
            if gain > 0 && self.model.places[place].capacity.is_some() {
                let capacity = self.input(Input::Capacity(place));
                guards.push(Guard::Room {
                    place,
                    gain,
                    capacity,
                });
            }
        }
        guards
    }

    fn picks(&mut self, transition: &Transition, rate: Id) -> Vec<Pick> {
        let read = self.graph.needed([rate], |_| false).into_iter();
        let read = read.filter_map(|id| match self.graph[id].term {
            Term::Picked { pick, .. } => Some(pick),
            _ => None,
        });
        let (read, mut picks) = (BTreeSet::from_iter(read), Vec::new());
        self.picks.clear();
        for arc in &transition.tokens.arcs {
            let numbers = self.picks.len()..self.picks.len() + arc.weight as usize;
            let is_searched = read.range(numbers).next().is_some();
            for ordinal in 0..arc.weight {
                self.picks.push(picks.len());
                picks.extend(self.stored.get_index_of(&arc.place).map(|store| Pick {
                    store,
                    ordinal,
                    weight: arc.weight,
                    is_searched,
                    is_taken: arc.is_taken,
                }));
            }
        }
        picks
    }

    fn rule(&mut self, index: usize, rate: Id) -> Rule {
        let transition = &self.model.transitions[index];
        let (guards, picks) = (self.guards(transition), self.picks(transition, rate));
        let chance = if self.graph.is_steady(rate) {
            Chance::Steady(self.input(Input::Threshold(index)))
        } else if transition.is_predicate {
            Chance::Predicate(self.scalar(rate))
        } else {
            let hazard = self.times_dt(rate);
            Chance::Hazard(self.scalar(hazard))
        };
        let (mut made, mut values) = (Vec::new(), Vec::new());
        for (place, all) in &transition.tokens.made {
            let kept = &self.kept[*place];
            made.extend((self.stored.get_index_of(place)).map(|store| (store, kept.len())));
            values.extend(kept.iter().map(|&attribute| all[attribute]));
        }
        let kernel = self.code(&values, |operands| {
            let mut operands = operands.into_iter();
            let token = |&(store, attributes)| Made {
                store,
                attributes: operands.by_ref().take(attributes).collect(),
            };
            made.iter().map(token).collect()
        });
        let fired = self.graph.leaf(Term::Fired(index));
        Rule {
            guards,
            chance,
            takes: transition.inputs.clone(),
            gives: transition.outputs.clone(),
            picks,
            kernel,
            flag: self.variables.get_index_of(&fired),
        }
    }

    /// The place's capacity, if that is a number.
    fn fixed_capacity(&mut self, place: usize) -> Option<u32> {
        let formula = self.model.places[place].capacity.as_ref()?;
        let id = self.graph.intern(&formula.expression);
        Some(self.graph.as_number(id)?.round() as u32)
    }

    fn metric(&mut self, id: Id, is_whole: bool) -> Metric {
        let (reading, most) = match self.graph[id].term {
            Term::Place(it) => (Reading::Count(it), self.fixed_capacity(it)),
            _ => (Reading::Computed(self.scalar(id)), None),
        };
        let values = most.map_or(WINDOW_BINS, |most| most as usize + 1);
        Metric {
            reading,
            fraction_bits: if is_whole { 0 } else { FRACTION_BITS },
            slots: values.min(WINDOW_BINS).next_power_of_two(),
        }
    }

    fn store(&mut self, store: usize) -> Store {
        let place = self.stored[store];
        let attributes = self.kept[place].clone();
        let (mut moving, mut values) = (Vec::new(), Vec::new());
        for (index, &attribute) in attributes.iter().enumerate() {
            let derivative = self.model.attribute(place, attribute).derivative;
            if let Some(derivative) = derivative.filter(|&it| self.graph.as_number(it) != Some(0.0))
            {
                moving.push(index);
                values.push(self.times_dt(derivative));
            }
        }
        self.picks = vec![0];
        Store {
            place,
            most: self
                .fixed_capacity(place)
                .map_or(MAX_TOKENS, |it| it.min(MAX_TOKENS)),
            attributes,
            dynamics: self.code(&values, |it| moving.into_iter().zip(it).collect()),
        }
    }

    fn variables(&mut self) -> (Vec<f32>, Vec<Aggregate>) {
        let (mut initial, mut aggregates) = (vec![0.0; self.variables.len()], Vec::new());
        for (variable, id) in self.variables.clone().into_iter().enumerate() {
            if let Term::OverTime(op) = self.graph[id].term {
                initial[variable] = match op {
                    Op::Min => f32::INFINITY,
                    Op::Max => f32::NEG_INFINITY,
                    _ => 0.0,
                };
                let next = self.graph.apply(op, &[id, self.graph[id].padded[0]]);
                let code = self.scalar(next);
                aggregates.push(Aggregate { variable, code });
            }
        }
        (initial, aggregates)
    }

    fn scalar(&mut self, id: Id) -> Code {
        self.code(&[id], |operands| operands[0])
    }

    fn code<R>(&mut self, roots: &[Id], result: impl FnOnce(Vec<Operand>) -> R) -> Code<R> {
        let is_given = |id| self.graph.is_steady(id) || self.variables.contains(&id);
        let (mut listing, mut repeated) = (Listing::default(), Vec::new());
        for id in self.graph.needed(roots.iter().copied(), is_given) {
            if self.graph.is_steady(id) {
                let input = self.input(Input::Value(id));
                listing.operands.insert(id, Operand::Input(input));
                continue;
            }
            match self.graph.fold_around(id) {
                None if self.graph.uses(id).has(Uses::PICKS | Uses::ROW) => repeated.push(id),
                fold => listing.waiting.entry(fold).or_default().push(id),
            }
        }
        self.list(&mut listing, None, 0);
        let repeated_from = listing.steps.len();
        listing.waiting.insert(None, repeated);
        self.list(&mut listing, None, 0);
        let results: Vec<_> = roots.iter().map(|id| listing.operands[id]).collect();
        Code {
            registers: registers::assign(&listing.steps, repeated_from, &results),
            repeated_from,
            steps: listing.steps,
            result: result(results),
        }
    }

    /// Adds the steps that lie directly in the fold `around`, whose own step is at `start`.
    fn list(&self, listing: &mut Listing, around: Option<usize>, start: usize) {
        for id in listing.waiting.remove(&around).unwrap_or_default() {
            let (node, here) = (self.graph[id], listing.steps.len());
            let operand = |index: usize| listing.operands[&node.padded[index]];
            let (store, attribute) =
                self.graph
                    .attribute_read_by(id)
                    .map_or((0, 0), |(place, it)| {
                        let store = self.stored.get_index_of(&place).unwrap_or_default();
                        (store, self.kept[place].partition_point(|&kept| kept < it))
                    });
            let draw = |number| (self.model.transitions.len() + number) as u32;
            let step = match node.term {
                Term::Place(place) => Step::Count(place),
                Term::Apply(op) => Step::Apply(op, [0, 1, 2].map(operand)),
                Term::Frame => Step::Frame,
                Term::Row => Step::Row,
                Term::Fired(_) | Term::OverTime(_) => {
                    Step::Variable(self.variables.get_index_of(&id).unwrap_or_default())
                }
                Term::Picked { pick, .. } => Step::Picked {
                    store,
                    pick: self.picks[pick],
                    attribute,
                },
                Term::Draw(number) => Step::Draw(draw(number)),
                Term::Unique(number) => Step::Unique(draw(number)),
                Term::Position(_) => Step::Position(start),
                Term::Token { .. } => Step::Token {
                    store,
                    fold: start,
                    attribute,
                },
                Term::Lookup { .. } => Step::Lookup {
                    store,
                    position: operand(0),
                    attribute,
                },
                Term::Accumulator(_) => {
                    listing.operands.insert(id, Operand::Step(start));
                    continue;
                }
                Term::Fold(fold) => {
                    let (place, initial) = (self.graph.place_of(fold), operand(0));
                    listing.steps.push(Step::Frame);
                    self.list(listing, Some(fold), here);
                    listing.steps[here] = Step::Fold {
                        place,
                        initial,
                        end: listing.steps.len(),
                    };
                    Step::End {
                        fold: here,
                        next: listing.operands[&node.padded[1]],
                    }
                }
                Term::Number(_) | Term::Parameter(_) | Term::Node(_) => {
                    unreachable!("only the host works these out")
                }
            };
            listing.steps.push(step);
            listing.operands.insert(id, Operand::Step(here));
        }
    }
}
