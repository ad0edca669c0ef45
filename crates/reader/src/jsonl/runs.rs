//! Splits one input's batches into runs, and hands their records to the visitor.

use std::{io, mem};

use super::batch::{Batch, Cell, EarlyEnd, OtherLine};
use super::layout::Layout;
use crate::aiperf::Export;
use crate::error::{Error, Problem};
use crate::extent::Extent;
use crate::first_line::check_version;
use crate::input::Input;
use crate::visitor::{Entry, Visitor};
use scopestats_model::{ABSENT, Catalog, Damage, Meta, Phase, Run, Sample, SiteId};

/// How many skipped lines of a run are located. All are counted.
const MAX_LOCATED: usize = 10;
/// An input that starts with this many lines, and no trace among them, is none.
const MAX_FOREIGN_LINES: u64 = 1000;

/// Where the values of one of a batch's keys go.
#[derive(Clone, Copy)]
enum Target {
    Undecided,
    Ignored,
    Offset(usize),
}

pub struct Runs<'a, V> {
    input: &'a Input,
    catalog: &'a mut Catalog,
    visitor: &'a mut V,
    run: Run,
    /// Whether the visitor has been told of `run`.
    started: bool,
    export: Export,
    layout: Layout,
    targets: Vec<Target>,
    /// The catalog's ids for the batch's resources, once a record has named them.
    resources: Vec<Option<u16>>,
    values: Vec<u64>,
    /// The number of the current batch's first line.
    first_line: u64,
}

/// What [`Runs`] needs to go on in the middle of a run.
#[derive(Default)]
pub struct Paused {
    pub run: Run,
    layout: Layout,
    next_line: u64,
}

impl Paused {
    pub fn after_first_line(run: Run) -> Self {
        Self {
            run,
            layout: Layout::default(),
            next_line: 2,
        }
    }

    /// Takes in the resources that the run's line 1 has now.
    pub fn declare(&mut self, catalog: &mut Catalog) -> Result<(), Problem> {
        (self.run.meta.iter()).try_for_each(|meta| self.layout.declare(meta, catalog))
    }
}

impl<'a, V: Visitor> Runs<'a, V> {
    pub fn new(input: &'a Input, catalog: &'a mut Catalog, visitor: &'a mut V) -> Self {
        Self {
            input,
            catalog,
            visitor,
            run: input.new_run(),
            started: false,
            export: Export::default(),
            layout: Layout::default(),
            targets: Vec::new(),
            resources: Vec::new(),
            values: Vec::new(),
            first_line: 1,
        }
    }

    pub fn resume(
        input: &'a Input,
        catalog: &'a mut Catalog,
        visitor: &'a mut V,
        paused: Paused,
    ) -> Self {
        Self {
            run: paused.run,
            started: true,
            layout: paused.layout,
            first_line: paused.next_line,
            ..Self::new(input, catalog, visitor)
        }
    }

    pub fn pause(self) -> Paused {
        Paused {
            run: self.run,
            layout: self.layout,
            next_line: self.first_line,
        }
    }

    pub fn start_extent(&mut self, extent: &Extent) {
        self.visitor.start_extent(extent);
    }

    pub fn take(&mut self, batch: &mut Batch) -> Result<(), Error> {
        let sites: Vec<SiteId> = batch
            .sites
            .drain(..)
            .map(|site| self.catalog.intern_site(site))
            .collect();
        self.targets.clear();
        self.targets.resize(batch.keys.len(), Target::Undecided);
        self.resources.clear();
        self.resources.resize(batch.resources.len(), None);
        let mut next_row = 0;
        for (line, other) in mem::take(&mut batch.other_lines) {
            let end = batch.rows.partition_point(|row| row.line <= line);
            self.rows(batch, next_row..end, &sites)?;
            next_row = end;
            match other {
                OtherLine::Meta(meta) => self.next_run(meta)?,
                OtherLine::Request(it) => self.export.add(*it, self.first_line + u64::from(line)),
                OtherLine::Damaged(reason) => self.skip(line, reason),
                OtherLine::UnknownPhase(name) => {
                    let line = self.first_line + u64::from(line);
                    self.run.unknown_phase_records += 1;
                    self.run.first_unknown_phase.get_or_insert((line, name));
                }
            }
        }
        self.rows(batch, next_row..batch.rows.len(), &sites)?;
        self.first_line += u64::from(batch.lines);

        match batch.early_end.take() {
            Some(EarlyEnd::LineTooLong) => {
                Err(Problem::LineTooLong(self.first_line).of(&self.input.name))
            }
            Some(EarlyEnd::Newer(version)) => {
                let (format, version) = ("compact format", version.into());
                Err(Problem::Newer { format, version }.of(&self.input.name))
            }
            // A decompressor's error has no code from the system. What came before it is good.
            Some(EarlyEnd::Failed(error))
                if self.has_content() && error.raw_os_error().is_none() =>
            {
                self.run.truncated = true;
                Ok(())
            }
            Some(EarlyEnd::Failed(error)) => Err(Problem::Io(error).of(&self.input.name)),
            None if !self.has_content() && self.run.skipped_lines >= MAX_FOREIGN_LINES => {
                Err(self.no_trace())
            }
            None => Ok(()),
        }
    }

