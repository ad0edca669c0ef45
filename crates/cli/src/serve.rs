//! `scopestats serve`.

use std::path::Path;

use clap::builder::Resettable;
use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::engine::TiledEngineArgs;
use crate::{Failure, console, sweep, timeline, usage_error};
use scopestats_compute::Options;
use scopestats_live as live;
use scopestats_load::model_file;
use scopestats_nets::Model;
use scopestats_os::interrupt;
use scopestats_server::Server;

/// Serve a live page: a run as it happens, or a model with sliders
#[derive(clap::Args)]
#[command(
    after_help = "\
The first line printed is the address to open. Ctrl-C ends the server.

Examples:
  scopestats serve .                         the run in ./scope_stats
  scopestats serve cafe.toml --range arrival_rate=0.5..2 --range minutes_per_drink=1..3",
    mut_arg("runs", |runs| runs.help_heading(None).value_name("RUN|MODEL").help(
        "A trace or a folder that holds a run, as for report; or a model, as for sweep"
    )),
    mut_arg("range", |range| range.help("Give a parameter a slider")),
    mut_arg("trials", |trials| trials.help("Refine each selection up to this many runs")),
    mut_arg("surface", |surface| surface.help("The metric that the surface shows at first")),
    mut_arg("grid", |grid| grid.requires(Resettable::Reset).help("The points on each side of the surface")),
)]
pub struct Args {
    /// The port to listen on [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
    #[command(flatten, next_help_heading = RUN_FLAGS)]
    timeline: timeline::Args,
    #[command(flatten, next_help_heading = MODEL_FLAGS)]
    settings: sweep::Settings,
    #[command(flatten)]
    engine: TiledEngineArgs,
}

const RUN_FLAGS: &str = "For a run";
const MODEL_FLAGS: &str = "For a model";

/// `command` and `matches` are those of `serve`, and tell a flag that was given from a default.
pub fn run(args: Args, command: &Command, matches: &ArgMatches) -> Result<(), Failure> {
    interrupt::exit_at_once();
    let given_under = |heading| {
        (command.get_arguments())
            .filter(|arg| arg.get_help_heading() == Some(heading))
            .filter(|arg| {
                matches.value_source(arg.get_id().as_str()) == Some(ValueSource::CommandLine)
            })
            .find_map(clap::Arg::get_long)
    };
    let model = match args.timeline.runs() {
        [path] if is_model(path, given_under(MODEL_FLAGS).is_some()) => Some(path.clone()),
        _ => None,
    };
    let (others, kind) = match model {
        Some(_) => (RUN_FLAGS, "a run, and this is a model"),
        None => (MODEL_FLAGS, "one model, and this is a run"),
    };
    if let Some(flag) = given_under(others) {
        usage_error(&format!("--{flag} is for {kind}"));
    }

    let port = args.port.unwrap_or(0);
    let server =
        Server::bind(port).map_err(|error| format!("cannot listen on port {port}: {error}"))?;
    let routes = match model {
        Some(path) => {
            live::model::routes(path, args.settings.options(&args.engine), sweep::command)?
        }
        None => live::run::routes(args.timeline.drawing())?,
    };
    let url = server.url()?;
    console::print(|out, _| writeln!(out, "{url}"))?;
    match server.run(routes)? {}
}

/// A model with a mistake in it is still a model, so that the error speaks of the model.
fn is_model(path: &Path, has_model_flags: bool) -> bool {
    let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        _ if path.is_dir() => false,
        Some("toml" | "yaml" | "yml") => true,
        Some("jsonl") => false,
        _ if has_model_flags => true,
        // Looking into a pipe would use it up.
        _ if !path.is_file() => false,
        _ => model_file::text_of(path).is_ok_and(|text| {
            extension == "json" && text.contains("\"places\"")
                || Model::parse(&text, &Options::default()).is_ok()
        }),
    }
}
