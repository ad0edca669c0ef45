//! Steps a few trials without sampling them. That shows each rule's chance of firing on the way, and
//! how many tokens the places come to hold.

use std::array;

use super::block::TrialBlock;
use super::machine::Machine;
use crate::kernel::plan::Plan;
use scopestats_compute::cores;
use scopestats_model::error::Result;

/// How many trials a probe steps.
pub const PROBED: usize = 64;
/// Operations between two chances to cancel a probe.
pub const PROBE_WORK: u64 = 1 << 26;

type ByTrial = [f32; PROBED];

pub struct Probe<'a> {
    machine: Machine<'a>,
    block: TrialBlock,
    /// By rule, then by trial: `rate * dt`, if the rate is steady.
    steady_hazards: Vec<ByTrial>,
}

impl<'a> Probe<'a> {
    pub fn start(plan: &'a Plan<'a>) -> Result<Self> {
        let trials: [_; PROBED] = plan.typical_trials();
        let mut block = TrialBlock::empty(&plan.program, 0, PROBED);
        for (lane, &trial) in trials.iter().enumerate() {
            block.start(plan, trial..trial + 1, lane)?;
        }
        let by_trial = trials.map(|trial| plan.steady_hazards(trial));
        let of_rule = |rule: usize| array::from_fn(|lane| by_trial[lane][rule]);
        Ok(Self {
            machine: Machine::observed(plan),
            block,
            steady_hazards: (0..plan.program.rules.len()).map(of_rule).collect(),
        })
    }

    /// Gives `observe` each rule's index, and by trial its `rate * dt` and its chance of firing. The
    /// former is 0 where the rule is not enabled. False once all trials have ended, or one has failed.
    pub fn step(&mut self, frame: u32, observe: &mut dyn FnMut(usize, &ByTrial, &ByTrial)) -> bool {
        self.block.frame = frame;
        let stepped = cores::vectorised(
            #[inline(always)]
            || {
                self.machine.step(
                    &mut self.block,
                    #[inline(always)]
                    |machine, block, rule| {
                        let (mut hazards, mut chances) = (self.steady_hazards[rule], [0.0; PROBED]);
                        machine.chances(block, rule, &mut hazards, &mut chances);
                        observe(rule, &hazards, &chances);
                    },
                )
            },
        );
        stepped.is_ok() && self.block.live.largest(PROBED) != 0
    }
}

/// Raises the plan's sizes to what a few trials need. Their errors are left for the sweep to report.
pub fn probe_sizes(plan: &Plan, should_go_on: &mut dyn FnMut() -> bool) {
    let probe = (!plan.program.stores.is_empty()).then(|| Probe::start(plan));
    let Some(Ok(mut probe)) = probe else {
        return;
    };
    let mut work = 0;
    for frame in 1..plan.sampled.end {
        work += PROBED as u64 * plan.cost();
        let is_pausing = work >= PROBE_WORK;
        work %= PROBE_WORK;
        if !probe.step(frame, &mut |_, _, _| ()) || is_pausing && !should_go_on() {
            return;
        }
    }
}
