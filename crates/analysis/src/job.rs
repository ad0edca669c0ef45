//! Several runs, merged: the ranks of a job, or any that are read together.

use foldhash::HashMap;
use serde::Serialize;

use crate::counters::{Counters, Op};
use crate::part::Part;
use crate::peaks::{Formula, Gauge};
use crate::pools::PoolTotals;
use crate::totals::{Counts, SiteTotals, ThreadTotals, Totals, UnfinishedScope};
use crate::triggers::Triggers;
use scopestats_model::{ResourceId, Run, SiteId};

/// One figure, across the runs that have it.
#[derive(Clone, Debug, Serialize)]
pub struct Spread {
    pub runs: u64,
    pub min: u64,
    pub mean: f64,
    pub max: u64,
    /// The first run to reach `max`: its index in the job, and its rank.
    pub worst_run: usize,
    pub worst_rank: Option<u64>,
}

#[derive(Clone, Copy)]
struct SpreadSums {
    runs: u64,
    min: u64,
    sum: u128,
    max: u64,
    worst: usize,
}

impl SpreadSums {
    /// No runs yet, but ready for this first one.
    fn before(run: usize, value: u64) -> Self {
        Self {
            runs: 0,
            min: value,
            sum: 0,
            max: value,
            worst: run,
        }
    }

    fn add(&mut self, run: usize, value: u64) {
        self.runs += 1;
        self.sum += u128::from(value);
        self.min = self.min.min(value);
        if value > self.max {
            (self.max, self.worst) = (value, run);
        }
    }
}

#[derive(Clone, Hash, PartialEq, Eq)]
pub enum Figure {
    ScopeTime(SiteId),
    SpanTime(SiteId),
    Observed(ResourceId, u32),
    Counter(String, Op),
}

/// One run of a job, with the figures that are not merged with the other runs'.
pub struct JobMember {
    pub run: Run,
    pub counts: Counts,
    pub threads: Vec<ThreadTotals>,
    pub open: Vec<UnfinishedScope>,
    pub last_seen: Vec<UnfinishedScope>,
    /// These give each resource's last level on each ring.
    pub gauges: Vec<Gauge>,
    /// Their paths are those of the job's call tree.
    pub pools: Vec<PoolTotals>,
    pub triggers: Triggers,
    /// An aiperf export's own timings and counters. Each is a benchmark of its own, so what several
    /// add up to describes none of them. Other runs have none here.
    pub spans: HashMap<SiteId, SiteTotals>,
    pub counters: Counters,
}

impl JobMember {
    /// Whether there are records, and nothing to place them in time by.
    pub fn lacks_times(&self) -> bool {
        self.run.is_summary_mode() || self.counts.events > 0 && self.counts.duration_ns().is_none()
    }
}

#[derive(Default)]
pub struct Job {
    pub totals: Totals,
    pub members: Vec<JobMember>,
    /// What was asked for, if that is not the whole of each run.
    pub part: Option<Part>,
    /// Empty while there is one run.
    spreads: HashMap<Figure, SpreadSums>,
}

impl Job {
    pub fn runs(&self) -> impl Iterator<Item = &Run> {
        self.members.iter().map(|member| &member.run)
    }

    pub fn add(&mut self, run: Run, mut totals: Totals) {
        let index = self.members.len();
        let own = (run.requests.as_ref()).map(|_| (totals.spans.clone(), totals.counters.clone()));
        let (spans, counters) = own.unwrap_or_default();
        self.members.push(JobMember {
            run,
            spans,
            counters,
            counts: totals.counts,
            threads: std::mem::take(&mut totals.threads),
            open: std::mem::take(&mut totals.open),
            last_seen: std::mem::take(&mut totals.last_seen),
            gauges: totals.gauges.sampled().cloned().collect(),
            pools: std::mem::take(&mut totals.pools),
            triggers: std::mem::take(&mut totals.triggers),
        });
        if index == 0 {
            self.totals = totals;
            return;
        }
        if index == 1 {
            add_to_spreads(&mut self.spreads, &self.totals, 0);
            self.totals.set_run(0);
        }
        totals.set_run(index as u32);
        add_to_spreads(&mut self.spreads, &totals, index);
        let positions = self.totals.merge(&totals, index as u32);
        (self.members[index].pools.iter_mut()).for_each(|pool| pool.move_paths(&positions));
    }

    pub fn spread(&self, figure: &Figure) -> Option<Spread> {
        self.spreads.get(figure).map(|sums| self.spread_from(sums))
    }

    /// The spread of a figure that each of these runs has, if the job has several.
    pub fn spread_of(&self, figures: impl Iterator<Item = (usize, u64)>) -> Option<Spread> {
        let mut sums = None;
        for (run, value) in figures.filter(|_| self.members.len() > 1) {
            sums.get_or_insert(SpreadSums::before(run, value))
                .add(run, value);
        }
        sums.map(|sums| self.spread_from(&sums))
    }

    fn spread_from(&self, sums: &SpreadSums) -> Spread {
        let &SpreadSums {
            runs,
            min,
            sum,
            max,
            worst,
        } = sums;
        let worst_rank = self.members[worst].run.number("rank");
        Spread {
            runs,
            min,
            mean: sum as f64 / runs as f64,
            max,
            worst_run: worst,
            worst_rank,
        }
    }

    /// How long after the first process of its own job `run` started.
    pub fn offset_ns(&self, run: &Run) -> u64 {
        let start = |run: &Run| run.number("start_unix_ns");
        let runs = self.members.iter().map(|member| &member.run);
        let same_job = runs.filter(|it| it.text("job") == run.text("job"));
        let starts = start(run).zip(same_job.filter_map(start).min());
        starts.map_or(0, |(own, first)| own.saturating_sub(first))
    }

    /// A run's index, if there is another to tell it from.
    pub fn run_index(&self, index: usize) -> Option<usize> {
        (self.members.len() > 1).then_some(index)
    }
}

fn add_to_spreads(spreads: &mut HashMap<Figure, SpreadSums>, totals: &Totals, run: usize) {
    let mut add = |figure, value: u64| {
        let first = SpreadSums::before(run, value);
        spreads.entry(figure).or_insert(first).add(run, value);
    };
    let scopes = totals
        .scopes()
        .map(|(site, totals)| (Figure::ScopeTime(site), totals));
    let spans = totals
        .spans()
        .map(|(site, totals)| (Figure::SpanTime(site), totals));
    for (figure, site) in scopes
        .chain(spans)
        .filter(|(_, site)| !site.durations.is_empty())
    {
        add(figure, site.durations.total_ns);
    }
    for gauge in totals.gauges.iter() {
        if let Some(peak) = gauge.peak(Formula::Observed) {
            add(Figure::Observed(gauge.resource, gauge.ring), peak.value);
        }
    }
    for (name, op, value) in totals.counters.iter() {
        add(Figure::Counter(name.to_owned(), op), value);
    }
}
