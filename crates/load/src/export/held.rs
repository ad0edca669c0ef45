//! Folded stacks, weighed by what they hold of a pool.

use std::io;
use std::path::Path;

use crate::inputs::stream;
use crate::{Loader, Range, refuse_selections};
use scopestats_analysis::pools::{Holders, PoolRow};
use scopestats_analysis::{Accumulator, Query, Summary};
use scopestats_console::{self as console, output};
use scopestats_model::error::Failure;
use scopestats_model::{ABSENT, Catalog, Kind, Record, Run};
use scopestats_reader::{Entry, Input, Visitor};
use scopestats_text::pool_notes::instance;
use scopestats_views::export::write_folded_holders;

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    Peak,
    Failure,
    End,
}

/// Which pool's holders to write, and at which moment.
#[derive(Clone)]
pub struct Held {
    pool: String,
    moment: Moment,
}

impl Held {
    pub fn parse(text: &str) -> Result<Self, String> {
        let (pool, moment) = text.rsplit_once(':').unwrap_or((text, "peak"));
        let moment = match moment {
            "peak" => Moment::Peak,
            "failure" => Moment::Failure,
            "end" => Moment::End,
            _ => return Err("the moment after the colon is peak, failure or end".into()),
        };
        let pool = pool.to_owned();
        Ok(Self { pool, moment })
    }

    pub fn export(&self, inputs: &[Input], range: &Range, path: &Path) -> Result<(), Failure> {
        let fresh = || Accumulator::within(range.bounds.clone()).with_every_path();
        let mut visitor = Numbering {
            loader: Loader::new(&fresh),
            next: range.by_record.then_some(0),
        };
        let mut catalog = Catalog::default();
        stream(inputs, &mut catalog, &mut visitor)?;
        let is_numbered = visitor.next.is_some();
        let job = visitor.loader.finish();
        if !range.is_all() {
            refuse_selections(&job)?;
        }
        // The check would take the numbers for times.
        if !is_numbered || job.members.iter().any(|it| it.run.is_summary_mode()) {
            range.check(&job)?;
        }

        let summary = Summary::of(&job, &catalog, &Query::default());
        let pools = summary.pools.iter().filter(|it| it.kind == Kind::Pool);
        let instances = Vec::from_iter(pools.clone().filter(|it| it.resource == self.pool));
        if instances.is_empty() {
            let mut names = Vec::from_iter(pools.map(|it| it.resource));
            names.dedup();
            let known = match names.is_empty() {
                true => "the input has none".to_owned(),
                false => format!("the input has {}", names.join(", ")),
            };
            return Err(format!("no record is of a pool named {}; {known}", self.pool).into());
        }
        let mut stacks = Vec::new();
        for row in &instances {
            let name = instance(row.resource, row.ring);
            let holders = self.holders(row, &name)?;
            stacks.extend(holders.map(|it| ((instances.len() > 1).then_some(name), it)));
        }
        if stacks.is_empty() {
            let within = if range.is_all() { "" } else { " in that range" };
            return Err(format!("no request to {} failed{within}", self.pool).into());
        } else if stacks.iter().all(|(_, holders)| holders.total.size == 0) {
            console::warn("nothing was held at that moment");
        }
        output::write(path, |out| {
            for (root, holders) in &stacks {
                write_folded_holders(out, root.as_deref(), holders, &self.pool)?;
            }
            Ok(())
        })
    }

    /// `None` if the instance has no such moment. It warns of what the stacks can't say themselves.
    fn holders<'a>(
        &self,
        row: &'a PoolRow,
        name: &str,
    ) -> Result<Option<&'a Holders<'a>>, Failure> {
        let (holders, unavailable, bound) = match (self.moment, &row.failures.first) {
            (Moment::Peak, _) => (
                &row.holders,
                row.unavailable.get("holders"),
                row.lower_bounds.get("peak"),
            ),
            (Moment::End, _) => (
                &row.live,
                row.unavailable.get("live"),
                row.lower_bounds.get("live"),
            ),
            (Moment::Failure, Some(it)) => (
                &it.holders,
                it.unavailable.get("holders"),
                it.lower_bounds.get("holders"),
            ),
            (Moment::Failure, None) => return Ok(None),
        };
        if let Some(reason) = unavailable {
            return Err(format!("{name}: what was held then is unknown: {reason}").into());
        }
        if let Some(reason) = bound {
            console::warn(&format!("{name}: more may have been held: {reason}"));
        }
        if let Some(reason) = row.unavailable.get("paths") {
            console::warn(&format!("{name}: {reason}"));
        }
        Ok(holders.as_ref())
    }
}

/// Gives each record its number for a time, so that a range of records is a window like any other.
struct Numbering<'a> {
    loader: Loader<'a>,
    /// `None` unless the range is of records, and none so far has had a time of its own.
    next: Option<u64>,
}

impl Visitor for Numbering<'_> {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        self.next = self.next.and(Some(0));
        self.loader.start_run(run)
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        self.next = self.next.filter(|_| entry.record.ts == ABSENT);
        let ts = self.next.unwrap_or(entry.record.ts);
        self.next = self.next.map(|it| it + 1);
        let record = &Record {
            ts,
            ..*entry.record
        };
        self.loader.record(&Entry { record, ..*entry })
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        self.loader.finish_run(run, catalog)
    }
}
