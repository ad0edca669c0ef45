//! What `capacity` gives. The field names are its JSON keys.

use serde::Serialize;

use crate::pool::PoolRules;
use crate::queues::{Load, QueueSizing};
use crate::risk::Risk;
use crate::rules::ResolvedRules;
use crate::slowdown::Slowdown;
use crate::spread::Spread;
use crate::together::Together;
use scopestats_model::{AllocatorKind, Release, Site};

#[derive(Serialize)]
pub struct Answer {
    pub backend: String,
    pub reason: String,
    /// False after a cancel.
    pub complete: bool,
    pub resources: Vec<Sizing>,
    /// What the advice adds to the safe size, in percent.
    pub headroom: f64,
    pub advice: Vec<Advice>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub together: Vec<Together>,
}

/// The answer for one resource on one ring of one run. What the trace can't decide is `None`.
#[derive(Default, Serialize)]
pub struct Sizing {
    pub resource: String,
    /// `None` for a level.
    pub ring: Option<u32>,
    /// `None` if there is only one run.
    #[serde(flatten)]
    pub run: Option<RunLabel>,
    pub unit: Option<String>,
    pub capacity: Option<u64>,
    pub rules: Option<RulesUsed>,
    pub observed: u64,
    pub exact: bool,
    /// Why the answer is not exact.
    pub reason: Option<String>,
    pub lower_bound: Option<u64>,
    pub minimum: Option<u64>,
    pub safe_from: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional: Option<Conditional>,
    /// `None` unless it is a pool.
    #[serde(flatten)]
    pub pool: Option<PoolSizing>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueSizing>,
    /// Present if several threads use the pool, so that timing decides.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<Spread>,
    /// Where the ring must hold the most.
    pub fullest: Option<Location>,
    /// The sizes that fail between the lower bound and the safe size.
    /// How a heap's addresses contradict its rules.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub warning: Option<String>,
    pub failing: Vec<FailingRange>,
    pub sizes: Vec<SizeVerdict>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<BySize<Slowdown>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub risk: Option<BySize<Risk>>,
    /// What the headroom is added to: the safe size, if the host took any.
    #[serde(skip)]
    pub needed: Option<u64>,
    #[serde(skip)]
    pub recommended: Option<u64>,
    /// The resource for whose sake `recommended` is a size that never waits.
    #[serde(skip)]
    pub spares: Option<String>,
    #[serde(skip)]
    pub keeps_growing: bool,
    /// Nothing was allocated.
    #[serde(skip)]
    pub is_idle: bool,
    /// A size that does not fit may still run, by waiting or by losing allocations.
    #[serde(skip)]
    pub only_waits: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(untagged)]
pub enum RulesUsed {
    Ring(ResolvedRules),
    Pool(PoolRules),
}

impl RulesUsed {
    pub fn are_assumed(self) -> bool {
        match self {
            Self::Ring(rules) => rules.assumed,
            Self::Pool(rules) => rules.assumed,
        }
    }
}

/// What only a pool's answer has.
#[derive(Clone, Copy, Default, Serialize)]
pub struct PoolSizing {
    /// The smallest size that is known to fit.
    pub upper_bound: Option<u64>,
    /// What headers, rounding and blocks that move add to the most that is held.
    pub overhead: Option<u64>,
    /// What the minimum has beyond that, which is free at the peak but can't be used.
    pub fragmentation: Option<u64>,
    /// Present if nothing is known of the sizes above it, so that `safe_from` speaks only up to there.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checked_to: Option<u64>,
    /// The recording came within a block of its capacity, so a request may have been refused unseen.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub nearly_full: bool,
}

/// Smaller sizes that are safe only under rules that nobody gave. It names those that matter.
#[derive(Clone, Copy, Serialize)]
pub struct Conditional {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocator: Option<AllocatorKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub release: Option<Release>,
    pub safe_from: u64,
    pub needed: u64,
    pub recommended: u64,
}

#[derive(Clone, Serialize)]
pub struct RunLabel {
    /// The run's place in the order of reading, as in a summary.
    pub run: usize,
    pub source: String,
    #[serde(skip)]
    pub label: String,
}

#[derive(Clone, PartialEq, Serialize)]
pub struct Location {
    #[serde(flatten)]
    pub site: Site,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task_id: Option<u64>,
    /// Counts a pool's allocations from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocation: Option<u32>,
    /// It is a resize of that allocation's block.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub resize: bool,
}

/// Sizes that block at one location. Both ends are included.
#[derive(Serialize)]
pub struct FailingRange {
    pub from: u64,
    pub to: u64,
    #[serde(flatten)]
    pub blocks: Location,
}

#[derive(Serialize)]
pub struct SizeVerdict {
    pub size: u64,
    pub fits: Option<bool>,
    #[serde(flatten)]
    pub blocks: Option<Location>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(flatten)]
    pub load: Load,
}

impl SizeVerdict {
    pub fn fits(size: u64) -> Self {
        Self {
            size,
            fits: Some(true),
            blocks: None,
            reason: None,
            load: Load::default(),
        }
    }

    pub fn fails(size: u64, at: Location) -> Self {
        Self {
            fits: Some(false),
            blocks: Some(at),
            ..Self::fits(size)
        }
    }

    pub fn not_accepted(size: u64) -> Self {
        Self {
            fits: Some(false),
            reason: Some("the host does not accept this size"),
            ..Self::fits(size)
        }
    }

    pub fn unknown(size: u64) -> Self {
        Self {
            fits: None,
            reason: Some("the trace can't decide it"),
            ..Self::fits(size)
        }
    }
}

/// A figure for each of some sizes, or the reason why there are none.
#[derive(Serialize)]
pub struct BySize<T> {
    available: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub sizes: Vec<T>,
}

impl<T> From<Result<Vec<T>, &'static str>> for BySize<T> {
    fn from(sizes: Result<Vec<T>, &'static str>) -> Self {
        Self {
            available: sizes.is_ok(),
            reason: sizes.as_ref().err().copied(),
            sizes: sizes.unwrap_or_default(),
        }
    }
}

/// What to set, so that it holds for every run. A size is `None` unless all of them give one.
#[derive(Serialize)]
pub struct Advice {
    pub resource: String,
    /// `None` for one size that serves all the rings.
    pub ring: Option<u32>,
    #[serde(skip)]
    pub unit: Option<String>,
    pub capacity: Option<u64>,
    pub safe_from: Option<u64>,
    pub needed: Option<u64>,
    /// Whether less than that is known not to be safe.
    #[serde(skip)]
    pub is_exact: bool,
    /// Whether it rests on rules that nobody gave.
    pub assumed: bool,
    /// Blocks are left held all through a run, so a longer one would need more.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub keeps_growing: bool,
    /// Another resource that ran out. With more of that, the program may need more of this one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limited_by: Option<String>,
    pub recommended: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conditional: Option<Conditional>,
    /// What one process saves over the rings that this is about. It is negative if more is needed.
    pub saved: Option<i128>,
    /// The slowdown at the recommended size, on the ring where it is worst.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spread: Option<Spread>,
    /// The range of that slowdown, if the trace leaves one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<[f64; 2]>,
    /// The resource that would overflow if this one had to wait. The size is then one that doesn't.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spares: Option<String>,
    /// The first size that was played after the last that costs time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub full_speed_from: Option<u64>,
}
