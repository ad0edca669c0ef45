//! A tile of trials on a device. The layouts here are those of `shaders/net.wgsl`.

use std::ops::Range;

use super::bytecode::Bytecode;
use super::{Shader, wgsl};
use crate::kernel::plan::TrialError;
use crate::kernel::program::{Metric, Program, Reading};
use crate::kernel::tile::{Chunk, Tile};
use scopestats_compute::device::{Buffer, ComputePipeline, WORKGROUP};
use scopestats_compute::histogram::fitting_shift;
use scopestats_compute::outcome::Series;
use scopestats_compute::{Fault, Histogram, Scale};

/// The output's words before its cells.
const OUTPUT_HEADER: usize = 7;
/// A cell's words before its bins: the largest sample, the smallest, and six 64-bit partial sums.
const CELL_HEADER: usize = 14;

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
    shader: Shader<'a>,
    pipeline: ComputePipeline,
    trials: Range<u64>,
    /// Keys and inputs.
    constants: Buffer,
    table: Buffer,
    /// The trials' changing words. A dispatch reads one and writes the other, so that it can be
    /// repeated.
    before: Buffer,
    after: Buffer,
    /// For each place of the loops: the most tokens that a trial has had there of late.
    counts: Vec<u32>,
}

impl<'a> Trials<'a> {
    pub fn start(shader: Shader<'a>, trials: Range<u64>) -> Result<Self, Fault> {
        let (plan, device, code) = (shader.plan, shader.device, shader.code.as_ref());
        let (program, count) = (&plan.program, (trials.end - trials.start) as usize);
        let mut state = vec![0; program.words() * count];
        plan.start(trials.clone(), &mut state, count)?;
        let (counts, constants) = state.split_at(program.places * count);
        let most = |place: &usize| {
            counts[place * count..][..count]
                .iter()
                .fold(0, |a, &b| b.max(a))
        };

        let mut words = counts.to_vec();
        for initial in &program.variables {
            words.resize(words.len() + count, initial.to_bits());
        }
        words.resize(shader.words() * count, 0);
        for (store, list) in program.stores.iter().zip(shader.list_starts().windows(2)) {
            plan.start_tokens(trials.clone(), store, |lane, values| {
                // Tokens that don't fit are noticed by their count.
                for (word, value) in (list[0]..list[1]).zip(values) {
                    words[word * count + lane] = value.to_bits();
                }
            })?;
        }

        let cells = cells(program);
        let unrolled = shader.is_unrolled.then_some(&cells[..]);
        let source = wgsl::source(plan, &shader.loops, row(program), unrolled, code);
        Ok(Self {
            pipeline: device.pipeline(&source)?,
            trials,
            constants: device.upload(constants)?,
            table: device.upload(&table(&cells, code))?,
            before: device.upload(&words)?,
            after: device.zeros(words.len())?,
            counts: shader.loops.places.iter().map(most).collect(),
            shader,
        })
    }

    fn len(&self) -> u64 {
        self.trials.end - self.trials.start
    }

    fn dispatch(&self, frames: &Range<u32>, shifts: &[u32]) -> Result<Vec<u32>, Fault> {
        let Shader { plan, device, .. } = self.shader;
        let mut job = vec![
            self.len() as u32,
            frames.start,
            frames.end,
            plan.sampled.start,
            plan.model.samples_all.into(),
            plan.deadlock_frame(),
            plan.program.places as u32,
            plan.program.metrics.len() as u32,
            0,
        ];
        let lists = self
            .shader
            .list_starts()
            .into_iter()
            .zip(self.shader.sizes.iter().chain(&[0]));
        job.extend(lists.flat_map(|(first, &size)| [first as u32, size]));
        job.extend(shifts);
        let job = device.upload(&job)?;
        let buffers = [
            &job,
            &self.constants,
            &self.table,
            &self.before,
            &self.after,
        ];
        let words = OUTPUT_HEADER + frames.len() * row(&plan.program) + self.counts.len();
        self.shader.risk(&self.counts, frames.len() as u32, || {
            device.run(
                &self.pipeline,
                &buffers,
                self.len().div_ceil(WORKGROUP),
                words,
            )
        })
    }

    /// The chunk to give if some store has too little room for `counts`.
    fn outgrown(&self, counts: &[u32]) -> Option<Chunk> {
        let sizes = &self.shader.sizes;
        let outgrown = Vec::from_iter((0..sizes.len()).filter(|&it| counts[it] > sizes[it]));
        (!outgrown.is_empty()).then(|| Chunk {
            outgrown,
            ..Chunk::default()
        })
    }

    fn check_for_failures(&self, output: &[u32]) -> Result<(), Fault> {
        let [_, _, failures, kind, index, trial, frame] = std::array::from_fn(|word| output[word]);
        if failures == 0 {
            return Ok(());
        }
        let kinds = [TrialError::Rate, TrialError::Overflow, TrialError::Metric];
        let (failure, trial) = (
            kinds[kind as usize](index as usize),
            self.trials.start + u64::from(trial),
        );
        Err(Fault::Unconfirmed(
            self.shader.plan.explain(failure, trial, frame),
        ))
    }
}

impl Tile for Trials<'_> {
    fn advance(&mut self, frames: Range<u32>, known: &[Series]) -> Result<Chunk, Fault> {
        if let Some(void) = self.outgrown(&self.counts) {
            return Ok(void);
        }
        let guesses = |frame| {
            known
                .iter()
                .map(move |it| it.frames[frame as usize].shift())
        };
        let mut shifts: Vec<_> = frames.clone().flat_map(guesses).collect();
        // The first try learns the exact bounds, so the second fits.
        for _ in 0..2 {
            let output = self.dispatch(&frames, &shifts)?;
            let (mut cells, counts) =
                output[OUTPUT_HEADER..].split_at(output.len() - OUTPUT_HEADER - self.counts.len());
            if let Some(void) = self.outgrown(counts) {
                return Ok(void);
            }
            self.check_for_failures(&output)?;
            let metrics = self.shader.plan.program.metrics.iter().cycle();
            let mut histograms = Vec::new();
            for (shift, metric) in shifts.iter_mut().zip(metrics) {
                let cell;
                (cell, cells) = cells.split_at(CELL_HEADER + metric.slots);
                histograms.extend(decode(cell, metric, shift));
            }
            if histograms.len() == shifts.len() {
                std::mem::swap(&mut self.before, &mut self.after);
                self.counts = counts.to_vec();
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

    fn fitting_frames(&self, mut frames: u32) -> u32 {
        while frames > 1 && !self.shader.fits(self.len(), &self.counts, frames) {
            frames = frames * 3 / 4;
        }
        frames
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
