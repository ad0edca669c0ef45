//! Cuts a sweep into pieces that are short enough to cancel and small enough for a back end.
//!
//! Trials are taken a tile at a time, and a tile is stepped a chunk of frames at a time. Only whole
//! tiles join the result, so every frame of it covers the same trials.

use std::ops::Range;

use super::plan::{Plan, TrialError};
use super::tile::{Chunk, Tile};
use super::{cpu, gpu};
use scopestats_compute::backend::Backend;
use scopestats_compute::device::Device;
use scopestats_compute::outcome::Series;
use scopestats_compute::{
    Fault, Histogram, Options, Outcome, Watcher, check_memory, next_checkpoint,
};
use scopestats_model::error::Result;

/// Operations that pass before a person could cancel.
const INSTANT: u64 = 1 << 30;
const FIRST_CHUNK: u32 = 4;
const LONGEST_CHUNK: u64 = 512;
/// Fewer trials than this take no less time.
const FEWEST_COSTED: u64 = 256;
const FEWER_FRAMES: &str = "use fewer frames or metrics";

pub fn run(
    plan: &Plan,
    trials: Range<u64>,
    options: &Options,
    backend: &mut Backend,
    watcher: &mut dyn Watcher,
) -> Result<Outcome> {
    let empty = empty_outcome(plan, backend)?;
    resume(plan, empty, trials, options, backend, watcher)
}

/// `outcome` has the first of `trials`, and gets the rest.
pub fn resume(
    plan: &Plan,
    mut outcome: Outcome,
    trials: Range<u64>,
    options: &Options,
    backend: &mut Backend,
    watcher: &mut dyn Watcher,
) -> Result<Outcome> {
    let mut scheduler = Scheduler {
        plan,
        options,
        watcher,
        trials,
        chunk: FIRST_CHUNK,
        done: 0.0,
        previewed: 0,
    };
    // A shader can take a second to compile. So the processor shows the first checkpoint, which
    // the GPU's second supersedes; the result is the GPU's alone.
    let is_worth_a_preview = scheduler.trials.end - scheduler.trials.start > next_checkpoint(0);
    if backend.device.is_some() && scheduler.watcher.wants_frames() && is_worth_a_preview {
        let preview = backend.attempt(|_| scheduler.tile(None, &outcome))?;
        scheduler.previewed = preview.map_or(0, |(trials, _)| trials);
    }
    if backend.device.is_some() {
        cpu::probe_sizes(plan, &mut || scheduler.watcher.should_go_on(0.0));
        plan.sizes.add_headroom(&plan.program);
    }
    while outcome.trials < scheduler.trials.end - scheduler.trials.start {
        let Some((trials, tile)) = backend.attempt(|device| scheduler.tile(device, &outcome))?
        else {
            outcome.complete = false;
            break;
        };
        outcome.trials += trials;
        outcome.deadlocked = outcome.deadlocked.map(|sum| sum + tile.deadlocked);
        add_histograms(&mut outcome, tile.histograms);
    }
    outcome.choice = backend.choice.clone();
    Ok(outcome)
}

/// `histograms` are by frame, from the first on, and then by metric.
fn add_histograms(outcome: &mut Outcome, histograms: impl IntoIterator<Item = Histogram>) {
    let metrics = outcome.series.len();
    for (cell, histogram) in histograms.into_iter().enumerate() {
        outcome.series[cell % metrics].frames[cell / metrics].merge_and_pack(histogram);
    }
}

pub fn empty_outcome(plan: &Plan, backend: &Backend) -> Result<Outcome> {
    let frames = plan.sampled.end as usize;
    let cells = frames * plan.program.metrics.len();
    check_memory(
        2 * cells as u64 * Histogram::default().bytes(),
        FEWER_FRAMES,
    )?;
    let metrics = plan.model.metrics.keys().zip(&plan.program.metrics);
    let series = metrics.map(|(name, metric)| Series {
        name: name.clone(),
        fraction_bits: metric.fraction_bits,
        frames: vec![Histogram::default(); frames],
    });
    Ok(Outcome {
        deadlocked: Some(0),
        ..Outcome::new(backend.choice.clone(), plan.model.dt, series.collect())
    })
}

/// Where a sweep stands between two tiles.
struct Scheduler<'a> {
    plan: &'a Plan<'a>,
    options: &'a Options,
    watcher: &'a mut dyn Watcher,
    trials: Range<u64>,
    /// The most frames in the next chunk.
    chunk: u32,
    done: f64,
    /// Deliveries must cover more trials than this, so that neither the GPU after a preview nor the
    /// processor after a failed GPU replaces a frame with one of fewer trials.
    previewed: u64,
}

