//! The movements of one ring's head and tail, and the scopes that they happened in.

use super::Caveat;
use super::unsampled::Skipped;
use scopestats_model::{ABSENT, Phase, Record, ResourceId, SiteId, Slot, Wrap};

/// The head may go this far, so that no sum of sizes overflows.
const FARTHEST: u64 = 1 << 56;

/// The head's advance from one record to the next. Positions count from the log's first tail.
#[derive(Clone, Copy, Debug)]
pub struct Step {
    pub head: u64,
    /// The tail as this record shows it, and as the record before did.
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

/// A move of the tail, which came between two records.
#[derive(Clone, Copy)]
pub struct TailMove {
    pub tail: u64,
    pub after: u64,
    pub by: u64,
    /// The oldest step whose scope was open at the first of the two.
    pub oldest_open: Option<u32>,
}

/// An open scope. The outermost has level 1.
#[derive(Clone, Copy)]
struct Scope {
    level: u32,
    site: SiteId,
}

/// A log, kept small, whose records have all shown the same tail and head.
pub(super) struct Idle {
    origin: u64,
    last_head: u64,
    /// The time and site of the first record, if the ring was in use at it.
    ts: u64,
    site: SiteId,
    is_blind: bool,
    lacks_tasks: bool,
    skipped_first: Skipped,
    pub skipped: Skipped,
}

pub struct RingLog {
    pub resource: ResourceId,
    pub ring: u32,
    pub steps: Vec<Step>,
    pub releases: Vec<TailMove>,
    /// The thread that allocates.
    pub tid: u64,
    /// Its recorded waits for this ring: the time of each record, and the wait's length.
    pub waits: Vec<(u64, u64)>,
    /// The first tail, as the host gave it.
    pub origin: u64,
    /// The most that any record showed in use.
    pub observed: u64,
    /// The tail passed an allocation whose scope was open.
    pub releases_early: bool,
    /// One of its scopes was unwound, and may have been ended later where no record shows it.
    pub may_overlap: bool,
    pub caveats: Vec<Caveat>,
    pub wrap: Wrap,

    /// The highest head and the latest, as the host gave them.
    highest_head: u64,
    last_head: u64,
    head: u64,
    tail: u64,
    /// The time of the latest record that had values.
    last_ts: u64,
    /// The open scopes that gave values. Others may only time a part of one of these.
    scopes: Vec<Scope>,
    /// The level of the outermost open scope that has allocated, and its first step.
    holder: Option<(u32, u32)>,
    /// A scope has closed without values, and no record has shown the head since.
    is_blind: bool,
    /// The records without values before the first that has them, and since the latest.
    skipped_first: Skipped,
    skipped: Skipped,
    /// The open scopes that began without values: the level of each, and the steps before it.
    unsampled_scopes: Vec<(u32, u32)>,
    /// Such a scope gave values at its end, after its steps were taken for an outer scope's.
    has_wrong_owner: bool,
    /// The head has advanced where no task record accounts for it.
    pub lacks_tasks: bool,
}

impl RingLog {
    pub(super) fn new(slot: &Slot, ring: u32, origin: u64, skipped: Skipped) -> Self {
        Self {
            resource: slot.resource,
            ring,
            steps: Vec::new(),
            releases: Vec::new(),
            tid: 0,
            waits: Vec::new(),
            origin,
            observed: 0,
            releases_early: false,
            may_overlap: false,
            caveats: Vec::new(),
            wrap: slot.wrap.clone(),
            highest_head: 0,
            last_head: origin,
            head: 0,
            tail: 0,
            last_ts: 0,
            scopes: Vec::new(),
            holder: None,
            is_blind: false,
            skipped_first: skipped,
            skipped,
            unsampled_scopes: Vec::new(),
            has_wrong_owner: false,
            lacks_tasks: false,
        }
    }

