//! Finds, in each lane, the first candidate that a rule's chance accepts. All lanes try the same
//! positions at the same time, and a lane sits out those that it lacks.

use super::block::{Column, LANES, TrialBlock, mask};
use super::chance;
use super::interpreter::Interpreter;
use super::machine::Stepped;
use crate::kernel::plan::TrialError;
use crate::kernel::program::{Chance, Pick, Program};
use crate::model::MAX_CANDIDATES;

const SIGN: u32 = 1 << 31;

pub struct Search {
    /// The candidates that some lane chose, one after another: by pick, its position.
    accepted: Vec<u32>,
    /// By lane: 1 more than the index in `accepted` at which its candidate starts, or 0. The sign
    /// bit is set as well if the lane has one, or if the rule is not enabled there.
    chosen: Column,
    /// The sign bit is set in the lanes that do not try the candidate at hand.
    absent: Column,
    draws: Column,
    thresholds: Column,
    /// For a probe: the largest hazard that each lane met.
    pub largest_hazards: Option<Box<Column>>,
    /// By pick: the position at hand, and the highest count of its place that matters.
    positions: Vec<u32>,
    counts: Vec<u32>,
}

impl Search {
    pub fn new() -> Self {
        Self {
            accepted: Vec::new(),
            chosen: Column::ZERO,
            absent: Column::ZERO,
            draws: Column::ZERO,
            thresholds: Column::ZERO,
            largest_hazards: None,
            positions: Vec::new(),
            counts: Vec::new(),
        }
    }

    /// The position of a pick's token, in a lane that fires.
    #[inline(always)]
    pub fn position(&self, lane: usize, pick: usize) -> u32 {
        self.accepted[(self.chosen.0[lane] & !SIGN) as usize - 1 + pick]
    }

    /// Sets `firing` to a mask. `failed` has the sign bit where the rule is not enabled.
    #[inline(always)]
    pub fn run(
        &mut self,
        (program, index): (&Program, usize),
        interpreter: &mut Interpreter,
        block: &TrialBlock,
        failed: &Column,
        firing: &mut Column,
    ) -> Stepped {
        let (rule, lanes) = (&program.rules[index], block.lanes);
        let counts = |pick: &Pick| &block.state[program.stores[pick.store].place];
        self.accepted.clear();
        self.chosen.update(lanes, |lane, _| failed.0[lane] & SIGN);
        (self.largest_hazards.iter_mut()).for_each(|it| it.fill(lanes, 0));
        self.positions.clear();
        self.counts.clear();
        for pick in &rule.picks {
            self.positions.push(pick.ordinal);
            self.counts.push(counts(pick).largest(lanes));
        }
        if !matches!(rule.chance, Chance::Predicate(_)) {
            let counter = block.frame * program.draws + index as u32;
            block.draw(program, counter, lanes, &mut self.draws);
        }
        for tried in 1.. {
            let is_tried = self.mark_absent(program, &rule.picks, block);
            if is_tried {
                if let Some(code) = rule.code() {
                    interpreter.run(code, block, &self.positions, tried > 1);
                }
                (self.try_candidate(&rule.chance, interpreter, block))
                    .map_err(|lane| (TrialError::Rate(index), lane))?;
            } else if rule.picks.iter().filter(|it| it.is_searched).count() > 1 {
                // The outer picks need go no further than the lanes that are still searching.
                for (pick, most) in rule.picks.iter().zip(&mut self.counts) {
                    let lanes = counts(pick).0[..lanes].iter().zip(&self.chosen.0);
                    *most = lanes.fold(0, |most, (count, it)| most.max((count | it) as i32)) as u32;
                }
            }
            if !self.next_candidate(&rule.picks, !is_tried) {
                break;
            }
            if tried >= MAX_CANDIDATES && is_tried {
                let lane = self.absent.0.iter().take_while(|&&it| it >= SIGN).count();
                return Err((TrialError::Candidates(index), lane));
            }
        }
        firing.update(lanes, |lane, _| mask(self.chosen.0[lane] > SIGN));
        Ok(())
    }

