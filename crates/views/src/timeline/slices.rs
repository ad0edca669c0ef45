//! Scopes, spans and the like, as bars in rows.

use serde::Serialize;

use scopestats_model::{ABSENT, SiteId};

/// In rising order of concern, which decides what a merged block shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Whole,
    Unwound,
    BeginLost,
    EndLost,
    Cancelled,
    Failed,
    Open,
}

/// One bar, or a block of several that were merged. A block takes its names from the longest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slice {
    pub start: u64,
    pub end: u64,
    pub site: SiteId,
    pub ending: Ending,
    /// A task's or span's id, or [`ABSENT`].
    pub id: u64,
    /// Its index in each of its track's [`Detail`]s.
    pub detail: u32,
    /// The threads on which a span began and ended, if they differ and both have a track. Else 0.
    pub threads: [u16; 2],
    /// How many it stands for. In a gap, how many records were lost.
    pub count: u64,
    /// The sum and the largest of their durations.
    pub total: u64,
    pub longest: u64,
}

impl Slice {
    /// An end before the start counts as the start.
    pub fn new(start: u64, end: u64, site: SiteId) -> Self {
        let duration = end.saturating_sub(start);
        Self {
            start,
            end: start + duration,
            site,
            ending: Ending::Whole,
            id: ABSENT,
            detail: 0,
            threads: [0; 2],
            count: 1,
            total: duration,
            longest: duration,
        }
    }

    pub(super) fn absorb(&mut self, other: &Self) {
        let longer = if other.longest > self.longest {
            *other
        } else {
            *self
        };
        *self = Self {
            start: self.start.min(other.start),
            end: self.end.max(other.end),
            ending: self.ending.max(other.ending),
            count: self.count.saturating_add(other.count),
            total: self.total.saturating_add(other.total),
            ..longer
        };
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// One depth of a thread. Its scopes lie within those of the row above.
    Scopes,
    /// A thread's task records, which have no length.
    Tasks,
    /// Where a thread's records were dropped. It is drawn over the other rows.
    Gaps,
    /// The first row of a lane of spans.
    Lane,
    /// A further row of the same lane.
    Tier,
    /// The starts of what has no known length.
    Starts,
}

#[derive(Debug, PartialEq)]
pub struct Row {
    pub role: Role,
    /// In order of time.
    pub slices: Vec<Slice>,
}

#[derive(Default)]
pub struct LaneSet {
    pub rows: Vec<Row>,
    /// The thread whose scopes these are, which ties them to its samples.
    pub tid: Option<u64>,
    /// What else is known of each slice.
    pub details: Vec<Detail>,
    /// The index of a detail that holds nanoseconds. So much of each slice is drawn paler.
    pub lead: Option<usize>,
    /// The index of a text detail. Slices that share its value have one colour, and are joined.
    pub strand: Option<usize>,
    pub trees: Option<Trees>,
}

/// Which slices belong together, and which started which. A node is a span or a conversation.
pub struct Trees {
    /// By [`Slice::detail`].
    pub nodes: Vec<u32>,
    /// By node. A node may have no slices.
    pub parents: Vec<Option<u32>>,
    pub roots: Vec<u32>,
}

pub struct Detail {
    pub name: String,
    pub values: Values,
}

pub enum Values {
    /// NaN where there is none. The unit reads as a [`super::Chart`]'s.
    Numbers(Vec<f64>, Option<String>),
    /// [`ABSENT`] where there is none.
    Ids(Vec<u64>),
    /// Empty where there is none.
    Texts(Vec<String>),
}
