//! One screen of `scopestats top`: what a live job has done lately, and what it holds now.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;

use crate::health::notes;
use crate::pool_notes::instance;
use crate::site::describe;
use crate::table::{Style, Table, Tone};
use scopestats_analysis::pools::{self, Level};
use scopestats_analysis::{Formula, Job, Query, SiteTotals, Status, Summary, fullness};
use scopestats_model::units::{amount, count, counted, duration, number, share};
use scopestats_model::{Catalog, SiteId, SortRows};

/// A scope that has been open for so long is listed.
const LONG_OPEN_NS: u64 = 500_000_000;
const MOST_NOTES: usize = 3;
/// A blank line, a heading and the columns' titles.
const LINES_PER_TABLE: usize = 3;

pub struct Top<'a> {
    pub job: &'a Job,
    /// The same job, `interval` earlier.
    pub earlier: &'a Job,
    pub interval: Duration,
    pub catalog: &'a Catalog,
}

/// How much of one instance of a resource is in use.
struct Use<'a> {
    name: String,
    run: usize,
    unit: Option<&'a str>,
    capacity: Option<u64>,
    reserved: u64,
    level: Level,
}

impl Use<'_> {
    fn share(&self) -> Option<f64> {
        fullness(self.level.now?, self.capacity, self.reserved)
    }
}

