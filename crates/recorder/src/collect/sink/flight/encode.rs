//! Turns a record back into an entry. Its times stay nanoseconds of the run, so that the history
//! needs no clock, however old it is.

use crate::collect::bare::{LEAF_WORDS, Step};
use crate::collect::decode::{Phase, Record};
use crate::ring::{EntryKind, Head, pack};
use scopestats_model::PoolOp;

/// An entry without its values.
pub struct Fixed {
    pub kind: EntryKind,
    words: [u64; EntryKind::LONGEST.fixed_words()],
}

impl Fixed {
    #[inline(always)]
    pub fn of(record: &Record, value_count: usize) -> Self {
        let ts = record.ts.unwrap_or(0);
        let (kind, [a, b, c, d, e]) = match record.phase {
            Phase::Begin => (EntryKind::Begin, [ts, 0, 0, 0, 0]),
            Phase::End { dur, unwound } => (
                if unwound {
                    EntryKind::Unwound
                } else {
                    EntryKind::End
                },
                [ts, ts.saturating_sub(dur.unwrap_or(0)), 0, 0, 0],
            ),
            Phase::Task { id } => (EntryKind::Task, [ts, id, 0, 0, 0]),
            Phase::SpanBegin { id, parent } => (EntryKind::SpanBegin, [ts, id, parent, 0, 0]),
            Phase::SpanEnd { id } => (EntryKind::SpanEnd, [ts, id, 0, 0, 0]),
            Phase::Tag { length } => (EntryKind::Tag, [length, 0, 0, 0, 0]),
            Phase::Pool {
                op,
                seq,
                id,
                size,
                extra,
            } => match op {
                PoolOp::Alloc => (EntryKind::Alloc, [ts, seq, id, size, 0]),
                PoolOp::Free => (EntryKind::Free, [ts, seq, id, 0, 0]),
                PoolOp::Resize => (EntryKind::Resize, [ts, seq, id, size, extra]),
                PoolOp::Failed => (EntryKind::Failed, [ts, seq, size, 0, 0]),
                PoolOp::Waited => (EntryKind::Waited, [ts, seq, size, extra, 0]),
            },
            // The count is this gap's alone.
            Phase::Dropped { count } => (EntryKind::Gap, [ts, record.tid, count, 0, 0]),
        };
        let words = [record.head.resealed(kind, value_count), a, b, c, d, e];
        Self { kind, words }
    }

    #[inline(always)]
    pub fn words(&self) -> &[u64] {
        &self.words[..self.kind.fixed_words()]
    }
}

#[inline(always)]
pub fn leaf(&Step { head, ts, dur, .. }: &Step) -> [u64; LEAF_WORDS] {
    let [begin, end] = [EntryKind::Begin, EntryKind::End].map(|kind| head.sealed(kind, 0));
    [begin, ts, end, ts + dur, ts]
}

pub fn thread(tid: u64, name: &[u8]) -> impl Iterator<Item = u64> {
    let head = Head::ROOT.sealed(EntryKind::Thread, name.len().div_ceil(8));
    [head, tid].into_iter().chain(pack(name))
}
