//! Serves a run's report. `viewer/report/live/` is the other half.
//!
//! No thread works on its own. Each tab asks for the status several times a second, and that is
//! when the run's files are looked at, so a closed tab costs nothing.

mod finished;
mod following;
mod scan;
mod watch;

use std::ops::RangeInclusive;

use self::watch::Watch;
use scopestats_load::Drawing;
use scopestats_model::error::Failure;
use scopestats_server::{Query, Routes};

pub fn routes(drawing: Drawing) -> Result<Routes, Failure> {
    let watch = Watch::start(drawing)?;
    let [page, status, report, stretch] = [(); 4].map(|()| watch.clone());
    Ok(Routes::new(move || page.html())
        .with("/status", move |_, reply| {
            Ok(reply.send(serde_json::to_vec(&status.poll())?)?)
        })
        .with("/report", move |_, reply| Ok(reply.send(report.report()?)?))
        .with("/stretch", move |query, reply| {
            let (run, sites) = (
                query.get("run").unwrap_or_default(),
                number(query, "sites")?,
            );
            let answer = stretch.stretch(run, times(query)?, sites as usize, || reply.is_gone())?;
            Ok(reply.send(answer)?)
        }))
}

fn number(query: &Query, key: &str) -> Result<u64, Failure> {
    Ok((query.parsed(key, str::parse)?).ok_or_else(|| format!("{key} is missing"))?)
}

fn times(query: &Query) -> Result<RangeInclusive<u64>, Failure> {
    let times = number(query, "from")?..=number(query, "to")?;
    Ok(Some(times)
        .filter(|it| !it.is_empty())
        .ok_or("from is later than to")?)
}
