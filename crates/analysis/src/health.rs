//! Whether a run went well and its trace is whole, and where it stopped if not.

use std::cmp::Reverse;
use std::time::UNIX_EPOCH;

use indexmap::IndexMap;
use serde::Serialize;

use crate::is_zero;
use crate::job::{Job, JobMember};
use crate::part::Part;
use crate::peaks::Gauge;
use crate::pools::{self, PoolStatus};
use crate::selection::selection_note;
use crate::stop::{self, Evidence, TELLING_FULLNESS};
use crate::totals::UnfinishedScope;
use scopestats_model::{
    Catalog, Damage, Kind, Meta, Requests, Run, Site, SortRows, Writer, present,
};

pub const WAS_OFF: &str = "profiling was off for a part of the run";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// A clean stop.
    Complete,
    /// The trace can't mark a stop, and nothing in it says that there was none.
    Unmarked,
    Running,
    /// The process is gone, and its rings wait for `scopestats recover`.
    Died,
    Recovered,
    CutShort,
}

#[derive(Serialize)]
pub struct OpenScope<'a> {
    #[serde(flatten)]
    pub site: &'a Site,
    pub depth: u32,
    pub ring: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tid: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub thread: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ts: Option<u64>,
    #[serde(skip_serializing_if = "str::is_empty")]
    pub tag: &'a str,
    /// How long it is known to have been open.
    #[serde(skip)]
    pub open_ns: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub run: Option<usize>,
}

impl<'a> OpenScope<'a> {
    fn of(open: &'a UnfinishedScope, member: &'a JobMember, catalog: &'a Catalog) -> Self {
        let thread = member.threads.get(open.tid as usize);
        Self {
            site: catalog.site(open.site),
            depth: open.depth,
            ring: open.ring,
            tid: (open.tid != 0).then_some(open.tid),
            thread: thread.and_then(|it| it.name.as_deref()),
            ts: present(open.ts),
            tag: &open.tag,
            open_ns: None,
            run: None,
        }
    }
}

/// How much of a resource was in use on its latest record.
#[derive(Serialize)]
pub struct LastLevel<'a> {
    pub resource: &'a str,
    pub ring: Option<u32>,
    #[serde(skip)]
    pub unit: Option<&'a str>,
    pub level: u64,
    pub capacity: Option<u64>,
    /// How much of the capacity can never be allocated.
    #[serde(skip_serializing_if = "is_zero")]
    pub reserved: u64,
    /// The records whose head was behind their tail.
    #[serde(skip_serializing_if = "is_zero")]
    pub reversed: u64,
    /// The scope in which the run stopped passes its values.
    #[serde(skip)]
    pub is_own: bool,
    /// It is what that scope began with, so the trace may hide what the scope took.
    #[serde(skip)]
    pub is_as_at_begin: bool,
}

impl LastLevel<'_> {
    pub fn fullness(&self) -> Option<f64> {
        stop::fullness(self.level, self.capacity, self.reserved)
    }
}

/// One thread's open scopes.
pub struct Stack<'s, 'a> {
    /// Outermost first. There is at least one.
    pub scopes: &'s [OpenScope<'a>],
    pub evidence: Option<Evidence>,
}

