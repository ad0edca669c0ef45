//! `scopestats histogram`.

use std::path::PathBuf;

use crate::engine::{self, TiledEngineArgs};
use crate::results::Results;
use crate::{Failure, console, load};
use scopestats_analysis::text::selection_note;
use scopestats_analysis::text::units::counted;
use scopestats_compute::Options;
use scopestats_compute::options::{self, DEFAULT_BINS};
use scopestats_model::{Catalog, Kind, Resource, Run};
use scopestats_samples::field::{DURATION, Field};
use scopestats_samples::{self as samples, Samples};
use scopestats_views::sweep::{Units, is_squeezed};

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
    let mut catalog = Catalog::default();
    let mut field = Field::new(&args.of, args.scope.clone(), args.ring);
    load::stream(&load::inputs(&args.runs)?, &mut catalog, &mut field)?;
    for run in &field.runs {
        load::warn_of_losses(run);
        if let Some(note) = selection_note(run) {
            console::warn(&format!("{}: {note}", run.source));
        }
        if let Some(dropped @ 1..) = run.number("dropped") {
            console::warn(&format!(
                "{}: it lacks {}",
                run.source,
                counted(dropped, "dropped record")
            ));
        }
    }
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
    // Programs count on the form of the JSON, so only people get a scale that suits the samples.
    let is_free = !args.linear && !args.results.has_json();
    let outcome = engine::follow("binning", |watcher| {
        let mut bin = |log| samples::bin(&args.of, samples, dt, &options(log), watcher);
        match bin(args.log) {
            Ok(even) if is_free && even.complete && is_squeezed(&even) => bin(true),
            other => other,
        }
    })?;
    let resource = catalog.resources().iter().find(|it| it.name == args.of);
    let units = Units {
        is_timed: frame_ns.is_some(),
        resource,
    };
    let mut title = title(&args, resource);
    if field.runs.iter().any(Run::is_selection) {
        title += ", of the kept records only";
    }
    args.results.show(&title, &outcome, Some(units))
}

fn title(args: &Args, resource: Option<&Resource>) -> String {
    let mut title = match &*args.of {
        DURATION => "Durations".to_owned(),
        resource => format!("{resource} in use"),
    };
    title.extend(args.scope.iter().map(|scope| format!(", in {scope}")));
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
