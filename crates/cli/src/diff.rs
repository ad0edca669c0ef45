//! `scopestats diff`.

use std::path::PathBuf;
use std::slice;

use crate::{Failure, console, load, values};
use scopestats_analysis::{Change, Diff, Job, Query, Summary};
use scopestats_model::units::counted;
use scopestats_model::{MissingRanks, RequestKind};
use scopestats_text::{describe, instance, percent, shares, write_diff};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Part {
    /// Total times. For aiperf exports: the mean, the p99 and the share that failed
    Timings,
    /// Each resource's observed peak
    Peaks,
    /// Each counter's value
    Counters,
    /// The blocks of each pool that are still held at the end, and their size
    Leaks,
    /// The requests that each resource refused
    Failures,
    /// Each pool's double frees, and ids used twice
    Misuse,
    /// Mean times, which are judged only if named here
    Mean,
    /// 99th percentiles, which are judged only if named here
    P99,
}

const DEFAULT_GATE: [Part; 6] = [
    Part::Timings,
    Part::Peaks,
    Part::Counters,
    Part::Leaks,
    Part::Failures,
    Part::Misuse,
];

/// Show what changed between two runs, and gate CI on it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats diff before/ after/
  scopestats diff main.jsonl.zst . --fail-above 10 --noise 1ms
  scopestats diff main.jsonl.zst . --fail-above 0 --gate peaks
  scopestats diff main.jsonl.zst . --fail-above 0 --gate leaks,failures,misuse
  scopestats diff before/ after/ --fail-above 10 --gate mean,p99")]
pub struct Args {
    /// The run to compare with
    old: PathBuf,
    /// The run to judge
    new: PathBuf,
    /// Exit with 1 if a time, a peak, a counter, or a pool's leaks, failures or misuse
    /// grew by more than PCT percent, or if only NEW is unhealthy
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
    /// Let each time grow by this much, whatever the percentage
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
    let load = |run| load::whole(slice::from_ref(run));
    let (old, new) = (load(&args.old)?, load(&args.new)?);
    let unlike = unlike(&old.0, &new.0);
    let missing = [&old.0, &new.0].map(|job| MissingRanks::among(job.runs()));
    let query = Query {
        filter: args.filter.clone(),
        ..Query::default()
    };
    let (old, new) = (
        Summary::of(&old.0, &old.1, &query),
        Summary::of(&new.0, &new.1, &query),
    );
    let diff = Diff::between(&old, &new);
    let limit = match args.limit {
        0 => usize::MAX,
        rows => rows,
    };
    console::print_result(args.json, console::json(&diff), |out, style| {
        write_diff(out, &diff, [&old.status, &new.status], limit, style)
    })?;
    let mut steered = Vec::new();
    for (side, summary) in [("OLD", &old), ("NEW", &new)] {
        let runs = &summary.status.runs;
        if let Some(note) = runs.iter().find_map(|run| run.exclude_note.as_ref()) {
            console::warn(&format!("in {side}, {note}"));
        }
        if let Some(note) = runs.iter().find_map(|run| run.control_notes.first()) {
            steered.push(format!("in {side}, {note}"));
        }
        if let Some(reason) = &summary.views["timing"].reason {
            console::warn(&format!("times are not compared; {side}: {reason}"));
        }
    }
    // Two runs that record the same share of their ranks are a fair pair.
    if let [old, Some(new)] = missing
        && old.is_none_or(|old| old.count < new.count)
    {
        steered.push(format!("in NEW, {new}"));
    }
    (steered.iter().chain(&unlike)).for_each(|note| console::warn(note));
    args.fail_above
        .map_or(Ok(()), |limit| gate(&args, &diff, &steered, limit))
}

/// What may make the two sides' figures differ, or hide that they do.
fn unlike(old: &Job, new: &Job) -> Vec<String> {
    let mut notes = Vec::new();
    for (side, job) in [("OLD", old), ("NEW", new)] {
        let exports = job.runs().filter(|run| run.requests.is_some()).count();
        if exports > 1 {
            notes.push(format!(
                "{side} has {exports} benchmarks, which are added up, so one that got worse may \
                 not show; compare the folders of single benchmarks"
            ));
        }
    }
    for key in ["filter", "level"] {
        if let [Some(old), Some(new)] = [old, new].map(|job| job.runs().next()?.setting(key))
            && old != new
        {
            let [old, new] = [old, new].map(|it| it.as_str().unwrap_or_default());
            notes.push(format!(
                "OLD was recorded with the {key} {old:?} and NEW with {new:?}, \
                 so what only one of them has is not judged"
            ));
        }
    }
    notes
}