#[derive(Serialize)]
pub struct RunStatus<'a> {
    #[serde(skip)]
    pub label: String,
    pub source: &'a str,
    pub program: Option<&'a str>,
    pub host: Option<&'a str>,
    pub pid: Option<u64>,
    pub rank: Option<u64>,
    pub healthy: bool,
    /// Healthy, but perhaps for what its pools show.
    #[serde(skip)]
    pub ended_well: bool,
    /// A damaged line of its totals may have told of a failure or a leak.
    #[serde(skip)]
    pub may_lack_pools: bool,
    pub state: State,
    /// `None` without a metadata line, or if that doesn't know.
    pub fatal: Option<bool>,
    pub fatal_reason: Option<&'a str>,
    pub error: Option<&'a str>,
    #[serde(skip)]
    pub requests: Option<&'a Requests>,
    pub records: u64,
    /// As many as are known of.
    #[serde(skip)]
    pub dropped: u64,
    /// `None` if line 1 says that it doesn't know.
    #[serde(rename = "dropped")]
    pub stated_dropped: Option<u64>,
    /// Line 1 can't say whether there was a fatal, or whether records were lost.
    #[serde(skip)]
    pub has_unknown_counts: bool,
    /// Records that line 1 says were written, and the file lacks.
    pub missing: u64,
    /// By reason, the records that only the totals count.
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub left_out: IndexMap<&'a str, u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_from_ns: Option<u64>,
    #[serde(skip)]
    pub selection_note: Option<String>,
    /// Line 1's `_control`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control: Option<&'a serde_json::Value>,
    #[serde(skip)]
    pub control_notes: Vec<&'static str>,
    #[serde(skip)]
    pub exclude_note: Option<String>,
    pub waited_ns: Option<u64>,
    pub duration_ns: Option<u64>,
    pub misuse: IndexMap<&'a str, u64>,
    pub unwound: u64,
    pub unpaired: u64,
    pub unpaired_spans: u64,
    #[serde(skip_serializing_if = "is_zero")]
    pub evicted_spans: u64,
    pub skipped_lines: u64,
    pub skipped: &'a [Damage],
    pub unknown_phase_records: u64,
    pub last_levels: Vec<LastLevel<'a>>,
    /// Where the threads were at summary mode's last save, if a kill lost what came next. Oldest first.
    #[serde(skip)]
    pub last_seen: Vec<OpenScope<'a>>,
    /// Of the whole run, whatever window or reset the figures have.
    #[serde(skip)]
    pub pools: Vec<PoolStatus<'a>>,
    /// Those with open scopes, the most telling first.
    #[serde(skip)]
    threads: Vec<(u64, Option<Evidence>)>,
}

impl<'a> RunStatus<'a> {
    /// Whether it ended before its work was done.
    pub fn has_died(&self) -> bool {
        self.fatal == Some(true)
            || matches!(self.state, State::Died | State::Recovered | State::CutShort)
    }

