//! `scopestats sweep`.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::engine::{self, TiledEngineArgs};
use crate::results::Results;
use crate::{Failure, console};
use scopestats_compute::check::Check;
use scopestats_compute::options::{self, DEFAULT_GRID, DEFAULT_TRIALS, Shard, Source};
use scopestats_compute::{Options, Watcher};
use scopestats_model::error::Error;
use scopestats_nets::{Model, simulate};
use scopestats_reader::decode_text;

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

pub fn mention_scenario(model: &Model, options: &Options) {
    if let (Some(name), None) = (&model.scenario, &options.scenario) {
        console::say(
            "note",
            &format!("using the model's first scenario, {name:?}; --scenario chooses one"),
        );
    }
}

/// The model's name, its scenario, and the parameters that differ from its own.
pub fn title(model: &Path, scenario: Option<&str>, options: &Options) -> String {
    let name = model.file_name().filter(|name| *name != "-");
    let mut title = name.map_or("Sweep".into(), |name| name.display().to_string());
    title.extend(scenario.map(|name| format!(", {name}")));
    for (name, source) in &options.parameters {
        match source {
            Source::Fixed(value) => title += &format!(", {name} = {value}"),
            Source::Range(low, high) => title += &format!(", {name} from {low} to {high}"),
            Source::Listed(_) => {}
        }
    }
    title
}

/// `-` is stdin. Compression and UTF-16 are undone, as for a trace.
pub fn open(path: &Path) -> Result<impl Read + use<>, Failure> {
    Ok(if path == Path::new("-") {
        decode_text(Box::new(io::stdin()))?
    } else {
        decode_text(Box::new(File::open(path)?))?
    })
}

/// Enough of a model's file to tell whether it is past the limit.
pub fn text_of(path: &Path) -> Result<String, Failure> {
    let mut bytes = Vec::new();
    (open(path)?.take(Model::MAX_BYTES as u64 + 1)).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

fn read(path: &Path, options: &Options) -> Result<Model, Failure> {
    Ok(Model::parse(&text_of(path)?, options)?)
}
