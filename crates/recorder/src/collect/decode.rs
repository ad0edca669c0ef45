//! Turns one buffer's entries into records.

use super::clock::RunClock;
use crate::ring::{Cursor, Entry, EntryKind, Gap, Head, MAX_DEPTH, MAX_THREAD_NAME, unpack};
use scopestats_model::{self as model, ABSENT, PoolOp, present};

#[derive(Clone, Copy)]
pub enum Phase {
    Begin,
    End {
        dur: Option<u64>,
        unwound: bool,
    },
    Task {
        id: u64,
    },
    SpanBegin {
        id: u64,
        parent: u64,
    },
    SpanEnd {
        id: u64,
    },
    /// The values are the text: see [`crate::ring::tag_text`].
    Tag {
        length: u64,
    },
    /// The head's group is the resource. What the operation lacks is [`ABSENT`].
    Pool {
        op: PoolOp,
        seq: u64,
        id: u64,
        size: u64,
        /// A resized block's new id, or how long a request waited.
        extra: u64,
    },
    /// So many records did not fit in the buffer.
    Dropped {
        count: u64,
    },
}

pub struct Record {
    pub phase: Phase,
    /// The site, group, ring and depth.
    pub head: Head,
    pub tid: u64,
    pub ts: Option<u64>,
    /// Set on the first record after the thread was named.
    pub thread_name: Option<Vec<u8>>,
}

impl Record {
    /// As a reader of the trace has it, but with the ring file's ids.
    #[inline(always)]
    pub fn general(&self) -> model::Record {
        let (phase, number, dur, unwound) = match self.phase {
            Phase::Begin => (model::Phase::Begin, 0, None, false),
            Phase::End { dur, unwound } => (model::Phase::End, 0, dur, unwound),
            Phase::Task { id } => (model::Phase::Task, id, None, false),
            Phase::SpanBegin { id, .. } => (model::Phase::SpanBegin, id, None, false),
            Phase::SpanEnd { id } => (model::Phase::SpanEnd, id, None, false),
            Phase::Pool { op, id, extra, .. } => {
                let waited_ns = (op == PoolOp::Waited).then_some(extra);
                (model::Phase::Pool(op), id, waited_ns, false)
            }
            Phase::Tag { .. } => (model::Phase::Tag, 0, None, false),
            Phase::Dropped { count } => (model::Phase::Dropped, count, None, false),
        };
        let mut general = model::Record {
            unwound,
            site: self.head.site(),
            ring: self.head.ring().into(),
            depth: self.head.depth() as u32,
            tid: self.tid,
            ts: self.ts.unwrap_or(ABSENT),
            dur: dur.unwrap_or(ABSENT),
            number,
            ..model::Record::new(phase)
        };
        match self.phase {
            Phase::SpanBegin { parent, .. } => general.parent_id = parent,
            Phase::Pool {
                seq, size, extra, ..
            } => {
                // A catalog numbers resources as the declarations do.
                general.resource = self.head.group() as u16;
                (general.seq, general.size, general.parent_id) = (seq, size, extra);
            }
            _ => {}
        }
        general
    }

    /// The reverse, but for a tag's length. `None` for a kind of record that no ring buffer holds.
    #[inline(always)]
    pub fn from_general(record: &model::Record, group: usize) -> Option<Self> {
        let (id, parent) = (record.number, record.parent_id);
        let phase = match record.phase {
            model::Phase::Begin => Phase::Begin,
            model::Phase::End => Phase::End {
                dur: present(record.dur),
                unwound: record.unwound,
            },
            model::Phase::Task => Phase::Task { id },
            model::Phase::SpanBegin => Phase::SpanBegin { id, parent },
            model::Phase::SpanEnd => Phase::SpanEnd { id },
            model::Phase::Pool(op) => Phase::Pool {
                op,
                seq: record.seq,
                id,
                size: record.size,
                extra: match op {
                    PoolOp::Waited => record.dur,
                    _ => parent,
                },
            },
            model::Phase::Tag => Phase::Tag { length: 0 },
            model::Phase::Dropped => Phase::Dropped { count: id },
            model::Phase::Counter | model::Phase::Aggregate => return None,
        };
        let depth = record.depth as usize % MAX_DEPTH;
        Some(Self {
            phase,
            head: Head::new(record.site, group).placed(record.ring as u8, depth),
            tid: record.tid,
            ts: present(record.ts),
            thread_name: None,
        })
    }
}

