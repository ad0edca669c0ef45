//! Finds room for a thread's entries in its buffer, and waits or drops when there is none.
//!
//! The fast path does not count free words. It is granted a window in which any mix of entries
//! fits, with room left over for the end of every scope they open, and compares one position.

use std::time::Instant;

use super::name::Name;
use super::run::{Clock, Run};
use crate::config::Overflow;
use crate::ring::{EntryKind, Head, MAX_ENTRY_VALUES, Producer, StallTimeout};

pub struct BufferWriter {
    producer: Producer,
    /// An entry may start before this position.
    window_end: u64,
    /// The fast path's `window_end`. It is 0 with the monotonic clock, which that path can't call.
    fast_window_end: u64,
    /// The most values that an entry in the window may have.
    width: usize,
    tid: u64,
    /// Set until an entry has said which thread writes the buffer.
    pending_name: Option<Name>,
}

/// The room for one entry, which has been found in the buffer.
pub struct Room<'a> {
    producer: &'a mut Producer,
    kind: EntryKind,
    values: &'a [u64],
}

impl Room<'_> {
    /// Writes and publishes the entry, and returns its fields.
    #[inline(always)]
    pub fn write<const N: usize>(self, head: Head, fields: impl FnOnce() -> [u64; N]) -> [u64; N] {
        assert!(1 + N == self.kind.fixed_words());
        // SAFETY: a `Room` is made only for a kind and values that fit.
        let fields = unsafe { self.producer.write(self.kind, head, self.values, fields) };
        self.producer.publish();
        fields
    }
}

impl BufferWriter {
    pub fn new(producer: Producer, tid: u64, name: Name) -> Self {
        Self {
            producer,
            window_end: 0,
            fast_window_end: 0,
            width: 0,
            tid,
            pending_name: Some(name),
        }
    }

    #[inline(always)]
    pub fn producer(&self) -> &Producer {
        &self.producer
    }

    pub fn into_producer(self) -> Producer {
        self.producer
    }

    pub fn rename(&mut self, name: Name) {
        self.pending_name = Some(name);
        self.close_window();
    }

    /// Room for an entry, if the fast path may write it.
    #[inline(always)]
    pub fn fast_room<'a>(&'a mut self, kind: EntryKind, values: &'a [u64]) -> Option<Room<'a>> {
        let fits = self.producer.position() < self.fast_window_end && values.len() <= self.width;
        fits.then_some(Room {
            producer: &mut self.producer,
            kind,
            values,
        })
    }

    /// Room for an entry, or `None` if it is to be dropped. `ends_owed` counts the recorded scopes
    /// that are open after it.
    pub fn room<'a>(
        &'a mut self,
        run: &Run,
        kind: EntryKind,
        values: &'a [u64],
        ends_owed: impl FnOnce() -> usize,
    ) -> Option<Room<'a>> {
        let fits = self.producer.position() < self.window_end && values.len() <= self.width;
        (fits || self.make_room(run, kind, values, ends_owed())).then_some(Room {
            producer: &mut self.producer,
            kind,
            values,
        })
    }

    fn close_window(&mut self) {
        (self.window_end, self.fast_window_end) = (0, 0);
    }

    /// Finds room for one entry, writes what has to come before it, and opens a new window.
    fn make_room(&mut self, run: &Run, kind: EntryKind, values: &[u64], ends_owed: usize) -> bool {
        self.close_window();
        self.width = self.width.max(values.len()).max(run.widest());
        let entry = (kind.fixed_words() + values.len()) as u64;
        let gap = self.producer.unwritten_gap();
        let bare = entry + gap.map_or(0, |_| EntryKind::Gap.fixed_words() as u64);
        let name = self.pending_name.as_ref().map(Name::words);
        let naming = name.map_or(0, |name| {
            (EntryKind::Thread.fixed_words() + name.len()) as u64
        });
        let wanted = bare + naming + self.reserve(run, ends_owed);

        let has_all = self.producer.room() >= wanted || self.wait_for(run, wanted);
        // An end takes what was kept for it, and leaves a new name for later.
        let is_end = matches!(kind, EntryKind::End | EntryKind::Unwound);
        if !(has_all || is_end && self.producer.room() >= bare) {
            return false;
        }
        let spare = self.producer.room().saturating_sub(wanted);
        if let Some(gap) = gap {
            // SAFETY: `bare` counts the gap.
            unsafe { self.producer.write_gap(gap) };
        }
        if has_all {
            // Published with the entry, so the name never waits in the collector for a record.
            if let Some(name) = self.pending_name.take() {
                let tid = self.tid;
                // SAFETY: `wanted` counts the name.
                unsafe {
                    (self.producer).write(EntryKind::Thread, Head::ROOT, name.words(), || [tid])
                };
            }
            self.window_end = self.producer.position() + entry + self.window(spare);
            if run.clock != Clock::Monotonic {
                self.fast_window_end = self.window_end;
            }
        }
        if self.producer.room() < self.producer.capacity() / 4 * 3 {
            run.file.wakeups.wake_collector();
        }
        true
    }

    /// Counts a record that the buffer had no room for.
    pub fn lose(&mut self, run: &Run, record: Head) {
        self.close_window();
        if self.producer.unwritten_gap().is_none() {
            run.file.wakeups.wake_collector();
        }
        self.producer.lose(record, || run.clock.now(), self.tid);
    }

    /// The words of an end, and of the gap that may come before it.
    fn end_words(&self) -> u64 {
        (EntryKind::Gap.fixed_words() + EntryKind::End.fixed_words() + self.width) as u64
    }

    fn reserve(&self, run: &Run, ends_owed: usize) -> u64 {
        let words = ends_owed as u64 * self.end_words();
        match run.settings.overflow {
            Overflow::Drop => words,
            // An end can wait too. The collector could never free more room than the buffer has.
            Overflow::Wait => words.min(self.producer.capacity() / 2),
        }
    }

    /// The worst case is all begins without values: each takes two words and reserves an end.
    fn window(&self, spare: u64) -> u64 {
        let smallest = EntryKind::Begin.fixed_words() as u64;
        let last_entry = (EntryKind::LONGEST.fixed_words() + self.width) as u64 + self.end_words();
        spare.saturating_sub(last_entry) * smallest / (smallest + self.end_words())
    }

    fn wait_for(&self, run: &Run, words: u64) -> bool {
        if run.settings.overflow == Overflow::Drop {
            return false;
        }
        let wakeups = &run.file.wakeups;
        // A child that a signal handler has forked meanwhile has no collector to wait for.
        let is_over =
            || self.producer.room() >= words || wakeups.has_finished() || !run.is_this_process();
        let sleep = |longest| {
            wakeups.wake_collector();
            self.producer.sleep_for_room(is_over, longest);
        };
        let (began, mut timeout, mut slept) = (Instant::now(), StallTimeout::OF_HOOK, false);
        while !is_over() && timeout.wait(wakeups, sleep) {
            slept = true;
        }
        if slept {
            run.file.header().add_wait(began.elapsed());
        }
        self.producer.room() >= words
    }
}

const _: () = assert!(
    2 * MAX_ENTRY_VALUES < (4 << 10) / 8 / 2,
    "an entry fits the smallest buffer"
);