impl Top<'_> {
    /// Cuts its lists so that it has at most so many lines, if that leaves each a row.
    pub fn write(&self, out: &mut dyn Write, style: Style, lines: usize) -> io::Result<()> {
        let summary = Summary::of(self.job, self.catalog, &Query::default());
        let status = &summary.status;
        let used = self.write_heading(out, style, status)?;

        let scopes = self.recent_scopes();
        let uses = self.uses(status);
        let pools = summary
            .pools
            .iter()
            .filter_map(|it| Some((it, it.live.as_ref()?)));
        let mut holders = Vec::from_iter(
            pools.flat_map(|(pool, live)| live.rows.iter().map(move |it| (pool, it))),
        );
        holders.sort_rows_by_key(|(_, holder)| Reverse(holder.held.size));
        // Of each thread's scopes the innermost, which says more than `main`.
        let stacks =
            (status.open_scopes).chunk_by(|one, next| (one.run, one.tid) == (next.run, next.tid));
        let mut open = Vec::from_iter(
            stacks.filter_map(|it| it.iter().rfind(|it| it.open_ns >= Some(LONG_OPEN_NS))),
        );
        open.sort_rows_by_key(|it| Reverse(it.open_ns));
        let lengths = [scopes.len(), uses.len(), holders.len(), open.len()];
        let shown = share_rows(lengths, lines.saturating_sub(used));
        let heading =
            |out: &mut dyn Write, index: usize, title: &str| match lengths[index] - shown[index] {
                0 => style.heading(out, title),
                cut => style.heading(out, &format!("{title}, but for {} more", count(cut as u64))),
            };
        let run = |index: Option<usize>| Some(&status.runs[index?].label);

        let seconds = self.interval.as_secs_f64();
        let percentile = |it: &SiteTotals, percentage| {
            (!it.durations.is_empty()).then(|| duration(it.durations.percentiles([percentage])[0]))
        };
        heading(out, 0, &format!("Scopes in the last {seconds:.1} s"))?;
        Table::of(&scopes[..shown[0]])
            .text("scope", |(site, ..)| {
                Some(describe(self.catalog.site(*site)))
            })
            .number("per s", |(_, recent, _)| {
                Some(rate(recent.ended.count, seconds))
            })
            .number("p50", |(_, recent, _)| percentile(recent, 50))
            .number("p99", |(_, recent, _)| percentile(recent, 99))
            .number("max", |(_, recent, _)| percentile(recent, 100))
            .number("count so far", |(.., all)| Some(count(all.ended.count)))
            .number("max so far", |(.., all)| percentile(all, 100))
            .text("its tag", |(.., all)| {
                all.slowest.of(&all.durations).first()?.tag.as_deref()
            })
            .write(out, style)?;
        if !uses.is_empty() {
            let bounded = |it: &Use, value| {
                let bound = if it.level.is_lower_bound { "≥" } else { "" };
                format!("{bound}{}", amount(value, it.unit))
            };
            heading(out, 1, "Resources")?;
            Table::of(&uses[..shown[1]])
                .text("resource", |it| Some(&it.name))
                .text("run", |it| run(self.job.run_index(it.run)))
                .number("now", |it| Some(bounded(it, it.level.now?)))
                .number("capacity", |it| Some(amount(it.capacity?, it.unit)))
                .number("share", |it| it.share().map(share))
                .number("peak", |it| Some(bounded(it, it.level.peak?)))
                .number("failed", |it| {
                    Some(it.level.failures).filter(|&it| it > 0).map(count)
                })
                .write_toned(out, style, |it| crate::summary::tone_of_share(it.share()))?;
        }
        if !holders.is_empty() {
            heading(out, 2, "Holders")?;
            Table::of(&holders[..shown[2]])
                .text("resource", |(pool, _)| {
                    Some(instance(pool.resource, pool.ring))
                })
                .text("scope", |(_, it)| Some(describe(it.site)))
                .number("blocks", |(_, it)| Some(count(it.held.count)))
                .number("size", |(pool, it)| Some(amount(it.held.size, pool.unit)))
                .write(out, style)?;
        }
        if !open.is_empty() {
            heading(out, 3, "Open for long")?;
            Table::of(&open[..shown[3]])
                .text("scope", |it| Some(describe(it.site)))
                .number("open for", |it| it.open_ns.map(duration))
                .text("run", |it| run(it.run))
                .number("tid", |it| it.tid.map(|tid| tid.to_string()))
                .text("thread", |it| it.thread)
                .text("tag", |it| Some(it.tag).filter(|tag| !tag.is_empty()))
                .write(out, style)?;
        }
        Ok(())
    }

    /// Returns how many lines that took.
    fn write_heading(
        &self,
        out: &mut dyn Write,
        style: Style,
        status: &Status<'_>,
    ) -> io::Result<usize> {
        let who = match &self.job.members[..] {
            [only] => only.run.title(),
            all => counted(all.len() as u64, "run"),
        };
        let records =
            (self.job.totals.counts.events).saturating_sub(self.earlier.totals.counts.events);
        let (records, dropped) = (
            rate(records, self.interval.as_secs_f64()),
            count(status.dropped),
        );
        let line = format!("{who}: {records} records per s, {dropped} dropped");
        writeln!(out, "{}", style.paint(Tone::Strong, &line))?;
        let notes = Vec::from_iter(status.runs.iter().flat_map(notes).take(MOST_NOTES));
        (notes.iter()).try_for_each(|(tone, text)| style.note(out, *tone, text))?;
        Ok(1 + notes.len())
    }

    /// Each site with its figures for the interval and for the whole run, the busiest first.
    fn recent_scopes(&self) -> Vec<(SiteId, SiteTotals, &SiteTotals)> {
        let (now, then, none) = (
            &self.job.totals,
            &self.earlier.totals,
            SiteTotals::default(),
        );
        let scopes = (now.scopes()).map(|(site, all)| (site, all, then.scopes.get(site as usize)));
        let spans = (now.spans()).map(|(site, all)| (site, all, then.spans.get(&site)));
        let mut rows = Vec::from_iter(scopes.chain(spans).map(|(site, all, before)| {
            let (before, mut recent) = (before.unwrap_or(&none), SiteTotals::default());
            recent.ended.count = all.ended.count.saturating_sub(before.ended.count);
            recent.durations = all.durations.since(&before.durations);
            (site, recent, all)
        }));
        rows.retain(|(.., all)| all.ended.count > 0);
        let weight = |it: &SiteTotals| Reverse((it.durations.total_ns, it.ended.count));
        rows.sort_rows_by_key(|&(site, ref recent, all)| (weight(recent), weight(all), site));
        rows
    }

    /// The fullest first.
    fn uses(&self, status: &Status<'_>) -> Vec<Use<'_>> {
        let mut uses = Vec::new();
        for (run, member) in self.job.members.iter().enumerate() {
            let mut levels =
                BTreeMap::from_iter(pools::levels(member, &status.runs[run], self.catalog));
            for gauge in &member.gauges {
                let level = levels.entry((gauge.resource, gauge.ring)).or_default();
                level.now = Some(gauge.last);
                level.peak = gauge.peak(Formula::Observed).map(|it| it.value);
            }
            uses.extend(levels.into_iter().map(|((id, ring), level)| {
                let resource = self.catalog.resource(id);
                Use {
                    name: instance(&resource.name, ring),
                    run,
                    unit: resource.unit.as_deref(),
                    capacity: member.run.capacity(&resource.name, ring),
                    reserved: member.run.reserved(&resource.name),
                    level,
                }
            }));
        }
        uses.sort_rows_by(|one, other| {
            (other.share().unwrap_or(0.0)).total_cmp(&one.share().unwrap_or(0.0))
        });
        uses
    }
}

fn rate(events: u64, seconds: f64) -> String {
    match events as f64 / seconds {
        rate @ ..100.0 => number((rate * 10.0).round() / 10.0),
        rate => count(rate.round() as u64),
    }
}

/// How many rows each list gets. They take turns, so a long one does not push a short one out.
fn share_rows<const N: usize>(lengths: [usize; N], lines: usize) -> [usize; N] {
    let mut shown = lengths.map(|length| length.min(1));
    // The first list is there even if it is empty.
    let tables = 1 + lengths[1..].iter().filter(|&&length| length > 0).count();
    let mut left = lines.saturating_sub(tables * (LINES_PER_TABLE + 1));
    while left > 0 && shown != lengths {
        for (rows, length) in shown.iter_mut().zip(lengths) {
            if *rows < length && left > 0 {
                (*rows, left) = (*rows + 1, left - 1);
            }
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn short_lists_are_whole_and_long_ones_share_the_rest() {
        assert_eq!(share_rows([50, 2, 0, 50], 9 + 2 + 6 + 5), [6, 2, 0, 5]);
        assert_eq!(share_rows([3, 2], usize::MAX), [3, 2]);
        assert_eq!(share_rows([3, 2], 0), [1, 1]);
    }
}
