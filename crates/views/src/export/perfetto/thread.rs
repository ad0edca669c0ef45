//! One thread's scopes and instants, cut to the range that is exported.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use super::packets::{Arg, Mark, Packets, Uuid};
use scopestats_model::{Catalog, NO_DEPTH, Phase, Record, SiteId, present};

/// Where events go, and which times are wanted.
pub struct Output<'a, W> {
    pub packets: &'a mut Packets<W>,
    pub catalog: &'a Catalog,
    pub range: &'a RangeInclusive<u64>,
}

struct Scope {
    site: SiteId,
    depth: u32,
    ring: u32,
    began: u64,
}

pub struct Thread {
    track: Uuid,
    open: Vec<Scope>,
    /// How many of `open` have had their begin written. One from before the range waits until it
    /// is known to reach into it.
    written: usize,
}

/// The mark of a begin or an end that was moved to the edge of the range.
pub fn clipped(time: u64, range: &RangeInclusive<u64>) -> (u64, Option<Arg<'static>>) {
    let inside = time.clamp(*range.start(), *range.end());
    (
        inside,
        (inside != time).then_some(Arg::Number("clipped", 1)),
    )
}

impl Thread {
    pub fn new(track: Uuid) -> Self {
        Self {
            track,
            open: Vec::new(),
            written: 0,
        }
    }

    pub fn has_open_scopes(&self) -> bool {
        !self.open.is_empty()
    }

    /// Threads come and go without end, so one that is in no scope can give up its stack.
    pub fn shrink(&mut self) {
        if self.open.is_empty() {
            self.open = Vec::new();
        }
    }

    pub fn record<W: Write>(
        &mut self,
        record: &Record,
        ts: u64,
        out: &mut Output<W>,
    ) -> io::Result<()> {
        if record.depth != NO_DEPTH && matches!(record.phase, Phase::Begin | Phase::End) {
            // The ends of these are missing from the trace.
            let lost_from = record.depth + u32::from(record.phase == Phase::End);
            while self.open.last().is_some_and(|top| top.depth >= lost_from) {
                self.end(ts, Some(Arg::Number("end_lost", 1)), out)?;
            }
        }
        let scope = |began| Scope {
            site: record.site,
            depth: record.depth,
            ring: record.ring,
            began,
        };
        let (name, key) = match record.phase {
            Phase::Begin => {
                self.open.push(scope(ts));
                return self.write_begins(ts, out);
            }
            Phase::End => {
                let is_own = |top: &Scope| (top.site, top.depth) == (record.site, record.depth);
                if !self.open.last().is_some_and(is_own) {
                    let began = ts.saturating_sub(present(record.dur).unwrap_or(0));
                    self.open.push(scope(began));
                }
                return self.end(ts, record.unwound.then_some(Arg::Number("unwound", 1)), out);
            }
            Phase::Task => ("task", "task_id"),
            _ => ("dropped", "count"),
        };
        if out.range.contains(&ts) {
            self.write_begins(ts, out)?;
            let args = [Arg::Number(key, record.number)];
            out.packets
                .mark(self.track, ts, Mark::Instant, name, args)?;
        }
        Ok(())
    }

    /// Writes the begins that wait, if the range has started by `now`.
    pub fn write_begins<W: Write>(&mut self, now: u64, out: &mut Output<W>) -> io::Result<()> {
        while let Some(scope) = self.open.get(self.written)
            && now >= *out.range.start()
            && scope.began <= *out.range.end()
        {
            let site = out.catalog.site(scope.site);
            let (ts, clip) = clipped(scope.began, out.range);
            let place = [
                Arg::Text("site", &site.location),
                Arg::Number("ring", scope.ring.into()),
            ];
            let args = place.into_iter().chain(clip);
            (out.packets).mark(self.track, ts, Mark::Begin, site.label(), args)?;
            self.written += 1;
        }
        Ok(())
    }

    fn end<W: Write>(&mut self, ts: u64, arg: Option<Arg>, out: &mut Output<W>) -> io::Result<()> {
        self.write_begins(ts, out)?;
        self.open.pop();
        if self.written <= self.open.len() {
            return Ok(());
        }
        self.written = self.open.len();
        let (ts, clip) = clipped(ts, out.range);
        (out.packets).mark(self.track, ts, Mark::End, "", arg.into_iter().chain(clip))
    }
}
