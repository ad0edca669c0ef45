//! The capacity answer as tables, ending in the lines to paste.

mod queues;

use std::io::{self, Write};

use super::{
    conditional_settings, describe_advice, describe_fullness, describe_reach, describe_rules,
    exact_size, settings, times, why_no_advice,
};
use scopestats_capacity::Cost;
use scopestats_capacity::answer::{Answer, Location, SizeVerdict, Sizing};
use scopestats_model::Site;
use scopestats_model::units::{count, counted, duration, share};
use scopestats_text::table::{Style, Table, Tone};

/// The most failing ranges that are shown for one ring.
const MOST_RANGES: usize = 8;
/// With more sizes than this, neighbours that have the same verdict share a row.
const MOST_SIZES: usize = 64;
const WHY_A_RANGE: &str = "the trace does not show whether its threads worked or slept between \
                           their records, so there is a range";

/// `has_sizes` says that the user named sizes to decide.
pub fn write_capacity(
    out: &mut dyn Write,
    answer: &Answer,
    has_sizes: bool,
    style: Style,
) -> io::Result<()> {
    let sizings: Vec<_> = answer.resources.iter().filter(|it| !it.is_idle).collect();
    let mut tables = Tables {
        out,
        style,
        sizings: &sizings,
    };
    tables.bounds()?;
    tables.failing()?;
    if has_sizes {
        tables.verdicts()?;
    }
    tables.queues(has_sizes)?;
    tables.slowdown()?;
    tables.risk()?;
    tables.conditional(answer)?;
    tables.advice(answer)
}

fn size_in(sizing: &Sizing, size: u64) -> Option<String> {
    Some(exact_size(size, sizing.unit.as_deref()))
}

type Row<'a, T> = (&'a Sizing, T);

/// Starts with the columns that say which ring a row is about.
fn table<'a, T>(rows: &'a [Row<'a, T>]) -> Table<'a, Row<'a, T>> {
    Table::of(rows)
        .text("run", |(it, _)| Some(&it.run.as_ref()?.label))
        .text("resource", |(it, _)| Some(&it.resource))
        .number("ring", |(it, _)| Some(it.ring?.to_string()))
}

fn with_place<'a, R>(
    table: Table<'a, R>,
    title: &str,
    place: impl Fn(&'a R) -> Option<&'a Location>,
) -> Table<'a, R> {
    table
        .text(title, |row| {
            let site = &place(row)?.site;
            Some(site.source().unwrap_or_else(|| Site::TOP_LEVEL.to_owned()))
        })
        .text("scope", |row| place(row)?.site.name.as_ref())
        .number("task", |row| Some(place(row)?.task_id?.to_string()))
        .number("allocation", |row| {
            let resize = if place(row)?.resize { "resize of " } else { "" };
            Some(format!("{resize}{}", place(row)?.allocation?))
        })
}

struct Tables<'a> {
    out: &'a mut dyn Write,
    style: Style,
    sizings: &'a [&'a Sizing],
}

