//! Keeps up with what the RUN arguments mean: no run yet, a live one, a finished one, a new one.

use std::ops::RangeInclusive;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::Serialize;

use super::finished::Finished;
use super::following::Following;
use super::scan::{Scan, Stamp, identity};
use scopestats_load::Drawing;
use scopestats_model::error::Failure;
use scopestats_model::{Catalog, Writer};
use scopestats_views::report::{self, Served};
use scopestats_views::timeline::Stretch;

/// How often the folders are listed, and the processes' locks are tested.
const LOOKING_INTERVAL: Duration = Duration::from_millis(250);
const HAS_RANGE: &str = "--from and --to choose a part of a finished run, and this one is still running; leave them out to follow it";

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Status {
    /// Of the report that would be sent now.
    #[serde(flatten)]
    served: Served,
    /// How many processes there are, how many of them live, and the traces of those that died.
    processes: usize,
    alive: usize,
    dead: Vec<String>,
    /// More has been written than has been read.
    is_behind: bool,
    /// The finished files are being read in full.
    is_reading: bool,
    /// The rest is as it was when the run still had files.
    is_removed: bool,
    problems: Vec<String>,
}

#[derive(Default)]
enum Source {
    #[default]
    Nothing,
    /// With the page's data, while that is up to date.
    Live(Following, Option<Vec<u8>>),
    Finished(Box<Finished>),
}

#[derive(Default)]
struct State {
    source: Source,
    served: Served,
    /// It lasts as long as the run, so that a paused page still knows its sites.
    catalog: Catalog,
    /// The traces at the latest look, and those that `source` was made for.
    seen: Vec<Stamp>,
    adopted: Vec<Stamp>,
    left_out: Vec<String>,
    looked: Option<Instant>,
    /// How many looks in a row have found no trace.
    empty_looks: u32,
    is_reading: bool,
    failure: Option<String>,
}

pub struct Watch {
    drawing: Drawing,
    can_look: bool,
    /// One request works at a time, which bounds the memory that they take.
    state: Mutex<State>,
    status: Mutex<Status>,
}

impl Watch {
    /// A finished run is read at once, so that a fault in it ends the command.
    pub fn start(drawing: Drawing) -> Result<Arc<Self>, Failure> {
        let (can_look, mut state) = (Scan::is_possible(&drawing.runs), State::default());
        if can_look {
            state.seen = Scan::of(&drawing.runs).stamps();
        }
        if state.has_living() && drawing.range.is_given {
            return Err(HAS_RANGE.into());
        } else if !can_look || !state.has_living() && !state.seen.is_empty() {
            let (served, mut catalog) = state.successor();
            let finished = Finished::read(&drawing, &mut catalog, &served)?;
            state.show(Source::Finished(Box::new(finished)), served, catalog);
            state.adopted = state.seen.clone();
        }
        Ok(Arc::new(Self {
            status: Mutex::new(state.status()),
            state: Mutex::new(state),
            drawing,
            can_look,
        }))
    }

    /// Takes in what is new, unless another request is at work.
    pub fn poll(self: &Arc<Self>) -> Status {
        if let Some(mut state) = self.state.try_lock_for(LOOKING_INTERVAL) {
            self.update(&mut state);
        }
        self.status.lock().clone()
    }

    fn update(self: &Arc<Self>, state: &mut State) {
        if self.can_look
            && state
                .looked
                .is_none_or(|it| it.elapsed() >= LOOKING_INTERVAL)
        {
            self.look(state);
            state.looked = Some(Instant::now());
        }
        if let Source::Live(following, _) = &mut state.source {
            match following.update(&mut state.catalog) {
                Ok(has_changed) => state.note_change(has_changed),
                Err(failure) => state.failure = Some(failure.to_string()),
            }
        }
        *self.status.lock() = state.status();
    }

    fn look(self: &Arc<Self>, state: &mut State) {
        let scan = Scan::of(&self.drawing.runs);
        // What was shown stays while the folder is empty, as it is when a new run starts.
        if scan.traces.is_empty() {
            state.empty_looks = state.empty_looks.saturating_add(1);
            return;
        }
        state.empty_looks = 0;
        state.left_out.clone_from(&scan.left_out);
        let before = std::mem::replace(&mut state.seen, scan.stamps());
        // A file that is being copied is read once it has stopped changing.
        let is_settled = before == state.seen;
        if state.has_living() && self.drawing.range.is_given {
            state.failure = Some(HAS_RANGE.to_owned());
        } else if state.has_living() {
            state.follow(scan);
        } else if is_settled && state.adopted != state.seen && !state.is_reading {
            (state.adopted, state.is_reading) = (state.seen.clone(), true);
            let (watch, (served, catalog)) = (self.clone(), state.successor());
            let stamps = state.seen.clone();
            thread::spawn(move || watch.read_in_full(stamps, served, catalog));
        }
    }

