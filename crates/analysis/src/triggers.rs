//! What made a run in flight mode write its history.

use serde::{Deserialize, Serialize};

/// So many are listed. All are counted.
const MOST_LISTED: usize = 100;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Trigger {
    pub reason: String,
    /// `None` without a clock.
    pub ts: Option<u64>,
    /// Of the scope or span that ended at `ts`, if that was too slow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub dur: Option<u64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Triggers {
    /// Earliest first.
    pub latest: Vec<Trigger>,
    pub fired: u64,
    /// Those that the rate limit kept from writing anything.
    pub suppressed: u64,
}

impl Triggers {
    pub fn add(&mut self, trigger: Trigger) {
        if self.latest.len() == MOST_LISTED {
            self.latest.remove(0);
        }
        // Threads are read in batches, so a trigger may be found after a later one.
        let place = self.latest.partition_point(|it| it.ts <= trigger.ts);
        self.latest.insert(place, trigger);
        self.fired += 1;
    }

    pub fn is_empty(&self) -> bool {
        self.fired == 0 && self.suppressed == 0
    }
}
