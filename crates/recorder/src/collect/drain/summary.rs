//! What the drain does differently in summary mode.
//!
//! A record that has left its ring is in memory alone until the next save. So a ring is left as it
//! is while it has room, and recovery counts what was taken and not saved as dropped.

use super::{Drain, Lane, Reach};
use crate::collect::lines::{Batch, reason_of};
use crate::ring::{Loss, Ring};
use scopestats_os as os;

/// Less than the part of a ring at which its thread wakes the collector.
const IDLE_PART: u64 = 8;

impl Drain {
    /// Whether this pass should leave the ring's records where a kill can't lose them.
    pub(super) fn leaves_for_later(&self, ring: Ring, lane: &Lane, reach: Reach) -> bool {
        let backlog = lane.published.wrapping_sub(lane.decoder.cursor.position);
        self.summary.is_some()
            && reach == Reach::OneBatch
            && backlog < ring.consumer().capacity() / IDLE_PART
    }

    pub(super) fn is_due_to_save(&self) -> bool {
        self.summary
            .as_ref()
            .is_some_and(|summary| summary.is_due())
    }

    pub(super) fn make_save_due(&mut self) {
        if let Some(summary) = &mut self.summary {
            summary.make_due();
        }
    }

    /// A save writes everything, so one that succeeds makes up for any that failed.
    pub(super) fn forgive_failed_save(&mut self) {
        if self.summary.is_some() && std::mem::take(&mut self.has_failed) {
            self.checkpoint.error = None;
        }
    }

    pub(super) fn save(&mut self) {
        self.forgive_failed_save();
        let metadata = self.render_metadata();
        let Some(summary) = &mut self.summary else {
            return;
        };
        let tally = self.tally.lock();
        let mut plain = Batch::default();
        for counter in tally.counters.iter() {
            if let Some(value) = counter.reported {
                self.encoder.counter(&mut plain, &counter.item, None, value);
            }
        }
        for gap in summary.gaps.values() {
            self.encoder.record(&mut plain, gap, &[]);
        }
        for (why, count) in Loss::ALL.into_iter().zip(self.checkpoint.losses_reported) {
            if count > 0 {
                self.encoder.loss(&mut plain, reason_of(why), count);
            }
        }
        if let Err(error) = summary.save(metadata, plain.text.to_vec(), &tally, &self.file) {
            if !std::mem::replace(&mut summary.has_warned, true) {
                os::stderr::warn(format_args!(
                    "{error}; the totals are kept, and saving will be tried again"
                ));
            }
            self.checkpoint.fail(&error.to_string());
            (self.has_failed, self.checkpoint.complete) = (true, false);
        }
        self.checkpoint.file_len = summary.len;
        self.file.header().checkpoint.write(&self.checkpoint);
    }
}
