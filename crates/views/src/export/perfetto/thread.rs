//! One thread's scopes and instants, cut to the range that is exported.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use super::packets::{Arg, Mark, Packets, Track, Uuid};
use scopestats_analysis::{Closing, Event};
use scopestats_model::{Catalog, Record, present};

/// With its tag.
type Scope = scopestats_analysis::Scope<String>;

/// Where events go, and which times are wanted.
pub struct Output<'a, W> {
    pub packets: &'a mut Packets<W>,
    pub catalog: &'a Catalog,
    pub range: &'a RangeInclusive<u64>,
}

pub struct ThreadTrack {
    track: Uuid,
    /// How many of the open scopes have had their begin written. One from before the range waits
    /// until it is known to reach into it.
    written: usize,
    /// The track of its waits, and when the latest ended.
    waits: Option<(Uuid, u64)>,
}

/// The mark of a begin or an end that was moved to the edge of the range.
pub fn clipped(time: u64, range: &RangeInclusive<u64>) -> (u64, Option<Arg<'static>>) {
    let inside = time.clamp(*range.start(), *range.end());
    (
        inside,
        (inside != time).then_some(Arg::Number("clipped", 1)),
    )
}

impl ThreadTrack {
    pub fn new(track: Uuid) -> Self {
        Self {
            track,
            written: 0,
            waits: None,
        }
    }

    /// Writes one event of `record`, which came inside the `outer` scopes.
    pub fn write<W: Write>(
        &mut self,
        record: &Record,
        (event, outer): (Event<'_, String>, &[Scope]),
        out: &mut Output<W>,
    ) -> io::Result<()> {
        let ts = record.ts;
        let (name, key) = match event {
            Event::Opened(scope) => return self.write_begins(outer, Some(scope), ts, out),
            Event::Closed(scope, closing) => {
                self.write_begins(outer, Some(scope), ts, out)?;
                if self.written <= outer.len() {
                    return Ok(());
                }
                self.written = outer.len();
                let flag = match closing {
                    Closing::EndLost => Some(Arg::Number("end_lost", 1)),
                    _ => record.unwound.then_some(Arg::Number("unwound", 1)),
                };
                let (ts, clip) = clipped(ts, out.range);
                // Perfetto gives a slice the arguments of its end too.
                let tag = (!scope.state.is_empty()).then_some(Arg::Text("tag", &scope.state));
                return (out.packets).mark(
                    self.track,
                    ts,
                    Mark::End,
                    "",
                    flag.into_iter().chain(clip).chain(tag),
                );
            }
            Event::Task => ("task", "task_id"),
            Event::Gap => ("dropped", "count"),
        };
        if out.range.contains(&ts) {
            self.write_begins(outer, None, ts, out)?;
            let args = [Arg::Number(key, record.number)];
            (out.packets).mark(self.track, ts, Mark::Instant, name, args)?;
        }
        Ok(())
    }

    /// Writes a request that failed or waited. A wait that `is_slice` goes on a track of its own,
    /// since it need not nest in the thread's scopes.
    pub fn write_request<W: Write>(
        &mut self,
        record: &Record,
        is_slice: bool,
        open: &[Scope],
        out: &mut Output<W>,
    ) -> io::Result<()> {
        let (range, site) = (out.range, out.catalog.site(record.site));
        let resource = &out.catalog.resource(record.resource.into()).name;
        let name = &format!("{resource} {}", record.phase.name());
        let args = [
            Arg::Text("site", &site.location),
            Arg::Text("scope", site.label()),
            Arg::Number("ring", record.ring.into()),
            Arg::Number("size", record.size),
        ];
        let waited = present(record.dur);
        let args = (args.into_iter()).chain(waited.map(|ns| Arg::Number("waited_ns", ns)));
        if !is_slice {
            if !range.contains(&record.ts) {
                return Ok(());
            }
            self.write_begins(open, None, record.ts, out)?;
            return (out.packets).mark(self.track, record.ts, Mark::Instant, name, args);
        }
        let start = record.ts.saturating_sub(waited.unwrap_or(0));
        if start > *range.end() || record.ts < *range.start() {
            return Ok(());
        }
        let (parent, lane) = (self.track, "waits");
        let (track, previous) = match self.waits {
            Some(known) => known,
            None => (out.packets.track(Track::Lane { parent, name: lane })?, 0),
        };
        let (start, end) = (start.max(previous), record.ts.max(previous));
        self.waits = Some((track, end));
        let (start, clip) = clipped(start, range);
        (out.packets).mark(track, start, Mark::Begin, name, args.chain(clip))?;
        let (end, clip) = clipped(end, range);
        out.packets.mark(track, end, Mark::End, "", clip)
    }

    /// Writes the begins that wait among these scopes, if the range has started by `now`.
    pub fn write_begins<W: Write>(
        &mut self,
        outer: &[Scope],
        innermost: Option<&Scope>,
        now: u64,
        out: &mut Output<W>,
    ) -> io::Result<()> {
        let range = out.range;
        let waiting = outer.iter().chain(innermost).skip(self.written);
        for scope in waiting.take_while(|it| now >= *range.start() && it.ts <= *range.end()) {
            let site = out.catalog.site(scope.site);
            let (ts, clip) = clipped(scope.ts, range);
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
}
