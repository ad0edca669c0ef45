//! The usual call of each hook: no system call, no lock, no call at all. `None` means that the
//! call is not a usual one and that nothing has been done.

use super::recorder::ThreadRecorder;
use super::run::Clock;
use super::sampler;
use super::site::{Resolved, Use};
use super::stack::Outcome;
use super::thread::Entered;
use super::writer::Room;
use crate::abi::{Site, Token};
use crate::ring::catalog::Role;
use crate::ring::{EntryKind, MAX_DEPTH};
use scopestats_os as os;

#[inline(always)]
pub fn begin(site: &Site, ring: u32, values: &[u64]) -> Option<Token> {
    let thread = Entered::quickly()?;
    let resolved = site.cached(Use::Scope, thread.recorder.epoch);
    let depth = Some(thread.stack.depth()).filter(|&depth| depth < MAX_DEPTH)?;
    if resolved == Resolved::FILTERED {
        return Some(thread.stack.push(Outcome::Filtered).token);
    }
    let head = resolved.head()?.placed(ring.try_into().ok()?, depth);
    let (room, now) = find_room(thread.recorder, EntryKind::Begin, values)?;
    thread.stack.push(Outcome::Recorded).head = head;
    let [began] = room.write(head, || [now()]);
    // Finding the frame again is cheaper than saving a register for it.
    let frame = thread.stack.top_mut();
    frame.began = began;
    Some(frame.token)
}

#[inline(always)]
pub fn end(token: Token, values: &[u64]) -> Option<()> {
    let thread = Entered::quickly()?;
    let scope = thread.stack.innermost(token)?;
    if scope.frame().outcome != Outcome::Recorded {
        return (scope.frame().outcome == Outcome::Filtered).then(|| _ = scope.close());
    }
    let (room, now) = find_room(thread.recorder, EntryKind::End, values)?;
    let frame = scope.close();
    room.write(frame.head, || [now(), frame.began]);
    Some(())
}

#[inline(always)]
pub fn task(site: &Site, id: u64, values: &[u64]) -> Option<()> {
    let thread = Entered::quickly()?;
    let (frame, period) = (thread.stack.top(), thread.recorder.task_period);
    if frame.outcome == Outcome::Filtered || period == 0 {
        return Some(());
    }
    if thread.recorder.tasks_to_skip > 0 {
        thread.recorder.tasks_to_skip -= 1;
        return Some(());
    }
    let group = site.cached(Use::Task, thread.recorder.epoch).head()?;
    let (room, now) = find_room(thread.recorder, EntryKind::Task, values)
        .filter(|_| frame.outcome == Outcome::Recorded)?;
    room.write(frame.head.in_group_of(group), || [now(), id]);
    thread.recorder.tasks_to_skip = period - 1;
    Some(())
}

#[inline(always)]
pub fn count(site: &Site, role: Role, n: u64) -> Option<()> {
    Entered::quickly()?.recorder.count(site, role, n)
}

/// Room for the entry and the thread's clock, if the entry can go straight in.
#[inline(always)]
fn find_room<'a>(
    recorder: &'a mut ThreadRecorder,
    kind: EntryKind,
    values: &'a [u64],
) -> Option<(Room<'a>, impl Fn() -> u64 + Copy + use<'a>)> {
    // A sampler is a call, for which every hook would have to save registers.
    if values.is_empty() && sampler::is_any_set() {
        return None;
    }
    let (writer, clock) = (&mut recorder.writer, &recorder.clock);
    let room = writer.as_mut()?.fast_room(kind, values)?;
    Some((room, move || {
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
