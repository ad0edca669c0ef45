//! Refines a sweep in batches, so that it can be shown early, put aside and taken up again.
//!
//! After each batch the outcome is, bit for bit, that of one sweep of so many runs on the same back end.

use std::time::{Duration, Instant};

use crate::kernel::{self, Plan, bias, sources};
use crate::model::Model;
use scopestats_compute::backend::Backend;
use scopestats_compute::options::Request;
use scopestats_compute::{Options, Outcome, Watcher, next_checkpoint};
use scopestats_model::error::Result;

/// A longer step is split, since a cancel loses the batch at hand.
const BATCH_SECONDS: f64 = 1.0;
/// A thread takes about as long for fewer runs.
const FEWEST_FOR_A_THREAD: u64 = 64;

/// The batches that have finished.
#[derive(Clone)]
pub struct Refined {
    pub outcome: Outcome,
    /// In the last batch.
    pub runs_per_second: f64,
    backend: Backend,
}

pub struct Refiner<'a> {
    plan: Plan<'a>,
    options: &'a Options,
}

impl<'a> Refiner<'a> {
    /// It ends at `options.trials`.
    pub fn new(model: &'a Model, options: &'a Options) -> Result<Self> {
        let plan = Plan::new(model, sources(model, options)?, options.seed);
        Ok(Self { plan, options })
    }

    /// Adds one batch. `None` on a cancel.
    pub fn add_batch(
        &self,
        so_far: Option<&Refined>,
        watcher: &mut dyn Watcher,
    ) -> Result<Option<Refined>> {
        let (plan, options) = (&self.plan, self.options);
        let Some(so_far) = so_far else {
            let backend = Backend::choose(options, plan.cpu_seconds(options.trials, options))?;
            return self.first_batch(backend, watcher);
        };
        let done = so_far.outcome.trials;
        let fitting = (so_far.runs_per_second * BATCH_SECONDS) as u64;
        let longest = fitting.max(FEWEST_FOR_A_THREAD * options.threads as u64);
        let end = next_checkpoint(done).min(done.saturating_add(longest));
        self.batch(so_far.outcome.clone(), end, so_far.backend.clone(), watcher)
    }

    fn first_batch(&self, backend: Backend, watcher: &mut dyn Watcher) -> Result<Option<Refined>> {
        let end = next_checkpoint(0);
        // A shader can take a second to compile, so the processor gives the first picture.
        if backend.device.is_some() {
            let on_cpu = Options {
                backend: Request::Cpu,
                ..self.options.clone()
            };
            let mut cpu = Backend::choose(&on_cpu, 0.0)?;
            cpu.choice.reason = "the GPU is about to start".to_owned();
            let empty = kernel::empty_outcome(&self.plan, &cpu)?;
            match self.batch(empty, end, cpu, watcher)? {
                Some(preview) => watcher.preview(&preview.outcome),
                None => return Ok(None),
            }
        }
        let empty = kernel::empty_outcome(&self.plan, &backend)?;
        let Some(mut first) = self.batch(empty, end, backend, watcher)? else {
            return Ok(None);
        };
        let mut should_go_on = || watcher.should_go_on(0.0);
        let is_done = bias::find(&self.plan, &mut first.outcome.bias, &mut should_go_on);
        Ok(is_done.then_some(first))
    }

