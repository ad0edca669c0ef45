//! `scopestats histogram`.

use std::path::PathBuf;

use crate::engine::{self, TiledEngineArgs};
use crate::results::Results;
use crate::{Failure, console, load};
use scopestats_compute::Options;
use scopestats_compute::options::{self, DEFAULT_BINS};
use scopestats_model::units::counted;
use scopestats_model::{Catalog, Kind, Resource, Run};
use scopestats_samples::field::{DURATION, Field};
use scopestats_samples::{self as samples, Quantiles, Samples};
use scopestats_views::sweep::{Measured, Saved, is_squeezed};

/// Show how a duration or a resource is distributed over time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats histogram . --of dur --scope step --log -o step.html
  scopestats histogram . --of heap --ring 1 --frames 300 --json")]
pub struct Args {
    /// A trace, a folder that holds a run, or - for stdin
    #[arg(required = true, value_name = "RUN")]
    runs: Vec<PathBuf>,
    /// dur for the durations of scopes and spans, or a resource for how much of it is in use
    #[arg(long, value_name = "FIELD")]
    of: String,
    /// Only the scopes and spans with this name, or at this file:line
    #[arg(long, value_name = "NAME")]
    scope: Option<String>,
    /// Only the records on this ring
    #[arg(long, value_name = "N")]
    ring: Option<u32>,
    /// Cut the run's time into N frames
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = |text: &str| options::whole(text, 1..=1_000_000))]
    frames: u64,
    /// The most bins in a frame
    #[arg(long, value_name = "N", value_parser = options::bins, default_value_t = DEFAULT_BINS)]
    bins: u64,
    /// Make bins grow with their values. Unless JSON is asked for, a long tail does so too
    #[arg(long)]
    log: bool,
    /// Keep bins even, whatever the tail
    #[arg(long, conflicts_with = "log")]
    linear: bool,
    #[command(flatten)]
    engine: TiledEngineArgs,
    #[command(flatten)]
    results: Results,
}

pub fn run(args: Args) -> Result<(), Failure> {
    let mut field = Field::new(&args.of, args.scope.clone(), args.ring);
    let catalog = load::samples(&load::inputs(&args.runs)?, &mut field)?;
    if field.lacks_calls {
        console::warn(&format!(
            "the trace lacks a call to {}, so the samples stop there",
            args.of
        ));
    }
    if field.values.is_empty() {
        return Err(why_empty(&args, &field.runs, &catalog).into());
    }
    let (frames, frame_ns) = field.frames(args.frames);
    if frame_ns.is_none() {
        console::warn("the input lacks timestamps, so frames follow the order of its records");
    }
    let samples = Samples {
        frames: &frames,
        values: &field.values,
    };
    let options = |log| Options {
        bins: args.bins,
        log,
        ..args.engine.options()
    };
    let dt = frame_ns.map_or(1.0, |ns| ns as f64 / 1e9);
    let bin = |log| {
        engine::follow("binning", |watcher| {
            samples::bin(&args.of, samples, dt, &options(log), watcher)
        })
    };
    let asked = bin(args.log)?;
    // Programs count on the form of the JSON, so only people get a scale that suits the samples.
    let wants_log = !args.linear && asked.complete && is_squeezed(&asked);
    let suited = wants_log.then(|| bin(true)).transpose()?;
    let shown = suited.as_ref().filter(|it| it.complete).unwrap_or(&asked);

    let quantiles = Quantiles::of(samples.part(0..asked.trials as usize));
    let resource = catalog.resources().iter().find(|it| it.name == args.of);
    let measured = quantiles.as_ref().map(|quantiles| Measured {
        is_timed: frame_ns.is_some(),
        resource,
        quantiles,
    });
    let title = title(&args, resource, &field.runs);
    let saved = Saved {
        title: Some(&title),
        outcome: &asked,
        quantiles: quantiles.as_ref(),
    };
    args.results.introduce(&title)?;
    args.results.show_and_save(&title, shown, measured, &saved)
}

fn title(args: &Args, resource: Option<&Resource>, runs: &[Run]) -> String {
    let mut title = match runs {
        [] => String::new(),
        [run] => format!("{}: ", run.title()),
        [first, rest @ ..] => {
            let others = counted(rest.len() as u64, "other run");
            format!("{} and {others}: ", first.title())
        }
    };
    title += &match (&*args.of, &args.scope) {
        (DURATION, None) => "durations of all scopes and spans".to_owned(),
        (DURATION, Some(scope)) => format!("durations of {scope}"),
        (resource, None) => format!("{resource} in use"),
        (resource, Some(scope)) => format!("{resource} in use, in {scope}"),
    };
    match (args.ring, resource.map(|it| it.kind)) {
        (Some(ring), _) => title += &format!(", on ring {ring}"),
        (None, Some(Kind::Ring)) => title += ", on each record's own ring",
        (None, _) => {}
    }
    title
}

fn why_empty(args: &Args, runs: &[Run], catalog: &Catalog) -> String {
    let resources = catalog.resources().iter().map(|resource| &*resource.name);
    let fields: Vec<_> = [DURATION].into_iter().chain(resources).collect();
    let field = &*args.of;
    if runs.iter().any(Run::is_summary_mode) {
        "summary mode keeps no records; record with --scope-stats-mode trace".to_owned()
    } else if !fields.contains(&field) {
        format!(
            "unknown field {field:?}; this run has {}",
            fields.join(", ")
        )
    } else if runs.iter().any(Run::is_selection) {
        format!("none of the kept records gives a sample of {field:?}")
    } else if args.scope.is_some() || args.ring.is_some() {
        format!("no record of that scope or ring has {field:?}")
    } else {
        format!("no record has {field:?}")
    }
}
