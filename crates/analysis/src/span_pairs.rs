//! Pairs the two ends of spans, which may come in either order.
//!
//! Hosts reuse ids, and a half may be lost to a drop or to `tail`. So a half takes the nearest one
//! in time that fits it: taking the oldest would shift every later pair of that id.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;

use foldhash::{HashMap, HashSet};

use crate::sorted::{Keyed, SortedList};
use scopestats_model::{Phase, Record, SiteId, SortRows};

/// A host that never ends its spans must not fill memory.
pub const MAX_WAITING: usize = 500_000;
/// What a hash table of 16,384 slots holds.
const MAX_RECENT: usize = 14_336;
/// A processor may read its clock a little before it sees another's hand-over.
const SKEW_NS: u64 = 200;

/// One half of a span: its begin or its end.
#[derive(Clone, Copy)]
pub struct SpanRecord {
    pub site: SiteId,
    pub is_begin: bool,
    /// The thread's id, in 16 bits so that this structure stays at 32 bytes. From 32,768 on,
    /// threads share numbers.
    pub thread: u16,
    pub ts: u64,
    pub id: u64,
    pub parent_id: u64,
}

impl SpanRecord {
    /// The two as begin and end, if they can be one span.
    fn with(self, other: Self) -> Option<(Self, Self)> {
        let (begin, end) = if self.is_begin {
            (self, other)
        } else {
            (other, self)
        };
        let skew = if begin.thread == end.thread {
            0
        } else {
            SKEW_NS
        };
        let are_halves = self.id == other.id && self.is_begin != other.is_begin;
        (are_halves && begin.ts <= end.ts.saturating_add(skew)).then_some((begin, end))
    }

    /// Without a clock, ids are the best guess at the order.
    fn age_order(&self) -> (u64, u64) {
        (self.ts, self.id)
    }
}

impl Keyed for SpanRecord {
    type Key = (u64, bool, u64);

    fn key(&self) -> Self::Key {
        (self.id, self.is_begin, self.ts)
    }
}

#[derive(Clone, Default)]
pub struct SpanPairs {
    /// The usual case: a recent half, and the only one that waits under its id.
    recent: HashMap<u64, SpanRecord>,
    /// The other waiting halves. A reused id has several when one thread's batch runs ahead of another's.
    sorted: SortedList<SpanRecord>,
    evicted: u64,
}

impl SpanPairs {
    /// Returns the begin and the end, if `record` completes a span.
    pub fn pair(&mut self, record: &Record) -> Option<(SpanRecord, SpanRecord)> {
        let half = SpanRecord {
            site: record.site,
            is_begin: record.phase == Phase::SpanBegin,
            thread: record.tid as u16 | u16::from(record.tid >> 15 != 0) << 15,
            ts: record.ts,
            id: record.number,
            parent_id: record.parent_id,
        };
        let is_sorted = || {
            let next = self.sorted.first_from((half.id, false, 0));
            next.is_some_and(|(_, other)| other.id == half.id)
        };
        match self.recent.entry(half.id) {
            Entry::Occupied(waiting) => {
                let other = waiting.remove();
                if let Some(pair) = half.with(other) {
                    return Some(pair);
                }
                self.sorted.insert(other);
                self.sorted.insert(half);
            }
            Entry::Vacant(vacant) if !is_sorted() => _ = vacant.insert(half),
            Entry::Vacant(_) => match self.take_nearest(half) {
                None => self.sorted.insert(half),
                pair => return pair,
            },
        }
        if self.recent.len() >= MAX_RECENT || self.waiting() > MAX_WAITING {
            self.make_room();
        }
        None
    }

    /// The first end after a begin, or the last begin before an end.
    fn take_nearest(&mut self, half: SpanRecord) -> Option<(SpanRecord, SpanRecord)> {
        let key = (half.id, !half.is_begin, half.ts);
        let mut nearest = [self.sorted.last_until(key), self.sorted.first_from(key)];
        if half.is_begin {
            nearest.reverse();
        }
        let fit = |(position, &other)| Some((position, half.with(other)?));
        let (position, pair) = nearest.into_iter().flatten().find_map(fit)?;
        self.sorted.remove(position);
        Some(pair)
    }

    #[cold]
    fn make_room(&mut self) {
        for (_, half) in self.recent.drain() {
            self.sorted.insert(half);
        }
        if self.sorted.len() > MAX_WAITING {
            self.evict();
        }
    }

    /// Gives up the oldest eighth at the sites that have the most waiting, since those are the
    /// ones that leak. A long span of another site stays.
    fn evict(&mut self) {
        const SAMPLE_STEP: usize = 61;
        let sample = || self.sorted.iter().step_by(SAMPLE_STEP);
        let mut by_site = HashMap::<SiteId, usize>::default();
        sample().for_each(|half| *by_site.entry(half.site).or_default() += SAMPLE_STEP);
        let mut by_site = Vec::from_iter(by_site);
        by_site.sort_rows_by_key(|&(site, count)| (Reverse(count), site));
        let (mut leaking, mut covered) = (HashSet::default(), 0);
        for (site, count) in by_site {
            if covered < MAX_WAITING / 2 {
                leaking.insert(site);
                covered += count;
            }
        }

        let leaks = |half: &&SpanRecord| leaking.contains(&half.site);
        let mut ages: Vec<_> = sample().filter(leaks).map(SpanRecord::age_order).collect();
        let eighth = ages.len() / 8;
        let (_, &mut youngest, _) = ages.select_nth_unstable(eighth);
        let before = self.sorted.len();
        (self.sorted).retain(|half| !leaks(&half) || half.age_order() > youngest);
        self.evicted += (before - self.sorted.len()) as u64;
    }

    fn waiting(&self) -> usize {
        self.recent.len() + self.sorted.len()
    }

    /// The begins that have found no end.
    pub fn open(&self) -> impl Iterator<Item = SpanRecord> {
        let halves = self.recent.values().chain(self.sorted.iter());
        halves.filter(|half| half.is_begin).copied()
    }

    /// How many records have found no other half, the evicted ones included.
    pub fn unpaired(&self) -> u64 {
        self.waiting() as u64 + self.evicted
    }

    /// How many records were given up because too many were waiting.
    pub fn evicted(&self) -> u64 {
        self.evicted
    }
}
