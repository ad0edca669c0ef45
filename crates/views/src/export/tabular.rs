//! One row for each record, with the trace's keys as columns. CSV and Parquet share it.

use std::collections::HashSet;
use std::io;

use scopestats_analysis::Job;
use scopestats_model::PoolOp::{Alloc, Failed, Free, Resize, Waited};
use scopestats_model::{Catalog, NO_DEPTH, Phase, PoolOp, Record, Resource, Run, present};
use scopestats_reader::{Entry, Visitor};

#[derive(Clone, Copy)]
pub enum Type {
    Text,
    Flag,
    /// Fits in 63 bits. Tools calculate more readily with a signed column.
    Small,
    /// Needs all 64 bits.
    Unsigned,
}

/// `_run` and `_rank` start with `_` so that no resource can have their names.
const COLUMNS: [(&str, Type); 20] = [
    ("site", Type::Text),
    ("name", Type::Text),
    ("phase", Type::Text),
    ("task_id", Type::Unsigned),
    ("depth", Type::Small),
    ("ring", Type::Small),
    ("tid", Type::Small),
    ("ts", Type::Small),
    ("dur", Type::Small),
    ("unwound", Type::Flag),
    ("span_id", Type::Unsigned),
    ("parent_id", Type::Unsigned),
    ("op", Type::Text),
    ("value", Type::Unsigned),
    ("count", Type::Small),
    ("reason", Type::Text),
    ("thread", Type::Text),
    ("file", Type::Text),
    ("_run", Type::Small),
    ("_rank", Type::Small),
];

/// They come after the resources' columns, and only if there are pool records.
const POOL_COLUMNS: [(&str, Type); 6] = [
    ("_resource", Type::Text),
    ("_seq", Type::Small),
    ("_block", Type::Unsigned),
    ("_new_block", Type::Unsigned),
    ("_size", Type::Unsigned),
    ("_waited_ns", Type::Unsigned),
];

/// It comes last, and only if there are tags.
const TAG_COLUMN: &str = "_tag";

/// The resources under the names that their columns get. DuckDB, Spark and SQLite ignore case, so
/// one whose column would repeat an earlier one in any case becomes `NAME_2`, or the next that is free.
pub fn with_distinct_columns(resources: &[Resource]) -> Vec<Resource> {
    let mut taken: HashSet<String> = COLUMNS.iter().map(|(name, _)| (*name).to_owned()).collect();
    let mut take = |resource: &Resource| {
        let keys: Vec<_> = resource.keys().iter().map(|it| it.to_lowercase()).collect();
        let is_free = keys.iter().all(|key| !taken.contains(key));
        if is_free {
            taken.extend(keys);
        }
        is_free
    };
    let mut resources = resources.to_vec();
    // All that can keep their names take them first, so that a new name displaces none.
    let clashing: Vec<_> = resources.iter_mut().filter(|it| !take(it)).collect();
    for resource in clashing {
        let name = resource.name.clone();
        for number in 2.. {
            resource.name = format!("{name}_{number}");
            if take(resource) {
                break;
            }
        }
    }
    resources
}

#[derive(Clone, Copy)]
pub enum Cell<'a> {
    Text(Option<&'a str>),
    Flag(bool),
    Number(Option<u64>),
}

pub trait Format: Sized {
    type Output;

    fn start(out: Self::Output, columns: &[(String, Type)]) -> io::Result<Self>;
    fn row<'a>(&mut self, cells: impl Iterator<Item = Cell<'a>>) -> io::Result<()>;
    fn finish(self) -> io::Result<()>;
}

pub struct Tabular<F> {
    format: F,
    run: u64,
    rank: Option<u64>,
    /// By resource: the index of its first value in `values`.
    offsets: Vec<usize>,
    values: Vec<Option<u64>>,
    /// How many of [`POOL_COLUMNS`] there are: all or none.
    pool_columns: usize,
    has_tags: bool,
}

