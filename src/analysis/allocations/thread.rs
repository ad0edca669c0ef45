//! What one thread has shown of each ring. A run may have millions of threads that allocate nothing,
//! so those keep no whole track.

use super::track::{Idle, Track};
use super::unsampled::Skipped;
use crate::trace::{Phase, Record, ResourceId, Slot};

/// A resource and a ring.
pub(super) type Key = (ResourceId, u32);

pub(super) enum View {
    /// None of its records has had the ring's values.
    Unsampled(Skipped),
    Idle(Box<Idle>),
    Followed(Box<Track>),
}

#[derive(Default)]
pub(super) struct Thread {
    pub open_scopes: u32,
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

    /// The track for a record that has values. `tail` is that record's.
    pub fn track(&mut self, slot: &Slot, ring: u32, tail: u64) -> &mut Track {
        let view = self.view((slot.resource, ring));
        let new = match view {
            View::Unsampled(skipped) => Some(Track::new(slot, ring, tail, *skipped)),
            View::Idle(idle) => Some(Track::resumed(slot, ring, idle)),
            View::Followed(_) => None,
        };
        if let Some(track) = new {
            *view = View::Followed(Box::new(track));
        }
        match view {
            View::Followed(track) => track,
            _ => unreachable!("it was just made one"),
        }
    }

    /// Takes a record that has no values.
    pub fn skip(&mut self, key: Key, record: &Record) {
        let (phase, level) = (record.phase, self.open_scopes);
        match self.view(key) {
            View::Unsampled(skipped) => skipped.add(phase),
            View::Idle(idle) => idle.skipped.add(phase),
            View::Followed(track) => track.skip(record, level),
        }
        if phase != Phase::Task {
            return;
        }
        for (other, view) in &mut self.views {
            match view {
                View::Followed(track) if other.0 == key.0 && *other != key => {
                    track.skip_task_of_other_ring();
                }
                _ => {}
            }
        }
    }

    /// Shrinks the tracks that have seen no movement, of those that `may_shrink`.
    pub fn shrink(&mut self, may_shrink: impl Fn(Key) -> bool) {
        for (key, view) in &mut self.views {
            if let View::Followed(track) = view
                && let Some(idle) = track.to_idle().filter(|_| may_shrink(*key))
            {
                *view = View::Idle(Box::new(idle));
            }
        }
    }
}
