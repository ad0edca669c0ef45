//! A selection that leaves out the scopes that are shorter than a least duration.
//!
//! A scope's duration is known only at its end, so its begin and what follows are `held` until then,
//! or until it has been open for long enough.

mod held;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use self::held::{Held, Pass};
use super::forward::forward;
use super::trace::capped::Capped;
use super::{CounterValue, Reach, RecordSink, SavedCounts, Sink};
use crate::collect::bare::{Part, Step};
use crate::collect::checkpoint::Omission;
use crate::collect::decode::{Leaf, Phase, Record};
use crate::collect::journal::{Batch, Journal};
use crate::collect::tagged::Tagged;
use crate::config::{Declarations, Mode};
use scopestats_analysis::LAST_LISTED_TID;
use scopestats_model::Site;
use scopestats_model::error::Result;
use scopestats_os::file::HeldFile;

pub struct MinDuration<R> {
    records: R,
    /// In nanoseconds. With 0, all records go straight on.
    least: u64,
    threads: BTreeMap<u64, Held>,
    /// Since the last commit, how many more records it was given than it passed on.
    surplus: i64,
    last_save: Instant,
    /// Room for [`Sink::append_bare`].
    steps_left: Vec<Step>,
}

impl<R: RecordSink> Sink for MinDuration<R> {
    type Resumed = R::Resumed;

    forward!(records: thread_count, add_site, declare, start_batch, most_steps, append_counter, append_loss, flush, close);

    fn create(trace: Arc<HeldFile>, journal: &mut Journal) -> Result<Self> {
        Ok(Self {
            records: R::create(trace, journal)?,
            least: journal.settings.min_duration,
            threads: BTreeMap::new(),
            surplus: 0,
            last_save: Instant::now(),
            steps_left: Vec::new(),
        })
    }

    /// The totals lack what is still in the buffers, so all of that is written.
    fn resume(
        trace: Arc<HeldFile>,
        journal: &mut Journal,
        saved: SavedCounts,
        damage: &mut Vec<String>,
    ) -> Result<R::Resumed> {
        R::resume(trace, journal, saved, damage)
    }

    #[inline(always)]
    fn append(&mut self, record: &Record, values: &[u64]) {
        match self.least {
            0 => self.records.append(record, values),
            _ => self.select(record, values),
        }
    }

    #[inline(always)]
    fn append_leaves(&mut self, leaves: &[Leaf]) {
        for leaf in leaves {
            match leaf.ts {
                [Some(began), Some(ended)] if ended - began < self.least => self.surplus += 2,
                _ => leaf.as_records(|record, values| self.append(record, values)),
            }
        }
    }

    fn append_bare(&mut self, tid: u64, steps: &[Step]) {
        if self.least == 0 {
            return self.records.append_bare(tid, steps);
        }
        // Most short scopes begin and end among these steps, and need not be held.
        let mut left = std::mem::take(&mut self.steps_left);
        for step in steps {
            let is_its_begin = |it: &mut Step| it.part == Part::Begin && it.head == step.head;
            let goes = step.part != Part::Begin
                && step.dur < self.least
                && (step.part == Part::Leaf || left.pop_if(is_its_begin).is_some());
            match goes {
                true => self.surplus += 2,
                false => left.push(*step),
            }
        }
        for step in left.drain(..) {
            (step.records(tid)).for_each(|record| self.select(&record, &[]));
        }
        self.steps_left = left;
    }

    fn append_tagged(&mut self, tid: u64, leaves: &[Tagged]) {
        if self.least == 0 {
            return self.records.append_tagged(tid, leaves);
        }
        for tagged in leaves {
            match tagged.leaf.dur < self.least {
                true => self.surplus += 3,
                false => tagged.as_records(tid, |record, values| self.select(record, values)),
            }
        }
    }

    #[inline(always)]
    fn is_full(&self) -> bool {
        self.records.is_full()
    }

    fn commit(&mut self, mut batch: Batch, journal: &mut Journal) -> Result<()> {
        // Flight mode takes a commit to mean that those records are in the trace.
        if journal.settings.mode == Mode::Flight {
            self.for_each_thread(|held, pass| held.release_all(pass));
        }
        match std::mem::take(&mut self.surplus) {
            more @ 0.. => batch.leave_out(Omission::MinDuration, more.unsigned_abs()),
            fewer => batch.take_back(Omission::MinDuration, fewer.unsigned_abs()),
        }
        self.records.commit(batch, journal)
    }

    fn wants_everything(&self) -> bool {
        self.records.wants_everything()
    }

    /// A thread that hangs writes no later record, so this is what gets its open scopes written.
    fn save(&mut self, after: Reach, journal: &mut Journal) -> Result<()> {
        // A whole pass has come since the last save, so a scope that is still open was open then.
        let long_ago = (self.last_save.checked_sub(Duration::from_nanos(self.least)))
            .filter(|_| after == Reach::Everything || journal.has_caught_up);
        let (now, is_fatal) = (Instant::now(), journal.file.header().fatal().is_some());
        self.last_save = now;
        self.release(journal, |held, pass| {
            match long_ago {
                _ if is_fatal && after == Reach::Everything => held.release_all(pass),
                Some(long_ago) => held.release_noted(long_ago, pass),
                None => {}
            }
            held.note_open_scopes(now);
        })?;
        self.records.save(after, journal)
    }
}

impl<R: RecordSink> RecordSink for MinDuration<R> {
    forward!(records: append_lines, capped);

    fn end_records(&mut self, journal: &mut Journal) -> Result<()> {
        self.release(journal, |held, pass| held.release_all(pass))?;
        self.records.end_records(journal)
    }
}

impl<R: RecordSink> MinDuration<R> {
    #[inline(never)]
    fn select(&mut self, record: &Record, values: &[u64]) {
        self.surplus += counts_in_total(record);
        let held = self.threads.entry(record.tid).or_default();
        held.add(
            record,
            values,
            self.least,
            &mut passing(&mut self.records, &mut self.surplus),
        );
    }

    /// Threads come and go without end, so it also forgets those that hold nothing.
    fn for_each_thread(&mut self, mut action: impl FnMut(&mut Held, Pass)) {
        let pass = &mut passing(&mut self.records, &mut self.surplus);
        self.threads.retain(|&tid, held| {
            action(held, pass);
            !held.is_empty() || held.thread_name.is_some() && tid <= LAST_LISTED_TID
        });
    }

    /// For what is passed on between two batches.
    fn release(
        &mut self,
        journal: &mut Journal,
        action: impl FnMut(&mut Held, Pass),
    ) -> Result<()> {
        self.for_each_thread(action);
        match self.surplus {
            0 => Ok(()),
            _ => self.commit(Batch::default(), journal),
        }
    }
}

fn counts_in_total(record: &Record) -> i64 {
    (!matches!(record.phase, Phase::Dropped { .. })).into()
}

fn passing(sink: &mut impl Sink, surplus: &mut i64) -> impl FnMut(&Record, &[u64]) {
    |record: &Record, values: &[u64]| {
        *surplus -= counts_in_total(record);
        sink.append(record, values);
    }
}
