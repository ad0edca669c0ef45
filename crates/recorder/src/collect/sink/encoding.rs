//! What a trace's records look like in its file.
//!
//! The format is chosen at run time, since the reader is compiled for each type of sink.

use super::CounterValue;
use super::bare_lines::BareEncoder;
use super::compact::BlockEncoder;
use super::lines::{Encoder, Lines};
use crate::collect::bare::{MOST_STEPS, Step};
use crate::collect::decode::{Leaf, Record};
use crate::config::Declarations;
use scopestats_model::{Format, Site};

/// Small enough to stay in the cache between formatting and the write.
pub const BATCH_BYTES: usize = 256 << 10;

/// The methods are those of [`super::Sink`]. What they add may reach `out` only at the batch's end.
#[expect(clippy::large_enum_variant, reason = "a run has one")]
pub enum Encoding {
    Jsonl(Encoder, BareEncoder),
    Compact(BlockEncoder),
}

impl Encoding {
    pub fn new(format: Format) -> Self {
        match format {
            Format::Jsonl => Self::Jsonl(Encoder::new(), BareEncoder::new()),
            Format::Compact => Self::Compact(BlockEncoder::default()),
        }
    }

    /// Whether the kernel takes about as long to copy a batch as the collector does to make it.
    pub fn is_bulky(&self) -> bool {
        matches!(self, Self::Jsonl(..))
    }

    pub fn add_site(&mut self, id: u32, site: &Site) {
        match self {
            Self::Jsonl(lines, _) => lines.add_site(id, site),
            Self::Compact(blocks) => blocks.writer.add_site(id, site),
        }
    }

    pub fn declare(&mut self, declarations: &Declarations) {
        match self {
            Self::Jsonl(lines, _) => lines.declare(declarations),
            Self::Compact(blocks) => blocks.declare(declarations),
        }
    }

    #[inline(always)]
    pub fn append(&mut self, out: &mut Lines, record: &Record, values: &[u64]) {
        match self {
            Self::Jsonl(lines, _) => lines.record(out, record, values),
            Self::Compact(blocks) => blocks.record(record, values),
        }
    }

    #[inline(always)]
    pub fn append_leaves(&mut self, out: &mut Lines, leaves: &[Leaf]) {
        match self {
            Self::Jsonl(lines, _) => {
                for leaf in leaves {
                    leaf.as_records(
                        #[inline(always)]
                        |record, values| lines.record(out, record, values),
                    );
                }
            }
            Self::Compact(blocks) => blocks.leaves(leaves),
        }
    }

    pub fn append_bare(&mut self, out: &mut Lines, tid: u64, steps: &[Step]) {
        match self {
            Self::Jsonl(lines, bare) => bare.steps(out, lines, tid, steps),
            Self::Compact(blocks) => blocks.steps(tid, steps),
        }
    }

    pub fn most_steps(&self) -> usize {
        match self {
            Self::Jsonl(lines, _) => BareEncoder::most_steps(lines),
            Self::Compact(_) => MOST_STEPS,
        }
    }

    pub fn append_counter(&mut self, out: &mut Lines, counter: &CounterValue) {
        self.append_line(out, |line| line.add_counter(counter));
    }

    pub fn append_loss(&mut self, out: &mut Lines, reason: &str, count: u64) {
        self.append_line(out, |line| line.add_loss(reason, count));
    }

    fn append_line(&mut self, out: &mut Lines, write: impl FnOnce(&mut Lines)) {
        match self {
            Self::Jsonl(..) => write(out),
            Self::Compact(blocks) => blocks.line(write),
        }
    }

    #[inline(always)]
    pub fn is_full(&self, out: &Lines) -> bool {
        match self {
            Self::Jsonl(..) => out.text.len() >= BATCH_BYTES,
            Self::Compact(blocks) => blocks.writer.is_nearly_full(),
        }
    }

    /// At least the bytes that the batch will take, but for a few.
    #[inline(always)]
    pub fn len(&self, out: &Lines) -> usize {
        match self {
            Self::Jsonl(..) => out.text.len(),
            Self::Compact(blocks) => out.text.len() + blocks.writer.bytes(),
        }
    }

    /// Puts all that was appended into `out`.
    pub fn flush(&mut self, out: &mut Lines) {
        if let Self::Compact(blocks) = self {
            blocks.writer.finish(|blocks| out.text.extend(blocks));
        }
    }
}
