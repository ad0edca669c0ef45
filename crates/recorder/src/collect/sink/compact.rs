//! Records as the blocks of the compact format.

use super::CounterValue;
use super::encoding::Encoding;
use super::lines::Lines;
use crate::collect::bare::{MOST_STEPS, Part, Step};
use crate::collect::decode::Record;
use crate::config::{Declarations, MAX_GROUPS};
use scopestats_compact::{Item, Writer};
use scopestats_model::Site;

const _: () = assert!(MAX_GROUPS == scopestats_compact::MAX_GROUPS);

pub struct Compact {
    writer: Writer,
    /// For the rare records, which a block holds as their lines.
    scratch: Lines,
}

impl Compact {
    fn append_line(&mut self, write: impl FnOnce(&mut Lines)) {
        self.scratch.clear();
        write(&mut self.scratch);
        self.writer.line(self.scratch.text.trim_ascii_end());
    }
}

impl Encoding for Compact {
    const IS_BULKY: bool = false;

    fn new() -> Self {
        Self {
            writer: Writer::default(),
            scratch: Lines::default(),
        }
    }

    fn add_site(&mut self, id: u32, site: &Site) {
        self.writer.add_site(id, site);
    }

    fn declare(&mut self, declarations: &Declarations) {
        for (number, resource) in (0..MAX_GROUPS).zip(declarations.resources()) {
            self.writer.set_resource(number, &resource.name);
        }
        for group in 0..MAX_GROUPS {
            self.writer.set_keys(group, declarations.keys(group));
        }
    }

    #[inline(always)]
    fn append(&mut self, _: &mut Lines, record: &Record, values: &[u64]) {
        self.writer.record(Item {
            record: &record.general(),
            group: record.head.group(),
            values,
            thread_name: record.thread_name.as_deref(),
        });
    }

    #[inline(never)]
    fn append_bare(&mut self, _: &mut Lines, tid: u64, steps: &[Step]) {
        for series in steps.chunk_by(|one, next| one.is_leaf_beside(next) && one.head == next.head)
        {
            let first = |part| Step { part, ..series[0] }.first_record(tid).general();
            // Each arm is compiled for its one kind of record.
            match series[0].part {
                Part::Begin => self.writer.record(Item::bare(&first(Part::Begin))),
                Part::End => self.writer.record(Item::bare(&first(Part::End))),
                Part::Leaf => {
                    let times = series.iter().map(|it| [it.ts, it.ts + it.dur]);
                    self.writer.leaves(&first(Part::Begin), times);
                }
            }
        }
    }

    fn most_steps(&self) -> usize {
        MOST_STEPS
    }

    fn append_counter(&mut self, _: &mut Lines, counter: &CounterValue) {
        self.append_line(|line| line.add_counter(counter));
    }

    fn append_loss(&mut self, _: &mut Lines, reason: &str, count: u64) {
        self.append_line(|line| line.add_loss(reason, count));
    }

    #[inline(always)]
    fn is_full(&self, _: &Lines) -> bool {
        self.writer.is_nearly_full()
    }

    fn end_batch(&mut self, out: &mut Lines) {
        self.writer.finish(|blocks| out.text.extend(blocks));
    }
}
