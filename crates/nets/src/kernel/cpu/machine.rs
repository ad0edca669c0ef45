//! Steps one block of trials. A mask has all bits set in the lanes where it holds.

use std::ops::Range;

use super::block::{Column, LANES, TrialBlock};
use super::tally;
use crate::kernel::draws;
use crate::kernel::plan::{Plan, TrialError};
use crate::kernel::program::{Chance, Code, Guard, MAX_METRIC, Operand, Reading, Rule, Step};
use crate::kernel::tile::Chunk;
use crate::model::{MAX_COUNT, Op};
use scopestats_compute::Histogram;
use scopestats_model::error::Result;

#[inline(always)]
fn mask(holds: bool) -> u32 {
    u32::from(holds).wrapping_neg()
}

/// The first lane with a mask that is not 0. It is quick when there is none.
#[inline(always)]
fn find(lanes: usize, mask: impl Fn(usize) -> u32) -> Option<usize> {
    let mut any = 0;
    for lane in 0..lanes.min(LANES) {
        any |= mask(lane);
    }
    (any != 0).then(|| (0..lanes).find(|&lane| mask(lane) != 0))?
}

/// What went wrong, and in which lane.
type Stepped = std::result::Result<(), (TrialError, usize)>;

/// One thread's working memory.
pub struct Machine<'a> {
    plan: &'a Plan<'a>,
    /// By place: the tokens that arrive at the end of the frame.
    pending: Vec<Column>,
    /// By step of the code being evaluated.
    results: Vec<Column>,
    /// For the rule at hand: the sign bit is set where it is not enabled.
    failed: Column,
    thresholds: Column,
    /// The rule's draws, and then a mask of where it fires.
    firing: Column,
    /// A mask: some rule was enabled in this frame.
    live: Column,
}

