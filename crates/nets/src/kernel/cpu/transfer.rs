//! Moves the tokens of the lanes in which a rule fires.
//!
//! Those lanes are usually few. So what the kernel reads is packed into a short block of its own.

use indexmap::IndexSet;

use super::block::{Column, TrialBlock};
use super::interpreter::Interpreter;
use super::list::Removals;
use super::machine::Stepped;
use super::search::Search;
use crate::kernel::plan::Plan;
use crate::kernel::program::{Operand, Program, Rule, Step};

pub struct Transfer<'a> {
    plan: &'a Plan<'a>,
    /// By rule: the words of the state that its kernel reads.
    words: Vec<IndexSet<usize>>,
    /// The lanes that fire.
    lanes: Vec<usize>,
    /// By pick, and then as in `lanes`: its token's position.
    positions: Vec<Vec<u32>>,
    /// It has a lane for each of those. A pick's token is at the position of the pick's own number.
    packed: TrialBlock,
    own_numbers: Vec<u32>,
    /// By store, and then as in `lanes`: the tokens in the list, with the pending ones.
    lengths: Vec<Vec<u32>>,
    gaps: Column,
}

impl<'a> Transfer<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let program = &plan.program;
        let picks = program.rules.iter().map(|it| it.picks.len() as u32).max();
        let mut packed = TrialBlock::empty(program, 0, 0);
        for (number, pick) in program.rules.iter().flat_map(|it| (1..).zip(&it.picks)) {
            packed.lists[pick.store].make_room(number);
        }
        Self {
            plan,
            words: program.rules.iter().map(|it| words(program, it)).collect(),
            lanes: Vec::new(),
            positions: vec![Vec::new(); picks.unwrap_or(0) as usize],
            packed,
            own_numbers: (0..picks.unwrap_or(0)).collect(),
            lengths: vec![Vec::new(); program.stores.len()],
            gaps: Column::ZERO,
        }
    }

    /// It leaves the counts, and `pending`, to the caller.
    #[inline(always)]
    pub fn fire(
        &mut self,
        index: usize,
        (firing, search): (&Column, &Search),
        interpreter: &mut Interpreter,
        block: &mut TrialBlock,
        pending: &[Column],
    ) -> Stepped {
        let program = &self.plan.program;
        let rule = &program.rules[index];
        firing.list_lanes(block.lanes, &mut self.lanes);
        if self.lanes.is_empty() {
            return Ok(());
        }
        for (pick, positions) in self.positions[..rule.picks.len()].iter_mut().enumerate() {
            positions.clear();
            positions.extend(self.lanes.iter().map(|&lane| search.position(lane, pick)));
        }
        self.pack(index, block);
        interpreter.run(&rule.kernel, &self.packed, &self.own_numbers, false);

        let taken = rule.picks.iter().enumerate().filter(|(_, it)| it.is_taken);
        let made = rule.kernel.result.iter().map(|it| it.store);
        for store in taken.clone().map(|(_, it)| it.store).chain(made) {
            let place = program.stores[store].place;
            let length = |&lane: &usize| block.state[place].0[lane] + pending[place].0[lane];
            self.lengths[store].clear();
            self.lengths[store].extend(self.lanes.iter().map(length));
        }
        // The last goes first, so that the others keep their positions.
        for (number, pick) in taken.rev() {
            let (positions, lengths) = (&self.positions[number], &mut self.lengths[pick.store]);
            let removals = Removals {
                lanes: &self.lanes,
                positions,
                lengths,
            };
            block.lists[pick.store].remove(&removals, block.lanes, &mut self.gaps);
            lengths.iter_mut().for_each(|length| *length -= 1);
        }
        for made in &rule.kernel.result {
            let lengths = &mut self.lengths[made.store];
            let longest = lengths.iter().fold(0, |most, &it| it.max(most));
            if !block.lists[made.store].holds(longest + 1) {
                let lane = self.lanes[lengths.iter().take_while(|&&it| it < longest).count()];
                (block.grow(self.plan, made.store, longest + 1)).map_err(|why| (why, lane))?;
            }
            let list = &mut block.lists[made.store];
            for (attribute, &operand) in made.attributes.iter().enumerate() {
                let values = &interpreter.get(operand, &self.packed).0;
                list.scatter(attribute, &self.lanes, lengths, values);
            }
            lengths.iter_mut().for_each(|length| *length += 1);
        }
        Ok(())
    }

    #[inline(always)]
    fn pack(&mut self, rule: usize, block: &TrialBlock) {
        let packed = &mut self.packed;
        (packed.lanes, packed.frame) = (self.lanes.len(), block.frame);
        for &word in &self.words[rule] {
            let from = &block.state[word].0;
            for (to, &lane) in packed.state[word].0.iter_mut().zip(&self.lanes) {
                *to = from[lane];
            }
        }
        for step in &self.plan.program.rules[rule].kernel.steps {
            if let Step::Picked {
                store,
                pick,
                attribute,
            } = *step
            {
                let list = &block.lists[store];
                let column = &mut packed.lists[store].columns[list.index(pick as u32, attribute)];
                list.gather(attribute, &self.lanes, &self.positions[pick], &mut column.0);
            }
        }
    }
}

/// The words of a trial's state that the rule's kernel reads.
fn words(program: &Program, rule: &Rule) -> IndexSet<usize> {
    let made = rule.kernel.result.iter().flat_map(|it| &it.attributes);
    let (mut operands, mut words) = (Vec::from_iter(made), IndexSet::new());
    for step in &rule.kernel.steps {
        match step {
            Step::Apply(_, arguments) => operands.extend(arguments),
            Step::Count(place) => words.extend([*place]),
            Step::Draw(_) => words.extend([program.places, program.places + 1]),
            _ => {}
        }
    }
    for operand in operands {
        if let Operand::Input(input) = operand {
            words.insert(program.first_input() + input);
        }
    }
    words
}
