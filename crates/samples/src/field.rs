//! One duration or resource of a trace, as samples over time.

use std::io;

use scopestats_analysis::SpanPairs;
use scopestats_analysis::ledger::{Call, Change, Ledger};
use scopestats_compute::check_memory;
use scopestats_model::{ABSENT, Catalog, Kind, Phase, Run, SiteId, elapsed, present};
use scopestats_reader::{Entry, Visitor};

/// The field that is not a resource. No resource can have this name.
pub const DURATION: &str = "dur";

#[derive(Default)]
pub struct Field {
    name: String,
    /// A name or a site.
    scope: Option<String>,
    ring: Option<u32>,
    spans: SpanPairs,
    pools: Ledger<(), Level>,
    /// Whether a pool's later calls were left out because an earlier one is missing.
    pub lacks_calls: bool,
    times: Vec<u64>,
    pub values: Vec<u64>,
    pub runs: Vec<Run>,
}

/// How much of a pool is in use.
#[derive(Default)]
struct Level {
    in_use: u64,
    is_unknown: bool,
}

impl Level {
    /// Returns whether the change makes a sample.
    fn apply(&mut self, change: Change<'_, ()>) -> bool {
        let (less, more) = match change {
            Change::Allocated(block) => (0, block.size),
            Change::Freed(block) => (block.size, 0),
            Change::Resized { old, new } => (old.size, new.size),
            other => {
                self.is_unknown |= matches!(other, Change::Lost(_));
                return false;
            }
        };
        self.in_use = self.in_use.saturating_sub(less).saturating_add(more);
        !self.is_unknown
    }
}

impl Field {
    pub fn new(name: &str, scope: Option<String>, ring: Option<u32>) -> Self {
        Self {
            name: name.to_owned(),
            scope,
            ring,
            ..Self::default()
        }
    }

    /// Each sample's frame, of at most `frames` from the run's start, and a frame's nanoseconds.
    /// Without timestamps the frames follow the order of the records, and have no length.
    pub fn frames(&self, frames: u64) -> (Vec<u32>, Option<u64>) {
        let last = self.times.iter().copied().max().unwrap_or(0);
        if last == ABSENT {
            let samples = self.times.len() as u64;
            let width = samples.div_ceil(frames);
            return ((0..samples).map(|it| (it / width) as u32).collect(), None);
        }
        let width = last / frames + 1;
        let frames = self.times.iter().map(|time| (time / width) as u32);
        (frames.collect(), Some(width))
    }

    fn sample(&mut self, entry: &Entry<'_>) -> Option<(SiteId, u64, u64)> {
        let record = entry.record;
        if self.name != DURATION {
            let is_named = |id| entry.catalog.resource(id).name == self.name;
            let slot = entry.sample.slots.iter().find(|it| is_named(it.resource))?;
            let (tail, head) = slot.read(entry.sample.values)?;
            let in_use = slot.wrap.distance(tail, head, record.ring);
            return (record.phase != Phase::Aggregate).then_some((record.site, record.ts, in_use));
        }
        match record.phase {
            Phase::End => Some((record.site, record.ts, present(record.dur)?)),
            Phase::SpanBegin | Phase::SpanEnd => {
                let (begin, end) = self.spans.pair(record)?;
                Some((begin.site, end.ts, elapsed(begin.ts, end.ts)?))
            }
            _ => None,
        }
    }

    /// Takes a sample of the record's ring, if it is one of those wanted.
    fn keep(
        &mut self,
        entry: &Entry<'_>,
        (site, time, value): (SiteId, u64, u64),
    ) -> io::Result<()> {
        let site = entry.catalog.site(site);
        let is_scope = |scope: &String| site.label() == scope || *site.location == **scope;
        if self.scope.as_ref().is_none_or(is_scope)
            && self.ring.is_none_or(|ring| ring == entry.record.ring)
        {
            // A sample is a time, a frame, a value, and its copy for the quantiles.
            let bytes = 28 * self.values.len() as u64;
            check_memory(bytes, "choose fewer samples with --scope").map_err(io::Error::other)?;
            self.times.push(time);
            self.values.push(value);
        }
        Ok(())
    }

    /// A sample for each change that is now due.
    fn pool_call(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let resource = entry.catalog.resource(entry.record.resource.into());
        if resource.kind != Kind::Pool || resource.name != self.name {
            return Ok(());
        }
        let mut samples = Vec::new();
        self.pools.add(
            entry.record,
            (),
            |level: &mut Level, call: &Call<()>, change: Change<'_, ()>| {
                if level.apply(change) {
                    samples.push((call.site, call.ts, level.in_use));
                }
            },
        );
        samples.into_iter().try_for_each(|it| self.keep(entry, it))
    }
}

impl Visitor for Field {
    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        if let Phase::Pool(_) = entry.record.phase {
            return self.pool_call(entry);
        }
        self.sample(entry).map_or(Ok(()), |it| self.keep(entry, it))
    }

    fn finish_run(&mut self, run: Run, _: &Catalog) -> io::Result<()> {
        self.spans = SpanPairs::default();
        let mut pools = std::mem::take(&mut self.pools);
        pools.flush(|level: &mut Level, _: &Call<()>, _: Change<'_, ()>| level.is_unknown = true);
        self.lacks_calls |= pools.instances().any(|(_, it)| it.state.is_unknown);
        self.runs.push(run);
        Ok(())
    }
}
