//! The command line: one thin file per command.

mod capacity;
mod control;
mod diff;
mod engine;
mod export;
mod histogram;
mod merge;
mod processes;
mod recover;
mod report;
mod results;
mod run;
mod serve;
mod summary;
mod sweep;
mod swim_lane;
mod timeline;
mod top;
mod values;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use scopestats_console::{self as console, messages, output};
use scopestats_load as load;
use scopestats_model::error::Failure;

const DEFAULT_TABLE_ROWS: usize = 30;

/// Reads the traces that programs linked with scopestats write.
#[derive(Parser)]
#[command(
    name = "scopestats",
    version,
    arg_required_else_help = true,
    after_help = "\
RUN is a trace (jsonl or compact; plain, gzip or zstd), a folder that holds a run, or - for stdin.
Exit status: 0 done, 1 unusable input or a failed gate, 2 usage.

Examples:
  ./app --enable-scope-stats && scopestats summary ."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Summary(summary::Args),
    Run(run::Args),
    Recover(recover::Args),
    Top(top::Args),
    Control(control::Args),
    Diff(diff::Args),
    Export(export::Args),
    Report(report::Args),
    Capacity(capacity::Args),
    SwimLane(swim_lane::Args),
    Histogram(histogram::Args),
    Sweep(sweep::Args),
    Merge(merge::Args),
    Serve(serve::Args),
    /// Print a shell's completion script
    #[command(after_help = "Examples:\n  source <(scopestats completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    let mut parser = Cli::command();
    let matches = parser.get_matches_mut();
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    // A program that `run` starts would inherit the variable.
    if !matches!(cli.command, Command::Run(_)) {
        // SAFETY: no thread has been started yet.
        unsafe { engine::skip_display_probe() };
    }
    let outcome = match cli.command {
        Command::Summary(args) => summary::run(args),
        Command::Run(args) => run::run(args),
        Command::Recover(args) => recover::run(args),
        Command::Top(args) => top::run(args),
        Command::Control(args) => control::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Export(args) => export::run(args),
        Command::Report(args) => report::run(args),
        Command::Capacity(args) => capacity::run(args),
        Command::SwimLane(args) => swim_lane::run(args),
        Command::Histogram(args) => histogram::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Serve(args) => {
            let (name, matches) = matches.subcommand().expect("it was parsed");
            let command = parser.find_subcommand(name).expect("it was parsed");
            serve::run(args, command, matches)
        }
        Command::Completions { shell } => completions(shell),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            messages::send_code_of(&failure);
            console::say("error", &failure.to_string());
            ExitCode::FAILURE
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Result<(), Failure> {
    // Into memory first, since the generator panics on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "scopestats", &mut script);
    console::print(|out, _| out.write_all(&script))
}

/// Exits with status 2, for what the parser cannot see in any one argument.
fn usage_error(message: &str) -> ! {
    Cli::command()
        .error(clap::error::ErrorKind::ArgumentConflict, message)
        .exit()
}