    /// Sets `absent`. True if that leaves some lane to try the candidate.
    #[inline(always)]
    fn mark_absent(&mut self, program: &Program, picks: &[Pick], block: &TrialBlock) -> bool {
        let arcs = picks.iter().zip(&self.positions);
        let mut ends = arcs.filter(|(pick, _)| pick.is_searched && pick.ordinal + 1 == pick.weight);
        let end = |(pick, position): (&Pick, &u32)| {
            (
                &block.state[program.stores[pick.store].place].0,
                position + 1,
            )
        };
        // Any count is at least 0, so without an arc any place serves.
        let (counts, needed) = ends.next().map_or((&block.state[0].0, 0), end);
        let mut all = SIGN;
        let lanes = self.absent.0[..block.lanes].iter_mut();
        for ((absent, chosen), count) in lanes.zip(&self.chosen.0).zip(counts) {
            *absent = chosen | count.wrapping_sub(needed);
            all &= *absent;
        }
        for (counts, needed) in ends.map(end) {
            all = SIGN;
            for (absent, count) in self.absent.0[..block.lanes].iter_mut().zip(counts) {
                *absent |= count.wrapping_sub(needed);
                all &= *absent;
            }
        }
        all == 0
    }

    /// The chance's code has just run. An error is a lane whose rate is invalid.
    #[inline(always)]
    fn try_candidate(
        &mut self,
        chance: &Chance,
        interpreter: &Interpreter,
        block: &TrialBlock,
    ) -> Result<(), usize> {
        let lanes = block.lanes;
        let thresholds = match chance {
            Chance::Predicate(code) => {
                let holds = interpreter.get(code.result, block);
                self.accept(lanes, |_, lane| holds.float(lane) != 0.0);
                return Ok(());
            }
            Chance::Steady(input) => interpreter.input(*input, block),
            Chance::Hazard(code) => {
                let hazards = interpreter.get(code.result, block);
                chance::thresholds(hazards, &self.absent, lanes, &mut self.thresholds)?;
                if let Some(largest) = &mut self.largest_hazards {
                    let met = |lane| {
                        hazards.float(lane).abs().to_bits() & mask(self.absent.0[lane] < SIGN)
                    };
                    largest.update(lanes, |lane, it| it.max(met(lane)));
                }
                self.accept(lanes, |it, lane| {
                    it.draws.float(lane) < it.thresholds.float(lane)
                });
                return Ok(());
            }
        };
        self.accept(lanes, |it, lane| {
            it.draws.float(lane) < thresholds.float(lane)
        });
        Ok(())
    }

    #[inline(always)]
    fn accept(&mut self, lanes: usize, accepts: impl Fn(&Self, usize) -> bool) {
        // A sum vectorises here, where an "or" of the masks does not.
        let (mark, mut found) = (SIGN | (self.accepted.len() as u32 + 1), 0);
        for lane in 0..lanes.min(LANES) {
            let is_chosen = (self.absent.0[lane] < SIGN) & accepts(self, lane);
            self.chosen.0[lane] |= mask(is_chosen) & mark;
            found += u32::from(is_chosen);
        }
        if found > 0 {
            self.accepted.extend(&self.positions);
        }
    }

    /// False if there is none. With `is_past_all`, no lane has a later position for the innermost pick.
    fn next_candidate(&mut self, picks: &[Pick], is_past_all: bool) -> bool {
        let searched = (0..picks.len()).filter(|&it| picks[it].is_searched);
        let can_move = |&it: &usize| {
            self.positions[it] + picks[it].weight - picks[it].ordinal < self.counts[it]
        };
        let Some(moved) = searched.rev().skip(is_past_all.into()).find(can_move) else {
            return false;
        };
        self.positions[moved] += 1;
        for (later, pick) in picks.iter().enumerate().skip(moved + 1) {
            self.positions[later] = match pick.ordinal {
                0 => 0,
                _ => self.positions[later - 1] + 1,
            };
        }
        true
    }
}
