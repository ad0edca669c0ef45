//! The blocks of a compact trace. Each gives the batch that its lines would have given.

use crate::jsonl::batch::{Batch, Cell, Field, OtherLine};
use crate::jsonl::general;
use crate::visitor::RareKeys;
use scopestats_compact::{Block, Consumer, Decoder, Fault, Item, MAX_GROUPS};
use scopestats_model::{ABSENT, Phase, RING_FULL, Site, SiteId};

/// Adds the contents of `blocks` to `batch`.
pub fn parse(blocks: &[u8], decoder: &mut Decoder, batch: &mut Batch) {
    let mut rows = Rows {
        batch,
        keys: Default::default(),
    };
    for block in Block::all(blocks) {
        if let Err(fault) = decoder.decode(&block, &mut rows) {
            note_damage(fault, rows.batch);
        }
    }
}

/// A damaged block counts as one line, since its own count can't be trusted.
pub fn note_damage(fault: Fault, batch: &mut Batch) {
    let reason = format!("starts a block that {fault}");
    (batch.other_lines).push((batch.lines, OtherLine::Damaged(reason)));
    batch.lines += 1;
}

struct Rows<'a> {
    batch: &'a mut Batch,
    /// By group, each value's key in the batch.
    keys: [Vec<Option<u32>>; MAX_GROUPS],
}

impl Consumer for Rows<'_> {
    fn add_site(&mut self, site: Site) -> SiteId {
        self.batch.add_site(site)
    }

    fn add_resource(&mut self, _: usize, name: &str) -> u16 {
        (self.batch.add_resource(name.into())).expect("a chunk has fewer codes than the limit")
    }

    fn set_keys(&mut self, group: usize, keys: &[&str]) {
        let of_resource = |key: &&str| match self.batch.field(key) {
            Field::Other(key) => Some(key),
            _ => None,
        };
        self.keys[group] = keys.iter().map(of_resource).collect();
    }

    #[inline(always)]
    fn record(&mut self, item: Item<'_>) {
        for (&key, &value) in self.keys[item.group].iter().zip(item.values) {
            if let Some(key) = key
                && value != ABSENT
            {
                self.batch.cells.push(Cell { key, value });
            }
        }
        let is_rare =
            item.thread_name.is_some() || matches!(item.record.phase, Phase::Dropped | Phase::Tag);
        (self.batch).add_row(*item.record, is_rare.then(|| rare_keys(&item)));
        self.batch.lines += 1;
    }

    fn line(&mut self, line: &[u8]) {
        general::line(line, self.batch);
        self.batch.lines += 1;
    }
}

#[inline(never)]
fn rare_keys(item: &Item) -> Box<RareKeys> {
    Box::new(RareKeys {
        thread: (item.thread_name).map(|name| String::from_utf8_lossy(name).into()),
        reason: (item.record.phase == Phase::Dropped).then(|| RING_FULL.into()),
        tag: (item.record.phase == Phase::Tag).then(|| item.tag.into()),
        ..RareKeys::default()
    })
}
