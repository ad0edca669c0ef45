//! From the text of a model's file to a model. Every error names its line.
//!
//! `toml` reads the project's own format. `petrinaut` reads that editor's JSON and YAML, with `code`
//! for the TypeScript in them. What both formats share is here.

mod code;
mod petrinaut;
mod toml;

use crate::model::{MAX_COUNT, MAX_PICKS, Model, TokenArc, unknown};
use scopestats_compute::Options;
use scopestats_model::error::Error;

type Result<T, E = Error> = std::result::Result<T, E>;

/// The most places that a model may have, and likewise transitions, parameters and metrics.
const MAX_ITEMS: usize = 1024;
/// With [`MAX_ITEMS`], this keeps the number of a trial's random draws within 32 bits.
const MAX_FRAMES: f64 = 4_000_000.0;
/// So many counters, from the first of a new uuid on, are all the bits of finite floats.
const MAX_DRAWS: u64 = 2_000_000_000;
const MAX_ATTRIBUTES: usize = 64;
/// In Petrinaut's files, whose subnets and callbacks repeat their names.
const MAX_NAME_BYTES: usize = 1024;
/// Loops over tokens, inside each other. Each multiplies a frame's work by the number of tokens.
const MAX_LOOPS: usize = 3;

impl Model {
    pub const MAX_BYTES: usize = 1 << 20;

    /// The model is only for these `options`: they choose its scenario and its frames, and say which
    /// parameters are given.
    pub fn parse(text: &str, options: &Options) -> Result<Self> {
        if text.len() > Self::MAX_BYTES {
            return Err(Error::refused("the model is past the limit of 1 MiB"));
        }
        let text = text.trim_start_matches('\u{feff}');
        let model = match is_json_or_yaml(text) {
            true => petrinaut::read(text, options),
            false => toml::read(text, options),
        }?;
        model.check_outputs()?;
        model.check_draws().map(|()| model)
    }

    /// A trial numbers its draws in 32 bits. A new uuid is that number, as the bits of a float.
    fn check_draws(&self) -> Result<()> {
        let (made, frames) = (self.graph.draws() as u64, u64::from(self.last_frame) + 1);
        match made == 0 || (made + self.transitions.len() as u64) * frames <= MAX_DRAWS {
            true => Ok(()),
            false => Err(Error::refused(format!(
                "a run would be past the limit of {MAX_DRAWS} random draws; use fewer frames"
            ))),
        }
    }

    fn check_outputs(&self) -> Result<()> {
        let mut arriving = vec![0; self.places.len()];
        for transition in &self.transitions {
            for &(place, weight) in &transition.outputs {
                arriving[place] += weight;
                if arriving[place] > MAX_COUNT {
                    let name = &self.places[place].name;
                    let problem = format!("one frame could overflow {name:?}");
                    return Err(at_line(transition.rate.line, problem));
                }
            }
        }
        Ok(())
    }
}

/// TOML starts with `[table]` or `key =`, and the others with `{`, `---`, `%YAML` or `key:`.
fn is_json_or_yaml(text: &str) -> bool {
    let mut lines = text.split(['\n', '\r']).map(str::trim_start);
    let first = lines
        .find(|it| !it.is_empty() && !it.starts_with('#'))
        .unwrap_or_default();
    let before_colon = first.split_once(':').map(|(key, _)| key);
    first.starts_with(['{', '%'])
        || first.starts_with("---")
        || before_colon.is_some_and(|key| !key.contains(['=', '[', '.']))
}

fn at_line(line: usize, problem: impl std::fmt::Display) -> Error {
    Error::refused(format!("line {line}: {problem}"))
}

fn last_frame(dt: f64, time: f64) -> Result<u32, String> {
    match time / dt {
        frames if frames > MAX_FRAMES => Err(format!(
            "time / dt is past the limit of {MAX_FRAMES} frames"
        )),
        frames => Ok((frames * (1.0 - 1e-12)).ceil().max(1.0) as u32),
    }
}

fn within_limit(count: usize, limit: usize, what: &str) -> Result<(), String> {
    (count <= limit)
        .then_some(())
        .ok_or_else(|| format!("{what} has more than the limit of {limit} entries"))
}

fn whole_weight(weight: f64, place: &str) -> Result<u32, String> {
    match weight.fract() == 0.0 && (1.0..=f64::from(MAX_COUNT)).contains(&weight) {
        true => Ok(weight as u32),
        false => Err(format!(
            "the weight of {place:?} must be a whole number from 1 to {MAX_COUNT}"
        )),
    }
}

fn check_typed_weights<'a>(
    arcs: impl IntoIterator<Item = &'a TokenArc>,
    transition: &str,
) -> Result<(), String> {
    let tokens: usize = arcs.into_iter().map(|arc| arc.weight as usize).sum();
    (tokens <= MAX_PICKS).then_some(()).ok_or_else(|| {
        format!("{transition} moves more than the limit of {MAX_PICKS} typed tokens")
    })
}

fn unknown_scenario(name: &str, known: &[&str]) -> Error {
    let problem = unknown("scenario", name, known.iter().copied());
    Error::refused(match known {
        _ if problem.ends_with('?') => problem,
        [] => format!("{problem}; the model has none"),
        _ => format!("{problem}; the model has {known:?}"),
    })
}
