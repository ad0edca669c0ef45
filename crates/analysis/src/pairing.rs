//! Pairs the begin and end records of scopes. Nothing else that reads records keeps a stack of them.
//!
//! A [`Pairing`] has a [`Stack`] for each thread, and [`Stack::pair`] turns that thread's records
//! into [`Event`]s. A consumer keeps its own state `S` in each open scope and `T` in each thread.
//!
//! A trace may lack any record. Depths show which scopes have lost their end, and an end that does
//! not match the innermost scope has lost its begin.

use std::mem;

use foldhash::HashMap;

use crate::grown;
use scopestats_model::{NO_DEPTH, Phase, Record, ResourceId, SiteId, SortRows, present};

/// Threads come and go without end, so only those up to this one are listed one by one.
pub const LAST_LISTED_TID: u64 = 1024;

/// A consumer's state for a scope or a thread. It is reused, so that pairing rarely allocates.
pub trait Reusable: Default {
    /// Makes it as good as new for the next scope or thread.
    fn clear(&mut self) {}

    /// Gives up spare memory, since it may be kept until the run ends.
    fn shrink(&mut self) {}
}

impl Reusable for () {}

impl Reusable for String {
    #[inline]
    fn clear(&mut self) {
        self.clear();
    }

    fn shrink(&mut self) {
        self.shrink_to_fit();
    }
}

#[derive(Clone, Default)]
pub struct Scope<S = ()> {
    pub site: SiteId,
    /// As recorded, or else the number of scopes around it.
    pub depth: u32,
    pub ring: u32,
    /// When it began.
    pub ts: u64,
    pub state: S,
}

