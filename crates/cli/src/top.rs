//! `scopestats top`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use ::console::{Term, truncate_str};

use crate::{Failure, console, load, processes};
use scopestats_analysis::{Accumulator, Job};
use scopestats_model::Catalog;
use scopestats_reader::Input;
use scopestats_recorder::collect::control::{LiveRun, Request, Unanswered};
use scopestats_text::Top;

const INTERVAL: Duration = Duration::from_secs(1);
const HOME: &str = "\x1b[H";
const CLEAR_SCREEN: &str = "\x1b[2J";
const CLEAR_REST_OF_LINE: &str = "\x1b[K";
const CLEAR_BELOW: &str = "\x1b[J";

/// Watch a live run: rates and percentiles, resources, holders, and scopes that stay open
#[derive(clap::Args)]
#[command(after_help = "\
It redraws each second until the run ends or you press Ctrl-C. Into a pipe it prints one screen.

Examples:
  scopestats top .")]
pub struct Args {
    /// A trace, or a folder that holds a run
    run: PathBuf,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let (mut runs, mut catalog) = (processes::runs(&args.run)?, Catalog::default());
    let (mut earlier, mut screens) = (None::<(Job, Instant)>, 0);
    loop {
        let job = totals(&mut runs, &mut catalog)?;
        if job.members.is_empty() {
            return console::print(|out, _| writeln!(out, "The run has ended."));
        }
        let now = Instant::now();
        // Against more processes, rates would read too low.
        if let Some((earlier, then)) = earlier.filter(|it| it.0.members.len() == job.members.len())
        {
            let top = Top {
                job: &job,
                earlier: &earlier,
                interval: now - then,
                catalog: &catalog,
            };
            if !io::stdout().is_terminal() {
                return console::print(|out, style| top.write(out, style, usize::MAX));
            }
            draw(&top, screens == 0)?;
            screens += 1;
        }
        earlier = Some((job, now));
        std::thread::sleep(INTERVAL);
    }
}

/// Asks each process, and forgets those that have ended.
fn totals(runs: &mut Vec<(String, LiveRun)>, catalog: &mut Catalog) -> Result<Job, Failure> {
    let mut inputs = Vec::new();
    for (name, run) in std::mem::take(runs) {
        match run.ask(&Request::Totals) {
            Ok(mut text) => inputs.push(Input::of_live_run(name.clone(), &mut text)?),
            Err(Unanswered::Ended) => continue,
            Err(error) => return Err(format!("{name}: {error}").into()),
        }
        runs.push((name, run));
    }
    Ok(load::job(&inputs, catalog, &Accumulator::default)?)
}

/// Over the screen before it. It changes no mode of the terminal, so any exit leaves that in order.
fn draw(top: &Top<'_>, is_first: bool) -> Result<(), Failure> {
    let (rows, columns) = Term::stdout().size();
    let lines = usize::from(rows).saturating_sub(1);
    console::print(|out, style| {
        let mut text = Vec::new();
        top.write(&mut text, style, lines)?;
        write!(out, "{}{HOME}", if is_first { CLEAR_SCREEN } else { "" })?;
        for line in String::from_utf8_lossy(&text).lines().take(lines) {
            let line = truncate_str(line, usize::from(columns).saturating_sub(1), "…");
            writeln!(out, "{line}{CLEAR_REST_OF_LINE}")?;
        }
        write!(out, "{CLEAR_BELOW}")
    })
}
