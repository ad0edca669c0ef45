//! Each thread's scopes, tasks and gaps, in rows.

use std::collections::BTreeMap;
use std::io;

use super::Window;
use super::activity::Activity;
use super::spans::Loose;
use crate::timeline::merge::merge_row;
use crate::timeline::{Ending, LaneSet, Plot, Role, Row, Slice, Track};
use scopestats_analysis::{Frame, LAST_LISTED_TID, Place, Threads, grown};
use scopestats_model::{NO_DEPTH, Phase, Record, present};

#[derive(Default)]
struct Listed {
    name: Option<String>,
    by_depth: BTreeMap<u32, Vec<Slice>>,
    tasks: Vec<Slice>,
    gaps: Vec<Slice>,
    /// It lasts until the thread's next record.
    open_gap: Option<Slice>,
}

impl Listed {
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
        (!set.rows.is_empty()).then(|| Track::new(name, Plot::Lanes(set)))
    }
}

/// Where finished slices go.
struct Shelves {
    window: Window,
    /// The threads that have a track of their own, by id.
    listed: Vec<Listed>,
    /// The scopes of all later threads, which are packed like spans.
    others: Loose,
    /// Their tasks and gaps.
    shared: Listed,
    size: usize,
    activity: Activity,
}

impl Shelves {
    fn listed(&mut self, tid: u64) -> Option<&mut Listed> {
        (tid <= LAST_LISTED_TID).then(|| grown(&mut self.listed, tid as usize))
    }

    fn put(&mut self, tid: u64, slice: Slice, row: impl FnOnce(&mut Listed) -> &mut Vec<Slice>) {
        if self.window.meets(slice.start, slice.end) {
            match self.listed(tid) {
                Some(thread) => row(thread).push(slice),
                None => row(&mut self.shared).push(slice),
            }
            self.size += 1;
        }
    }

    fn scope(&mut self, tid: u64, depth: u32, slice: Slice, is_outermost: bool) -> io::Result<()> {
        if tid <= LAST_LISTED_TID {
            self.put(tid, slice, |it| it.by_depth.entry(depth).or_default());
        } else if self.window.meets(slice.start, slice.end) {
            self.others.push(slice, 0);
            self.size += 1;
        }
        self.activity.add(&slice, is_outermost)
    }

    fn close_gap(&mut self, tid: u64, now: u64) {
        if let Some(gap) = self.listed(tid).and_then(|it| it.open_gap.take()) {
            let mut closed = Slice::new(gap.start, now, gap.site);
            closed.count = gap.count;
            self.put(tid, closed, |it| &mut it.gaps);
        }
    }
}

