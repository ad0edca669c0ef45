//! A model, lowered to what both back ends execute. It holds no name, and no parameter's value.
//!
//! Whatever does not depend on a trial's state is an input: the host works it out in double precision
//! before a trial starts. So one shader serves all values of the parameters. All else is worked out in
//! single precision, one rounded operation at a time.
//!
//! A trial's state is a count for each place, a list of tokens for each [`Store`], the
//! [variables](Program::variables), and whether it is live. It starts live. Frame 0 does only steps 4
//! and 5 of these:
//!
//! 1. If the trial is live, each store's dynamics change each of its tokens.
//! 2. The rules take turns. A rule is enabled if all its guards hold. It then finds the first
//!    candidate (see [`Pick`]) that its [`Chance`] accepts, and fires if there is one:
//!    1. Its kernel is worked out, from the candidate and the counts as they still are.
//!    2. `takes` lower the counts. The picks that are taken leave their lists, and all later tokens
//!       move up, the pending ones too.
//!    3. The tokens that it makes join their lists, after the `count + pending` that are there, and
//!       `gives` raise `pending`. Nothing reads a pending token.
//! 3. `pending` joins the counts. The trial is live from now on if some rule was enabled.
//! 4. The aggregates are updated in order, whether or not the trial is live or the frame is sampled.
//! 5. The metrics are sampled, if the trial is live or the model samples all.
//!
//! A draw is a pure function of the trial's key and a counter (see `draws`). In frame `f`, draw `n`
//! has the counter `f * Program::draws + n`. Rule `r` has draw `r`, which all its candidates share.

use indexmap::IndexSet;

use crate::model::{Arcs, Graph, Id, Op};

/// A metric that is not whole counts units of `2^-48`, so that sums are exact in any order.
pub const FRACTION_BITS: u32 = 48;
/// A metric's size stays below this.
pub const MAX_METRIC: f32 = (1u64 << 47) as f32;
/// The bits of the first [`Step::Unique`], which is the negative normal float nearest to 0.
pub const FIRST_UNIQUE: u32 = 0x8080_0000;

#[derive(Clone, Debug, Hash, PartialEq, Eq)]
pub enum Input {
    /// A float.
    Value(Id),
    /// A float: the draws below it fire this transition.
    Threshold(usize),
    /// An integer, for this place.
    Capacity(usize),
}

#[derive(Clone, Copy)]
pub enum Operand {
    Input(usize),
    /// The result of an earlier step.
    Step(usize),
}

/// Each gives a float. An `attribute` counts only those that its store keeps.
#[derive(Clone, Copy)]
pub enum Step {
    Count(usize),
    Apply(Op, [Operand; 3]),
    Frame,
    Variable(usize),
    /// Of the rule's `pick`th token. In dynamics `pick` is 0, and means the token that is changing.
    Picked {
        store: usize,
        pick: usize,
        attribute: usize,
    },
    /// In dynamics, the position of the token that is changing.
    Row,
    /// `(draw + 0.5) / DRAWS` for this draw of the frame, which lies strictly between 0 and 1.
    Draw(u32),
    /// The float whose bits are [`FIRST_UNIQUE`] plus this draw's counter.
    Unique(u32),
    /// Does the steps up to the one at `end` once for each position below the place's count. Its
    /// result is the accumulator, inside the loop and after it. No other result leaves the loop.
    Fold {
        place: usize,
        initial: Operand,
        end: usize,
    },
    /// Sets the accumulator of the step at `fold` to `next`, and ends the turn. It has no result.
    End {
        fold: usize,
        next: Operand,
    },
    /// The position that the step at this index has reached.
    Position(usize),
    /// Of the token at the position that the step at `fold` has reached.
    Token {
        store: usize,
        fold: usize,
        attribute: usize,
    },
    /// NaN unless `position` is a whole number from 0 up to, and not including, the place's count.
    Lookup {
        store: usize,
        position: Operand,
        attribute: usize,
    },
}

/// Steps in the order of their execution. A result may be used many times.
pub struct Code<R = Operand> {
    pub steps: Vec<Step>,
    pub result: R,
    /// The steps before this one use no pick, so once will do for all candidates or tokens.
    pub repeated_from: usize,
    /// By step: where an interpreter can keep its result. That may be where an operand of its was.
    pub registers: Vec<usize>,
}

impl Code {
    /// The place whose count it uses, if that is all that it uses of a trial's changing state.
    pub fn only_place(&self) -> Option<usize> {
        let mut leaves = self
            .steps
            .iter()
            .filter(|it| !matches!(it, Step::Apply(..)));
        match (leaves.next(), leaves.next()) {
            (Some(&Step::Count(place)), None) => Some(place),
            _ => None,
        }
    }

