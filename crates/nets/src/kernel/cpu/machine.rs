//! Steps one block of trials.

use std::ops::Range;

use indexmap::IndexMap;

use super::block::{Column, LANES, TrialBlock, find, mask};
use super::census::{COUNTS, Census};
use super::interpreter::Interpreter;
use super::search::Search;
use super::transfer::Transfer;
use super::{chance, tally};
use crate::kernel::draws;
use crate::kernel::plan::{Plan, TrialError};
use crate::kernel::program::{Chance, Guard, MAX_METRIC, Reading, Rule};
use crate::kernel::tile::Chunk;
use crate::model::MAX_COUNT;
use scopestats_compute::Histogram;
use scopestats_model::error::Result;

/// What went wrong, and in which lane.
pub type Stepped = std::result::Result<(), (TrialError, usize)>;

/// One thread's working memory.
pub struct Machine<'a> {
    plan: &'a Plan<'a>,
    /// By place: the tokens that arrive at the end of the frame.
    pending: Vec<Column>,
    interpreter: Interpreter<'a>,
    search: Box<Search>,
    /// `None` if no token has attributes.
    transfer: Option<Box<Transfer<'a>>>,
    /// For the rule at hand: the sign bit is set where it is not enabled.
    failed: Column,
    thresholds: Column,
    /// The rule's draws, and then a mask of where it fires.
    firing: Column,
    /// A mask: the lanes of the block that have a trial.
    present: Column,
    censuses: Vec<Census>,
    /// By metric: the census that tallies it. It is empty until they are taken.
    census_of: Vec<Option<usize>>,
}

impl<'a> Machine<'a> {
    pub fn new(plan: &'a Plan<'a>) -> Self {
        Self {
            plan,
            pending: vec![Column::ZERO; plan.program.places],
            interpreter: Interpreter::new(plan),
            search: Box::new(Search::new()),
            transfer: (!plan.program.stores.is_empty()).then(|| Box::new(Transfer::new(plan))),
            failed: Column::ZERO,
            thresholds: Column::ZERO,
            firing: Column::ZERO,
            present: Column::ZERO,
            censuses: Vec::new(),
            census_of: Vec::new(),
        }
    }

    /// One that keeps what [`Self::chances`] needs.
    pub fn observed(plan: &'a Plan<'a>) -> Self {
        let mut machine = Self::new(plan);
        machine.search.largest_hazards = Some(Box::new(Column::ZERO));
        machine
    }

    /// From now on, the metrics that depend on one place alone are tallied by its census, which
    /// [`Self::finish`] adds to the chunk. `block` is any block.
    pub fn take_censuses(&mut self, block: &TrialBlock, frames: usize) {
        if !self.census_of.is_empty() {
            return;
        }
        let mut table = TrialBlock::empty(&self.plan.program, 0, LANES);
        // The lanes of a short block may lack their inputs.
        (table.state.iter_mut().zip(&block.state)).for_each(|(all, it)| all.fill(LANES, it.0[0]));
        let mut by_place = IndexMap::<_, Vec<_>>::new();
        for index in 0..self.plan.program.metrics.len() {
            let census = self.tabulate(index, &mut table).map(|(place, units)| {
                by_place.entry(place).or_default().push((index, units));
                by_place.get_index_of(&place)
            });
            self.census_of.push(census.flatten());
        }
        let census = |(place, metrics): (usize, _)| {
            Census::new(
                place,
                metrics,
                frames,
                block.state[place].largest(block.lanes),
            )
        };
        self.censuses = by_place.into_iter().map(census).collect();
    }

