//! Steps a few trials without sampling them, and shows each rule's chance of firing on the way.

use std::array;

use super::block::{Column, LANES, TrialBlock};
use super::machine::Machine;
use crate::kernel::plan::Plan;
use scopestats_compute::cores;
use scopestats_model::error::Result;

/// How many trials a probe steps.
pub const PROBED: usize = 64;

pub struct Probe<'a> {
    machine: Machine<'a>,
    block: TrialBlock,
    /// By rule, then by trial: `rate * dt`, if the rate uses no count.
    steady_hazards: Vec<[f32; PROBED]>,
}

impl<'a> Probe<'a> {
    pub fn start(plan: &'a Plan<'a>) -> Result<Self> {
        let trials: [_; PROBED] = plan.typical_trials();
        let mut state = vec![Column::ZERO; plan.program.words()];
        for (lane, &trial) in trials.iter().enumerate() {
            let words = bytemuck::cast_slice_mut(&mut state);
            plan.start(trial..trial + 1, &mut words[lane..], LANES)?;
        }
        let by_trial = trials.map(|trial| plan.steady_hazards(trial));
        let of_rule = |rule: usize| array::from_fn(|lane| by_trial[lane][rule]);
        Ok(Self {
            machine: Machine::new(plan),
            block: TrialBlock {
                first_trial: 0,
                lanes: PROBED,
                state,
            },
            steady_hazards: (0..plan.program.rules.len()).map(of_rule).collect(),
        })
    }

    /// Gives `observe` each rule's index, and by trial its `rate * dt` and its chance of firing. The
    /// former is 0 where the rule is not enabled. False once all trials have ended, or one has failed.
    pub fn step(
        &mut self,
        frame: u32,
        mut observe: impl FnMut(usize, &[f32; PROBED], &[f32; PROBED]),
    ) -> bool {
        let mut is_moving = false;
        let stepped = cores::vectorised(
            #[inline(always)]
            || {
                self.machine.step(
                    &mut self.block,
                    frame,
                    #[inline(always)]
                    |machine, block, rule| {
                        let (mut hazards, mut chances) = (self.steady_hazards[rule], [0.0; PROBED]);
                        is_moving |= machine.chances(block, rule, &mut hazards, &mut chances);
                        observe(rule, &hazards, &chances);
                    },
                )
            },
        );
        stepped.is_ok() && is_moving
    }
}
