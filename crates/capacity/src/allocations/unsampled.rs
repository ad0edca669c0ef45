//! The records that lack a ring's values. They may have allocated from it unseen.

use foldhash::HashMap;

use scopestats_model::{Phase, Record, SiteId};

/// Which kinds of such records a stretch of one thread has.
#[derive(Clone, Copy, Default)]
pub(super) struct Skipped {
    pub tasks: bool,
    scopes: bool,
}

impl Skipped {
    pub fn add(&mut self, phase: Phase) {
        self.tasks |= phase == Phase::Task;
        self.scopes |= phase != Phase::Task;
    }

    /// Where each allocation has a task record, a scope without one has allocated nothing.
    pub fn may_allocate(self, has_task_records: bool) -> bool {
        self.tasks || (self.scopes && !has_task_records)
    }
}

/// The threads that made some records.
#[derive(Clone, Copy, PartialEq)]
enum Threads {
    One(u64),
    Several,
}

/// All such records on one ring. It does not grow with the number of threads.
#[derive(Default)]
pub(super) struct Unsampled {
    tasks: Option<Threads>,
    scopes: HashMap<SiteId, Threads>,
}

impl Unsampled {
    pub fn add(&mut self, record: &Record) {
        let own = Threads::One(record.tid);
        let threads = match record.phase {
            Phase::Task => self.tasks.get_or_insert(own),
            _ => self.scopes.entry(record.site).or_insert(own),
        };
        if *threads != own {
            *threads = Threads::Several;
        }
    }

    /// Whether a thread other than `followed` may have allocated. Any task may have. A scope may
    /// have if its site was seen to, unless each allocation has a task record.
    pub fn may_allocate(
        &self,
        followed: Option<u64>,
        has_task_records: bool,
        was_seen_to: impl Fn(SiteId) -> bool,
    ) -> bool {
        let is_other = |threads: Threads| Some(threads) != followed.map(Threads::One);
        let mut scopes = self.scopes.iter();
        self.tasks.is_some_and(is_other)
            || (!has_task_records && scopes.any(|(&site, &by)| is_other(by) && was_seen_to(site)))
    }
}