impl<F: Format> Tabular<F> {
    /// `resources` come from [`with_distinct_columns`], and `job` from reading the same runs before.
    pub fn new(out: F::Output, resources: &[Resource], job: &Job) -> io::Result<Self> {
        let has_pools = job.members.iter().any(|it| !it.pools.is_empty());
        let has_tags = job.totals.counts.tags > 0;
        let mut columns: Vec<_> = COLUMNS.map(|(name, kind)| (name.to_owned(), kind)).into();
        let mut offsets = Vec::new();
        for resource in resources {
            offsets.push(columns.len() - COLUMNS.len());
            columns.extend(resource.keys().into_iter().map(|key| (key, Type::Unsigned)));
        }
        let values = vec![None; columns.len() - COLUMNS.len()];
        let pool_columns = if has_pools { &POOL_COLUMNS[..] } else { &[] };
        columns.extend(
            pool_columns
                .iter()
                .map(|&(name, kind)| (name.to_owned(), kind)),
        );
        columns.extend(has_tags.then(|| (TAG_COLUMN.to_owned(), Type::Text)));
        Ok(Self {
            format: F::start(out, &columns)?,
            run: 0,
            rank: None,
            offsets,
            values,
            pool_columns: pool_columns.len(),
            has_tags,
        })
    }

    pub fn finish(self) -> io::Result<()> {
        self.format.finish()
    }
}

impl<F: Format> Visitor for Tabular<F> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.rank = run.number("rank");
        Ok(())
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let (catalog, record, sample) = (entry.catalog, entry.record, entry.sample);
        if record.phase == Phase::Aggregate {
            return Ok(());
        }
        self.values.fill(None);
        for slot in sample.slots {
            // A live run may have declared a resource since the columns were found.
            let Some(&offset) = self.offsets.get(slot.resource as usize) else {
                continue;
            };
            for part in 0..slot.end() - slot.offset {
                let value = sample.values.get(slot.offset + part);
                self.values[offset + part] = value.copied().and_then(present);
            }
        }
        let site = catalog.site(record.site);
        let number_of = |phases: &[Phase]| {
            Cell::Number(phases.contains(&record.phase).then_some(record.number))
        };
        let cells: [Cell; COLUMNS.len()] = [
            Cell::Text(Some(&site.location)),
            Cell::Text(site.name.as_deref()),
            Cell::Text(Some(record.phase.name())),
            number_of(&[Phase::Begin, Phase::End, Phase::Task]),
            Cell::Number((record.depth != NO_DEPTH).then_some(record.depth.into())),
            Cell::Number(Some(record.ring.into())),
            Cell::Number((record.tid != 0).then_some(record.tid)),
            Cell::Number(present(record.ts)),
            Cell::Number(present(record.dur).filter(|_| record.phase != Phase::Pool(Waited))),
            Cell::Flag(record.unwound),
            number_of(&[Phase::SpanBegin, Phase::SpanEnd]),
            Cell::Number((record.phase == Phase::SpanBegin).then_some(record.parent_id)),
            Cell::Text(entry.op()),
            number_of(&[Phase::Counter]),
            number_of(&[Phase::Dropped]),
            Cell::Text(entry.reason()),
            Cell::Text(entry.thread_name()),
            Cell::Text(site.file.as_deref()),
            Cell::Number(Some(self.run)),
            Cell::Number(self.rank),
        ];
        let values = self.values.iter().copied().map(Cell::Number);
        let of_pool = pool_cells(record, catalog)
            .into_iter()
            .take(self.pool_columns);
        let tag = self.has_tags.then(|| Cell::Text(entry.tag()));
        (self.format).row(cells.into_iter().chain(values).chain(of_pool).chain(tag))
    }

    fn finish_run(&mut self, _: Run, _: &Catalog) -> io::Result<()> {
        self.run += 1;
        Ok(())
    }
}

fn pool_cells<'a>(record: &Record, catalog: &'a Catalog) -> [Cell<'a>; POOL_COLUMNS.len()] {
    let op = match record.phase {
        Phase::Pool(op) => Some(op),
        _ => None,
    };
    let of = |ops: &[PoolOp], value| op.filter(|op| ops.contains(op)).map(|_| value);
    [
        Cell::Text(op.map(|_| &catalog.resource(record.resource.into()).name[..])),
        Cell::Number(present(record.seq)),
        Cell::Number(of(&[Alloc, Free, Resize], record.number)),
        Cell::Number(of(&[Resize], record.parent_id)),
        Cell::Number(of(&[Alloc, Resize, Failed, Waited], record.size)),
        Cell::Number(of(&[Waited], record.dur).and_then(present)),
    ]
}
