//! `scopestats sweep`.

use std::path::{Path, PathBuf};

use crate::Failure;
use crate::engine::{self, TiledEngineArgs};
use crate::load::model_file::{mention_scenario, read, title};
use crate::results::Results;
use scopestats_compute::check::Check;
use scopestats_compute::options::{self, DEFAULT_GRID, DEFAULT_TRIALS, Shard, Source};
use scopestats_compute::{Options, Outcome, Watcher};
use scopestats_model::error::Error;
use scopestats_nets::simulate;

/// Simulate a model many times, over ranges of its parameters
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  scopestats sweep cafe.toml --runs 100k --set baristas=3
  scopestats sweep cafe.toml --range arrival_rate=0.5..2 -o cafe.html -o cafe.json
  scopestats sweep cafe.toml --range arrival_rate=0.5..2 --range minutes_per_drink=1..3 --surface waiting -o cafe.png
  scopestats sweep cafe.toml --runs 10M --shard 0/4 --json > shard0.json")]
pub struct Args {
    /// A stochastic Petri net in TOML or in Petrinaut's JSON or YAML, or - for stdin
    model: PathBuf,
    #[command(flatten)]
    settings: Settings,
    /// Simulate only part I of N, counted from 0, for `scopestats merge`
    #[arg(long, value_name = "I/N", value_parser = options::shard, conflicts_with = "surface")]
    shard: Option<Shard>,
    /// Run both back ends, and compare their results and their speeds
    #[arg(long, conflicts_with_all = ["backend", "surface", "shard", "output"])]
    check: bool,
    #[command(flatten)]
    engine: TiledEngineArgs,
    #[command(flatten)]
    results: Results,
}

// What `serve` takes too.
#[derive(clap::Args)]
pub struct Settings {
    /// How many runs to simulate
    #[arg(long = "runs", value_name = "N", value_parser = options::runs, default_value_t = DEFAULT_TRIALS)]
    trials: u64,
    /// Chooses the random draws
    #[arg(long, value_name = "S", value_parser = options::seed, default_value_t = 0)]
    seed: u64,
    /// Start from this scenario of the model
    #[arg(long, value_name = "NAME")]
    scenario: Option<String>,
    /// The length of a frame, in place of the model's
    #[arg(long, value_name = "D", value_parser = options::duration)]
    dt: Option<f64>,
    /// How long each run lasts, in place of the model's time
    #[arg(long, value_name = "T", value_parser = options::duration)]
    time: Option<f64>,
    /// Sample only the runs that have not ended, or all of them
    #[arg(long, value_name = "active|all", value_parser = options::samples_all, action = clap::ArgAction::Set)]
    sample: Option<bool>,
    /// Give a parameter another value
    #[arg(long, value_name = "P=V", value_parser = options::fixed)]
    set: Vec<(String, Source)>,
    /// Spread a parameter evenly over the runs
    #[arg(long, value_name = "P=LO..HI", value_parser = options::range)]
    range: Vec<(String, Source)>,
    /// Map this metric's final mean over two ranges, the first across, with --runs in each cell
    #[arg(long, value_name = "METRIC")]
    surface: Option<String>,
    /// The points on each side of that grid
    #[arg(long, value_name = "N", value_parser = options::grid, default_value_t = DEFAULT_GRID, requires = "surface")]
    grid: u64,
}

impl Settings {
    pub fn options(self, engine: &TiledEngineArgs) -> Options {
        let parameters = [self.set, self.range].concat();
        for (index, (name, _)) in parameters.iter().enumerate() {
            if parameters[..index]
                .iter()
                .any(|(earlier, _)| earlier == name)
            {
                super::usage_error(&format!("the parameter {name:?} is given twice"));
            }
        }
        Options {
            trials: self.trials,
            seed: self.seed,
            parameters,
            scenario: self.scenario,
            dt: self.dt,
            time: self.time,
            samples_all: self.sample,
            surface: self.surface,
            grid: self.grid,
            ..engine.options()
        }
    }
}

pub fn run(args: Args) -> Result<(), Failure> {
    let options = Options {
        shard: args.shard,
        ..args.settings.options(&args.engine)
    };
    let in_model = |error: Failure| format!("{}: {error}", args.model.display());
    let model = read(&args.model, &options).map_err(in_model)?;
    mention_scenario(&model, &options);
    if args.check {
        let sweep = |options: &_, watcher: &mut dyn Watcher| simulate(&model, options, watcher);
        let check = engine::follow("checking", |watcher| Check::of(&options, watcher, sweep));
        let check = check.map_err(|error| in_model(error.into()))?;
        return args.results.show_check(check);
    }
    let outcome = engine::follow("simulating", |watcher| simulate(&model, &options, watcher));
    let outcome = outcome.map_err(|error| Error::Refused(error.code(), in_model(error.into())))?;
    let title = title(&args.model, model.scenario.as_deref(), &options);
    args.results.show(&title, &outcome)
}

/// The words of the command that gives `outcome` again. Each flag of [`Settings`] is among them.
pub fn command(
    model: &Path,
    scenario: Option<&str>,
    options: &Options,
    outcome: &Outcome,
) -> Vec<String> {
    let path = model.display().to_string();
    let path = match path.strip_prefix('-') {
        Some("") | None => path,
        Some(_) => format!("./{path}"),
    };
    let mut words = vec!["scopestats".to_owned(), "sweep".to_owned(), path];
    let mut add = |flag: &str, value: Option<String>| match value {
        Some(value) if value.starts_with('-') => words.push(format!("--{flag}={value}")),
        Some(value) => words.extend([format!("--{flag}"), value]),
        None => {}
    };
    add("scenario", scenario.map(str::to_owned));
    add("dt", options.dt.map(|it| it.to_string()));
    add("time", options.time.map(|it| it.to_string()));
    let sample = |is_all| if is_all { "all" } else { "active" }.to_owned();
    add("sample", options.samples_all.map(sample));
    for (name, source) in &options.parameters {
        match source {
            Source::Fixed(value) => add("set", Some(format!("{name}={value}"))),
            Source::Range(low, high) => add("range", Some(format!("{name}={low}..{high}"))),
            Source::Listed(_) => unreachable!("no flag lists values"),
        }
    }
    add("surface", options.surface.clone());
    add(
        "grid",
        options.surface.as_ref().map(|_| options.grid.to_string()),
    );
    add("runs", Some(outcome.trials.to_string()));
    add("seed", Some(options.seed.to_string()));
    add("backend", Some(outcome.choice.backend.clone()));
    let gpu = options.gpu.filter(|_| outcome.choice.backend == "gpu");
    add("gpu", gpu.map(|it| it.to_string()));
    words
}