impl Scheduler<'_> {
    /// Simulates the trials that come after those of `so_far`, and says how many. That is 0 if they
    /// must be repeated with more room. `None` on a cancel.
    fn tile(
        &mut self,
        device: Option<&Device>,
        so_far: &Outcome,
    ) -> std::result::Result<Option<(u64, Chunk)>, Fault> {
        if !self.watcher.should_go_on(self.done) {
            return Ok(None);
        }
        let (plan, threads) = (self.plan, self.options.threads);
        let (first, all) = (
            self.trials.start + so_far.trials,
            self.trials.end - self.trials.start,
        );
        let cells = (self.options.surface.as_ref()).map_or(1, |_| self.options.grid.pow(2));
        let shader = device.map(|device| gpu::Shader::new(plan, device, cells * all));
        let limits = match &shader {
            Some(shader) => shader.limits(),
            None => cpu::limits(plan, threads, so_far.trials == 0),
        };
        let checkpoint = if self.watcher.wants_frames() {
            next_checkpoint(so_far.trials.max(self.previewed))
        } else {
            // Then a checkpoint only serves a cancel, so those that pass in an instant are skipped.
            next_checkpoint(so_far.trials.max(INSTANT / plan.work_of_a_trial()))
        };
        let count = (checkpoint.min(all) - so_far.trials)
            .min(limits.trials)
            .min(self.options.tile);
        let trials = first..first + count;
        let mut tile: Box<dyn Tile> = match shader {
            Some(shader) => Box::new(gpu::Trials::start(shader, trials)?),
            None => Box::new(cpu::Trials::start(plan, threads, trials)?),
        };

        let metrics = so_far.series.len() as u64;
        let mut bytes = so_far.bytes();
        let mut whole = Chunk::default();
        let (mut frame, frames) = (0, plan.sampled.end);
        while frame < frames {
            if !self.watcher.should_go_on(self.done) {
                return Ok(None);
            }
            let longest = (limits.work / (count.max(FEWEST_COSTED) * plan.cost()))
                .min(limits.cells / metrics)
                .clamp(1, LONGEST_CHUNK) as u32;
            let end = frames.min(frame + tile.fitting_frames(self.chunk.min(longest)));
            self.chunk = (2 * self.chunk).min(LONGEST_CHUNK as u32);
            let mut chunk = tile.advance(frame..end, &so_far.series)?;
            for &store in &chunk.outgrown {
                if !plan.sizes.double(&plan.program, store) {
                    let failure = TrialError::Tokens(plan.program.stores[store].place);
                    return Err(Fault::Unconfirmed(plan.explain(failure, first, end - 1)));
                }
            }
            if !chunk.outgrown.is_empty() {
                return Ok(Some((0, Chunk::default())));
            }

            let stepped = count as f64 * (f64::from(end) / f64::from(frames));
            self.done = self.done.max((so_far.trials as f64 + stepped) / all as f64);
            if self.watcher.wants_frames() && so_far.trials + count > self.previewed {
                self.deliver(so_far, count, frame as usize, &chunk);
                self.previewed = so_far.trials + count - 1;
            }
            chunk.histograms.iter_mut().for_each(|it| it.bins.pack());
            bytes += chunk.histograms.iter().map(Histogram::bytes).sum::<u64>();
            check_memory(bytes, FEWER_FRAMES)?;
            whole.histograms.extend(chunk.histograms);
            whole.deadlocked += chunk.deadlocked;
            frame = end;
            if frame < frames && self.watcher.wants_preview() {
                let mut preview = so_far.clone();
                if so_far.trials == 0 {
                    (preview.trials, preview.complete) = (count, false);
                }
                add_histograms(&mut preview, whole.histograms.iter().cloned());
                self.watcher.preview(&preview);
            }
        }
        Ok(Some((count, whole)))
    }

    fn deliver(&mut self, so_far: &Outcome, trials: u64, first_frame: usize, chunk: &Chunk) {
        let metrics = so_far.series.len();
        for (cell, histogram) in chunk.histograms.iter().enumerate() {
            let (metric, index) = (cell % metrics, first_frame + cell / metrics);
            let mut merged = so_far.series[metric].frames[index].clone();
            merged.merge(histogram);
            if let Some(frame) = so_far.frame(metric, index, &merged) {
                self.watcher.frame(frame, so_far.trials + trials, self.done);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use scopestats_compute::device::Pick;

    use super::*;
    use crate::model::Model;

    /// Loses the device in the middle of a tile.
    struct Destroyer(Option<Arc<Device>>);

    impl Watcher for Destroyer {
        fn should_go_on(&mut self, done: f64) -> bool {
            if let Some(device) = self.0.take_if(|_| done > 0.4) {
                device.destroy();
            }
            true
        }
    }

    #[test]
    fn the_processor_takes_over_from_a_lost_device() {
        let device = Device::open(Pick::Rank(0)).ok().map(Arc::new);
        if crate::skip::unless(device.is_some(), "a Vulkan adapter") {
            return;
        }
        let model = "dt = 1\ntime = 2000\nplaces.a = 0\nmetrics.a = 'a'
            transitions = [{ outputs = { a = 1 }, rate = 0.5 }]";
        let options = Options {
            tile: 10,
            ..Options::default()
        };
        let model = Model::parse(model, &Default::default()).unwrap();
        let plan = Plan::new(&model, Vec::new(), 0);
        let [rescued, plain] = [device, None].map(|device| {
            let mut backend = Backend::choose(&options, 0.0).unwrap();
            backend.device = device.clone();
            run(&plan, 0..30, &options, &mut backend, &mut Destroyer(device)).unwrap()
        });
        assert!(rescued.choice.reason.contains("took over from the GPU"));
        assert!(rescued.series[0].frames == plain.series[0].frames);
    }
}
