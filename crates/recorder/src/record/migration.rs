//! Closes the scopes that were ended on another thread, so that they don't pile up on their own.

use super::stack::Fate;
use super::thread::Entered;
use crate::ring::{Kind, MAX_DEPTH};

/// How many ended scopes may wait under open ones before those are closed early.
const MAX_BURIED: usize = 64;

impl Entered<'_> {
    /// Comes first in each general hook. Scopes nest, so an ended one waits until it is innermost.
    pub(super) fn close_migrated_scopes(&mut self) {
        let recorder = &mut *self.recorder;
        while let Some((token, time)) = recorder.mail.next(&recorder.run.mailbox) {
            self.stack.mark_ended(token, time);
        }
        while let Some(time) = self.stack.end_of_top() {
            recorder.close(self.stack, Kind::Unwound, time, &[]);
        }
        if self.stack.ended_count() > 0 {
            self.decline_fast_path();
        }
    }

    /// Comes before a begin. A thread that always has a fiber under way never uncovers the scopes
    /// that have ended, so it closes those above them, if they are of the kind that moves away
    /// or if nothing more could be recorded.
    pub(super) fn make_room_for_scope(&mut self) {
        let (recorder, stack) = (&mut *self.recorder, &mut *self.stack);
        let is_full = stack.depth() >= MAX_DEPTH;
        let is_clogged = is_full && recorder.mail.has_missed_some;
        if !is_clogged && stack.ended_count() < MAX_BURIED {
            return;
        }
        let now = recorder.clock.now();
        while stack.depth() > 0 {
            let top = stack.top();
            let may_move = || {
                stack.end_of_top().is_some()
                    || top.fate == Fate::Filtered
                    || stack.has_ended_at(top.head.site())
            };
            if !(is_clogged || stack.ended_count() > 0 && (is_full || may_move())) {
                break;
            }
            let time = stack.end_of_top().unwrap_or(now);
            recorder.close(stack, Kind::Unwound, time, &[]);
        }
        recorder.mail.has_missed_some &= !is_clogged;
    }
}
