//! Finds the transitions whose rates are too high for `dt`.
//!
//! A transition fires at most once in a frame. So in a frame in which it is enabled it fires with a
//! chance of `1 - exp(-rate * dt)`, where its rate asks for `rate * dt` firings, and the rest of the
//! frame is lost to it. A fast transition that is seldom enabled loses little, and does no harm.
//!
//! A few trials of their own measure that on the processor. So the kernels pay nothing for it, and every
//! back end and shard finds the same.

use scopestats_compute::{Bias, cores};

use super::cpu::{PROBE_WORK, PROBED, Probe};
use super::plan::Plan;

/// The share of a trial's time that the fast transitions may lose together. It is their sum that counts,
/// since a token that passes through many loses a little in each.
const TOLERATED: f64 = 0.2;
/// A transition is fast from this `rate * dt` on, at which one that is always enabled loses as much.
const FAST_HAZARD: f32 = 0.46;
/// The frames in a window. Windows find a burst that a long trial's mean would hide.
const WINDOW: u32 = 32;
/// The advised `rate * dt`, which loses 5% at most.
const ADVISED_HAZARD: f64 = 0.1;

/// What one transition has lost so far. Time is counted in frames.
#[derive(Clone)]
struct Loss {
    /// By trial.
    in_window: [f32; PROBED],
    in_all: [f64; PROBED],
    largest_hazards: [f32; PROBED],
    /// The most that all trials together lost in one window.
    worst_window: f64,
}

impl Loss {
    const NONE: Self = Self {
        in_window: [0.0; PROBED],
        in_all: [0.0; PROBED],
        largest_hazards: [0.0; PROBED],
        worst_window: 0.0,
    };

    /// A hazard is `rate * dt`, or 0 where the transition is not enabled.
    #[inline(always)]
    fn add(&mut self, hazards: &[f32; PROBED], chances: &[f32; PROBED]) {
        for (trial, (&hazard, &chance)) in hazards.iter().zip(chances).enumerate() {
            let is_telling = hazard > 1e-6;
            let lost = 1.0 - chance / hazard;
            self.in_window[trial] += if is_telling { lost } else { 0.0 };
            self.largest_hazards[trial] = self.largest_hazards[trial].max(hazard);
        }
    }

    fn end_window(&mut self) {
        let window = std::mem::replace(&mut self.in_window, [0.0; PROBED]).map(f64::from);
        self.worst_window = self.worst_window.max(window.iter().sum());
        (self.in_all.iter_mut().zip(window)).for_each(|(all, lost)| *all += lost);
    }

    fn largest_hazard(&self) -> f32 {
        (self.largest_hazards.into_iter().fold(0.0, f32::max)).min(f32::MAX)
    }

    /// The share of time lost in the worst window of all trials, or in all `frames` of the worst tenth
    /// of them. The latter finds the end of a range. It is 0 unless the transition is fast.
    fn share(&self, frames: u32) -> f64 {
        if self.largest_hazard() < FAST_HAZARD {
            return 0.0;
        }
        let mut by_trial = self.in_all;
        by_trial.sort_by(|a, b| b.total_cmp(a));
        let in_window = self.worst_window / PROBED as f64 / f64::from(frames.min(WINDOW));
        in_window.max(by_trial[PROBED / 10] / f64::from(frames))
    }
}

/// Adds what the plan's trials show to `found`, which has the fastest first. False on a cancel.
pub fn find(plan: &Plan, found: &mut Vec<Bias>, should_go_on: &mut dyn FnMut() -> bool) -> bool {
    // These trials may be another shard's, so their errors are not this one's to report.
    let Ok(mut probe) = Probe::start(plan) else {
        return true;
    };
    let mut losses = vec![Loss::NONE; plan.program.rules.len()];
    let (mut frames, mut work, mut is_complete) = (0, 0, true);
    while frames + 1 < plan.sampled.end && is_complete {
        frames += 1;
        let is_moving = probe.step(frames, &mut |rule, hazards, chances| {
            cores::vectorised(
                #[inline(always)]
                || losses[rule].add(hazards, chances),
            );
        });
        if !is_moving {
            frames = plan.sampled.end - 1;
        }
        if frames % WINDOW == 0 {
            losses.iter_mut().for_each(Loss::end_window);
        }
        work += PROBED as u64 * plan.cost();
        if work >= PROBE_WORK {
            (work, is_complete) = (0, should_go_on());
        }
    }
    losses.iter_mut().for_each(Loss::end_window);
    let shares: Vec<_> = losses.iter().map(|it| it.share(frames.max(1))).collect();
    if shares.iter().sum::<f64>() <= TOLERATED {
        return is_complete;
    }
    // A transition that adds little to the loss must not dictate `dt`.
    let worth_naming = shares.iter().copied().fold(0.0, f64::max) / 10.0;
    for ((transition, loss), share) in plan.model.transitions.iter().zip(losses).zip(shares) {
        if share >= worth_naming {
            let rate = rounded(f64::from(loss.largest_hazard()) / plan.model.dt);
            let bias = Bias {
                transition: transition.name.clone(),
                line: transition.rate.line,
                rate,
                dt: round_down(ADVISED_HAZARD / rate),
            };
            add(found, bias);
        }
    }
    is_complete
}

/// Keeps one entry for each transition, with the worst of its figures.
fn add(found: &mut Vec<Bias>, bias: Bias) {
    let is_same = |it: &&mut Bias| (it.line, &it.transition) == (bias.line, &bias.transition);
    match found.iter_mut().find(is_same) {
        Some(known) => {
            known.rate = known.rate.max(bias.rate);
            known.dt = known.dt.min(bias.dt);
        }
        None => found.push(bias),
    }
    found.sort_by(|a, b| b.rate.total_cmp(&a.rate));
}

/// To three digits.
fn rounded(value: f64) -> f64 {
    format!("{:.2e}", value.min(1e300)).parse().unwrap_or(value)
}

/// To 1, 2 or 5 times a power of ten.
fn round_down(value: f64) -> f64 {
    let text = format!("{value:.2e}");
    let digit = match text.as_bytes()[0] {
        b'5'.. => 5,
        b'2'.. => 2,
        _ => 1,
    };
    let exponent = text.split_once('e').map_or("0", |(_, it)| it);
    format!("{digit}e{exponent}").parse().unwrap_or(value)
}
