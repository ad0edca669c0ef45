//! From RUN arguments to a job, with warnings about all that could not be read.

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::io;
use std::path::{Path, PathBuf};

use crate::console::{Progress, warn};
use crate::{Failure, messages};
use scopestats_analysis::pools::Declared;
use scopestats_analysis::text::units::counted;
use scopestats_analysis::{Accumulator, Job, Op, Pairing, Totals};
use scopestats_model::{Catalog, Kind, Meta, Phase, Run, UNSAVED, Writer};
use scopestats_reader::{self as reader, Entry, Input, Visitor};
use scopestats_recorder::collect::writer_of;

pub fn inputs(runs: &[PathBuf]) -> Result<Vec<Input>, Failure> {
    let mut inputs = Vec::new();
    for run in runs {
        let found = reader::find(run)?;
        if !found.left_out.is_empty() {
            warn(&format!(
                "reading each process of the newest job once; left out: {}",
                found.left_out.join(", ")
            ));
        }
        if messages::are_wanted() && has_reruns(&found.inputs) {
            warn(&format!(
                "{} has several runs of one process, which are read together; for one of them, pass \
                 its block's object or its file",
                run.display()
            ));
        }
        inputs.extend(found.inputs);
    }
    for input in &mut inputs {
        input.writer = input.path().map_or(Writer::Gone, writer_of);
    }
    Ok(inputs)
}

/// As a notebook's cell leaves them when it is run again.
fn has_reruns(inputs: &[Input]) -> bool {
    let mut seen = HashSet::new();
    let is_repeat = |meta: Meta| {
        let texts = ["host", "program"].map(|key| meta.text(key).map(str::to_owned));
        (meta.number("pid")).is_some_and(|pid| !seen.insert((pid, meta.number("rank"), texts)))
    };
    inputs.len() > 1 && inputs.iter().filter_map(Input::meta).any(is_repeat)
}

pub fn refuse_to_overwrite(inputs: &[Input], output: &Path) -> Result<(), Failure> {
    let output = output.canonicalize().ok().filter(|path| path.is_file());
    let is_output = |input: &&Input| {
        output.is_some() && input.path().and_then(|it| it.canonicalize().ok()) == output
    };
    match inputs.iter().find(is_output) {
        Some(input) => {
            Err(format!("{}: it is an input, so it can't be the output", input.name).into())
        }
        None => Ok(()),
    }
}

/// Reads every input into `visitor`, behind one progress bar.
pub fn stream(
    inputs: &[Input],
    catalog: &mut Catalog,
    visitor: &mut impl Visitor,
) -> Result<(), reader::Error> {
    let progress = Progress::new(inputs.iter().map(Input::size).sum());
    (inputs.iter()).try_for_each(|input| read_one(input, catalog, visitor, &progress))
}

pub fn read_one(
    input: &Input,
    catalog: &mut Catalog,
    visitor: &mut impl Visitor,
    progress: &Progress,
) -> Result<(), reader::Error> {
    let done = progress.position();
    reader::read(input, catalog, visitor, |bytes| progress.set(done + bytes))
}

/// `fresh` makes each run's accumulator.
pub fn job(
    inputs: &[Input],
    fresh: impl Fn() -> Accumulator + Sync,
) -> Result<(Job, Catalog), Failure> {
    let (mut loader, mut catalog) = (Loader::new(&fresh), Catalog::default());
    stream(inputs, &mut catalog, &mut loader)?;
    Ok((loader.finish(), catalog))
}

/// For what adds up a part of each run, which can't be done where records were left out.
pub fn refuse_selections(job: &Job) -> Result<(), Failure> {
    match job.members.iter().find(|it| it.run.is_selection()) {
        Some(member) => Err(format!(
            "{}: it has only a selection of its records, and its totals are those of the whole \
             run; leave out --from and --to, or see that part with report",
            member.run.source
        )
        .into()),
        None => Ok(()),
    }
}