    fn batch(
        &self,
        so_far: Outcome,
        end: u64,
        mut backend: Backend,
        watcher: &mut dyn Watcher,
    ) -> Result<Option<Refined>> {
        let (done, was_on_gpu) = (so_far.trials, backend.device.is_some());
        let (trials, start) = (0..end.min(self.options.trials), Instant::now());
        let outcome = kernel::resume(
            &self.plan,
            so_far,
            trials,
            self.options,
            &mut backend,
            watcher,
        )?;
        // No command would repeat a result that two back ends had shared.
        if was_on_gpu && backend.device.is_none() {
            return self.first_batch(backend, watcher);
        }
        let seconds = start.elapsed().max(Duration::from_micros(1)).as_secs_f64();
        Ok(outcome.complete.then(|| Refined {
            runs_per_second: (outcome.trials - done) as f64 / seconds,
            outcome,
            backend,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::simulate;
    use scopestats_compute::Unwatched;
    use scopestats_compute::device::{Device, Pick};

    const MODEL: &str = "dt = 1\ntime = 40\nsample = 'all'\nparameters.x = 1\nplaces.a = 0
        metrics.a = 'a / 3'\ntransitions = [{ outputs = { a = 1 }, rate = 'x' }]";

    fn options(trials: u64) -> Options {
        let mut options = Options {
            trials,
            ..Options::default()
        };
        options.set("range", "x=0.1..2").unwrap();
        options
    }

    #[test]
    fn each_batch_leaves_what_one_sweep_of_so_many_runs_gives() {
        refine_and_compare(Request::Cpu);
        if !crate::skip::unless(Device::shared(Pick::Rank(0)).is_ok(), "a Vulkan adapter") {
            refine_and_compare(Request::Gpu);
        }
    }

    fn refine_and_compare(backend: Request) {
        let options = |trials| Options {
            backend,
            ..options(trials)
        };
        let top = options(700);
        let model = Model::parse(MODEL, &top).unwrap();
        let (mut so_far, mut steps) = (None, Vec::new());
        while steps.last() != Some(&700) {
            let refiner = Refiner::new(&model, &top).unwrap();
            so_far = refiner.add_batch(so_far.as_ref(), &mut Unwatched).unwrap();
            let outcome = &so_far.as_ref().unwrap().outcome;
            let whole = simulate(&model, &options(outcome.trials), &mut Unwatched).unwrap();
            assert!(!whole.bias.is_empty());
            let [outcome_json, whole] = [outcome, &whole].map(serde_json::to_string);
            assert_eq!(outcome_json.unwrap(), whole.unwrap());
            steps.push(outcome.trials);
        }
        assert!([8, 25, 100, 500].iter().all(|it| steps.contains(it)));
    }

    #[test]
    fn after_a_lost_device_the_processor_starts_from_nothing() {
        let device = Device::open(Pick::Rank(0)).ok().map(std::sync::Arc::new);
        if crate::skip::unless(device.is_some(), "a Vulkan adapter") {
            return;
        }
        let options = options(100);
        let model = Model::parse(MODEL, &options).unwrap();
        let refiner = Refiner::new(&model, &options).unwrap();
        let mut first = refiner.add_batch(None, &mut Unwatched).unwrap().unwrap();
        first.backend.device = device.inspect(|it| it.destroy());
        let next = refiner
            .add_batch(Some(&first), &mut Unwatched)
            .unwrap()
            .unwrap();
        assert!(next.outcome.choice.reason.contains("took over"));
        assert!(next.outcome.series[0].frames == first.outcome.series[0].frames);
    }

    /// Keeps each preview's samples, by frame.
    struct Previews(Vec<Vec<u64>>);

    impl Watcher for Previews {
        fn should_go_on(&mut self, _: f64) -> bool {
            true
        }

        fn wants_preview(&self) -> bool {
            true
        }

        fn preview(&mut self, outcome: &Outcome) {
            let counts = outcome.frames(0).map(|it| it.histogram.count());
            self.0.push(counts.collect());
        }
    }

    #[test]
    fn a_batch_joins_the_previews_frame_by_frame() {
        let options = options(25);
        let model = Model::parse(MODEL, &options).unwrap();
        let refiner = Refiner::new(&model, &options).unwrap();
        let mut seen = Previews(Vec::new());
        let first = refiner.add_batch(None, &mut seen).unwrap();
        assert_eq!(seen.0[..2], [vec![8; 4], vec![8; 12]]);
        seen.0.clear();
        refiner.add_batch(first.as_ref(), &mut seen).unwrap();
        assert_eq!(seen.0[0], [vec![25; 4], vec![8; 37]].concat());
    }
}