    /// The place that alone decides a metric, and the metric's units by count, while they are valid.
    fn tabulate(&mut self, metric: usize, table: &mut TrialBlock) -> Option<(usize, Vec<i128>)> {
        let program = &self.plan.program;
        let metric = &program.metrics[metric];
        let code = match &metric.reading {
            Reading::Count(place) => return Some((*place, (0..COUNTS as i128).collect())),
            Reading::Computed(code) => code,
        };
        let place = code.only_place()?;
        if (code.inputs()).any(|input| self.plan.varies(program.first_input() + input)) {
            return None;
        }
        let mut values = Vec::new();
        for first in (0..COUNTS).step_by(LANES) {
            table.state[place].update(LANES, |lane, _| (first + lane) as u32);
            let column = self.interpreter.value(code, table);
            values.extend(column.0.map(f32::from_bits));
        }
        let valid = values.into_iter().take_while(|it| it.abs() < MAX_METRIC);
        let scale = (1u64 << metric.fraction_bits) as f32;
        Some((place, valid.map(|value| (value * scale) as i128).collect()))
    }

    pub fn finish(self, chunk: &mut Chunk) {
        (self.censuses.iter()).for_each(|census| census.finish(&mut chunk.histograms));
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
        self.censuses.iter_mut().for_each(Census::begin_block);
        self.present
            .update(LANES, |lane, _| mask(lane < block.lanes));
        for (row, (frame, histograms)) in frames.zip(histograms).enumerate() {
            let explain = |(failure, lane)| plan.explain(failure, first_trial + lane as u64, frame);
            block.frame = frame;
            if frame > 0 && is_moving {
                self.step(block, |_, _, _| ()).map_err(explain)?;
            }
            for aggregate in &plan.program.aggregates {
                let value = *self.interpreter.value(&aggregate.code, block);
                block.variables[aggregate.variable] = value;
            }
            let live = (block.live.0[..block.lanes].iter()).fold(0, |sum, mask| sum + (mask & 1));
            is_moving = live > 0;
            if frame == plan.deadlock_frame() {
                chunk.deadlocked += block.lanes as u64 - u64::from(live);
            }
            let sampled = match plan.sampled.contains(&frame) {
                true => self.sample(block, row, is_moving, histograms),
                false => Ok(()),
            };
            self.interpreter.end_pass().and(sampled).map_err(explain)?;
        }
        Ok(())
    }

    /// `observe` is given each rule's index, at the moment when [`Self::chances`] has that rule's.
    #[inline(always)]
    pub fn step(
        &mut self,
        block: &mut TrialBlock,
        observe: impl FnMut(&Self, &TrialBlock, usize),
    ) -> Stepped {
        let stepped = self.move_and_fire(block, observe);
        self.interpreter.end_pass().and(stepped)
    }

