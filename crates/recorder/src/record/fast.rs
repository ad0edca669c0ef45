//! The usual call of each hook: no system call, no lock, no call at all. `None` means that the
//! call is not a usual one and that nothing has been done.

use std::sync::atomic::Ordering::Relaxed;

use super::lane::Lane;
use super::site::{Settled, Use};
use super::stack::Fate;
use super::thread::{Entered, Recorder};
use super::{Clock, sampler};
use crate::abi::{Site, Token};
use crate::ring::catalog::Role;
use crate::ring::{Kind, MAX_DEPTH};
use scopestats_os as os;

#[inline(always)]
pub fn begin(site: &Site, ring: u32, values: &[u64]) -> Option<Token> {
    let thread = Entered::quickly()?;
    let settled = site.cached(Use::Scope, thread.recorder.epoch);
    let depth = Some(thread.stack.depth()).filter(|&depth| depth < MAX_DEPTH)?;
    if settled == Settled::FILTERED {
        return Some(thread.stack.push(Fate::Filtered).token);
    }
    let head = settled.head()?.placed(ring.try_into().ok()?, depth);
    let (lane, now) = open_lane(thread.recorder, values)?;
    thread.stack.push(Fate::Recorded).head = head;
    let [began] = lane.write(Kind::Begin, head, values, || [now()]);
    // Finding the frame again is cheaper than saving a register for it.
    let frame = thread.stack.top_mut();
    frame.began = began;
    Some(frame.token)
}

#[inline(always)]
pub fn end(token: Token, values: &[u64]) -> Option<()> {
    let thread = Entered::quickly()?;
    let scope = thread.stack.innermost(token)?;
    if scope.frame().fate != Fate::Recorded {
        return (scope.frame().fate == Fate::Filtered).then(|| _ = scope.close());
    }
    let (lane, now) = open_lane(thread.recorder, values)?;
    let frame = scope.close();
    lane.write(Kind::End, frame.head, values, || [now(), frame.began]);
    Some(())
}

#[inline(always)]
pub fn task(site: &Site, id: u64, values: &[u64]) -> Option<()> {
    let thread = Entered::quickly()?;
    let (frame, period) = (thread.stack.top(), thread.recorder.task_period);
    if frame.fate == Fate::Filtered || period == 0 {
        return Some(());
    }
    if thread.recorder.tasks_to_skip > 0 {
        thread.recorder.tasks_to_skip -= 1;
        return Some(());
    }
    let group = site.cached(Use::Task, thread.recorder.epoch).head()?;
    let (lane, now) =
        open_lane(thread.recorder, values).filter(|_| frame.fate == Fate::Recorded)?;
    lane.write(Kind::Task, frame.head.in_group_of(group), values, || {
        [now(), id]
    });
    thread.recorder.tasks_to_skip = period - 1;
    Some(())
}

#[inline(always)]
pub fn count(site: &Site, role: Role, n: u64) -> Option<()> {
    Entered::quickly()?.count(site, role, n)
}

impl Entered<'_> {
    #[inline(always)]
    pub(super) fn count(&self, site: &Site, role: Role, n: u64) -> Option<()> {
        let number = site
            .cached(Use::Counter(role), self.recorder.epoch)
            .counter()?;
        let cell = &self.recorder.lane.as_ref()?.ring().counters()[number];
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
}

/// The thread's lane and its clock, if an entry with these values can go straight in.
#[inline(always)]
fn open_lane<'a>(
    recorder: &'a mut Recorder,
    values: &[u64],
) -> Option<(&'a mut Lane<'static>, impl Fn() -> u64 + Copy + use<'a>)> {
    // A sampler is a call, for which every hook would have to save registers.
    if values.is_empty() && sampler::is_any_set() {
        return None;
    }
    let (lane, clock) = (&mut recorder.lane, &recorder.clock);
    let lane = lane
        .as_mut()
        .filter(|lane| lane.has_fast_window_for(values))?;
    Some((lane, move || {
        if *clock == Clock::Counter {
            os::clock::counter()
        } else {
            lay_out_of_line();
            0
        }
    }))
}

/// Keeps a jump out of the other branch.
#[cold]
#[inline(always)]
fn lay_out_of_line() {}
