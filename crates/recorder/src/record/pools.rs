//! The hooks for pools, in both forms. No filter applies to them, or a peak would be false.

use super::general::{enter, refuse};
use super::run::Run;
use super::site::Use;
use super::stack::Stack;
use super::thread::{Entered, even_after_exit};
use super::window::Room;
use crate::abi::Site;
use crate::ring::{EntryKind, Head};
use scopestats_model::PoolOp;

/// An entry's fields after its time and number, as [`EntryKind`] lists them, and then anything.
pub type Fields = [u64; 3];

/// As the forms in [`super::fast`].
#[inline(always)]
pub fn fast<const CALLS: bool>(site: &Site, ring: u32, op: PoolOp, fields: Fields) -> Option<()> {
    let thread = Entered::quickly::<CALLS>()?;
    let (recorder, ring) = (&mut *thread.recorder, ring.try_into().ok()?);
    let own = (site.cached(Use::Span, recorder.stamp)).resource(needs_pool(op))?;
    let (room, time) = recorder.window.timed_room::<CALLS>(0)?;
    let seq = recorder.run.instances.next(own.group(), ring);
    write(room, op, head(thread.stack, own, ring), [time, seq], fields);
    Some(())
}

/// The C library frees memory after a thread's last destructor, and one lost call would cost the
/// pool all its exact figures.
pub fn general(site: Option<&Site>, ring: u32, op: PoolOp, fields: Fields) {
    even_after_exit(|| record(site, ring, op, fields));
}

fn record(site: Option<&Site>, ring: u32, op: PoolOp, fields: Fields) {
    // A lost record takes its number too, so that readers see where it was.
    let number = |run: &Run| {
        let own = run.resolve_resource(site?, needs_pool(op))?;
        let ring = ring.try_into().ok()?;
        Some((own, ring, run.instances.next(own.group(), ring)))
    };
    let thread = match enter() {
        Ok(thread) => thread,
        Err(cause) => {
            cause.count_loss(|run, why| (number(run), run.lose(why)));
            return;
        }
    };
    let (recorder, stack) = (&mut *thread.recorder, &*thread.stack);
    let Some((own, ring, seq)) = number(&recorder.run) else {
        return refuse(&recorder.run);
    };
    // The time goes with the number, and so comes before any wait for room.
    let (head, time) = (head(stack, own, ring), recorder.clock.now());
    if let Ok(room) = recorder.room(kind(op), head, 0, || stack.ends_owed()) {
        write(room, op, head, [time, seq], fields);
    }
}

#[inline(always)]
fn needs_pool(op: PoolOp) -> bool {
    !matches!(op, PoolOp::Failed | PoolOp::Waited)
}

#[inline(always)]
fn kind(op: PoolOp) -> EntryKind {
    match op {
        PoolOp::Alloc => EntryKind::Alloc,
        PoolOp::Free => EntryKind::Free,
        PoolOp::Resize => EntryKind::Resize,
        PoolOp::Failed => EntryKind::Failed,
        PoolOp::Waited => EntryKind::Waited,
    }
}

/// The site is the innermost open scope's, whether or not that is recorded, or else the hook's own.
#[inline(always)]
fn head(stack: &Stack, own: Head, ring: u8) -> Head {
    let site = match stack.top().head().site() {
        0 => own.site(),
        scope => scope,
    };
    Head::new(site, own.group()).placed(ring, 0)
}

#[inline(always)]
fn write(room: Room, op: PoolOp, head: Head, [time, seq]: [u64; 2], [a, b, c]: Fields) {
    match op {
        PoolOp::Free | PoolOp::Failed => room.write(kind(op), head, [time, seq, a], &[]),
        PoolOp::Alloc | PoolOp::Waited => room.write(kind(op), head, [time, seq, a, b], &[]),
        PoolOp::Resize => room.write(kind(op), head, [time, seq, a, b, c], &[]),
    }
}
