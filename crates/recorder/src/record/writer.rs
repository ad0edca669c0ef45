//! Finds room for a thread's entries in its buffer, and waits or drops when there is none.

use std::time::Instant;

use super::name::Name;
use super::run::Run;
use super::window::Window;
use crate::config::Overflow;
use crate::ring::{EntryKind, Head, MAX_ENTRY_VALUES, Producer, StallTimeout};

pub struct BufferWriter {
    producer: Producer,
    /// The most values that an entry has had, or that a sampler may give.
    width: usize,
    tid: u64,
    /// Set until an entry has said which thread writes the buffer.
    pending_name: Option<Name>,
}

impl BufferWriter {
    pub fn new(producer: Producer, tid: u64, name: Name) -> Self {
        Self {
            producer,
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

    pub fn rename(&mut self, window: &mut Window, name: Name) {
        self.pending_name = Some(name);
        *window = Window::CLOSED;
    }

    /// Finds room for one entry, writes what has to come before it, and opens a new window.
    /// Returns how many words are to be published with the entry, or `None` if it is to be dropped.
    pub fn make_room(
        &mut self,
        window: &mut Window,
        run: &Run,
        kind: EntryKind,
        value_count: usize,
        ends_owed: usize,
    ) -> Option<u64> {
        *window = Window::CLOSED;
        self.width = self.width.max(value_count).max(run.widest());
        let entry = (kind.fixed_words() + value_count) as u64;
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
            return None;
        }
        let spare = self.producer.room().saturating_sub(wanted);
        if let Some(gap) = gap {
            // SAFETY: `bare` counts the gap.
            unsafe { self.producer.write_gap(gap) };
        }
        // Published with the entry, so the name never waits in the collector for a record.
        let name = self.pending_name.take_if(|_| has_all);
        let unpublished = name.map_or(0, |name| {
            let (mut appender, _) = self.producer.appender(0);
            // SAFETY: the appender is fresh, and `wanted` counts the name.
            unsafe { appender.write(EntryKind::Thread, Head::ROOT, [self.tid], name.words()) }
        });
        if self.producer.room() < self.producer.capacity() / 4 * 3 {
            run.file.wakeups.wake_collector();
        }
        let (appender, until_wrap) = self.producer.appender(unpublished);
        let words = entry + if has_all { self.window(spare) } else { 0 };
        let end = appender.address() + 8 * words.min(until_wrap) as usize;
        // SAFETY: the first entry is this one, and `spare` has room for all that may follow it. The
        // window belongs to the same thread recorder as this writer, whose other writes close it.
        *window = unsafe { Window::new(appender, end, self.width, run.clock) };
        Some(unpublished)
    }

    /// Counts a record that the buffer had no room for.
    pub fn lose(&mut self, window: &mut Window, run: &Run, record: Head) {
        *window = Window::CLOSED;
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
