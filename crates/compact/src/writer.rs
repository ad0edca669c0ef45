//! Makes blocks of records.

use std::mem::take;
use std::ops::RangeInclusive;

use foldhash::fast::FixedState;
use indexmap::{IndexMap, IndexSet};
use lz4_flex::block::{CompressTable, compress_into_with_table, get_maximum_output_size};

use crate::block::{Header, MAX_CODES, MAX_FIELD_BYTES, MAX_VALUES, seal};
use crate::fields::{Coder, FieldWriter, MAX_WIDTH};
use crate::shape::{Item, Kind, LONG_STEP, Last, MAX_GROUPS, MAX_THREAD_NAME, Shape};
use scopestats_model::{ABSENT, Phase, Record, Site};

/// A block ends here. The rest of its limit is for the last record, whose texts may be long.
const FULL_FIELD_BYTES: usize = MAX_FIELD_BYTES / 4;
/// A record may take a code for its thread, and one for its thread's name.
const FULL_CODES: usize = MAX_CODES - 3;
/// So many leaves, or leaves with so many values, are added between two looks at the size of the fields.
const MAX_SERIES: usize = 256;
const MAX_SERIES_VALUES: usize = 1024;
const CACHE_BITS: u32 = 8;

/// A shape that the block has defined.
#[derive(Clone, Copy)]
struct Known {
    code: u16,
    /// Where the last values of its group and ring start.
    sample: u32,
}

/// The run's names, as a block states them.
#[derive(Default)]
struct Names {
    sites: Vec<Option<Site>>,
    /// By group.
    keys: [Vec<String>; MAX_GROUPS],
    resources: [Option<String>; MAX_GROUPS],
}

/// What the block has defined.
#[derive(Default)]
struct Tables {
    shapes: IndexMap<u64, u32, FixedState>,
    sites: IndexSet<u32, FixedState>,
    /// By group and ring, where the last values start.
    samples: IndexMap<(u8, u8), u32, FixedState>,
    /// A bit for each.
    groups: u32,
    resources: u32,
}

pub struct Writer {
    names: Names,
    tables: Tables,
    /// In front of the table of shapes.
    cache: Box<[(u64, Known); 1 << CACHE_BITS]>,
    last: Last,
    last_values: Vec<u64>,
    codes: Vec<[u8; 2]>,
    times: Vec<[u8; 2]>,
    fields: FieldWriter,
    records: u16,
    values: usize,
    /// Of the times up to the latest long step. The others only go forwards.
    span: RangeInclusive<u64>,
    /// [`LONG_STEP`], but 0 until the block has a time.
    short_steps: u64,
    compressor: CompressTable,
    blocks: Vec<u8>,
}

impl Default for Writer {
    fn default() -> Self {
        Self {
            names: Names::default(),
            tables: Tables::default(),
            cache: Box::new([Self::NOT_CACHED; _]),
            last: Last::default(),
            last_values: Vec::new(),
            codes: Vec::new(),
            times: Vec::new(),
            fields: FieldWriter::default(),
            records: 0,
            values: 0,
            span: Self::NO_SPAN,
            short_steps: 0,
            compressor: CompressTable::large(),
            blocks: Vec::new(),
        }
    }
}

impl Writer {
    const NOT_CACHED: (u64, Known) = (u64::MAX, Known { code: 0, sample: 0 });
    const NO_SPAN: RangeInclusive<u64> = RangeInclusive::new(u64::MAX, 0);

    /// `id` is below 2^24, and the site's texts take less than 128 KiB.
    pub fn add_site(&mut self, id: u32, site: &Site) {
        let sites = &mut self.names.sites;
        sites.resize(sites.len().max(id as usize + 1), None);
        sites[id as usize] = Some(site.clone());
    }

    /// Names a group's values, for the records from here on.
    pub fn set_keys(&mut self, group: usize, mut keys: Vec<String>) {
        self.end_block();
        keys.truncate(MAX_WIDTH);
        self.names.keys[group] = keys;
    }

    pub fn set_resource(&mut self, resource: usize, name: &str) {
        self.end_block();
        self.names.resources[resource] = Some(name.into());
    }

    /// Adds any record but a counter or an aggregate.
    #[inline(always)]
    pub fn record(&mut self, item: Item) {
        let (mut record, group, values) = (*item.record, item.group, item.values);
        self.start_record(record.tid);
        if let Some(name) = item.thread_name {
            self.text(Kind::ThreadName, &name[..name.len().min(MAX_THREAD_NAME)]);
        }
        let (kind, group) = match record.phase {
            Phase::Pool(_) => (Kind::of(&record), record.resource.into()),
            _ => (Kind::of(&record), group),
        };
        let width = self.names.keys[group % MAX_GROUPS].len();
        let values = &values[..values.len().min(width)];
        let shape = Shape {
            is_timed: record.ts != ABSENT,
            group: (group % MAX_GROUPS) as u8,
            values: values.len() as u8,
            ..self.shape_of(kind, &record)
        };
        let known = self.code(shape);
        if shape.is_timed {
            self.time(record.ts);
        }
        self.last.code(shape, &mut record, &mut self.fields);
        if kind == Kind::Tag {
            self.fields.text(item.tag.as_bytes());
        }
        self.sample(known, values);
        self.records += u16::from(kind != Kind::Dropped);
    }

