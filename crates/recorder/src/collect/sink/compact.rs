//! Records as the blocks of the compact format.

use super::lines::Lines;
use crate::collect::bare::{self, Part, Step};
use crate::collect::decode::{Leaf, Phase, Record};
use crate::config::{Declarations, MAX_GROUPS};
use crate::ring::tag_text;
use scopestats_compact::{Item, Writer};

const _: () = assert!(MAX_GROUPS == scopestats_compact::MAX_GROUPS);

#[derive(Default)]
pub struct BlockEncoder {
    pub writer: Writer,
    /// For the rare records, which a block holds as their lines.
    scratch: Lines,
}

impl BlockEncoder {
    pub fn declare(&mut self, declarations: &Declarations) {
        for (number, resource) in (0..MAX_GROUPS).zip(declarations.resources()) {
            self.writer.set_resource(number, &resource.name);
        }
        for group in 0..MAX_GROUPS {
            self.writer.set_keys(group, declarations.keys(group));
        }
    }

    /// A call, so that the loops of every other sink and format stay small.
    #[inline(never)]
    pub fn record(&mut self, record: &Record, values: &[u64]) {
        if let Phase::Tag { length } = record.phase {
            return self.writer.record(Item {
                thread_name: record.thread_name.as_deref(),
                tag: &tag_text(length, values),
                ..Item::bare(&record.general())
            });
        }
        self.writer.record(Item {
            group: record.head.group(),
            values,
            thread_name: record.thread_name.as_deref(),
            ..Item::bare(&record.general())
        });
    }

    #[inline(never)]
    pub fn leaves(&mut self, leaves: &[Leaf]) {
        for series in leaves.chunk_by(|one, next| one.head == next.head) {
            let first = &series[0];
            if first.ts[0].is_none() {
                (series.iter())
                    .for_each(|it| it.as_records(|record, values| self.record(record, values)));
                continue;
            }
            let record = first.record(Phase::Begin, first.ts[0]).general();
            let begin = Item {
                group: first.head.group(),
                values: first.values[0],
                ..Item::bare(&record)
            };
            let ends = series
                .iter()
                .map(|it| [0, 1].map(|end| (it.ts[end].unwrap_or(0), it.values[end])));
            self.writer.leaves(begin, ends);
        }
    }

    #[inline(never)]
    pub fn steps(&mut self, tid: u64, steps: &[Step]) {
        for series in bare::series(steps, |head| head) {
            let first = |part| Step { part, ..series[0] }.first_record(tid).general();
            // Each arm is compiled for its one kind of record.
            match series[0].part {
                Part::Begin => self.writer.record(Item::bare(&first(Part::Begin))),
                Part::End => self.writer.record(Item::bare(&first(Part::End))),
                Part::Leaf => {
                    let times = series
                        .iter()
                        .map(|it| [(it.ts, &[][..]), (it.ts + it.dur, &[])]);
                    self.writer.leaves(Item::bare(&first(Part::Begin)), times);
                }
            }
        }
    }

    pub fn line(&mut self, write: impl FnOnce(&mut Lines)) {
        self.scratch.clear();
        write(&mut self.scratch);
        self.writer.line(self.scratch.text.trim_ascii_end());
    }
}