    /// The inputs of a plain program's code.
    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        let operands = self.steps.iter().flat_map(|step| match step {
            Step::Apply(_, operands) => &operands[..],
            _ => &[],
        });
        operands
            .chain([&self.result])
            .filter_map(|operand| match *operand {
                Operand::Input(input) => Some(input),
                Operand::Step(_) => None,
            })
    }
}

pub enum Guard {
    AtLeast {
        place: usize,
        weight: u32,
    },
    Below {
        place: usize,
        weight: u32,
    },
    /// `capacity` is an input.
    Room {
        place: usize,
        gain: u32,
        capacity: usize,
    },
}

pub enum Chance {
    /// This input is the threshold.
    Steady(usize),
    /// Gives the rate times `dt`, and accepts if the rule's draw is below the `threshold` of that.
    /// A negative or NaN is an error, but only for a candidate that is reached.
    Hazard(Code),
    /// Accepts if it is not 0.
    Predicate(Code),
}

/// One token of a candidate: the `ordinal`th of the `weight` that an arc picks.
///
/// The searched picks are nested loops, with the first outermost. One starts at position 0 if its
/// `ordinal` is 0, and else just after the previous pick. It goes on while
/// `position + weight - ordinal <= count`. A rule with none has one candidate.
pub struct Pick {
    pub store: usize,
    pub ordinal: u32,
    pub weight: u32,
    /// False if the chance reads no token of its arc. Its position is then `ordinal`.
    pub is_searched: bool,
    pub is_taken: bool,
}

/// A token that a kernel makes.
pub struct Made {
    pub store: usize,
    pub attributes: Vec<Operand>,
}

pub struct Rule {
    pub guards: Vec<Guard>,
    pub chance: Chance,
    pub takes: Arcs,
    pub gives: Arcs,
    pub picks: Vec<Pick>,
    /// It has no `Fold` or `Lookup`.
    pub kernel: Code<Vec<Made>>,
    /// A variable that the rule's turn sets to 1 if it fires, and else to 0.
    pub flag: Option<usize>,
}

/// The tokens of a typed place. Attributes that can affect no firing and no metric are left out, and
/// a place that has no others is a plain count.
pub struct Store {
    pub place: usize,
    /// It never holds more tokens, the pending ones included.
    pub most: u32,
    /// The model's numbers for the attributes that are kept.
    pub attributes: Vec<usize>,
    /// Gives what to add to some attributes, all from the old values. Each is an input or an `Apply`.
    /// It has no `Fold` or `Lookup`.
    pub dynamics: Code<Vec<(usize, Operand)>>,
}

/// Sets a variable to the result of its code.
pub struct Aggregate {
    pub variable: usize,
    pub code: Code,
}

pub enum Reading {
    Count(usize),
    Computed(Code),
}

pub struct Metric {
    pub reading: Reading,
    pub fraction_bits: u32,
    /// A power of two: the bins that the device keeps for it.
    pub slots: usize,
}

pub struct Program {
    pub places: usize,
    /// The places that some rule gives to.
    pub receivers: Vec<usize>,
    pub inputs: IndexSet<Input>,
    pub rules: Vec<Rule>,
    pub metrics: Vec<Metric>,
    pub stores: Vec<Store>,
    /// The initial value of each float that a trial keeps from frame to frame.
    pub variables: Vec<f32>,
    pub aggregates: Vec<Aggregate>,
    /// The draws in a frame.
    pub draws: u32,
    /// Whether it has only what a net of plain counts needs: `Count` and `Apply` steps, no predicate,
    /// and a draw for each rule.
    pub is_plain: bool,
    /// For the host, which works out the inputs and the initial state from it.
    pub graph: Graph,
}

impl Program {
    /// The words of one trial's state that `Plan::start` writes: its counts, its key and its inputs.
    pub fn words(&self) -> usize {
        self.first_input() + self.inputs.len()
    }

    pub fn first_input(&self) -> usize {
        self.places + 2
    }

    /// The codes of its chances, aggregates and metrics.
    pub fn codes(&self) -> impl Iterator<Item = &Code> {
        let chances = self.rules.iter().filter_map(Rule::code);
        let readings = self.metrics.iter().filter_map(|it| match &it.reading {
            Reading::Computed(code) => Some(code),
            Reading::Count(_) => None,
        });
        (chances.chain(self.aggregates.iter().map(|it| &it.code))).chain(readings)
    }
}

impl Rule {
    pub fn moves_tokens(&self) -> bool {
        self.picks.iter().any(|it| it.is_taken) || !self.kernel.result.is_empty()
    }

    pub fn code(&self) -> Option<&Code> {
        match &self.chance {
            Chance::Hazard(code) | Chance::Predicate(code) => Some(code),
            Chance::Steady(_) => None,
        }
    }
}
