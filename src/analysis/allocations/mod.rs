//! What a trace shows of each ring's allocations, and how far that can be trusted.
//!
//! [`Allocations`] reads a [`Track`] for each resource and ring. A [`Demand`] is a track under some
//! rules: how large each allocation is, and what must stay while it is made.

mod demand;
mod doubt;
mod lifetimes;
mod track;

use std::io;

use indexmap::IndexMap;

pub use demand::{Behaviour, Demand};
pub use doubt::Doubt;
pub use lifetimes::Lifetimes;
pub use track::{Step, Track};

use self::lifetimes::TaskSpans;
use super::{Accumulator, Job, RunStatus, State, Status};
use crate::trace::read::{Entry, Sink};
use crate::trace::{Catalog, Kind, NO_DEPTH, Phase, ResourceId, Run, Sample};

/// About 2 GiB, with all that is derived from them.
const MAX_STEPS: usize = 16 << 20;

type Map<K, V> = IndexMap<K, V, foldhash::fast::FixedState>;

/// One run's tracks.
pub struct Recording {
    pub run: Run,
    pub duration_ns: Option<u64>,
    /// If not, it may have used rings that it has no track of.
    pub is_whole: bool,
    /// By resource, then by ring.
    pub tracks: Vec<Track>,
    /// Each level's peak.
    pub levels: Vec<(ResourceId, u64)>,
    spans: TaskSpans,
}

#[derive(Default)]
struct Thread {
    open_scopes: u32,
    /// It has lost records, so its later ones are not followed.
    has_gap: bool,
    tracks: Map<(ResourceId, u32), Track>,
}

struct Health(Accumulator);

impl Default for Health {
    fn default() -> Self {
        Self(Accumulator::for_health_alone())
    }
}

/// The run that is being read.
#[derive(Default)]
struct Reading {
    health: Health,
    threads: Map<u64, Thread>,
    levels: Map<ResourceId, u64>,
    spans: TaskSpans,
    is_every_task_recorded: bool,
    /// Spans are kept only where each may stand for a task.
    has_task_spans: bool,
    /// A scope was deeper than the scopes recorded around it.
    has_hidden_scopes: bool,
    /// The dropped records whose place in a thread is known.
    located_drops: u64,
}

#[derive(Default)]
pub struct Allocations {
    resource: Option<String>,
    ring: Option<u32>,
    steps: usize,
    reading: Reading,
    pub recordings: Vec<Recording>,
}

impl Allocations {
    /// `None` takes all.
    pub fn of(resource: Option<String>, ring: Option<u32>) -> Self {
        Self {
            resource,
            ring,
            ..Self::default()
        }
    }

    /// Forgets a run that could not be read to its end.
    pub fn abandon_run(&mut self) {
        self.reading = Reading::default();
    }

    fn follow(&mut self, entry: &Entry<'_>) {
        let (record, reading) = (entry.record, &mut self.reading);
        let thread = reading.threads.entry(record.tid).or_default();
        if record.phase == Phase::Begin {
            let is_deeper = record.depth != NO_DEPTH && record.depth > thread.open_scopes;
            reading.has_hidden_scopes |= is_deeper && !thread.has_gap;
            thread.open_scopes += 1;
        }
        for slot in entry.sample.slots {
            let name = &entry.catalog.resource(slot.resource).name;
            if self.resource.as_ref().is_some_and(|chosen| chosen != name) {
                continue;
            }
            let key = (slot.resource, record.ring);
            match (slot.kind, slot.read(entry.sample.values)) {
                (Kind::Level, Some((_, level))) if self.ring.is_none() => {
                    let peak = reading.levels.entry(slot.resource).or_default();
                    *peak = level.max(*peak);
                }
                (Kind::Ring, Some(sample)) if self.ring.is_none_or(|it| it == record.ring) => {
                    let new = || Track::new(slot, record.ring, sample.0);
                    let track = thread.tracks.entry(key).or_insert_with(new);
                    track.observe(sample);
                    if !thread.has_gap {
                        let is_exact = reading.is_every_task_recorded;
                        let before = track.steps.len();
                        track.follow(record, thread.open_scopes, sample, is_exact);
                        self.steps += track.steps.len() - before;
                    }
                }
                (Kind::Ring, None) if record.phase == Phase::End && !thread.has_gap => {
                    if let Some(track) = thread.tracks.get_mut(&key) {
                        track.close_unsampled(thread.open_scopes);
                    }
                }
                _ => {}
            }
        }
        if record.phase == Phase::End {
            thread.open_scopes = thread.open_scopes.saturating_sub(1);
        }
    }
}