    /// The fullest first. Another ring's last sample may be old, so it yields to the scope's own.
    pub fn levels_by_concern(&self) -> Vec<&LastLevel<'a>> {
        let mut levels = Vec::from_iter(&self.last_levels);
        levels.sort_rows_by_key(|it| {
            let is_telling = it.is_own && it.fullness() >= Some(TELLING_FULLNESS);
            // The bits of floats that are not negative sort as they do.
            Reverse((is_telling, it.fullness().map(f64::to_bits), it.level))
        });
        levels
    }

    /// The more there is to worry about, the larger.
    fn concern(&self) -> impl Ord + use<> {
        let levels = self.last_levels.iter().map(LastLevel::fullness);
        let mut all = levels.chain(self.pools.iter().map(PoolStatus::fullness));
        (
            self.fatal == Some(true),
            self.has_died(),
            self.pools.iter().any(PoolStatus::has_fault),
            !self.healthy,
            !self.healthy && all.any(|it| it >= Some(TELLING_FULLNESS)),
        )
    }

    fn of(job: &Job, member: &'a JobMember, catalog: &'a Catalog) -> Self {
        let JobMember { run, counts, .. } = member;
        let requests = run.requests.as_deref();
        let dropped = counts.dropped.max(run.number("dropped").unwrap_or(0));
        let written = run.number("total").unwrap_or(0).saturating_sub(dropped);
        // simpler's host counts what reached it, and may have kept less.
        let written = written.max(run.number("host_received_records").unwrap_or(0));
        let has_unknown_counts = run.has_unknown_counts();
        let missing = written.saturating_sub(counts.events);
        let state = match (run.flag("complete"), run.writer) {
            _ if run.truncated || has_unknown_counts => State::CutShort,
            (Some(true), _) if missing == 0 => State::Complete,
            _ if requests.is_some() => State::Unmarked,
            // What was lost may be the metadata, and with it a fatal.
            (None, _) if run.meta.is_none() && run.damage.iter().any(|it| it.line == 1) => {
                State::CutShort
            }
            (None, _) if missing == 0 && member.open.is_empty() => State::Unmarked,
            (Some(false), Writer::Alive) => State::Running,
            (Some(false), Writer::Died) => State::Died,
            (Some(false), _) if run.flag("recovered") == Some(true) => State::Recovered,
            _ => State::CutShort,
        };
        // Without its final counts, simpler may write a `false` that it never read.
        let fatal = run.flag("fatal").filter(|&it| it || !has_unknown_counts);
        let error = run.text("error");
        let stopped = matches!(state, State::Complete | State::Unmarked);
        let misuse = run
            .meta
            .as_ref()
            .and_then(|meta| meta.get("misuse")?.as_object());
        let misuse = misuse.into_iter().flatten();
        let level = |gauge: &Gauge| {
            let (resource, ring) = (catalog.resource(gauge.resource), gauge.ring);
            LastLevel {
                resource: &resource.name,
                ring: (resource.kind == Kind::Ring).then_some(ring),
                unit: resource.unit.as_deref(),
                level: gauge.last,
                capacity: run.capacity(&resource.name, ring),
                reserved: run.reserved(&resource.name),
                reversed: gauge.reversed,
                is_own: false,
                is_as_at_begin: false,
            }
        };
        // A trace's line 1 counts its records, but nothing counts the lines of summary mode.
        let may_lack_pools =
            run.rests_on_totals() && run.skipped_lines > 0 && run.number("scopestats") > Some(1);
        let ended_well =
            stopped && !may_lack_pools && fatal != Some(true) && error.is_none() && dropped == 0;
        let mut status = Self {
            label: run.label(),
            source: &run.source,
            program: run.text("program"),
            host: run.text("host"),
            pid: run.number("pid"),
            rank: run.number("rank"),
            healthy: ended_well,
            ended_well,
            may_lack_pools,
            state,
            fatal,
            fatal_reason: run.text("fatal_reason"),
            error,
            requests,
            records: requests.map_or(counts.events.saturating_add(counts.notices), |it| it.count),
            dropped,
            stated_dropped: (!has_unknown_counts || dropped > 0).then_some(dropped),
            has_unknown_counts,
            missing,
            left_out: run.meta.iter().flat_map(Meta::left_out).collect(),
            kept_from_ns: run.kept_from_ns(),
            selection_note: selection_note(run),
            control: run.meta.as_ref().and_then(|it| it.get("_control")),
            control_notes: control_notes(run, state),
            exclude_note: (run.setting("exclude").and_then(|it| it.as_str()))
                .map(|it| format!("--scope-stats-exclude left out the scopes that match {it:?}")),
            waited_ns: run.number("waited_ns"),
            duration_ns: (requests.and_then(Requests::duration_ns)).or(counts.duration_ns()),
            misuse: misuse
                .filter_map(|(key, count)| Some((&key[..], Meta::whole_number(count)?)))
                .collect(),
            unwound: counts.unwound,
            unpaired: counts.unpaired,
            unpaired_spans: counts.unpaired_spans,
            evicted_spans: counts.evicted_spans,
            skipped_lines: run.skipped_lines,
            skipped: &run.damage,
            unknown_phase_records: run.unknown_phase_records,
            last_levels: member.gauges.iter().map(level).collect(),
            last_seen: Vec::new(),
            pools: Vec::new(),
            threads: Vec::new(),
        };
        // Other modes have the records that say where each thread stopped.
        if run.is_summary_mode() {
            let scopes = member.last_seen.iter();
            status.last_seen = scopes
                .map(|it| OpenScope::of(it, member, catalog))
                .collect();
            status.last_seen.sort_by_key(|it| it.ts);
        }
        status.pools = pools::statuses(job, member, catalog, &status);
        status.healthy &= !(status.pools.iter()).any(|it| it.has_fault() || it.left_held.is_some());
        status.threads = stop::rank_threads(member, &status, catalog);
        if let Some(&(tid, _)) = status.threads.first() {
            stop::mark_own_levels(&mut status.last_levels, member, tid, catalog);
        }
        status
    }
}

#[derive(Serialize)]
pub struct Status<'a> {
    pub healthy: bool,
    pub fatal: Option<bool>,
    pub fatal_reason: Option<&'a str>,
    /// As many as are known of.
    #[serde(skip)]
    pub dropped: u64,
    /// `None` if none is known of, and a run can't say.
    #[serde(rename = "dropped")]
    pub stated_dropped: Option<u64>,
    pub waited_ns: Option<u64>,
    pub records: u64,
    pub skipped_lines: u64,
    pub unknown_phase_records: u64,
    /// By run and thread, outermost first.
    pub open_scopes: Vec<OpenScope<'a>>,
    pub runs: Vec<RunStatus<'a>>,
    /// Health is that of the whole of each run, even if the other figures are those of a part.
    #[serde(skip)]
    pub part: Option<Part>,
}