impl<'a> Machine<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        let steps = plan.program.codes().map(|code| code.steps.len()).max();
        Self {
            plan,
            pending: vec![Column::ZERO; plan.program.places],
            results: vec![Column::ZERO; steps.unwrap_or(0)],
            failed: Column::ZERO,
            thresholds: Column::ZERO,
            firing: Column::ZERO,
            live: Column::ZERO,
        }
    }

    #[inline(always)]
    pub fn advance(
        &mut self,
        block: &mut TrialBlock,
        frames: Range<u32>,
        chunk: &mut Chunk,
    ) -> Result<()> {
        let (plan, first_trial) = (self.plan, block.first_trial);
        let histograms = chunk.histograms.chunks_mut(plan.program.metrics.len());
        let mut is_moving = true;
        for (frame, histograms) in frames.zip(histograms) {
            let explain = |(failure, lane)| plan.explain(failure, first_trial + lane as u64, frame);
            if frame == 0 {
                self.live.0.fill(u32::MAX);
            } else if is_moving {
                self.step(block, frame, |_, _, _| ()).map_err(explain)?;
            }
            let live = (self.live.0[..block.lanes].iter()).fold(0, |sum, mask| sum + (mask & 1));
            is_moving = live > 0;
            if frame == plan.deadlock_frame() {
                chunk.deadlocked += block.lanes as u64 - u64::from(live);
            }
            if plan.sampled.contains(&frame) && (is_moving || plan.model.samples_all) {
                self.sample(block, histograms).map_err(explain)?;
            }
        }
        Ok(())
    }

    /// `observe` is given each rule's index, at the moment when [`Self::chances`] has that rule's.
    #[inline(always)]
    pub fn step(
        &mut self,
        block: &mut TrialBlock,
        frame: u32,
        mut observe: impl FnMut(&Self, &TrialBlock, usize),
    ) -> Stepped {
        let (program, lanes) = (&self.plan.program, block.lanes);
        // Until the end of the step, it has the sign bit where every rule has failed.
        self.live.update(lanes, |_, _| u32::MAX);
        for (index, rule) in program.rules.iter().enumerate() {
            self.guard(block, rule);
            let counter = frame * program.rules.len() as u32 + index as u32;
            if let Some(lane) = self.decide(block, rule, counter) {
                return Err((TrialError::Rate(index), lane));
            }
            observe(self, block, index);
            let fired = &self.firing.0;
            for &(place, weight) in &rule.takes {
                block.state[place].update(lanes, |lane, count| count - (fired[lane] & weight));
            }
            for &(place, weight) in &rule.gives {
                self.pending[place].update(lanes, |lane, count| count + (fired[lane] & weight));
            }
        }
        self.live
            .update(lanes, |_, failed| mask(failed <= MAX_COUNT));
        for &place in &program.receivers {
            let (counts, pending) = (&mut block.state[place], &mut self.pending[place]);
            let mut all_bits = 0;
            for lane in 0..lanes.min(LANES) {
                counts.0[lane] += std::mem::take(&mut pending.0[lane]);
                all_bits |= counts.0[lane];
            }
            if all_bits > MAX_COUNT {
                let lane = counts.0.iter().take_while(|&&it| it <= MAX_COUNT).count();
                return Err((TrialError::Overflow(place), lane));
            }
        }
        Ok(())
    }

    /// By lane, for the rule at hand: its chance of firing, and its hazard, which is 0 where it is not
    /// enabled. The hazards of a steady rule must be given. True if it is enabled in some lane.
    #[inline(always)]
    pub fn chances<const N: usize>(
        &self,
        block: &TrialBlock,
        rule: usize,
        hazards: &mut [f32; N],
        chances: &mut [f32; N],
    ) -> bool {
        let program = &self.plan.program;
        let inputs = &block.state[program.first_input()..];
        let thresholds = match &program.rules[rule].chance {
            Chance::Steady(input) => &inputs[*input],
            Chance::Hazard(code) | Chance::Predicate(code) => {
                let computed = column(code.result, inputs, &self.results);
                hazards.copy_from_slice(bytemuck::cast_slice(&computed.0[..N]));
                &self.thresholds
            }
        };
        let mut any = 0;
        for lane in 0..N {
            let enabled = mask(self.failed.0[lane] <= MAX_COUNT);
            hazards[lane] = f32::from_bits(hazards[lane].to_bits() & enabled);
            chances[lane] = thresholds.float(lane) / draws::DRAWS;
            any |= enabled;
        }
        any != 0
    }

    /// Counts have 31 bits, so a guard fails where a difference has the sign bit. Masks in their
    /// place compile to masked stores, which on AMD's Zen 3 took a third of all the time.
    #[inline(always)]
    fn guard(&mut self, block: &TrialBlock, rule: &Rule) {
        let (lanes, failed) = (block.lanes, &mut self.failed);
        if rule.guards.is_empty() {
            failed.update(lanes, |_, _| 0);
        }
        for (index, guard) in rule.guards.iter().enumerate() {
            let kept = mask(index > 0);
            match *guard {
                Guard::AtLeast { place, weight } => {
                    let counts = &block.state[place].0;
                    failed.update(lanes, |lane, it| {
                        it & kept | counts[lane].wrapping_sub(weight)
                    });
                }
                Guard::Below { place, weight } => {
                    let counts = &block.state[place].0;
                    failed.update(lanes, |lane, it| {
                        it & kept | !counts[lane].wrapping_sub(weight)
                    });
                }
                Guard::Room {
                    place,
                    gain,
                    capacity,
                } => {
                    let (counts, pending) = (&block.state[place].0, &self.pending[place].0);
                    let most = &block.state[self.plan.program.first_input() + capacity].0;
                    failed.update(lanes, |lane, it| {
                        it & kept | most[lane].wrapping_sub(counts[lane] + pending[lane] + gain)
                    });
                }
            }
        }
    }

    /// Finds the enabled lanes that fire, or returns one whose rate is invalid.
    #[inline(always)]
    fn decide(&mut self, block: &TrialBlock, rule: &Rule, counter: u32) -> Option<usize> {
        let (program, lanes) = (&self.plan.program, block.lanes);
        let (failed, inputs) = (&self.failed, &block.state[program.first_input()..]);
        let thresholds = match &rule.chance {
            Chance::Steady(input) => &inputs[*input],
            Chance::Hazard(code) | Chance::Predicate(code) => {
                let hazards = evaluate(code, block, inputs, &mut self.results);
                // As bits, a hazard that is negative or NaN is larger than any other.
                let largest = (hazards.0[..lanes].iter()).fold(0, |most, &bits| bits.max(most));
                if largest < draws::SMALL_HAZARD.to_bits() {
                    self.thresholds.update(
                        lanes,
                        #[inline(always)]
                        |lane, _| draws::small_threshold(hazards.float(lane)).to_bits(),
                    );
                } else {
                    let is_invalid =
                        |lane| !(failed.0[lane] | mask(hazards.float(lane) >= 0.0) | MAX_COUNT);
                    if let Some(lane) = find(lanes, is_invalid) {
                        return Some(lane);
                    }
                    self.thresholds.update(
                        lanes,
                        #[inline(always)]
                        |lane, _| draws::threshold(hazards.float(lane)).to_bits(),
                    );
                }
                &self.thresholds
            }
        };
        let (low, high) = (
            &block.state[program.places],
            &block.state[program.places + 1],
        );
        self.firing
            .update(lanes, |lane, _| draws::begin_draw(low.0[lane], counter));
        for lane in 0..lanes.min(LANES) {
            let draw = draws::finish_draw(self.firing.0[lane], high.0[lane]);
            self.firing.0[lane] =
                mask(failed.0[lane] <= MAX_COUNT) & mask(draw < thresholds.float(lane));
            self.live.0[lane] &= failed.0[lane];
        }
        None
    }

    #[inline(always)]
    fn sample(&mut self, block: &TrialBlock, histograms: &mut [Histogram]) -> Stepped {
        let (program, lanes) = (&self.plan.program, block.lanes);

        let sampled = if self.plan.model.samples_all {
            &[u32::MAX; LANES]
        } else {
            &self.live.0
        };
        for (index, (metric, histogram)) in program.metrics.iter().zip(histograms).enumerate() {
            match &metric.reading {
                Reading::Count(place) => {
                    tally::counts(histogram, &block.state[*place].0, sampled, lanes);
                }
                Reading::Computed(code) => {
                    let inputs = &block.state[program.first_input()..];
                    let values = evaluate(code, block, inputs, &mut self.results);
                    let is_valid = |lane| mask(values.float(lane).abs() < MAX_METRIC);
                    if let Some(lane) = find(lanes, |lane| sampled[lane] & !is_valid(lane)) {
                        return Err((TrialError::Metric(index), lane));
                    }
                    tally::floats(histogram, &values.0, sampled, lanes, metric.fraction_bits);
                }
            }
        }
        Ok(())
    }
}