    /// `None` if that would lose anything.
    pub(super) fn to_idle(&self) -> Option<Idle> {
        let (ts, site) = match self.steps[..] {
            [] => (0, 0),
            [step] if !step.is_one_block() && step.oldest_open.is_none() => (step.ts, step.site),
            _ => return None,
        };
        let has_moved = self.tail > 0 || self.observed != self.head;
        let is_plain =
            self.caveats.is_empty() && !self.may_overlap && self.highest_head == self.last_head;
        (is_plain && !has_moved && self.scopes.is_empty()).then_some(Idle {
            origin: self.origin,
            last_head: self.last_head,
            ts,
            site,
            is_blind: self.is_blind,
            lacks_tasks: self.lacks_tasks,
            skipped_first: self.skipped_first,
            skipped: self.skipped,
        })
    }

    pub(super) fn resumed(slot: &Slot, ring: u32, idle: &Idle) -> Self {
        let head = slot.wrap.distance(idle.origin, idle.last_head, ring);
        let in_use = (head > 0).then_some(Step {
            head,
            tail: 0,
            tail_before: 0,
            ts: idle.ts,
            task: ABSENT,
            site: idle.site,
            oldest_open: None,
        });
        Self {
            steps: in_use.into_iter().collect(),
            observed: head,
            highest_head: idle.last_head,
            last_head: idle.last_head,
            head,
            is_blind: idle.is_blind,
            skipped: idle.skipped,
            lacks_tasks: idle.lacks_tasks,
            ..Self::new(slot, ring, idle.origin, idle.skipped_first)
        }
    }

    pub(super) fn observe(&mut self, (tail, head): (u64, u64)) {
        self.observed = (self.observed).max(self.wrap.distance(tail, head, self.ring));
        self.highest_head = self.highest_head.max(head);
    }

    /// `level` is that of the record's scope. The steps end at the first caveat.
    pub(super) fn follow(
        &mut self,
        record: &Record,
        level: u32,
        (tail, head): (u64, u64),
        is_every_task_recorded: bool,
    ) {
        if !self.caveats.is_empty() {
            return;
        }
        let advance = self.wrap.distance(self.last_head, head, self.ring);
        if let Some(caveat) = self.caveat_in(record, (tail, head), advance) {
            return self.caveats.push(caveat);
        }
        (self.last_head, self.head) = (head, self.head + advance);
        let tail = (self.head).saturating_sub(self.wrap.distance(tail, head, self.ring));
        let after = std::mem::replace(&mut self.last_ts, record.ts);
        let oldest_open = self.holder.map(|(_, first)| first);
        let own = Scope {
            level,
            site: record.site,
        };

        if advance > 0 {
            let is_task = record.phase == Phase::Task && is_every_task_recorded;
            let is_one_block = is_task && !self.skipped.tasks;
            self.lacks_tasks |= !is_task && !self.skipped.tasks;
            let is_inside_own = record.phase != Phase::Begin && level > 0;
            let sampled = self.scopes.last().copied();
            if !is_one_block && (self.is_blind || (sampled.is_none() && is_inside_own)) {
                return self.caveats.push(Caveat::Unsampled);
            }
            // Of several open scopes without values, any may be the one that releases this.
            let owner = sampled.or((is_inside_own && level == 1).then_some(own));
            if let Some(owner) = owner {
                (self.holder).get_or_insert((owner.level, self.steps.len() as u32));
            }
            self.steps.push(Step {
                head: self.head,
                tail,
                tail_before: self.tail,
                ts: record.ts,
                task: if is_one_block { record.number } else { ABSENT },
                site: owner.unwrap_or(own).site,
                oldest_open: self.holder.map(|(_, first)| first),
            });
        }
        match record.phase {
            Phase::Begin => self.scopes.push(own),
            Phase::End => {
                let began = self.unsampled_scopes.last().filter(|it| it.0 == level);
                self.has_wrong_owner |= (began.zip(self.holder))
                    .is_some_and(|(began, holder)| holder.0 < level && holder.1 >= began.1);
                self.close(level);
            }
            _ => {}
        }
        (self.is_blind, self.skipped) = (false, Skipped::default());
        if tail > self.tail {
            self.tail = tail;
            self.releases.push(TailMove {
                tail,
                after,
                by: record.ts,
                oldest_open,
            });
            let is_passed = |(_, first): (u32, u32)| self.steps[first as usize].head <= tail;
            self.releases_early |= self.holder.is_some_and(is_passed);
        }
    }

