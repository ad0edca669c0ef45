//! One metric's final value over a grid of two parameters, filled coarse to fine.

use std::cmp::Reverse;

use scopestats_compute::outcome::{Axis, Surface};

use crate::kernel::{self, Plan, bias};
use crate::model::{Model, unknown};
use scopestats_compute::backend::Backend;
use scopestats_compute::options::Source;
use scopestats_compute::{Options, Outcome, Subtask, Watcher};
use scopestats_model::SortRows;
use scopestats_model::error::{Error, Result};

/// The cells that are checked for bias. The first ones are a coarse grid over both ranges.
const CHECKED_CELLS: usize = 25;

fn setting(axis: &Axis, step: usize) -> String {
    format!("{} = {}", axis.parameter, axis.values[step])
}

/// The corners, then the cells that halve the spacing, and so on.
fn coarse_to_fine(side: usize) -> Vec<usize> {
    let coarseness = |index: usize| (index % (side - 1)).trailing_zeros();
    let mut cells: Vec<_> = (0..side * side).collect();
    cells.sort_rows_by_key(|cell| Reverse(coarseness(cell / side).min(coarseness(cell % side))));
    cells
}

/// The two axes, in the order in which their ranges were given.
fn axes(model: &Model, options: &Options) -> Result<[Axis; 2]> {
    let axis = |(name, source): &(String, Source)| {
        let &Source::Range(low, high) = source else {
            return None;
        };
        let shares = (0..options.grid).map(|step| step as f64 / (options.grid - 1) as f64);
        Some(Axis {
            parameter: name.clone(),
            values: shares.map(|it| low * (1.0 - it) + high * it).collect(),
            index: model.parameters.get_index_of(name)?,
        })
    };
    let axes: Vec<_> = options.parameters.iter().filter_map(axis).collect();
    let count = axes.len();
    (axes.try_into())
        .map_err(|_| Error::refused(format!("a surface needs two ranges, not {count}")))
}

/// A surface that can be filled a few cells at a time.
pub struct Mapper<'a> {
    /// It has only the surface's metric.
    model: Model,
    metric: &'a str,
    options: &'a Options,
    sources: Vec<Source>,
    axes: [Axis; 2],
}

impl<'a> Mapper<'a> {
    pub fn new(model: &Model, metric: &'a str, options: &'a Options) -> Result<Self> {
        if options.shard.is_some() {
            return Err(Error::refused("a surface can't be sharded"));
        }
        let mut narrowed = model.clone();
        narrowed.samples_all = true;
        narrowed.metrics.retain(|name, _| name == metric);
        if narrowed.metrics.is_empty() {
            let known = model.metrics.keys().map(String::as_str);
            return Err(Error::refused(unknown("metric", metric, known)));
        }
        Ok(Self {
            model: narrowed,
            metric,
            options,
            sources: kernel::sources(model, options)?,
            axes: axes(model, options)?,
        })
    }

    fn plan(&self, across: usize, up: usize) -> Plan<'_> {
        let ([x, y], mut sources) = (&self.axes, self.sources.clone());
        sources[x.index] = Source::Fixed(x.values[across]);
        sources[y.index] = Source::Fixed(y.values[up]);
        // The cells share their random draws, so that noise does not hide the slope.
        let mut plan = Plan::new(&self.model, sources, self.options.seed);
        plan.sampled.start = self.model.last_frame;
        plan
    }

    /// Goes on from `so_far`, which is what a cancel left.
    pub fn fill(self, so_far: Option<Outcome>, watcher: &mut dyn Watcher) -> Result<Outcome> {
        let ([x, y], options) = (&self.axes, self.options);
        let side = x.values.len();
        let cells = side * side;
        let seconds = (self.plan(0, 0)).cpu_seconds(options.trials * cells as u64, options);
        let mut backend = Backend::choose(options, seconds)?;

        let (surface, mut bias) = so_far.map(|it| (it.surface, it.bias)).unwrap_or_default();
        let mut means = surface.map_or_else(|| vec![vec![None; side]; side], |it| it.means);
        for (cells_done, cell) in coarse_to_fine(side).into_iter().enumerate() {
            let (across, up) = (cell % side, cell / side);
            if means[up][across].is_some() {
                continue;
            }
            let mut share = Subtask::new(watcher, cells, false);
            share.index = cells_done;
            let plan = self.plan(across, up);
            let outcome = kernel::run(&plan, 0..options.trials, options, &mut backend, &mut share)
                .map_err(|error| {
                    let (across, up) = (setting(x, across), setting(y, up));
                    Error::refused(format!("{error} (with {across}, {up})"))
                })?;
            let Some(mut frame) = outcome.frames(0).last().filter(|_| outcome.complete) else {
                break;
            };
            let done = (cells_done + 1) as f64 / cells as f64;
            if cells_done < CHECKED_CELLS
                && !bias::find(&plan, &mut bias, &mut || watcher.should_go_on(done))
            {
                break;
            }
            means[up][across] = Some(frame.mean());
            frame.index = cell;
            watcher.frame(frame, options.trials, done);
        }
        let [x, y] = self.axes;
        Ok(Outcome {
            trials: options.trials,
            complete: means.iter().flatten().all(Option::is_some),
            bias,
            surface: Some(Surface {
                metric: self.metric.to_owned(),
                x,
                y,
                means,
            }),
            ..Outcome::new(backend.choice, self.model.dt, Vec::new())
        })
    }
}