    #[inline(always)]
    fn move_and_fire(
        &mut self,
        block: &mut TrialBlock,
        mut observe: impl FnMut(&Self, &TrialBlock, usize),
    ) -> Stepped {
        let (program, lanes) = (&self.plan.program, block.lanes);
        for store in 0..program.stores.len() {
            self.interpreter.apply_dynamics(store, block);
        }
        // Until the end of the step, it has the sign bit where every rule has failed.
        block.live.fill(lanes, u32::MAX);
        for (index, rule) in program.rules.iter().enumerate() {
            self.guard(block, rule);
            if rule.picks.is_empty() && !matches!(rule.chance, Chance::Predicate(_)) {
                (self.decide(block, index)).map_err(|lane| (TrialError::Rate(index), lane))?;
            } else {
                let (failed, firing) = (&self.failed, &mut self.firing);
                (self.search).run(
                    (program, index),
                    &mut self.interpreter,
                    block,
                    failed,
                    firing,
                )?;
            }
            block
                .live
                .update(lanes, |lane, it| it & self.failed.0[lane]);
            observe(self, block, index);
            if let Some(transfer) = self.transfer.as_mut().filter(|_| rule.moves_tokens()) {
                let chosen = (&self.firing, &*self.search);
                transfer.fire(index, chosen, &mut self.interpreter, block, &self.pending)?;
            }
            let fired = &self.firing.0;
            if let Some(flag) = rule.flag {
                block.variables[flag].update(lanes, |lane, _| fired[lane] & 1f32.to_bits());
            }
            for &(place, weight) in &rule.takes {
                block.state[place].update(lanes, |lane, count| count - (fired[lane] & weight));
            }
            for &(place, weight) in &rule.gives {
                self.pending[place].update(lanes, |lane, count| count + (fired[lane] & weight));
            }
        }
        block
            .live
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
    /// enabled. The hazards of a steady rule must be given.
    #[inline(always)]
    pub fn chances<const N: usize>(
        &self,
        block: &TrialBlock,
        rule: usize,
        hazards: &mut [f32; N],
        chances: &mut [f32; N],
    ) {
        let rule = &self.plan.program.rules[rule];
        match &rule.chance {
            Chance::Steady(input) => {
                let thresholds = self.interpreter.input(*input, block);
                *chances = std::array::from_fn(|lane| thresholds.float(lane));
            }
            Chance::Hazard(code) => {
                let computed = match &self.search.largest_hazards {
                    Some(largest) if !rule.picks.is_empty() => largest,
                    _ => self.interpreter.get(code.result, block),
                };
                hazards.copy_from_slice(bytemuck::cast_slice(&computed.0[..N]));
                for lane in 0..N {
                    chances[lane] = draws::threshold(hazards[lane]);
                }
            }
            Chance::Predicate(_) => {}
        }
        for lane in 0..N {
            let enabled = mask(self.failed.0[lane] <= MAX_COUNT);
            hazards[lane] = f32::from_bits(hazards[lane].to_bits() & enabled);
            chances[lane] /= draws::DRAWS;
        }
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

    /// Finds the enabled lanes that fire, for a rule that has a rate and picks no token. An error is a
    /// lane whose rate is invalid.
    #[inline(always)]
    fn decide(&mut self, block: &TrialBlock, rule: usize) -> std::result::Result<(), usize> {
        let (program, lanes, failed) = (&self.plan.program, block.lanes, &self.failed);
        let counter = block.frame * program.draws + rule as u32;
        let (low, high) = (
            &block.state[program.places],
            &block.state[program.places + 1],
        );
        let firing = &mut self.firing;
        firing.update(lanes, |lane, _| draws::begin_draw(low.0[lane], counter));
        let fires = |lane: usize, begun, threshold: f32| {
            let draw = draws::finish_draw(begun, high.0[lane]);
            mask(failed.0[lane] <= MAX_COUNT) & mask(draw < threshold)
        };
        let thresholds = match &program.rules[rule].chance {
            Chance::Steady(input) => &block.state[program.first_input() + input],
            Chance::Hazard(code) | Chance::Predicate(code) => {
                let hazards = self.interpreter.value(code, block);
                if chance::are_small(hazards, lanes) {
                    // In one loop, the threshold is worked out while the draw waits for its multiplies.
                    firing.update(
                        lanes,
                        #[inline(always)]
                        |lane, it| fires(lane, it, draws::small_threshold(hazards.float(lane))),
                    );
                    return Ok(());
                }
                chance::thresholds(hazards, failed, lanes, &mut self.thresholds)?;
                &self.thresholds
            }
        };
        firing.update(
            lanes,
            #[inline(always)]
            |lane, it| fires(lane, it, thresholds.float(lane)),
        );
        Ok(())
    }

    #[inline(always)]
    fn sample(
        &mut self,
        block: &TrialBlock,
        row: usize,
        is_moving: bool,
        histograms: &mut [Histogram],
    ) -> Stepped {
        let (program, lanes) = (&self.plan.program, block.lanes);
        let samples_all = self.plan.model.samples_all;
        let sampled = if samples_all {
            &self.present
        } else {
            &block.live
        };
        for census in &mut self.censuses {
            census.follow(row, &block.state[census.place], sampled);
        }
        if !is_moving && !samples_all {
            return Ok(());
        }
        let sampled = &sampled.0;
        for (index, (metric, histogram)) in program.metrics.iter().zip(histograms).enumerate() {
            if matches!(self.census_of.get(index), Some(&Some(it)) if self.censuses[it].has_block())
            {
                continue;
            }
            match &metric.reading {
                Reading::Count(place) => {
                    tally::counts(histogram, &block.state[*place].0, sampled, lanes);
                }
                Reading::Computed(code) => {
                    let values = self.interpreter.value(code, block);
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