    /// Meanwhile the page keeps what it has, and can still zoom in on that.
    fn read_in_full(&self, stamps: Vec<Stamp>, served: Served, mut catalog: Catalog) {
        let finished =
            Finished::read(&self.drawing, &mut catalog, &served).map_err(|it| it.to_string());
        let mut state = self.state.lock();
        state.is_reading = false;
        match finished {
            _ if state.adopted != stamps => {}
            Ok(finished) => state.show(Source::Finished(Box::new(finished)), served, catalog),
            Err(why) if matches!(state.source, Source::Nothing) => state.failure = Some(why),
            Err(why) => state.failure = Some(format!("{why}. The page keeps what was read before")),
        }
        *self.status.lock() = state.status();
    }

    pub fn html(self: &Arc<Self>) -> Result<Vec<u8>, Failure> {
        let mut state = self.state.lock();
        self.update(&mut state);
        Ok(match state.packed(&self.drawing)? {
            Some(packed) => report::served_html(packed),
            None => report::waiting_html(&self.drawing.words)?,
        })
    }

    pub fn report(&self) -> Result<Vec<u8>, Failure> {
        Ok((self.state.lock().packed(&self.drawing)?)
            .ok_or("there is no run yet")?
            .to_vec())
    }

    /// `known_sites` is how many the page has. It may have moved on while this waited for its turn.
    pub fn stretch(
        &self,
        run: &str,
        times: RangeInclusive<u64>,
        known_sites: usize,
        is_given_up: impl Fn() -> bool,
    ) -> Result<Vec<u8>, Failure> {
        let state = &mut *self.state.lock();
        if is_given_up() {
            return Ok(Vec::new());
        }
        let snapshot;
        let (job, runs) = match &state.source {
            Source::Finished(finished) if run == state.served.run => {
                (&finished.job, finished.indexed())
            }
            Source::Live(following, _) if run == state.served.run => {
                snapshot = following.job();
                (&snapshot, following.indexed(&snapshot))
            }
            _ => return Err("another run has replaced this one".into()),
        };
        Ok(match Stretch::around(times, &runs) {
            Ok(stretch) => {
                let timeline = stretch.timeline(job, &mut state.catalog, self.drawing.targets)?;
                report::stretch(&timeline, &stretch.times, &state.catalog, known_sites)?
            }
            Err(why) => report::no_stretch(&why)?,
        })
    }
}

impl State {
    fn has_living(&self) -> bool {
        self.seen.iter().any(|it| it.writer == Writer::Alive)
    }

    /// The name and the catalog for a new reading of what was seen.
    fn successor(&self) -> (Served, Catalog) {
        let run = identity(&self.seen);
        let catalog = (run == self.served.run).then(|| self.catalog.clone());
        let version = self.served.version + 1;
        (
            Served {
                run,
                version,
                is_growing: false,
            },
            catalog.unwrap_or_default(),
        )
    }

    fn show(&mut self, source: Source, served: Served, catalog: Catalog) {
        (self.source, self.served, self.catalog, self.failure) = (source, served, catalog, None);
    }

    fn follow(&mut self, scan: Scan) {
        if !matches!(self.source, Source::Live(..)) || identity(&self.seen) != self.served.run {
            let (served, catalog) = self.successor();
            let served = Served {
                is_growing: true,
                ..served
            };
            self.show(Source::Live(Following::default(), None), served, catalog);
        }
        self.adopted = self.seen.clone();
        if let Source::Live(following, _) = &mut self.source {
            let has_changed = following.adopt(scan, &mut self.catalog);
            self.note_change(has_changed);
        }
    }

    fn note_change(&mut self, has_changed: bool) {
        if let (true, Source::Live(_, packed)) = (has_changed, &mut self.source) {
            (*packed, self.failure) = (None, None);
            self.served.version += 1;
        }
    }

    fn packed(&mut self, drawing: &Drawing) -> Result<Option<&[u8]>, Failure> {
        Ok(match &mut self.source {
            Source::Finished(finished) => Some(&finished.packed),
            Source::Live(following, packed) if !following.is_empty() => {
                if packed.is_none() {
                    *packed = Some(following.packed(drawing, &self.catalog, &self.served)?);
                }
                packed.as_deref()
            }
            _ => None,
        })
    }

    fn status(&self) -> Status {
        let with = |writer| self.seen.iter().filter(move |it| it.writer == writer);
        let (following, has_report) = match &self.source {
            Source::Live(following, _) => (Some(following), !following.is_empty()),
            source => (None, matches!(source, Source::Finished(_))),
        };
        let problems = following.into_iter().flat_map(Following::problems);
        let problems = problems.chain(self.left_out.first().map(|first| {
            let more = if self.left_out.len() > 1 {
                " and others"
            } else {
                ""
            };
            format!("Only the newest job is shown, and not {first}{more}")
        }));
        Status {
            served: if has_report {
                self.served.clone()
            } else {
                Served::default()
            },
            processes: self.seen.len(),
            alive: with(Writer::Alive).count(),
            dead: with(Writer::Died).map(|it| it.name.clone()).collect(),
            is_behind: following.is_some_and(Following::is_behind),
            is_reading: self.is_reading || !self.has_living() && self.adopted != self.seen,
            is_removed: self.empty_looks > 1,
            problems: self.failure.iter().cloned().chain(problems).collect(),
        }
    }
}
