//! The movements of one ring's head and tail, and the scopes that they happened in.

use super::Doubt;
use crate::trace::{ABSENT, Phase, Record, ResourceId, SiteId, Slot, Wrap};

/// With this, no sum of sizes overflows.
const FARTHEST: u64 = 1 << 56;

/// The head's advance from one record to the next. Positions count from the track's first tail.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub head: u64,
    /// As this record shows it, and as the one before did.
    pub tail: u64,
    pub tail_before: u64,
    pub ts: u64,
    /// [`ABSENT`] unless the step is that one task's allocation. Else it may be any number of them.
    pub task: u64,
    pub site: SiteId,
    /// The oldest step whose scope is still open. `None` if this one belongs to no scope.
    pub oldest_open: Option<u32>,
}

impl Step {
    pub fn is_one_block(&self) -> bool {
        self.task != ABSENT
    }
}

/// An open scope. The outermost has level 1.
#[derive(Clone, Copy)]
struct Scope {
    level: u32,
    site: SiteId,
}

pub struct Track {
    pub resource: ResourceId,
    pub ring: u32,
    pub steps: Vec<Step>,
    /// Each new position of the tail, and when it was first seen.
    pub releases: Vec<(u64, u64)>,
    /// The first tail, as the host gave it.
    pub origin: u64,
    /// The most that any record showed in use.
    pub observed: u64,
    /// The tail passed an allocation whose scope was open.
    pub releases_early: bool,
    pub doubts: Vec<Doubt>,
    pub wrap: Wrap,

    /// These two are as the host gave them.
    highest_head: u64,
    last_head: u64,
    head: u64,
    tail: u64,
    /// The open scopes that gave values. Others may only time a part of one of these.
    scopes: Vec<Scope>,
    /// The level of the outermost open scope that has allocated, and its first step.
    holder: Option<(u32, u32)>,
    /// A scope has closed without values, and no record has shown the head since.
    is_blind: bool,
}

impl Track {
    pub(super) fn new(slot: &Slot, ring: u32, origin: u64) -> Self {
        Self {
            resource: slot.resource,
            ring,
            steps: Vec::new(),
            releases: Vec::new(),
            origin,
            observed: 0,
            releases_early: false,
            doubts: Vec::new(),
            wrap: slot.wrap.clone(),
            highest_head: 0,
            last_head: origin,
            head: 0,
            tail: 0,
            scopes: Vec::new(),
            holder: None,
            is_blind: false,
        }
    }

    pub(super) fn observe(&mut self, (tail, head): (u64, u64)) {
        self.observed = (self.observed).max(self.wrap.distance(tail, head, self.ring));
        self.highest_head = self.highest_head.max(head);
    }

    /// `level` is that of the record's scope. The steps end at the first doubt.
    pub(super) fn follow(
        &mut self,
        record: &Record,
        level: u32,
        (tail, head): (u64, u64),
        is_every_task_recorded: bool,
    ) {
        if !self.doubts.is_empty() {
            return;
        }
        let advance = self.wrap.distance(self.last_head, head, self.ring);
        if let Some(doubt) = self.doubt_in(record, (tail, head), advance) {
            return self.doubts.push(doubt);
        }
        (self.last_head, self.head) = (head, self.head + advance);
        let tail = (self.head).saturating_sub(self.wrap.distance(tail, head, self.ring));
        let own = Scope {
            level,
            site: record.site,
        };

        if advance > 0 {
            let is_one_block = record.phase == Phase::Task && is_every_task_recorded;
            let is_inside_own = record.phase != Phase::Begin && level > 0;
            let sampled = self.scopes.last().copied();
            if !is_one_block && (self.is_blind || (sampled.is_none() && is_inside_own)) {
                return self.doubts.push(Doubt::Unsampled);
            }
            let owner = sampled.or(is_inside_own.then_some(own));
            let index = self.steps.len() as u32;
            self.steps.push(Step {
                head: self.head,
                tail,
                tail_before: self.tail,
                ts: record.ts,
                task: if is_one_block { record.number } else { ABSENT },
                site: owner.unwrap_or(own).site,
                oldest_open: owner.map(|it| self.holder.get_or_insert((it.level, index)).1),
            });
        }
        match record.phase {
            Phase::Begin => self.scopes.push(own),
            Phase::End => _ = self.close(level),
            _ => {}
        }
        self.is_blind = false;
        if tail > self.tail {
            self.tail = tail;
            self.releases.push((tail, record.ts));
            let is_passed = |(_, first): (u32, u32)| self.steps[first as usize].head <= tail;
            self.releases_early |= self.holder.is_some_and(is_passed);
        }
    }

