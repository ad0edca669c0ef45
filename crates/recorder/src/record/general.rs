//! Every call of each hook: first uses, samplers, full rings, skipped scopes and wrong calls.

use std::sync::atomic::Ordering::Relaxed;

use super::name::Name;
use super::site::{Settled, Use};
use super::stack::{Fate, Frame, NO_TOKEN, Stack, Tokens};
use super::thread::{Barred, Entered, Recorder};
use super::{Run, sampler};
use crate::abi::{SCOPESTATS_NOW, Site, Token};
use crate::ring::catalog::Role;
use crate::ring::{Head, Kind, Loss, MAX_DEPTH, MAX_THREAD_NAME, Misuse};

fn enter<'a>() -> Result<Entered<'a>, Barred> {
    let mut thread = Entered::new()?;
    thread.close_migrated_scopes();
    Ok(thread)
}

pub fn begin(site: Option<&Site>, mut ring: u32, values: &[u64]) -> Token {
    let settle = |run: &Run| site.map_or(Settled::REFUSED, |site| run.settle(site, Use::Scope));
    let lose_frameless = |run: &Run, why| {
        if settle(run) == Settled::FILTERED {
            return NO_TOKEN;
        }
        run.lose(why);
        Tokens::frameless(run.epoch, why)
    };
    let mut thread = match enter() {
        Ok(thread) => thread,
        Err(barred) => return barred.visit(lose_frameless).unwrap_or(NO_TOKEN),
    };
    thread.make_room_for_scope();
    let (recorder, stack) = (&mut *thread.recorder, &mut *thread.stack);
    let (settled, depth) = (settle(&recorder.run), stack.depth());
    if depth >= MAX_DEPTH && settled != Settled::FILTERED {
        recorder.run.note(Misuse::TooDeep);
    }
    if stack.is_full() {
        return lose_frameless(&recorder.run, Loss::Refused);
    }
    if settled == Settled::FILTERED {
        return stack.push(Fate::Filtered).token;
    }

    let mut buffer = None;
    let origin = settled.head().filter(|_| depth < MAX_DEPTH);
    let values = origin.map_or(values, |at| {
        recorder.or_sampled(values, at, depth, &mut ring, &mut buffer)
    });
    let Some((origin, ring)) = origin.zip(u8::try_from(ring).ok()) else {
        if depth < MAX_DEPTH {
            recorder.run.note(Misuse::BadArgument);
        }
        recorder.run.lose(Loss::Refused);
        return stack.push(Fate::Refused).token;
    };
    let (head, clock) = (origin.placed(ring, depth), recorder.clock);
    let mut began = 0;
    let fate = recorder.emit(
        Kind::Begin,
        head,
        values,
        || stack.ends_owed() + 1,
        || {
            began = clock.now();
            [began]
        },
    );
    let frame = stack.push(fate);
    (frame.head, frame.began) = (head, began);
    frame.token
}

pub fn end(token: Token, values: &[u64]) {
    if Tokens::is_frameless(token) {
        Run::with_current(|run| Tokens::loss(run.epoch, token).map(|why| run.lose(why)));
        return;
    }
    let thread = match enter() {
        Ok(thread) => thread,
        Err(barred) => return barred.visit(Run::lose).unwrap_or(()),
    };
    let (recorder, stack) = (&mut *thread.recorder, &mut *thread.stack);
    if !stack.holds(token) {
        if !recorder.run.tokens.is_from_earlier_run(token) {
            recorder.run.note(Misuse::UnmatchedEnd);
            if !stack.is_own(token) {
                recorder.run.post_end(token);
            }
        }
        return;
    }
    let time = recorder.clock.now();
    while stack.top().token != token {
        recorder.close(stack, Kind::Unwound, time, &[]);
    }
    let mut buffer = None;
    let values = recorder.or_sampled_in(stack.top(), stack.top().head, values, &mut buffer);
    recorder.close(stack, Kind::End, time, values);
}

