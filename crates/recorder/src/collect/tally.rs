//! The run's totals so far. The collector adds to them, and the host's threads take copies.

use std::borrow::Cow;
use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::bare::{self, Part, Step};
use super::clock::RunClock;
use super::counters::{Counter, Counters};
use super::decode::{Decoder, Phase, Record};
use super::tagged::Tagged;
use crate::config::{Declarations, MAX_GROUPS};
use crate::ring::catalog::Role;
use crate::ring::{Entries, Entry, Head, MAX_DEPTH, RingFile, tag_text};
use scopestats_analysis::pools::Declared;
use scopestats_analysis::{Accumulator, Job, Leaf, Op, Totals, UnfinishedScope};
use scopestats_model::{
    self as trace, ABSENT, Catalog, Meta, Resource, Run, Sample, Site, SiteId, Slot, Writer,
};

/// The standard library's lock, which has no state of its own for a fork to catch halfway.
#[derive(Clone)]
pub struct SharedTally(Arc<Mutex<Tally>>);

impl SharedTally {
    pub(super) fn new() -> Self {
        let mut catalog = Catalog::default();
        let root = catalog.intern_site(Site::root());
        Self(Arc::new(Mutex::new(Tally {
            accumulator: Accumulator::default().with_bounded_pools(),
            before_reset: None,
            catalog: catalog.into(),
            sites: vec![root],
            slots: std::array::from_fn(|_| Vec::new()),

            counters: Counters::default(),
            metadata: Vec::new(),
        })))
    }

    pub fn lock(&self) -> MutexGuard<'_, Tally> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Tally {
    pub(super) accumulator: Accumulator,
    /// A reset is the host's own affair, so the file still needs these.
    before_reset: Option<Totals>,
    /// Shared with whoever is writing a copy of the totals.
    pub(super) catalog: Arc<Catalog>,
    /// By the ids in the entries.
    sites: Vec<SiteId>,
    /// By group.
    slots: [Vec<Slot>; MAX_GROUPS],

    pub(super) counters: Counters,
    /// Line 1 as of the last report.
    pub(super) metadata: Vec<u8>,
}

impl Tally {
    pub(super) fn add_site(&mut self, id: u32, site: Site) {
        self.sites
            .resize(self.sites.len().max(id as usize + 1), self.sites[0]);
        self.sites[id as usize] = Arc::make_mut(&mut self.catalog).intern_site(site);
    }

    pub(super) fn declare(&mut self, declarations: &Declarations) {
        // In the order of line 1, which is how a reader of the file numbers them.
        for declared in declarations.resources() {
            let (name, unit) = (declared.name.clone(), Some(declared.unit.clone()));
            let kind = declared.kind;
            if let Some(resource) =
                Arc::make_mut(&mut self.catalog).intern_resource(&Resource { name, kind, unit })
            {
                let declared = Declared {
                    capacities: declared.capacities.clone(),
                    rules: declared.rules,
                    resized: declared.resized,
                };
                self.accumulator.declare(resource, declared);
            }
        }
        self.slots = std::array::from_fn(|group| declarations.slots(group).collect());
    }

    #[inline(always)]
    pub(super) fn add(&mut self, record: &Record, values: &[u64]) {
        let head = record.head;
        if let Some(name) = &record.thread_name {
            self.accumulator
                .name_thread(record.tid, &String::from_utf8_lossy(name));
        }
        let general = trace::Record {
            site: *(self.sites.get(head.site() as usize)).unwrap_or(&self.sites[0]),
            ..record.general()
        };
        if let Phase::Tag { length } = record.phase {
            self.accumulator
                .set_tag(&general, &tag_text(length, values));
        }
        self.accumulator.add(
            &general,
            Sample {
                slots: &self.slots[head.group()],
                values,
            },
        );
    }

    #[inline(never)]
    pub(super) fn add_bare(&mut self, tid: u64, steps: &[Step]) {
        let (sites, root) = (&self.sites[..], self.sites[0]);
        let site_of = |step: &Step| *sites.get(step.head.site() as usize).unwrap_or(&root);
        let record_of = |step: &Step| trace::Record {
            site: site_of(step),
            ring: step.head.ring().into(),
            depth: step.head.depth() as u32,
            tid,
            ts: step.ts,
            dur: if step.part == Part::Begin {
                ABSENT
            } else {
                step.dur
            },
            ..trace::Record::new(match step.part {
                Part::End => trace::Phase::End,
                _ => trace::Phase::Begin,
            })
        };
        let is_series = |it: &[Step]| it[0].head == it[3].head && it.iter().all(Step::is_leaf);
        let (accumulator, mut left) = (&mut self.accumulator, steps);
        while !left.is_empty() {
            // Adding the leaves of a site together pays only where there are several.
            let nested = left.windows(4).position(is_series).unwrap_or(left.len());
            left = &left[accumulator.add_bare_nested(tid, left[..nested].iter().map(record_of))..];
            let Some(series) = bare::series(left, Head::depth).next() else {
                break;
            };
            left = &left[series.len()..];
            if !series[0].is_leaf() {
                accumulator.add_bare(&record_of(&series[0]));
                continue;
            }
            let by_site = bare::series(series, |head| head).map(|same| {
                let times = same.iter().map(|it| (it.ts, it.dur, || Cow::from("")));
                (site_of(&same[0]), times)
            });
            let ended = series[series.len() - 1].last_ts();
            accumulator.add_bare_leaves(&record_of(&series[0]), by_site, ended);
        }
    }

