//! A program on the GPU. The layouts here are those of `shaders/net.wgsl`.

use std::ops::Range;

use super::bytecode::Bytecode;
use super::plan::{Plan, TrialError};
use super::program::{Metric, Program, Reading};
use super::tile::{Chunk, Tile, TileLimits};
use super::wgsl;
use scopestats_compute::Fault;
use scopestats_compute::device::{Buffer, ComputePipeline, Device, WORKGROUP};
use scopestats_compute::histogram::fitting_shift;
use scopestats_compute::outcome::Series;
use scopestats_compute::{Histogram, Scale};

/// The output's words before its cells.
const OUTPUT_HEADER: usize = 7;
/// A cell's words before its bins: the largest sample, the smallest, and six 64-bit partial sums.
const CELL_HEADER: usize = 14;
/// A program up to this size compiles in about a second, and is never interpreted.
const SMALL_PROGRAM: usize = 400;
/// Mesa's software adapter ends an invocation's loops after 65,535 iterations in all.
const ITERATIONS: usize = 60_000;

/// Roughly, the seconds that a driver takes to compile a program, or `None` for a small one. This and
/// the figures in [`Shader::new`] were measured on Mesa's software adapter.
fn compile_seconds(program: &Program, code: &Bytecode) -> Option<f64> {
    let size = code.instructions.len() + 6 * program.places + 3 * program.metrics.len();
    let thousands = size as f64 / 1e3;
    (size > SMALL_PROGRAM).then_some(2.0 * thousands + 1.3 * thousands * thousands)
}

/// A plan as a device is to run it.
pub struct Shader<'a> {
    plan: &'a Plan<'a>,
    device: &'a Device,
    /// `None` if the program is compiled into the shader.
    code: Option<Bytecode>,
    /// Each metric has code of its own, which is faster than a loop over them but slow to compile.
    is_unrolled: bool,
}

impl<'a> Shader<'a> {
    /// Takes the form that should finish a sweep of `trials` soonest, compiling included.
    pub fn new(plan: &'a Plan<'a>, device: &'a Device, trials: u64) -> Self {
        let program = &plan.program;
        // The seconds that one more interpreted instruction adds to the sweep. The figure for hardware
        // is a guess from memory bandwidth.
        let trial_frames = trials as f64 * f64::from(plan.sampled.end);
        let instruction = trial_frames * if device.is_software { 2e-7 } else { 1e-10 };
        let code = Some(Bytecode::of(program)).filter(|code| {
            let interpreting = instruction * code.instructions.len() as f64;
            compile_seconds(program, code).is_some_and(|compiling| interpreting < compiling)
        });
        // A metric takes a fifth of a second to compile, and in the loop a fifth of an instruction.
        let most_unrolled = if instruction > 1.0 { 16 } else { 3 };
        Self {
            plan,
            device,
            code,
            is_unrolled: program.metrics.len() <= most_unrolled,
        }
    }

    pub fn limits(&self) -> TileLimits {
        let (program, device) = (&self.plan.program, self.device);
        let (words, instructions) =
            (self.code.as_ref()).map_or((0, 0), |it| (it.words, it.instructions.len()));
        let fitting = device.max_words().min(1 << 25) / words.max(program.words()) as u64;
        // Each loop takes one more iteration to end.
        let iterations_in_a_frame = instructions + program.metrics.len() + 4;
        let (trials, work) = if device.is_software {
            (1 << 16, 1 << 26)
        } else {
            (1 << 20, 1 << 32)
        };
        TileLimits {
            trials: fitting.min(device.max_invocations()).min(trials),
            // The interpreter goes to memory for every operand.
            work: if self.code.is_some() { work / 16 } else { work },
            cells: 2048,
            frames: ((ITERATIONS - program.places) / iterations_in_a_frame) as u64,
        }
    }