pub enum Event<'a, S = ()> {
    Opened(&'a mut Scope<S>),
    Closed(&'a Scope<S>, Closing),
    Task,
    /// Some of the thread's records were dropped here.
    Gap,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Closing {
    /// The record is the scope's end.
    Paired,
    /// The record is an end with no begin. The scope is made up from it, and has a fresh state.
    BeginLost,
    /// The record is another scope's, and its depth shows that this one has ended.
    EndLost,
}

/// One thread's open scopes.
#[derive(Clone, Default)]
pub struct Stack<S> {
    /// The open scopes, outermost first, and then closed ones that wait to be reused.
    scopes: Vec<Scope<S>>,
    open: usize,
}

impl<S: Reusable> Stack<S> {
    /// Gives `handle` each event of `record`, with the scopes that are open around it, outermost
    /// first. The last event is the record's own. Spans, tags, counters and pools have none.
    #[inline(always)]
    pub fn pair<E>(
        &mut self,
        record: &Record,
        mut handle: impl FnMut(Event<'_, S>, &mut [Scope<S>]) -> Result<(), E>,
    ) -> Result<(), E> {
        match record.phase {
            Phase::Begin => {
                while let Some((lost, outer)) = self.pop_lost(record.depth) {
                    handle(Event::Closed(lost, Closing::EndLost), outer)?;
                }
                let (scope, outer) = self.push(record);
                handle(Event::Opened(scope), outer)
            }
            Phase::End => {
                while let Some((lost, outer)) = self.pop_lost(record.depth.saturating_add(1)) {
                    handle(Event::Closed(lost, Closing::EndLost), outer)?;
                }
                let closing = if self.innermost().is_some_and(|it| it.is_of(record)) {
                    Closing::Paired
                } else {
                    self.push_lost_begin(record);
                    Closing::BeginLost
                };
                let (scope, outer) = self.pop();
                handle(Event::Closed(scope, closing), outer)
            }
            Phase::Task => handle(Event::Task, self.path()),
            Phase::Dropped => handle(Event::Gap, self.path()),
            Phase::SpanBegin
            | Phase::SpanEnd
            | Phase::Tag
            | Phase::Counter
            | Phase::Aggregate
            | Phase::Pool(_) => Ok(()),
        }
    }

    /// The open scopes, outermost first.
    #[inline]
    pub fn path(&mut self) -> &mut [Scope<S>] {
        &mut self.scopes[..self.open]
    }

    /// The scope that a tag record of this thread is for, unless the trace lacks its begin.
    #[inline]
    pub fn tagged(&mut self, tag: &Record) -> Option<&mut Scope<S>> {
        self.path()
            .iter_mut()
            .rfind(|it| it.depth <= tag.depth)
            .filter(|it| it.is_of(tag))
    }

    /// The path of a pool record of this thread, outermost first: the open scopes, and then the
    /// record's own `site` unless that is the innermost.
    pub fn holder_path(&self, site: SiteId) -> impl Iterator<Item = SiteId> {
        let is_open = self.innermost().is_some_and(|it| it.site == site);
        let open = self.scopes[..self.open].iter().map(|it| it.site);
        open.chain((!is_open).then_some(site))
    }

    #[inline]
    fn innermost(&self) -> Option<&Scope<S>> {
        self.scopes.get(self.open.wrapping_sub(1))
    }

    /// Opens a scope. Returns it, and those around it.
    #[inline]
    pub(crate) fn push(&mut self, begin: &Record) -> (&mut Scope<S>, &mut [Scope<S>]) {
        let index = self.open;
        self.open += 1;
        grown(&mut self.scopes, index);
        let (scope, outer) = self.split_at(index);
        (scope.site, scope.ring, scope.ts) = (begin.site, begin.ring, begin.ts);
        scope.depth = match begin.depth {
            NO_DEPTH => index as u32,
            depth => depth,
        };
        scope.state.clear();
        (scope, outer)
    }

    #[cold]
    fn push_lost_begin(&mut self, end: &Record) {
        let ts = end.ts.saturating_sub(present(end.dur).unwrap_or(0));
        self.push(&Record { ts, ..*end });
    }

    /// Closes the innermost scope if it is at `depth` or deeper, where no scope can still be open.
    #[inline]
    pub(crate) fn pop_lost(&mut self, depth: u32) -> Option<(&mut Scope<S>, &mut [Scope<S>])> {
        self.has_lost(depth).then(|| self.pop())
    }

    #[inline]
    pub(crate) fn has_lost(&self, depth: u32) -> bool {
        depth != NO_DEPTH && self.innermost().is_some_and(|it| it.depth >= depth)
    }

    /// Closes the innermost scope if `end` is its end.
    #[inline]
    pub(crate) fn pop_paired(&mut self, end: &Record) -> Option<(&mut Scope<S>, &mut [Scope<S>])> {
        self.innermost()?.is_of(end).then(|| self.pop())
    }

    #[inline]
    fn pop(&mut self) -> (&mut Scope<S>, &mut [Scope<S>]) {
        self.open -= 1;
        self.split_at(self.open)
    }

    #[inline]
    fn split_at(&mut self, index: usize) -> (&mut Scope<S>, &mut [Scope<S>]) {
        assert!(index < self.scopes.len());
        let (outer, rest) = self.scopes.split_at_mut(index);
        (&mut rest[0], outer)
    }
}

impl<S> Scope<S> {
    #[inline]
    fn is_of(&self, record: &Record) -> bool {
        self.site == record.site && (self.depth == record.depth || record.depth == NO_DEPTH)
    }
}

#[derive(Clone, Default)]
pub struct Thread<S, T> {
    pub stack: Stack<S>,
    /// An unlisted thread loses it when another thread's record comes while it is in no scope.
    pub state: T,
}

impl<S: Reusable, T: Reusable> Thread<S, T> {
    fn shrink(&mut self) {
        let scopes = &mut self.stack.scopes;
        scopes.truncate(self.stack.open);
        scopes.shrink_to_fit();
        scopes.iter_mut().for_each(|scope| scope.state.shrink());
        self.state.shrink();
    }
}

/// The open scopes of all of a run's threads.
#[derive(Clone, Default)]
pub struct Pairing<S = (), T = ()> {
    /// Records come in batches of one thread, so that thread is kept at hand.
    tid: u64,
    current: Thread<S, T>,
    others: HashMap<u64, Thread<S, T>>,
}

impl<S: Reusable, T: Reusable> Pairing<S, T> {
    #[inline(always)]
    pub fn thread(&mut self, tid: u64) -> &mut Thread<S, T> {
        if tid != self.tid {
            self.switch(tid);
        }
        &mut self.current
    }

    pub fn knows(&self, tid: u64) -> bool {
        tid == self.tid || self.others.contains_key(&tid)
    }

    /// An unlisted thread is kept only while it is in a scope, and then small: it may have ended.
    #[inline(never)]
    fn switch(&mut self, tid: u64) {
        let previous_tid = mem::replace(&mut self.tid, tid);
        let is_listed = previous_tid <= LAST_LISTED_TID;
        let keep = is_listed || self.current.stack.open > 0;
        match self.others.remove(&tid) {
            None if !keep => self.current.state.clear(),
            next => {
                let mut previous = mem::replace(&mut self.current, next.unwrap_or_default());
                if !is_listed {
                    previous.shrink();
                }
                self.others.extend(keep.then_some((previous_tid, previous)));
            }
        }
    }

    /// Each open scope with its thread and the scopes around it, by thread and outermost first.
    pub fn open_scopes(&self) -> impl Iterator<Item = (u64, &Scope<S>, &[Scope<S>])> {
        let threads = self.others.iter().chain([(&self.tid, &self.current)]);
        let mut threads = Vec::from_iter(threads.filter(|(_, thread)| thread.stack.open > 0));
        threads.sort_rows_by_key(|&(&tid, _)| tid);
        threads.into_iter().flat_map(|(&tid, thread)| {
            let Stack { scopes, open } = &thread.stack;
            (0..*open).map(move |index| (tid, &scopes[index], &scopes[..index]))
        })
    }
}

/// The tail and head of each resource on a scope's begin record.
#[derive(Clone, Default)]
pub struct BeginValues {
    /// By resource, each with the generation that set it. That makes clearing one addition.
    values: Vec<(u64, (u64, u64))>,
    generation: u64,
}

impl BeginValues {
    #[inline]
    pub fn set(&mut self, resource: ResourceId, tail_and_head: (u64, u64)) {
        *grown(&mut self.values, resource as usize) = (self.generation, tail_and_head);
    }

    #[inline]
    pub fn get(&self, resource: ResourceId) -> Option<(u64, u64)> {
        let &(generation, tail_and_head) = self.values.get(resource as usize)?;
        (generation == self.generation).then_some(tail_and_head)
    }

    pub(crate) fn to_vec(&self) -> Vec<(ResourceId, (u64, u64))> {
        let resources = 0..self.values.len() as ResourceId;
        let mut values = Vec::from_iter(resources.filter_map(|id| Some((id, self.get(id)?))));
        values.shrink_to_fit();
        values
    }
}

impl Reusable for BeginValues {
    #[inline]
    fn clear(&mut self) {
        self.generation += 1;
    }

    fn shrink(&mut self) {
        self.values.shrink_to_fit();
    }
}

#[cfg(test)]
mod tests {
    use std::convert::Infallible;

    use super::*;
    use Phase::{Begin, Dropped, End, SpanBegin, Task};

    fn record(phase: Phase, site: SiteId, depth: u32) -> Record {
        Record {
            site,
            depth,
            tid: 1,
            ts: 10,
            dur: 3,
            ..Record::new(phase)
        }
    }

    /// Each event, after the sites of the scopes around it.
    fn events(records: &[(Phase, SiteId, u32)]) -> String {
        let (mut stack, mut events) = (Stack::<()>::default(), Vec::new());
        for &(phase, site, depth) in records {
            let Ok(()) = stack.pair(&record(phase, site, depth), |event, outer| {
                let path = String::from_iter(outer.iter().map(|it| format!("{}/", it.site)));
                events.push(match event {
                    Event::Opened(scope) => format!("{path}{} Opened", scope.site),
                    Event::Closed(scope, closing) => format!("{path}{} {closing:?}", scope.site),
                    Event::Task => format!("{path}Task"),
                    Event::Gap => format!("{path}Gap"),
                });
                Ok::<_, Infallible>(())
            });
        }
        events.join(", ")
    }

    #[test]
    fn each_event_comes_with_the_scopes_around_it() {
        let (begins, ends) = ([(Begin, 7, 0), (Begin, 8, 1)], [(End, 8, 1), (End, 7, 0)]);
        let inside = [(Task, 8, 1), (SpanBegin, 9, 0), (Dropped, 0, 0)];
        assert_eq!(
            events(&[&begins[..], &inside, &ends].concat()),
            "7 Opened, 7/8 Opened, 7/8/Task, 7/8/Gap, 7/8 Paired, 7 Paired"
        );
    }

    #[test]
    fn a_lost_record_spoils_only_its_own_scope() {
        assert_eq!(
            events(&[(Begin, 7, 0), (Begin, 8, 1), (Begin, 9, 1), (End, 7, 0)]),
            "7 Opened, 7/8 Opened, 7/8 EndLost, 7/9 Opened, 7/9 EndLost, 7 Paired"
        );
        assert_eq!(
            events(&[(Begin, 7, 0), (End, 8, 1), (End, 7, 0)]),
            "7 Opened, 7/8 BeginLost, 7 Paired"
        );
    }

    #[test]
    fn a_record_without_a_depth_pairs_by_its_site() {
        let (outer, inner) = ((Begin, 7, NO_DEPTH), (Begin, 8, 1));
        assert_eq!(
            events(&[outer, inner, (End, 8, NO_DEPTH), (End, 7, 0)]),
            "7 Opened, 7/8 Opened, 7/8 Paired, 7 Paired"
        );
    }

    #[test]
    fn a_reused_scope_has_none_of_the_values_of_the_one_before() {
        let mut stack = Stack::<BeginValues>::default();
        let values = &mut stack.push(&record(Begin, 7, 0)).0.state;
        values.set(1, (2, 5));
        assert_eq!(values.to_vec(), [(1, (2, 5))]);
        stack.pop();
        assert_eq!(stack.push(&record(Begin, 8, 0)).0.state.to_vec(), []);
    }
}
