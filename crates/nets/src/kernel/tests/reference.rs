//! One trial at a time, straight from the model. It shares only the draws with the kernel.

use crate::kernel::draws::{self, DRAWS};
use crate::model::{Formula, Id, Model, Op, Term, Transition};
use scopestats_compute::random;

type Token = Vec<f32>;

/// Gives `sample` each frame, metric and value. True if the trial deadlocked.
pub fn simulate(
    model: &Model,
    seed: u64,
    trial: u64,
    parameter: f64,
    mut sample: impl FnMut(u32, usize, f32),
) -> bool {
    let mut trial = Trial {
        model,
        key: random::key(seed, trial),
        parameter,
        frame: 0,
        places: Vec::new(),
        fired: vec![false; model.transitions.len()],
        over_time: vec![0.0; model.graph.size()],
    };
    trial.places = (0..model.places.len())
        .map(|it| trial.initial(it))
        .collect();
    let mut is_live = true;
    for frame in 0..model.last_frame + u32::from(model.samples_all) {
        trial.frame = frame;
        if frame > 0 && is_live {
            trial.flow();
            is_live = trial.take_turns() || frame == model.last_frame;
        }
        trial.aggregate();
        for (metric, formula) in model.metrics.values().enumerate() {
            if is_live || model.samples_all {
                sample(frame, metric, trial.value(node(formula), &Scope::default()));
            }
        }
    }
    !is_live
}

fn node(formula: &Formula) -> Id {
    match formula.expression.0[..] {
        [Term::Node(id)] => id,
        _ => unreachable!("random nets have only nodes"),
    }
}

#[derive(Clone, Default)]
struct Scope {
    picked: Vec<Token>,
    /// Each fold's number, position and accumulator.
    folds: Vec<(usize, usize, f32)>,
}

struct Trial<'a> {
    model: &'a Model,
    key: [u32; 2],
    parameter: f64,
    frame: u32,
    /// A plain count's tokens are empty.
    places: Vec<Vec<Token>>,
    fired: Vec<bool>,
    /// By node.
    over_time: Vec<f32>,
}

