//! Answers a question: plans every ring's search, chooses a back end for them all, and runs them.

use std::path::Path;

use foldhash::HashMap;

use crate::allocations::{Allocations, Recording};
use crate::answer::{Answer, RunLabel, Sizing};
use crate::question::Question;
use crate::ring::RingAnalysis;
use crate::rules::Evidence;
use crate::search::Search;
use crate::{advice, level, pool, queues, spread, together};
use scopestats_compute::backend::Backend;
use scopestats_compute::{Options, Subtask, Watcher};
use scopestats_model::Catalog;
use scopestats_model::error::{Error, Result};
use scopestats_reader as reader;

const KEPT_PLANS: usize = 16;

/// Reads the file or folder `run`, and answers the question about it.
pub fn answer_for(
    run: &Path,
    question: &Question,
    options: &Options,
    watcher: &mut dyn Watcher,
) -> Result<Answer> {
    let refused = |error: reader::Error| match &error {
        reader::Error::Input {
            problem: reader::Problem::Io(cause),
            ..
        } if cause.raw_os_error().is_some() => Error::system(error.to_string()),
        _ => Error::refused(error.to_string()),
    };
    let (mut catalog, mut allocations) = (Catalog::default(), question.sink());
    for input in reader::find(run).map_err(refused)?.inputs {
        reader::read(&input, &mut catalog, &mut allocations, |_| {}).map_err(refused)?;
    }
    answer(question, &allocations, &catalog, options, watcher)
}

/// Answers the question about runs that have been read into [`Question::sink`].
pub fn answer(
    question: &Question,
    allocations: &Allocations,
    catalog: &Catalog,
    options: &Options,
    watcher: &mut dyn Watcher,
) -> Result<Answer> {
    let recordings = &allocations.recordings[..];
    check_subject(question, recordings, catalog)?;
    let logs = || (recordings.iter()).flat_map(|run| run.logs.iter().map(move |it| (run, it)));
    let mut evidence = HashMap::<_, Evidence>::default();
    logs().for_each(|(_, it)| evidence.entry(it.resource).or_default().add(it));
    let rings: Vec<_> = logs()
        .map(|(run, it)| RingAnalysis::new(catalog, run, it, question, evidence[&it.resource]))
        .collect();
    // A plan can take megabytes, and a job can have thousands of rings. So only the first are kept.
    let mut plans = rings.iter().map(RingAnalysis::plan);
    let kept: Vec<_> = plans.by_ref().take(KEPT_PLANS).collect();
    let seconds = kept.iter().map(Search::core_seconds).sum::<f64>()
        + plans.clone().map(|it| it.core_seconds()).sum::<f64>();
    let mut backend = Backend::choose(options, seconds / options.threads as f64)?;

    // Each ring has three parts: its replay, its cautious replay, and its plays in time. The pools have one.
    let has_pools = recordings.iter().any(|it| !it.pools.is_empty());
    let mut part = Subtask::new(watcher, 3 * rings.len() + usize::from(has_pools), true);
    let label = |recording: &Recording| {
        let run = recordings.iter().position(|it| std::ptr::eq(it, recording));
        Some(RunLabel {
            run: run.filter(|_| recordings.len() > 1)?,
            source: recording.run.source.clone(),
            label: recording.run.label(),
        })
    };
    let mut resources = Vec::new();
    for (ring, mut search) in rings.iter().zip(kept.into_iter().chain(plans)) {
        if !part.should_go_on(0.0) || !search.replay(&mut backend, options.threads, &mut part)? {
            break;
        }
        part.index += 1;
        let mut cautious = None;
        if let Some(ring) = ring.cautious() {
            let mut search = ring.plan();
            if !search.replay(&mut backend, options.threads, &mut part)? {
                break;
            }
            cautious = Some(ring.sizes(&search));
        }
        part.index += 1;
        resources.push(Sizing {
            run: label(ring.recording),
            ..ring.sizing(&search, cautious, options, &mut part)
        });
        part.index += 1;
    }
    if resources.len() == rings.len() {
        together::spare_upstream(&rings, &mut resources, catalog);
    }
    let threads = options.threads;
    let mut pools = pool::sizings(
        question,
        recordings,
        catalog,
        &mut backend,
        threads,
        &mut part,
    )?;
    for run in pools.chunk_by_mut(|a, b| std::ptr::eq(a.0, b.0)) {
        let (recording, sizings) = (run[0].0, run.iter_mut().map(|it| &mut it.2));
        queues::add_figures(recording, sizings, question, catalog, options, &mut part);
    }
    let is_finished = resources.len() == rings.len() && !(has_pools && part.is_cancelled);
    resources.extend(pools.into_iter().map(|(recording, _, sizing)| Sizing {
        run: label(recording),
        ..sizing
    }));
    spread::allow_for(&mut resources);
    // What some of the rings and runs need is not safe for the rest.
    let unseen = allocations.unseen_rings(catalog);
    let advice = match is_finished {
        true => advice::of(&resources, recordings, &unseen, question.ring.is_some()),
        false => Vec::new(),
    };
    let together = together::costs(&rings, &resources, &advice);
    for recording in recordings {
        resources.extend(recording.levels.iter().map(|&(resource, peak)| Sizing {
            run: label(recording),
            ..level::sizing(question, recording, catalog.resource(resource), peak)
        }));
    }
    Ok(Answer {
        backend: backend.choice.backend,
        reason: backend.choice.reason,
        complete: !part.is_cancelled,
        resources,
        headroom: question.headroom,
        advice,
        together,
    })
}

/// Refuses a question that the runs have nothing to answer with, and says why.
fn check_subject(question: &Question, recordings: &[Recording], catalog: &Catalog) -> Result<()> {
    let names: Vec<_> = catalog.resources().iter().map(|it| &*it.name).collect();
    let is_empty =
        |it: &Recording| it.logs.is_empty() && it.pools.is_empty() && it.levels.is_empty();
    let has_pools = recordings.iter().any(|it| !it.pools.is_empty());
    let is_for_pools = question.rules.for_rings() != question.rules;
    Err(Error::refused(match (&question.resource, question.ring) {
        _ if recordings.iter().any(|it| it.run.is_summary_mode()) => {
            "summary mode keeps no allocations; record in trace mode, \
             and for a ring also with --scope-stats-task"
                .to_owned()
        }
        _ if recordings.iter().any(|it| it.run.was_off()) => {
            "profiling was off for a part of the run, and what happened then may decide a size; \
             summary has its peaks, and for sizes record a whole trace"
                .to_owned()
        }
        _ if recordings.iter().any(|it| it.run.is_selection()) => {
            "the run kept only a selection of its records, and any that it left out may decide a \
             size; summary has its peaks, and for sizes record a whole trace"
                .to_owned()
        }
        _ if !recordings.iter().all(is_empty) && is_for_pools && !has_pools => {
            "--header, --min-block, and the allocators first-fit, best-fit and buddy are for pools, \
             and no record allocates from one; see SCOPESTATS_ALLOC"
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
