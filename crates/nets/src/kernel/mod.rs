//! The kernel that simulates a model.
//!
//! Runs are taken a tile at a time, and a tile is stepped a chunk of frames at a time. Only whole
//! tiles join the result, so every frame of it covers the same runs.

pub mod bias;
mod bytecode;
mod cpu;
mod gpu;
mod plan;
mod program;
mod wgsl;

use std::ops::Range;

pub use plan::{Plan, sources};

use crate::{Model, surface};
use scopestats_compute::backend::{Backend, Fault};
use scopestats_compute::device::Device;
use scopestats_compute::outcome::Series;
use scopestats_compute::shards::Part;
use scopestats_compute::{Histogram, Options, Outcome, Watcher, check_memory, next_rung};
use scopestats_model::error::Result;

/// About the operations that one core does in a second, as `Program::cost` counts them.
const CORE_SPEED: f64 = 3e10;
/// Operations that pass before a person could cancel.
const INSTANT: u64 = 1 << 30;
const FIRST_CHUNK: u32 = 4;
const LONGEST_CHUNK: u64 = 512;
const FEWER_FRAMES: &str = "use fewer frames or metrics";

/// What a tile's runs did in some frames.
struct Chunk {
    /// By frame, then by metric.
    histograms: Vec<Histogram>,
    /// Counted if the chunk has the plan's deadlock frame.
    deadlocked: u64,
}

/// Some runs on one back end, stopped between two frames.
trait Tile {
    /// `known` has the earlier tiles' histograms, whose strides are a first guess.
    fn advance(
        &mut self,
        frames: Range<u32>,
        known: &[Series],
    ) -> std::result::Result<Chunk, Fault>;
}

/// How much a back end takes on at once.
struct Appetite {
    runs: u64,
    /// Operations between two chances to cancel.
    work: u64,
    /// Histograms in a chunk.
    cells: u64,
    /// Frames in a chunk.
    frames: u64,
}

pub fn simulate(model: &Model, options: &Options, watcher: &mut dyn Watcher) -> Result<Outcome> {
    if let Some(metric) = &options.surface {
        return surface::map(model, metric, options, watcher);
    }
    let plan = Plan::new(model, sources(model, options)?, options.seed);
    let runs = (options.shard).map_or(0..options.runs, |shard| shard.runs(options.runs));
    let seconds = plan.cpu_seconds(runs.end - runs.start, options);
    let mut backend = Backend::choose(options, seconds)?;
    let mut outcome = run(&plan, runs, options, &mut backend, watcher)?;
    if outcome.runs > 0 {
        outcome.complete &= bias::find(&plan, &mut outcome.bias, &mut || watcher.should_go_on(1.0));
    }
    outcome.part =
        (options.shard).map(|shard| Part::new(shard, options.runs, plan.fingerprint(), &outcome));
    Ok(outcome)
}

impl Plan<'_> {
    fn work_of_a_run(&self) -> u64 {
        u64::from(self.sampled.end) * self.program.cost()
    }

    pub fn cpu_seconds(&self, runs: u64, options: &Options) -> f64 {
        runs as f64 * self.work_of_a_run() as f64 / CORE_SPEED / options.threads as f64
    }
}

pub fn run(
    plan: &Plan,
    runs: Range<u64>,
    options: &Options,
    backend: &mut Backend,
    watcher: &mut dyn Watcher,
) -> Result<Outcome> {
    let mut outcome = empty_outcome(plan, backend)?;
    let mut pass = Pass {
        plan,
        options,
        watcher,
        runs,
        chunk: FIRST_CHUNK,
        done: 0.0,
        previewed: 0,
    };
    // A shader can take a second to compile. So the processor shows the first rung, which
    // the GPU's second supersedes; the result is the GPU's alone.
    let is_worth_a_preview = pass.runs.end - pass.runs.start > next_rung(0);
    if backend.device.is_some() && pass.watcher.wants_frames() && is_worth_a_preview {
        let preview = backend.attempt(|_| pass.tile(None, &outcome))?;
        pass.previewed = preview.map_or(0, |(runs, _)| runs);
    }
    while outcome.runs < pass.runs.end - pass.runs.start {
        let Some((runs, tile)) = backend.attempt(|device| pass.tile(device, &outcome))? else {
            outcome.complete = false;
            break;
        };
        outcome.runs += runs;
        outcome.deadlocked = outcome.deadlocked.map(|sum| sum + tile.deadlocked);
        let metrics = outcome.series.len();
        for (cell, histogram) in tile.histograms.into_iter().enumerate() {
            outcome.series[cell % metrics].frames[cell / metrics].merge(&histogram);
        }
    }
    outcome.choice = backend.choice.clone();
    Ok(outcome)
}

