//! Closes the scopes that were ended on another thread, so that they don't pile up on their own.

use super::recorder::ThreadRecorder;
use super::stack::Stack;
use crate::ring::{EntryKind, MAX_DEPTH};

/// How many ended scopes may wait under open ones before those are closed early.
const MOST_ENDED: usize = 64;

impl ThreadRecorder {
    /// Scopes nest, so an ended one waits until it is innermost.
    pub(super) fn close_migrated_scopes(&mut self, stack: &mut Stack) {
        while let Some((token, time)) = self.mail.next(&self.run.mailbox) {
            stack.mark_ended(token, time);
        }
        while let Some(time) = stack.end_of_top() {
            self.close(stack, EntryKind::Unwound, time, &[]);
        }
    }

    /// Comes before a begin. A thread that always has a fiber under way never uncovers the scopes
    /// that have ended, so it closes those above them, if they are of the kind that moves away
    /// or if nothing more could be recorded.
    pub(super) fn make_room_for_scope(&mut self, stack: &mut Stack) {
        let is_full = stack.depth() >= MAX_DEPTH;
        let is_stuck = is_full && self.mail.has_missed_some;
        if !is_stuck && stack.ended_count() < MOST_ENDED {
            return;
        }
        let now = self.clock.now();
        while stack.depth() > 0 {
            let top = stack.top();
            let may_move = || {
                stack.end_of_top().is_some()
                    || top.is_filtered()
                    || stack.has_ended_at(top.head().site())
            };
            if !(is_stuck || stack.ended_count() > 0 && (is_full || may_move())) {
                break;
            }
            let time = stack.end_of_top().unwrap_or(now);
            self.close(stack, EntryKind::Unwound, time, &[]);
        }
        self.mail.has_missed_some &= !is_stuck;
    }
}
