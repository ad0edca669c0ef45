//! Where a request says that the sliders are, and the command that gives the same sweep.

use super::LiveModel;
use crate::Failure;
use scopestats_compute::options::{self, Source};
use scopestats_compute::{Options, Outcome};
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
    path: String,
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
            path: live.file.path.display().to_string(),
            model,
            options,
        })
    }

    /// The words of the command that gives `outcome` again.
    pub fn command(&self, outcome: &Outcome) -> Vec<String> {
        let options = &self.options;
        let path = match self.path.strip_prefix('-') {
            Some("") | None => self.path.clone(),
            Some(_) => format!("./{}", self.path),
        };
        let mut words = vec!["scopestats".to_owned(), "sweep".to_owned(), path];
        let mut add = |flag: &str, value: Option<String>| match value {
            Some(value) if value.starts_with('-') => words.push(format!("--{flag}={value}")),
            Some(value) => words.extend([format!("--{flag}"), value]),
            None => {}
        };
        add("scenario", self.model.scenario.clone());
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
