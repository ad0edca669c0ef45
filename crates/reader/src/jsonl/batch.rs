//! The parsed form of one chunk of lines. Its ids are its own, so any thread can make one.

use std::io;
use std::ops::Range;

use foldhash::fast::FixedState;
use indexmap::IndexSet;

use crate::aiperf;
use crate::visitor::RareKeys;
use scopestats_model::{ABSENT, MAX_RINGS, Meta, NO_DEPTH, Phase, PoolOp, Record, Site, SiteId};

pub struct Row {
    pub record: Record,
    pub line: u32,
    /// Where this row's cells end, and the next row's start.
    pub cells_end: u32,
    pub rare_keys: Option<Box<RareKeys>>,
}

/// A number under a key that may be a resource's.
#[derive(Clone, Copy)]
pub struct Cell {
    pub key: u32,
    pub value: u64,
}

/// A line that is no record.
#[derive(Debug)]
pub enum OtherLine {
    Meta(Meta),
    Request(Box<aiperf::Line>),
    Damaged(String),
    /// A whole line of a later format, or another tool's, with the name of its phase.
    UnknownPhase(String),
}

/// Why the input ends after this batch, although there is more of it.
pub enum EarlyEnd {
    LineTooLong,
    /// A block is of this version.
    Newer(u8),
    Failed(io::Error),
}

#[derive(Default)]
pub struct Batch {
    pub rows: Vec<Row>,
    pub cells: Vec<Cell>,
    /// Each with its line. Lines count from 0 in each batch.
    pub other_lines: Vec<(u32, OtherLine)>,
    pub sites: Vec<Site>,
    pub keys: IndexSet<String, FixedState>,
    /// The names that its pool records give.
    pub resources: IndexSet<String, FixedState>,
    pub lines: u32,
    /// Where its chunk lies in the stream.
    pub bytes: Range<u64>,
    pub early_end: Option<EarlyEnd>,
}

/// The documented keys whose values are integers.
#[derive(Clone, Copy)]
pub enum Number {
    Ring,
    Depth,
    Tid,
    Ts,
    Dur,
    TaskId,
    SpanId,
    ParentId,
    Value,
    Count,
    /// This and the rest are a pool record's.
    Block,
    NewBlock,
    Size,
    Seq,
    WaitedNs,
}

impl Number {
    /// Other records may have such a key too, with any value, and it then means nothing.
    pub fn is_of_pools(self) -> bool {
        self as usize >= Self::Block as usize
    }
}

/// A line's value for each [`Number`].
pub struct Numbers([u64; 15]);

impl Numbers {
    pub const UNSET: Self = {
        let mut numbers = [0; _];
        numbers[Number::Depth as usize] = NO_DEPTH as u64;
        numbers[Number::Ts as usize] = ABSENT;
        numbers[Number::Dur as usize] = ABSENT;
        numbers[Number::Block as usize] = ABSENT;
        numbers[Number::NewBlock as usize] = ABSENT;
        numbers[Number::Size as usize] = ABSENT;
        numbers[Number::Seq as usize] = ABSENT;
        numbers[Number::WaitedNs as usize] = ABSENT;
        Self(numbers)
    };

    #[inline]
    pub fn set(&mut self, key: Number, value: u64) {
        self.0[key as usize] = value;
    }

    /// Fails with the name of a key whose value is out of range.
    #[inline(always)]
    pub fn record(
        &self,
        phase: Phase,
        site: SiteId,
        unwound: bool,
    ) -> Result<Record, &'static str> {
        let get = |key: Number| self.0[key as usize];
        let ring = u32::try_from(get(Number::Ring))
            .ok()
            .filter(|&ring| ring < MAX_RINGS);
        let record = Record {
            unwound,
            site,
            ring: ring.ok_or("ring")?,
            depth: get(Number::Depth).try_into().map_err(|_| "depth")?,
            tid: get(Number::Tid),
            ts: get(Number::Ts),
            dur: get(Number::Dur),
            number: get(match phase {
                Phase::SpanBegin | Phase::SpanEnd => Number::SpanId,
                Phase::Counter => Number::Value,
                Phase::Dropped => Number::Count,
                _ => Number::TaskId,
            }),
            parent_id: get(Number::ParentId),
            ..Record::new(phase)
        };
        Ok(match phase {
            Phase::Pool(_) => Record {
                dur: get(Number::WaitedNs),
                number: get(Number::Block),
                parent_id: get(Number::NewBlock),
                size: get(Number::Size),
                seq: get(Number::Seq),
                ..record
            },
            _ => record,
        })
    }
}

