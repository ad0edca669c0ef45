//! Every call of each hook: first uses, full buffers, skipped scopes and wrong calls.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::Relaxed;

use super::name::Name;
use super::run::Run;
use super::site::{Resolved, Use};
use super::stack::Outcome;
use super::thread::{Entered, NotEntered};
use super::token::{self, NO_TOKEN};
use crate::abi::{SCOPESTATS_NOW, Site, Token};
use crate::ring::catalog::Role;
use crate::ring::{EntryKind, Head, Loss, MAX_DEPTH, MAX_THREAD_NAME, Misuse};
use scopestats_model::error::ErrorCode;

pub(super) fn enter<'a>() -> Result<Entered<'a>, NotEntered> {
    match Run::is_paused() {
        true => Err(NotEntered::Ignored),
        false => enter_even_if_paused(),
    }
}

fn enter_even_if_paused<'a>() -> Result<Entered<'a>, NotEntered> {
    let mut thread = Entered::new()?;
    thread.catch_up();
    Ok(thread)
}

pub fn begin(site: Option<&Site>, mut ring: u32, values: &[u64]) -> Token {
    let resolve = |run: &Run| site.map_or(Resolved::REFUSED, |site| run.resolve(site, Use::Scope));
    let lose_frameless = |run: &Run, why| {
        if resolve(run).filtered().is_some() {
            return NO_TOKEN;
        }
        run.lose(why);
        token::frameless(run.epoch, why)
    };
    let mut thread = match enter() {
        Ok(thread) => thread,
        Err(cause) => return cause.count_loss(lose_frameless).unwrap_or(NO_TOKEN),
    };
    let (recorder, stack) = (&mut *thread.recorder, &mut *thread.stack);
    recorder.make_room_for_scope(stack);
    let (resolved, depth) = (resolve(&recorder.run), stack.depth());
    if depth >= MAX_DEPTH && resolved.filtered().is_none() {
        recorder.run.note(Misuse::TooDeep);
    }
    if stack.is_full() {
        return lose_frameless(&recorder.run, Loss::Refused);
    }
    if let Some(site) = resolved.filtered() {
        return thread.open_unrecorded(Outcome::Filtered, site);
    }

    let mut buffer = MaybeUninit::uninit();
    let origin = resolved.head().filter(|_| depth < MAX_DEPTH);
    let values = origin.map_or(values, |at| {
        recorder.or_sampled(values, at, depth, &mut ring, &mut buffer)
    });
    let Some((origin, ring)) = origin.zip(u8::try_from(ring).ok()) else {
        if depth < MAX_DEPTH {
            recorder.run.note(Misuse::BadArgument);
        }
        recorder.run.lose(Loss::Refused);
        return thread.open_unrecorded(Outcome::Refused, resolved.head().unwrap_or(Head::ROOT));
    };
    let (head, clock) = (origin.placed(ring, depth), recorder.clock);
    let mut began = 0;
    let outcome = recorder.emit(
        EntryKind::Begin,
        head,
        values,
        || stack.ends_owed() + 1,
        || {
            began = clock.now();
            [began]
        },
    );
    let frame = stack.push(outcome, head);
    frame.began = began;
    frame.token()
}

pub fn end(token: Token, values: &[u64]) {
    if token::is_frameless(token) {
        Run::with_current(|run| token::loss(run.epoch, token).map(|why| run.lose(why)));
        return;
    }
    let thread = match enter_even_if_paused() {
        Ok(thread) => thread,
        Err(cause) => return cause.count_loss(Run::lose).unwrap_or(()),
    };
    let (recorder, stack) = (&mut *thread.recorder, &mut *thread.stack);
    if !stack.holds(token) {
        if !recorder.run.earlier_series.contains(token) {
            recorder.run.note(Misuse::UnmatchedEnd);
            if !stack.is_own(token) {
                recorder.run.post_end(token);
            }
        }
        return;
    }
    let time = recorder.clock.now();
    while stack.top().token() != token {
        recorder.close(stack, EntryKind::Unwound, time, &[]);
    }
    let mut buffer = MaybeUninit::uninit();
    let values = recorder.or_sampled_in(stack.top(), stack.top().head(), values, &mut buffer);
    recorder.close(stack, EntryKind::End, time, values);
}

