//! What one thread has shown of each ring. A run may have millions of threads that allocate nothing,
//! so those keep no whole log.

use foldhash::HashSet;

use super::log::{Idle, RingLog};
use super::unsampled::Skipped;
use scopestats_model::{Phase, Record, ResourceId, Slot};

/// A resource and a ring.
pub(super) type Key = (ResourceId, u32);

/// How many threads, besides a ring's first, may keep a whole log of it between their scopes.
const MAX_WHOLE_LOGS: usize = 1024;

/// The further threads that have seen one ring move.
#[derive(Default)]
pub(super) struct Movers {
    followed: HashSet<u64>,
    /// The most in use that those past the limit saw. They count as allocating.
    pub observed_by_rest: Option<u64>,
}

impl Movers {
    /// Whether the thread may keep its log.
    pub fn admit(&mut self, tid: u64, log: &RingLog) -> bool {
        if self.followed.len() < MAX_WHOLE_LOGS {
            self.followed.insert(tid);
        } else if !self.followed.contains(&tid) {
            self.observed_by_rest = self.observed_by_rest.max(Some(log.observed));
            return false;
        }
        true
    }
}

pub(super) enum View {
    /// None of its records has had the ring's values.
    Unsampled(Skipped),
    Idle(Box<Idle>),
    Followed(Box<RingLog>),
}

#[derive(Default)]
pub(super) struct Thread {
    /// It has lost records, so its later ones are not followed.
    pub has_gap: bool,
    /// By key.
    pub views: Vec<(Key, View)>,
}

impl Thread {
    fn view(&mut self, key: Key) -> &mut View {
        let index = (self.views.binary_search_by_key(&key, |it| it.0)).unwrap_or_else(|index| {
            self.views.reserve_exact(1);
            (self.views).insert(index, (key, View::Unsampled(Skipped::default())));
            index
        });
        &mut self.views[index].1
    }

    /// The log for a record that has values. `tail` is that record's.
    pub fn log(&mut self, slot: &Slot, ring: u32, tail: u64) -> &mut RingLog {
        let view = self.view((slot.resource, ring));
        let new = match view {
            View::Unsampled(skipped) => Some(RingLog::new(slot, ring, tail, *skipped)),
            View::Idle(idle) => Some(RingLog::resumed(slot, ring, idle)),
            View::Followed(_) => None,
        };
        if let Some(log) = new {
            *view = View::Followed(Box::new(log));
        }
        match view {
            View::Followed(log) => log,
            _ => unreachable!("it was just made one"),
        }
    }

    /// Takes a record that has no values. `level` is that of its scope.
    pub fn skip(&mut self, key: Key, record: &Record, level: u32) {
        let phase = record.phase;
        match self.view(key) {
            View::Unsampled(skipped) => skipped.add(phase),
            View::Idle(idle) => idle.skipped.add(phase),
            View::Followed(log) => log.skip(record, level),
        }
        if phase != Phase::Task {
            return;
        }
        for (other, view) in &mut self.views {
            match view {
                View::Followed(log) if other.0 == key.0 && *other != key => {
                    log.skip_task_of_other_ring();
                }
                _ => {}
            }
        }
    }

    pub fn note_wait(&mut self, record: &Record) {
        let key = (record.resource.into(), record.ring);
        if let Some((_, View::Followed(log))) = self.views.iter_mut().find(|it| it.0 == key) {
            log.waits.push((record.ts, record.dur));
        }
    }

    /// Saves memory on each log that `may_shrink`. One that has seen no movement is made small,
    /// and any other is dropped unless it is `to_keep`.
    pub fn shrink(
        &mut self,
        may_shrink: impl Fn(Key) -> bool,
        mut to_keep: impl FnMut(Key, &RingLog) -> bool,
    ) {
        self.views.retain_mut(|(key, view)| {
            if let View::Followed(log) = view
                && may_shrink(*key)
            {
                match log.to_idle() {
                    Some(idle) => *view = View::Idle(Box::new(idle)),
                    None => return to_keep(*key, log),
                }
            }
            true
        });
    }
}