    /// Adds scopes that have nothing inside them and are like `begin`, with as many values at each
    /// end. `leaves` gives the times and the values of both ends.
    #[inline(always)]
    pub fn leaves<'a>(
        &mut self,
        begin: Item,
        mut leaves: impl ExactSizeIterator<Item = [(u64, &'a [u64]); 2]>,
    ) {
        let (record, group) = (begin.record, begin.group % MAX_GROUPS);
        let width = begin.values.len().min(self.names.keys[group].len());
        while leaves.len() > 0 {
            self.start_record(record.tid);
            let shape = Shape {
                group: group as u8,
                values: width as u8,
                ..self.shape_of(Kind::Leaf, record)
            };
            let known = self.code(shape);
            self.last.code(shape, &mut { *record }, &mut self.fields);
            let code_room = MAX_CODES - self.codes.len();
            let value_room = (MAX_VALUES - self.values).min(MAX_SERIES_VALUES);
            let mut count = leaves.len().min(MAX_SERIES).min(code_room + 1);
            if shape.depth_step != 0 {
                // Only once the depth is reached do the rest have one shape.
                count = 1;
            } else if count * 2 * width > value_room {
                count = value_room / (2 * width);
            }
            (self.codes).resize(self.codes.len() + count - 1, known.code.to_le_bytes());
            self.records += 2 * count as u16;
            self.values += 2 * count * width;

            let (start, mut last_ts) = (self.times.len(), self.last.ts);
            let (mut steps, mut samples) = (take(&mut self.times), take(&mut self.last_values));
            let last_values = &mut samples[known.sample as usize..][..width];
            steps.resize(start + 2 * count, [0; 2]);
            for (steps, ends) in steps[start..]
                .as_chunks_mut::<2>()
                .0
                .iter_mut()
                .zip(&mut leaves)
            {
                steps[0] = self.leaf_end(ends[0], &mut last_ts, last_values);
                steps[1] = self.leaf_end(ends[1], &mut last_ts, last_values);
            }
            (self.times, self.last_values, self.last.ts) = (steps, samples, last_ts);
        }
    }

    /// Returns its entry in the column of times.
    #[inline(always)]
    fn leaf_end(
        &mut self,
        (ts, values): (u64, &[u64]),
        last_ts: &mut u64,
        last_values: &mut [u64],
    ) -> [u8; 2] {
        let step = self.step(last_ts, ts);
        if !last_values.is_empty() {
            self.fields
                .sample(&values[..last_values.len()], last_values);
        }
        step
    }

    /// Adds a line of less than 128 KiB that does not count in `total`. It has no newline.
    pub fn line(&mut self, line: &[u8]) {
        self.start_record(self.last.tid);
        self.text(Kind::Line, line);
    }

    /// Whether more would soon start another block.
    #[inline(always)]
    pub fn is_nearly_full(&self) -> bool {
        self.fields.len() > FULL_FIELD_BYTES - 4096 || !self.blocks.is_empty()
    }

    /// What it holds, without compression.
    #[inline(always)]
    pub fn bytes(&self) -> usize {
        self.blocks.len() + self.fields.len() + 2 * (self.codes.len() + self.times.len())
    }

    /// Gives `store` the blocks of all that was added since the last time.
    pub fn finish(&mut self, store: impl FnOnce(&[u8])) {
        self.end_block();
        store(&self.blocks);
        self.blocks.clear();
    }

    #[inline(always)]
    fn shape_of(&self, kind: Kind, record: &Record) -> Shape {
        let step = kind.has_depth().then(|| self.last.step_to(record.depth));
        Shape {
            is_timed: true,
            site: record.site,
            ring: record.ring as u8,
            depth_step: step.unwrap_or(0),
            ..Shape::of(kind)
        }
    }

    #[inline(always)]
    fn start_record(&mut self, tid: u64) {
        if self.codes.len() > FULL_CODES
            || self.fields.len() > FULL_FIELD_BYTES
            || self.values > MAX_VALUES - 2 * MAX_WIDTH
        {
            self.end_block();
        }
        if tid != self.last.tid {
            self.change_thread(tid);
        }
    }

    #[cold]
    fn change_thread(&mut self, mut tid: u64) {
        self.code(Shape::of(Kind::Thread));
        self.fields.after(&mut tid, &mut self.last.tid);
    }

    fn text(&mut self, kind: Kind, text: &[u8]) {
        self.code(Shape::of(kind));
        self.fields.text(text);
    }

    #[inline(always)]
    fn code(&mut self, shape: Shape) -> Known {
        let key = shape.pack();
        let slot = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> (64 - CACHE_BITS)) as usize;
        if self.cache[slot].0 != key {
            self.cache[slot] = (key, self.look_up(key));
        }
        let known = self.cache[slot].1;
        self.codes.push(known.code.to_le_bytes());
        known
    }

