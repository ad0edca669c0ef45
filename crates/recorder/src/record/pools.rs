//! The general form of the hooks for pools. No filter applies to them, or a peak would be false.

use super::general::{enter, refuse};
use super::run::Run;
use super::stack::Outcome;
use crate::abi::Site;
use crate::ring::{EntryKind, Head};

pub fn alloc(site: Option<&Site>, ring: u32, id: u64, size: u64) {
    record(site, ring, EntryKind::Alloc, |time, seq| {
        [time, seq, id, size]
    });
}

pub fn free(site: Option<&Site>, ring: u32, id: u64) {
    record(site, ring, EntryKind::Free, |time, seq| [time, seq, id]);
}

pub fn resize(site: Option<&Site>, ring: u32, id: u64, new_id: u64, size: u64) {
    record(site, ring, EntryKind::Resize, |time, seq| {
        [time, seq, id, size, new_id]
    });
}

pub fn failed(site: Option<&Site>, ring: u32, size: u64) {
    record(site, ring, EntryKind::Failed, |time, seq| [time, seq, size]);
}

pub fn waited(site: Option<&Site>, ring: u32, size: u64, ns: u64) {
    record(site, ring, EntryKind::Waited, |time, seq| {
        [time, seq, size, ns]
    });
}

fn record<const N: usize>(
    site: Option<&Site>,
    ring: u32,
    kind: EntryKind,
    fields: impl FnOnce(u64, u64) -> [u64; N],
) {
    // A lost record takes its number too, so that readers see where it was.
    let number = |run: &Run| {
        let needs_pool = !matches!(kind, EntryKind::Failed | EntryKind::Waited);
        let (own, ring) = (
            run.resolve_resource(site?, needs_pool)?,
            ring.try_into().ok()?,
        );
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
    let holder = match stack.top() {
        frame if stack.depth() > 0 && frame.outcome == Outcome::Recorded => frame.head,
        _ => own,
    };
    let head = Head::new(holder.site(), own.group()).placed(ring, 0);
    let clock = recorder.clock;
    recorder.emit(
        kind,
        head,
        &[],
        || stack.ends_owed(),
        || fields(clock.now(), seq),
    );
}
