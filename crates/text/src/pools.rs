//! A summary's pools as text.

use std::io::{self, Write};

use indexmap::IndexMap;

use crate::pool_notes::{blocks, exact, failure, instance, misuse_name, outer_scopes};
use crate::site::describe;
use crate::table::{Style, Table, Tone};
use scopestats_analysis::pools::{Held, Holders, PoolRow};
use scopestats_analysis::{State, Status, Summary};
use scopestats_model::units::{count, counted, duration, share, usage};
use scopestats_model::{Kind, Site};

/// Under a holder, so many of its paths are shown. `--json` has all.
const MAX_PATHS: usize = 5;
/// A larger id is most likely an address.
const LARGEST_DECIMAL_ID: u64 = u32::MAX as u64;

pub fn write(out: &mut dyn Write, summary: &Summary<'_>, style: Style) -> io::Result<()> {
    summary.pools.iter().try_for_each(|pool| {
        let status = &summary.status;
        Printer {
            out,
            pool,
            status,
            style,
        }
        .pool()
    })
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    pool: &'a PoolRow<'a>,
    status: &'a Status<'a>,
    style: Style,
}

/// A holder, or one of its several paths.
struct Line<'a> {
    site: Option<&'a Site>,
    within: Option<String>,
    held: Held,
}

