//! Finished spans, gaps and the steps of pools, in temporary files from which any time can be read.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::Arc;

use crate::timeline::pools::{Change, Mark, MarkKind, NetChanges};
use crate::timeline::trace::Window;
use crate::timeline::trace::pools::{Effect, Step};
use crate::timeline::trace::run::RunBuilder;
use crate::timeline::trace::sorter::in_temporary_file;
use crate::timeline::{Ending, Slice};
use scopestats_analysis::{SpanRecord, grown};

const BLOCK_ROWS: usize = if cfg!(test) { 5 } else { 2048 };
/// A file is given back once all its blocks are forgotten.
const FILE_BYTES: u64 = 256 << 20;
/// Spans whose lengths differ by more than so many bits have different logs. Otherwise a few long
/// ones would make every block reach far back.
const LENGTH_BITS: u32 = 6;

/// Its first two numbers are the times at which it starts and ends.
type Row = [u64; 6];

struct Block {
    file: Arc<File>,
    offset: u64,
    rows: usize,
    times: (u64, u64),
}

/// The file that takes the next block, and its length.
#[derive(Default)]
struct Spill(Option<(Arc<File>, u64)>);

impl Spill {
    fn write(&mut self, rows: &[Row]) -> io::Result<Block> {
        let (file, offset) = match self.0.take().filter(|it| it.1 < FILE_BYTES) {
            Some(current) => current,
            None => (Arc::new(tempfile::tempfile()?), 0),
        };
        let bytes: &[u8] = bytemuck::cast_slice(rows);
        file.write_all_at(bytes, offset)?;
        self.0 = Some((file.clone(), offset + bytes.len() as u64));
        let (rows, times) = (rows.len(), times_of(rows));
        Ok(Block {
            file,
            offset,
            rows,
            times,
        })
    }
}

fn times_of(rows: &[Row]) -> (u64, u64) {
    (rows.iter()).fold((u64::MAX, 0), |(first, last), row| {
        (first.min(row[0]), last.max(row[1]))
    })
}

impl Block {
    fn read(&self) -> io::Result<Vec<Row>> {
        let mut rows = vec![Row::default(); self.rows];
        (self
            .file
            .read_exact_at(bytemuck::cast_slice_mut(&mut rows), self.offset))
        .map_err(in_temporary_file)?;
        Ok(rows)
    }
}

#[derive(Default)]
struct Log {
    blocks: Vec<Block>,
    /// Those of the next block.
    rows: Vec<Row>,
}

impl Log {
    fn end_block(&mut self, spill: &mut Spill) -> io::Result<()> {
        (self.blocks).push(spill.write(&self.rows).map_err(in_temporary_file)?);
        self.rows.clear();
        Ok(())
    }

    fn push(&mut self, row: Row, spill: &mut Spill) -> io::Result<()> {
        if self.rows.len() == BLOCK_ROWS {
            self.end_block(spill)?;
        }
        self.rows.push(row);
        Ok(())
    }

    /// The rows of the blocks that meet a window, in order.
    fn read(&self, window: &Window, mut take: impl FnMut(Row) -> io::Result<()>) -> io::Result<()> {
        for block in self
            .blocks
            .iter()
            .filter(|it| window.meets(it.times.0, it.times.1))
        {
            block.read()?.into_iter().try_for_each(&mut take)?;
        }
        self.rows.iter().copied().try_for_each(take)
    }

    fn sizes(&self) -> impl Iterator<Item = (u64, (u64, u64))> {
        let blocks = self.blocks.iter().map(|it| (it.rows as u64, it.times));
        blocks.chain([(self.rows.len() as u64, times_of(&self.rows))])
    }
}

/// Each of its blocks starts with steps that restate what the earlier ones have left.
#[derive(Default)]
struct PoolLog {
    log: Log,
    held: NetChanges,
    /// It stands for all calls that were lost so far.
    lost: Option<Mark>,
    restated: usize,
}

const MARK_KINDS: [MarkKind; 6] = [
    MarkKind::Failed,
    MarkKind::Waited,
    MarkKind::DoubleFree,
    MarkKind::UnknownFree,
    MarkKind::IdInUse,
    MarkKind::Lost,
];
/// In a step's third number, beside its kind and its site or path.
const IS_RESTATED: u64 = 1 << 63;

fn step_row(time: u64, effect: Effect, flags: u64) -> Row {
    let (kind, site, rest) = match effect {
        Effect::Change(it) => (
            MARK_KINDS.len() as u64,
            it.path,
            [it.size as u64, it.blocks as u64, 0],
        ),
        // Only a loss stands for several calls, and only a wait has a length.
        Effect::Mark(it) if it.kind == MarkKind::Lost => {
            (it.kind as u64, it.site, [it.size, it.count, it.tid])
        }
        Effect::Mark(it) => (it.kind as u64, it.site, [it.size, it.waited_ns, it.tid]),
    };
    [
        time,
        time,
        flags | kind << 32 | u64::from(site),
        rest[0],
        rest[1],
        rest[2],
    ]
}