/// A figure that the gate judges.
struct Figure {
    what: String,
    change: Change,
    /// It may grow by this much, whatever the percentage.
    noise: u64,
}

fn figures(diff: &Diff<'_>, parts: &[Part], noise_ns: u64) -> Vec<Figure> {
    let mut figures = Vec::new();
    let mut add = |is_judged: bool, what, change: Change, noise| {
        if is_judged && change.is_comparable() {
            figures.push(Figure {
                what,
                change,
                noise,
            });
        }
    };
    let has = |part| parts.contains(&part);
    // A benchmark keeps its server busy, so its total times show its length and not the speed.
    let (totals, each) = match diff.is_of_exports {
        true => (false, has(Part::Timings)),
        false => (has(Part::Timings), false),
    };
    for row in diff.scopes.iter().chain(&diff.spans) {
        let is_named = |kind: &RequestKind| kind.name() == row.site.label();
        if diff.is_of_exports && RequestKind::LEFT_OUT.iter().any(is_named) {
            continue;
        }
        let name = match diff.is_of_exports {
            true => row.site.label().to_owned(),
            false => describe(row.site),
        };
        for (is_judged, what, change) in [
            (totals, "total time", row.total_ns),
            (each || has(Part::Mean), "mean time", row.mean_ns),
            (each || has(Part::P99), "p99", row.largest_p99_ns),
        ] {
            add(is_judged, format!("{what} of {name}"), change, noise_ns);
        }
    }
    for row in &diff.peaks {
        let ring = row
            .ring
            .map_or(String::new(), |ring| format!(" on ring {ring}"));
        let what = format!("peak of {}{ring}", row.resource);
        add(has(Part::Peaks), what, row.observed, 0);
    }
    for pool in &diff.pools {
        let name = instance(pool.resource, pool.ring);
        for (part, what, change) in [
            (Part::Peaks, "peak of", pool.peak),
            (
                Part::Leaks,
                "size left held in",
                pool.live_size.since_zero(),
            ),
            (
                Part::Leaks,
                "blocks left held in",
                pool.live_count.since_zero(),
            ),
            (Part::Failures, "failures of", pool.failures.since_zero()),
            (Part::Misuse, "wrong calls to", pool.misuse.since_zero()),
        ] {
            add(has(part), format!("{what} {name}"), change, 0);
        }
    }
    for (name, change) in &diff.counters {
        let what = format!("counter {name}");
        add(has(Part::Counters), what, change.since_zero(), 0);
    }
    figures
}

/// `steered` says of a side that a part of it was not recorded.
fn gate(args: &Args, diff: &Diff<'_>, steered: &[String], limit: f64) -> Result<(), Failure> {
    let parts = match &args.gate[..] {
        [] => &DEFAULT_GATE,
        named => named,
    };
    let figures = figures(diff, parts, args.noise.unwrap_or(0));

    let mut failures = Vec::new();
    if diff.newly_ends_badly {
        failures.push("NEW is unhealthy, and OLD is not".to_owned());
    }
    // A figure that may be too low could hide any growth.
    if (parts.iter()).any(|part| !matches!(part, Part::Mean | Part::P99)) {
        let refusal = |note| format!("only mean and p99 can be judged: {note}");
        failures.extend(steered.iter().map(refusal));
    }
    let pool_parts = [Part::Peaks, Part::Leaks, Part::Failures, Part::Misuse];
    if pool_parts.iter().any(|part| parts.contains(part)) {
        failures.extend(diff.pools.iter().filter_map(|pool| {
            let (name, reason) = (
                instance(pool.resource, pool.ring),
                pool.incomplete.as_ref()?,
            );
            Some(format!("{name} can't be judged: {reason}"))
        }));
    }
    if let Some(share) = &diff.failed_share
        && parts.contains(&Part::Timings)
        && share.grew_more_than(limit)
    {
        let shares = shares(share);
        failures.push(format!(
            "the share of requests that failed grew from {shares}"
        ));
    }
    if failures.is_empty() && figures.is_empty() {
        return Err("the runs have no figure in common for --fail-above to judge".into());
    }
    for Figure {
        what,
        change,
        noise,
    } in figures
    {
        if change.grew_more_than(limit) && change.growth() > noise {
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