    /// A shape is defined among the fields where it is first used, and so is what it refers to.
    #[inline(never)]
    fn look_up(&mut self, key: u64) -> Known {
        let code = self.tables.shapes.get_index_of(&key).unwrap_or_else(|| {
            let sample = self.define(Shape::unpack(key).expect("it was packed"));
            self.tables.shapes.insert_full(key, sample).0
        });
        Known {
            code: code as u16,
            sample: self.tables.shapes[code],
        }
    }

    /// Returns where its last values start.
    fn define(&mut self, shape: Shape) -> u32 {
        let (names, tables, fields) = (&self.names, &mut self.tables, &mut self.fields);
        if shape.kind.blank().is_none() {
            fields.put(shape.pack());
            return 0;
        }
        let (site, is_new) = tables.sites.insert_full(shape.site);
        fields.put(Shape { site: 0, ..shape }.pack());
        fields.put(site as u64);
        if is_new {
            let unknown = Site::unknown();
            let known = names.sites.get(shape.site as usize);
            let site = known.and_then(Option::as_ref).unwrap_or(&unknown);
            fields.text(site.location.as_bytes());
            for text in [&site.name, &site.file] {
                fields.text(text.as_deref().unwrap_or_default().as_bytes());
            }
        }
        let group = usize::from(shape.group);
        let is_first = |bits: &mut u32| std::mem::replace(bits, *bits | 1 << group) != *bits;
        if shape.kind.is_of_pools() && is_first(&mut tables.resources) {
            let name = names.resources[group].as_deref();
            fields.text(name.unwrap_or("unknown").as_bytes());
        }
        if shape.values == 0 {
            return 0;
        }
        let keys = &names.keys[group];
        if is_first(&mut tables.groups) {
            fields.put(keys.len() as u64);
            keys.iter().for_each(|key| fields.text(key.as_bytes()));
        }
        *(tables.samples.entry((shape.group, shape.ring))).or_insert_with(|| {
            let start = self.last_values.len();
            self.last_values.resize(start + keys.len(), 0);
            start as u32
        })
    }

    #[inline(always)]
    fn sample(&mut self, known: Known, values: &[u64]) {
        if !values.is_empty() {
            let last = &mut self.last_values[known.sample as usize..];
            self.fields.sample(values, last);
            self.values += values.len();
        }
    }

    #[inline(always)]
    fn time(&mut self, ts: u64) {
        let step = self.step(&mut { self.last.ts }, ts);
        self.times.push(step);
        self.last.ts = ts;
    }

    /// The entry in the column of times that leads from `last` to `ts`.
    #[inline(always)]
    fn step(&mut self, last: &mut u64, ts: u64) -> [u8; 2] {
        let last = std::mem::replace(last, ts);
        let step = match ts.checked_sub(last) {
            Some(step) if step < self.short_steps => step as u16,
            _ => self.long_step(last, ts),
        };
        step.to_le_bytes()
    }

    #[cold]
    fn long_step(&mut self, last: u64, mut ts: u64) -> u16 {
        self.fields.near(&mut ts, last);
        self.span = ts.min(*self.span.start())..=last.max(*self.span.end());
        self.short_steps = LONG_STEP.into();
        LONG_STEP
    }

    #[cold]
    fn end_block(&mut self) {
        if self.codes.is_empty() {
            return;
        }
        let (start, out) = (self.blocks.len(), &mut self.blocks);
        let header = Header {
            records: take(&mut self.records),
            codes: self.codes.len() as u16,
            times: self.times.len() as u16,
            field_bytes: self.fields.len() as u32,
            span: *self.span.start()..=self.last.ts.max(*self.span.end()),
        };
        header.write(out);
        // The low bits of times are noise, on which a compressor would only spend time.
        out.extend(self.times.as_flattened());
        self.fields.extend(self.codes.as_flattened());
        let (plain, at) = (self.fields.written(), out.len());
        out.resize(at + get_maximum_output_size(plain.len()), 0);
        let len = compress_into_with_table(plain, &mut out[at..], &mut self.compressor);
        out.truncate(at + len.expect("room was made"));
        seal(&mut out[start..]);

        self.tables.clear();
        self.cache.fill(Self::NOT_CACHED);
        self.last_values.clear();
        self.codes.clear();
        self.times.clear();
        self.fields.clear();
        (self.last, self.span) = (Last::default(), Self::NO_SPAN);
        (self.values, self.short_steps) = (0, 0);
    }
}

impl Tables {
    fn clear(&mut self) {
        self.shapes.clear();
        self.sites.clear();
        self.samples.clear();
        (self.groups, self.resources) = (0, 0);
    }
}