/// What a key means.
#[derive(Clone, Copy)]
pub enum Field {
    Site,
    Name,
    File,
    Phase,
    Unwound,
    Resource,
    Tag,
    Number(Number),
    /// One of [`RareKeys`]'s.
    RareKeys,
    /// Any other key, by its index in [`Batch::keys`].
    Other(u32),
}

impl Batch {
    pub fn clear(&mut self) {
        self.rows.clear();
        self.cells.clear();
        self.other_lines.clear();
        self.sites.clear();
        self.keys.clear();
        self.resources.clear();
        self.lines = 0;
    }

    pub fn field(&mut self, key: &str) -> Field {
        match key {
            "site" => Field::Site,
            "name" => Field::Name,
            "file" => Field::File,
            "phase" => Field::Phase,
            "unwound" => Field::Unwound,
            "ring" => Field::Number(Number::Ring),
            "depth" => Field::Number(Number::Depth),
            "tid" => Field::Number(Number::Tid),
            "ts" => Field::Number(Number::Ts),
            "dur" => Field::Number(Number::Dur),
            "task_id" => Field::Number(Number::TaskId),
            "span_id" => Field::Number(Number::SpanId),
            "parent_id" => Field::Number(Number::ParentId),
            "value" => Field::Number(Number::Value),
            "count" => Field::Number(Number::Count),
            "_resource" => Field::Resource,
            "_tag" => Field::Tag,
            "_block" => Field::Number(Number::Block),
            "_new_block" => Field::Number(Number::NewBlock),
            "_size" => Field::Number(Number::Size),
            "_seq" => Field::Number(Number::Seq),
            "_waited_ns" => Field::Number(Number::WaitedNs),
            "thread" | "op" | "reason" => Field::RareKeys,
            _ => {
                let known = self.keys.get_index_of(key);
                Field::Other(known.unwrap_or_else(|| self.keys.insert_full(key.into()).0) as u32)
            }
        }
    }

    #[inline]
    pub fn add_site(&mut self, site: Site) -> SiteId {
        self.sites.push(site);
        self.sites.len() as SiteId - 1
    }

    /// `None` past the limit.
    pub fn add_resource(&mut self, name: String) -> Option<u16> {
        self.resources.insert_full(name).0.try_into().ok()
    }

    /// Ends a row, which takes the cells added since the last one.
    #[inline(always)]
    pub fn add_row(&mut self, record: Record, rare_keys: Option<Box<RareKeys>>) {
        let (line, cells_end) = (self.lines, self.cells.len() as u32);
        self.rows.push(Row {
            record,
            line,
            cells_end,
            rare_keys,
        });
    }

    /// Forgets the cells of a line that gave no row.
    #[inline]
    pub fn abandon_row(&mut self) {
        self.cells
            .truncate(self.rows.last().map_or(0, |row| row.cells_end as usize));
    }
}

#[inline(always)]
pub fn phase_named(name: &[u8]) -> Option<Phase> {
    Some(match name {
        b"begin" => Phase::Begin,
        b"end" => Phase::End,
        b"task" => Phase::Task,
        b"span_begin" => Phase::SpanBegin,
        b"span_end" => Phase::SpanEnd,
        b"tag" => Phase::Tag,
        b"counter" => Phase::Counter,
        b"dropped" => Phase::Dropped,
        b"aggregate" => Phase::Aggregate,
        b"alloc" => Phase::Pool(PoolOp::Alloc),
        b"free" => Phase::Pool(PoolOp::Free),
        b"resize" => Phase::Pool(PoolOp::Resize),
        b"failed" => Phase::Pool(PoolOp::Failed),
        b"waited" => Phase::Pool(PoolOp::Waited),
        _ => return None,
    })
}
