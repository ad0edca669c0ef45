//! Pairs the two ends of spans, which may come in either order.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use foldhash::HashMap;

use crate::trace::{Phase, Record, SiteId};

/// A host that never ends its spans must not fill memory.
const MAX_WAITING: usize = 500_000;

#[derive(Clone, Copy)]
pub struct Half {
    pub site: SiteId,
    pub is_begin: bool,
    pub ts: u64,
    pub id: u64,
    pub parent_id: u64,
}

#[derive(Default)]
pub struct SpanPairs {
    /// The oldest half that waits under each id.
    oldest: HashMap<u64, Half>,
    /// The later ones. A reused id has several when one thread's batch runs ahead of another's.
    later: HashMap<u64, VecDeque<Half>>,
    waiting: usize,
    refused: u64,
}

impl SpanPairs {
    /// Returns the begin and the end, if `record` completes a span.
    pub fn pair(&mut self, record: &Record) -> Option<(Half, Half)> {
        let is_begin = record.phase == Phase::SpanBegin;
        let &Record {
            site,
            ts,
            number: id,
            parent_id,
            ..
        } = record;
        let half = Half {
            site,
            is_begin,
            ts,
            id,
            parent_id,
        };
        match self.oldest.entry(id) {
            Entry::Occupied(mut oldest) if oldest.get().is_begin != is_begin => {
                self.waiting -= 1;
                let other = match take_first(&mut self.later, id) {
                    Some(next) => oldest.insert(next),
                    None => oldest.remove(),
                };
                return Some(if is_begin {
                    (half, other)
                } else {
                    (other, half)
                });
            }
            _ if self.waiting == MAX_WAITING => {
                self.refused += 1;
                return None;
            }
            Entry::Occupied(_) => self.later.entry(id).or_default().push_back(half),
            Entry::Vacant(vacant) => _ = vacant.insert(half),
        }
        self.waiting += 1;
        None
    }

    /// The begins that have found no end.
    pub fn open(&self) -> impl Iterator<Item = Half> {
        let halves = self.oldest.values().chain(self.later.values().flatten());
        halves.filter(|half| half.is_begin).copied()
    }

    /// How many records have found no other half.
    pub fn unpaired(&self) -> u64 {
        self.waiting as u64 + self.refused
    }
}

fn take_first(queues: &mut HashMap<u64, VecDeque<Half>>, id: u64) -> Option<Half> {
    let queue = queues.get_mut(&id)?;
    let first = queue.pop_front();
    if queue.is_empty() {
        queues.remove(&id);
    }
    first
}
