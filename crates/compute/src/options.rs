//! A sweep's settings, and their text forms, which the command line and the C interface share.

use std::ops::{Range, RangeInclusive};

use serde::{Deserialize, Serialize};

use crate::cores;
use scopestats_model::values::switch;

type Parsed<T> = Result<T, String>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Request {
    #[default]
    Auto,
    Gpu,
    Cpu,
}

/// Where a parameter's values come from, if not from the model.
#[derive(Clone, Debug)]
pub enum Source {
    Fixed(f64),
    Range(f64, f64),
    /// One for each trial.
    Listed(std::sync::Arc<[f64]>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u64,
    pub of: u64,
}

impl Shard {
    pub fn trials(self, all: u64) -> Range<u64> {
        let start = |index: u64| (u128::from(all) * u128::from(index) / u128::from(self.of)) as u64;
        start(self.index)..start(self.index + 1)
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub backend: Request,
    /// The GPU's number. `None` leaves the choice to the environment.
    pub gpu: Option<u64>,
    pub threads: usize,
    /// The most trials or samples that are in flight at once.
    pub tile: u64,
    pub trials: u64,
    pub seed: u64,
    pub parameters: Vec<(String, Source)>,
    /// These four take the place of what a model's file says.
    pub scenario: Option<String>,
    pub dt: Option<f64>,
    pub time: Option<f64>,
    pub samples_all: Option<bool>,
    pub shard: Option<Shard>,
    /// The metric to map over two ranges.
    pub surface: Option<String>,
    pub grid: u64,
    pub bins: u64,
    pub log: bool,
}

pub const DEFAULT_TRIALS: u64 = 10_000;
pub const DEFAULT_GRID: u64 = 17;
pub const DEFAULT_BINS: u64 = 1024;
/// This many bins fill the smallest workgroup memory.
pub const MAX_BINS: u64 = 4096;
pub const MAX_TRIALS: u64 = u32::MAX as u64;

impl Default for Options {
    fn default() -> Self {
        Self {
            backend: Request::Auto,
            gpu: None,
            threads: cores::available(),
            tile: u64::MAX,
            trials: DEFAULT_TRIALS,
            seed: 0,
            parameters: Vec::new(),
            scenario: None,
            dt: None,
            time: None,
            samples_all: None,
            shard: None,
            surface: None,
            grid: DEFAULT_GRID,
            bins: DEFAULT_BINS,
            log: false,
        }
    }
}

impl Options {
    pub fn set_parameter(&mut self, (name, source): (String, Source)) {
        self.parameters.retain(|(earlier, _)| *earlier != name);
        self.parameters.push((name, source));
    }

    /// `key` is the name of a command-line flag.
    pub fn set(&mut self, key: &str, value: &str) -> Parsed<()> {
        match key {
            "backend" => self.backend = backend(value)?,
            "gpu" => self.gpu = unless_empty(value, gpu)?,
            "threads" => self.threads = threads(value)?,
            "tile" => self.tile = runs(value)?,
            "runs" => self.trials = runs(value)?,
            "seed" => self.seed = seed(value)?,
            "set" => self.set_parameter(fixed(value)?),
            "range" => self.set_parameter(range(value)?),
            "scenario" => self.scenario = unless_empty(value, |name| Ok(name.to_owned()))?,
            "dt" => self.dt = unless_empty(value, duration)?,
            "time" => self.time = unless_empty(value, duration)?,
            "sample" => self.samples_all = unless_empty(value, samples_all)?,
            "shard" => self.shard = Some(shard(value)?),
            "surface" => self.surface = Some(value.to_owned()).filter(|name| !name.is_empty()),
            "grid" => self.grid = grid(value)?,
            "bins" => self.bins = bins(value)?,
            "log" => self.log = switch(value.trim()).map_err(|why| format!("it {why}"))?,
            _ => return Err("there is no such setting".to_owned()),
        }
        Ok(())
    }
}

fn unless_empty<T>(text: &str, parse: fn(&str) -> Parsed<T>) -> Parsed<Option<T>> {
    (!text.trim().is_empty()).then(|| parse(text)).transpose()
}

/// Takes `100000`, `100_000`, `1e5` and `100k`.
pub fn whole(text: &str, allowed: RangeInclusive<u64>) -> Parsed<u64> {
    let digits = text.trim().replace('_', "");
    let scaled = || {
        let number: f64 = (digits.replace(['k', 'K'], "e3").replace('M', "e6").parse()).ok()?;
        (number.fract() == 0.0 && (0.0..1e15).contains(&number)).then_some(number as u64)
    };
    let (least, most) = (allowed.start(), allowed.end());
    (digits.parse().ok().or_else(scaled))
        .filter(|number| allowed.contains(number))
        .ok_or_else(|| format!("give a whole number from {least} to {most}"))
}

pub fn runs(text: &str) -> Parsed<u64> {
    whole(text, 1..=MAX_TRIALS)
}

pub fn seed(text: &str) -> Parsed<u64> {
    whole(text, 0..=u64::MAX)
}

pub fn gpu(text: &str) -> Parsed<u64> {
    whole(text, 0..=4095)
}

pub fn threads(text: &str) -> Parsed<usize> {
    Ok(whole(text, 1..=4096)? as usize)
}

pub fn grid(text: &str) -> Parsed<u64> {
    whole(text, 2..=257)
}

pub fn bins(text: &str) -> Parsed<u64> {
    whole(text, 2..=MAX_BINS)
}

pub fn backend(text: &str) -> Parsed<Request> {
    match &*text.trim().to_ascii_lowercase() {
        "auto" => Ok(Request::Auto),
        "gpu" => Ok(Request::Gpu),
        "cpu" => Ok(Request::Cpu),
        _ => Err("give auto, gpu or cpu".to_owned()),
    }
}

fn finite(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|it: &f64| it.is_finite())
}

pub fn duration(text: &str) -> Parsed<f64> {
    (finite(text).filter(|&it| it > 0.0)).ok_or_else(|| "give a number above 0".to_owned())
}

pub fn samples_all(text: &str) -> Parsed<bool> {
    match &*text.trim().to_ascii_lowercase() {
        "active" => Ok(false),
        "all" => Ok(true),
        _ => Err("give active or all".to_owned()),
    }
}

pub fn fixed(text: &str) -> Parsed<(String, Source)> {
    let number = |text: &str| finite(text).or(text.trim().parse::<bool>().ok().map(f64::from));
    let parts = text.split_once('=');
    (parts.and_then(|(name, value)| Some((name.trim().to_owned(), Source::Fixed(number(value)?)))))
        .ok_or_else(|| "give a parameter and a number, such as rate=2.5".to_owned())
}

pub fn range(text: &str) -> Parsed<(String, Source)> {
    let parts = || {
        let (name, bounds) = text.split_once('=')?;
        let (low, high) = bounds.split_once("..")?;
        Some((name.trim().to_owned(), finite(low)?, finite(high)?))
    };
    match parts() {
        Some((name, low, high)) if low < high => Ok((name, Source::Range(low, high))),
        Some((_, low, high)) => Err(format!("the range is empty: {low} is not below {high}")),
        None => Err("give a parameter and two numbers, such as rate=0.5..4".to_owned()),
    }
}

pub fn shard(text: &str) -> Parsed<Shard> {
    let parts = || {
        let (index, of) = text.split_once('/')?;
        let (index, of) = (index.trim().parse().ok()?, of.trim().parse().ok()?);
        (index < of).then_some(Shard { index, of })
    };
    parts().ok_or_else(|| "give I/N with I from 0 to N-1, such as 0/4".to_owned())
}
