//! Telling apart the launches that have one id. No launch has a rank twice, so a process that finds
//! its rank taken by another task belongs to a new one.

use std::path::Path;

use super::owner::{Liveness, Trace};
use super::paths::{stem_of_rank, traces_in};
use crate::collect::job::{JobIdentity, Task};
use crate::collect::metadata::RunInfo;
use scopestats_model::STEM;

/// A launcher starts all its tasks within this time, or else the first ones are still running.
const LONGEST_LAUNCH_NS: u64 = 10_000_000_000;

/// The traces that have a job's id, each with the number of its launch.
pub struct Launches<'a> {
    job: &'a JobIdentity,
    rank: Option<u32>,
    present: Vec<(u32, &'a Trace)>,
    /// A launch may be halfway through its move, with this rank's trace gone ahead.
    moved: Vec<(u32, &'a Trace)>,
}

impl<'a> Launches<'a> {
    pub fn new(
        job: &'a JobIdentity,
        rank: Option<u32>,
        present: &'a [Trace],
        moved: &'a [Trace],
    ) -> Self {
        let number = |it: &'a Trace| Some((job.launch_number(it.owner.job.as_ref()?)?, it));
        Self {
            job,
            rank,
            present: present.iter().filter_map(number).collect(),
            moved: moved.iter().filter_map(number).collect(),
        }
    }

    /// The launch that this process is part of, if it has a trace in the folder.
    pub fn own(&self) -> Option<u32> {
        let latest_with = |wanted: &dyn Fn(u32, &Trace) -> bool| {
            let found = self.present.iter().filter(|it| wanted(it.0, it.1));
            found.map(|it| it.0).max()
        };
        let lacks_rank = |number| {
            let mut all = self.present.iter().chain(&self.moved);
            !all.any(|it| it.0 == number && it.1.owner.rank == self.rank)
        };
        let latest = latest_with(&|_, _| true)?;
        latest_with(&|_, trace| self.shares_task(trace))
            .or_else(|| latest_with(&|number, it| self.shares_launcher(it) && lacks_rank(number)))
            .or_else(|| (lacks_rank(latest) && !self.is_over(latest)).then_some(latest))
    }

    pub fn next(&self) -> u32 {
        let numbers = self.present.iter().chain(&self.moved).map(|it| it.0);
        numbers.max().map_or(1, |last| last.saturating_add(1))
    }

    fn tasks<'t>(&'t self, trace: &'t Trace) -> Option<(&'t Task, &'t Task)> {
        self.job.task().zip(trace.owner.origin.task.as_ref())
    }

    fn shares_task(&self, trace: &Trace) -> bool {
        let owner = &trace.owner;
        match self.job.task() {
            // Its variables don't show in `/proc` if it set them itself, or has changed its title.
            Some(_) if owner.rank == self.rank && trace.is_ancestors() => true,
            Some(_) => (self.tasks(trace)).is_some_and(|(own, other)| own.name == other.name),
            // Without `/proc` a process can at least know itself after an `exec`.
            None => owner.pid == std::process::id() && owner.host == RunInfo::this_host(),
        }
    }

    fn shares_launcher(&self, trace: &Trace) -> bool {
        (self.tasks(trace))
            .is_some_and(|(own, other)| own.parent.is_some() && own.parent == other.parent)
    }

    /// For a launch in which this rank wrote no trace, as when it failed early.
    fn is_over(&self, number: u32) -> bool {
        let own_start = self.job.task().map_or(0, |task| task.start_unix_ns);
        let mut traces = self.present.iter().filter(|it| it.0 == number);
        traces.all(|(_, trace)| {
            own_start.saturating_sub(trace.owner.start_unix_ns) > LONGEST_LAUNCH_NS
                && trace.liveness() == Liveness::Ended
        })
    }
}

/// All the traces that could be this rank's, and one of another rank. That is enough to join a
/// launch, and spares each of n ranks reading n files.
pub fn sample(folder: &Path, rank: Option<u32>) -> Vec<Trace> {
    let (own, prefix) = (rank.map(stem_of_rank), format!("{STEM}.rank"));
    let paths = traces_in(folder).unwrap_or_default().into_iter();
    let (others, possibly_own): (Vec<_>, Vec<_>) = paths.partition(|path| {
        let name = path.file_stem().and_then(|name| name.to_str());
        name != own.as_deref() && name.is_some_and(|name| name.starts_with(&prefix))
    });
    let others = others.into_iter().filter_map(Trace::examine);
    (possibly_own.into_iter().filter_map(Trace::examine))
        .chain(others.filter(|it| it.owner.job.is_some()).take(1))
        .collect()
}
