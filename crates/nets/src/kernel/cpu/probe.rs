//! Steps a few runs without sampling them, and shows each rule's odds on the way.

use std::array;

use super::Block;
use super::machine::{Column, LANES, Machine};
use crate::kernel::Plan;
use crate::kernel::bias::RUNS;
use scopestats_compute::cores;
use scopestats_model::error::Result;

pub struct Probe<'a> {
    machine: Machine<'a>,
    block: Block,
    /// By rule, then by run: `rate * dt`, if the rate uses no count.
    steady_hazards: Vec<[f32; RUNS]>,
}

impl<'a> Probe<'a> {
    pub fn start(plan: &'a Plan<'a>) -> Result<Self> {
        let runs: [_; RUNS] = plan.typical_runs();
        let mut state = vec![Column::ZERO; plan.program.words()];
        for (lane, &run) in runs.iter().enumerate() {
            let words = bytemuck::cast_slice_mut(&mut state);
            plan.start(run..run + 1, &mut words[lane..], LANES)?;
        }
        let by_run = runs.map(|run| plan.steady_hazards(run));
        let of_rule = |rule: usize| array::from_fn(|lane| by_run[lane][rule]);
        Ok(Self {
            machine: Machine::new(plan),
            block: Block {
                first_run: 0,
                lanes: RUNS,
                state,
            },
            steady_hazards: (0..plan.program.rules.len()).map(of_rule).collect(),
        })
    }

    /// Gives `observe` each rule's index, and by run its `rate * dt` and its chance of firing. The
    /// former is 0 where the rule is not enabled. False once all runs have ended, or one has failed.
    pub fn step(
        &mut self,
        frame: u32,
        mut observe: impl FnMut(usize, &[f32; RUNS], &[f32; RUNS]),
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
                        let (mut hazards, mut chances) = (self.steady_hazards[rule], [0.0; RUNS]);
                        is_moving |= machine.odds(block, rule, &mut hazards, &mut chances);
                        observe(rule, &hazards, &chances);
                    },
                )
            },
        );
        stepped.is_ok() && is_moving
    }
}
