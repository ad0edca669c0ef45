//! `scopestats control`.

use std::path::PathBuf;

use crate::{Failure, console, processes};
use scopestats_recorder::collect::control::Request;
use scopestats_text::escape;

/// Turn a live process's profiling on or off, change its filter, or trigger it
#[derive(clap::Args)]
#[command(after_help = "\
The process must be this user's, and must have started with profiling on or with SCOPESTATS=standby.
The command returns once the change has taken effect.

Examples:
  scopestats control . on
  scopestats control . filter=request,app.c:40
  scopestats control . filter=                  every scope again
  scopestats control . trigger                  write the history of flight mode")]
pub struct Args {
    /// A trace, or a folder that holds a run
    run: PathBuf,
    /// on, off, trigger or filter=FILTER
    #[arg(value_name = "ACTION", value_parser = request)]
    request: Request,
}

fn request(action: &str) -> Result<Request, String> {
    match (action, action.strip_prefix("filter=")) {
        (_, Some(filter)) => Request::filter(filter),
        ("on", _) => Ok(Request::On),
        ("off", _) => Ok(Request::Off),
        ("trigger", _) => Ok(Request::Trigger),
        _ => Err("use on, off, trigger or filter=FILTER".into()),
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let done = match &args.request {
        Request::On => "profiling is on",
        Request::Off => "profiling is off",
        Request::Filter(_) => "the filter is changed",
        Request::Trigger | Request::Totals => "triggered",
    };
    let runs = processes::runs(&args.run)?;
    // All at once, since each process looks for a request only every few milliseconds.
    let outcomes = std::thread::scope(|scope| {
        let asking = (runs.iter()).map(|(_, run)| scope.spawn(|| run.ask(&args.request).map(drop)));
        Vec::from_iter(
            Vec::from_iter(asking)
                .into_iter()
                .map(|it| it.join().expect("it does not panic")),
        )
    });
    let mut failure = None;
    for ((name, _), outcome) in runs.iter().zip(outcomes) {
        match outcome {
            Ok(()) => console::print(|out, _| writeln!(out, "{}: {done}", escape(name)))?,
            Err(error) => {
                let earlier = failure.replace(format!("{name}: {error}"));
                earlier.inspect(|it| console::say("error", it));
            }
        }
    }
    failure.map_or(Ok(()), |last| Err(last.into()))
}
