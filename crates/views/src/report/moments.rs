//! One list of the times at which anything happened on a run's threads. A record with values is both
//! an edge of a slice and a sample, and the page would otherwise hold its time and its site twice.
//! `viewer/report/moments.js` is the other half.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;

use crate::timeline::{Group, LaneSet, Plot, Role, Row, Slice};
use scopestats_analysis::grown;
use scopestats_model::Phase;

/// A sample is looked for in each row of its thread, so a deeper thread keeps its own times.
const MOST_ROWS: usize = 64;
/// With more slices than this for each sample, the threads' times pack better apart.
const MOST_SLICES_FOR_A_SAMPLE: usize = 4;
/// The kind of a sample that is no slice's edge.
const LONE_SAMPLE: u32 = 0;
const NO_BEGIN: u32 = u32::MAX;

#[derive(Default)]
pub struct Moments {
    /// They never fall.
    pub times: Vec<u64>,
    /// [`LONE_SAMPLE`], or else twice the number of a row, from 1, less one if it is a sample too.
    pub kinds: Vec<u32>,
    /// The samples of the kind [`LONE_SAMPLE`].
    pub lone: Vec<u32>,
    /// For each sample that ends a slice, the one that begins it.
    begins: Vec<u32>,
    has_rows: bool,
}

/// Whether the ends of a row's slices are moments, as their starts are.
pub fn has_ends(row: &Row) -> bool {
    row.role == Role::Scopes && row.slices.is_sorted_by(|one, next| one.end <= next.start)
}

/// The edges of one row that are yet to be listed.
struct Edges<'a> {
    slices: &'a [Slice],
    role: Role,
    has_ends: bool,
    /// While the first slice has begun, the sample that began it or [`NO_BEGIN`].
    begun: Option<u32>,
}

impl Edges<'_> {
    fn time(&self) -> Option<u64> {
        let slice = self.slices.first()?;
        Some(self.begun.map_or(slice.start, |_| slice.end))
    }

    fn phase(&self) -> Option<Phase> {
        match (self.role, self.begun) {
            (Role::Tasks, _) => Some(Phase::Task),
            (Role::Scopes, None) => Some(Phase::Begin),
            (Role::Scopes, Some(_)) => Some(Phase::End),
            _ => None,
        }
    }

    /// Moves past an edge. For an end, returns the sample of the begin.
    fn pass(&mut self, sample: u32) -> u32 {
        let begun = self.begun.take();
        match begun {
            None if self.has_ends => self.begun = Some(sample),
            _ => self.slices = &self.slices[1..],
        }
        begun.unwrap_or(NO_BEGIN)
    }
}

impl Moments {
    pub fn of(group: &Group) -> Self {
        let sets = group.tracks.iter().filter_map(|it| match &it.plot {
            Plot::Lanes(set) if Self::suit(set) => Some(set),
            _ => None,
        });
        let (samples, origins) = (&group.resources.samples, &group.resources.origins);
        let slices: usize = (sets
            .clone()
            .flat_map(|it| &it.rows)
            .map(|it| it.slices.len()))
        .sum();
        let mut moments = Self {
            has_rows: slices <= MOST_SLICES_FOR_A_SAMPLE * samples.len(),
            ..Self::default()
        };
        let (mut rows, mut by_thread) = (Vec::new(), Vec::<Range<usize>>::new());
        for set in sets.filter(|_| moments.has_rows) {
            let own = rows.len()..rows.len() + set.rows.len();
            *grown(&mut by_thread, set.tid.unwrap_or(0) as usize) = own;
            rows.extend(set.rows.iter().map(|row| Edges {
                slices: &row.slices,
                role: row.role,
                has_ends: has_ends(row),
                begun: None,
            }));
        }
        let firsts = rows.iter().enumerate();
        let mut due = (firsts.filter_map(|(at, it)| Some(Reverse((it.time()?, at))))).collect();

        for (index, sample) in (0..).zip(samples) {
            moments.list_edges(&mut rows, &mut due, sample.time);
            let origin = origins[sample.origin as usize];
            let is_edge = |&row: &usize| {
                let edges: &Edges = &rows[row];
                edges.time() == Some(sample.time)
                    && edges.phase() == Some(origin.phase)
                    && edges.slices[0].site == origin.site
                    && (origin.phase != Phase::Task || edges.slices[0].id == sample.task_id)
            };
            let own = by_thread.get(origin.tid as usize).cloned();
            let (kind, begin) = match own.and_then(|mut rows| rows.find(is_edge)) {
                Some(row) => (2 * row as u32 + 1, rows[row].pass(index)),
                None => (LONE_SAMPLE, NO_BEGIN),
            };
            moments.lone.extend((kind == LONE_SAMPLE).then_some(index));
            moments.times.push(sample.time);
            moments.kinds.push(kind);
            moments.begins.push(begin);
        }
        moments.list_edges(&mut rows, &mut due, u64::MAX);
        moments
    }

    /// Lists the edges before `time`. A row may be `due` earlier than its next edge is.
    fn list_edges(
        &mut self,
        rows: &mut [Edges<'_>],
        due: &mut BinaryHeap<Reverse<(u64, usize)>>,
        time: u64,
    ) {
        while let Some(mut first) = due.peek_mut().filter(|it| it.0.0 < time) {
            let Reverse((at, row)) = *first;
            if rows[row].time() == Some(at) {
                rows[row].pass(NO_BEGIN);
                self.times.push(at);
                self.kinds.push(2 * row as u32 + 2);
            }
            match rows[row].time() {
                Some(next) => *first = Reverse((next, row)),
                None => _ = PeekMut::pop(first),
            }
        }
    }

    fn suit(set: &LaneSet) -> bool {
        set.tid.is_some() && set.rows.len() <= MOST_ROWS
    }

    /// Whether they give the times of a track's slices.
    pub fn cover(&self, set: &LaneSet) -> bool {
        self.has_rows && Self::suit(set)
    }

    pub fn begin_of(&self, sample: u32) -> Option<u32> {
        Some(self.begins[sample as usize]).filter(|&it| it != NO_BEGIN)
    }

    /// Where each of some rising times is, if all are moments.
    pub fn find(&self, times: impl Iterator<Item = u64>) -> Option<Vec<u64>> {
        let mut at = 0;
        let find = |time| {
            at += self.times[at..].iter().position(|&it| it >= time)?;
            (self.times[at] == time).then_some(at as u64)
        };
        times.map(find).collect()
    }
}
