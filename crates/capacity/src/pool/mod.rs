//! Sizes for pools, whose blocks are allocated and freed one by one, in any order.
//!
//! - `reading` makes a `log` of each instance's calls, which `replay` plays against an arena.
//! - `search` decides sizes under one set of `rules`, by `ranges`, `singly` or as a `contiguous` ring,
//!   and keeps the `verdicts`. `library` is the user's own allocator.
//! - `analysis` turns those into one pool's answer, and `assumed` does so if no allocator was given.
//!   `addresses` finds rules that the recorded blocks contradict.

mod addresses;
mod analysis;
mod assumed;
mod contiguous;
mod library;
pub mod log;
#[cfg(test)]
mod naive;
mod ranges;
mod reading;
mod replay;
mod rules;
mod search;
mod singly;
#[cfg(test)]
mod tests;
mod verdicts;
mod work;

pub use log::PoolLog;
pub use reading::PoolReading;
pub use rules::PoolRules;

use indexmap::IndexMap;

use self::analysis::PoolAnalysis;
use self::library::Library;
use self::work::Work;
use crate::allocations::Recording;
use crate::answer::Sizing;
use crate::question::Question;
use scopestats_compute::backend::Backend;
use scopestats_compute::{Subtask, Watcher};
use scopestats_model::Catalog;
use scopestats_model::error::{Error, Result};

/// Up to so many pools get the question's whole effort each. More share that.
const FULLY_SEARCHED: usize = 4;

/// The answer for each pool of each run. After a cancel, it has the bounds that were reached.
pub fn sizings<'a>(
    question: &'a Question,
    recordings: &'a [Recording],
    catalog: &'a Catalog,
    backend: &mut Backend,
    threads: usize,
    watcher: &mut dyn Watcher,
) -> Result<Vec<(&'a Recording, &'a PoolLog, Sizing)>> {
    let mut resources = IndexMap::<_, Vec<_>>::new();
    for recording in recordings {
        for log in &recording.pools {
            (resources.entry(log.resource).or_default()).push((recording, log));
        }
    }
    let names = resources.keys().map(|&it| &*catalog.resource(it).name);
    let library = library(question, names.collect())?;
    let library = library.as_ref().map(|it| (it, catalog));
    let count = resources.values().map(Vec::len).sum::<usize>();
    let share = (FULLY_SEARCHED as f64 / count as f64).min(1.0);
    let (mut part, mut sizings) = (Subtask::new(watcher, count, false), Vec::new());
    for pools in resources.values() {
        let analyses = pools
            .iter()
            .map(|(run, log)| PoolAnalysis::new(catalog, run, log, question));
        let (analyses, mut searches): (Vec<_>, _) = (analyses.collect(), Vec::new());
        let first = part.index;
        for (index, analysis) in analyses.iter().enumerate() {
            part.index = first + index;
            let mut work = Work::new(backend, threads, &mut part);
            searches.push(analysis.search(library, share, &mut work)?);
        }
        let mut all: Vec<_> = searches.iter_mut().flatten().collect();
        let mut work = Work::new(backend, threads, &mut part);
        search::settle(&mut all, question.headroom, &mut work)?;
        let is_cancelled = part.is_cancelled;
        for ((analysis, searches), &(run, log)) in analyses.iter().zip(searches).zip(pools) {
            sizings.push((run, log, analysis.sizing(&searches, is_cancelled)));
        }
        part.index += 1;
    }
    let place = |run| recordings.iter().position(|it| std::ptr::eq(it, run));
    sizings.sort_by_cached_key(|it| place(it.0));
    Ok(sizings)
}

/// `names` are those of the pools that the question is about.
fn library(question: &Question, names: Vec<&str>) -> Result<Option<Library>> {
    match (&question.replay, &names[..]) {
        (None, _) => Ok(None),
        (Some(_), _) if question.rules.allocator.is_some() => Err(Error::refused(
            "--replay and --allocator both say which allocator to use; give one of them",
        )),
        (Some(path), [_]) => Library::at(path).map(Some),
        (Some(_), []) => Err(Error::refused(
            "--replay needs a pool, and no record allocates from one; see SCOPESTATS_ALLOC",
        )),
        (Some(_), _) => Err(Error::refused(format!(
            "--replay is for one pool; choose among {} with --resource",
            names.join(", ")
        ))),
    }
}