impl Reading {
    /// What holds for all of the run's tracks.
    fn doubt(&self, run: &Run, status: &RunStatus) -> Option<Doubt> {
        let is_set = |key, value: &str| run.setting(key).is_some_and(|it| it == value);
        let has_filter = run.setting("filter").is_some_and(|it| it.is_string());
        let has_holes = status.skipped_lines > 0 || status.missing > 0 || status.has_unknown_counts;
        let has_stopped = matches!(status.state, State::Complete | State::Unmarked);
        if run.meta.is_none() {
            Some(Doubt::Excerpt)
        } else if has_filter || is_set("level", "basic") {
            Some(Doubt::Filtered)
        } else if has_holes || status.dropped > self.located_drops {
            Some(Doubt::LostAnywhere)
        } else if self.has_hidden_scopes {
            Some(Doubt::Filtered)
        } else if status.dropped > 0 || status.error.is_some() {
            Some(Doubt::Lost)
        } else {
            (!has_stopped || status.fatal == Some(true)).then_some(Doubt::Unfinished)
        }
    }
}

impl Sink for Allocations {
    fn start_run(&mut self, run: &Run) -> io::Result<()> {
        let period = run.setting("task").and_then(|it| it.as_f64());
        self.reading.is_every_task_recorded = period.is_none_or(|it| it <= 1.0);
        self.reading.has_task_spans = period.is_none_or(|it| it == 1.0);
        Ok(())
    }

    fn record(&mut self, entry: &Entry<'_>) -> io::Result<()> {
        let record = entry.record;
        self.reading.health.0.add(record, Sample::default());
        if self.reading.has_task_spans {
            self.reading.spans.follow(record);
        }
        match record.phase {
            Phase::Begin | Phase::Task | Phase::End => self.follow(entry),
            Phase::Dropped if record.tid != 0 => {
                let reading = &mut self.reading;
                reading.threads.entry(record.tid).or_default().has_gap = true;
                reading.located_drops = reading.located_drops.saturating_add(record.number);
            }
            _ => {}
        }
        if self.steps > MAX_STEPS {
            return Err(io::Error::other(format!(
                "the input has more than the limit of {MAX_STEPS} allocations; \
                 choose fewer with --resource and --ring"
            )));
        }
        Ok(())
    }

    fn finish_run(&mut self, run: Run, catalog: &Catalog) -> io::Result<()> {
        let mut reading = std::mem::take(&mut self.reading);
        let mut job = Job::default();
        job.add(run.clone(), std::mem::take(&mut reading.health).0.finish());
        let status = &Status::of(&job, catalog).runs[0];
        let doubt = reading.doubt(&run, status);

        let mut by_ring = Map::<_, Vec<Track>>::default();
        for (key, track) in reading.threads.into_values().flat_map(|it| it.tracks) {
            by_ring.entry(key).or_default().push(track);
        }
        by_ring.sort_keys();
        reading.levels.sort_keys();
        let tracks = by_ring.into_values().map(|threads| {
            let mut track = Track::of_threads(threads);
            track.doubts.splice(..0, doubt);
            track
        });
        self.recordings.push(Recording {
            duration_ns: status.duration_ns,
            is_whole: doubt.is_none(),
            tracks: tracks.collect(),
            levels: reading.levels.into_iter().collect(),
            spans: reading.spans,
            run,
        });
        Ok(())
    }
}