fn empty_outcome(plan: &Plan, backend: &Backend) -> Result<Outcome> {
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
        choice: backend.choice.clone(),
        runs: 0,
        complete: true,
        deadlocked: Some(0),
        bias: Vec::new(),
        dt: plan.model.dt,
        series: series.collect(),
        part: None,
        surface: None,
    })
}

struct Pass<'a> {
    plan: &'a Plan<'a>,
    options: &'a Options,
    watcher: &'a mut dyn Watcher,
    runs: Range<u64>,
    /// The most frames in the next chunk.
    chunk: u32,
    done: f64,
    /// Deliveries must cover more runs than this, so that neither the GPU after a preview nor the
    /// processor after a failed GPU replaces a frame with one of fewer runs.
    previewed: u64,
}

impl Pass<'_> {
    /// Simulates the runs that come after those of `so_far`, and says how many. `None` on a cancel.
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
            self.runs.start + so_far.runs,
            self.runs.end - self.runs.start,
        );
        let cells = (self.options.surface.as_ref()).map_or(1, |_| self.options.grid.pow(2));
        let shader = device.map(|device| gpu::Shader::new(plan, device, cells * all));
        let appetite = match &shader {
            Some(shader) => shader.appetite(),
            None => cpu::appetite(plan, threads),
        };
        let rung = if self.watcher.wants_frames() {
            next_rung(so_far.runs.max(self.previewed))
        } else {
            // Then a rung only serves a cancel, so those that pass in an instant are skipped.
            next_rung(so_far.runs.max(INSTANT / plan.work_of_a_run()))
        };
        let count = (rung.min(all) - so_far.runs)
            .min(appetite.runs)
            .min(self.options.tile);
        let runs = first..first + count;
        let mut tile: Box<dyn Tile> = match shader {
            Some(shader) => Box::new(shader.start(runs)?),
            None => Box::new(cpu::Runs::start(plan, threads, runs)?),
        };

        let metrics = so_far.series.len() as u64;
        let longest = (appetite.work / (count * plan.program.cost()))
            .min(appetite.cells / metrics)
            .min(appetite.frames)
            .clamp(1, LONGEST_CHUNK) as u32;
        let known = so_far.series.iter().flat_map(|series| &series.frames);
        let mut bytes: u64 = known.map(Histogram::bytes).sum();
        let mut whole = Chunk {
            histograms: Vec::new(),
            deadlocked: 0,
        };
        let (mut frame, frames) = (0, plan.sampled.end);
        while frame < frames {
            if !self.watcher.should_go_on(self.done) {
                return Ok(None);
            }
            let end = frames.min(frame + self.chunk.min(longest));
            self.chunk = (2 * self.chunk).min(LONGEST_CHUNK as u32);
            let chunk = tile.advance(frame..end, &so_far.series)?;
            bytes += chunk.histograms.iter().map(Histogram::bytes).sum::<u64>();
            check_memory(bytes, FEWER_FRAMES)?;

            let stepped = count as f64 * (f64::from(end) / f64::from(frames));
            self.done = self.done.max((so_far.runs as f64 + stepped) / all as f64);
            if self.watcher.wants_frames() && so_far.runs + count > self.previewed {
                self.deliver(so_far, count, frame as usize, &chunk);
                self.previewed = so_far.runs + count - 1;
            }
            whole.histograms.extend(chunk.histograms);
            whole.deadlocked += chunk.deadlocked;
            frame = end;
        }
        Ok(Some((count, whole)))
    }

    fn deliver(&mut self, so_far: &Outcome, runs: u64, first_frame: usize, chunk: &Chunk) {
        let metrics = so_far.series.len();
        for (cell, histogram) in chunk.histograms.iter().enumerate() {
            let (metric, index) = (cell % metrics, first_frame + cell / metrics);
            let mut merged = so_far.series[metric].frames[index].clone();
            merged.merge(histogram);
            if let Some(frame) = so_far.frame(metric, index, &merged) {
                self.watcher.frame(frame, so_far.runs + runs, self.done);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use scopestats_compute::device::Pick;

    use super::*;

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
        let model = Model::parse(model).unwrap();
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