impl Printer<'_> {
    fn note(&mut self, tone: Tone, text: &str) -> io::Result<()> {
        self.style.note(self.out, tone, text)
    }

    fn title(&mut self, text: &str) -> io::Result<()> {
        writeln!(self.out)?;
        self.note(Tone::Strong, text)
    }

    fn in_run(&self, run: Option<usize>) -> String {
        run.map_or(String::new(), |it| {
            format!(" in {}", self.status.runs[it].label)
        })
    }

    fn pool(&mut self) -> io::Result<()> {
        let pool = self.pool;
        let name = instance(pool.resource, pool.ring);
        match pool.kind {
            Kind::Pool => self.style.heading(self.out, &format!("Pool {name}"))?,
            _ => self
                .style
                .heading(self.out, &format!("Requests to {name}"))?,
        }
        self.overview()?;
        if let Some(first) = &pool.failures.first {
            // Health has told of it, unless it is only the first of a window or since a reset.
            let run = &self.status.runs[first.run.unwrap_or(0)];
            let mut told = run.pools.iter().filter_map(|it| it.failures.first.as_ref());
            if !told.any(|it| (it.ts, it.site, it.size) == (first.ts, first.site, first.size)) {
                let text = failure(first, pool.capacity, pool.unit);
                self.note(Tone::Bad, &format!("first failure here: {text}"))?;
            }
            let title = format!("Held at the first failure{}", self.in_run(first.run));
            self.holders(
                &title,
                &first.holders,
                first.lower_bounds.contains_key("holders"),
            )?;
        }
        let is_bound = |figure| pool.lower_bounds.contains_key(figure);
        let peak = if is_bound("peak") {
            "the highest point known"
        } else {
            "the peak"
        };
        let title = format!("Held at {peak}{}", self.in_run(pool.run));
        self.holders(&title, &pool.holders, is_bound("peak"))?;
        let all_are = |state| self.status.runs.iter().all(|run| run.state == state);
        let title = match pool.ends_early {
            true => "Held at the end of the range",
            false if all_are(State::Running) => "Held now",
            false if all_are(State::Recovered) => "Held when the process died",
            false => "Still held at the end",
        };
        self.holders(title, &pool.live, is_bound("live"))?;
        self.sites()?;
        self.misuse()
    }

    fn overview(&mut self) -> io::Result<()> {
        let pool = self.pool;
        let least = |figure| {
            if pool.lower_bounds.contains_key(figure) {
                "at least "
            } else {
                ""
            }
        };
        let show = |number| exact(number, pool.unit);
        if let (Kind::Pool, Some(peak)) = (pool.kind, pool.peak) {
            let mut text = format!("peak {}{}", least("peak"), show(peak));
            text.extend(pool.capacity.map(|it| format!(" of {}", show(it))));
            let capacity = pool.capacity.filter(|&it| it > 0);
            text.extend(capacity.map(|it| format!(" ({})", usage(peak, it, pool.reserved))));
            text.extend(pool.ts.map(|it| format!(" at {}", duration(it))));
            text += &self.in_run(pool.run);
            text.extend(pool.ranks.as_ref().map(|it| {
                let (min, mean) = (show(it.min), show(it.mean.round() as u64));
                format!(
                    "; over {} the least is {min} and the mean {mean}",
                    counted(it.runs, "run")
                )
            }));
            self.note(Tone::Plain, &text)?;
        }
        let mut facts = Vec::new();
        if pool.kind == Kind::Pool {
            facts.push(counted(pool.allocations, "allocation"));
        }
        facts.push(counted(pool.failures.count, "failure"));
        facts.extend(pool.waits.times.map(|it| {
            let (total, most) = (duration(it.total_ns), duration(it.max_ns));
            format!(
                "{} ({total} in all, the longest {most})",
                counted(pool.waits.count, "wait")
            )
        }));
        if pool.live.as_ref().is_some_and(|it| it.rows.is_empty()) && least("live").is_empty() {
            facts.push("no block left held".into());
        }
        self.note(
            Tone::Plain,
            &format!("{}{}", least("counts"), facts.join(", ")),
        )?;
        if let Some(it) = pool.lifetimes.times {
            let [p50, p99, max] = [it.p50_ns, it.p99_ns, it.max_ns].map(duration);
            let text = format!("freed blocks lived {p50} (p50), {p99} (p99), at most {max}");
            self.note(Tone::Plain, &text)?;
        }
        if pool.kind == Kind::Pool {
            self.reasons("lower bounds", &pool.lower_bounds)?;
            self.reasons("unavailable", &pool.unavailable)?;
        }
        Ok(())
    }

    /// One line for each reason, with the figures that it concerns.
    fn reasons(&mut self, what: &str, reasons: &IndexMap<&str, String>) -> io::Result<()> {
        let mut figures: IndexMap<&str, Vec<&str>> = IndexMap::new();
        for (&figure, reason) in reasons {
            let figure = if figure == "live" {
                "blocks held at the end"
            } else {
                figure
            };
            figures.entry(reason).or_default().push(figure);
        }
        figures.iter().try_for_each(|(reason, figures)| {
            self.note(
                Tone::Warning,
                &format!("{what} ({}): {reason}", figures.join(", ")),
            )
        })
    }

    fn holders(
        &mut self,
        title: &str,
        holders: &Option<Holders>,
        is_bound: bool,
    ) -> io::Result<()> {
        let Some(holders) = holders.as_ref().filter(|it| !it.rows.is_empty()) else {
            return Ok(());
        };
        let (total, unit) = (holders.total, self.pool.unit);
        self.title(&format!("{title}: {}", blocks(total, unit, is_bound)))?;
        let mut lines = Vec::new();
        for holder in &holders.rows {
            let paths = holder.paths.len() + holder.paths_cut;
            lines.push(Line {
                site: Some(holder.site),
                within: match paths {
                    1 => outer_scopes(&holder.paths[0].path),
                    _ => Some(counted(paths as u64, "path") + ":"),
                },
                held: holder.held,
            });
            let shown = holder
                .paths
                .iter()
                .take(if paths > 1 { MAX_PATHS } else { 0 });
            lines.extend(shown.map(|it| Line {
                site: None,
                within: Some(format!(
                    "  {}",
                    outer_scopes(&it.path).as_deref().unwrap_or("no scope")
                )),
                held: it.held,
            }));
        }
        Table::of(&lines)
            .text("holder", |it| Some(it.site.map_or(String::new(), describe)))
            .number("blocks", |it| Some(count(it.held.count)))
            .number("size", |it| Some(exact(it.held.size, unit)))
            .number("share", |it| {
                (total.size > 0).then(|| share(it.held.size as f64 / total.size as f64))
            })
            .text("within", |it| it.within.as_ref())
            .write(self.out, self.style)?;
        self.style.more(self.out, holders.cut)
    }

    fn sites(&mut self) -> io::Result<()> {
        let (pool, unit) = (self.pool, self.pool.unit);
        if pool.sites.is_empty() {
            return Ok(());
        }
        self.title("Requests by site")?;
        let some = |number: u64| (number > 0).then(|| count(number));
        Table::of(&pool.sites)
            .text("scope", |it| Some(describe(it.site)))
            .number("allocations", |it| some(it.allocated.count))
            .number("size", |it| {
                (it.allocated.count > 0).then(|| exact(it.allocated.size, unit))
            })
            .number("largest", |it| {
                (it.largest > 0).then(|| exact(it.largest, unit))
            })
            .number("life p50", |it| Some(duration(it.lifetimes.times?.p50_ns)))
            .number("life p99", |it| Some(duration(it.lifetimes.times?.p99_ns)))
            .number("life max", |it| Some(duration(it.lifetimes.times?.max_ns)))
            .number("failures", |it| some(it.failures))
            .number("waits", |it| some(it.waits.count))
            .number("waited", |it| Some(duration(it.waits.times?.total_ns)))
            .write(self.out, self.style)?;
        self.style.more(self.out, pool.sites_cut)
    }

    fn misuse(&mut self) -> io::Result<()> {
        if self.pool.misuse.is_empty() {
            return Ok(());
        }
        self.title("Wrong calls")?;
        Table::of(&self.pool.misuse)
            .text("kind", |it| Some(misuse_name(it.kind)))
            .text("scope", |it| Some(describe(it.site)))
            .number("calls", |it| Some(count(it.count)))
            .number("first id", |it| match it.id {
                ..=LARGEST_DECIMAL_ID => Some(it.id.to_string()),
                address => Some(format!("{address:#x}")),
            })
            .number("thread", |it| it.tid.map(|tid| tid.to_string()))
            .number("at", |it| it.ts.map(duration))
            .write(self.out, self.style)
    }
}
