//! The peaks and the last level of each resource on each ring.

use std::cmp::Reverse;

use serde::{Deserialize, Serialize};

use crate::grown;
use scopestats_model::{
    ABSENT, MAX_RINGS, Phase, Record, ResourceId, SiteId, Wrap, absent_as_null,
};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Formula {
    /// A scope's head at its end, less its tail at its begin.
    ScopeHighWater,
    /// Head less tail, at a scope's end.
    RealOccupancy,
    /// A scope's head at its end, less its head at its begin.
    ScopeAlloc,
    /// Head less tail, on any record.
    Observed,
}

impl Formula {
    pub const ALL: [Self; 4] = [
        Self::ScopeHighWater,
        Self::RealOccupancy,
        Self::ScopeAlloc,
        Self::Observed,
    ];
}

/// A largest value, and the first record to reach it.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Peak {
    pub value: u64,
    #[serde(skip)]
    pub site: SiteId,
    /// The run's index in the job.
    #[serde(skip)]
    pub run: u32,
    pub phase: Phase,
    pub task_id: u64,
    pub tid: u64,
    #[serde(with = "absent_as_null")]
    pub ts: u64,
}

#[derive(Clone)]
pub struct Gauge {
    pub resource: ResourceId,
    pub ring: u32,
    /// The least value that would be a new peak, by [`Formula`].
    thresholds: [u64; 4],
    /// Head less tail on the latest record, or [`ABSENT`], and that record's time.
    pub last: u64,
    pub last_ts: u64,
    /// The records of the whole run whose head was behind their tail.
    pub reversed: u64,
    peaks: [Option<Peak>; 4],
    /// The highest head on any end or task, and the time and thread of the first to show it.
    highest_head: (u64, Reverse<u64>, u64),
}

impl Gauge {
    /// Notes a record's tail and head, and returns how much is in use.
    #[inline]
    pub fn take(&mut self, wrap: &Wrap, (tail, head): (u64, u64), record: &Record) -> u64 {
        let level = head.checked_sub(tail).unwrap_or_else(|| {
            self.reversed = (self.reversed).saturating_add(wrap.is_reversed(tail, head).into());
            wrap.distance(tail, head, record.ring)
        });
        self.note_level(level, record.ts);
        level
    }

    /// Notes the head on an end or a task. A begin only sees what others have allocated.
    #[inline]
    pub fn note_head(&mut self, head: u64, record: &Record) {
        let (highest, first, _) = self.highest_head;
        if (head, Reverse(record.ts)) > (highest, first) {
            self.highest_head = (head, Reverse(record.ts), record.tid);
        }
    }

    /// The thread that moved the head last, or that took a level to its peak.
    pub fn last_allocator(&self) -> Option<u64> {
        let (head, _, tid) = self.highest_head;
        (head > 0).then_some(tid)
    }

    /// Whether a record later than `ts` has shown a head beyond `head`.
    pub fn has_passed(&self, head: u64, ts: u64) -> bool {
        let (highest, Reverse(first), _) = self.highest_head;
        highest > head && first > ts
    }

    #[inline]
    pub fn offer(&mut self, formula: Formula, value: u64, record: &Record) {
        if value >= self.thresholds[formula as usize] {
            self.raise(formula, value, record);
        }
    }

    #[cold]
    fn raise(&mut self, formula: Formula, value: u64, record: &Record) {
        let &Record {
            site,
            phase,
            number: task_id,
            tid,
            ts,
            ..
        } = record;
        self.merge_peak(
            formula,
            Peak {
                value,
                site,
                run: 0,
                phase,
                task_id,
                tid,
                ts,
            },
        );
    }

    pub fn merge_peak(&mut self, formula: Formula, peak: Peak) {
        if self
            .peak(formula)
            .is_none_or(|known| peak.value > known.value)
        {
            self.thresholds[formula as usize] = peak.value.saturating_add(1);
            self.peaks[formula as usize] = Some(peak);
        }
    }

    pub fn peak(&self, formula: Formula) -> Option<&Peak> {
        self.peaks[formula as usize].as_ref()
    }

    /// Threads interleave in batches, so the latest record need not be the last.
    #[inline]
    pub fn note_level(&mut self, level: u64, ts: u64) {
        if ts >= self.last_ts {
            (self.last, self.last_ts) = (level, ts);
        }
    }
}

#[derive(Clone, Default)]
pub struct Gauges {
    /// By resource and ring: one more than the gauge's index, or 0 before its first use.
    numbers: Vec<u32>,
    gauges: Vec<Gauge>,
}

impl Gauges {
    /// Returns the gauge's index too, which is small and never changes.
    #[inline]
    pub fn get(&mut self, resource: ResourceId, ring: u32) -> (usize, &mut Gauge) {
        let key = (resource * MAX_RINGS + ring) as usize;
        let index = self
            .numbers
            .get(key)
            .map_or(usize::MAX, |&n| (n as usize).wrapping_sub(1));
        if index < self.gauges.len() {
            return (index, &mut self.gauges[index]);
        }
        self.add(key, resource, ring)
    }

    #[cold]
    fn add(&mut self, key: usize, resource: ResourceId, ring: u32) -> (usize, &mut Gauge) {
        let index = self.gauges.len();
        *grown(&mut self.numbers, key) = index as u32 + 1;
        self.gauges.push(Gauge {
            resource,
            ring,
            thresholds: [0; 4],
            last: ABSENT,
            last_ts: 0,
            reversed: 0,
            highest_head: (0, Reverse(0), 0),
            peaks: [None; 4],
        });
        (index, &mut self.gauges[index])
    }

    pub fn find(&self, resource: ResourceId, ring: u32) -> Option<&Gauge> {
        let number = self.numbers.get((resource * MAX_RINGS + ring) as usize)?;
        self.gauges.get((*number as usize).wrapping_sub(1))
    }

    /// By resource and then ring.
    fn in_order(&self) -> impl Iterator<Item = &Gauge> {
        let used = self.numbers.iter().filter(|&&number| number > 0);
        used.map(|&number| &self.gauges[number as usize - 1])
    }

    /// The gauges that have a peak.
    pub fn iter(&self) -> impl Iterator<Item = &Gauge> {
        (self.in_order()).filter(|gauge| gauge.peak(Formula::Observed).is_some())
    }

    /// The gauges that have a last level. It belongs to health, so no window or reset hides it.
    pub fn sampled(&self) -> impl Iterator<Item = &Gauge> {
        self.in_order().filter(|gauge| gauge.last != ABSENT)
    }

    /// The same gauges at the same indices, without their peaks.
    pub fn emptied(&self) -> Self {
        let empty = |it: &Gauge| Gauge {
            thresholds: [0; 4],
            peaks: [None; 4],
            ..*it
        };
        Self {
            numbers: self.numbers.clone(),
            gauges: self.gauges.iter().map(empty).collect(),
        }
    }

    pub fn merge(&mut self, other: &Self, run: u32) {
        for theirs in other.iter() {
            let (_, ours) = self.get(theirs.resource, theirs.ring);
            ours.note_level(theirs.last, theirs.last_ts);
            // This count goes on through a reset, so the later one includes the earlier.
            ours.reversed = ours.reversed.max(theirs.reversed);
            for formula in Formula::ALL {
                if let Some(&peak) = theirs.peak(formula) {
                    ours.merge_peak(formula, Peak { run, ..peak });
                }
            }
        }
    }
}
