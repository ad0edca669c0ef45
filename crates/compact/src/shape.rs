//! What records have in common, and how the rest of each is predicted from those before it.

use crate::fields::Coder;
use scopestats_model::{ABSENT, Phase, PoolOp, Record};

/// Also the most resources that pool records can name.
pub const MAX_GROUPS: usize = 32;
pub const MAX_DEPTH: u32 = 1 << 12;
pub const MAX_THREAD_NAME: usize = 64;
/// In the column of times, this says that the step is among the fields.
pub const LONG_STEP: u16 = u16::MAX;

/// A record of a block, with the rest of what its line would have.
#[derive(Clone, Copy)]
pub struct Item<'a> {
    pub record: &'a Record,
    pub group: usize,
    /// Those past the group's keys are not stored.
    pub values: &'a [u64],
    pub thread_name: Option<&'a [u8]>,
    /// Only a tag record has this text.
    pub tag: &'a str,
}

impl<'a> Item<'a> {
    #[inline(always)]
    pub fn bare(record: &'a Record) -> Self {
        Self {
            record,
            group: 0,
            values: &[],
            thread_name: None,
            tag: "",
        }
    }
}

/// What a code stands for. The numbers are those in the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    /// The next records are another thread's.
    Thread,
    /// The next record states its thread's name.
    ThreadName,
    /// A line as it is.
    Line,
    /// The begin and the end of a scope, with times.
    Leaf,
    Begin,
    End,
    Unwound,
    Task,
    SpanBegin,
    SpanEnd,
    /// Records that did not fit in a ring buffer.
    Dropped,
    Alloc,
    Free,
    Resize,
    Failed,
    Waited,
    Tag,
}

impl Kind {
    pub fn numbered(number: u64) -> Option<Self> {
        use Kind::*;
        const ALL: [Kind; 17] = [
            Thread, ThreadName, Line, Leaf, Begin, End, Unwound, Task, SpanBegin, SpanEnd, Dropped,
            Alloc, Free, Resize, Failed, Waited, Tag,
        ];
        ALL.get(usize::try_from(number).ok()?).copied()
    }

    #[inline(always)]
    pub fn of(record: &Record) -> Self {
        match record.phase {
            Phase::Begin => Self::Begin,
            Phase::End if record.unwound => Self::Unwound,
            Phase::End => Self::End,
            Phase::Task => Self::Task,
            Phase::SpanBegin => Self::SpanBegin,
            Phase::SpanEnd => Self::SpanEnd,
            Phase::Tag => Self::Tag,
            Phase::Dropped => Self::Dropped,
            Phase::Pool(PoolOp::Alloc) => Self::Alloc,
            Phase::Pool(PoolOp::Free) => Self::Free,
            Phase::Pool(PoolOp::Resize) => Self::Resize,
            Phase::Pool(PoolOp::Failed) => Self::Failed,
            Phase::Pool(PoolOp::Waited) => Self::Waited,
            Phase::Counter | Phase::Aggregate => unreachable!("those are written as lines"),
        }
    }

    /// Its record, with what a reader of jsonl has for the keys that it lacks.
    pub fn blank(self) -> Option<Record> {
        let pool = |op| Record {
            number: ABSENT,
            parent_id: ABSENT,
            size: ABSENT,
            ..Record::new(Phase::Pool(op))
        };
        Some(match self {
            Self::Thread | Self::ThreadName | Self::Line => return None,
            Self::Leaf | Self::Begin => Record::new(Phase::Begin),
            Self::End | Self::Unwound => Record {
                unwound: self == Self::Unwound,
                ..Record::new(Phase::End)
            },
            Self::Task => Record::new(Phase::Task),
            Self::SpanBegin => Record::new(Phase::SpanBegin),
            Self::SpanEnd => Record::new(Phase::SpanEnd),
            Self::Tag => Record::new(Phase::Tag),
            Self::Dropped => Record::new(Phase::Dropped),
            Self::Alloc => pool(PoolOp::Alloc),
            Self::Free => pool(PoolOp::Free),
            Self::Resize => pool(PoolOp::Resize),
            Self::Failed => pool(PoolOp::Failed),
            Self::Waited => pool(PoolOp::Waited),
        })
    }

    #[inline(always)]
    pub fn has_depth(self) -> bool {
        use Kind::*;
        matches!(self, Leaf | Begin | End | Unwound | Task | Tag)
    }

