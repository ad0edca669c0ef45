//! Totals as `aggregate` lines, which is what summary mode writes in place of records.

use std::borrow::Cow;
use std::io::{self, Write};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::durations::Durations;
use crate::is_zero;
use crate::peaks::{Formula, Peak};
use crate::pools::{PoolPart, site_in};
use crate::slowest::SlowScope;
use crate::totals::{Counts, Growth, SiteTotals, ThreadTotals, Totals, UnfinishedScope, Usage};
use crate::tree::{Node, NodeId};
use crate::triggers::Triggers;
use scopestats_model::{Catalog, Phase, Site, SiteId, absent_as_null};

/// By resource.
pub type Named<'a, T> = IndexMap<Cow<'a, str>, T>;

#[derive(Serialize, Deserialize)]
pub struct Timed<'a> {
    pub count: u64,
    pub self_ns: Option<u64>,
    pub durations: Option<Cow<'a, Durations>>,
    pub grew: Named<'a, Growth>,
    #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
    pub slowest: Cow<'a, [SlowScope]>,
}

/// What one line holds. Its site and ring say whose it is.
#[derive(Serialize, Deserialize)]
pub enum Aggregate<'a> {
    #[serde(rename = "_scopes")]
    Scopes(Timed<'a>),
    #[serde(rename = "_spans")]
    Spans(Timed<'a>),
    #[serde(rename = "_tasks")]
    Tasks { count: u64, grew: Named<'a, Growth> },
    #[serde(rename = "_peak")]
    Peak {
        resource: Cow<'a, str>,
        formula: Formula,
        #[serde(flatten)]
        peak: Peak,
    },
    #[serde(rename = "_level")]
    Level {
        resource: Cow<'a, str>,
        value: u64,
        #[serde(with = "absent_as_null")]
        ts: u64,
        #[serde(default, skip_serializing_if = "is_zero")]
        reversed: u64,
    },
    #[serde(rename = "_path")]
    Path {
        id: NodeId,
        #[serde(flatten)]
        node: Node,
    },
    #[serde(rename = "_thread")]
    Thread {
        tid: u64,
        #[serde(flatten)]
        totals: Cow<'a, ThreadTotals>,
    },
    #[serde(rename = "_open")]
    Open {
        depth: u32,
        tid: u64,
        #[serde(with = "absent_as_null")]
        ts: u64,
        children_ns: u64,
        /// The tail and the head at its begin.
        held: Named<'a, (u64, u64)>,
        #[serde(default, skip_serializing_if = "str::is_empty")]
        tag: Cow<'a, str>,
    },
    #[serde(rename = "_pool")]
    Pool {
        resource: Cow<'a, str>,
        #[serde(flatten)]
        part: PoolPart<'a>,
    },
    #[serde(rename = "_triggers")]
    Triggers(Cow<'a, Triggers>),
    #[serde(rename = "_counts")]
    Counts(Counts),
}

#[derive(Serialize)]
struct Line<'a> {
    #[serde(flatten)]
    site: &'a Site,
    phase: Phase,
    ring: u32,
    #[serde(flatten)]
    aggregate: Aggregate<'a>,
}

/// The counts come last, so a file that has lost its end lacks what its line 1 promises.
/// Counters are left to the caller, since the trace format already has lines for them.
pub fn write_aggregates(out: &mut dyn Write, totals: &Totals, catalog: &Catalog) -> io::Result<()> {
    let root = Site::root();
    let mut write = |site: Option<SiteId>, ring, aggregate: Aggregate<'_>| {
        let site = site.map_or(&root, |site| site_in(catalog, site));
        let line = Line {
            site,
            phase: Phase::Aggregate,
            ring,
            aggregate,
        };
        serde_json::to_writer(&mut *out, &line)?;
        out.write_all(b"\n")
    };
    let name = |resource| Cow::from(&catalog.resource(resource).name);
    let grew = |usage: &Usage| {
        usage
            .growths()
            .map(|(id, growth)| (name(id), growth))
            .collect()
    };
    let timed = |site| {
        let &SiteTotals {
            ref ended,
            ref durations,
            ref slowest,
            self_ns,
            ..
        } = site;
        let durations = (!durations.is_empty()).then_some(Cow::Borrowed(durations));
        Timed {
            count: ended.count,
            self_ns,
            durations,
            grew: grew(ended),
            slowest: slowest.kept().into(),
        }
    };

    for (id, site) in totals.scopes() {
        if site.ended.count > 0 {
            write(Some(id), 0, Aggregate::Scopes(timed(site)))?;
        }
        if site.tasks.count > 0 {
            write(
                Some(id),
                0,
                Aggregate::Tasks {
                    count: site.tasks.count,
                    grew: grew(&site.tasks),
                },
            )?;
        }
    }
    for (id, site) in totals.spans() {
        write(Some(id), 0, Aggregate::Spans(timed(site)))?;
    }
    for gauge in totals.gauges.iter() {
        let resource = || name(gauge.resource);
        for formula in Formula::ALL {
            if let Some(&peak) = gauge.peak(formula) {
                write(
                    Some(peak.site),
                    gauge.ring,
                    Aggregate::Peak {
                        resource: resource(),
                        formula,
                        peak,
                    },
                )?;
            }
        }
        write(
            None,
            gauge.ring,
            Aggregate::Level {
                resource: resource(),
                value: gauge.last,
                ts: gauge.last_ts,
                reversed: gauge.reversed,
            },
        )?;
    }
    for (id, &node) in totals.tree.nodes() {
        write(Some(node.site), 0, Aggregate::Path { id, node })?;
    }
    for (tid, thread) in (0..)
        .zip(&totals.threads)
        .filter(|(_, thread)| !thread.is_empty())
    {
        write(
            None,
            0,
            Aggregate::Thread {
                tid,
                totals: Cow::Borrowed(thread),
            },
        )?;
    }
    for &UnfinishedScope {
        site,
        ring,
        depth,
        tid,
        ts,
        children_ns,
        ref held,
        ref tag,
    } in &totals.open
    {
        let held = held
            .iter()
            .map(|&(resource, ends)| (name(resource), ends))
            .collect();
        write(
            Some(site),
            ring,
            Aggregate::Open {
                depth,
                tid,
                ts,
                children_ns,
                held,
                tag: tag.into(),
            },
        )?;
    }
    for pool in &totals.pools {
        let (id, ring) = pool.instance();
        for (site, part) in pool.parts() {
            let resource = name(id);
            write(site, ring, Aggregate::Pool { resource, part })?;
        }
    }
    if !totals.triggers.is_empty() {
        write(
            None,
            0,
            Aggregate::Triggers(Cow::Borrowed(&totals.triggers)),
        )?;
    }
    write(None, 0, Aggregate::Counts(totals.counts))
}
