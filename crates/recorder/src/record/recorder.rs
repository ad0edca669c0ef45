//! A thread's part in one run: its buffer, and how a record gets there or is counted as lost.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use super::name::Name;
use super::pool::OwnerThread;
use super::run::{Clock, Run};
use super::site::{Stamp, Use};
use super::stack::{Frame, Outcome, Stack};
use super::window::{Room, Window};
use super::writer::BufferWriter;
use super::{mailbox, sampler};
use crate::abi::Site;
use crate::ring::catalog::Role;
use crate::ring::{EntryKind, Head, Loss};
use scopestats_os::slot::InLibrary;

#[repr(C)]
pub struct ThreadRecorder {
    /// Open only while there is a writer.
    pub window: Window,
    pub stamp: Stamp,
    /// `None` while the run's budget has no buffer for this thread.
    pub writer: Option<BufferWriter>,
    pub clock: Clock,
    /// How many tasks to pass over before the next is recorded.
    pub tasks_to_skip: u64,
    pub task_period: u64,
    pub tid: u64,
    pub mail: mailbox::Reader,
    pub run: Arc<Run>,
}

impl ThreadRecorder {
    pub fn new(run: Arc<Run>) -> Self {
        Self {
            writer: None,
            window: Window::CLOSED,
            stamp: Stamp::of(run.epoch),
            clock: run.clock,
            tasks_to_skip: 0,
            task_period: run.settings.task_period,
            tid: run.next_tid(),
            mail: run.mailbox.reader(),
            run,
        }
    }

    pub fn take_buffer(&mut self, owner: OwnerThread, inside: &InLibrary) {
        let run = &self.run;
        // A signal handler may have forked since the hook began.
        if run.is_this_process() {
            let name = || Name::of_this_thread(run.inherited_name);
            let producer = run.pool.take(&run.file, &run.settings, owner, inside);
            self.writer = producer.map(|it| BufferWriter::new(it, self.tid, name()));
        }
    }

    /// The session holds each run until no thread does, so this frees nothing.
    pub fn leave(self, inside: &InLibrary) {
        if let Some(writer) = self.writer.filter(|_| self.run.is_this_process()) {
            self.run.pool.give_back(writer.into_producer(), inside);
        }
    }

    /// Counts in the thread's own cell, if it has one and the site is resolved.
    #[inline(always)]
    pub fn count(&self, site: &Site, role: Role, n: u64) -> Option<()> {
        let number = site.cached(Use::Counter(role), self.stamp).counter()?;
        let cell = &self.writer.as_ref()?.producer().buffer().counters()[number];
        // The cell has one writer, so no locked instruction is needed.
        let old = cell.load(Relaxed);
        cell.store(
            if role == Role::Max {
                old.max(n)
            } else {
                old.wrapping_add(n)
            },
            Relaxed,
        );
        Some(())
    }

    /// Closes the innermost scope.
    pub fn close(&mut self, stack: &mut Stack, kind: EntryKind, time: u64, values: &[u64]) {
        let frame = *stack.top();
        stack.pop();
        if self.keeps_records_of(&frame) {
            let fields = || [time, frame.began];
            self.emit(kind, frame.head(), values, || stack.ends_owed(), fields);
        }
    }

    /// Writes a record, or counts it as lost.
    pub fn emit<const N: usize>(
        &mut self,
        kind: EntryKind,
        head: Head,
        values: &[u64],
        ends_owed: impl FnOnce() -> usize,
        fields: impl FnOnce() -> [u64; N],
    ) -> Outcome {
        match self.room(kind, head, values.len(), ends_owed) {
            Ok(room) => room.write(kind, head, fields(), values),
            Err(outcome) => return outcome,
        }
        Outcome::Recorded
    }

    /// Finds room for a record, or counts it as lost. `ends_owed` counts the recorded scopes that
    /// are open after it.
    pub fn room(
        &mut self,
        kind: EntryKind,
        head: Head,
        value_count: usize,
        ends_owed: impl FnOnce() -> usize,
    ) -> Result<Room<'_>, Outcome> {
        let (window, run) = (&mut self.window, &*self.run);
        let Some(writer) = &mut self.writer else {
            run.lose(Loss::NoRing);
            return Err(Outcome::NoBuffer);
        };
        let unpublished = match window.fits(value_count) {
            true => Some(0),
            false => writer.make_room(window, run, kind, value_count, ends_owed()),
        };
        let Some(unpublished) = unpublished else {
            writer.lose(window, run, head);
            return Err(Outcome::BufferFull);
        };
        // SAFETY: it fitted, or the window was just opened for it.
        Ok(unsafe { window.room(value_count, unpublished) })
    }

    /// Whether a task or the end of this scope is to be written. If the begin was lost, so is it.
    pub fn keeps_records_of(&mut self, frame: &Frame) -> bool {
        match (frame.outcome(), &mut self.writer) {
            (Outcome::Recorded | Outcome::Filtered, _) => {}
            (Outcome::BufferFull, Some(writer)) => {
                writer.lose(&mut self.window, &self.run, frame.head())
            }
            (Outcome::BufferFull | Outcome::NoBuffer, _) => self.run.lose(Loss::NoRing),
            (Outcome::Refused, _) => self.run.lose(Loss::Refused),
        }
        frame.is_recorded()
    }

    /// The hook's own values, or else the sampler's.
    pub fn or_sampled<'a>(
        &self,
        values: &'a [u64],
        head: Head,
        depth: usize,
        ring: &mut u32,
        buffer: &'a mut sampler::Buffer,
    ) -> &'a [u64] {
        match sampler::of_group(head.group()).filter(|_| values.is_empty()) {
            Some(callback) => callback.sample(self.run.width(head.group()), depth, ring, buffer),
            None => values,
        }
    }

    /// The values for a task or the end of an open scope, whose ring a sampler can't change.
    pub fn or_sampled_in<'a>(
        &self,
        frame: &Frame,
        head: Head,
        values: &'a [u64],
        buffer: &'a mut sampler::Buffer,
    ) -> &'a [u64] {
        match frame.outcome() {
            Outcome::Recorded => {
                self.or_sampled(values, head, head.depth(), &mut head.ring().into(), buffer)
            }
            _ => values,
        }
    }
}