/// Without a site, the values are those of the scope's group.
pub fn task(site: Option<&Site>, id: u64, values: &[u64]) {
    let thread = match enter() {
        Ok(thread) => thread,
        Err(barred) => {
            barred.visit(|run, why| (run.settings.task_period > 0).then(|| run.lose(why)));
            return;
        }
    };
    let (recorder, stack) = (&mut *thread.recorder, &*thread.stack);
    let frame = stack.top();
    if frame.fate == Fate::Filtered || recorder.task_period == 0 {
        return;
    }
    if recorder.tasks_to_skip > 0 {
        recorder.tasks_to_skip -= 1;
        return;
    }
    recorder.tasks_to_skip = recorder.task_period - 1;
    let group = site.map_or(Some(frame.head), |site| {
        recorder.run.settle(site, Use::Task).head()
    });
    let Some(group) = group else {
        return refuse(&recorder.run);
    };
    if recorder.follows(frame) {
        let (head, time) = (frame.head.in_group_of(group), recorder.clock.now());
        let mut buffer = None;
        let values = recorder.or_sampled_in(frame, head, values, &mut buffer);
        recorder.emit(
            Kind::Task,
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
        Err(barred) => return barred.visit(Run::lose).unwrap_or(()),
    };
    let (recorder, ends_owed) = (&mut *thread.recorder, || thread.stack.ends_owed());
    let head = site.map_or(Some(Head::ROOT), |site| {
        recorder.run.settle(site, Use::Span).head()
    });
    let (head, time) = match (head, time_ns) {
        (None, _) => return refuse(&recorder.run),
        (Some(head), SCOPESTATS_NOW) => (head, recorder.clock.now()),
        (Some(head), time) => (head.with_own_time(), time),
    };
    match parent {
        Some(parent) => recorder.emit(Kind::SpanBegin, head, &[], ends_owed, || [time, id, parent]),
        None => recorder.emit(Kind::SpanEnd, head, &[], ends_owed, || [time, id]),
    };
}

/// A count is never lost: a thread that can't use a cell of its own uses the shared one.
pub fn count(site: Option<&Site>, role: Role, n: u64) {
    let thread = enter();
    let in_own_cell = || thread.as_ref().ok()?.count(site?, role, n);
    if matches!(thread, Err(Barred::Ignored)) || in_own_cell().is_some() {
        return;
    }
    Run::with_current(|run| {
        let Some(number) = site.and_then(|site| run.settle(site, Use::Counter(role)).counter())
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

/// Names the calling thread and, if a run is on, pays for its first use now.
pub fn attach(name: Option<&[u8]>) -> Result<(), &'static str> {
    if name.is_some_and(|name| name.len() > MAX_THREAD_NAME) {
        return Err("a thread's name is at most 64 bytes");
    }
    let name = name.map(Name::give);
    let thread = match enter() {
        Ok(thread) => thread,
        Err(Barred::Ignored) => return Ok(()),
        Err(Barred::Lost(_)) => {
            return Err("this thread is inside a hook, exiting or out of memory");
        }
    };
    let lane = thread.recorder.lane.as_mut();
    let lane = lane.ok_or("the ring budget is spent; raise --scope-stats-ring-budget")?;
    lane.ring().prefault();
    if let Some(name) = name {
        lane.rename(name);
    }
    Ok(())
}

/// Counts a call whose arguments were wrong.
pub fn note_bad_argument() {
    Run::with_current(|run| run.note(Misuse::BadArgument));
}

fn refuse(run: &Run) {
    run.note(Misuse::BadArgument);
    run.lose(Loss::Refused);
}

impl Barred {
    /// Visits the run if the call counts as lost.
    fn visit<T>(self, lose: impl FnOnce(&Run, Loss) -> T) -> Option<T> {
        match self {
            Self::Ignored => None,
            Self::Lost(why) => Run::with_current(|run| lose(run, why)),
        }
    }
}

impl Recorder {
    /// Closes the innermost scope.
    pub(super) fn close(&mut self, stack: &mut Stack, kind: Kind, time: u64, values: &[u64]) {
        let frame = *stack.top();
        stack.pop();
        if self.follows(&frame) {
            let fields = || [time, frame.began];
            self.emit(kind, frame.head, values, || stack.ends_owed(), fields);
        }
    }

    /// Writes a record, or counts it as lost.
    fn emit<const N: usize>(
        &mut self,
        kind: Kind,
        head: Head,
        values: &[u64],
        ends_owed: impl FnOnce() -> usize,
        fields: impl FnOnce() -> [u64; N],
    ) -> Fate {
        let Some(lane) = &mut self.lane else {
            self.run.lose(Loss::NoRing);
            return Fate::NoRing;
        };
        if lane.make_room(&self.run, kind, values, ends_owed) {
            lane.write(kind, head, values, fields);
            Fate::Recorded
        } else {
            lane.lose(&self.run, head);
            Fate::RingFull
        }
    }

    /// Whether a task or the end of this scope is to be written. If the begin was lost, so is it.
    fn follows(&mut self, frame: &Frame) -> bool {
        match (frame.fate, &mut self.lane) {
            (Fate::Recorded | Fate::Filtered, _) => {}
            (Fate::RingFull, Some(lane)) => lane.lose(&self.run, frame.head),
            (Fate::RingFull | Fate::NoRing, _) => self.run.lose(Loss::NoRing),
            (Fate::Refused, _) => self.run.lose(Loss::Refused),
        }
        frame.fate == Fate::Recorded
    }

    /// The hook's own values, or else the sampler's.
    fn or_sampled<'a>(
        &self,
        values: &'a [u64],
        head: Head,
        depth: usize,
        ring: &mut u32,
        buffer: &'a mut Option<sampler::Buffer>,
    ) -> &'a [u64] {
        match values {
            [] => sampler::sample(
                head.group(),
                self.run.width(head.group()),
                depth,
                ring,
                buffer,
            ),
            _ => values,
        }
    }

    /// The same inside an open scope, whose ring is settled.
    fn or_sampled_in<'a>(
        &self,
        frame: &Frame,
        head: Head,
        values: &'a [u64],
        buffer: &'a mut Option<sampler::Buffer>,
    ) -> &'a [u64] {
        match frame.fate {
            Fate::Recorded => {
                self.or_sampled(values, head, head.depth(), &mut head.ring().into(), buffer)
            }
            _ => values,
        }
    }
}