impl Trial<'_> {
    fn double(&self, id: Id, row: usize) -> f64 {
        let node = self.model.graph[id];
        match node.term {
            Term::Number(bits) => f64::from_bits(bits),
            Term::Row => row as f64,
            Term::Apply(op) => {
                let [a, b, c] = node.padded.map(|it| self.double(it, row));
                op.double(a, b, c)
            }
            _ => self.parameter,
        }
    }

    fn draw(&self, number: usize) -> f32 {
        let in_a_frame = self.model.transitions.len() + self.model.graph.draws();
        let counter = self.frame * in_a_frame as u32 + number as u32;
        draws::finish_draw(draws::begin_draw(self.key[0], counter), self.key[1])
    }

    fn value(&self, id: Id, scope: &Scope) -> f32 {
        let graph = &self.model.graph;
        let argument = |index: usize| self.value(graph[id].padded[index], scope);
        let turn = |fold| scope.folds.iter().find(|it| it.0 == fold).unwrap();
        match graph[id].term {
            _ if graph.is_steady(id) => self.double(id, 0) as f32,
            Term::Apply(Op::If) => argument(if argument(0) != 0.0 { 1 } else { 2 }),
            Term::Apply(op) if op.arity() == 1 => op.single(argument(0), 0.0, 0.0),
            Term::Apply(op) => op.single(argument(0), argument(1), 0.0),
            Term::Place(place) => self.places[place].len() as f32,
            Term::Frame => self.frame as f32,
            Term::Picked {
                pick, attribute, ..
            } => scope.picked[pick][attribute],
            Term::Fold(fold) => (0..self.places[graph.place_of(fold)].len()).fold(
                argument(0),
                |so_far, position| {
                    let mut scope = scope.clone();
                    scope.folds.push((fold, position, so_far));
                    self.value(graph[id].padded[1], &scope)
                },
            ),
            Term::Accumulator(fold) => turn(fold).2,
            Term::Position(fold) => turn(fold).1 as f32,
            Term::Token { fold, attribute } => {
                self.places[graph.place_of(fold)][turn(fold).1][attribute]
            }
            Term::Lookup { place, attribute } => {
                let (wanted, mut tokens) = (argument(0), (0..).zip(&self.places[place]));
                let found = tokens.find(|&(position, _)| position as f32 == wanted);
                found.map_or(f32::NAN, |(_, token)| token[attribute])
            }
            Term::Draw(number) => draws::uniform(self.draw(self.model.transitions.len() + number)),
            Term::Fired(transition) => self.fired[transition].into(),
            Term::OverTime(_) => self.over_time[id],
            term => unreachable!("random nets have no {term:?} here"),
        }
    }

    fn initial(&self, place: usize) -> Vec<Token> {
        let place = &self.model.places[place];
        let count = |formula| self.double(node(formula), 0) as usize;
        let Some(tokens) = &place.tokens else {
            return vec![Token::new(); count(&place.initial)];
        };
        let mut all = Vec::new();
        for rows in &tokens.initial {
            for row in 0..count(&rows.count) {
                all.push(
                    rows.values
                        .iter()
                        .map(|&it| self.double(it, row) as f32)
                        .collect(),
                );
            }
        }
        all
    }

    /// `dt` is a power of two, so it does not matter in which precision a product with it is taken.
    fn flow(&mut self) {
        let mut moved = self.places.clone();
        for (place, tokens) in moved.iter_mut().enumerate() {
            for token in tokens {
                let scope = Scope {
                    picked: vec![token.clone()],
                    folds: Vec::new(),
                };
                for (attribute, value) in token.iter_mut().enumerate() {
                    if let Some(derivative) = self.model.attribute(place, attribute).derivative {
                        *value += self.value(derivative, &scope) * self.model.dt as f32;
                    }
                }
            }
        }
        self.places = moved;
    }

    fn is_enabled(&self, it: &Transition, pending: &[Vec<Token>]) -> bool {
        let has = |&(place, weight): &(usize, u32)| self.places[place].len() >= weight as usize;
        let has_room = |&(place, given): &(usize, u32)| {
            let taken = (it.inputs.iter().find(|it| it.0 == place)).map_or(0, |it| it.1);
            let after = (self.places[place].len() + pending[place].len()) as u32 + given - taken;
            let fits = |most| f64::from(after) <= self.double(node(most), 0);
            given <= taken || self.model.places[place].capacity.as_ref().is_none_or(fits)
        };
        it.inputs.iter().chain(&it.reads).all(has)
            && !it.inhibitors.iter().any(has)
            && it.outputs.iter().all(has_room)
    }

    /// In order. Each has the place and the position of every pick.
    fn candidates(&self, transition: &Transition) -> Vec<Vec<(usize, usize)>> {
        let mut all = vec![Vec::<(usize, usize)>::new()];
        for arc in &transition.tokens.arcs {
            for ordinal in 0..arc.weight {
                let longer = |start: Vec<(usize, usize)>| {
                    let first = start
                        .last()
                        .filter(|_| ordinal > 0)
                        .map_or(0, |it| it.1 + 1);
                    (first..self.places[arc.place].len())
                        .map(move |it| [&start[..], &[(arc.place, it)]].concat())
                };
                all = all.into_iter().flat_map(longer).collect();
            }
        }
        all
    }

    fn accepts(&self, index: usize, scope: &Scope) -> bool {
        let (transition, dt) = (&self.model.transitions[index], self.model.dt);
        let rate = node(&transition.rate);
        if transition.is_predicate {
            self.value(rate, scope) != 0.0
        } else if self.model.graph.is_steady(rate) {
            self.draw(index) < -(-self.double(rate, 0) * dt).exp_m1() as f32 * DRAWS
        } else {
            self.draw(index) < draws::threshold(self.value(rate, scope) * dt as f32)
        }
    }

    /// True if some transition was enabled.
    fn take_turns(&mut self) -> bool {
        let (mut pending, mut is_live) = (vec![Vec::new(); self.places.len()], false);
        for (index, transition) in self.model.transitions.iter().enumerate() {
            self.fired[index] = false;
            if !self.is_enabled(transition, &pending) {
                continue;
            }
            is_live = true;
            let scope = |picks: &[(usize, usize)]| Scope {
                picked: picks
                    .iter()
                    .map(|&(place, at)| self.places[place][at].clone())
                    .collect(),
                folds: Vec::new(),
            };
            let mut candidates = self.candidates(transition).into_iter();
            let Some(picks) = candidates.find(|it| self.accepts(index, &scope(it))) else {
                continue;
            };
            for (place, values) in &transition.tokens.made {
                pending[*place].push(
                    values
                        .iter()
                        .map(|&it| self.value(it, &scope(&picks)))
                        .collect(),
                );
            }
            let is_plain = |(place, _): &&(usize, u32)| self.model.places[*place].tokens.is_none();
            for &(place, weight) in transition.outputs.iter().filter(is_plain) {
                pending[place].extend((0..weight).map(|_| Token::new()));
            }
            for &(place, weight) in transition.inputs.iter().filter(is_plain) {
                self.places[place].drain(..weight as usize);
            }
            for &(place, position) in picks.iter().rev() {
                if transition.inputs.iter().any(|it| it.0 == place) {
                    self.places[place].remove(position);
                }
            }
            self.fired[index] = true;
        }
        (self.places.iter_mut().zip(pending)).for_each(|(tokens, new)| tokens.extend(new));
        is_live
    }

    fn aggregate(&mut self) {
        for id in 0..self.over_time.len() {
            if let Term::OverTime(op) = self.model.graph[id].term {
                let now = self.value(self.model.graph[id].padded[0], &Scope::default());
                self.over_time[id] = match self.frame {
                    0 => now,
                    _ => op.single(self.over_time[id], now, 0.0),
                };
            }
        }
    }
}
