//! What a trace's records look like in its file. Each format is one [`Encoding`].

use super::CounterValue;
use super::bare_lines::BareEncoder;
use super::lines::{Encoder, Lines};
use crate::collect::bare::Step;
use crate::collect::decode::Record;
use crate::config::Declarations;
use scopestats_model::Site;

/// Small enough to stay in the cache between formatting and the write.
pub const BATCH_BYTES: usize = 256 << 10;

/// The methods are those of [`super::Sink`]. What they add may reach `out` only at the batch's end.
pub trait Encoding: Send + 'static {
    /// Whether the kernel takes about as long to copy a batch as the collector does to make it.
    const IS_BULKY: bool;

    fn new() -> Self;

    fn add_site(&mut self, id: u32, site: &Site);

    fn declare(&mut self, declarations: &Declarations);

    fn append(&mut self, out: &mut Lines, record: &Record, values: &[u64]);

    fn append_bare(&mut self, out: &mut Lines, tid: u64, steps: &[Step]);

    fn most_steps(&self) -> usize;

    fn append_counter(&mut self, out: &mut Lines, counter: &CounterValue);

    fn append_loss(&mut self, out: &mut Lines, reason: &str, count: u64);

    fn is_full(&self, out: &Lines) -> bool;

    fn end_batch(&mut self, _out: &mut Lines) {}
}

pub struct Jsonl {
    encoder: Encoder,
    bare_encoder: BareEncoder,
}

impl Encoding for Jsonl {
    const IS_BULKY: bool = true;

    fn new() -> Self {
        Self {
            encoder: Encoder::new(),
            bare_encoder: BareEncoder::new(),
        }
    }

    fn add_site(&mut self, id: u32, site: &Site) {
        self.encoder.add_site(id, site);
    }

    fn declare(&mut self, declarations: &Declarations) {
        self.encoder.declare(declarations);
    }

    #[inline(always)]
    fn append(&mut self, out: &mut Lines, record: &Record, values: &[u64]) {
        self.encoder.record(out, record, values);
    }

    fn append_bare(&mut self, out: &mut Lines, tid: u64, steps: &[Step]) {
        self.bare_encoder.steps(out, &self.encoder, tid, steps);
    }

    fn most_steps(&self) -> usize {
        BareEncoder::most_steps(&self.encoder)
    }

    fn append_counter(&mut self, out: &mut Lines, counter: &CounterValue) {
        out.add_counter(counter);
    }

    fn append_loss(&mut self, out: &mut Lines, reason: &str, count: u64) {
        out.add_loss(reason, count);
    }

    #[inline(always)]
    fn is_full(&self, out: &Lines) -> bool {
        out.text.len() >= BATCH_BYTES
    }
}
