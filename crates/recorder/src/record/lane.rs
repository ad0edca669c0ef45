//! A thread's way into its ring, and what it does when the ring is full.
//!
//! The fast path does not count free words. It is granted a window in which any mix of entries
//! fits, with room left over for the end of every scope they open, and compares one position.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::name::Name;
use super::{Clock, Run};
use crate::config::Overflow;
use crate::ring::{Head, Kind, MAX_ENTRY_VALUES, Patience, Producer, Ring};

pub struct Lane<'run> {
    producer: Producer<'run>,
    /// An entry may start before this position.
    window_end: u64,
    /// The same for the fast path; 0 with the monotonic clock, which it can't call.
    fast_window_end: u64,
    /// The most values that such an entry may have.
    width: usize,
    ring: Ring<'run>,
    pub index: usize,
    tid: u64,
    /// Set while the ring has yet to be told who writes it.
    unannounced: Option<Name>,
}

impl<'run> Lane<'run> {
    pub fn new(ring: Ring<'run>, index: usize, tid: u64, name: Name) -> Self {
        let (producer, unannounced) = (ring.producer(), Some(name));
        Self {
            producer,
            window_end: 0,
            fast_window_end: 0,
            width: 0,
            ring,
            index,
            tid,
            unannounced,
        }
    }

    #[inline(always)]
    pub fn ring(&self) -> Ring<'run> {
        self.ring
    }

    pub fn rename(&mut self, name: Name) {
        self.unannounced = Some(name);
        self.close_window();
    }

    #[inline(always)]
    pub fn has_fast_window_for(&self, values: &[u64]) -> bool {
        self.producer.position() < self.fast_window_end && values.len() <= self.width
    }

    fn close_window(&mut self) {
        (self.window_end, self.fast_window_end) = (0, 0);
    }

    /// Writes and publishes an entry that there is room for. `fields` runs once the values are
    /// stored, so that those stores finish while the clock is read.
    #[inline(always)]
    pub fn write<const N: usize>(
        &mut self,
        kind: Kind,
        head: Head,
        values: &[u64],
        fields: impl FnOnce() -> [u64; N],
    ) -> [u64; N] {
        let fields = self.stage(kind, head, values, fields);
        self.producer.publish();
        fields
    }

    #[inline(always)]
    fn stage<const N: usize>(
        &mut self,
        kind: Kind,
        head: Head,
        values: &[u64],
        fields: impl FnOnce() -> [u64; N],
    ) -> [u64; N] {
        debug_assert_eq!(1 + N, kind.fixed_words());
        let words = self.producer.claim(1 + N + values.len());
        store_all(&words[1 + N..], values);
        words[0].store(head.sealed(kind, values.len()), Relaxed);
        let fields = fields();
        for (word, &field) in words[1..].iter().zip(&fields) {
            word.store(field, Relaxed);
        }
        fields
    }

    /// Makes room for one entry, which the caller must then write. False if it is to be dropped.
    /// `ends_owed` counts the recorded scopes that are open after it.
    pub fn make_room(
        &mut self,
        run: &Run,
        kind: Kind,
        values: &[u64],
        ends_owed: impl FnOnce() -> usize,
    ) -> bool {
        if self.producer.position() < self.window_end && values.len() <= self.width {
            return true;
        }
        self.close_window();
        self.width = self.width.max(values.len()).max(run.widest());
        let entry = (kind.fixed_words() + values.len()) as u64;
        let gap = self.ring.untold_gap();
        let bare = entry + gap.map_or(0, |_| Kind::Gap.fixed_words() as u64);
        let name = self.unannounced.as_ref().map(Name::words);
        let announcement = name.map_or(0, |name| (Kind::Thread.fixed_words() + name.len()) as u64);
        let wanted = bare + announcement + self.reserve(run, ends_owed());

        let has_all = self.producer.room() >= wanted || self.wait_for(run, wanted);
        // An end takes what was kept for it, and leaves a new name for later.
        let is_end = matches!(kind, Kind::End | Kind::Unwound);
        if !(has_all || is_end && self.producer.room() >= bare) {
            return false;
        }
        let spare = self.producer.room().saturating_sub(wanted);
        if let Some(gap) = gap {
            self.stage(Kind::Gap, gap.first, &[], || [gap.time, gap.tid, gap.lost]);
            self.producer.publish();
            self.ring.mark_told(gap);
        }
        if has_all {
            // Published with the entry, so the name never waits in the collector for a record.
            if let Some(name) = self.unannounced.take() {
                let tid = self.tid;
                self.stage(Kind::Thread, Head::ROOT, name.words(), || [tid]);
            }
            self.window_end = self.producer.position() + entry + self.window(spare);
            if run.clock != Clock::Monotonic {
                self.fast_window_end = self.window_end;
            }
        }
        if self.producer.room() < self.producer.capacity() / 4 * 3 {
            run.file.signals.wake_collector();
        }
        true
    }

    /// Counts a record that the ring had no room for.
    pub fn lose(&mut self, run: &Run, record: Head) {
        self.close_window();
        if self.ring.untold_gap().is_none() {
            run.file.signals.wake_collector();
        }
        self.ring.lose(record, || run.clock.now(), self.tid);
    }

    /// The words of an end, and of the gap that may come before it.
    fn end_words(&self) -> u64 {
        (Kind::Gap.fixed_words() + Kind::End.fixed_words() + self.width) as u64
    }

    fn reserve(&self, run: &Run, ends_owed: usize) -> u64 {
        let words = ends_owed as u64 * self.end_words();
        match run.settings.overflow {
            Overflow::Drop => words,
            // An end can wait too. The collector could never free more room than the ring has.
            Overflow::Wait => words.min(self.producer.capacity() / 2),
        }
    }

    /// The worst case is all begins without values: each takes two words and reserves an end.
    fn window(&self, spare: u64) -> u64 {
        let smallest = Kind::Begin.fixed_words() as u64;
        let last_entry = (Kind::SpanBegin.fixed_words() + self.width) as u64 + self.end_words();
        spare.saturating_sub(last_entry) * smallest / (smallest + self.end_words())
    }

    fn wait_for(&self, run: &Run, words: u64) -> bool {
        if run.settings.overflow == Overflow::Drop {
            return false;
        }
        let signals = &run.file.signals;
        // A child that a signal handler has forked meanwhile has no collector to wait for.
        let is_over =
            || self.producer.room() >= words || signals.has_finished() || !run.is_this_process();
        let sleep = |nap| {
            signals.wake_collector();
            self.ring.sleep_for_room(is_over, nap);
        };
        let (began, mut patience, mut slept) = (Instant::now(), Patience::OF_HOOK, false);
        while !is_over() && patience.wait(signals, sleep) {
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
    "an entry fits the smallest ring"
);

/// Up to eight take no loop, since the stretches that are copied may overlap.
#[inline(always)]
fn store_all(words: &[AtomicU64], values: &[u64]) {
    let store_one = |at: usize| words[at].store(values[at], Relaxed);
    let store_two = |at: usize| {
        let (from, to) = (&values[at..at + 2], &words[at..at + 2]);
        // SAFETY: the layouts are the same, and nobody else uses claimed words until they are published.
        unsafe {
            from.as_ptr()
                .copy_to_nonoverlapping(to.as_ptr().cast_mut().cast(), 2)
        };
    };
    match values.len() {
        0 => {}
        len @ 1..4 => [0, len / 2, len - 1].into_iter().for_each(store_one),
        len @ 4..=8 => [0, 2, len - 4, len - 2].into_iter().for_each(store_two),
        len => (0..len).for_each(store_one),
    }
}