/// A scope that has nothing inside it, and as many values at its end as at its begin.
#[derive(Clone, Copy)]
pub struct Leaf<'a> {
    pub head: Head,
    pub tid: u64,
    pub ts: [Option<u64>; 2],
    pub values: [&'a [u64]; 2],
}

impl Leaf<'_> {
    pub const BLANK: Self = Self {
        head: Head::ROOT,
        tid: 0,
        ts: [None; 2],
        values: [&[]; 2],
    };

    /// Gives `take` its begin and then its end.
    #[inline(always)]
    pub fn as_records(&self, mut take: impl FnMut(&Record, &[u64])) {
        let [began, ended] = self.ts;
        let dur = ended.zip(began).map(|(ended, began)| ended - began);
        let unwound = false;
        take(&self.record(Phase::Begin, began), self.values[0]);
        take(
            &self.record(Phase::End { dur, unwound }, ended),
            self.values[1],
        );
    }

    #[inline(always)]
    pub fn record(&self, phase: Phase, ts: Option<u64>) -> Record {
        Record {
            phase,
            head: self.head,
            tid: self.tid,
            ts,
            thread_name: None,
        }
    }
}

/// What the collector remembers of one buffer. Only the cursor has to survive a crash.
pub struct Decoder {
    pub cursor: Cursor,
    thread_name: Option<Vec<u8>>,
    /// By depth, the latest begin's time and its `ts`, so that `dur` is the exact difference.
    begins: Vec<(u64, u64)>,
}

impl Decoder {
    pub fn new(cursor: Cursor) -> Self {
        Self {
            cursor,
            thread_name: None,
            begins: Vec::new(),
        }
    }

    /// Whether the last entry was a thread's name, which goes out with the next record.
    #[inline]
    pub fn holds_name(&self) -> bool {
        self.thread_name.is_some()
    }

    /// Takes the buffer's next entry. The caller moves the cursor's position.
    pub fn decode(&mut self, entry: &Entry, clock: &mut RunClock) -> Option<Record> {
        match entry.kind {
            EntryKind::Thread => self.change_thread(entry),
            EntryKind::Gap => {
                let gap = Gap {
                    first: entry.head,
                    time: entry.field(0),
                    tid: entry.field(1),
                    lost: entry.field(2),
                };
                self.report(gap, clock)
            }
            _ => Some(Record {
                thread_name: self.thread_name.take(),
                ..self.decode_usual(entry, clock)
            }),
        }
    }

    /// Whether the entry gives a record of its own, and that carries no thread's name.
    #[inline(always)]
    pub fn is_usual(&self, entry: &Entry) -> bool {
        !self.holds_name() && !matches!(entry.kind, EntryKind::Thread | EntryKind::Gap)
    }