    fn has_content(&self) -> bool {
        self.started || !self.export.is_empty()
    }

    pub fn finish(mut self) -> Result<(), Error> {
        if !self.has_content() {
            return Err(self.no_trace());
        }
        if self.started {
            self.finish_run()?;
        }
        if !self.export.is_empty() {
            (self.export).finish(self.input, self.run, self.catalog, self.visitor)?;
        }
        Ok(())
    }

    fn finish_run(&mut self) -> io::Result<()> {
        let finished = mem::replace(&mut self.run, self.input.new_run());
        self.visitor.finish_run(finished, self.catalog)
    }

    fn rows(
        &mut self,
        batch: &Batch,
        rows: std::ops::Range<usize>,
        sites: &[SiteId],
    ) -> Result<(), Error> {
        if !rows.is_empty() && !self.started {
            self.start()?;
        }
        let mut cells_start = batch.rows[..rows.start]
            .last()
            .map_or(0, |row| row.cells_end);
        for row in &batch.rows[rows] {
            self.values.fill(ABSENT);
            for cell in &batch.cells[cells_start as usize..row.cells_end as usize] {
                match self.targets[cell.key as usize] {
                    Target::Offset(offset) => self.values[offset] = cell.value,
                    Target::Ignored => {}
                    Target::Undecided => self.place(*cell, batch)?,
                }
            }
            cells_start = row.cells_end;
            let mut record = row.record;
            record.site = sites[record.site as usize];
            if let Phase::Pool(_) = record.phase {
                record.resource = self.resource(record.resource.into(), batch)?;
            }
            let sample = Sample {
                slots: &self.layout.slots,
                values: &self.values,
            };
            let rare_keys = row.rare_keys.as_deref();
            match self.visitor.record(&Entry {
                catalog: self.catalog,
                record: &record,
                sample,
                rare_keys,
            }) {
                Ok(()) => {}
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    self.skip(row.line, error.to_string());
                }
                Err(error) => return Err(Error::Visitor(error)),
            }
        }
        Ok(())
    }

    fn resource(&mut self, index: usize, batch: &Batch) -> Result<u16, Error> {
        if let Some(known) = self.resources[index] {
            return Ok(known);
        }
        let id = self.layout.resource(&batch.resources[index], self.catalog);
        let id = id.map_err(|problem| problem.of(&self.input.name))?;
        Ok(*self.resources[index].insert(id as u16))
    }

    /// Decides what a key is, on its first number in this batch.
    #[cold]
    fn place(&mut self, cell: Cell, batch: &Batch) -> Result<(), Error> {
        if cell.value == ABSENT {
            return Ok(());
        }
        let offset = self
            .layout
            .offset(&batch.keys[cell.key as usize], self.catalog);
        let offset = offset.map_err(|problem| problem.of(&self.input.name))?;
        self.targets[cell.key as usize] = offset.map_or(Target::Ignored, Target::Offset);
        self.values.resize(self.layout.width(), ABSENT);
        if let Some(offset) = offset {
            self.values[offset] = cell.value;
        }
        Ok(())
    }

    fn next_run(&mut self, meta: Meta) -> Result<(), Error> {
        check_version(&meta).map_err(|problem| problem.of(&self.input.name))?;
        if self.started {
            self.finish_run()?;
        }
        self.layout =
            Layout::of(&meta, self.catalog).map_err(|problem| problem.of(&self.input.name))?;
        self.targets.fill(Target::Undecided);
        self.resources.fill(None);
        self.run.meta = Some(meta);
        self.start()
    }

    fn start(&mut self) -> Result<(), Error> {
        self.started = true;
        self.visitor.start_run(&self.run).map_err(Error::Visitor)
    }

    fn skip(&mut self, line: u32, reason: String) {
        self.run.skipped_lines += 1;
        if self.run.damage.len() < MAX_LOCATED {
            self.run.damage.push(Damage {
                line: self.first_line + u64::from(line),
                reason,
            });
        }
    }

    fn no_trace(&self) -> Error {
        let problem = match (self.run.damage.first(), &self.run.first_unknown_phase) {
            (Some(Damage { line, reason }), _) => {
                Problem::NotATrace(format!("line {line} {reason}"))
            }
            (None, Some((line, phase))) => {
                Problem::NotATrace(format!("line {line} has the unknown phase \"{phase}\""))
            }
            _ if self.first_line == 1 => Problem::Empty,
            _ => Problem::NotATrace("it has no metadata line and no records".to_owned()),
        };
        problem.of(&self.input.name)
    }
}