    pub fn is_of_pools(self) -> bool {
        use Kind::*;
        matches!(self, Alloc | Free | Resize | Failed | Waited)
    }
}

/// All that a code says of its record.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub kind: Kind,
    pub is_timed: bool,
    /// Below 2^24.
    pub site: u32,
    /// For a pool record, its resource.
    pub group: u8,
    pub ring: u8,
    /// From the depth that the last scope left, modulo [`MAX_DEPTH`]. So recursion needs few shapes.
    pub depth_step: u16,
    pub values: u8,
}

impl Shape {
    /// For a kind that is no record.
    pub const fn of(kind: Kind) -> Self {
        Self {
            kind,
            is_timed: false,
            site: 0,
            group: 0,
            ring: 0,
            depth_step: 0,
            values: 0,
        }
    }

    /// Its form in the file, where a small number is a short one.
    #[inline(always)]
    pub fn pack(self) -> u64 {
        self.kind as u64
            | u64::from(self.is_timed) << 6
            | u64::from(self.values) << 7
            | u64::from(self.group) << 14
            | u64::from(self.ring) << 19
            | u64::from(self.depth_step) << 27
            | u64::from(self.site) << 39
    }

    pub fn unpack(bits: u64) -> Option<Self> {
        let part = |start: u32, end: u32| bits >> start & ((1 << (end - start)) - 1);
        Some(Self {
            kind: Kind::numbered(part(0, 6))?,
            is_timed: part(6, 7) == 1,
            values: part(7, 14) as u8,
            group: part(14, 19) as u8,
            ring: part(19, 27) as u8,
            depth_step: part(27, 39) as u16,
            site: part(39, 64) as u32,
        })
    }
}

/// What the block's earlier records have had. All of it starts at 0.
#[derive(Default)]
pub struct Last {
    pub tid: u64,
    pub ts: u64,
    /// The number of open scopes.
    depth: u32,
    /// By depth modulo their number, the latest begin's time.
    begins: [u64; 32],
    task: u64,
    span: u64,
    parent: u64,
    /// By resource.
    seqs: [u64; MAX_GROUPS],
    blocks: [u64; MAX_GROUPS],
}

impl Last {
    #[inline(always)]
    pub fn step_to(&self, depth: u32) -> u16 {
        (depth.wrapping_sub(self.depth) % MAX_DEPTH) as u16
    }

    #[inline(always)]
    pub fn depth_after(&self, step: u16) -> u32 {
        (self.depth + u32::from(step)) % MAX_DEPTH
    }

    /// Writes or reads the fields that are the record's own. It has its time and its depth.
    #[inline(always)]
    pub fn code(&mut self, shape: Shape, record: &mut Record, coder: &mut impl Coder) {
        let began = &mut self.begins[record.depth as usize % 32];
        let resource = usize::from(shape.group) % MAX_GROUPS;
        let (seq, block) = (&mut self.seqs[resource], &mut self.blocks[resource]);
        match shape.kind {
            Kind::Thread | Kind::ThreadName | Kind::Line | Kind::Tag => {}
            Kind::Leaf => self.depth = record.depth,
            Kind::Begin => (*began, self.depth) = (record.ts, record.depth + 1),
            Kind::End | Kind::Unwound => {
                let guess = match shape.is_timed {
                    true => record.ts.wrapping_sub(*began),
                    false => ABSENT,
                };
                coder.near(&mut record.dur, guess);
                self.depth = record.depth;
            }
            Kind::Task => coder.after(&mut record.number, &mut self.task),
            Kind::SpanBegin => {
                coder.after(&mut record.number, &mut self.span);
                coder.after(&mut record.parent_id, &mut self.parent);
            }
            Kind::SpanEnd => coder.after(&mut record.number, &mut self.span),
            Kind::Dropped => coder.number(&mut record.number),
            Kind::Alloc | Kind::Free | Kind::Resize => {
                coder.after(&mut record.seq, seq);
                coder.after(&mut record.number, block);
                if shape.kind == Kind::Resize {
                    coder.after(&mut record.parent_id, block);
                }
                if shape.kind != Kind::Free {
                    coder.number(&mut record.size);
                }
            }
            Kind::Failed | Kind::Waited => {
                coder.after(&mut record.seq, seq);
                coder.number(&mut record.size);
                if shape.kind == Kind::Waited {
                    coder.number(&mut record.dur);
                }
            }
        }
    }
}
