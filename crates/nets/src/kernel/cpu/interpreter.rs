//! Works out a code for a block of trials. Each step is one loop over the block.

use std::mem;

use super::block::{Column, TrialBlock, mask};
use super::machine::Stepped;
use super::operations;
use crate::kernel::draws;
use crate::kernel::plan::{Plan, TrialError};
use crate::kernel::program::{Code, FIRST_UNIQUE, Operand, Step};
use crate::model::{MAX_TURNS, Op};
use scopestats_compute::cores;

/// Loops cover a multiple of this many lanes, which spares them a slow end.
const VECTOR: usize = 16;

/// Where a step's result is. What the block already has is not copied.
#[derive(Clone, Copy)]
enum Location {
    Register(usize),
    Variable(usize),
    Token { store: usize, column: usize },
}

pub struct Interpreter<'a> {
    plan: &'a Plan<'a>,
    /// A net of plain counts keeps the results that it has always had.
    uses_c_library: bool,
    /// By input: all trials have the same value. A loop then needs no column of it in the cache.
    is_shared: Vec<bool>,
    /// They are boxed so that `spare`, which a step writes, can take the place of one.
    #[expect(clippy::vec_box)]
    registers: Vec<Box<Column>>,
    spare: Option<Box<Column>>,
    /// By step.
    locations: Vec<Location>,
    /// By the step of a fold: the position that it has reached, and the highest count in the block.
    turns: Vec<(u32, u32)>,
    turns_in_pass: u32,
    /// An error once a fold has been left out for [`MAX_TURNS`].
    folds: Stepped,
}