    /// Why this record's values can't be followed.
    fn caveat_in(&self, record: &Record, (tail, head): (u64, u64), advance: u64) -> Option<Caveat> {
        if advance > FARTHEST - self.head || (advance == 0 && head != self.last_head) {
            return Some(Caveat::Garbled);
        }
        let Wrap::Offset(capacities) = &self.wrap else {
            return (self.wrap.is_reversed(tail, head)).then_some(Caveat::TailAhead);
        };
        let capacity = capacities.get(self.ring as usize).copied().flatten();
        let may_be_empty = self.holder.is_none() && record.phase != Phase::Begin;
        let would_wrap = capacity.is_some_and(|it| head > it / 2);
        (advance == 0 && tail == 0 && may_be_empty && would_wrap).then_some(Caveat::HiddenLap)
    }

    /// Takes a record on this ring that has no values.
    pub(super) fn skip(&mut self, record: &Record, level: u32) {
        self.skipped.add(record.phase);
        match record.phase {
            Phase::Begin => self.unsampled_scopes.push((level, self.steps.len() as u32)),
            Phase::End if self.close(level) => {
                self.is_blind = true;
                self.may_overlap |= record.unwound;
            }
            _ => {}
        }
    }

    /// A task has its innermost scope's ring, which is 0 if that scope only times a part of another.
    pub(super) fn skip_task_of_other_ring(&mut self) {
        self.skipped.tasks |= !self.scopes.is_empty();
    }

    /// Whether the scope was one of this log's.
    fn close(&mut self, level: u32) -> bool {
        self.unsampled_scopes.pop_if(|scope| scope.0 >= level);
        let had_values = self.scopes.pop_if(|scope| scope.level >= level).is_some();
        self.holder.take_if(|holder| holder.0 >= level).is_some() || had_values
    }

    /// Each step, with how far it moved the head.
    pub fn advances(&self) -> impl Iterator<Item = (&Step, u64)> {
        let befores = [0].into_iter().chain(self.steps.iter().map(|it| it.head));
        (self.steps.iter().zip(befores)).map(|(step, before)| (step, step.head - before))
    }

    /// Nothing was allocated, and nothing in its own records says that it may have been.
    pub fn is_idle(&self) -> bool {
        use Caveat::*;
        let hides_use = |it: &Caveat| matches!(it, Threads | Unsampled | Garbled | TailAhead);
        self.steps.is_empty() && self.observed == 0 && !self.caveats.iter().any(hides_use)
    }

    /// Whether each head that `other` saw is the end of one of this log's steps.
    fn explains(&self, other: &Self) -> bool {
        let is_own = |step: &Step| {
            let head = (other.origin - self.origin).saturating_add(step.head);
            self.steps.binary_search_by_key(&head, |it| it.head).is_ok()
        };
        self.origin <= other.origin
            && other.highest_head <= self.highest_head
            && other.steps.iter().all(is_own)
    }

    /// Whether records without values may have allocated what no step includes.
    fn has_unseen_ends(&self, has_task_records: bool) -> bool {
        let may_allocate = |it: Skipped| it.may_allocate(has_task_records && !self.lacks_tasks);
        may_allocate(self.skipped) || (self.origin != 0 && may_allocate(self.skipped_first))
    }

    pub(super) fn has_blocks(&self) -> bool {
        self.steps.iter().any(Step::is_one_block)
    }

    /// Adds what the `others` saw of this ring. Threads that only look at it do no harm.
    pub(super) fn finish(&mut self, others: impl Iterator<Item = Self>, has_task_records: bool) {
        let is_whole = self.steps.iter().all(Step::is_one_block);
        let mut is_shared = false;
        for other in others {
            is_shared |= !is_whole || other.has_blocks() || !self.explains(&other);
            self.observed = self.observed.max(other.observed);
        }
        if is_shared {
            self.caveats.insert(0, Caveat::Threads);
        } else if self.caveats.is_empty() && self.has_unseen_ends(has_task_records) {
            self.caveats.push(Caveat::Unsampled);
        } else if self.caveats.is_empty() && (self.holder.is_some() || !self.scopes.is_empty()) {
            self.caveats.push(Caveat::LeftOpen);
        }
        (self.caveats).extend(self.has_wrong_owner.then_some(Caveat::UnknownOwner));
    }
}
