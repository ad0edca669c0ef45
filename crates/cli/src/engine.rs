//! What the commands of the sweep engine share: flags, the progress bar and Ctrl-C.

use std::{env, process};

use crate::console::{self, Progress};
use scopestats_compute::options::{self, Request};
use scopestats_compute::{Options, Watcher};
use scopestats_os::interrupt;

#[derive(clap::Args)]
pub struct EngineArgs {
    /// Where to run: auto, gpu or cpu
    #[arg(long, value_parser = options::backend, default_value = "auto")]
    backend: Request,
    /// Run on GPU N, counted from 0, however small the work [default: $SCOPESTATS_GPU, or by local rank]
    #[arg(long, value_name = "N", value_parser = options::gpu)]
    gpu: Option<u64>,
    /// The threads of the CPU back end [default: one for each core]
    #[arg(long, value_name = "N", value_parser = options::threads)]
    threads: Option<usize>,
}

impl EngineArgs {
    pub fn options(&self) -> Options {
        let default = Options::default();
        Options {
            backend: self.backend,
            gpu: self.gpu,
            threads: self.threads.unwrap_or(default.threads),
            ..default
        }
    }
}

#[derive(clap::Args)]
pub struct TiledEngineArgs {
    #[command(flatten)]
    engine: EngineArgs,
    /// Hold at most N runs or samples at once. The result stays the same
    #[arg(long, value_name = "N", value_parser = options::runs)]
    tile: Option<u64>,
}

impl TiledEngineArgs {
    pub fn options(&self) -> Options {
        let options = self.engine.options();
        Options {
            tile: self.tile.unwrap_or(options.tile),
            ..options
        }
    }
}

/// Without a desktop, the Mesa layer that looks for the display's GPU only prints errors.
///
/// # Safety
/// The process has one thread.
pub unsafe fn skip_display_probe() {
    let needs_layer = ["XDG_RUNTIME_DIR", "MESA_VK_DEVICE_SELECT", "DRI_PRIME"];
    if needs_layer.iter().all(|name| env::var_os(name).is_none()) {
        // SAFETY: no other thread can be reading the environment.
        unsafe { env::set_var("NODEVICE_SELECT", "1") };
    }
}

struct UntilInterrupted(Progress);

impl Watcher for UntilInterrupted {
    fn should_go_on(&mut self, done: f64) -> bool {
        self.0.set_share(done);
        !interrupt::has_come()
    }
}

/// Runs `sweep` behind a progress bar. Ctrl-C cancels it, and a second one ends the process.
pub fn follow<T>(verb: &str, sweep: impl FnOnce(&mut dyn Watcher) -> T) -> T {
    interrupt::catch_once();
    sweep(&mut UntilInterrupted(Progress::of_shares(verb)))
}

pub fn exit_unless(is_complete: bool) {
    if !is_complete {
        exit_interrupted("the result covers what was finished");
    }
}

/// After Ctrl-C, ends as a shell reports a command that SIGINT ended.
pub fn exit_interrupted(consequence: &str) -> ! {
    console::warn(&format!("interrupted; {consequence}"));
    process::exit(130);
}
