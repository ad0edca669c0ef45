//! One record, with integers in place of its strings.

use serde::{Deserialize, Serialize};

use crate::{Kind, ResourceId, SiteId};

/// Stands for a time or a resource value that the record lacks.
pub const ABSENT: u64 = u64::MAX;
/// Stands for a depth that the record lacks.
pub const NO_DEPTH: u32 = u32::MAX;
/// The `reason` of the records that summary mode had counted, but not saved, when it was killed.
pub const UNSAVED: &str = "unsaved";
/// The `reason` of the records that did not fit in their thread's ring buffer.
pub const RING_FULL: &str = "ring_full";
/// Ring numbers are below this.
pub const MAX_RINGS: u32 = 256;

#[inline]
pub fn present(value: u64) -> Option<u64> {
    (value != ABSENT).then_some(value)
}

/// The time from one record to another, if both have one.
#[inline]
pub fn elapsed(from: u64, to: u64) -> Option<u64> {
    Some(present(to)?.saturating_sub(present(from)?))
}

/// For `#[serde(with)]` on a number that may be [`ABSENT`].
pub mod absent_as_null {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(value: &u64, serializer: S) -> Result<S::Ok, S::Error> {
        super::present(*value).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
        Ok(Option::deserialize(deserializer)?.unwrap_or(super::ABSENT))
    }
}

#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    Begin,
    End,
    Task,
    SpanBegin,
    SpanEnd,
    /// Text for the innermost open scope.
    Tag,
    Counter,
    Dropped,
    Aggregate,
    #[serde(untagged)]
    Pool(PoolOp),
}

/// What a host did with a pool. A request to any kind of resource can fail or wait.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PoolOp {
    Alloc,
    Free,
    Resize,
    Failed,
    Waited,
}

impl Phase {
    pub fn name(self) -> &'static str {
        match self {
            Self::Begin => "begin",
            Self::End => "end",
            Self::Task => "task",
            Self::SpanBegin => "span_begin",
            Self::SpanEnd => "span_end",
            Self::Tag => "tag",
            Self::Counter => "counter",
            Self::Dropped => "dropped",
            Self::Aggregate => "aggregate",
            Self::Pool(PoolOp::Alloc) => "alloc",
            Self::Pool(PoolOp::Free) => "free",
            Self::Pool(PoolOp::Resize) => "resize",
            Self::Pool(PoolOp::Failed) => "failed",
            Self::Pool(PoolOp::Waited) => "waited",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record {
    pub phase: Phase,
    pub unwound: bool,
    pub site: SiteId,
    pub ring: u32,
    pub depth: u32,
    /// 0 where the trace has no threads.
    pub tid: u64,
    pub ts: u64,
    /// How long the scope took, or the request waited.
    pub dur: u64,
    /// By phase: the id of the task, span or block, the counter's value, or the number dropped.
    pub number: u64,
    /// The id of a span's parent, or a resized block's new id.
    pub parent_id: u64,
    /// This and the rest are a pool record's. It is a [`ResourceId`], in room that would be padding.
    pub resource: u16,
    pub size: u64,
    /// Counts the records of the resource's instance from 0, over all threads.
    pub seq: u64,
}

impl Record {
    /// A record that says nothing but its phase.
    #[inline]
    pub const fn new(phase: Phase) -> Self {
        Self {
            phase,
            unwound: false,
            site: 0,
            ring: 0,
            depth: NO_DEPTH,
            tid: 0,
            ts: ABSENT,
            dur: ABSENT,
            number: 0,
            parent_id: 0,
            resource: 0,
            size: 0,
            seq: ABSENT,
        }
    }
}

/// What it means when a ring's later position is below its earlier one.
#[derive(Clone, Debug, PartialEq)]
pub enum Wrap {
    /// A cumulative count passed 2^64.
    Bits64,
    /// A cumulative count passed 2^32.
    Bits32,
    /// An offset passed the capacity, which is given for each ring.
    Offset(Vec<Option<u64>>),
}

impl Wrap {
    /// How far `to` is ahead of `from`. It is 0 if `to` is really behind, as when a host reads
    /// the two while another thread moves them.
    #[inline]
    pub fn distance(&self, from: u64, to: u64, ring: u32) -> u64 {
        to.checked_sub(from)
            .unwrap_or_else(|| self.wrapped_distance(from, to, ring))
    }

    /// Whether a head is behind its tail, and no wrap explains it.
    #[inline]
    pub fn is_reversed(&self, tail: u64, head: u64) -> bool {
        head < tail && !matches!(self, Self::Offset(_)) && self.wrapped_distance(tail, head, 0) == 0
    }

    #[cold]
    fn wrapped_distance(&self, from: u64, to: u64, ring: u32) -> u64 {
        let difference = to.wrapping_sub(from);
        match self {
            Self::Bits64 => (difference as i64).max(0) as u64,
            Self::Bits32 => (difference as i32).max(0) as u64,
            Self::Offset(capacities) => {
                let capacity = capacities.get(ring as usize).copied().flatten();
                capacity.unwrap_or(0).saturating_sub(from - to)
            }
        }
    }
}

/// Where one resource lies among a record's values. A pool has no slot.
#[derive(Clone, Debug)]
pub struct Slot {
    pub resource: ResourceId,
    pub kind: Kind,
    pub offset: usize,
    pub wrap: Wrap,
}

impl Slot {
    /// The tail and the head, if the record has them. A level reads as a ring whose tail stays 0.
    #[inline]
    pub fn read(&self, values: &[u64]) -> Option<(u64, u64)> {
        let value = |offset: usize| present(*values.get(offset)?);
        match self.kind {
            Kind::Ring => Some((value(self.offset)?, value(self.offset + 1)?)),
            Kind::Level | Kind::Pool => Some((0, value(self.offset)?)),
        }
    }

    /// The offset just past its values.
    #[inline]
    pub fn end(&self) -> usize {
        self.offset + if self.kind == Kind::Ring { 2 } else { 1 }
    }

    /// The ring that a record on `ring` samples. A level is the same on all, and counts as ring 0.
    #[inline]
    pub fn ring(&self, ring: u32) -> u32 {
        match self.kind {
            Kind::Ring | Kind::Pool => ring,
            Kind::Level => 0,
        }
    }
}

/// A record's resource values, and how to read them.
#[derive(Clone, Copy, Default)]
pub struct Sample<'a> {
    pub slots: &'a [Slot],
    pub values: &'a [u64],
}

impl<'a> Sample<'a> {
    /// The resources that the record has values of, each with its tail and head.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (&'a Slot, (u64, u64))> {
        (self.slots.iter()).filter_map(move |slot| Some((slot, slot.read(self.values)?)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrap_is_told_from_a_step_back() {
        assert_eq!(Wrap::Bits64.distance(u64::MAX - 1, 3, 0), 5);
        assert_eq!(Wrap::Bits64.distance(7, 3, 0), 0);
        assert_eq!(Wrap::Bits32.distance(u64::from(u32::MAX), 3, 0), 4);
        assert_eq!(Wrap::Bits32.distance(7, 3, 0), 0);
        assert_eq!(Wrap::Offset(vec![None, Some(16)]).distance(12, 3, 1), 7);
    }
}
