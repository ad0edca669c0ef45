//! What one run's pools held at each moment, and the requests that failed or waited.
//!
//! A pool is a series of moments, each with what changed since the one before. Thinning leaves out
//! moments and adds up their changes, so every moment that is left is still exact.

use std::cmp::Reverse;
use std::mem;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};

use super::curves::{stretch, thin};
use super::merge::Forecast;
use scopestats_model::{ResourceId, SiteId};

/// So many sites have a band of their own in a pool's stack.
pub const BANDS: usize = 7;
/// A moment, a change or a mark takes about as much room as this many points of a curve.
const WEIGHT: usize = 4;

/// A path of scopes: the index of the path around it, and its innermost site.
pub type Path = (Option<u32>, SiteId);

#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub time: u64,
    pub level: u64,
    /// How many of [`Pool::changes`] lead to it from the moment before.
    pub changes: u32,
}

/// What one path gained or gave back.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    /// An index into [`Pools::paths`].
    pub path: u32,
    pub size: i64,
    pub blocks: i64,
}

impl Change {
    pub(super) fn undone(self) -> Self {
        Self {
            size: self.size.wrapping_neg(),
            blocks: -self.blocks,
            ..self
        }
    }
}

/// In the order of the script's `MARKS`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MarkKind {
    Failed,
    Waited,
    DoubleFree,
    UnknownFree,
    IdInUse,
    /// Calls are missing from the trace, or may be. From here on, more may be held than is known.
    Lost,
}

#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub kind: MarkKind,
    /// An index into [`Pool::moments`]. No two marks share one.
    pub moment: u32,
    pub site: SiteId,
    pub tid: u64,
    pub size: u64,
    pub waited_ns: u64,
    /// How many it stands for. The other fields are those of the first, or of the longest wait.
    pub count: u64,
}

/// Adds up changes by path.
#[derive(Clone, Default)]
pub(super) struct NetChanges(IndexMap<u32, Change, FixedState>);

impl NetChanges {
    pub fn add(&mut self, change: Change) {
        let add = |sum: &mut Change| {
            sum.size = sum.size.wrapping_add(change.size);
            sum.blocks += change.blocks;
        };
        self.0.entry(change.path).and_modify(add).or_insert(change);
    }

    pub fn sums(&self) -> impl Iterator<Item = Change> {
        (self.0.values().copied()).filter(|it| it.size != 0 || it.blocks != 0)
    }
}

/// One instance of a resource.
#[derive(Clone, Default)]
pub struct Pool {
    pub resource: ResourceId,
    pub ring: u32,
    pub capacity: Option<u64>,
    /// How much of that can never be allocated.
    pub reserved: u64,
    /// A ring or a level has only marks here.
    pub has_blocks: bool,
    /// In the order of the calls, and so of time.
    pub moments: Vec<Moment>,
    pub changes: Vec<Change>,
    pub marks: Vec<Mark>,
    /// The sites that held the most, from the foot of the stack. All others share the top band.
    pub bands: Vec<SiteId>,
}

impl Pool {
    pub fn peak(&self) -> u64 {
        self.moments.iter().map(|it| it.level).max().unwrap_or(0)
    }

    pub fn marks_of(&self, kind: MarkKind) -> impl Iterator<Item = &Mark> {
        self.marks.iter().filter(move |it| it.kind == kind)
    }

    pub fn time_of(&self, mark: &Mark) -> u64 {
        self.moments[mark.moment as usize].time
    }

    pub(super) fn push(&mut self, time: u64, changes: impl IntoIterator<Item = Change>) {
        let known = self.changes.len();
        self.changes.extend(changes);
        let new = &self.changes[known..];
        let before = self.moments.last().map_or(0, |it| it.level);
        self.moments.push(Moment {
            time,
            level: (new.iter()).fold(before, |level, it| level.wrapping_add_signed(it.size)),
            changes: new.len() as u32,
        });
    }

    /// Each moment, with the changes that lead to it.
    pub fn steps(&self) -> impl Iterator<Item = (&Moment, &[Change])> {
        self.moments.iter().scan(&self.changes[..], |rest, moment| {
            Some((moment, rest.split_off(..moment.changes as usize)?))
        })
    }