fn warn_of_repeats(job: &Job) {
    let mut seen = HashMap::new();
    for run in job.members.iter().map(|member| &member.run) {
        let process = run.meta.as_ref().and_then(Meta::process);
        if let Some(first) = process.and_then(|process| seen.insert(process, &run.source)) {
            let source = &run.source;
            warn(&format!(
                "{source}: this run is in {first} too, and is counted twice"
            ));
        }
    }
}

pub fn warn_of_losses(run: &Run) {
    if run.writer == Writer::Died && run.flag("complete") != Some(true) {
        let source = &run.source;
        warn(&format!(
            "a process died, and may have left records in its rings; run `scopestats recover {source}` to add them"
        ));
    }
    for damage in &run.damage {
        warn(&format!(
            "{}: line {} {}; skipped",
            run.source, damage.line, damage.reason
        ));
    }
    let unlocated = run.skipped_lines - run.damage.len() as u64;
    if unlocated > 0 {
        warn(&format!(
            "{}: {} skipped",
            run.source,
            counted(unlocated, "more line")
        ));
    }
    if let Some((line, phase)) = &run.first_unknown_phase {
        warn(&format!(
            "{}: {} of an unknown phase skipped; the first is \"{phase}\" on line {line}",
            run.source,
            counted(run.unknown_phase_records, "record")
        ));
    }
    if run.has_unknown_counts() {
        warn(&format!(
            "{}: line 1 has no final counts, so records may be missing",
            run.source
        ));
    }
    if let Some(problem) = (run.requests.iter()).find_map(|it| it.schedule.problem.as_ref()) {
        warn(&format!("{problem}; ignored"));
    }
    if run.truncated {
        warn(&format!(
            "{}: the compressed stream is cut short or damaged; read up to there",
            run.source
        ));
    }
}

/// Adds up each run that it visits, and merges them into a job.
pub struct Loader<'a> {
    job: Job,
    accumulator: Accumulator,
    fresh: &'a (dyn Fn() -> Accumulator + Sync),
    /// The run's line 1, until its first pool record.
    meta: Option<Meta>,
    passing: Passing,
    /// The open scopes and their tags, by a recovered run's kept records. Those go on to the kill,
    /// even where the totals have lost track.
    kept: Pairing<String>,
    is_recovered: bool,
}

/// What is passed over in a run that has both records and totals, so that nothing counts twice.
#[derive(Clone, Copy, PartialEq)]
enum Passing {
    Nothing,
    /// The records of a selection, up to the totals that count them.
    Records,
    /// Nothing was left out.
    Totals,
}

impl<'a> Loader<'a> {
    pub fn new(fresh: &'a (dyn Fn() -> Accumulator + Sync)) -> Self {
        Self {
            job: Job::default(),
            accumulator: fresh(),
            fresh,
            meta: None,
            passing: Passing::Nothing,
            kept: Pairing::default(),
            is_recovered: false,
        }
    }

    /// In place of [`Visitor::start_run`], for a caller that sees to it that nothing counts twice.
    pub fn take_everything_of(&mut self, run: &Run) {
        self.meta.clone_from(&run.meta);
    }

    /// What has been read of the current run.
    pub fn take_run(&mut self) -> Accumulator {
        std::mem::replace(&mut self.accumulator, (self.fresh)())
    }

    /// The same as totals, while the reading goes on.
    pub fn snapshot(&self) -> Totals {
        self.accumulator.snapshot()
    }

    /// Forgets the current run's figures so far. Its open scopes stay open.
    pub fn reset(&mut self) {
        self.accumulator.reset();
    }

    /// The runs that have ended.
    pub fn job(&self) -> &Job {
        &self.job
    }

    pub fn finish(self) -> Job {
        (self.job.members.iter()).for_each(|member| warn_of_losses(&member.run));
        warn_of_repeats(&self.job);
        self.job
    }

