//! `scopestats run`.

mod adapter;
mod flags;
mod names;
mod program;
mod traces;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;

use self::adapter::Adapters;
use self::flags::RecorderFlags;
use self::names::NameServer;
use self::program::Program;
use self::traces::OwnTraces;
use crate::{DEFAULT_TABLE_ROWS, Failure, console, load, recover};
use scopestats_analysis::{Query, Summary};
use scopestats_model::Writer;
use scopestats_os::relay::{self, Relay};
use scopestats_recorder::collect::{self, writer_of};
use scopestats_text::write_summary;

/// Start a program with profiling on, and print its summary when it ends
#[derive(clap::Args)]
#[command(after_help = "\
The summary goes to stderr. The exit status is the program's.

Examples:
  scopestats run -- ./app input.txt           a program that links the library
  scopestats run --malloc -- ./app input.txt  the heap of any program
  scopestats run --functions --scope-stats-exclude 'std::*' --scope-stats-min-duration 10us -- ./app")]
pub struct Args {
    #[command(flatten)]
    adapters: Adapters,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    words: Vec<OsString>,
    #[command(flatten)]
    recorder: RecorderFlags,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (adapters, program) = (args.adapters, Program::named(&args.words[0]));
    let mut command = Command::new(&args.words[0]);
    command.args(&args.words[1..]);
    let own = OwnTraces::choose(args.recorder.pass_to(&mut command), &mut command)?;
    adapters.preload_into(&mut command)?;
    let obstacle = program.obstacle(adapters);
    for warning in obstacle.iter().chain(&program.own_library(adapters)) {
        console::warn(warning);
    }

    let relay = Relay::hold_signals();
    let names = (adapters.functions).then(|| NameServer::start_for(&mut command));
    let names = names.transpose()?;
    let child = match relay.spawn(&mut command) {
        Ok(child) => child,
        Err(error) => {
            drop(names);
            console::say("error", &format!("cannot start {program}: {error}"));
            // As a shell does.
            std::process::exit(126 + i32::from(error.kind() == ErrorKind::NotFound));
        }
    };
    let status = relay.wait(child)?;
    let has_called = names.is_some_and(NameServer::finish);
    drop(relay);

    if let Some(signal) = status.signal() {
        let cause = relay::describe(signal);
        console::warn(&format!("{program} died of signal {signal} ({cause})"));
    }
    match summarise(&own.find(), has_called) {
        Err(failure) => console::say("error", &failure.to_string()),
        Ok(seen) if own.is_recorded && obstacle.is_none() => {
            let reasons = program.silences(adapters, &seen, &own.out);
            reasons.iter().for_each(|reason| console::warn(reason));
        }
        Ok(_) => {}
    }
    relay::end_like(status)
}

/// What the traces hold.
struct Seen {
    has_run: bool,
    has_events: bool,
    from: Adapters,
}

fn summarise(traces: &[PathBuf], has_called: bool) -> Result<Seen, Failure> {
    for trace in traces.iter().filter(|it| writer_of(it) == Writer::Died) {
        match collect::recover(trace, &load::saved_totals::read) {
            Ok(recovered) => recovered.iter().for_each(recover::warn_of_damage),
            Err(error) => console::say("error", &error.to_string()),
        }
    }
    let (job, catalog) = load::whole(traces)?;
    let query = Query {
        limit: Some(DEFAULT_TABLE_ROWS),
        ..Query::default()
    };
    let summary = Summary::of(&job, &catalog, &query);
    if !traces.is_empty() {
        console::print_to_stderr(|out, style| write_summary(out, &summary, style));
        console::say("note", &traces::whereabouts(traces));
    }
    let mut sites = job.totals.scopes().chain(job.totals.spans());
    Ok(Seen {
        has_run: !traces.is_empty(),
        has_events: !summary.counters.is_empty()
            || (job.members.iter()).any(|it| it.run.number("total") != Some(0)),
        from: Adapters {
            functions: has_called,
            nvtx: sites.any(|(id, _)| catalog.site(id).file_and_line().0 == adapter::NVTX_FILE),
            malloc: (catalog.resources().iter()).any(|it| it.name == adapter::POOL),
        },
    })
}
