//! A program on the GPU, with one invocation for each trial.
//!
//! - `wgsl` writes the shader. It has the program compiled in, with the help of `rule` and `code`, or
//!   it interprets `bytecode`.
//! - `trials` dispatches it, for as many frames at a time as `loops` allows.

mod bytecode;
mod code;
mod loops;
mod rule;
mod trials;
mod wgsl;

use bytecode::Bytecode;
use loops::Loops;
pub use trials::Trials;

use super::plan::Plan;
use super::program::{Program, Rule};
use super::tile::TileLimits;
use scopestats_compute::Fault;
use scopestats_compute::device::{Device, WORKGROUP};

/// A program up to this size compiles in about a second, and is never interpreted.
const SMALL_PROGRAM: usize = 400;
/// Mesa's software adapter ends an invocation's loops after 65,535 turns in all.
const TURNS: f64 = 60_000.0;
/// One frame with more turns could keep hardware busy until the system resets it.
const TURNS_IN_ONE_FRAME: f64 = (1 << 22) as f64;
/// About the operations in one turn of a loop over tokens.
const TURN_COST: f64 = 8.0;

/// The seconds that a sweep waits for its shader however short it is. Only a plain program can be
/// interpreted instead.
pub fn least_compile_seconds(program: &Program) -> f64 {
    if program.is_plain {
        return 0.0;
    }
    let attributes = |store: usize| program.stores[store].attributes.len();
    let rule = |rule: &Rule| {
        let picked = rule.picks.iter().map(|it| it.store);
        let words: usize = picked
            .chain(rule.kernel.result.iter().map(|it| it.store))
            .map(attributes)
            .sum();
        8 + rule.kernel.steps.len() + 4 * words
    };
    let steps = (program.codes().map(|it| it.steps.len()))
        .chain(program.stores.iter().map(|it| it.dynamics.steps.len()))
        .chain(program.rules.iter().map(rule));
    compile_seconds(program, steps.sum()).unwrap_or(0.0)
}

/// Roughly, the seconds that a driver takes to compile a program, or `None` for a small one. This and
/// the figures in [`Shader::new`] were measured on Mesa's software adapter.
fn compile_seconds(program: &Program, instructions: usize) -> Option<f64> {
    let size = instructions + 6 * program.places + 3 * program.metrics.len();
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
    loops: Loops<'a>,
    /// By store: the tokens that have room.
    sizes: Vec<u32>,
}

impl<'a> Shader<'a> {
    /// Takes the form that should finish a sweep of `trials` soonest, compiling included.
    pub fn new(plan: &'a Plan<'a>, device: &'a Device, trials: u64) -> Self {
        let program = &plan.program;
        // The seconds that one more interpreted instruction adds to the sweep. The figure for hardware
        // is a guess from memory bandwidth.
        let trial_frames = trials as f64 * f64::from(plan.sampled.end);
        let instruction = trial_frames * if device.is_software { 2e-7 } else { 1e-10 };
        let code = program
            .is_plain
            .then(|| Bytecode::of(program))
            .filter(|code| {
                let interpreting = instruction * code.instructions.len() as f64;
                compile_seconds(program, code.instructions.len())
                    .is_some_and(|compiling| interpreting < compiling)
            });
        // A metric takes a fifth of a second to compile, and in the loop a fifth of an instruction.
        let most_unrolled = if instruction > 1.0 { 16 } else { 3 };
        Self {
            plan,
            device,
            code,
            is_unrolled: program.metrics.len() <= most_unrolled,
            loops: Loops::of(program),
            sizes: (0..program.stores.len())
                .map(|it| plan.sizes.of(it))
                .collect(),
        }
    }

    pub fn limits(&self) -> TileLimits {
        let device = self.device;
        let words = self.words().max(self.plan.program.words());
        let fitting = device.max_words().min(1 << 25) / words as u64;
        let mut full = self.sizes.clone();
        full.resize(self.loops.places.len(), 1);
        let turns = self.loops.turns(&full, &self.sizes, 1).max(1.0);
        let in_time = self.work() as f64 / (TURN_COST * turns);
        let most = if device.is_software { 1 << 16 } else { 1 << 20 };
        TileLimits {
            trials: (fitting.min(device.max_invocations()).min(most))
                .min((in_time as u64).max(WORKGROUP))
                .max(1),
            work: self.work(),
            cells: 2048,
        }
    }

    /// The operations in one dispatch.
    fn work(&self) -> u64 {
        let work = if self.device.is_software {
            1 << 26
        } else {
            1 << 32
        };
        // The interpreter goes to memory for every operand.
        if self.code.is_some() { work / 16 } else { work }
    }

    /// A trial's words are its counts, its variables, whether it is live, and then each store's list.
    /// This gives where those lists start, and where the last one ends.
    fn list_starts(&self) -> Vec<usize> {
        let program = &self.plan.program;
        let mut starts = vec![program.places + program.variables.len() + 1];
        for (index, (store, &size)) in program.stores.iter().zip(&self.sizes).enumerate() {
            starts.push(starts[index] + size as usize * store.attributes.len());
        }
        starts
    }

    fn words(&self) -> usize {
        (self.code.as_ref()).map_or_else(|| self.list_starts()[self.sizes.len()], |it| it.words)
    }

    /// Whether one dispatch can step `trials` by `frames`, from `counts` in the places of the loops.
    fn fits(&self, trials: u64, counts: &[u32], frames: u32) -> bool {
        let program = &self.plan.program;
        let instructions = self.code.as_ref().map_or(0, |it| it.instructions.len());
        // Each loop takes one more turn to end.
        let fixed = program.places + frames as usize * (instructions + program.metrics.len() + 4);
        let turns = self.loops.turns(counts, &self.sizes, frames);
        fixed as f64 + turns <= TURNS && trials as f64 * turns * TURN_COST <= self.work() as f64
    }

    /// Runs a dispatch of `frames`, which may be one frame that does not fit. Its searches may end
    /// early, so it is tried if that can do no harm.
    fn risk<T>(
        &self,
        counts: &[u32],
        frames: u32,
        dispatch: impl FnOnce() -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let turns = self.loops.turns(counts, &self.sizes, frames);
        let too_long = format!(
            "one frame may take {turns:.0} turns of loops over tokens, which is too many for this GPU"
        );
        if turns > TURNS_IN_ONE_FRAME && !self.device.is_software {
            return Err(Fault::Device(too_long));
        }
        dispatch().map_err(|fault| match fault {
            Fault::Device(why) if turns > TURNS => Fault::Device(format!("{too_long} ({why})")),
            other => other,
        })
    }
}
