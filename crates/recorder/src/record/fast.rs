//! The usual call of each hook: no system call and no lock. `None` means that the call is not a
//! usual one and that nothing has been done.
//!
//! Each is compiled twice. With `CALLS` it may call a sampler, the monotonic clock or the loader's
//! search for the thread. Without, it declines those cases, and so has no registers to save.

use std::mem::MaybeUninit;

use super::general::refuse;
use super::recorder::ThreadRecorder;
use super::sampler::{self, Callback};
use super::site::Use;
use super::stack::Vacancy;
use super::thread::Entered;
use crate::abi::{Site, Token};
use crate::config::MAX_VALUES;
use crate::ring::catalog::Role;
use crate::ring::{EntryKind, Head};

#[inline(always)]
pub fn begin<const CALLS: bool>(site: &Site, mut ring: u32, values: &[u64]) -> Option<Token> {
    let thread = Entered::quickly::<CALLS>()?;
    let recorder = &mut *thread.recorder;
    let resolved = site.cached(Use::Scope, recorder.stamp);
    let vacancy = thread.stack.vacancy()?;
    if let Some(site) = resolved.filtered() {
        return Some(vacancy.open_filtered(site));
    }
    let origin = resolved.head()?;
    if !values.is_empty() || !sampler::is_set(origin.group()) {
        return open::<CALLS>(recorder, vacancy, origin, ring, values);
    }
    let (callback, width) = sampler_of::<CALLS>(recorder, origin)?;
    let (depth, mut buffer) = (vacancy.head(origin, 0).depth(), MaybeUninit::uninit());
    let values = callback.sample(width, depth, &mut ring, &mut buffer);
    // The general form would ask the sampler again.
    if u8::try_from(ring).is_err() {
        refuse(&recorder.run);
        return Some(vacancy.open_refused(origin));
    }
    open::<CALLS>(recorder, vacancy, origin, ring, values)
}

#[inline(always)]
fn open<const CALLS: bool>(
    recorder: &mut ThreadRecorder,
    vacancy: Vacancy,
    origin: Head,
    ring: u32,
    values: &[u64],
) -> Option<Token> {
    let head = vacancy.head(origin, ring.try_into().ok()?);
    let (room, began) = recorder.window.timed_room::<CALLS>(values.len())?;
    let token = vacancy.open_recorded(head, began);
    room.write(EntryKind::Begin, head, [began], values);
    Some(token)
}

#[inline(always)]
pub fn end<const CALLS: bool>(token: Token, values: &[u64]) -> Option<()> {
    let thread = Entered::quickly::<CALLS>()?;
    if thread.stack.pop_filtered(token) {
        return Some(());
    }
    let scope = thread.stack.innermost(token)?;
    let (head, began) = (scope.frame().head(), scope.frame().began);
    write_in_scope::<CALLS>(thread.recorder, EntryKind::End, head, began, values)?;
    scope.close();
    Some(())
}

#[inline(always)]
pub fn task<const CALLS: bool>(site: &Site, id: u64, values: &[u64]) -> Option<()> {
    let thread = Entered::quickly::<CALLS>()?;
    let (recorder, frame) = (&mut *thread.recorder, thread.stack.top());
    if frame.is_filtered() || recorder.task_period == 0 {
        return Some(());
    }
    if recorder.tasks_to_skip > 0 {
        recorder.tasks_to_skip -= 1;
        return Some(());
    }
    let group = site.cached(Use::Task, recorder.stamp).head()?;
    let head = frame.is_recorded().then(|| frame.head().in_group_of(group));
    write_in_scope::<CALLS>(recorder, EntryKind::Task, head?, id, values)?;
    recorder.tasks_to_skip = recorder.task_period - 1;
    Some(())
}

#[inline(always)]
pub fn count<const CALLS: bool>(site: &Site, role: Role, n: u64) -> Option<()> {
    Entered::quickly::<CALLS>()?.recorder.count(site, role, n)
}

/// Writes a task or an end. Its time is read first, so that a scope's does not include its sampler's.
#[inline(always)]
fn write_in_scope<const CALLS: bool>(
    recorder: &mut ThreadRecorder,
    kind: EntryKind,
    head: Head,
    field: u64,
    values: &[u64],
) -> Option<()> {
    if !values.is_empty() || !sampler::is_set(head.group()) {
        let (room, time) = recorder.window.timed_room::<CALLS>(values.len())?;
        room.write(kind, head, [time, field], values);
        return Some(());
    }
    let (callback, width) = sampler_of::<CALLS>(recorder, head)?;
    let (room, time) = recorder.window.timed_room::<CALLS>(width)?;
    let mut buffer = MaybeUninit::uninit();
    let values = callback.sample(width, head.depth(), &mut head.ring().into(), &mut buffer);
    room.write(kind, head, [time, field], values);
    Some(())
}

/// The group's sampler and how many values it gives, if those will fit. So it is not called twice.
#[inline(always)]
fn sampler_of<const CALLS: bool>(
    recorder: &ThreadRecorder,
    head: Head,
) -> Option<(&'static Callback, usize)> {
    let callback = CALLS.then(|| sampler::of_group(head.group()))??;
    let width = recorder.run.width(head.group());
    (width <= MAX_VALUES && recorder.window.fits(width)).then_some((callback, width))
}