fn column<'a>(operand: Operand, inputs: &'a [Column], results: &'a [Column]) -> &'a Column {
    match operand {
        Operand::Input(input) => &inputs[input],
        Operand::Step(step) => &results[step],
    }
}

#[inline(always)]
fn evaluate<'a>(
    code: &Code,
    block: &TrialBlock,
    inputs: &'a [Column],
    results: &'a mut [Column],
) -> &'a Column {
    for (index, step) in code.steps.iter().enumerate() {
        let (earlier, later) = results.split_at_mut(index);
        match *step {
            Step::Count(place) => {
                let counts = &block.state[place].0;
                later[0].update(block.lanes, |lane, _| {
                    (counts[lane] as i32 as f32).to_bits()
                });
            }
            Step::Apply(op, operands) => {
                let [a, b, c] = operands.map(|operand| column(operand, inputs, earlier));
                // A loop for each operation, so that none has a choice inside it.
                macro_rules! loops {
                    ($($name:ident)*) => {
                        match op {
                            $(Op::$name => later[0].update(block.lanes, |lane, _| {
                                Op::$name.single(a.float(lane), b.float(lane), c.float(lane)).to_bits()
                            }),)*
_ => unreachable!("the program is plain"),
                        }
                    };
                }
                loops!(Add Subtract Multiply Divide Less AtMost Greater AtLeast Equal Unequal
                       Min Max Pow Negate Exp Log Sqrt If);
            }
            _ => unreachable!("the program is plain"),
        }
    }
    column(code.result, inputs, results)
}
