//! What the commands of the sweep engine share: flags, the progress bar, Ctrl-C and the output.

use std::process;

use super::Failure;
use super::console::{self, Progress};
use crate::os::interrupt;
use crate::report::{Units, write_sweep};
use crate::sweep::options::{self, Request};
use crate::sweep::{Options, Outcome, Watcher};

/// As a shell reports a command that SIGINT ended.
const INTERRUPTED: i32 = 130;

#[derive(clap::Args)]
pub struct Engine {
    /// Where to run: auto, gpu or cpu
    #[arg(long, value_parser = options::backend, default_value = "auto")]
    backend: Request,
    /// The threads of the CPU back end [default: one for each core]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
    /// Hold at most N runs or samples at once. The result stays the same
    #[arg(long, value_name = "N", value_parser = options::runs)]
    tile: Option<u64>,
    /// Print JSON, which has every frame and bin
    #[arg(long)]
    pub json: bool,
}

impl Engine {
    pub fn options(&self) -> Options {
        let default = Options::default();
        Options {
            backend: self.backend,
            threads: self.threads.unwrap_or(default.threads),
            tile: self.tile.unwrap_or(default.tile),
            ..default
        }
    }
}

impl Watcher for Progress {
    fn should_go_on(&mut self, done: f64) -> bool {
        self.set_share(done);
        !interrupt::has_come()
    }
}

/// Runs `sweep` behind a progress bar. Ctrl-C cancels it, and a second one ends the process.
pub fn follow<T>(verb: &str, sweep: impl FnOnce(&mut dyn Watcher) -> T) -> T {
    interrupt::catch_once();
    sweep(&mut Progress::of_shares(verb))
}

pub fn show(outcome: &Outcome, json: bool, units: Option<Units>) -> Result<(), Failure> {
    if json {
        console::print_json(outcome)?;
    } else {
        console::print(|out, style| write_sweep(out, outcome, units, style))?;
    }
    if !outcome.complete {
        console::warn("interrupted; the result covers what was finished");
        process::exit(INTERRUPTED);
    }
    Ok(())
}
