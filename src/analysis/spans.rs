//! Pairs the two ends of spans, which may come in either order.
//!
//! Hosts reuse ids, and a half may be lost to a drop or to `tail`. So a half takes the nearest one
//! in time that fits it: taking the oldest would shift every later pair of that id.

use std::collections::BTreeMap;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::trace::{Phase, Record, SiteId};

/// A host that never ends its spans must not fill memory.
const MAX_WAITING: usize = 500_000;
/// A processor may read its clock a little before it sees another's hand-over.
const SKEW_NS: u64 = 200;

#[derive(Clone, Copy)]
pub struct Half {
    pub site: SiteId,
    pub is_begin: bool,
    pub tid: u64,
    pub ts: u64,
    pub id: u64,
    pub parent_id: u64,
}

impl Half {
    /// The two as begin and end, if they can be one span.
    fn with(self, other: Self) -> Option<(Self, Self)> {
        let (begin, end) = if self.is_begin {
            (self, other)
        } else {
            (other, self)
        };
        let skew = if begin.tid == end.tid { 0 } else { SKEW_NS };
        let fits = self.is_begin != other.is_begin && begin.ts <= end.ts.saturating_add(skew);
        fits.then_some((begin, end))
    }
}

/// Id, whether it is a begin, time, and a serial number.
type Key = (u64, bool, u64, u64);

#[derive(Default)]
pub struct SpanPairs {
    /// The usual case: the only half that waits under its id.
    alone: HashMap<u64, Half>,
    /// A reused id has several when one thread's batch runs ahead of another's.
    crowded: BTreeMap<Key, Half>,
    serial: u64,
    refused: u64,
}

impl SpanPairs {
    /// Returns the begin and the end, if `record` completes a span.
    pub fn pair(&mut self, record: &Record) -> Option<(Half, Half)> {
        let half = Half {
            site: record.site,
            is_begin: record.phase == Phase::SpanBegin,
            tid: record.tid,
            ts: record.ts,
            id: record.number,
            parent_id: record.parent_id,
        };
        let has_room = self.waiting() < MAX_WAITING;
        let same_id = (half.id, false, 0, 0)..=(half.id, true, u64::MAX, u64::MAX);
        match self.alone.entry(half.id) {
            Entry::Occupied(waiting) => {
                let other = waiting.remove();
                if let Some(pair) = half.with(other) {
                    return Some(pair);
                }
                self.crowd(other);
            }
            Entry::Vacant(vacant) if has_room && self.crowded.range(same_id).next().is_none() => {
                vacant.insert(half);
                return None;
            }
            Entry::Vacant(_) => {}
        }
        let pair = self.take_nearest(half);
        match pair {
            None if has_room => self.crowd(half),
            None => self.refused += 1,
            Some(_) => {}
        }
        pair
    }

    fn crowd(&mut self, half: Half) {
        self.serial += 1;
        self.crowded
            .insert((half.id, half.is_begin, half.ts, self.serial), half);
    }

    /// The first end after a begin, or the last begin before an end.
    fn take_nearest(&mut self, half: Half) -> Option<(Half, Half)> {
        let key = |ts, serial| (half.id, !half.is_begin, ts, serial);
        let mut before = self.crowded.range(key(0, 0)..=key(half.ts, u64::MAX));
        let mut after = self
            .crowded
            .range(key(half.ts, 0)..=key(u64::MAX, u64::MAX));
        let mut nearest = [before.next_back(), after.next()];
        if half.is_begin {
            nearest.reverse();
        }
        let fit = |(&key, &other)| Some((key, half.with(other)?));
        let (key, pair) = nearest.into_iter().flatten().find_map(fit)?;
        self.crowded.remove(&key);
        Some(pair)
    }

    fn waiting(&self) -> usize {
        self.alone.len() + self.crowded.len()
    }

    /// The begins that have found no end.
    pub fn open(&self) -> impl Iterator<Item = Half> {
        let halves = self.alone.values().chain(self.crowded.values());
        halves.filter(|half| half.is_begin).copied()
    }

    /// How many records have found no other half.
    pub fn unpaired(&self) -> u64 {
        self.waiting() as u64 + self.refused
    }
}
