//! Serves a model's sweep.

use std::path::PathBuf;

use crate::console::Progress;
use crate::{Failure, sweep};
use scopestats_compute::Options;
use scopestats_nets::{Model, simulate};
use scopestats_server::Routes;
use scopestats_views::sweep::Figure;

pub fn routes(path: PathBuf, options: Options) -> Result<Routes, Failure> {
    let model = Model::parse(&sweep::text_of(&path)?, &options)?;
    let outcome = simulate(&model, &options, &mut Progress::of_shares("simulating"))?;
    let title = sweep::title(&path, model.scenario.as_deref(), &options);
    let page = Figure::new(&title, &outcome, None).html()?;
    Ok(Routes::new(move || Ok(page.clone())))
}
