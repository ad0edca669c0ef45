//! Each thread's scopes, tasks and gaps, in rows.

use std::collections::BTreeMap;
use std::io;

use super::Window;
use super::activity::Activity;
use super::spans::Unpacked;
use super::tags::Tags;
use crate::timeline::merge::merge_row;
use crate::timeline::{Ending, LaneSet, Plot, Role, Row, Slice, Track};
use scopestats_analysis::{
    BeginValues, Closing, Event, LAST_LISTED_TID, Pairing, Reusable, Scope, grown,
};
use scopestats_model::{Record, SiteId};

#[derive(Clone, Default)]
pub struct ScopeState {
    pub values: BeginValues,
    pub tag: String,
    /// The number of its begin among the run's records, if the run has an index.
    pub begin: u64,
}

impl Reusable for ScopeState {
    fn clear(&mut self) {
        self.values.clear();
        self.tag.clear();
    }

    fn shrink(&mut self) {
        self.values.shrink();
        self.tag.shrink_to_fit();
    }
}

#[derive(Clone, Default)]
struct ThreadRows {
    name: Option<String>,
    by_depth: BTreeMap<u32, Vec<Slice>>,
    tasks: Vec<Slice>,
    gaps: Vec<Slice>,
    /// A gap lasts until the thread's next record.
    open_gap: Option<Slice>,
    /// It has a track even without slices, for arrows to point at.
    is_kept: bool,
}

impl ThreadRows {
    fn rows(&mut self) -> impl Iterator<Item = (Role, &mut Vec<Slice>)> {
        let scopes = self.by_depth.values_mut().map(|it| (Role::Scopes, it));
        scopes.chain([(Role::Tasks, &mut self.tasks), (Role::Gaps, &mut self.gaps)])
    }

    fn sort(&mut self) {
        (self.rows()).for_each(|(_, row)| row.sort_by_key(|it| it.start));
    }

    fn track(mut self, name: String, tid: Option<u64>) -> Option<Track> {
        self.sort();
        let row = |(role, slices)| Row {
            role,
            slices: std::mem::take(slices),
        };
        let set = LaneSet {
            rows: (self.rows().map(row).filter(|it| !it.slices.is_empty())).collect(),
            tid,
            ..LaneSet::default()
        };
        (self.is_kept || !set.rows.is_empty()).then(|| Track::new(name, Plot::Lanes(set)))
    }
}

#[derive(Clone)]
struct FinishedSlices {
    window: Window,
    /// The threads that have a track of their own, by id.
    listed: Vec<ThreadRows>,
    /// The scopes of all later threads, which are packed like spans.
    others: Unpacked,
    /// The tasks and gaps of all later threads.
    shared: ThreadRows,
    tags: Tags,
    size: usize,
    activity: Activity,
}

impl FinishedSlices {
    fn listed(&mut self, tid: u64) -> Option<&mut ThreadRows> {
        (tid <= LAST_LISTED_TID).then(|| grown(&mut self.listed, tid as usize))
    }

    fn put(
        &mut self,
        tid: u64,
        slice: Slice,
        row: impl FnOnce(&mut ThreadRows) -> &mut Vec<Slice>,
    ) {
        if self.window.meets(slice.start, slice.end) {
            match self.listed(tid) {
                Some(thread) => row(thread).push(slice),
                None => row(&mut self.shared).push(slice),
            }
            self.size += 1;
        }
    }

    fn add_scope(
        &mut self,
        tid: u64,
        scope: &Scope<ScopeState>,
        (end, ending): (u64, Ending),
        is_outermost: bool,
    ) -> io::Result<()> {
        let mut slice = Slice::new(scope.ts, end, scope.site);
        slice.ending = ending;
        if !scope.state.tag.is_empty() && self.window.meets(slice.start, slice.end) {
            self.tags.put(&mut slice, scope.state.tag.clone());
        }
        if tid <= LAST_LISTED_TID {
            self.put(tid, slice, |it| it.by_depth.entry(scope.depth).or_default());
        } else if self.window.meets(slice.start, slice.end) {
            self.others.push(slice, 0);
            self.size += 1;
        }
        self.activity.add(&slice, is_outermost)
    }

    fn close_gap(&mut self, tid: u64, now: u64) -> Option<Slice> {
        let gap = self.listed(tid)?.open_gap.take()?;
        let mut closed = Slice::new(gap.start, now, gap.site);
        closed.count = gap.count;
        self.put(tid, closed, |it| &mut it.gaps);
        Some(closed)
    }
}

#[derive(Clone)]
pub struct ThreadTracks {
    pairing: Pairing<ScopeState>,
    finished: FinishedSlices,
}

impl ThreadTracks {
    pub fn new(window: Window, activity: Activity) -> Self {
        Self {
            pairing: Pairing::default(),
            finished: FinishedSlices {
                activity,
                window,
                listed: Vec::new(),
                others: Unpacked::default(),
                shared: ThreadRows::default(),
                tags: Tags::default(),
                size: 0,
            },
        }
    }

    pub fn name(&mut self, tid: u64, name: &str) {
        if let Some(thread) = self.finished.listed(tid) {
            thread.name = Some(name.to_owned());
        }
    }

