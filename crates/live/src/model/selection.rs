//! Where a request says that the sliders are.

use std::path::PathBuf;

use super::{Command, LiveModel};
use scopestats_compute::options::{self, Source};
use scopestats_compute::{Options, Outcome};
use scopestats_model::error::Failure;
use scopestats_nets::Model;
use scopestats_server::Query;

/// The name and the span of each.
pub fn sliders(options: &Options) -> impl Iterator<Item = (&str, f64, f64)> {
    (options.parameters.iter()).filter_map(|(name, source)| match *source {
        Source::Range(low, high) => Some((name.as_str(), low, high)),
        _ => None,
    })
}

pub struct Selection {
    /// It is read for each selection, since a scenario's parameters can change its shape.
    pub model: Model,
    pub options: Options,
    pub title: String,
    /// Equal for selections that give equal results.
    pub key: String,
    path: PathBuf,
    command: Command,
}

impl Selection {
    /// The query has a `set` or a `range` for each slider, as the flags have them, and for a surface
    /// its `metric`. It can't change anything else, so the command line limits the work.
    pub fn new(live: &LiveModel, query: &Query, prefix: &str) -> Result<Self, Failure> {
        let [set, range, metric] = ["set", "range", "metric"].map(|key| format!("{prefix}{key}"));
        let points = query.all(&set).map(options::fixed);
        let chosen = points.chain(query.all(&range).map(options::range));
        let chosen: Vec<_> = chosen.collect::<Result<_, _>>()?;
        check(&chosen, &live.options)?;

        let mut options = live.options.clone();
        options
            .parameters
            .retain(|it| matches!(it.1, Source::Fixed(_)));
        options.parameters.extend(chosen);
        options.surface = query.get(&metric).map(str::to_owned);
        let revision = live.file.revision();
        let model = Model::parse(revision.text()?, &options)?;
        Ok(Self {
            title: live.file.title(model.scenario.as_deref(), &options),
            key: format!(
                "{:?}",
                (revision.version, &options.parameters, &options.surface)
            ),
            path: live.file.path.clone(),
            command: live.command,
            model,
            options,
        })
    }

    /// The words of the command that gives `outcome` again.
    pub fn command(&self, outcome: &Outcome) -> Vec<String> {
        (self.command)(
            &self.path,
            self.model.scenario.as_deref(),
            &self.options,
            outcome,
        )
    }
}

fn check(chosen: &[(String, Source)], spans: &Options) -> Result<(), String> {
    if chosen.len() != sliders(spans).count() {
        return Err("give each slider one point or range, and nothing else".to_owned());
    }
    for (name, low, high) in sliders(spans) {
        let holds = |value| (low..=high).contains(&value);
        match chosen.iter().find(|it| it.0 == name).map(|it| &it.1) {
            Some(&Source::Fixed(value)) if holds(value) => {}
            Some(&Source::Range(from, to)) if holds(from) && holds(to) => {}
            _ => {
                return Err(format!(
                    "give {name:?} a point or a range from {low} to {high}"
                ));
            }
        }
    }
    Ok(())
}