    /// Notes what a recovered run's kept record says of its open scopes.
    pub fn note_kept(&mut self, entry: &Entry<'_>) {
        let stack = &mut self.kept.thread(entry.record.tid).stack;
        let Ok(()) = stack.pair(entry.record, |_, _| Ok::<_, Infallible>(()));
        if let Some(text) = entry.tag()
            && let Some(scope) = stack.tagged(entry.record)
        {
            text.clone_into(&mut scope.state);
        }
    }

    fn passes_over(&mut self, entry: &Entry<'_>) -> bool {
        if self.is_recovered {
            self.note_kept(entry);
        }
        match (self.passing, entry.record.phase) {
            (Passing::Records, Phase::Aggregate) => self.passing = Passing::Nothing,
            (Passing::Records, Phase::Counter | Phase::Dropped) => {}
            (Passing::Records, _) | (Passing::Totals, Phase::Aggregate) => return true,
            _ => {}
        }
        false
    }

    #[cold]
    fn declare_resources(&mut self, catalog: &Catalog) {
        let Some(meta) = self.meta.take() else { return };
        for (id, resource) in (0..).zip(catalog.resources()) {
            (self.accumulator).declare(id, Declared::in_meta(&meta, &resource.name));
        }
    }

    #[cold]
    fn unusual(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let (catalog, record, sample) = (entry.catalog, entry.record, entry.sample);
        for aggregate in entry.rare_keys.iter().flat_map(|keys| &keys.aggregates) {
            let pools = || {
                (0..)
                    .zip(catalog.resources())
                    .filter(|(_, it)| it.kind == Kind::Pool)
            };
            let sampled = || sample.slots.iter().map(|slot| slot.resource);
            let resources = || sampled().chain(pools().map(|(id, _)| id));
            let named = |name: &str| resources().find(|&id| catalog.resource(id).name == name);
            let damaged = |reason| io::Error::new(io::ErrorKind::InvalidData, reason);
            self.accumulator
                .restore(record, aggregate, named)
                .map_err(damaged)?;
        }
        // Totals that are still to come have allowed for it.
        if entry.reason() == Some(UNSAVED) && self.passing != Passing::Records {
            self.accumulator.forget_open_scopes(&self.kept);
        }
        if let Some(text) = entry.tag() {
            self.accumulator.set_tag(record, text);
        }
        if let Some(name) = entry.thread_name() {
            self.accumulator.name_thread(record.tid, name);
        }
        if record.phase == Phase::Counter {
            let (name, op) = (catalog.site(record.site).label(), Op::named(entry.op()));
            (self.accumulator).set_counter(name, op, record.number, record.ts);
        }
        Ok(())
    }
}

impl Visitor for Loader<'_> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.meta.clone_from(&run.meta);
        if run.was_off() {
            self.accumulator.expect_losses();
        }
        self.passing = match run.meta.as_ref().and_then(|it| it.get("_left_out")) {
            _ if run.is_selection() => Passing::Records,
            Some(_) => Passing::Totals,
            None => Passing::Nothing,
        };
        self.kept = Pairing::default();
        self.is_recovered = run.flag("recovered") == Some(true);
        // Totals can't be divided by time.
        if run.is_selection() && self.accumulator.has_window() {
            self.accumulator = Accumulator::default();
        }
        Ok(())
    }

    #[inline]
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        if self.passing != Passing::Nothing && self.passes_over(entry) {
            return Ok(());
        }
        if let Phase::Pool(_) = entry.record.phase {
            if self.meta.is_some() {
                self.declare_resources(entry.catalog);
            }
            self.accumulator.add_pool_call(entry.record);
        } else {
            self.accumulator.add(entry.record, entry.sample);
        }
        if entry.rare_keys.is_some() || entry.record.phase == Phase::Counter {
            self.unusual(entry)?;
        }
        Ok(())
    }

    fn finish_run(&mut self, run: Run, _: &Catalog) -> io::Result<()> {
        // Pool calls that a live run's file lacks are still in its ring buffers.
        let totals = match run.writer == Writer::Alive && run.number("dropped") == Some(0) {
            true => self.take_run().snapshot(),
            false => self.take_run().finish(),
        };
        self.job.add(run, totals);
        Ok(())
    }
}
