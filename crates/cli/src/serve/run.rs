//! Serves a run's report.

use crate::advisor::Advisor;
use crate::{Failure, report, timeline};
use scopestats_server::Routes;

pub fn routes(args: timeline::Args) -> Result<Routes, Failure> {
    let page = report::html(&args, &mut args.load(&[], Some(Advisor::new()))?)?;
    Ok(Routes::new(move || Ok(page.clone())))
}