    pub fn start(&self, trials: Range<u64>) -> Result<Trials<'a>, Fault> {
        let (plan, device, code) = (self.plan, self.device, self.code.as_ref());
        let count = (trials.end - trials.start) as usize;
        let mut state = vec![0; plan.program.words() * count];
        plan.start(trials.clone(), &mut state, count)?;
        let (counts, constants) = state.split_at(plan.program.places * count);
        let mut words = counts.to_vec();
        words.resize(code.map_or(counts.len(), |it| it.words * count), 0);
        let cells = cells(&plan.program);
        let unrolled = self.is_unrolled.then_some(&cells[..]);
        let source = wgsl::source(&plan.program, row(&plan.program), unrolled, code);
        Ok(Trials {
            plan,
            device,
            pipeline: device.pipeline(&source)?,
            trials,
            constants: device.upload(constants)?,
            table: device.upload(&table(&cells, code))?,
            before: device.upload(&words)?,
            after: device.zeros(words.len())?,
        })
    }
}

/// The words in one frame's cells.
fn row(program: &Program) -> usize {
    (program.metrics.iter().map(|it| CELL_HEADER + it.slots)).sum()
}

/// By metric: its units in 1 as a float or else 0 for a count, its bins, and where its cell starts in
/// a frame's row.
fn cells(program: &Program) -> Vec<[u32; 3]> {
    let mut end = 0;
    let cell = |metric: &Metric| {
        let scale = match metric.reading {
            Reading::Count(_) => 0,
            Reading::Computed(_) => ((1u64 << metric.fraction_bits) as f32).to_bits(),
        };
        let offset = end;
        end += (CELL_HEADER + metric.slots) as u32;
        [scale, metric.slots as u32, offset]
    };
    program.metrics.iter().map(cell).collect()
}

/// By metric, its cell and the word that the interpreter keeps it in. Then the instructions.
fn table(cells: &[[u32; 3]], code: Option<&Bytecode>) -> Vec<u32> {
    let mut table = Vec::new();
    for (metric, cell) in cells.iter().enumerate() {
        table.extend(cell);
        table.push(code.map_or(0, |code| code.readings[metric]));
    }
    table.extend(code.iter().flat_map(|it| it.instructions.as_flattened()));
    table
}

pub struct Trials<'a> {
    plan: &'a Plan<'a>,
    device: &'a Device,
    pipeline: ComputePipeline,
    trials: Range<u64>,
    /// Keys and inputs.
    constants: Buffer,
    table: Buffer,
    /// The counts, and the interpreter's other words. A dispatch reads one and writes the other, so
    /// that it can be repeated.
    before: Buffer,
    after: Buffer,
}

impl Trials<'_> {
    fn dispatch(&self, frames: &Range<u32>, shifts: &[u32]) -> Result<Vec<u32>, Fault> {
        let (plan, trials) = (self.plan, self.trials.end - self.trials.start);
        let job = [
            trials as u32,
            frames.start,
            frames.end,
            plan.sampled.start,
            plan.model.samples_all.into(),
            plan.deadlock_frame(),
            plan.program.places as u32,
            plan.program.metrics.len() as u32,
        ];
        let job = self.device.upload(&[&job, shifts].concat())?;
        let output = self.device.run(
            &self.pipeline,
            &[
                &job,
                &self.constants,
                &self.table,
                &self.before,
                &self.after,
            ],
            trials.div_ceil(WORKGROUP),
            OUTPUT_HEADER + frames.len() * row(&plan.program),
        )?;
        let [_, _, failures, kind, index, trial, frame] = std::array::from_fn(|word| output[word]);
        if failures == 0 {
            return Ok(output);
        }
        let failure = [TrialError::Rate, TrialError::Overflow, TrialError::Metric][kind as usize](
            index as usize,
        );
        let trial = self.trials.start + u64::from(trial);
        Err(Fault::Unconfirmed(plan.explain(failure, trial, frame)))
    }
}

impl Tile for Trials<'_> {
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
                    outgrown: Vec::new(),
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
        bins: Vec::from_iter(keys.map(|key| u64::from(slots[key as usize % slots.len()]))).into(),
        sum: limbs.fold(0, |sum, limb| (sum << 16) + limb),
    })
}
