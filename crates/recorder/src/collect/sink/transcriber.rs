//! Gives records that were read from a file to the encoder that writes jsonl traces.

use std::borrow::Cow;

use super::CounterValue;
use super::lines::{Encoder, Lines};
use crate::collect::decode::{self, Record};
use crate::ring::catalog::Role;
use crate::ring::pack;
use scopestats_compact::{Block, Consumer, Decoder, Item};
use scopestats_model::{self as model, Phase, Site, SiteId, present};

pub struct Transcriber {
    decoder: Decoder,
    writer: LineWriter,
}

struct LineWriter {
    encoder: Encoder,
    lines: Lines,
    sites: SiteId,
}

impl Default for Transcriber {
    fn default() -> Self {
        Self {
            decoder: Decoder::default(),
            writer: LineWriter {
                encoder: Encoder::new(),
                lines: Lines::default(),
                sites: 0,
            },
        }
    }
}

impl Transcriber {
    /// Appends the lines that a block stands for. Where it can't be decoded, an empty line follows,
    /// since a reader counts one there.
    pub fn expand(&mut self, block: &Block, text: &mut Vec<u8>) {
        self.writer.clear();
        let outcome = self.decoder.decode(block, &mut self.writer);
        text.extend_from_slice(&self.writer.lines.text);
        text.extend(outcome.is_err().then_some(b'\n'));
    }

    /// The line of a span's begin or end, or of a counter that adds up.
    pub fn record(&mut self, record: &model::Record, site: &Site) -> &[u8] {
        let (writer, site) = (&mut self.writer, site.clone());
        writer.clear();
        if record.phase == Phase::Counter {
            writer.lines.add_counter(&CounterValue {
                id: 0,
                site,
                role: Role::Sum,
                ts: present(record.ts),
                value: record.number,
            });
        } else {
            let site = writer.add_site(site);
            writer.record(Item::bare(&model::Record { site, ..*record }));
        }
        &writer.lines.text
    }
}

impl LineWriter {
    fn clear(&mut self) {
        self.lines.clear();
        self.sites = 0;
    }
}

impl Consumer for LineWriter {
    fn add_site(&mut self, site: Site) -> SiteId {
        self.encoder.add_site(self.sites, &site);
        self.sites += 1;
        self.sites - 1
    }

    fn add_resource(&mut self, number: usize, name: &str) -> u16 {
        self.encoder.set_resource(number, name);
        number as u16
    }

    fn set_keys(&mut self, group: usize, keys: &[&str]) {
        self.encoder.set_keys(group, keys);
    }

    #[inline(always)]
    fn record(&mut self, item: Item<'_>) {
        let Some(mut record) = Record::from_general(item.record, item.group) else {
            return;
        };
        record.thread_name = item.thread_name.map(Vec::from);
        let mut values = Cow::from(item.values);
        if let decode::Phase::Tag { length } = &mut record.phase {
            (*length, values) = (item.tag.len() as u64, pack(item.tag.as_bytes()).collect());
        }
        self.encoder.record(&mut self.lines, &record, &values);
    }

    fn line(&mut self, line: &[u8]) {
        self.lines.text.extend(line);
        self.lines.text.extend(b"\n");
    }
}