/// What a record did to its thread's stack.
pub enum Step<'a> {
    Opens(&'a mut Frame),
    Closes(&'a Frame),
    Neither,
}

pub struct ThreadLanes {
    stacks: Threads,
    shelves: Shelves,
}

fn scope(start: u64, end: u64, site: u32, ending: Ending) -> Slice {
    Slice {
        ending,
        ..Slice::new(start, end, site)
    }
}

impl ThreadLanes {
    pub fn new(window: Window) -> Self {
        Self {
            stacks: Threads::default(),
            shelves: Shelves {
                activity: Activity::new(window.clone()),
                window,
                listed: Vec::new(),
                others: Loose::default(),
                shared: Listed::default(),
                size: 0,
            },
        }
    }

    pub fn name(&mut self, tid: u64, name: &str) {
        if let Some(thread) = self.shelves.listed(tid) {
            thread.name = Some(name.to_owned());
        }
    }

    pub fn open_gap(&mut self, dropped: &Record) {
        let instant = |count| Slice {
            count,
            ..Slice::new(dropped.ts, dropped.ts, dropped.site)
        };
        match self.shelves.listed(dropped.tid) {
            Some(thread) => {
                let gap = thread.open_gap.get_or_insert(instant(0));
                gap.count = gap.count.saturating_add(dropped.number);
            }
            None => (self.shelves).put(dropped.tid, instant(dropped.number), |it| &mut it.gaps),
        }
    }

    pub fn close_gap(&mut self, record: &Record) {
        self.shelves.close_gap(record.tid, record.ts);
    }

    /// Takes a begin, an end or a task.
    pub fn step(&mut self, record: &Record) -> io::Result<Step<'_>> {
        let &Record { tid, ts, site, .. } = record;
        let shelves = &mut self.shelves;
        shelves.close_gap(tid, ts);
        if record.phase == Phase::Task {
            let mut task = Slice::new(ts, ts, site);
            task.id = record.number;
            shelves.put(tid, task, |it| &mut it.tasks);
            return Ok(Step::Neither);
        }

        let stack = &mut self.stacks.get(tid).stack;
        let is_end = record.phase == Phase::End;
        let lost_from = record.depth.saturating_add(is_end.into());
        while let Some(lost) = stack.abandon_innermost(lost_from) {
            let (depth, slice) = (lost.depth, scope(lost.ts, ts, lost.site, Ending::EndLost));
            shelves.scope(tid, depth, slice, stack.open() == 0)?;
        }
        if !is_end {
            return Ok(Step::Opens(stack.push(record, Place::default())));
        }

        let open = stack.open();
        let Some(frame) = stack.pop(record, |_| 0) else {
            let start = ts.saturating_sub(present(record.dur).unwrap_or(0));
            let depth = Some(record.depth).filter(|&it| it != NO_DEPTH);
            let slice = scope(start, ts, site, Ending::BeginLost);
            shelves.scope(tid, depth.unwrap_or(open as u32), slice, false)?;
            return Ok(Step::Neither);
        };
        let ending = match record.unwound {
            true => Ending::Unwound,
            false => Ending::Whole,
        };
        shelves.scope(
            tid,
            frame.depth,
            scope(frame.ts, ts, site, ending),
            open == 1,
        )?;
        Ok(Step::Closes(frame))
    }

    pub fn has_open_scopes(&self) -> bool {
        self.stacks.open_scopes().into_iter().next().is_some()
    }

    pub fn size(&self) -> usize {
        self.shelves.size
    }

    /// Returns how many slices are left.
    pub fn merge(&mut self, width: u64) -> usize {
        let shelves = &mut self.shelves;
        shelves.size = shelves.others.merge(width);
        shelves.shared.sort();
        let threads = shelves.listed.iter_mut().chain([&mut shelves.shared]);
        for (_, row) in threads.flat_map(Listed::rows) {
            merge_row(row, width);
            shelves.size += row.len();
        }
        shelves.size
    }

    /// What is still open lasts until `end`. `width` is that of the latest merge, or 0.
    pub fn finish(self, end: u64, width: u64) -> io::Result<(Vec<Track>, Activity)> {
        let mut shelves = self.shelves;
        let mut previous_tid = None;
        for open in self.stacks.open_scopes() {
            let is_outermost = previous_tid.replace(open.tid) != Some(open.tid);
            let slice = scope(open.ts, end, open.site, Ending::Open);
            shelves.scope(open.tid, open.depth, slice, is_outermost)?;
        }
        (0..shelves.listed.len() as u64).for_each(|tid| shelves.close_gap(tid, end));

        let mut tracks = Vec::new();
        for (tid, thread) in (0..).zip(shelves.listed) {
            let name = match (tid, &thread.name) {
                (0, _) => "Scopes".to_owned(),
                (_, Some(name)) => format!("{name} ({tid})"),
                (_, None) => format!("Thread {tid}"),
            };
            tracks.extend(thread.track(name, Some(tid)));
        }
        let name = format!("Threads after {LAST_LISTED_TID}");
        tracks.extend(shelves.others.pack(&name, width));
        tracks.extend(shelves.shared.track(name + ": tasks and gaps", None));
        Ok((tracks, shelves.activity))
    }
}
