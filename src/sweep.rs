//! A sweep as a host holds it: settings, the last result, and a way to cancel.

use std::collections::HashSet;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::{Mutex, MutexGuard};

use scopestats_capacity::{self as capacity, Answer, Question};
use scopestats_compute::options::{Options, Source};
use scopestats_compute::{Frame, Outcome, Watcher, check_memory};
use scopestats_model::error::{Error, Result};
use scopestats_nets::{Model, simulate};
use scopestats_os::thread::on_own_stack;
use scopestats_samples::{self as samples, Samples};

/// Is given a frame, the number of trials behind it, and the progress. It returns false to cancel.
pub type FrameCallback<'a> = &'a mut dyn FnMut(Frame<'_>, u64, f64) -> bool;

#[derive(Default)]
pub struct Handle {
    state: Mutex<State>,
    is_cancelled: AtomicBool,
}

#[derive(Default)]
struct State {
    options: Options,
    question: Question,
    outcome: Option<SweepResult>,
}

#[derive(serde::Serialize)]
#[serde(untagged)]
enum SweepResult {
    Histograms(Box<Outcome>),
    Capacity(Answer),
}

impl SweepResult {
    fn of(outcome: Outcome) -> Self {
        Self::Histograms(Box::new(outcome))
    }
}

impl Handle {
    /// It never waits, since the holder may be this thread, inside a callback.
    fn state(&self) -> Result<MutexGuard<'_, State>> {
        (self.state.try_lock()).ok_or_else(|| Error::state("the sweep is in use"))
    }

    pub fn set(&self, key: &str, value: &str) -> Result<()> {
        let mut state = self.state()?;
        let outcome = (state.question.set(key, value)).and_then(|is_taken| match is_taken {
            true => Ok(()),
            false => state.options.set(key, value),
        });
        outcome.map_err(|problem| Error::refused(format!("{key} = {value:?}: {problem}")))
    }

    /// `values` has a row of `names.len()` for each trial.
    pub fn set_values(&self, names: &[String], values: &[f64]) -> Result<()> {
        check_memory(size_of_val(values) as u64, "use fewer runs")?;
        let mut seen = HashSet::new();
        if let Some(name) = names.iter().find(|&name| !seen.insert(name)) {
            return Err(Error::refused(format!("{name:?} is given twice")));
        }
        if let Some(index) = values.iter().position(|value| !value.is_finite()) {
            let (trial, name) = (index / names.len(), &names[index % names.len()]);
            return Err(Error::refused(format!(
                "{name:?} is not finite in run {trial}"
            )));
        }
        let options = &mut self.state()?.options;
        options.trials = (values.len() / names.len()) as u64;
        for (column, name) in names.iter().enumerate() {
            let values = values[column..].iter().step_by(names.len()).copied();
            options.set_parameter((name.clone(), Source::Listed(values.collect())));
        }
        Ok(())
    }

    pub fn simulate(&self, model: &str, callback: Option<FrameCallback>) -> Result<()> {
        self.run(callback, |state, it| {
            let options = &state.options;
            // The parsers recurse as deep as the text nests, and the host's stack may be small.
            let model = on_own_stack(|| Model::parse(model, options))?;
            simulate(&model, options, it).map(SweepResult::of)
        })
    }

    pub fn bin(&self, samples: Samples, callback: Option<FrameCallback>) -> Result<()> {
        self.run(callback, |state, it| {
            samples::bin("value", samples, 1.0, &state.options, it).map(SweepResult::of)
        })
    }

    pub fn size_rings(&self, run: &Path, callback: Option<FrameCallback>) -> Result<()> {
        self.run(callback, |state, it| {
            capacity::answer_for(run, &state.question, &state.options, it)
                .map(SweepResult::Capacity)
        })
    }

    fn run(
        &self,
        callback: Option<FrameCallback>,
        sweep: impl FnOnce(&State, &mut dyn Watcher) -> Result<SweepResult>,
    ) -> Result<()> {
        let mut state = self.state()?;
        state.outcome = None;
        let is_cancelled = &self.is_cancelled;
        let outcome = sweep(
            &state,
            &mut HostWatcher {
                callback,
                is_cancelled,
            },
        );
        is_cancelled.store(false, Ordering::Relaxed);
        state.outcome = Some(outcome?);
        Ok(())
    }

    pub fn cancel(&self) {
        self.is_cancelled.store(true, Ordering::Relaxed);
    }

    pub fn json(&self) -> Result<Vec<u8>> {
        let state = self.state()?;
        let outcome =
            (state.outcome.as_ref()).ok_or_else(|| Error::state("the sweep has no result"))?;
        serde_json::to_vec(outcome).map_err(|error| Error::refused(error.to_string()))
    }
}

/// Passes frames to the host's callback, and hears of a cancel from that or from another thread.
struct HostWatcher<'a, 'b> {
    callback: Option<FrameCallback<'a>>,
    is_cancelled: &'b AtomicBool,
}

impl Watcher for HostWatcher<'_, '_> {
    fn should_go_on(&mut self, _: f64) -> bool {
        !self.is_cancelled.load(Ordering::Relaxed)
    }

    fn wants_frames(&self) -> bool {
        self.callback.is_some()
    }

    fn frame(&mut self, frame: Frame<'_>, trials: u64, done: f64) {
        if self.should_go_on(done)
            && let Some(callback) = &mut self.callback
            && !callback(frame, trials, done)
        {
            self.is_cancelled.store(true, Ordering::Relaxed);
        }
    }
}
