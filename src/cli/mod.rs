//! The command line: one thin file per command.

use std::process::ExitCode;

use clap::Parser;

#[derive(Parser)]
#[command(version, about, arg_required_else_help = true)]
struct Cli {}

pub fn main() -> ExitCode {
    Cli::parse();
    ExitCode::SUCCESS
}
