//! The third kernel: from one recorded run, which sizes of its rings would fit.
//!
//! `fit` decides sizes, by bounds and by `replay`. `script` plays one size in time, for `slowdown`
//! and `risk`. `study` puts those together for one ring, `assumed` joins its findings under
//! the rules that a trace leaves open, and `advice` says what to set.

mod advice;
pub mod allocations;
pub mod answer;
mod assumed;
mod fit;
pub mod question;
mod replay;
mod risk;
mod script;
#[cfg(test)]
#[path = "../../../tests/common/skip.rs"]
mod skip;
mod slowdown;
mod study;
#[cfg(test)]
mod tests;

use std::path::Path;

use foldhash::HashMap;

pub use advice::FELT;
pub use answer::Answer;
pub use question::Question;

use self::answer::{Decided, Finding, OfRun};
use self::study::Study;
use crate::allocations::{Allocations, Evidence, Recording};
use scopestats_compute::backend::Backend;
use scopestats_compute::{Frame, Options, Watcher};
use scopestats_model::error::{Error, Result};
use scopestats_model::{Catalog, ResourceId};
use scopestats_reader as reader;

const KEPT_PLANS: usize = 16;

impl Question {
    /// What to read the trace into.
    pub fn sink(&self) -> Allocations {
        Allocations::of(self.resource.clone(), self.ring)
    }
}

/// Reads the file or folder `run` first.
pub fn answer_for(
    run: &Path,
    question: &Question,
    options: &Options,
    watcher: &mut dyn Watcher,
) -> Result<Answer> {
    let refused = |error: reader::Error| Error::refused(error.to_string());
    let (mut catalog, mut allocations) = (Catalog::default(), question.sink());
    for input in reader::find(run).map_err(refused)?.inputs {
        reader::read(&input, &mut catalog, &mut allocations, |_| {}).map_err(refused)?;
    }
    answer(question, &allocations, &catalog, options, watcher)
}

pub fn answer(
    question: &Question,
    allocations: &Allocations,
    catalog: &Catalog,
    options: &Options,
    watcher: &mut dyn Watcher,
) -> Result<Answer> {
    let recordings = &allocations.recordings[..];
    check_subject(question, recordings, catalog)?;
    let tracks = || (recordings.iter()).flat_map(|run| run.tracks.iter().map(move |it| (run, it)));
    let mut evidence = HashMap::<_, Evidence>::default();
    tracks().for_each(|(_, it)| evidence.entry(it.resource).or_default().add(it));
    let studies: Vec<_> = tracks()
        .map(|(run, it)| Study::new(catalog, run, it, question, evidence[&it.resource]))
        .collect();
    // A plan can take megabytes, and a job can have thousands of rings. So only the first are kept.
    let mut plans = studies.iter().map(Study::plan);
    let kept: Vec<_> = plans.by_ref().take(KEPT_PLANS).collect();
    let seconds = kept.iter().map(fit::Fit::core_seconds).sum::<f64>()
        + plans.clone().map(|it| it.core_seconds()).sum::<f64>();
    let mut backend = Backend::choose(options, seconds / options.threads as f64)?;

    let mut part = Part {
        watcher,
        index: 0,
        of: 3 * studies.len(),
        is_cancelled: false,
    };
    let of_run = |recording: &Recording| {
        let run = recordings.iter().position(|it| std::ptr::eq(it, recording));
        Some(OfRun {
            run: run.filter(|_| recordings.len() > 1)?,
            source: recording.run.source.clone(),
            label: recording.run.label(),
        })
    };
    let mut resources = Vec::new();
    for (study, mut fit) in studies.iter().zip(kept.into_iter().chain(plans)) {
        if !part.should_go_on(0.0) || !fit.replay(&mut backend, options.threads, &mut part)? {
            break;
        }
        part.index += 1;
        let mut cautious = None;
        if let Some(study) = study.cautious() {
            let mut fit = study.plan();
            if !fit.replay(&mut backend, options.threads, &mut part)? {
                break;
            }
            cautious = Some(study.sizes(&fit));
        }
        part.index += 1;
        resources.push(Finding {
            run: of_run(study.recording),
            ..study.finding(&fit, cautious, options, &mut part)
        });
        part.index += 1;
    }
    // What some of the rings and runs need is not safe for the rest.
    let unseen = allocations.unseen_rings(catalog);
    let advice = match resources.len() == studies.len() {
        true => advice::of(&resources, recordings, &unseen, question.ring.is_some()),
        false => Vec::new(),
    };
    for recording in recordings {
        resources.extend(recording.levels.iter().map(|&(resource, peak)| Finding {
            run: of_run(recording),
            ..level(question, recording, catalog, resource, peak)
        }));
    }
    Ok(Answer {
        backend: backend.choice.backend,
        reason: backend.choice.reason,
        complete: !part.is_cancelled,
        resources,
        headroom: question.headroom,
        advice,
    })
}