/// Without a site, the values are those of the scope's group.
pub fn task(site: Option<&Site>, id: u64, values: &[u64]) {
    let thread = match enter() {
        Ok(thread) => thread,
        Err(cause) => {
            cause.count_loss(|run, why| (run.settings.task_period > 0).then(|| run.lose(why)));
            return;
        }
    };
    let (recorder, stack) = (&mut *thread.recorder, &*thread.stack);
    let frame = stack.top();
    if frame.is_filtered() || recorder.task_period == 0 {
        return;
    }
    if recorder.tasks_to_skip > 0 {
        recorder.tasks_to_skip -= 1;
        return;
    }
    recorder.tasks_to_skip = recorder.task_period - 1;
    let group = site.map_or(Some(frame.head()), |site| {
        recorder.run.resolve(site, Use::Task).head()
    });
    let Some(group) = group else {
        return refuse(&recorder.run);
    };
    if recorder.keeps_records_of(frame) {
        let (head, time) = (frame.head().in_group_of(group), recorder.clock.now());
        let mut buffer = MaybeUninit::uninit();
        let values = recorder.or_sampled_in(frame, head, values, &mut buffer);
        recorder.emit(
            EntryKind::Task,
            head,
            values,
            || stack.ends_owed(),
            || [time, id],
        );
    }
}

/// With a parent, 0 included, it is the span's begin; without, its end.
pub fn span(site: Option<&Site>, id: u64, parent: Option<u64>, time_ns: u64) {
    let thread = match enter() {
        Ok(thread) => thread,
        Err(cause) => return cause.count_loss(Run::lose).unwrap_or(()),
    };
    let (recorder, ends_owed) = (&mut *thread.recorder, || thread.stack.ends_owed());
    let head = site.map_or(Some(Head::ROOT), |site| {
        recorder
            .run
            .resolve(site, Use::Span)
            .without_resource()
            .head()
    });
    let (head, time) = match (head, time_ns) {
        (None, _) => return refuse(&recorder.run),
        (Some(head), SCOPESTATS_NOW) => (head, recorder.clock.now()),
        (Some(head), time) => (head.with_own_time(), time),
    };
    match parent {
        Some(parent) => recorder.emit(EntryKind::SpanBegin, head, &[], ends_owed, || {
            [time, id, parent]
        }),
        None => recorder.emit(EntryKind::SpanEnd, head, &[], ends_owed, || [time, id]),
    };
}

/// A count is never lost: a thread that can't use a cell of its own uses the shared one.
pub fn count(site: Option<&Site>, role: Role, n: u64) {
    let thread = enter();
    let in_own_cell = || thread.as_ref().ok()?.recorder.count(site?, role, n);
    if matches!(thread, Err(NotEntered::Ignored)) || in_own_cell().is_some() {
        return;
    }
    Run::with_current(|run| {
        let Some(number) = site.and_then(|site| run.resolve(site, Use::Counter(role)).counter())
        else {
            return run.note(Misuse::BadArgument);
        };
        let cell = &run.file.header().counters[number];
        match role {
            Role::Max => cell.fetch_max(n, Relaxed),
            _ => cell.fetch_add(n, Relaxed),
        };
    });
}

/// Names the calling thread and, if a run is on, gives it a ring.
pub fn attach(name: Option<&[u8]>, prefault: bool) -> Result<(), (ErrorCode, &'static str)> {
    if name.is_some_and(|name| name.len() > MAX_THREAD_NAME) {
        return Err((ErrorCode::Input, "a thread's name is at most 64 bytes"));
    }
    let name = name.map(Name::give);
    let thread = match enter_even_if_paused() {
        Ok(thread) => thread,
        Err(NotEntered::Ignored) => return Ok(()),
        Err(NotEntered::Lost(_)) => {
            return Err((
                ErrorCode::State,
                "this thread is inside a hook, exiting or out of memory",
            ));
        }
    };
    let writer = thread.recorder.writer.as_mut();
    let writer = writer.ok_or((
        ErrorCode::State,
        "the ring budget is spent; raise --scope-stats-ring-budget",
    ))?;
    if prefault {
        writer.producer().buffer().prefault();
    }
    if let Some(name) = name {
        writer.rename(&mut thread.recorder.window, name);
    }
    Ok(())
}

/// Counts a call whose arguments were wrong.
pub fn note_bad_argument() {
    Run::with_current(|run| run.note(Misuse::BadArgument));
}

pub(super) fn refuse(run: &Run) {
    run.note(Misuse::BadArgument);
    run.lose(Loss::Refused);
}

impl NotEntered {
    /// Calls `lose` with the run, if the hook's record counts as lost.
    pub(super) fn count_loss<T>(self, lose: impl FnOnce(&Run, Loss) -> T) -> Option<T> {
        match self {
            Self::Ignored => None,
            Self::Lost(why) => Run::with_current(|run| lose(run, why)),
        }
    }
}