    /// Each moment's time, and what each band holds then.
    pub fn stacks(&self, paths: &Paths) -> impl Iterator<Item = (u64, [u64; BANDS + 1])> {
        let band = |path: &Path| self.bands.iter().position(|&site| site == path.1);
        let bands = Vec::from_iter(paths.iter().map(|it| band(it).unwrap_or(BANDS)));
        let mut stack = [0u64; BANDS + 1];
        self.steps().map(move |(moment, changes)| {
            for change in changes {
                let held = &mut stack[bands[change.path as usize]];
                *held = held.wrapping_add_signed(change.size);
            }
            (moment.time, stack)
        })
    }

    /// The sites that held the most at any one moment.
    pub(super) fn largest_holders(&self, paths: &Paths) -> Vec<SiteId> {
        let mut now_and_most = HashMap::<SiteId, (i64, i64)>::default();
        for change in &self.changes {
            let site = paths[change.path as usize].1;
            let (now, most) = now_and_most.entry(site).or_default();
            *now = now.wrapping_add(change.size);
            *most = *now.max(most);
        }
        let mut sites = Vec::from_iter(now_and_most);
        sites.sort_unstable_by_key(|&(site, (_, most))| (Reverse(most), site));
        sites.into_iter().take(BANDS).map(|it| it.0).collect()
    }

    fn size(&self) -> usize {
        WEIGHT * (self.moments.len() + self.changes.len() + self.marks.len())
    }

    /// Leaves one mark of each kind in each stretch.
    fn merge_marks(&mut self, width: u64) {
        let mut merged: Vec<Mark> = Vec::new();
        let within = |mark: &Mark| stretch(self.time_of(mark), width);
        for marks in (self.marks).chunk_by(|one, other| within(one) == within(other)) {
            let first = merged.len();
            for &mark in marks {
                match merged[first..].iter_mut().find(|it| it.kind == mark.kind) {
                    None => merged.push(mark),
                    Some(known) => {
                        let count = known.count.saturating_add(mark.count);
                        if mark.waited_ns > known.waited_ns {
                            *known = mark;
                        }
                        known.count = count;
                    }
                }
            }
        }
        merged.sort_by_key(|it| it.moment);
        self.marks = merged;
    }

    /// Keeps the highest, the lowest and the last moment of each stretch, and those with a mark.
    fn thin(&mut self, width: u64) {
        self.merge_marks(width);
        let (mut marks, mut net) = (mem::take(&mut self.marks), NetChanges::default());
        let old = Self {
            moments: mem::take(&mut self.moments),
            changes: mem::take(&mut self.changes),
            ..Self::default()
        };
        let numbered = (0u32..).zip(&old.moments);
        let mut extremes = thin(numbered, width, |(_, it)| (it.time, it.level)).peekable();
        let mut marked = marks.iter_mut().peekable();
        for (index, (moment, changes)) in (0..).zip(old.steps()) {
            changes.iter().for_each(|&change| net.add(change));
            let mark = marked.next_if(|it| it.moment == index);
            if extremes.next_if(|it| it.0 == index).is_some() || mark.is_some() {
                if let Some(mark) = mark {
                    mark.moment = self.moments.len() as u32;
                }
                self.push(moment.time, net.sums());
                net.0.clear();
            }
        }
        self.marks = marks;
    }
}

/// A path comes after the one around it.
pub type Paths = IndexSet<Path, FixedState>;

#[derive(Clone, Default)]
pub struct Pools {
    pub paths: Paths,
    pub instances: Vec<Pool>,
}

impl Pools {
    pub(super) fn size(&self) -> usize {
        self.instances.iter().map(Pool::size).sum()
    }

    pub(super) fn forecast(&self, forecast: &mut Forecast) {
        for pool in &self.instances {
            forecast.add(&pool.moments, |it| it.time, 2.0 * WEIGHT as f64);
        }
    }

    pub(super) fn thin(&mut self, width: u64) {
        self.instances.iter_mut().for_each(|pool| pool.thin(width));
    }
}