fn effect_in([_, _, head, size, number, tid]: Row) -> Effect {
    let site = head as u32;
    let Some(&kind) = MARK_KINDS.get(usize::from((head >> 32) as u8)) else {
        return Effect::Change(Change {
            path: site,
            size: size as i64,
            blocks: number as i64,
        });
    };
    let (waited_ns, count) = if kind == MarkKind::Lost {
        (0, number)
    } else {
        (number, 1)
    };
    Effect::Mark(Mark {
        kind,
        moment: 0,
        site,
        tid,
        size,
        waited_ns,
        count,
    })
}

impl PoolLog {
    fn add(&mut self, Step { time, effect, .. }: Step, spill: &mut Spill) -> io::Result<()> {
        if self.log.rows.len() >= BLOCK_ROWS.max(4 * self.restated) {
            self.log.end_block(spill)?;
            let lost = self.lost.map(Effect::Mark).into_iter();
            let effects = lost.chain(self.held.sums().map(Effect::Change));
            (self.log.rows).extend(effects.map(|it| step_row(time, it, IS_RESTATED)));
            self.restated = self.log.rows.len();
        }
        self.log.rows.push(step_row(time, effect, 0));
        match effect {
            Effect::Change(change) => self.held.add(change),
            Effect::Mark(mark) if mark.kind == MarkKind::Lost => {
                self.held = NetChanges::default();
                let first = self.lost.get_or_insert(Mark { count: 0, ..mark });
                first.count = first.count.saturating_add(mark.count);
            }
            Effect::Mark(_) => {}
        }
        Ok(())
    }

    /// From the start of the last block that has steps before the window.
    fn read(&self, window: &Window, mut take: impl FnMut(u64, Effect)) -> io::Result<()> {
        let (start, end) = window.0.clone().into_inner();
        let firsts = self.log.sizes().map(|(_, (first, _))| first);
        let from = firsts
            .take_while(|&it| it < start)
            .count()
            .saturating_sub(1);
        let blocks = self.log.blocks[from..]
            .iter()
            .take_while(|it| it.times.0 <= end);
        let blocks = blocks.map(Block::read).chain([Ok(self.log.rows.clone())]);
        for (index, rows) in blocks.enumerate() {
            let is_wanted = |row: &Row| row[0] <= end && (index == 0 || row[2] & IS_RESTATED == 0);
            (rows?.into_iter().filter(is_wanted)).for_each(|row| take(row[0], effect_in(row)));
        }
        Ok(())
    }
}

#[derive(Default)]
pub struct Logs {
    spill: Spill,
    /// By length.
    spans: Vec<Log>,
    gaps: Log,
    /// By instance.
    pools: Vec<PoolLog>,
}

impl Logs {
    pub fn add_span(&mut self, (begin, end): (SpanRecord, SpanRecord)) -> io::Result<()> {
        let last = end.ts.max(begin.ts);
        let log = grown(
            &mut self.spans,
            (((last - begin.ts) | 1).ilog2() / LENGTH_BITS) as usize,
        );
        let threads = u64::from(begin.thread) << 16 | u64::from(end.thread);
        let row = [
            begin.ts,
            last,
            begin.site.into(),
            begin.id,
            begin.parent_id,
            threads,
        ];
        log.push(row, &mut self.spill)
    }

    pub fn add_gap(&mut self, tid: u64, gap: &Slice) -> io::Result<()> {
        let row = [gap.start, gap.end, gap.site.into(), gap.count, tid, 0];
        self.gaps.push(row, &mut self.spill)
    }

    pub fn add_step(&mut self, step: Step) -> io::Result<()> {
        grown(&mut self.pools, step.pool).add(step, &mut self.spill)
    }

    /// How many rows each block has, and its span of time.
    pub fn sizes(&self) -> impl Iterator<Item = (u64, (u64, u64))> {
        let pools = self.pools.iter().map(|it| &it.log);
        (self.spans.iter().chain([&self.gaps]).chain(pools)).flat_map(Log::sizes)
    }

    pub fn forget_before(&mut self, time: u64) {
        let pools = self.pools.iter_mut().map(|it| &mut it.log);
        for log in self.spans.iter_mut().chain([&mut self.gaps]).chain(pools) {
            log.blocks.retain(|it| it.times.1 >= time);
        }
    }

    /// Gives an emptied builder what its window needs.
    pub fn replay(&self, builder: &mut RunBuilder) -> io::Result<()> {
        let window = &builder.window().clone();
        for log in &self.spans {
            log.read(window, |[start, end, site, id, parent_id, threads]| {
                let half = |is_begin, ts, thread| {
                    let (site, thread) = (site as u32, thread as u16);
                    SpanRecord {
                        site,
                        is_begin,
                        thread,
                        ts,
                        id,
                        parent_id,
                    }
                };
                let (begin, end) = (half(true, start, threads >> 16), half(false, end, threads));
                builder.spans.add(begin, end, Ending::Whole)
            })?;
            builder.keep_to_budgets();
        }
        self.gaps
            .read(window, |[start, end, site, count, tid, _]| {
                let gap = Slice::new(start, end, site as u32);
                builder.threads.add_gap(tid, Slice { count, ..gap });
                Ok(())
            })?;
        for (pool, log) in self.pools.iter().enumerate() {
            let played = &mut builder.pools.played;
            log.read(window, |time, effect| {
                played.take(Step { pool, time, effect })
            })?;
            builder.keep_to_budgets();
        }
        Ok(())
    }
}