impl<'a> Tables<'a> {
    fn rows<I: IntoIterator>(&self, of: impl Fn(&'a Sizing) -> I) -> Vec<Row<'a, I::Item>> {
        let rows = |&sizing| of(sizing).into_iter().map(move |it| (sizing, it));
        self.sizings.iter().flat_map(rows).collect()
    }

    /// Each remark once for each resource, with the rings that it holds for if those are not all.
    fn remarks(&mut self, tone: Tone, of: impl Fn(&Sizing) -> Option<String>) -> io::Result<()> {
        let mut remarks = indexmap::IndexMap::<_, Vec<_>>::new();
        for (sizing, remark) in self.rows(&of) {
            let rings = remarks.entry((&sizing.resource, remark)).or_default();
            rings.push(sizing.ring);
        }
        for ((resource, remark), mut rings) in remarks {
            let all = self.sizings.iter().filter(|it| it.resource == *resource);
            let subject = if rings.len() == all.count() {
                resource.clone()
            } else {
                rings.sort_unstable();
                rings.dedup();
                let rings: Vec<_> = rings.iter().flatten().map(u32::to_string).collect();
                format!("{resource}, ring {}", rings.join(", "))
            };
            (self.style).note(self.out, tone, &format!("{subject}: {remark}"))?;
        }
        Ok(())
    }

    fn failure_title(&self) -> &'static str {
        match self.sizings.iter().all(|it| it.pool.is_some()) {
            true => "fails at",
            false => "blocks at",
        }
    }

    fn bounds(&mut self) -> io::Result<()> {
        writeln!(
            self.out,
            "{}",
            self.style.paint(Tone::Strong, "Sizes that fit")
        )?;
        let rows = self.rows(|_| [()]);
        let minimum = |it: &Sizing| match it.minimum {
            Some(size) => size_in(it, size),
            None => {
                let least = size_in(it, it.lower_bound?)?;
                let most = it.pool.and_then(|it| it.upper_bound);
                Some(match most.filter(|&most| Some(most) != it.safe_from) {
                    Some(most) => format!("{least}..{}", size_in(it, most)?),
                    None => format!("≥ {least}"),
                })
            }
        };
        let has_waste = |it: &Sizing| it.minimum != Some(it.observed);
        let table = table(&rows)
            .number("now", |(it, ())| size_in(it, it.capacity?))
            .number("observed", |(it, ())| size_in(it, it.observed))
            .number("overhead", |(it, ())| {
                size_in(it, it.pool?.overhead.filter(|_| has_waste(it))?)
            })
            .number("fragmentation", |(it, ())| {
                size_in(it, it.pool?.fragmentation.filter(|_| has_waste(it))?)
            })
            .number("minimum", |(it, ())| minimum(it))
            .number("safe from", |(it, ())| size_in(it, it.safe_from?));
        with_place(table, "fullest at", |(it, ())| it.fullest.as_ref())
            .write(self.out, self.style)?;
        self.remarks(Tone::Faint, describe_rules)?;
        self.remarks(Tone::Faint, describe_reach)?;
        self.remarks(Tone::Warning, describe_fullness)?;
        self.remarks(Tone::Warning, |it| it.warning.clone())?;
        self.remarks(Tone::Warning, |it| {
            Some(format!("not exact: {}", it.reason.as_ref()?))
        })
    }

    fn failing(&mut self) -> io::Result<()> {
        let rows = self.rows(|it| it.failing.iter().take(MOST_RANGES));
        if rows.is_empty() {
            return Ok(());
        }
        let heading = match rows.iter().filter(|(it, _)| it.only_waits).count() {
            0 if rows.iter().any(|(it, _)| it.pool.is_some()) => "Larger sizes that fail",
            0 => "Larger sizes that deadlock",
            all if all == rows.len() => "Larger sizes that would wait",
            _ => "Larger sizes that deadlock or wait",
        };
        self.style.heading(self.out, heading)?;
        let table = table(&rows)
            .number("from", |(it, range)| size_in(it, range.from))
            .number("below", |(it, range)| size_in(it, range.to + 1));
        with_place(table, self.failure_title(), |(_, it)| Some(&it.blocks))
            .write(self.out, self.style)?;
        self.remarks(Tone::Faint, |it| {
            let cut = it
                .failing
                .len()
                .checked_sub(MOST_RANGES)
                .filter(|&it| it > 0)?;
            Some(format!(
                "and {}; --json lists all",
                counted(cut as u64, "more range")
            ))
        })
    }

    fn verdicts(&mut self) -> io::Result<()> {
        let rows = self.rows(|sizing| {
            let is_long = sizing.sizes.len() > MOST_SIZES;
            (sizing.sizes).chunk_by(move |a, b| {
                is_long && (a.fits, a.reason) == (b.fits, b.reason) && a.size < b.size
            })
        });
        let sizes = |(sizing, alike): &Row<&[SizeVerdict]>| {
            let first = size_in(sizing, alike[0].size)?;
            match alike {
                [_, .., last] => Some(format!("{first}..{}", size_in(sizing, last.size)?)),
                _ => Some(first),
            }
        };
        let verdict = |(sizing, alike): &Row<&[SizeVerdict]>| match (alike[0].fits, alike[0].reason)
        {
            (Some(true), _) => ("fits", Tone::Good),
            (Some(false), None) if sizing.only_waits => ("would wait", Tone::Warning),
            (Some(false), None) if sizing.slowdown.is_some() && sizing.pool.is_some() => {
                ("would wait", Tone::Warning)
            }
            (Some(false), None) if sizing.pool.is_some() => ("fails", Tone::Bad),
            (Some(false), reason) => (reason.unwrap_or("deadlocks"), Tone::Bad),
            (None, _) => ("unknown", Tone::Warning),
        };
        self.style.heading(self.out, "The sizes asked for")?;
        let table = table(&rows)
            .number("size", sizes)
            .text("verdict", |row| Some(verdict(row).0));
        with_place(table, self.failure_title(), |(_, alike)| {
            alike[0].blocks.as_ref()
        })
        .write_toned(self.out, self.style, |row| verdict(row).1)
    }

    fn slowdown(&mut self) -> io::Result<()> {
        let rows = self.rows(|sizing| {
            let points = sizing.slowdown.as_ref().map_or(&[][..], |it| &it.sizes);
            let shown = |cost: Cost| times(cost.slowdown, cost.range);
            let is_noticeable = points.iter().any(|it| shown(it.cost).is_some());
            let steps = points.chunk_by(move |a, b| shown(a.cost) == shown(b.cost));
            steps.filter(move |_| is_noticeable).map(|alike| &alike[0])
        });
        if self.sizings.iter().all(|it| it.slowdown.is_none()) {
            return Ok(());
        }
        (self.style).heading(self.out, "Sizes that would slow the run")?;
        let is_timed = |it: &&Sizing| it.slowdown.as_ref().is_some_and(|it| it.reason.is_none());
        if self.sizings.iter().any(is_timed) {
            table(&rows)
                .number("size", |(it, point)| size_in(it, point.size))
                .number("time", |(_, it)| Some(format!("{:.2}x", it.cost.slowdown)))
                .number("may be", |(_, it)| times(1.0, it.cost.range))
                .number("stalls", |(_, it)| Some(count(it.cost.stalls)))
                .number("stalled", |(_, it)| Some(duration(it.cost.stalled_ns)))
                .write(self.out, self.style)?;
        }
        self.remarks(Tone::Faint, |it| {
            let mut points = it.slowdown.iter().flat_map(|it| &it.sizes);
            (points.any(|it| it.cost.range.is_some())).then(|| WHY_A_RANGE.into())
        })?;
        self.remarks(Tone::Faint, |it| match it.slowdown.as_ref()?.reason {
            Some(reason) => Some(format!("unavailable: {reason}")),
            None => (it.conditional).map(|_| {
                "a size below the safe one runs only under a rule that nobody gave".into()
            }),
        })
    }

    fn risk(&mut self) -> io::Result<()> {
        if self.sizings.iter().all(|it| it.risk.is_none()) {
            return Ok(());
        }
        let rows = self.rows(|it| it.risk.iter().flat_map(|risk| &risk.sizes));
        let heading = match self.sizings.iter().all(|it| it.pool.is_some()) {
            true => "Risk, with the threads' timing varied",
            false => "Risk, with the scopes in other orders",
        };
        (self.style).heading(self.out, heading)?;
        if !rows.is_empty() {
            table(&rows)
                .number("size", |(it, risk)| size_in(it, risk.size))
                .number("runs", |(_, it)| Some(count(it.runs)))
                .number("deadlock", |(_, it)| it.deadlock_share.map(share))
                .number("full", |(_, it)| it.full_share.map(share))
                .number("stalls p50", |(_, it)| Some(count(it.stalls.as_ref()?.p50)))
                .number("p99", |(_, it)| Some(count(it.stalls.as_ref()?.p99)))
                .number("stalled p50", |(_, it)| {
                    Some(duration(it.stalled_ns.as_ref()?.p50))
                })
                .number("p99", |(_, it)| Some(duration(it.stalled_ns.as_ref()?.p99)))
                .write(self.out, self.style)?;
        }
        self.remarks(Tone::Faint, |it| {
            Some(format!("unavailable: {}", it.risk.as_ref()?.reason?))
        })
    }

    fn conditional(&mut self, answer: &Answer) -> io::Result<()> {
        let lines = conditional_settings(answer);
        if !lines.is_empty() {
            (self.style).heading(
                self.out,
                "Conditional sizes, which the trace does not show to be safe",
            )?;
        }
        for (size, condition) in lines {
            (self.style).note(self.out, Tone::Warning, &format!("{size}: {condition}"))?;
        }
        Ok(())
    }

    fn advice(&mut self, answer: &Answer) -> io::Result<()> {
        let lines = settings(answer, |it| it.recommended);
        self.style.heading(self.out, "Advice")?;
        if lines.is_empty() {
            return self.style.note(
                self.out,
                Tone::Warning,
                &format!("none: {}", why_no_advice(answer)),
            );
        }
        let width = lines.iter().map(|it| it.0.len()).max().unwrap_or(0);
        for (setting, line) in lines {
            let tone = line.ring.map_or(Tone::Strong, |_| Tone::Plain);
            let reasons = describe_advice(line, answer.headroom);
            (self.style).note(self.out, tone, &format!("{setting:width$}  # {reasons}"))?;
        }
        for it in &answer.together {
            let Some(times) = times(it.cost.slowdown, it.cost.range) else {
                continue;
            };
            let run = (it.run.as_ref()).map_or(String::new(), |it| format!(" in {}", it.label));
            let names = it.resources.join(" and ");
            let line = format!(
                "# with all rings of {names} at these sizes, it takes {times} the time{run}"
            );
            self.style.note(self.out, Tone::Plain, &line)?;
        }
        Ok(())
    }
}
