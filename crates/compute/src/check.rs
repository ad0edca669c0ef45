//! Runs one sweep on both back ends, and compares their results and their speeds.

use std::time::Instant;

use indexmap::IndexMap;

use crate::backend::Backend;
use crate::distance::Distance;
use crate::options::{Options, Request};
use crate::outcome::Outcome;
use crate::watcher::{Subtask, Watcher};
use scopestats_model::error::{Error, Result};

#[derive(Debug, serde::Serialize)]
pub struct Check {
    pub agree: bool,
    pub runs: u64,
    pub frames: usize,
    pub adapter: String,
    pub threads: usize,
    /// The time to open the GPU and compile the shader, which its speed leaves out.
    pub gpu_start_ns: u64,
    pub cpu: Speed,
    pub gpu: Speed,
    pub metrics: IndexMap<String, Distance>,
}

#[derive(Debug, serde::Serialize)]
pub struct Speed {
    pub total_ns: u64,
    pub ns_per_run_frame: f64,
}

/// Cancels a sweep as soon as it has stepped a frame.
struct FirstFrame;

impl Watcher for FirstFrame {
    fn should_go_on(&mut self, done: f64) -> bool {
        done == 0.0
    }
}

impl Check {
    /// `sweep` gives histograms that cover `options.trials` trials. `None` after a cancel.
    pub fn of(
        options: &Options,
        watcher: &mut dyn Watcher,
        sweep: impl Fn(&Options, &mut dyn Watcher) -> Result<Outcome>,
    ) -> Result<Option<Self>> {
        let on = |backend| Options {
            backend,
            ..options.clone()
        };
        let start = Instant::now();
        let device = Backend::choose(&on(Request::Gpu), 0.0)?.device;
        sweep(&on(Request::Gpu), &mut FirstFrame)?;
        let gpu_start_ns = start.elapsed().as_nanos() as u64;

        let mut part = Subtask::new(watcher, 2, false);
        let mut timed = |backend| -> Result<_> {
            let start = Instant::now();
            let outcome = sweep(&on(backend), &mut part)?;
            part.index += 1;
            Ok((outcome, start.elapsed().as_nanos() as u64))
        };
        let ((cpu, cpu_ns), (gpu, gpu_ns)) = (timed(Request::Cpu)?, timed(Request::Gpu)?);
        if !(cpu.complete && gpu.complete) {
            return Ok(None);
        }
        if gpu.choice.backend != "gpu" {
            let why = gpu.choice.reason;
            return Err(Error::refused(format!(
                "there is nothing to compare, since the CPU did the GPU's sweep too ({why})"
            )));
        }

        let (runs, frames) = (
            cpu.trials,
            cpu.series.first().map_or(0, |it| it.frames.len()),
        );
        let speed = |total_ns| Speed {
            total_ns,
            ns_per_run_frame: total_ns as f64 / (runs as f64 * frames as f64),
        };
        let metrics: IndexMap<_, _> = (cpu.series.iter().zip(&gpu.series))
            .map(|(cpu, gpu)| (cpu.name.clone(), Distance::between([cpu, gpu], runs)))
            .collect();
        Ok(Some(Self {
            agree: metrics.values().all(|it| it.agrees()),
            runs,
            frames,
            adapter: device.map(|it| it.name.clone()).unwrap_or_default(),
            threads: options.threads,
            gpu_start_ns,
            cpu: speed(cpu_ns),
            gpu: speed(gpu_ns),
            metrics,
        }))
    }
}
