//! `scopestats diff`.

use std::path::PathBuf;
use std::slice;

use super::{Failure, console, load, values};
use crate::analysis::{Accumulator, Change, Diff, Query, Summary};
use crate::report::units::counted;
use crate::report::{describe, percent, write_diff};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    Timings,
    Peaks,
    Counters,
}

/// Show what changed between two runs, and gate CI on it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats diff before/ after/
  scopestats diff main.jsonl.zst . --fail-above 10 --noise 1ms
  scopestats diff main.jsonl.zst . --fail-above 0 --gate peaks")]
pub struct Args {
    /// The run to compare with
    old: PathBuf,
    /// The run to judge
    new: PathBuf,
    /// Exit with 1 if a total time, a peak or a counter grew by more than PCT percent,
    /// or if only NEW is unhealthy
    #[arg(long, value_name = "PCT", value_parser = values::percent)]
    fail_above: Option<f64>,
    /// Apply --fail-above to these only
    #[arg(
        long,
        value_name = "PARTS",
        value_delimiter = ',',
        requires = "fail_above"
    )]
    gate: Vec<Part>,
    /// Let a total time grow by this much, whatever the percentage
    #[arg(long, value_name = "TIME", value_parser = values::time, requires = "fail_above")]
    noise: Option<u64>,
    /// Compare only the scopes and counters whose name or site contains this; * stands for any text
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Show at most N scopes in the table; 0 for all
    #[arg(long, value_name = "N", default_value_t = super::DEFAULT_TABLE_ROWS)]
    limit: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let load = |run| load::job(&load::inputs(slice::from_ref(run))?, Accumulator::default);
    let (old, new) = (load(&args.old)?, load(&args.new)?);
    let query = Query {
        filter: args.filter.clone(),
        ..Query::default()
    };
    let (old, new) = (
        Summary::of(&old.0, &old.1, &query),
        Summary::of(&new.0, &new.1, &query),
    );
    let diff = Diff::between(&old, &new);
    if args.json {
        console::print_json(&diff)?;
    } else {
        let limit = if args.limit == 0 {
            usize::MAX
        } else {
            args.limit
        };
        let statuses = [&old.status, &new.status];
        console::print(|out, style| write_diff(out, &diff, statuses, limit, style))?;
    }
    for (side, summary) in [("OLD", &old), ("NEW", &new)] {
        if let Some(reason) = &summary.views["timing"].reason {
            console::warn(&format!("times are not compared; {side}: {reason}"));
        }
    }
    args.fail_above
        .map_or(Ok(()), |limit| gate(&args, &diff, limit))
}

fn gate(args: &Args, diff: &Diff<'_>, limit: f64) -> Result<(), Failure> {
    let mut figures: Vec<(Part, String, Change)> = Vec::new();
    for row in diff.scopes.iter().chain(&diff.spans) {
        figures.push((
            Part::Timings,
            format!("total time of {}", describe(row.site)),
            row.total_ns,
        ));
    }
    for row in &diff.peaks {
        let ring = row
            .ring
            .map_or(String::new(), |ring| format!(" on ring {ring}"));
        figures.push((
            Part::Peaks,
            format!("peak of {}{ring}", row.resource),
            row.observed,
        ));
    }
    for (name, &change) in &diff.counters {
        figures.push((
            Part::Counters,
            format!("counter {name}"),
            change.since_zero(),
        ));
    }
    figures.retain(|(part, _, change)| {
        change.is_comparable() && (args.gate.is_empty() || args.gate.contains(part))
    });

    let mut failures = Vec::new();
    if diff.old_healthy && !diff.new_healthy {
        failures.push("NEW is unhealthy, and OLD is not".to_owned());
    } else if figures.is_empty() {
        return Err("the runs have no figure in common for --fail-above to judge".into());
    }
    for (part, what, change) in figures {
        let is_noise = part == Part::Timings && change.growth() <= args.noise.unwrap_or(0);
        if change.grew_more_than(limit) && !is_noise {
            failures.push(format!(
                "{what} grew: {}",
                percent(&change).unwrap_or_default()
            ));
        }
    }
    failures
        .iter()
        .for_each(|failure| console::say("gate", failure));
    match failures.len() as u64 {
        0 => Ok(()),
        failed => Err(format!("{} at --fail-above {limit}", counted(failed, "failure")).into()),
    }
}
