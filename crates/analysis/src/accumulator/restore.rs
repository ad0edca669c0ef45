//! Takes `aggregate` lines back in, as if their records had been seen.

use super::Accumulator;
use super::scopes::position_of;
use crate::aggregates::{Aggregate, Named, Timed};
use crate::grown;
use crate::pairing::Pairing;
use crate::peaks::Peak;
use crate::totals::{Growth, SiteTotals, Usage};
use crate::tree::{ROOT, TreePosition};
use scopestats_model::{Phase, Record, ResourceId};

const KINDS: [&str; 11] = [
    "_scopes",
    "_spans",
    "_tasks",
    "_peak",
    "_level",
    "_path",
    "_thread",
    "_open",
    "_pool",
    "_triggers",
    "_counts",
];

impl Accumulator {
    /// Takes one key of `record`, and its value as JSON. A key that is not known is ignored.
    pub fn restore(
        &mut self,
        record: &Record,
        (kind, json): &(String, String),
        resource_named: impl Fn(&str) -> Option<ResourceId>,
    ) -> Result<(), String> {
        if !KINDS.contains(&kind.as_str()) {
            return Ok(());
        }
        let aggregate = serde_json::from_str(&format!("{{\"{kind}\":{json}}}"))
            .map_err(|error| format!("has a bad \"{kind}\": {error}"))?;
        let resource = |name: &str| {
            resource_named(name)
                .ok_or_else(|| format!("has a resource \"{name}\" that line 1 lacks"))
        };
        let usage = |count, grew: Named<Growth>| {
            let mut usage = Usage::default();
            usage.count = count;
            for (name, growth) in grew {
                usage.grow(resource(&name)?, growth);
            }
            Ok::<_, String>(usage)
        };
        let timed = |timed: Timed| {
            let mut site = SiteTotals {
                ended: usage(timed.count, timed.grew)?,
                durations: timed.durations.unwrap_or_default().into_owned(),
                self_ns: timed.self_ns,
                ..SiteTotals::default()
            };
            site.slowest.extend(&timed.slowest);
            Ok::<_, String>(site)
        };

        let (totals, site) = (&mut self.totals, record.site);
        match aggregate {
            Aggregate::Scopes(it) => grown(&mut totals.scopes, site as usize).merge(&timed(it)?),
            Aggregate::Spans(it) => totals.spans.entry(site).or_default().merge(&timed(it)?),
            Aggregate::Tasks { count, grew } => grown(&mut totals.scopes, site as usize)
                .tasks
                .merge(&usage(count, grew)?),
            Aggregate::Peak {
                resource: name,
                formula,
                peak,
            } => {
                totals
                    .gauges
                    .get(resource(&name)?, record.ring)
                    .1
                    .merge_peak(formula, Peak { site, ..peak });
            }
            Aggregate::Level {
                resource: name,
                value,
                ts,
                reversed,
            } => {
                let (_, gauge) = totals.gauges.get(resource(&name)?, record.ring);
                gauge.note_level(value, ts);
                gauge.reversed = gauge.reversed.saturating_add(reversed);
            }
            Aggregate::Path { id, mut node } => {
                let parent = match node.parent {
                    ROOT => TreePosition::default(),
                    parent => *self
                        .restored_paths
                        .get(&parent)
                        .ok_or("is a path whose parent is missing")?,
                };
                node.site = site;
                self.restored_paths
                    .insert(id, totals.tree.graft(parent, &node));
            }
            Aggregate::Thread {
                tid,
                totals: thread,
            } => totals.thread(tid).merge(&thread),
            Aggregate::Open {
                depth,
                tid,
                ts,
                children_ns,
                held,
                tag,
            } => {
                let begin = Record {
                    depth,
                    ts,
                    ..*record
                };
                let (scope, outer) = self.pairing.thread(tid).stack.push(&begin);
                scope.state.position = totals.tree.enter(position_of(outer), site);
                (scope.state.children_ns, scope.state.tag) = (children_ns, tag.into());
                for (name, tail_and_head) in held {
                    scope.state.values.set(resource(&name)?, tail_and_head);
                }
            }
            Aggregate::Pool {
                resource: name,
                mut part,
            } => {
                if let Some(path) = part.path_mut().filter(|it| **it != ROOT) {
                    let position = self.restored_paths.get(path);
                    *path = position.ok_or("is of a path that is missing")?.node;
                }
                (self.pools).restore((resource(&name)?, record.ring), site, part);
            }
            Aggregate::Triggers(triggers) => self.triggers = triggers.into_owned(),
            Aggregate::Counts(counts) => totals.counts.merge(&counts),
        }
        Ok(())
    }

    /// After a gap that may hold any thread's begins and ends, only the scopes of `known` are open.
    /// Their states are their tags.
    pub fn forget_open_scopes(&mut self, known: &Pairing<String>) {
        let open = Vec::from_iter(self.unfinished());
        let stacks = open.chunk_by(|one, other| one.tid == other.tid);
        self.totals.last_seen = stacks.filter_map(|it| it.last().cloned()).collect();
        self.pairing = Pairing::default();
        for (tid, open, _) in known.open_scopes() {
            let begin = Record {
                site: open.site,
                depth: open.depth,
                ring: open.ring,
                ts: open.ts,
                ..Record::new(Phase::Begin)
            };
            let (scope, outer) = self.pairing.thread(tid).stack.push(&begin);
            scope.state.position = self.totals.tree.enter(position_of(outer), open.site);
            scope.state.tag.clone_from(&open.state);
        }
    }
}
