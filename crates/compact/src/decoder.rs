//! Reads a block's records. It trusts nothing in the block, whatever the checksum says.

use std::slice;

use foldhash::HashMap;

use crate::block::{Block, Fault, MAX_VALUES};
use crate::fields::{Coder, FieldReader, MAX_WIDTH, SLACK};
use crate::shape::{Item, Kind, LONG_STEP, Last, MAX_GROUPS, MAX_THREAD_NAME, Shape};
use scopestats_model::{Phase, Record, Site, SiteId};

const MAX_KEY_BYTES: usize = 64;

/// Takes a block's contents in order. Each name comes before the first record that needs it.
pub trait Consumer {
    /// Returns the id that its records are to have.
    fn add_site(&mut self, site: Site) -> SiteId;

    /// Returns the number that its pool records are to have. `number` is the block's own.
    fn add_resource(&mut self, number: usize, name: &str) -> u16;

    fn set_keys(&mut self, group: usize, keys: &[&str]);

    fn record(&mut self, item: Item<'_>);

    /// A line that was stored as it is, without its newline.
    fn line(&mut self, line: &[u8]);
}

/// It keeps nothing of one block for the next but its memory.
#[derive(Default)]
pub struct Decoder {
    plain: Vec<u8>,
    tables: Tables,
}

#[derive(Default)]
struct Tables {
    shapes: Vec<Defined>,
    sites: Vec<SiteId>,
    resources: [Option<u16>; MAX_GROUPS],
    widths: [Option<usize>; MAX_GROUPS],
    /// By group and ring, where the last values start.
    samples: HashMap<(u8, u8), usize>,
    last_values: Vec<u64>,
}

struct Defined {
    shape: Shape,
    blank: Record,
    sample: usize,
}

struct Columns<'a> {
    codes: &'a [[u8; 2]],
    times: slice::Iter<'a, [u8; 2]>,
    fields: FieldReader<'a>,
}

impl Decoder {
    /// On a fault, the consumer has had all that came before it.
    pub fn decode(&mut self, block: &Block, consumer: &mut impl Consumer) -> Result<(), Fault> {
        let field_bytes = block.field_bytes();
        let len = field_bytes + 2 * block.codes();
        self.plain.resize(len + SLACK, 0);
        let unpacked = lz4_flex::block::decompress_into(block.packed, &mut self.plain[..len]);
        if unpacked.ok() != Some(len) {
            return Err(Fault::Malformed);
        }
        let columns = Columns {
            codes: self.plain[field_bytes..len].as_chunks().0,
            times: block.times.as_chunks().0.iter(),
            fields: FieldReader::new(&self.plain[..field_bytes + SLACK]),
        };
        self.tables.clear();
        (self.tables.read(columns, consumer)).ok_or(Fault::Malformed)
    }
}

impl Columns<'_> {
    #[inline(always)]
    fn time(&mut self, last: &mut u64) -> Option<u64> {
        match u16::from_le_bytes(*self.times.next()?) {
            LONG_STEP => self.fields.near(last, *last),
            step => *last = last.wrapping_add(step.into()),
        }
        Some(*last)
    }
}

impl Tables {
    fn clear(&mut self) {
        self.shapes.clear();
        self.sites.clear();
        self.samples.clear();
        self.last_values.clear();
        (self.resources, self.widths) = Default::default();
    }

