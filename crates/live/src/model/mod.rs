//! Serves a model with sliders. `viewer/sweep/live/` is the page.
//!
//! The server keeps nothing for a tab. Each request names a `selection`, works on it for about a
//! second, and leaves what it finished in the `cache`, where the next one takes it up.

mod cache;
mod file;
mod histograms;
mod pace;
mod selection;
mod surface;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::{Value, json};

use self::cache::Cache;
use self::file::ModelFile;
use self::selection::{Selection, sliders};
use scopestats_compute::options::Source;
use scopestats_compute::{Options, Outcome};
use scopestats_load::model_file;
use scopestats_model::error::Failure;
use scopestats_nets::{Mapper, Model, Refined, Refiner};
use scopestats_server::{Query, Reply, Routes};
use scopestats_views::page::PageData;
use scopestats_views::sweep::Figure;

/// The allocator adds a quarter to small histograms, which makes 256 MiB with the surfaces.
const HISTOGRAMS_BUDGET: u64 = 192 << 20;
const SURFACES_BUDGET: u64 = 16 << 20;

/// Gives the words of the command that repeats an outcome, from the model's file and its scenario.
pub type Command = fn(&Path, Option<&str>, &Options, &Outcome) -> Vec<String>;

struct LiveModel {
    command: Command,
    file: ModelFile,
    /// As the command line gave them, but for the surface. Each range is a slider's whole span.
    options: Options,
    first_metric: Option<String>,
    histograms: Cache<Refined>,
    surfaces: Cache<surface::Mapped>,
}

pub fn routes(path: PathBuf, mut options: Options, command: Command) -> Result<Routes, Failure> {
    let in_model = |error: Failure| format!("{}: {error}", path.display());
    let live = Arc::new(LiveModel {
        command,
        file: ModelFile::new(path.clone()),
        first_metric: options.surface.take(),
        options,
        histograms: Cache::new(HISTOGRAMS_BUDGET),
        surfaces: Cache::new(SURFACES_BUDGET),
    });
    live.check_at_start().map_err(in_model)?;

    let handler = |handle: fn(&LiveModel, &Query, &Reply) -> Result<(), Failure>| {
        let live = live.clone();
        move |query: &Query, reply: &Reply| handle(&live, query, reply)
    };
    let page = {
        let live = live.clone();
        move || Ok(PageData::new(|_| live.description())?.live_html("sweep")?)
    };
    Ok(Routes::new(page)
        .with("/model", handler(describe))
        .with("/histograms", handler(histograms::refine))
        .with("/surface", handler(surface::fill))
        .with("/page", handler(save)))
}

impl LiveModel {
    /// With every slider at its whole span.
    fn model(&self, revision: &file::Revision) -> Result<Model, Failure> {
        let model = Model::parse(revision.text()?, &self.options)?;
        Refiner::new(&model, &self.options)?;
        Ok(model)
    }

    fn check_at_start(&self) -> Result<(), Failure> {
        let model = self.model(&self.file.revision())?;
        model_file::mention_scenario(&model, &self.options);
        if let Some(metric) = &self.first_metric {
            let mut options = self.options.clone();
            options
                .parameters
                .retain(|it| matches!(it.1, Source::Range(..)));
            options.parameters.truncate(2);
            Mapper::new(&model, metric, &options)?;
        }
        Ok(())
    }

    /// What the page builds its controls from, as `Description` in `viewer/sweep/live/selection.js`.
    fn description(&self) -> Value {
        let revision = self.file.reload();
        let (version, title) = (revision.version, self.file.title(None, &Options::default()));
        let model = match self.model(&revision) {
            Ok(model) => model,
            Err(error) => {
                return json!({"version": version, "title": title, "error": error.to_string()});
            }
        };
        let slider = |(name, low, high)| json!({"name": name, "low": low, "high": high, "is_whole": model.is_whole(name)});
        json!({
            "version": version,
            "title": self.file.title(model.scenario.as_deref(), &Options::default()),
            "sliders": Vec::from_iter(sliders(&self.options).map(slider)),
            "parameters": Vec::from_iter(model.parameters.keys()),
            "metrics": Vec::from_iter(model.metrics.keys()),
            "first_metric": self.first_metric,
        })
    }
}

/// Sends nothing while the file is at the `version` that the page has.
fn describe(live: &LiveModel, query: &Query, reply: &Reply) -> Result<(), Failure> {
    match query.parsed("version", str::parse)? == Some(live.file.reload().version) {
        true => Ok(()),
        false => send(reply, &live.description()),
    }
}

/// The offline page, of no fewer runs than the query's `progress`. The surface's own query has
/// `surface.` before each key.
fn save(live: &LiveModel, query: &Query, reply: &Reply) -> Result<(), Failure> {
    let selection = Selection::new(live, query, "")?;
    let shown = query.parsed("progress", str::parse)?.unwrap_or(0);
    let refined = histograms::of_at_least(shown, live, &selection, reply)?;
    let mut figure = Figure::new(&selection.title, &refined.outcome, None);
    if query.get("surface.metric").is_some() {
        let mapped = live
            .surfaces
            .get(&Selection::new(live, query, "surface.")?.key);
        if let Some(shown) = mapped.as_ref().and_then(|it| it.shown()) {
            figure.add_surface(shown);
        }
    }
    Ok(reply.send(figure.html()?)?)
}

fn send(reply: &Reply, message: &impl serde::Serialize) -> Result<(), Failure> {
    Ok(reply.send(serde_json::to_vec(message)?)?)
}