impl<'a> Status<'a> {
    /// The indices of the runs: those that died first, and then the other unhealthy ones.
    pub fn worst_first(&self) -> Vec<usize> {
        let mut order = Vec::from_iter(0..self.runs.len());
        order.sort_by_cached_key(|&run| Reverse(self.runs[run].concern()));
        order
    }

    /// The open scopes of each of a run's threads, the most telling first.
    pub fn stacks(&self, run: usize) -> Vec<Stack<'_, 'a>> {
        let stack = |&(tid, evidence): &(u64, _)| {
            let key = |it: &OpenScope| (it.run.unwrap_or(0), it.tid.unwrap_or(0));
            let first = (self.open_scopes).partition_point(|it| key(it) < (run, tid));
            let end = (self.open_scopes).partition_point(|it| key(it) <= (run, tid));
            let scopes = &self.open_scopes[first..end];
            Stack { scopes, evidence }
        };
        self.runs[run].threads.iter().map(stack).collect()
    }

    pub fn of(job: &'a Job, catalog: &'a Catalog) -> Self {
        let mut runs: Vec<_> = job
            .members
            .iter()
            .map(|it| RunStatus::of(job, it, catalog))
            .collect();
        tell_apart(&mut runs);
        let sum =
            |count: fn(&RunStatus) -> u64| runs.iter().map(count).fold(0, u64::saturating_add);
        let mut open_scopes = Vec::new();
        for (index, member) in job.members.iter().enumerate() {
            let latest = latest_time(member, runs[index].state);
            open_scopes.extend(member.open.iter().map(|open| OpenScope {
                open_ns: present(open.ts).map(|ts| latest.saturating_sub(ts)),
                run: job.run_index(index),
                ..OpenScope::of(open, member, catalog)
            }));
        }
        let dropped = sum(|run| run.dropped);
        let is_stated = dropped > 0 || runs.iter().all(|run| run.stated_dropped.is_some());
        Self {
            healthy: runs.iter().all(|run| run.healthy),
            fatal: runs.iter().filter_map(|run| run.fatal).max(),
            fatal_reason: runs.iter().find_map(|run| run.fatal_reason),
            dropped,
            stated_dropped: is_stated.then_some(dropped),
            waited_ns: runs
                .iter()
                .filter_map(|run| run.waited_ns)
                .reduce(u64::saturating_add),
            records: sum(|run| run.records),
            skipped_lines: sum(|run| run.skipped_lines),
            unknown_phase_records: sum(|run| run.unknown_phase_records),
            open_scopes,
            runs,
            part: job.part,
        }
    }
}

fn control_notes(run: &Run, state: State) -> Vec<&'static str> {
    let off = match run.is_off() && state == State::Running {
        true => Some("profiling is off until `scopestats control` turns it on"),
        false => run.was_off().then_some(WAS_OFF),
    };
    let filter =
        "the filter was changed during the run, so some scopes count for only a part of it";
    Vec::from_iter(
        off.into_iter()
            .chain(run.has_changed_filter().then_some(filter)),
    )
}

/// The present if the run is alive, since a process that hangs writes nothing. Else its last record's.
fn latest_time(member: &JobMember, state: State) -> u64 {
    let start = (member.run.number("start_unix_ns")).filter(|_| state == State::Running);
    let age = start.and_then(|it| (UNIX_EPOCH.elapsed().ok()?.as_nanos() as u64).checked_sub(it));
    member.counts.last_ts.max(age.unwrap_or(0))
}

/// Numbers the runs that have one label, as those of one file or the same rank of two jobs do.
fn tell_apart(runs: &mut [RunStatus<'_>]) {
    let mut holders: IndexMap<String, Vec<usize>> = IndexMap::new();
    for (index, run) in runs.iter().enumerate() {
        holders.entry(run.label.clone()).or_default().push(index);
    }
    for index in holders.into_values().filter(|it| it.len() > 1).flatten() {
        runs[index].label += &format!(" (run {index})");
    }
}