    /// Why this record's values can't be followed.
    fn doubt_in(&self, record: &Record, (tail, head): (u64, u64), advance: u64) -> Option<Doubt> {
        if advance > FARTHEST - self.head || (advance == 0 && head != self.last_head) {
            return Some(Doubt::Garbled);
        }
        let Wrap::Offset(capacities) = &self.wrap else {
            return (self.wrap.is_reversed(tail, head)).then_some(Doubt::TailAhead);
        };
        let capacity = capacities.get(self.ring as usize).copied().flatten();
        let may_be_empty = self.holder.is_none() && record.phase != Phase::Begin;
        let would_wrap = capacity.is_some_and(|it| head > it / 2);
        (advance == 0 && tail == 0 && may_be_empty && would_wrap).then_some(Doubt::HiddenLap)
    }

    pub(super) fn close_unsampled(&mut self, level: u32) {
        self.is_blind |= self.close(level);
    }

    /// Whether the scope was one of this track's.
    fn close(&mut self, level: u32) -> bool {
        let had_values = self.scopes.pop_if(|scope| scope.level >= level).is_some();
        self.holder.take_if(|holder| holder.0 >= level).is_some() || had_values
    }

    /// Nothing was allocated, and nothing in its own records says that it may have been.
    pub fn is_idle(&self) -> bool {
        use Doubt::*;
        let hides_use = |it: &Doubt| matches!(it, Threads | Unsampled | Garbled | TailAhead);
        self.steps.is_empty() && self.observed == 0 && !self.doubts.iter().any(hides_use)
    }

    fn has_only_blocks(&self) -> bool {
        !self.steps.is_empty() && self.steps.iter().all(Step::is_one_block)
    }

    /// Whether each head that `other` saw is the end of one of this track's steps.
    fn explains(&self, other: &Self) -> bool {
        let is_own = |step: &Step| {
            let head = (other.origin - self.origin).saturating_add(step.head);
            self.steps.binary_search_by_key(&head, |it| it.head).is_ok()
        };
        self.origin <= other.origin
            && other.highest_head <= self.highest_head
            && other.steps.iter().all(is_own)
    }

    /// Joins what each thread saw of one ring. Threads that only look at it do no harm.
    pub(super) fn of_threads(mut threads: Vec<Self>) -> Self {
        let has_blocks = |track: &Self| track.steps.iter().any(Step::is_one_block);
        let chosen = threads.iter().position(has_blocks).unwrap_or(0);
        let mut track = threads.swap_remove(chosen);
        let is_whole = track.has_only_blocks() || track.steps.is_empty();
        let only_looks = |other: &Self| is_whole && !has_blocks(other) && track.explains(other);
        if !threads.iter().all(only_looks) {
            track.doubts.insert(0, Doubt::Threads);
        } else if track.is_blind && track.doubts.is_empty() && !track.has_only_blocks() {
            track.doubts.push(Doubt::Unsampled);
        } else if track.doubts.is_empty() && (track.holder.is_some() || !track.scopes.is_empty()) {
            track.doubts.push(Doubt::LeftOpen);
        }
        track.observed = (threads.iter().map(|it| it.observed)).fold(track.observed, u64::max);
        track
    }
}
