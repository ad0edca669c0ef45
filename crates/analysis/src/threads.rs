//! Each thread's stack of open scopes.

use std::mem;

use foldhash::HashMap;

use crate::grown;
use crate::totals::{LAST_LISTED_TID, Open};
use crate::tree::Place;
use scopestats_model::{NO_DEPTH, Record, SiteId};

/// A resource as a scope's begin record had it.
#[derive(Clone, Copy, Default)]
pub struct Held {
    pub tail: u64,
    pub head: u64,
    /// The [`Frame::serial`] of that scope. Frames are reused without being cleared.
    pub serial: u64,
}

#[derive(Default)]
pub struct Frame {
    pub site: SiteId,
    pub depth: u32,
    pub ring: u32,
    pub ts: u64,
    pub place: Place,
    pub children_ns: u64,
    pub serial: u64,
    /// By resource.
    pub held: Vec<Held>,
}

#[derive(Default)]
pub struct Stack {
    frames: Vec<Frame>,
    /// How many of `frames` are open.
    open: usize,
    serial: u64,
}

impl Stack {
    #[inline]
    fn top(&mut self) -> Option<&mut Frame> {
        self.frames.get_mut(self.open.wrapping_sub(1))
    }

    /// That of the innermost open scope.
    #[inline]
    pub fn place(&mut self) -> Place {
        self.top().map_or(Place::default(), |top| top.place)
    }

    /// Closes the scopes at `depth` and below, whose ends the trace must lack. Returns how many.
    #[inline]
    pub fn abandon_from(&mut self, depth: u32) -> u64 {
        let before = self.open;
        while self.abandon_innermost(depth).is_some() {}
        (before - self.open) as u64
    }

    /// Closes the innermost scope, if it is at `depth` or below.
    #[inline]
    pub fn abandon_innermost(&mut self, depth: u32) -> Option<&Frame> {
        if depth == NO_DEPTH || self.top()?.depth < depth {
            return None;
        }
        self.open -= 1;
        self.frames.get(self.open)
    }

    pub fn open(&self) -> usize {
        self.open
    }

    #[inline]
    pub fn push(&mut self, begin: &Record, place: Place) -> &mut Frame {
        let depth = if begin.depth == NO_DEPTH {
            self.open as u32
        } else {
            begin.depth
        };
        self.serial += 1;
        self.open += 1;
        let frame = grown(&mut self.frames, self.open - 1);
        (frame.site, frame.depth, frame.ring, frame.ts) = (begin.site, depth, begin.ring, begin.ts);
        (frame.place, frame.children_ns, frame.serial) = (place, 0, self.serial);
        frame
    }

    /// Closes the scope that `end` ends, if that is the innermost, and adds `ns` to its parent's
    /// children.
    #[inline]
    pub fn pop(&mut self, end: &Record, ns: impl FnOnce(&Frame) -> u64) -> Option<&Frame> {
        let top = self.top()?;
        if top.site != end.site || (top.depth != end.depth && end.depth != NO_DEPTH) {
            return None;
        }
        let ns = ns(top);
        self.open -= 1;
        self.add_to_children(ns);
        self.frames.get(self.open)
    }

    #[inline]
    pub fn add_to_children(&mut self, ns: u64) {
        if let Some(top) = self.top() {
            top.children_ns = top.children_ns.saturating_add(ns);
        }
    }
}

#[derive(Default)]
pub struct Thread {
    tid: u64,
    pub stack: Stack,
    /// By gauge: the head on this thread's latest record, plus 1. It is 0 before the first.
    pub marks: Vec<u64>,
}

impl Thread {
    /// For a thread that may have ended inside a scope, and is then kept for good.
    fn shrink(&mut self) {
        let frames = &mut self.stack.frames;
        frames.truncate(self.stack.open);
        frames.shrink_to_fit();
        frames.iter_mut().for_each(|it| it.held.shrink_to_fit());
        self.marks.shrink_to_fit();
    }
}

/// Records come in batches of one thread, so that thread is kept at hand.
#[derive(Default)]
pub struct Threads {
    current: Thread,
    others: HashMap<u64, Thread>,
}

impl Threads {
    #[inline(always)]
    pub fn get(&mut self, tid: u64) -> &mut Thread {
        if tid != self.current.tid {
            self.switch(tid);
        }
        &mut self.current
    }

    /// Threads come and go without end, so an unlisted one is kept only while it is in a scope.
    #[inline(never)]
    fn switch(&mut self, tid: u64) {
        let keep = self.current.tid <= LAST_LISTED_TID || self.current.stack.open > 0;
        match self.others.remove(&tid) {
            None if !keep => self.current.marks.clear(),
            next => {
                let mut previous = mem::replace(&mut self.current, next.unwrap_or_default());
                if previous.tid > LAST_LISTED_TID {
                    previous.shrink();
                }
                self.others.extend(keep.then_some((previous.tid, previous)));
            }
        }
        self.current.tid = tid;
    }

    /// By thread, outermost first.
    pub fn open_scopes(&self) -> Vec<Open> {
        let mut open = Vec::new();
        for Thread { tid, stack, .. } in self.others.values().chain([&self.current]) {
            open.extend(stack.frames[..stack.open].iter().map(|frame| {
                let &Frame {
                    site,
                    depth,
                    ring,
                    ts,
                    children_ns,
                    serial,
                    ..
                } = frame;
                let held = (0..)
                    .zip(&frame.held)
                    .filter(|(_, held)| held.serial == serial);
                let mut held = Vec::from_iter(held.map(|(id, it)| (id, (it.tail, it.head))));
                held.shrink_to_fit();
                Open {
                    site,
                    ring,
                    depth,
                    tid: *tid,
                    ts,
                    children_ns,
                    held,
                }
            }));
        }
        open.sort_by_key(|scope| scope.tid);
        open
    }
}