    fn read(&mut self, mut columns: Columns, consumer: &mut impl Consumer) -> Option<()> {
        let (mut last, mut thread_name, mut values_left) = (Last::default(), None, MAX_VALUES);
        for &code in columns.codes {
            let code = usize::from(u16::from_le_bytes(code));
            if code == self.shapes.len() {
                self.define(&mut columns.fields, consumer)?;
            }
            let &Defined {
                shape,
                blank: mut record,
                sample,
            } = self.shapes.get(code)?;
            match shape.kind {
                Kind::Thread => {
                    let guess = last.tid;
                    columns.fields.near(&mut last.tid, guess);
                    continue;
                }
                Kind::ThreadName => {
                    let name = columns.fields.text();
                    thread_name = Some((name.len() <= MAX_THREAD_NAME).then_some(name)?);
                    continue;
                }
                Kind::Line => {
                    let line = columns.fields.text();
                    (columns.fields.is_sound() && !line.contains(&b'\n')).then_some(())?;
                    consumer.line(line);
                    continue;
                }
                _ => record.tid = last.tid,
            }
            if shape.kind.has_depth() {
                record.depth = last.depth_after(shape.depth_step);
            }
            if shape.is_timed {
                record.ts = columns.time(&mut last.ts)?;
            }
            last.code(shape, &mut record, &mut columns.fields);
            let tag = match shape.kind {
                Kind::Tag => str::from_utf8(columns.fields.text()).ok()?,
                _ => "",
            };
            let values = &mut self.last_values[sample..][..shape.values.into()];
            let mut give = |record: &Record, fields: &mut FieldReader| {
                if !values.is_empty() {
                    values_left = values_left.checked_sub(values.len())?;
                    fields.sample(values);
                }
                fields.is_sound().then(|| {
                    consumer.record(Item {
                        record,
                        group: shape.group.into(),
                        values,
                        thread_name: thread_name.take(),
                        tag,
                    })
                })
            };
            give(&record, &mut columns.fields)?;
            if shape.kind == Kind::Leaf {
                let ts = columns.time(&mut last.ts)?;
                (record.phase, record.dur, record.ts) =
                    (Phase::End, ts.wrapping_sub(record.ts), ts);
                give(&record, &mut columns.fields)?;
            }
        }
        (columns.fields.is_at_end() && columns.times.len() == 0).then_some(())
    }

    #[cold]
    fn define(&mut self, fields: &mut FieldReader, consumer: &mut impl Consumer) -> Option<()> {
        let shape = Shape::unpack(fields.take())?;
        let mut defined = Defined {
            shape,
            blank: Record::new(Phase::Begin),
            sample: 0,
        };
        if let Some(blank) = shape.kind.blank() {
            defined.blank = Record {
                site: self.site(fields, consumer)?,
                ring: shape.ring.into(),
                ..blank
            };
            let group = usize::from(shape.group);
            if shape.kind.is_of_pools() {
                if self.resources[group].is_none() {
                    self.resources[group] = Some(consumer.add_resource(group, key(fields)?));
                }
                defined.blank.resource = self.resources[group]?;
            }
            if shape.values > 0 {
                defined.sample = self.sample(shape, fields, consumer)?;
            }
        }
        self.shapes.push(defined);
        Some(())
    }

    fn site(&mut self, fields: &mut FieldReader, consumer: &mut impl Consumer) -> Option<SiteId> {
        let index = usize::try_from(fields.take()).ok()?;
        if index == self.sites.len() {
            let mut text = || str::from_utf8(fields.text()).ok();
            let optional = |text: &str| (!text.is_empty()).then(|| text.into());
            self.sites.push(consumer.add_site(Site {
                location: text()?.into(),
                name: optional(text()?),
                file: optional(text()?),
            }));
        }
        self.sites.get(index).copied()
    }

    /// Returns where the shape's last values start.
    fn sample(
        &mut self,
        shape: Shape,
        fields: &mut FieldReader,
        consumer: &mut impl Consumer,
    ) -> Option<usize> {
        let group = usize::from(shape.group);
        if self.widths[group].is_none() {
            let width = Some(fields.take()).filter(|&it| it <= MAX_WIDTH as u64)?;
            let keys: Vec<_> = (0..width).map(|_| key(fields)).collect::<Option<_>>()?;
            consumer.set_keys(group, &keys);
            self.widths[group] = Some(keys.len());
        }
        let width = self.widths[group].filter(|&width| width >= shape.values.into())?;
        let start = self.samples.entry((shape.group, shape.ring));
        Some(*start.or_insert_with(|| {
            let start = self.last_values.len();
            self.last_values.resize(start + width, 0);
            start
        }))
    }
}

/// The name of a resource, or of one of its values.
fn key<'a>(fields: &mut FieldReader<'a>) -> Option<&'a str> {
    let text = fields.text();
    let is_word = |&byte: &u8| byte.is_ascii_alphanumeric() || byte == b'_';
    let is_key = text.len() <= MAX_KEY_BYTES && text.iter().all(is_word);
    str::from_utf8(text).ok().filter(|_| is_key)
}