fn check_subject(question: &Question, recordings: &[Recording], catalog: &Catalog) -> Result<()> {
    let names: Vec<_> = catalog.resources().iter().map(|it| &*it.name).collect();
    let is_empty = |it: &Recording| it.tracks.is_empty() && it.levels.is_empty();
    Err(Error::refused(match (&question.resource, question.ring) {
        _ if recordings.iter().any(|it| it.run.is_summary_mode()) => {
            "summary mode keeps no allocations; record with --scope-stats-task and in trace mode"
                .to_owned()
        }
        _ if !recordings.iter().all(is_empty) => return Ok(()),
        _ if names.is_empty() => {
            "the run has no resources; declare them with scopestats_declare".to_owned()
        }
        (Some(name), _) if !names.contains(&&**name) => {
            format!(
                "unknown resource {name:?}; this run has {}",
                names.join(", ")
            )
        }
        (name, ring) => format!(
            "no record{} has values of {}",
            ring.map_or(String::new(), |ring| format!(" on ring {ring}")),
            name.as_ref()
                .map_or("a resource".to_owned(), |name| format!("{name:?}")),
        ),
    }))
}

fn level(
    question: &Question,
    recording: &Recording,
    catalog: &Catalog,
    id: ResourceId,
    peak: u64,
) -> Finding {
    let resource = catalog.resource(id);
    let decide = |&size: &u64| match size < peak {
        true => Decided {
            size,
            fits: Some(false),
            blocks: None,
            reason: Some("a record shows more in use"),
        },
        false => Decided::unknown(size),
    };
    let capacity = recording.run.capacity(&resource.name, 0);
    let reason = match capacity.is_some_and(|it| peak >= it) {
        true => "the level reached its capacity, so more may have been asked for",
        false => "a level is seen only at records, and may be higher between them",
    };
    Finding {
        resource: resource.name.clone(),
        unit: resource.unit.clone(),
        capacity,
        observed: peak,
        reason: Some(reason.to_owned()),
        lower_bound: Some(peak),
        sizes: question.sizes.0.iter().map(decide).collect(),
        ..Finding::default()
    }
}

/// Shows the progress of one of several equal parts as that of the whole, and keeps a cancel.
struct Part<'a> {
    watcher: &'a mut dyn Watcher,
    index: usize,
    of: usize,
    is_cancelled: bool,
}

impl Part<'_> {
    fn of_whole(&self, done: f64) -> f64 {
        (self.index as f64 + done) / self.of as f64
    }
}

impl Watcher for Part<'_> {
    fn should_go_on(&mut self, done: f64) -> bool {
        self.is_cancelled |= !self.watcher.should_go_on(self.of_whole(done));
        !self.is_cancelled
    }

    fn wants_frames(&self) -> bool {
        self.watcher.wants_frames()
    }

    fn frame(&mut self, frame: Frame<'_>, runs: u64, done: f64) {
        self.watcher.frame(frame, runs, self.of_whole(done));
    }
}