    /// They are of one depth.
    #[inline(never)]
    pub(super) fn add_tagged(&mut self, tid: u64, leaves: &[Tagged]) {
        let (Some(first), Some(last)) = (leaves.first(), leaves.last()) else {
            return;
        };
        let (sites, root) = (&self.sites[..], self.sites[0]);
        let by_site = (leaves.chunk_by(|one, next| one.leaf.head == next.leaf.head)).map(|same| {
            let site = *sites
                .get(same[0].leaf.head.site() as usize)
                .unwrap_or(&root);
            (
                site,
                same.iter()
                    .map(|it| (it.leaf.ts, it.leaf.dur, || tag_text(it.length, it.text))),
            )
        });
        let begin = first.leaf.first_record(tid).general();
        (self.accumulator).add_bare_leaves(&begin, by_site, last.leaf.last_ts());
        self.accumulator.count_tags(leaves.len() as u64);
    }

    /// Takes the first scopes of `entries`, while they are like `begin` and have nothing inside them.
    /// `also` gets each, and says whether to go on. Returns how many words that was.
    #[inline(never)]
    pub(super) fn add_leaves<'a>(
        &mut self,
        begin: Entry,
        mut entries: Entries<'a>,
        decoder: &mut Decoder,
        clock: &mut RunClock,
        mut also: impl FnMut([Entry<'a>; 2], [Option<u64>; 2]) -> bool,
    ) -> u64 {
        let (head, width, start) = (begin.head, begin.values().len(), entries.position());
        let model = trace::Record {
            ring: head.ring().into(),
            depth: head.depth() as u32,
            tid: decoder.cursor.tid,
            ..trace::Record::new(trace::Phase::Begin)
        };
        let sites = &self.sites[..];
        let leaves = std::iter::from_fn(
            #[inline(always)]
            || {
                let mut rest = entries;
                let [first, last] = rest.next_leaf(&begin)?;
                let site = *sites.get(first.head.site() as usize)?;
                let leaf = Leaf {
                    site,
                    ts: [ABSENT; 2],
                    values: [first.values(), last.values()],
                };
                if !leaf.is_plain() {
                    return None;
                }
                entries = rest;
                let ts = [
                    decoder.time_of(&first, clock),
                    decoder.time_of(&last, clock),
                ];
                if !also([first, last], ts) {
                    entries.limit(0);
                }
                Some(Leaf {
                    ts: ts.map(|ts| ts.unwrap_or(ABSENT)),
                    ..leaf
                })
            },
        );
        self.accumulator
            .add_leaves(&model, &self.slots[head.group()], width, leaves);
        entries.position() - start
    }

    /// Of the whole run, whatever resets there have been.
    pub(super) fn totals(&self) -> Totals {
        let since = self.accumulator.snapshot();
        match self.before_reset.clone() {
            Some(before) => before.followed_by(since),
            None => since,
        }
    }

    /// What [`scopestats_analysis::write_aggregates`] needs, so that no lock is held while it writes.
    pub(super) fn copy(&self) -> (Totals, Arc<Catalog>) {
        (self.totals(), self.catalog.clone())
    }

    /// Goes on from the figures that `read` gives, with this catalog's ids.
    pub(super) fn take_over(
        &mut self,
        declarations: &Declarations,
        read: impl FnOnce(&mut Catalog) -> Option<Accumulator>,
    ) -> Option<()> {
        self.accumulator = read(Arc::make_mut(&mut self.catalog))?;
        self.declare(declarations);
        Some(())
    }

    /// They have no values.
    pub(super) fn begins_of(&self, open: &[UnfinishedScope]) -> Vec<Record> {
        let ids: HashMap<_, _> = self.sites.iter().zip(0..).collect();
        let begin = |scope: &UnfinishedScope| {
            let head = Head::new(*ids.get(&scope.site)?, 0);
            Some(Record {
                phase: Phase::Begin,
                head: head.placed(scope.ring as u8, scope.depth as usize % MAX_DEPTH),
                tid: scope.tid,
                ts: trace::present(scope.ts),
                thread_name: None,
            })
        };
        open.iter().filter_map(begin).collect()
    }

    /// Whether pool calls wait for an earlier one, which a quiet buffer may hold.
    pub(super) fn is_waiting(&self) -> bool {
        self.accumulator.waiting_calls() > 0
    }

    /// No more records will come.
    pub(super) fn finish(&mut self) {
        self.accumulator.give_up_waiting();
    }

    pub fn reset(&mut self, file: &RingFile) {
        let before = self.accumulator.reset();
        self.before_reset.get_or_insert_default().merge(&before, 0);
        self.counters.reset(file);
    }

    /// All since the last reset, as a reader of the trace at `source` would have it.
    pub fn snapshot(&mut self, source: String, writer: Writer) -> (Job, Catalog) {
        for Counter {
            item, since_reset, ..
        } in self.counters.iter()
        {
            let op = if item.role == Role::Max {
                Op::Max
            } else {
                Op::Sum
            };
            self.accumulator.set_counter(
                &String::from_utf8_lossy(item.location().name),
                op,
                *since_reset,
                0,
            );
        }
        let meta = serde_json::from_slice(&self.metadata).ok().map(Meta::new);
        let mut job = Job::default();
        job.add(
            Run {
                source,
                meta,
                writer,
                ..Run::default()
            },
            self.accumulator.snapshot(),
        );
        (job, Catalog::clone(&self.catalog))
    }
}
