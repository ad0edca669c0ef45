//! The pieces of a run that can be read alone, and the records that are kept of them.

use std::ops::Range;

use foldhash::fast::FixedState;
use indexmap::IndexMap;

use super::is_read_again;
use crate::timeline::trace::Window;
use crate::timeline::trace::threads::ScopeState;
use scopestats_analysis::{Op, Scope};
use scopestats_model::{ABSENT, Kind, Phase, Record, SiteId, Slot};
use scopestats_reader::{Entry, Extent};

/// A record, with the time at which it is drawn.
#[derive(Clone)]
pub struct Kept {
    /// Among the run's records, from 0.
    pub number: u64,
    pub record: Record,
    pub values: Vec<u64>,
}

impl Kept {
    pub fn of(number: u64, entry: &Entry<'_>) -> Self {
        Self {
            number,
            record: *entry.record,
            values: entry.sample.values.to_vec(),
        }
    }
}

/// A scope that does not end in the segment in which it begins.
#[derive(Clone)]
pub struct Crossing {
    pub begin: Kept,
    pub tag: Box<str>,
    pub end: Option<Kept>,
    /// Then `end` is the record of another scope, which showed that this one had ended.
    pub is_end_lost: bool,
}

impl Crossing {
    pub fn of(tid: u64, scope: &Scope<ScopeState>, slots: &[Slot]) -> Self {
        let mut values = vec![ABSENT; slots.last().map_or(0, Slot::end)];
        for slot in slots {
            if let Some((tail, head)) = scope.state.values.get(slot.resource) {
                values[slot.end() - 1] = head;
                if slot.kind == Kind::Ring {
                    values[slot.offset] = tail;
                }
            }
        }
        let record = Record {
            site: scope.site,
            ring: scope.ring,
            depth: scope.depth,
            tid,
            ts: scope.ts,
            ..Record::new(Phase::Begin)
        };
        let number = scope.state.begin;
        Self {
            begin: Kept {
                number,
                record,
                values,
            },
            tag: scope.state.tag.as_str().into(),
            end: None,
            is_end_lost: false,
        }
    }
}

/// Records of which each outdates the one before.
#[derive(Clone, Copy, Hash, PartialEq, Eq)]
pub enum Series {
    /// Those of one ring that have the same resources' values. The second field is a hash of which.
    Samples(u32, u64),
    Counter(SiteId, Op),
}

impl Series {
    #[inline]
    fn of(entry: &Entry<'_>) -> Option<Self> {
        match entry.record.phase {
            Phase::Counter => Some(Self::Counter(entry.record.site, Op::named(entry.op()))),
            Phase::Begin | Phase::End | Phase::Task => {
                let hash =
                    |hash: u64, &value| hash.wrapping_mul(3).wrapping_add((value != ABSENT).into());
                let present = entry.sample.values.iter().fold(0, hash);
                (present != 0).then_some(Self::Samples(entry.record.ring, present))
            }
            _ => None,
        }
    }
}

pub struct Segment {
    pub extent: Extent,
    /// Those of its records.
    pub numbers: Range<u64>,
    /// The time of the record before it, which is that of a first one that has none.
    pub now: u64,
    /// The earliest and the latest time of all that is drawn from it.
    pub times: Option<(u64, u64)>,
    /// The latest record of each series.
    pub latest: IndexMap<Series, Kept, FixedState>,
}

impl Segment {
    pub fn new(extent: Extent, first: u64, now: u64) -> Self {
        Self {
            extent,
            numbers: first..first,
            now,
            times: None,
            latest: IndexMap::default(),
        }
    }

    pub fn count(&self) -> u64 {
        self.numbers.end - self.numbers.start
    }

    pub fn items(&self) -> usize {
        1 + self.latest.len()
    }

    pub fn meets(&self, window: &Window) -> bool {
        self.times
            .is_some_and(|(first, last)| window.meets(first, last))
    }

    #[inline]
    pub fn reach(&mut self, time: u64) {
        let (first, last) = self.times.unwrap_or((time, time));
        self.times = Some((first.min(time), last.max(time)));
    }

    #[inline]
    pub fn add(&mut self, entry: &Entry<'_>) {
        let (number, record) = (self.numbers.end, entry.record);
        self.numbers.end += 1;
        if is_read_again(record) && record.phase != Phase::Tag {
            self.reach(record.ts);
        }
        if let Some(series) = Series::of(entry) {
            let kept = (self.latest.entry(series)).or_insert_with(|| Kept::of(number, entry));
            if record.ts >= kept.record.ts {
                (kept.number, kept.record) = (number, *record);
                entry.sample.values.clone_into(&mut kept.values);
            }
        }
    }

    /// Takes in the `next` one, if that is in the same file. Returns whether it is.
    pub fn absorb(&mut self, next: &mut Self) -> bool {
        if !self.extent.join(&next.extent) {
            return false;
        }
        self.numbers.end = next.numbers.end;
        (next.times.iter())
            .for_each(|&(first, last)| [first, last].into_iter().for_each(|it| self.reach(it)));
        for (series, kept) in next.latest.drain(..) {
            if (self.latest.get(&series)).is_none_or(|it| it.record.ts <= kept.record.ts) {
                self.latest.insert(series, kept);
            }
        }
        true
    }
}