    /// [`Self::decode`] for a usual entry. With nothing to drop, its record can stay in registers.
    #[inline(always)]
    pub fn decode_usual(&mut self, entry: &Entry, clock: &mut RunClock) -> Record {
        let (head, time) = (entry.head, entry.field(0));
        let ts = match head.has_own_time() {
            true => clock.at(time, true),
            false if entry.kind == EntryKind::Tag => {
                clock.has_times().then_some(self.cursor.last_ns)
            }
            false => self.time_of(entry, clock),
        };
        let phase = match entry.kind {
            EntryKind::Begin => {
                self.note_begin(head.depth(), time, ts.unwrap_or(0));
                Phase::Begin
            }
            EntryKind::End | EntryKind::Unwound => {
                let began = (self.noted_begin(head.depth(), entry.field(1)))
                    .or_else(|| clock.at(entry.field(1), false));
                let dur = ts.zip(began).map(|(ts, began)| ts.saturating_sub(began));
                Phase::End {
                    dur,
                    unwound: entry.kind == EntryKind::Unwound,
                }
            }
            EntryKind::Task => Phase::Task { id: entry.field(1) },
            EntryKind::SpanBegin => Phase::SpanBegin {
                id: entry.field(1),
                parent: entry.field(2),
            },
            EntryKind::SpanEnd => Phase::SpanEnd { id: entry.field(1) },
            EntryKind::Tag => Phase::Tag {
                length: entry.field(0),
            },
            _ => pool_phase(entry),
        };
        Record {
            phase,
            head,
            tid: self.cursor.tid,
            ts,
            thread_name: None,
        }
    }

    #[inline(always)]
    pub fn note_begin(&mut self, depth: usize, time: u64, ts: u64) {
        *scopestats_analysis::grown(&mut self.begins, depth) = (time, ts);
    }

    /// The `ts` of the latest begin at `depth`, if that had this time.
    #[inline(always)]
    pub fn noted_begin(&self, depth: usize, time: u64) -> Option<u64> {
        let &(noted, ts) = self.begins.get(depth)?;
        (noted == time).then_some(ts)
    }

    /// The part of a gap that has not been reported yet.
    #[cold]
    pub fn report(&mut self, gap: Gap, clock: &mut RunClock) -> Option<Record> {
        let count = gap
            .lost
            .checked_sub(self.cursor.lost_reported)
            .filter(|&count| count > 0)?;
        self.cursor.lost_reported = gap.lost;
        let ts = clock
            .at(gap.time, false)
            .map(|ts| ts.max(self.cursor.last_ns));
        let phase = Phase::Dropped { count };
        Some(Record {
            phase,
            head: gap.first,
            tid: gap.tid,
            ts,
            thread_name: None,
        })
    }

    #[cold]
    fn change_thread(&mut self, entry: &Entry) -> Option<Record> {
        if self.cursor.tid != entry.field(0) {
            (self.cursor.tid, self.cursor.last_ns) = (entry.field(0), 0);
        }
        let mut name = unpack(entry.values().iter().copied(), MAX_THREAD_NAME);
        name.truncate(memchr::memchr(0, &name).unwrap_or(name.len()));
        self.thread_name = Some(name).filter(|name| !name.is_empty());
        None
    }

    /// For an entry that was timed by the run's clock.
    #[inline(always)]
    pub fn time_of(&mut self, entry: &Entry, clock: &mut RunClock) -> Option<u64> {
        clock.at(entry.field(0), false).map(|ts| self.in_order(ts))
    }

    /// A thread's times never fall, even if the counters of two cores disagree a little.
    #[inline]
    fn in_order(&mut self, ts: u64) -> u64 {
        self.cursor.last_ns = self.cursor.last_ns.max(ts);
        self.cursor.last_ns
    }
}

#[inline]
fn pool_phase(entry: &Entry) -> Phase {
    let field = |index| entry.field(index);
    let (op, id, size, extra) = match entry.kind {
        EntryKind::Alloc => (PoolOp::Alloc, field(2), field(3), ABSENT),
        EntryKind::Free => (PoolOp::Free, field(2), ABSENT, ABSENT),
        EntryKind::Resize => (PoolOp::Resize, field(2), field(3), field(4)),
        EntryKind::Failed => (PoolOp::Failed, ABSENT, field(2), ABSENT),
        _ => (PoolOp::Waited, ABSENT, field(2), field(3)),
    };
    let seq = field(1);
    Phase::Pool {
        op,
        seq,
        id,
        size,
        extra,
    }
}
