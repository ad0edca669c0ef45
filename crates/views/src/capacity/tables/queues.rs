//! What each queue loses or waits at the sizes at which it is full.

use std::collections::HashMap;
use std::io;

use super::{MOST_SIZES, Tables, size_in, table};
use scopestats_capacity::answer::{SizeVerdict, Sizing};
use scopestats_model::units::{count, duration, share};
use scopestats_text::table::Tone;

const FREE_WAKES: &str = "waking a producer is taken to cost nothing, so real waits can be many \
                          times longer, above all where threads outnumber cores";

impl Tables<'_> {
    /// Unless the user named sizes, each run has other ones, so only the neediest run is shown.
    pub(super) fn queues(&mut self, has_sizes: bool) -> io::Result<()> {
        if self.sizings.iter().all(|it| it.queue.is_none()) {
            return Ok(());
        }
        let mut neediest = HashMap::new();
        for &sizing in self.sizings.iter().filter(|it| reason(it).is_none()) {
            let most = neediest
                .entry((&sizing.resource, sizing.ring))
                .or_insert(sizing);
            if sizing.observed > most.observed {
                *most = sizing;
            }
        }
        let rows = self.rows(|sizing| {
            let most = neediest.get(&(&sizing.resource, sizing.ring));
            let is_shown = has_sizes || most.is_none_or(|&it| std::ptr::eq(it, sizing));
            let is_full = |it: &&SizeVerdict| it.load.lost.or(it.load.waited_ns) > Some(0);
            let full = (sizing.sizes.iter().filter(is_full)).filter(move |_| is_shown);
            let stride = full.clone().count().div_ceil(MOST_SIZES);
            full.step_by(stride.max(1))
        });
        let lost_share = |sizing: &Sizing, lost: u64| {
            Some(share(lost as f64 / sizing.queue.as_ref()?.messages? as f64))
        };
        (self.style).heading(self.out, "Sizes at which a queue is full")?;
        if !rows.is_empty() || (self.sizings.iter()).all(|it| reason(it).is_none()) {
            table(&rows)
                .number("size", |(it, row)| size_in(it, row.size))
                .number("lost", |(_, it)| it.load.lost.map(count))
                .number("of all", |(it, row)| lost_share(it, row.load.lost?))
                .number("waited", |(_, it)| it.load.waited_ns.map(duration))
                .text("the backlog moves to", |(_, it)| backlog(it))
                .write(self.out, self.style)?;
        }
        self.remarks(Tone::Warning, |it| {
            let waits = it.sizes.iter().any(|it| it.load.waited_ns > Some(0));
            waits.then(|| FREE_WAKES.to_owned())
        })?;
        self.remarks(Tone::Warning, |it| {
            let need = size_in(it, it.queue.as_ref()?.estimate?)?;
            Some(format!(
                "with no queue full, it would need about {need}; record above that for a safe size"
            ))
        })?;
        self.remarks(Tone::Faint, |it| {
            Some(format!("unavailable: {}", reason(it)?))
        })
    }
}

fn reason(sizing: &Sizing) -> Option<&str> {
    sizing.queue.as_ref()?.reason
}

fn backlog(verdict: &SizeVerdict) -> Option<String> {
    let parts = verdict.load.backlog.iter().map(|it| {
        let name = match it.ring {
            0 => it.resource.clone(),
            ring => format!("{}[{ring}]", it.resource),
        };
        match (it.lost, it.waited_ns) {
            (0, 0) => format!("{name}, which holds {}", count(it.peak)),
            (0, ns) => format!("{name}, which waits {}", duration(ns)),
            (lost, _) => format!("{name}, which loses {}", count(lost)),
        }
    });
    parts.reduce(|all, it| format!("{all}; {it}"))
}
