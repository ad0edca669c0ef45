//! How much of a pool was free when a request failed, by the rules that its host declared.

use serde::{Deserialize, Serialize};

use crate::ledger::{Call, InstanceId};
use scopestats_model::{Meta, Rules};

/// What the host has said of a resource.
#[derive(Clone, Default, PartialEq)]
pub struct Declared {
    /// By ring.
    pub capacities: Vec<Option<u64>>,
    pub rules: Rules,
    /// A capacity has changed during the run.
    pub resized: bool,
}

impl Declared {
    pub fn in_meta(meta: &Meta, resource: &str) -> Self {
        Self {
            capacities: meta.capacities(resource),
            rules: meta.rules(resource),
            resized: meta.was_resized(resource),
        }
    }
}

/// The state of a pool at a failure.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Room {
    /// What the blocks took, with their headers and rounding. `None` if not all are known.
    pub taken: Option<u64>,
    pub replayed: Replayed,
    /// Of a ring or a level, how much an earlier record had in use.
    pub last_level: Option<u64>,
}

impl Room {
    pub fn unknown(last_level: Option<u64>) -> Self {
        Self {
            taken: None,
            replayed: Replayed::NotReplayed,
            last_level,
        }
    }
}

/// What the declared allocator made of the calls before a failure.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Replayed {
    NotReplayed,
}

#[derive(Default)]
pub struct Replay;

impl Replay {
    #[inline]
    pub fn play(&mut self, _: &Call<u32>, _: InstanceId, _: &[Declared]) {}

    pub fn room(
        &self,
        (resource, _): InstanceId,
        declared: &[Declared],
        sizes: impl Iterator<Item = u64>,
        _request: u64,
        last_level: Option<u64>,
    ) -> Room {
        let rules = declared.get(resource as usize).map(|it| it.rules);
        let rules = rules.unwrap_or_default();
        let taken = sizes.map(|size| taken_by(size, &rules));
        Room {
            taken: Some(taken.fold(0, u64::saturating_add)),
            ..Room::unknown(last_level)
        }
    }
}

fn taken_by(size: u64, rules: &Rules) -> u64 {
    let rule = |it: Option<u32>| u64::from(it.unwrap_or(0));
    let rounded = (size.max(rule(rules.min_block))).checked_next_multiple_of(rule(rules.align).max(1));
    (rounded.unwrap_or(u64::MAX)).saturating_add(rule(rules.header))
}
