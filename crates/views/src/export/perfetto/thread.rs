//! One thread's scopes and instants, cut to the range that is exported.

use std::io::{self, Write};
use std::ops::RangeInclusive;

use super::packets::{Arg, Mark, Packets, Uuid};
use scopestats_analysis::{Closing, Event, Scope};
use scopestats_model::{Catalog, Record};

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
        Self { track, written: 0 }
    }

    /// Writes one event of `record`, which came inside the `outer` scopes.
    pub fn write<W: Write>(
        &mut self,
        record: &Record,
        (event, outer): (Event<'_>, &[Scope]),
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
                return (out.packets).mark(
                    self.track,
                    ts,
                    Mark::End,
                    "",
                    flag.into_iter().chain(clip),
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