    pub fn keep(&mut self, tid: u64) {
        if let Some(thread) = self.finished.listed(tid) {
            thread.is_kept = true;
        }
    }

    pub fn open_gap(&mut self, dropped: &Record) {
        let instant = |count| Slice {
            count,
            ..Slice::new(dropped.ts, dropped.ts, dropped.site)
        };
        match self.finished.listed(dropped.tid) {
            Some(thread) => {
                let gap = thread.open_gap.get_or_insert(instant(0));
                gap.count = gap.count.saturating_add(dropped.number);
            }
            None => (self.finished).put(dropped.tid, instant(dropped.number), |it| &mut it.gaps),
        }
    }

    /// Each record of a thread that has a time ends its gap. Returns that gap.
    #[inline]
    pub fn close_gap(&mut self, record: &Record) -> Option<Slice> {
        self.finished.close_gap(record.tid, record.ts)
    }

    /// For a gap that an earlier reading has closed.
    pub fn add_gap(&mut self, tid: u64, gap: Slice) {
        self.finished.put(tid, gap, |it| &mut it.gaps);
    }

    /// The same threads with their names and their open gaps, and nothing else.
    pub fn emptied(&self, window: Window) -> Self {
        let mut emptied = Self::new(window.clone(), Activity::new(window));
        emptied.finished.listed =
            Vec::from_iter(self.finished.listed.iter().map(|it| ThreadRows {
                name: it.name.clone(),
                open_gap: it.open_gap,
                ..ThreadRows::default()
            }));
        emptied
    }

    pub fn open_scopes(&self) -> impl Iterator<Item = (u64, &Scope<ScopeState>)> {
        (self.pairing.open_scopes()).map(|(tid, scope, _)| (tid, scope))
    }

    /// Takes a begin, an end or a task, and passes its events on to `listener`.
    pub fn record(
        &mut self,
        record: &Record,
        mut listener: impl FnMut(Event<'_, ScopeState>),
    ) -> io::Result<()> {
        let &Record { tid, ts, site, .. } = record;
        let finished = &mut self.finished;
        self.pairing.thread(tid).stack.pair(record, |event, outer| {
            match event {
                Event::Closed(scope, closing) => {
                    let ending = match closing {
                        Closing::Paired if record.unwound => Ending::Unwound,
                        Closing::Paired => Ending::Whole,
                        Closing::BeginLost => Ending::BeginLost,
                        Closing::EndLost => Ending::EndLost,
                    };
                    // A scope whose begin is lost may overlap others that were outermost.
                    let is_outermost = outer.is_empty() && closing != Closing::BeginLost;
                    finished.add_scope(tid, scope, (ts, ending), is_outermost)?;
                }
                Event::Task => {
                    let mut task = Slice::new(ts, ts, site);
                    task.id = record.number;
                    finished.put(tid, task, |it| &mut it.tasks);
                }
                Event::Opened(_) | Event::Gap => {}
            }
            listener(event);
            Ok(())
        })
    }

    pub fn tag(&mut self, record: &Record, text: &str) {
        if let Some(scope) = self.pairing.thread(record.tid).stack.tagged(record) {
            text.clone_into(&mut scope.state.tag);
        }
    }

    /// A pool record's path of sites, outermost first.
    pub fn holder_path(&mut self, record: &Record) -> impl Iterator<Item = SiteId> {
        (self.pairing.thread(record.tid).stack).holder_path(record.site)
    }

    pub fn size(&self) -> usize {
        self.finished.size
    }

    /// Returns how many slices are left.
    pub fn merge(&mut self, width: u64) -> usize {
        let finished = &mut self.finished;
        finished.size = finished.others.merge(width);
        finished.shared.sort();
        let threads = finished.listed.iter_mut().chain([&mut finished.shared]);
        for (_, row) in threads.flat_map(ThreadRows::rows) {
            merge_row(row, width);
            finished.size += row.len();
        }
        let rows = finished.listed.iter_mut().flat_map(ThreadRows::rows);
        let slices = rows
            .flat_map(|(_, row)| row)
            .chain(finished.others.slices());
        finished.tags = finished.tags.take(slices);
        finished.size
    }

    /// What is still open lasts until `end`. `width` is that of the latest merge, or 0.
    pub fn finish(self, end: u64, width: u64) -> io::Result<(Vec<Track>, Activity)> {
        let mut finished = self.finished;
        for (tid, scope, outer) in self.pairing.open_scopes() {
            finished.add_scope(tid, scope, (end, Ending::Open), outer.is_empty())?;
        }
        (0..finished.listed.len() as u64).for_each(|tid| _ = finished.close_gap(tid, end));

        let mut tracks = Vec::new();
        for (tid, thread) in (0..).zip(finished.listed) {
            let name = match (tid, &thread.name) {
                (0, _) => "Scopes".to_owned(),
                (_, Some(name)) => format!("{name} ({tid})"),
                (_, None) => format!("Thread {tid}"),
            };
            tracks.extend(thread.track(name, Some(tid)));
        }
        let name = format!("Threads after {LAST_LISTED_TID}");
        tracks.extend(finished.others.pack(&name, width));
        tracks.extend(finished.shared.track(name + ": tasks and gaps", None));
        tracks.iter_mut().for_each(|it| finished.tags.attach(it));
        Ok((tracks, finished.activity))
    }
}