impl<'a> Interpreter<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let inputs = plan.program.first_input()..plan.program.words();
        Self {
            plan,
            uses_c_library: plan.model.places.iter().all(|it| it.tokens.is_none()),
            is_shared: inputs.map(|word| !plan.varies(word)).collect(),
            registers: Vec::new(),
            spare: None,
            locations: Vec::new(),
            turns: Vec::new(),
            turns_in_pass: 0,
            folds: Ok(()),
        }
    }

    /// A pass steps a frame, or samples it. An error makes its results void, other errors included.
    #[inline(always)]
    pub fn end_pass(&mut self) -> Stepped {
        self.turns_in_pass = 0;
        mem::replace(&mut self.folds, Ok(()))
    }

    /// The turns of a fold over a place, or none if they are too many.
    #[inline(always)]
    fn take_turns(&mut self, place: usize, block: &TrialBlock) -> u32 {
        let counts = &block.state[place];
        let turns = counts.largest(block.lanes);
        if self.turns_in_pass + turns <= MAX_TURNS {
            self.turns_in_pass += turns;
            return turns;
        }
        let lane = counts.0.iter().take_while(|&&it| it < turns).count();
        self.folds = self.folds.and(Err((TrialError::Turns(place), lane)));
        0
    }

    #[inline(always)]
    pub fn input<'b>(&self, input: usize, block: &'b TrialBlock) -> &'b Column {
        &block.state[self.plan.program.first_input() + input]
    }

    /// An operand of the code that ran last, on this block.
    #[inline(always)]
    pub fn get<'b>(&'b self, operand: Operand, block: &'b TrialBlock) -> &'b Column {
        match operand {
            Operand::Input(input) => self.input(input, block),
            Operand::Step(step) => match self.locations[step] {
                Location::Register(register) => &self.registers[register],
                Location::Variable(variable) => &block.variables[variable],
                Location::Token { store, column } => &block.lists[store].columns[column],
            },
        }
    }

    /// Its value in every lane, if it is an input that all trials share.
    #[inline(always)]
    fn shared(&self, operand: Operand, block: &TrialBlock) -> Option<f32> {
        match operand {
            Operand::Input(input) if self.is_shared[input] => {
                Some(self.input(input, block).float(0))
            }
            _ => None,
        }
    }

    /// Changes each of a store's tokens.
    #[inline(always)]
    pub fn apply_dynamics(&mut self, store: usize, block: &mut TrialBlock) {
        let program = &self.plan.program;
        let (code, lanes) = (&program.stores[store].dynamics, block.lanes);
        if code.result.is_empty() {
            return;
        }
        // Nothing reads a trial that has ended, unless the model samples all.
        let are_all_live = block.live.0[..lanes].iter().fold(!0, |all, it| all & it) != 0;
        let spares_ended = self.plan.model.samples_all && !are_all_live;
        for position in 0..block.state[program.stores[store].place].largest(lanes) {
            if !code.steps.is_empty() {
                self.run(code, block, &[position], position > 0);
            }
            for &(attribute, operand) in &code.result {
                let shared = self.shared(operand, block);
                let change = match operand {
                    Operand::Input(input) => &block.state[program.first_input() + input],
                    Operand::Step(step) => &self.registers[code.registers[step]],
                };
                let (list, live) = (&mut block.lists[store], &block.live.0);
                let index = list.index(position, attribute);
                let column = &mut list.columns[index];
                let sum = |old, change: f32| (f32::from_bits(old) + change).to_bits();
                match shared {
                    _ if spares_ended => column.update(lanes, |lane, old| {
                        sum(old, f32::from_bits(change.0[lane] & live[lane]))
                    }),
                    Some(change) => column.update(lanes, |_, old| sum(old, change)),
                    None => column.update(lanes, |lane, old| sum(old, change.float(lane))),
                }
            }
        }
    }

    /// Runs a code that has one result, and uses no pick.
    #[inline(always)]
    pub fn value<'b>(&'b mut self, code: &Code, block: &'b TrialBlock) -> &'b Column {
        self.run(code, block, &[], false);
        self.get(code.result, block)
    }

    /// `positions` says, by pick, where its token is in every lane. `is_repeat` says that nothing else
    /// differs from the last call.
    #[inline(always)]
    pub fn run<R>(
        &mut self,
        code: &Code<R>,
        block: &TrialBlock,
        positions: &[u32],
        is_repeat: bool,
    ) {
        let first = if is_repeat { code.repeated_from } else { 0 };
        self.run_steps(&code.steps, &code.registers, first, block, positions);
    }

    /// It is large, so it is compiled once for each width of vector, and not for each caller.
    #[inline(never)]
    fn run_steps(
        &mut self,
        steps: &[Step],
        registers: &[usize],
        first: usize,
        block: &TrialBlock,
        positions: &[u32],
    ) {
        if self.locations.len() < steps.len() {
            self.locations.resize(steps.len(), Location::Register(0));
            self.turns.resize(steps.len(), (0, 0));
        }
        let mut out = self.spare.take().unwrap_or_else(|| Box::new(Column::ZERO));
        cores::vectorised(
            #[inline(always)]
            || {
                let mut index = first;
                while let Some(&step) = steps.get(index) {
                    if let Some(location) = self.locate(step, block, positions) {
                        self.locations[index] = location;
                    } else if joined(steps, index + 1).is_none() {
                        self.compute(steps, index, block, positions, &mut out);
                        let target = if let Step::End { fold, .. } = step {
                            fold
                        } else {
                            index
                        };
                        let register = registers[target];
                        while self.registers.len() <= register {
                            self.registers.push(Box::new(Column::ZERO));
                        }
                        mem::swap(&mut self.registers[register], &mut out);
                        self.locations[target] = Location::Register(register);
                    }
                    index = self.before_next(step, index, block) + 1;
                }
            },
        );
        self.spare = Some(out);
    }

    #[inline(always)]
    fn locate(&self, step: Step, block: &TrialBlock, positions: &[u32]) -> Option<Location> {
        let (store, position, attribute) = match step {
            Step::Variable(variable) => return Some(Location::Variable(variable)),
            Step::Picked {
                store,
                pick,
                attribute,
            } => (store, positions[pick], attribute),
            Step::Token {
                store,
                fold,
                attribute,
            } => (store, self.turns[fold].0, attribute),
            _ => return None,
        };
        let column = block.lists[store].index(position, attribute);
        Some(Location::Token { store, column })
    }

    /// The step after which the code goes on.
    #[inline(always)]
    fn before_next(&mut self, step: Step, index: usize, block: &TrialBlock) -> usize {
        match step {
            Step::Fold { place, end, .. } => {
                let turns = self.take_turns(place, block);
                self.turns[index] = (0, turns);
                if turns == 0 { end } else { index }
            }
            Step::End { fold, .. } => {
                let (position, turns) = &mut self.turns[fold];
                *position += 1;
                if position < turns && self.folds.is_ok() {
                    fold
                } else {
                    index
                }
            }
            _ => index,
        }
    }

    #[inline(always)]
    fn compute(
        &self,
        steps: &[Step],
        index: usize,
        block: &TrialBlock,
        positions: &[u32],
        out: &mut Column,
    ) {
        let (program, lanes) = (&self.plan.program, block.lanes.next_multiple_of(VECTOR));
        let counter = |draw| block.frame * program.draws + draw;
        match steps[index] {
            Step::Apply(op, [a, b, c]) => {
                let shared = [self.shared(a, block), self.shared(b, block)];
                let operands = [self.get(a, block), self.get(b, block), self.get(c, block)];
                if !operations::apply_shared(op, operands, shared, lanes, out) {
                    operations::apply(op, operands, lanes, self.uses_c_library, out);
                }
            }
            Step::Count(place) => {
                let counts = &block.state[place].0;
                out.update(lanes, |lane, _| (counts[lane] as i32 as f32).to_bits());
            }
            Step::Frame => out.fill(lanes, (block.frame as f32).to_bits()),
            Step::Row => out.fill(lanes, (positions[0] as f32).to_bits()),
            Step::Position(fold) => out.fill(lanes, (self.turns[fold].0 as f32).to_bits()),
            Step::Unique(draw) => out.fill(lanes, FIRST_UNIQUE + counter(draw)),
            Step::Draw(draw) => {
                block.draw(program, counter(draw), lanes, out);
                out.update(lanes, |_, bits| {
                    draws::uniform(f32::from_bits(bits)).to_bits()
                });
            }
            Step::Fold { initial, .. } => {
                let initial = &self.get(initial, block).0;
                out.update(lanes, |lane, _| initial[lane]);
            }
            Step::End { fold, next } => {
                let Step::Fold { place, .. } = steps[fold] else {
                    unreachable!("an end has a fold")
                };
                let (counts, position) = (&block.state[place].0, self.turns[fold].0);
                let is_there = |lane: usize| mask((position as i32) < counts[lane] as i32);
                let (op, [a, b]) =
                    joined(steps, index).map_or((None, [next; 2]), |(op, both)| (Some(op), both));
                let old = self.get(Operand::Step(fold), block);
                let operands = [old, self.get(a, block), self.get(b, block)];
                operations::accumulate(op, operands, is_there, lanes, out);
            }
            Step::Lookup {
                store,
                position,
                attribute,
            } => {
                let (list, positions) = (&block.lists[store], self.get(position, block));
                let counts = &block.state[program.stores[store].place].0;
                out.update(block.lanes, |lane, _| {
                    let position = positions.float(lane) as u32;
                    match position as f32 == positions.float(lane) && position < counts[lane] {
                        true => list.columns[list.index(position, attribute)].0[lane],
                        false => f32::NAN.to_bits(),
                    }
                });
            }
            Step::Variable(_) | Step::Picked { .. } | Step::Token { .. } => {}
        }
    }
}

/// The operation before the `End` at `index`, if it is a usual one that the `End` can do in its own loop.
#[inline(always)]
fn joined(steps: &[Step], index: usize) -> Option<(Op, [Operand; 2])> {
    match *steps.get(index - 1..=index)? {
        [
            Step::Apply(op @ (Op::Add | Op::Min | Op::Max), [a, b, _]),
            Step::End {
                next: Operand::Step(next),
                ..
            },
        ] if next == index - 1 => Some((op, [a, b])),
        _ => None,
    }
}
