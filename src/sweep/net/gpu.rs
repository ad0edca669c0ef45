//! A program on the GPU. The layouts here are those of `shaders/net.wgsl`.

use std::ops::Range;

use wgpu::{Buffer, ComputePipeline};

use super::plan::Mishap;
use super::program::{Metric, Reading};
use super::{Appetite, Chunk, Plan, Tile, wgsl};
use crate::sweep::backend::Fault;
use crate::sweep::device::{Device, WORKGROUP};
use crate::sweep::histogram::fitting_shift;
use crate::sweep::outcome::Series;
use crate::sweep::{Histogram, Scale};

/// The output's words before its cells.
const OUTPUT_HEADER: usize = 7;
/// A cell's words before its bins: the largest sample, the smallest, and six 64-bit partial sums.
pub const CELL_HEADER: usize = 14;

pub fn appetite(plan: &Plan, device: &Device) -> Appetite {
    let fitting = device.max_words().min(1 << 25) / plan.program.words() as u64;
    let (runs, work) = if device.is_software {
        (1 << 16, 1 << 26)
    } else {
        (1 << 20, 1 << 32)
    };
    Appetite {
        runs: fitting.min(device.max_invocations()).min(runs),
        work,
        cells: 2048,
    }
}

pub struct Runs<'a> {
    plan: &'a Plan<'a>,
    device: &'a Device,
    pipeline: ComputePipeline,
    runs: Range<u64>,
    /// Keys and inputs.
    constants: Buffer,
    /// The counts. A dispatch reads one and writes the other, so that it can be repeated.
    before: Buffer,
    after: Buffer,
}

impl<'a> Runs<'a> {
    pub fn start(plan: &'a Plan<'a>, device: &'a Device, runs: Range<u64>) -> Result<Self, Fault> {
        let count = (runs.end - runs.start) as usize;
        let mut state = vec![0; plan.program.words() * count];
        plan.start(runs.clone(), &mut state, count)?;
        let (counts, constants) = state.split_at(plan.program.places * count);
        Ok(Self {
            plan,
            device,
            pipeline: device.pipeline(&wgsl::source(&plan.program))?,
            runs,
            constants: device.upload(constants),
            before: device.upload(counts),
            after: device.zeros(counts.len()),
        })
    }

    fn dispatch(&self, frames: &Range<u32>, shifts: &[u32]) -> Result<Vec<u32>, Fault> {
        let (plan, runs) = (self.plan, self.runs.end - self.runs.start);
        let job = [
            runs as u32,
            frames.start,
            frames.end,
            plan.sampled.start,
            plan.model.samples_all.into(),
            plan.deadlock_frame(),
        ];
        let job = self.device.upload(&[&job, shifts].concat());
        let row: usize = (plan.program.metrics.iter())
            .map(|it| CELL_HEADER + it.slots)
            .sum();
        let output = self.device.run(
            &self.pipeline,
            &[&job, &self.constants, &self.before, &self.after],
            runs.div_ceil(WORKGROUP),
            OUTPUT_HEADER + frames.len() * row,
        )?;
        let [_, _, mishaps, kind, index, run, frame] = std::array::from_fn(|word| output[word]);
        if mishaps == 0 {
            return Ok(output);
        }
        let mishap =
            [Mishap::Rate, Mishap::Overflow, Mishap::Metric][kind as usize](index as usize);
        Err(plan
            .explain(mishap, self.runs.start + u64::from(run), frame)
            .into())
    }
}

impl Tile for Runs<'_> {
    fn advance(&mut self, frames: Range<u32>, known: &[Series]) -> Result<Chunk, Fault> {
        let guesses = |frame| {
            known
                .iter()
                .map(move |it| it.frames[frame as usize].shift())
        };
        let mut shifts: Vec<_> = frames.clone().flat_map(guesses).collect();
        // The first try learns the exact bounds, so the second fits.
        for _ in 0..2 {
            let output = self.dispatch(&frames, &shifts)?;
            let mut cells = &output[OUTPUT_HEADER..];
            let mut histograms = Vec::new();
            for (shift, metric) in shifts
                .iter_mut()
                .zip(self.plan.program.metrics.iter().cycle())
            {
                let cell;
                (cell, cells) = cells.split_at(CELL_HEADER + metric.slots);
                histograms.extend(decode(cell, metric, shift));
            }
            if histograms.len() == shifts.len() {
                std::mem::swap(&mut self.before, &mut self.after);
                return Ok(Chunk {
                    histograms,
                    deadlocked: output[1].into(),
                });
            }
        }
        Err(Fault::Device(
            "it gave two answers to one question".to_owned(),
        ))
    }
}

/// If samples escaped the window, this raises `shift` to hold them and gives nothing.
fn decode(cell: &[u32], metric: &Metric, shift: &mut u32) -> Option<Histogram> {
    let (header, slots) = cell.split_at(CELL_HEADER);
    if header[..2] == [0, 0] {
        return Some(Histogram::default());
    }
    let [most, least] = [header[0], !header[1]].map(|rank| match metric.reading {
        Reading::Count(_) => i128::from(rank),
        Reading::Computed(_) if rank >> 31 == 1 => f32::from_bits(rank ^ (1 << 31)) as i128,
        Reading::Computed(_) => f32::from_bits(!rank) as i128,
    });
    let fitting = fitting_shift(least, most, *shift);
    if std::mem::replace(shift, fitting) != fitting {
        return None;
    }
    let limbs = header[2..].as_chunks().0.iter().rev();
    let limbs = limbs.map(|&[low, high]| i128::from(high as i32) << 32 | i128::from(low));
    let keys = least >> fitting..=most >> fitting;
    Some(Histogram {
        scale: Scale::Linear { shift: fitting },
        first: *keys.start(),
        bins: keys
            .map(|key| slots[key as usize % slots.len()].into())
            .collect(),
        sum: limbs.fold(0, |sum, limb| (sum << 16) + limb),
    })
}
