//! A program as instructions for `shaders/net_interpreter.wgsl`.
//!
//! A driver's compile time grows with the square of a shader's length, so a large program can be
//! data for one short shader instead.

use indexmap::IndexSet;

use crate::kernel::program::{Chance, Code, Guard, Operand, Program, Reading, Rule, Step};
use crate::model::Op;

/// As an operand it reads 0, and as a target it keeps nothing.
const NONE: u32 = u32::MAX;
/// Marks an operand that is an input, and not one of the trial's words.
const INPUT: u32 = 1 << 31;
/// The kind of the operation at index 0 of [`Bytecode::ops`].
pub const FIRST_OP: usize = 16;

/// The shader has the same numbers.
#[derive(Clone, Copy)]
enum Kind {
    Copy,
    AtLeast,
    Below,
    Room,
    Threshold,
    Fire,
    Take,
    Give,
    Arrive,
    Count,
}

/// A trial's words are its counts, its pending tokens, its metrics, and then a stack for expressions.
pub struct Bytecode {
    /// Each has a kind, a target, three operands and a number. Those that step a frame come first,
    /// and then those that work out the metrics.
    pub instructions: Vec<[u32; 6]>,
    pub stepping: usize,
    /// By metric: the word that holds its value.
    pub readings: Vec<u32>,
    pub ops: IndexSet<Op>,
    pub words: usize,
    places: usize,
    stack: u32,
}

impl Bytecode {
    pub fn of(program: &Program) -> Self {
        let stack = 2 * program.places + program.metrics.len();
        let mut code = Self {
            instructions: Vec::new(),
            stepping: 0,
            readings: Vec::new(),
            ops: IndexSet::new(),
            words: stack + 1,
            places: program.places,
            stack: stack as u32,
        };
        for (index, rule) in (0..).zip(&program.rules) {
            code.rule(index, rule);
        }
        for &place in &program.receivers {
            let (count, pending) = (place as u32, code.pending(place));
            code.push(Kind::Arrive, count, [count, pending, NONE], count);
            code.unary(Kind::Copy, pending, NONE, 0);
        }
        code.stepping = code.instructions.len();
        for (word, metric) in (2 * program.places as u32..).zip(&program.metrics) {
            let word = match &metric.reading {
                Reading::Count(place) => *place as u32,
                Reading::Computed(expression) => {
                    let value = code.expression(expression);
                    code.unary(Kind::Copy, word, value, 0);
                    word
                }
            };
            code.readings.push(word);
        }
        code
    }

    fn pending(&self, place: usize) -> u32 {
        (self.places + place) as u32
    }

    fn push(&mut self, kind: Kind, target: u32, [a, b, c]: [u32; 3], number: u32) {
        (self.instructions).push([kind as u32, target, a, b, c, number]);
    }

    fn unary(&mut self, kind: Kind, target: u32, operand: u32, number: u32) {
        self.push(kind, target, [operand, NONE, NONE], number);
    }

    fn rule(&mut self, index: u32, rule: &Rule) {
        for guard in &rule.guards {
            match *guard {
                Guard::AtLeast { place, weight } => {
                    self.unary(Kind::AtLeast, NONE, place as u32, weight);
                }
                Guard::Below { place, weight } => {
                    self.unary(Kind::Below, NONE, place as u32, weight);
                }
                Guard::Room {
                    place,
                    gain,
                    capacity,
                } => {
                    let operands = [place as u32, self.pending(place), INPUT | capacity as u32];
                    self.push(Kind::Room, NONE, operands, gain);
                }
            }
        }
        let threshold = match &rule.chance {
            Chance::Steady(input) => INPUT | *input as u32,
            Chance::Hazard(code) => {
                let hazard = self.expression(code);
                self.unary(Kind::Threshold, self.stack, hazard, index);
                self.stack
            }
            Chance::Predicate(_) => unreachable!("the program is plain"),
        };
        self.unary(Kind::Fire, NONE, threshold, index);
        for &(place, weight) in &rule.takes {
            self.unary(Kind::Take, place as u32, place as u32, weight);
        }
        for &(place, weight) in &rule.gives {
            self.unary(Kind::Give, self.pending(place), self.pending(place), weight);
        }
    }

    /// Returns the operand that has the result.
    fn expression(&mut self, code: &Code) -> u32 {
        let stack = self.stack;
        let locate = |operand| match operand {
            Operand::Input(input) => INPUT | input as u32,
            Operand::Step(step) => stack + code.registers[step] as u32,
        };
        for (index, step) in code.steps.iter().enumerate() {
            let target = locate(Operand::Step(index));
            match *step {
                Step::Count(place) => self.unary(Kind::Count, target, place as u32, 0),
                Step::Apply(op, operands) => {
                    let [a, b, c] = operands.map(locate);
                    let kind = (FIRST_OP + self.ops.insert_full(op).0) as u32;
                    self.instructions.push([kind, target, a, b, c, 0]);
                }
                _ => unreachable!("the program is plain"),
            }
            self.words = self.words.max(target as usize + 1);
        }
        locate(code.result)
    }
}
