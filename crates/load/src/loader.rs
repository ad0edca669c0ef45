//! Adds up runs into a job.

use std::convert::Infallible;
use std::io;

use crate::inputs::stream;
use crate::warnings::{warn_of_losses, warn_of_repeats};
use scopestats_analysis::pools::Declared;
use scopestats_analysis::{Accumulator, Job, Op, Pairing, Totals};
use scopestats_model::{Catalog, Kind, Meta, Phase, Run, UNSAVED, Writer};
use scopestats_reader::{Entry, Error, Input, Visitor};

/// `fresh` makes each run's accumulator.
pub fn job(
    inputs: &[Input],
    catalog: &mut Catalog,
    fresh: &(dyn Fn() -> Accumulator + Sync),
) -> Result<Job, Error> {
    let mut loader = Loader::new(fresh);
    stream(inputs, catalog, &mut loader)?;
    Ok(loader.finish())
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
