//! What a part must say again to make sense without the earlier ones: each thread's name, and the
//! scopes that it has open.

use std::collections::{BTreeMap, HashSet};

use crate::collect::decode::Record;
use crate::collect::journal::Journal;
use crate::collect::sink::flight::{Context, Fixed};

#[derive(Default)]
struct Thread {
    open: Context,
    name: Option<Vec<u8>>,
    /// Whether the current part has had a record of it.
    is_in_part: bool,
}

#[derive(Default)]
pub struct Threads {
    /// That of the latest record, which the map then lacks.
    current: Thread,
    others: BTreeMap<u64, Thread>,
}

impl Threads {
    /// Whether a record of this thread that states no name needs no [`Self::enter`].
    #[inline(always)]
    pub fn is_current(&self, tid: u64) -> bool {
        self.current.open.tid == tid && self.current.is_in_part
    }

    /// Makes this thread the current one. Returns the name that its next record is to state.
    #[cold]
    pub fn enter(&mut self, tid: u64, stated: Option<&[u8]>) -> Option<Vec<u8>> {
        if self.current.open.tid != tid {
            let next = self.others.remove(&tid).unwrap_or_default();
            let last = std::mem::replace(&mut self.current, next);
            self.others.insert(last.open.tid, last);
        }
        let thread = &mut self.current;
        thread.open.set_thread(tid, stated);
        thread.name = stated.map(Vec::from).or(thread.name.take());
        match std::mem::replace(&mut thread.is_in_part, true) {
            true => stated.map(Vec::from),
            false => thread.name.clone(),
        }
    }

    /// Takes a record of the current thread.
    #[inline(always)]
    pub fn add(&mut self, record: &Record, values: &[u64]) {
        (self.current.open).add(record.head, &Fixed::of(record, values.len()), values);
    }

    /// Threads come and go without end. One whose buffer has passed to another is gone.
    pub fn forget_ended(&mut self, journal: &Journal) {
        if self.others.len() > 2 * journal.consumers().len() {
            let owners = journal.consumers().iter().flatten();
            let owners: HashSet<_> = owners.map(|it| it.cursor().tid).collect();
            self.others.retain(|tid, _| owners.contains(tid));
        }
    }

    /// Returns the entries of each thread's open scopes.
    pub fn start_part(&mut self) -> impl Iterator<Item = Vec<u64>> {
        let all = self.others.values_mut().chain([&mut self.current]);
        all.map(|thread| {
            thread.is_in_part = false;
            thread.open.words().collect()
        })
    }
}
