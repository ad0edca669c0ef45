//! Finished work by selection, for all tabs. What was used longest ago goes first.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

/// Looking one up takes a pass over all.
const MAX_ENTRIES: usize = 4096;

pub trait Cached {
    fn bytes(&self) -> u64;
    /// Grows with the work that it holds.
    fn progress(&self) -> u64;
}

struct Entry<T> {
    key: String,
    value: Arc<T>,
    bytes: u64,
}

pub struct Cache<T> {
    budget: u64,
    /// The last was used last.
    entries: Mutex<VecDeque<Entry<T>>>,
}

fn take<T>(entries: &mut VecDeque<Entry<T>>, key: &str) -> Option<Entry<T>> {
    entries.remove(entries.iter().rposition(|it| it.key == key)?)
}

impl<T: Cached> Cache<T> {
    pub fn new(budget: u64) -> Self {
        Self {
            budget,
            entries: Mutex::default(),
        }
    }

    pub fn get(&self, key: &str) -> Option<Arc<T>> {
        let mut entries = self.entries.lock();
        let entry = take(&mut entries, key)?;
        entries.push_back(entry);
        entries.back().map(|it| it.value.clone())
    }

    pub fn forget(&self, key: &str) {
        take(&mut self.entries.lock(), key);
    }

    /// Returns `value`, or the entry of another tab that has got further. That stays even if it
    /// alone is past the budget, since its tab could not go on without it.
    pub fn put(&self, key: &str, value: T) -> Arc<T> {
        let fresh = Entry {
            key: key.to_owned(),
            bytes: value.bytes() + key.len() as u64,
            value: Arc::new(value),
        };
        let mut entries = self.entries.lock();
        let further =
            take(&mut entries, key).filter(|it| it.value.progress() > fresh.value.progress());
        let entry = further.unwrap_or(fresh);
        let mut bytes = entry.bytes + entries.iter().map(|it| it.bytes).sum::<u64>();
        while (bytes > self.budget || entries.len() >= MAX_ENTRIES)
            && let Some(oldest) = entries.pop_front()
        {
            bytes -= oldest.bytes;
        }
        let value = entry.value.clone();
        entries.push_back(entry);
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Cached for u64 {
        fn bytes(&self) -> u64 {
            *self
        }

        fn progress(&self) -> u64 {
            *self
        }
    }

    #[test]
    fn it_keeps_the_furthest_and_the_latest_used_within_its_budget() {
        let cache = Cache::new(100);
        let held = || ["a", "b", "c"].map(|key| cache.get(key).map(|it| *it));
        cache.put("a", 40);
        cache.put("b", 40);
        assert_eq!(*cache.put("a", 30), 40);
        cache.put("c", 40);
        assert_eq!(held(), [Some(40), None, Some(40)]);
        cache.put("b", 500);
        assert_eq!(held(), [None, Some(500), None]);
    }
}
